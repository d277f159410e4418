//! Manifests as a `TreeNodesModel`.

use std::fmt::{Display, Formatter, Result};

use quick_xml::escape::escape;

use crate::{
    engine::{Direction, Kind, Manifest, Origin, Port},
    source::printable,
};

pub(super) struct Model<'a>(pub &'a [&'a Manifest]);

impl Display for Model<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "<root BTCPP_format=\"4\">\n  <TreeNodesModel>")?;
        // An editor would take the SubTree node for a tree called SubTree.
        let is_listed = |manifest: &&&Manifest| {
            manifest.origin != Origin::Format3 && manifest.kind != Kind::SubTree
        };
        for manifest in self.0.iter().filter(is_listed) {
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
        writeln!(f, "  </TreeNodesModel>\n</root>")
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

/// XML cannot hold most control characters, not even as entities.
fn xml(text: &str) -> String {
    escape(printable(&text.replace('\n', " "))).into_owned()
}
