//! Makes the nodes of a named leaf.

use std::sync::Arc;

use super::definition::{Definition, Holds, Port};
use super::installed::Installed;
use super::mapping::{Scripted, Wire};
use super::scope::Scope;
use crate::engine::{Access, Bound, Build, Direction, Key, NodeType};
use crate::ros::leaves::{Setting, Unconnected, bad_literal};
use crate::ros::{MessageType, Ros};
use crate::source::Diagnostic;
use crate::value::Value;

/// With `forgives_missing_package`, a tree that uses it on a machine without its package loads
/// as it would with no ROS at all.
pub(super) fn node_type(
    definition: Definition,
    ros: Option<&Ros>,
    forgives_missing_package: bool,
) -> NodeType {
    let (definition, connector) = (Arc::new(definition), ros.map(Ros::connector));
    let timeouts = ros.map(Ros::live_timeouts);
    let (manifest, runs_offline) = (definition.manifest.clone(), definition.runs_offline());
    let node_type = NodeType::new(manifest, move |build| {
        let untyped;
        let installed = match definition.installed() {
            Ok(installed) => installed,
            Err(_) if forgives_missing_package && definition.missing_package().is_some() => {
                untyped = definition.untyped();
                &untyped
            }
            Err(problems) => return Err(unusable(&definition, &problems[0])),
        };
        let (wires, values) = bind(build, &definition, installed);
        let mapping = Scripted::new(&definition, installed, wires, values, timeouts.clone());
        match (&definition.endpoint, installed.protocol, &connector) {
            (Some(endpoint), Some(protocol), Some(connect)) => {
                Ok(connect(protocol, endpoint.qos, Box::new(mapping))?)
            }
            (_, protocol, _) => Ok(Box::new(Unconnected {
                kind: definition.role(),
                protocol,
                mapping: Box::new(mapping),
                runs_offline,
            })),
        }
    });
    if runs_offline {
        node_type
    } else {
        node_type.external()
    }
}

fn unusable(definition: &Definition, cause: &Diagnostic) -> Diagnostic {
    let declared = cause
        .location()
        .map(|at| format!(" (declared at {at})"))
        .unwrap_or_default();
    let problem = format!(
        "`{}` cannot be used: {}",
        definition.manifest.id,
        cause.message()
    );
    Diagnostic::error(cause.code(), problem)
        .help(format!("{}{declared}", cause.fix().unwrap_or_default()))
}

/// Connects each slot to its key, and gives what the slots hold at first, literals included.
fn bind(
    build: &mut Build,
    definition: &Definition,
    installed: &Installed,
) -> (Vec<Wire>, Vec<Option<Value>>) {
    let mut keys = vec![Key::UNBOUND; definition.slots.len()];
    let mut values = installed.values.clone();
    let mut is_known = vec![false; keys.len()];
    for (slot, port) in definition.ports() {
        match build
            .binding(&port.name)
            .map(|binding| (binding.bound.clone(), binding.text))
        {
            Some((Bound::Key(key), _)) => keys[slot] = key,
            Some((Bound::Literal(literal), text)) => {
                let is_name = definition
                    .endpoint
                    .as_ref()
                    .is_some_and(|it| it.name_slot == Some(slot));
                match read_literal(port, installed.messages[slot], &literal, is_name) {
                    Ok(value) => (values[slot], is_known[slot]) = (value, true),
                    Err(why) => build
                        .report(bad_literal(&port.name, text, &why).at(build.location(&port.name))),
                }
            }
            None => is_known[slot] = port.direction != Direction::Output,
        }
    }
    for code in definition.scripts() {
        let reads = code.script.reads().map(|variable| (variable, Access::Peek));
        for (variable, access) in
            reads.chain(code.script.writes().map(|it| (it.variable, Access::Write)))
        {
            let slot = definition.slot(variable);
            if matches!(slot.holds, Holds::Key) {
                keys[variable.0 as usize] = build.key(&slot.name, None, access);
            }
        }
    }
    let mut trial = Scope::new(definition, values.clone());
    for (problem, slot) in trial.try_expressions(installed, |slot| is_known[slot]) {
        build.report(match slot.map(|slot| &definition.slots[slot].holds) {
            Some(Holds::Port(port)) => problem.at(build.location(&port.name)),
            _ => problem,
        });
    }
    (keys.into_iter().map(Wire::to).collect(), values)
}

fn read_literal(
    port: &Port,
    message: Option<&MessageType>,
    literal: &Value,
    is_name: bool,
) -> Result<Option<Value>, String> {
    // Editors write an empty attribute for each port that was left alone.
    let is_blank = literal.as_str().is_some_and(|text| text.trim().is_empty());
    let may_be_left_out = port.is_optional || port.default.is_some();
    if is_blank && may_be_left_out && (is_name || !port.port_type.is_text()) {
        return Ok(port.default.clone());
    }
    let value = port.port_type.convert(literal)?;
    if is_name {
        Setting::Name.check(&value)?;
    }
    let conformed = match (message, &value) {
        (None, _) => Ok(value),
        (Some(message), Value::List(items)) => items
            .iter()
            .map(|item| message.conform(item))
            .collect::<Result<_, _>>()
            .map(Value::List),
        (Some(message), _) => message.conform(&value),
    };
    conformed.map(Some).map_err(|why| why.to_string())
}
