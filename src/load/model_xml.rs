//! Manifests as a `TreeNodesModel`.

use std::fmt::{Display, Formatter, Result};

use crate::{
    engine::{Direction, Manifest, Port},
    xml::escaped,
};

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
