//! Connects an element's attributes to the ports of its type.

use super::uses;
use crate::{
    engine::{
        Access, Binding, Bound, Build, Conditions, Direction, Format, Key, Manifest, Need, Port,
        pointer,
    },
    source::{Diagnostic, Location, Severity, did_you_mean, nearest},
    value::{Type, Value, text},
    xml::Attribute,
};

/// Fills [`Build::bindings`]. Returns false if a port that the factory relies on is unusable.
pub(super) fn ports(build: &mut Build) -> bool {
    let (element, manifest) = (build.element, build.manifest);
    let mut is_complete = true;
    for attribute in element.attributes() {
        let name = attribute.name();
        let names_the_type = name == "ID" && element.name() != manifest.id;
        if name == "name" || name.starts_with('_') || names_the_type {
            continue;
        }
        let old = manifest
            .ports
            .iter()
            .find(|port| port.old_names.contains(&name));
        match manifest
            .port(name)
            .or(old.filter(|_| build.format == Format::Three))
        {
            Some(port) => is_complete &= bind(build, port, Some(attribute), attribute.value()),
            None => build.report(unknown_port(build, attribute, old)),
        }
    }
    let written = build.bindings.len();
    for port in &manifest.ports {
        let is_bound = |binding: &Binding| binding.name() == port.name;
        if build.bindings[..written].iter().any(is_bound) || element.attribute(&port.name).is_some()
        {
            continue;
        }
        if let Some(default) = &port.default {
            is_complete &= bind(build, port, None, default);
        } else if port.need != Need::Optional {
            let severity = if port.need == Need::AtLoad {
                Severity::Error
            } else {
                Severity::Warning
            };
            let problem = Diagnostic::error(
                "missing-port",
                format!("`{}` needs the port `{}`", manifest.id, port.name),
            );
            build.report(
                problem
                    .help(format!("add {}=\"...\"", port.name))
                    .with_severity(severity),
            );
            is_complete &= severity == Severity::Warning;
        }
    }
    is_complete
}

/// The element's pre- and post-conditions.
pub(super) fn conditions(build: &mut Build) -> Option<Box<Conditions>> {
    let mut conditions: Option<Box<Conditions>> = None;
    for attribute in build
        .element
        .attributes()
        .filter(|attribute| attribute.name().starts_with('_'))
    {
        let name = attribute.name();
        if let Some(index) = Conditions::NAMES.iter().position(|known| *known == name) {
            match build.script(attribute) {
                Ok(script) => conditions.get_or_insert_default().0[index] = Some(script),
                Err(problem) => build.report(problem),
            }
        } else if let Some(known) = misspelt(name) {
            let problem =
                Diagnostic::warning("ignored-attribute", format!("`{name}` has no effect"));
            build.report(
                problem
                    .at(attribute.location())
                    .help(format!("did you mean `{known}`?")),
            );
        }
    }
    conditions
}

/// The attribute that `name` was probably meant to be. Editors add their own that start with `_`.
fn misspelt(name: &str) -> Option<&'static str> {
    let uses = ["_use", "_using"].contains(&name) || name.eq_ignore_ascii_case(uses::ATTRIBUTE);
    let condition = nearest(name, Conditions::NAMES)
        .filter(|known| known.len() > 6 || known.eq_ignore_ascii_case(name));
    condition
        .or(uses.then_some(uses::ATTRIBUTE))
        .filter(|known| *known != name)
}

fn bind<'a>(
    build: &mut Build<'a>,
    port: &'a Port,
    attribute: Option<Attribute<'a>>,
    text: &'a str,
) -> bool {
    let element = build.element;
    let at = || attribute.map_or_else(|| element.location(), Attribute::value_location);
    let name = attribute.map_or(&*port.name, Attribute::name);
    let is_output = port.direction == Direction::Output;
    let bare_key = (is_output && build.format == Format::Three && !text.is_empty()).then_some(text);
    let bound = match pointer(text, name, build.format).or(bare_key) {
        Some(key_name) => {
            // Any port of an unknown node may be an input.
            let key = match port.direction == Direction::Input || port.name.is_empty() {
                true => build.input(key_name, attribute, access(port)),
                false => build.key(key_name, attribute, access(port)),
            };
            declare(build, port, key, &at);
            Bound::Key(key)
        }
        None if is_output && text.is_empty() => return true,
        None => match read_literal(build, port, name, text, &at) {
            None => return false,
            Some(_) if is_output => {
                let problem = Diagnostic::warning(
                    "output-without-key",
                    format!("the output `{name}` goes nowhere"),
                );
                build.report(
                    problem
                        .at(at())
                        .help(format!("write {name}=\"{{{text}}}\" to store it in a key")),
                );
                return true;
            }
            Some(value) => Bound::Literal(value),
        },
    };
    build.bindings.push(Binding {
        port,
        attribute,
        text,
        bound,
    });
    true
}

fn access(port: &Port) -> Access {
    match port.direction {
        Direction::Input if port.need == Need::Optional && !port.is_family => Access::Peek,
        Direction::Input => Access::Read,
        Direction::Output => Access::Write,
        Direction::InOut => Access::ReadWrite,
    }
}

/// The first port to mention a key gives it its type. Any type can be read from a string.
fn declare(build: &mut Build, port: &Port, key: Key, at: &dyn Fn() -> Location) {
    let blackboard = &mut build.workshop.blackboard;
    blackboard.create(key, port.declared);
    let declared = blackboard.declared(key);
    if ![Type::Untyped, Type::Text, port.declared].contains(&declared)
        && port.declared != Type::Untyped
        && blackboard.field_input(key).is_none()
    {
        let message = format!(
            "`{}` is used as {} here, but as {} earlier",
            blackboard.name(key),
            port.declared.name(),
            declared.name()
        );
        build.report(
            Diagnostic::error("key-type-conflict", message)
                .at(at())
                .help("use a key of its own for each type"),
        );
    }
}

fn read_literal(
    build: &mut Build,
    port: &Port,
    name: &str,
    text: &str,
    at: &dyn Fn() -> Location,
) -> Option<Value> {
    let is_number = matches!(port.declared, Type::Int | Type::Int64 | Type::Real);
    let named = build
        .workshop
        .blackboard
        .enum_value(text)
        .filter(|_| is_number);
    let literal = named.map_or_else(|| text.into(), Value::Real);
    match (port.read_literal)(&literal) {
        Ok(value) => {
            let is_exact = |real| {
                value
                    .as_f64()
                    .is_none_or(|read| read == real || read.is_nan())
            };
            if is_number
                && value.is_number()
                && named.is_none()
                && !text::whole_real(text.trim_end()).is_some_and(is_exact)
            {
                let problem = Diagnostic::warning(
                    "truncated-number",
                    format!("`{text:.80}` is read as {value}"),
                );
                build.report(
                    problem
                        .at(at())
                        .help(format!("write {value} if that is what you mean")),
                );
            }
            Some(value)
        }
        Err(mismatch) => {
            let help = match text.starts_with(char::is_alphabetic) {
                true => format!("{mismatch}; to read a key, write {{{text}}}"),
                false => mismatch.to_string(),
            };
            // Version 3 first reads a literal when its node is ticked.
            let is_lenient = port.is_lenient || build.format == Format::Three;
            let severity = if is_lenient {
                Severity::Warning
            } else {
                Severity::Error
            };
            let problem = Diagnostic::error(
                "bad-literal",
                format!("`{text}` does not fit the port `{name}`"),
            );
            build.report(problem.at(at()).help(help).with_severity(severity));
            is_lenient.then_some(literal)
        }
    }
}

/// Models written by hand tend to leave out the ports that many nodes share.
fn is_gap_in_model(name: &str, manifest: &Manifest) -> bool {
    let own = manifest.ports.iter().map(|port| &*port.name);
    let is_shared = (manifest.model_ports.iter()).any(|ports| ports.contains(name));
    is_shared && nearest(name, own).is_none()
}

fn unknown_port(build: &Build, attribute: Attribute, renamed: Option<&Port>) -> Diagnostic {
    let (name, manifest) = (attribute.name(), build.manifest);
    let problem = match renamed {
        Some(port) => {
            Diagnostic::error("format-3-name", format!("`{name}` only exists in format 3"))
                .help(format!("format 4 calls it `{}`", port.name))
        }
        None if is_gap_in_model(name, manifest) => {
            let message = format!("the model gives `{}` no port `{name}`", manifest.id);
            Diagnostic::warning("unknown-port", message)
                .help("other nodes have it; add it to the model if this one does too, or remove it")
        }
        None => {
            let (head, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
            let families = manifest
                .ports
                .iter()
                .filter(|port| port.is_family)
                .map(|port| &*port.name);
            let help = match nearest(head, families) {
                _ if name == "ID" => "use `name` to label a node".into(),
                Some(family) => format!("did you mean `{family}{rest}`?"),
                None if manifest.ports.is_empty() => "it has no ports; remove the attribute".into(),
                None => did_you_mean(name, manifest.ports.iter().map(|port| &*port.name)),
            };
            Diagnostic::error(
                "unknown-port",
                format!("`{}` has no port `{name}`", manifest.id),
            )
            .help(help)
        }
    };
    // BehaviorTree.CPP passes over what cannot be a port's name, such as `xml:space`.
    let is_passed_over =
        !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) || name.contains([':', '.']);
    let takes_paths = manifest.ports.iter().any(|port| port.is_family);
    match is_passed_over && !takes_paths {
        true => problem.with_severity(Severity::Warning),
        false => problem,
    }
    .at(attribute.location())
}
