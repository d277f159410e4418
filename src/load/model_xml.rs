//! Manifests as a `TreeNodesModel`.

use std::fmt::{Display, Formatter, Result};

use crate::{
    engine::{Direction, Kind, Manifest, Origin, Port, Registry},
    xml::escaped,
};

impl Registry {
    /// The nodes that were added to it, as a `TreeNodesModel` file for Groot2 and `btx --model`.
    pub fn tree_nodes_model(&self) -> String {
        let manifests = self.types().into_iter().map(|found| &*found.manifest);
        model_file(
            manifests
                .filter(|it| it.origin != Origin::BuiltIn)
                .collect(),
        )
    }
}

/// A whole file that describes these nodes.
pub(crate) fn model_file(mut manifests: Vec<&Manifest>) -> String {
    // An editor would take the SubTree node for a tree called SubTree.
    manifests
        .retain(|manifest| manifest.origin != Origin::Format3 && manifest.kind != Kind::SubTree);
    format!(
        "<root BTCPP_format=\"4\">\n{}</root>\n",
        ModelXml(&manifests)
    )
}

/// The element alone, without a `<root>`.
pub(crate) struct ModelXml<'a>(pub &'a [&'a Manifest]);

impl Display for ModelXml<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "  <TreeNodesModel>")?;
        for manifest in self.0 {
            let tag = manifest.kind.name();
            writeln!(f, "    <{tag} ID=\"{}\">", xml(&manifest.id))?;
            if !manifest.description.is_empty() {
                let about = xml(&manifest.description);
                writeln!(f, "      <description>{about}</description>")?;
            }
            let mut ports = manifest.ports.iter();
            ports.try_for_each(|port| write_port(port, f))?;
            writeln!(f, "    </{tag}>")?;
        }
        writeln!(f, "  </TreeNodesModel>")
    }
}

fn write_port(port: &Port, f: &mut Formatter<'_>) -> Result {
    let tag = match port.direction {
        Direction::Input => "input_port",
        Direction::Output => "output_port",
        Direction::InOut => "inout_port",
    };
    let (name, type_name) = (xml(&port.name), xml(&port.type_name));
    write!(f, "      <{tag} name=\"{name}\" type=\"{type_name}\"")?;
    if let Some(default) = &port.default {
        write!(f, " default=\"{}\"", xml(default))?;
    }
    writeln!(f, ">{}</{tag}>", xml(&port.description))
}

fn xml(text: &str) -> String {
    escaped(&text.replace('\n', " "))
}
