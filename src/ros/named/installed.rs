//! Compares a named leaf with the types that are installed.

use std::sync::Arc;

use super::definition::{Definition, FieldSource, Holds};
use super::scope::Scope;
use crate::engine::Direction;
use crate::ros::leaves::Protocol;
use crate::ros::types::typed_path::TypedPath;
use crate::ros::{MessageType, TypeError, types::index};
use crate::source::{Diagnostic, Location, did_you_mean};
use crate::value::{Record, Value};

const PARTS: [&str; 6] = [
    "result", "feedback", "goal", "response", "request", "message",
];

/// What a leaf takes from its types. With no ROS sourced it has none of them.
#[derive(Default)]
pub(super) struct Installed {
    pub protocol: Option<Protocol>,
    /// One for each of the definition's fields.
    pub routes: Vec<Arc<TypedPath>>,
    /// For each slot, the type of the message or messages in it.
    pub messages: Vec<Option<&'static MessageType>>,
    /// What each slot holds before the first run.
    pub values: Vec<Option<Value>>,
}

impl Definition {
    pub(super) fn installed(&self) -> Result<&Installed, &Vec<Diagnostic>> {
        self.installed.get_or_init(|| self.compare()).as_ref()
    }

    /// A package that it needs and that the sourced ROS 2 lacks.
    pub(super) fn missing_package(&self) -> Option<&str> {
        let own = self
            .endpoint
            .iter()
            .map(|endpoint| endpoint.type_name.trim());
        let of_ports = self
            .ports()
            .filter_map(|(_, port)| port.port_type.message());
        let mut packages = own
            .chain(of_ports)
            .filter_map(|name| name.split('/').next());
        packages.find(|package| index::is_missing(package))
    }

    /// What it would be with no ROS sourced.
    pub(super) fn untyped(&self) -> Installed {
        let messages = vec![None; self.slots.len()];
        Installed {
            values: self.first_values(None, &messages),
            messages,
            ..Installed::default()
        }
    }

    fn compare(&self) -> Result<Installed, Vec<Diagnostic>> {
        let mut problems = Vec::new();
        let mut keep = |problem: Diagnostic, at: &Location| problems.push(problem.at(at.clone()));
        let protocol = self.endpoint.as_ref().and_then(|endpoint| {
            let loaded = endpoint.role.load(&endpoint.type_name);
            loaded.map_err(|why| keep(why.into(), &endpoint.at)).ok()?
        });
        let message_in = |slot: &super::definition::Slot| match &slot.holds {
            Holds::Received => protocol?.part(&slot.name),
            Holds::Port(port) => match MessageType::load(port.port_type.message()?) {
                Err(TypeError::NoRos) => None,
                loaded => loaded.map_err(|why| keep(why.into(), &port.at)).ok(),
            },
            _ => None,
        };
        let messages: Vec<_> = self.slots.iter().map(message_in).collect();
        let mut routes = Vec::new();
        for (sent, field) in self
            .sent_type(protocol)
            .into_iter()
            .cycle()
            .zip(&self.fields)
        {
            match TypedPath::to_write(sent, &field.path) {
                Ok(route) => routes.push(Arc::new(route)),
                Err(problem) => keep(problem, &field.path_at),
            }
        }
        let values = self.first_values(protocol, &messages);
        let installed = Installed {
            protocol,
            routes,
            messages,
            values,
        };
        self.check_names(&installed, &mut problems);
        if problems.is_empty() {
            let mut scope = Scope::new(self, installed.values.clone());
            problems = scope
                .try_expressions(&installed, |_| false)
                .into_iter()
                .map(|(problem, _)| problem)
                .collect();
        }
        if problems.is_empty() {
            Ok(installed)
        } else {
            Err(problems)
        }
    }

    pub(super) fn sent_type(&self, protocol: Option<Protocol>) -> Option<&'static MessageType> {
        protocol?.part(self.role()?.sends()?)
    }

    fn first_values(
        &self,
        protocol: Option<Protocol>,
        messages: &[Option<&MessageType>],
    ) -> Vec<Option<Value>> {
        let outputs = self
            .ports()
            .filter(|(_, port)| port.direction != Direction::Input);
        let blanks = outputs.map(|(slot, port)| {
            let of_message = || Some(messages[slot]?.default_value().clone());
            let blank = port.port_type.blank().or_else(of_message);
            let blank = blank.unwrap_or_else(|| Record::from_fields::<&str>("", []).into());
            (self.slots[slot].name.as_str(), blank)
        });
        let defaults = Value::from(Record::from_fields("", blanks));
        let values = self.slots.iter().map(|slot| match &slot.holds {
            Holds::Memory(value) | Holds::Fixed(value) => Some(value.clone()),
            Holds::Defaults => Some(defaults.clone()),
            Holds::Constant(_) => parts(protocol).find_map(|part| part.constant(&slot.name)),
            _ => None,
        });
        values.collect()
    }

    /// Checks the constants, and the fields that scripts read.
    fn check_names(&self, installed: &Installed, problems: &mut Vec<Diagnostic>) {
        for (slot, value) in self.slots.iter().zip(&installed.values) {
            if let (Holds::Constant(at), None, Some(_)) = (&slot.holds, value, installed.protocol) {
                let known: Vec<_> = parts(installed.protocol)
                    .flat_map(MessageType::constant_names)
                    .collect();
                let problem = format!(
                    "`{}` is neither a port nor a constant of the leaf's type",
                    slot.name
                );
                let problem = Diagnostic::error("unknown-name", problem).at(at.clone());
                problems.push(problem.help(did_you_mean(&slot.name, known)));
            }
        }
        for code in self.scripts() {
            let misses = code.script.fields().filter_map(|(variable, path)| {
                let is_list = matches!(&self.slot(variable).holds, Holds::Port(port) if port.port_type.is_list());
                let message = installed.messages[variable.0 as usize].filter(|_| !is_list)?;
                TypedPath::to_read(message, path).err()
            });
            problems.extend(misses.take(1).map(|problem| problem.at(code.at.clone())));
        }
        for (route, field) in installed.routes.iter().zip(&self.fields) {
            if let FieldSource::Constant(value, at) = &field.source
                && installed.routes.len() == self.fields.len()
                && let Err(why) = route.conform(value)
            {
                let problem = format!("{} does not fit `{}`", value.describe(), field.path);
                problems.push(
                    Diagnostic::error("bad-literal", problem)
                        .at(at.clone())
                        .help(why.to_string()),
                );
            }
        }
    }
}

fn parts(protocol: Option<Protocol>) -> impl Iterator<Item = &'static MessageType> {
    PARTS
        .into_iter()
        .filter_map(move |part| protocol?.part(part))
}
