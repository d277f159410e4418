//! Reads `_uses`.

use std::sync::Arc;

use crate::{
    engine::{Behavior, Build, Kind, User},
    source::{Diagnostic, printable},
};

pub(super) const ATTRIBUTE: &str = "_uses";
const MOST_NAMES: usize = 64;

/// `leaf`, made to take turns if it or its type names a resource.
pub(super) fn guarded(leaf: Box<dyn Behavior>, build: &mut Build) -> Box<dyn Behavior> {
    let (element, manifest) = (build.element, build.manifest);
    let attribute = element.attribute(ATTRIBUTE);
    let written = attribute.iter().flat_map(|it| it.value().split(';'));
    let written = written.map(str::trim).filter(|name| !name.is_empty());
    let names: Box<[_]> = written
        .map(Arc::from)
        .chain(manifest.uses.clone())
        .collect();
    if names.is_empty() {
        return leaf;
    }
    if let Some((message, help)) = objection(&names, manifest.kind) {
        let at = attribute.map_or(element.location(), |it| it.value_location());
        build.report(Diagnostic::error("bad-resource", message).at(at).help(help));
        return leaf;
    }
    // Its turn may depend on a goal that is still stopping.
    build.is_recorded = true;
    let name = printable(element.get("name").unwrap_or(&manifest.id));
    let user = User {
        leaf: format!("{name} ({})", element.location()),
        names,
    };
    (build.workshop.resources).guard(build.node, user, leaf, manifest.is_asynchronous)
}

fn objection(names: &[Arc<str>], kind: Kind) -> Option<(String, &'static str)> {
    // `a,b` or `{key}` would be one name that nobody shares, and so protect nothing.
    let is_word = |name: &str| {
        name.chars()
            .all(|c| c.is_alphanumeric() || "_-./".contains(c))
    };
    if kind != Kind::Action {
        let message = "only an action can use a resource".into();
        return Some((message, "put `_uses` on each action that needs it"));
    }
    if names.len() > MOST_NAMES {
        let message = format!("a leaf may use {MOST_NAMES} resources");
        return Some((
            message,
            "give one name to those that are always used together",
        ));
    }
    let name = names.iter().find(|name| !is_word(name))?;
    let help = "write names out in letters, digits and `_-./`, with `;` between them";
    Some((format!("`{name}` is not the name of a resource"), help))
}
