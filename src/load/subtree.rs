//! The blackboard of one SubTree call.

use foldhash::HashMap;

use super::Project;
use crate::{
    engine::{Access, Build, Format, ScopeId, pointer},
    source::Diagnostic,
    value::{Type, Value, text},
    xml::{Attribute, Element},
};

/// The attributes of a call that set or remap a key.
pub(super) fn arguments<'a>(call: Element<'a>) -> impl Iterator<Item = Attribute<'a>> + use<'a> {
    let is_port =
        |name: &str| name.starts_with(char::is_alphabetic) && name != "ID" && name != "name";
    call.attributes()
        .filter(move |attribute| is_port(attribute.name()))
}

/// Makes the scope that the called tree runs in. Format 3 can share the caller's instead.
pub(super) fn open_scope(build: &mut Build, id: &str, project: &Project) -> ScopeId {
    let call = build.element;
    let is_old = build.format == Format::Three;
    let is_plain_old = is_old && call.name() != "SubTreePlus";
    if is_plain_old && flag(build, "__shared_blackboard") {
        return build.scope;
    }
    for ignored in ["__shared_blackboard", "__autoremap"]
        .iter()
        .filter_map(|name| call.attribute(name))
        .filter(|_| !is_old)
    {
        let problem = Diagnostic::warning(
            "format-3-name",
            format!("`{}` has no effect in format 4", ignored.name()),
        );
        build.report(
            problem
                .at(ignored.location())
                .help("write `_autoremap`, or declare BTCPP_format=\"3\""),
        );
    }
    let inherits = flag(build, "_autoremap") || (is_old && flag(build, "__autoremap"));
    let scope = build.workshop.blackboard.add_scope(build.scope, inherits);
    let model = project.subtree_model(id).filter(|_| !is_old);
    let types: HashMap<_, _> = (model.into_iter().flat_map(Element::children))
        .filter_map(|port| port.get("name").zip(port.get("type")))
        .collect();
    for argument in arguments(call) {
        pass(
            build,
            scope,
            argument.name(),
            argument.value(),
            types.get(argument.name()).copied(),
            Some(argument),
            is_plain_old,
        );
    }
    let declared_ports = model
        .filter(|_| !inherits)
        .into_iter()
        .flat_map(Element::children);
    for port in declared_ports.filter(|port| port.name().ends_with("_port")) {
        let Some(name) = port
            .get("name")
            .filter(|name| call.attribute(name).is_none())
        else {
            continue;
        };
        match port.get("default").filter(|default| !default.is_empty()) {
            Some(default) => pass(build, scope, name, default, port.get("type"), None, false),
            None => {
                let problem = Diagnostic::error(
                    "missing-port",
                    format!("the tree `{id}` needs the port `{name}`"),
                );
                build.report(problem.help(format!(
                    "add {name}=\"...\", or give it a default at {}",
                    port.location()
                )));
            }
        }
    }
    scope
}

fn pass(
    build: &mut Build,
    scope: ScopeId,
    name: &str,
    text: &str,
    type_name: Option<&str>,
    attribute: Option<Attribute>,
    always_remaps: bool,
) {
    // A node's port takes a bare `=` for `{=}`, but a call does not.
    let braced = pointer(text, name, build.format).filter(|_| text != "=");
    if let Some(outer) = braced.or(always_remaps.then_some(text)) {
        let key = build.input(outer, attribute, Access::Remap);
        build.workshop.blackboard.remap(scope, name, key);
    } else {
        let number = constant_number(text).filter(|_| build.format == Format::Four);
        // The key stays untyped, since a model may be wrong about the ports that read it.
        let typed = type_name.and_then(|name| constant_of_type(name, text));
        let typed = typed.map(|value| (value, Type::Untyped));
        let (value, declared) = typed
            .or(number)
            .unwrap_or_else(|| (text.into(), Type::Untyped));
        let key = build
            .workshop
            .blackboard
            .add_constant(scope, name, value, declared);
        build.note_use(key, attribute, Access::Write);
    }
}

fn constant_of_type(type_name: &str, text: &str) -> Option<Value> {
    match type_name.trim() {
        "bool" => text::flag(text).map(Value::Bool),
        "double" | "float" => text::whole_real(text).map(Value::Real),
        "string" | "std::string" => Some(text.into()),
        _ => None,
    }
}

fn constant_number(text: &str) -> Option<(Value, Type)> {
    let number = text::whole_number(text)?;
    let declared = match number {
        Value::Int(whole) if i32::try_from(whole).is_ok() => Type::Int,
        _ => Type::of(&number),
    };
    Some((number, declared))
}

fn flag(build: &mut Build, name: &str) -> bool {
    let Some(attribute) = build.element.attribute(name) else {
        return false;
    };
    text::flag(attribute.value()).unwrap_or_else(|| {
        let problem = Diagnostic::error(
            "bad-literal",
            format!("`{}` does not fit `{name}`", attribute.value()),
        );
        build.report(
            problem
                .at(attribute.value_location())
                .help("expected true or false"),
        );
        false
    })
}
