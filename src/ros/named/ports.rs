//! Checks the `inputs`, `outputs` and `memory` of a named leaf.

use super::check::{Checker, is_xml_name};
use super::definition::{Holds, Port};
use super::format::{self, PortOrType, Text};
use super::port_type::PortType;
use crate::engine::{self, Direction, Format, Need, pointer};
use crate::source::Diagnostic;
use crate::source::yaml::{self, Spanned};
use crate::value::Value;

impl Checker<'_> {
    /// Gives each a slot, and returns the ports for the manifest.
    pub(super) fn ports(&mut self, leaf: &format::Leaf) -> Vec<engine::Port> {
        let inputs = leaf.inputs.0.iter().map(|port| (port, Direction::Input));
        let outputs = leaf.outputs.0.iter().map(|port| (port, Direction::Output));
        let mut declared = Vec::new();
        for ((name, written), direction) in inputs.chain(outputs) {
            if let Err(problem) = self.port(name, written, direction, &mut declared) {
                self.report(problem, name);
            }
        }
        for (name, first) in &leaf.memory.0 {
            if let Err(problem) = self.declare(&name.value, Holds::Memory(first.clone())) {
                self.report(problem, name);
            }
        }
        declared
    }

    fn port(
        &mut self,
        name: &Text,
        written: &PortOrType,
        direction: Direction,
        declared: &mut Vec<engine::Port>,
    ) -> Result<(), Diagnostic> {
        let plain = format::Port::default();
        let (written, type_name, at) = match written {
            PortOrType::Type(type_name) => (&plain, type_name.as_str(), self.locate(name)),
            PortOrType::Port(port) => match &port.type_name {
                Some(type_name) => (&**port, type_name.value.as_str(), self.locate(type_name)),
                None => (&**port, "any", self.locate(name)),
            },
        };
        let name = name.value.as_str();
        if !is_xml_name(name) || ["name", "ID"].contains(&name) {
            return Err(
                Diagnostic::error("bad-leaf", format!("a port cannot be called `{name}`")).help(
                    "begin with a letter, use no spaces, and leave `name` and `ID` to the tree",
                ),
            );
        }
        // A port of a wrong type still gets its slot, or every script that uses it would be blamed.
        let port_type = PortType::parse(type_name).unwrap_or_else(|problem| {
            self.push(problem.at(at.clone()));
            PortType::any()
        });
        if let Some(input) = declared.iter_mut().find(|port| port.name == name) {
            return self.make_two_way(input, &port_type);
        }
        let as_typed =
            |default: &Spanned<Value>| match default.value.is_number() && port_type.is_text() {
                true => yaml::spelling(self.source, default).to_owned(),
                false => as_in_tree(&default.value),
            };
        let default = written
            .default
            .as_ref()
            .map(|default| (default, as_typed(default)));
        let mut constant = None;
        if let Some((default, text)) = &default
            && pointer(text, name, Format::Four).is_none()
        {
            let converted = match direction {
                Direction::Output => {
                    Err("the default of an output is a key, such as \"{path}\"".into())
                }
                _ => port_type.convert(&text.as_str().into()),
            };
            let problem =
                || Diagnostic::error("bad-literal", format!("this default does not fit `{name}`"));
            constant = converted
                .map_err(|why| self.report(problem().help(why), default))
                .ok();
        }
        let is_optional = written.optional || direction == Direction::Output;
        let port = engine::Port {
            type_name: port_type.name().to_owned().into(),
            declared: port_type.declared(),
            default: default.map(|(_, text)| text),
            need: if is_optional {
                Need::Optional
            } else {
                Need::AtLoad
            },
            ..engine::Port::new::<Value>(name.to_owned(), direction)
        };
        let holds = Holds::Port(Port {
            name: name.into(),
            direction,
            port_type,
            at,
            default: constant,
            is_optional,
            ignores_empty: written.ignore_empty,
        });
        self.declare(written.alias.as_deref().unwrap_or(name), holds)?;
        declared.push(port.described(written.description.as_deref().unwrap_or_default()));
        Ok(())
    }

    fn make_two_way(
        &mut self,
        input: &mut engine::Port,
        port_type: &PortType,
    ) -> Result<(), Diagnostic> {
        if input.type_name != port_type.name() {
            let problem = format!(
                "`{}` is also an input, of type {}",
                input.name, input.type_name
            );
            return Err(Diagnostic::error("bad-leaf", problem)
                .help("give a port that is both read and written the same type twice"));
        }
        input.direction = Direction::InOut;
        for slot in &mut self.slots {
            match &mut slot.holds {
                Holds::Port(port) if port.name == input.name => port.direction = Direction::InOut,
                _ => {}
            }
        }
        Ok(())
    }
}

fn as_in_tree(value: &Value) -> String {
    match value {
        Value::List(_) | Value::Bytes(_) | Value::Record(_) => format!("json:{value}"),
        scalar => scalar.to_string(),
    }
}
