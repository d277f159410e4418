//! Scripts and inputs that read a field which the key's message does not have.

use foldhash::HashMap;

use super::place_of;
use crate::{
    engine::{Access, FieldLink, KeyUse, NodeId, Outline},
    script::Kinds,
    source::{Diagnostic, Diagnostics},
    value::FieldPath,
};

/// The attributes that connect a key to a field of a ROS message.
pub(super) struct Links<'a>(HashMap<(NodeId, u16), &'a FieldLink>);

impl<'a> Links<'a> {
    pub fn of(outline: &'a Outline) -> Self {
        let links = outline.fields.links.iter();
        let placed = links.map(|link| ((link.node, link.attribute), link));
        Self(placed.collect())
    }

    pub fn get(&self, used: &KeyUse) -> Option<&'a FieldLink> {
        self.0.get(&(used.node, used.attribute?)).copied()
    }
}

pub(super) fn check(outline: &Outline, links: &Links, problems: &mut Diagnostics) {
    // A key's type is known if all its writers agree on it.
    let mut types = HashMap::default();
    let is_write = |used: &&KeyUse| {
        matches!(
            used.access,
            Access::Write | Access::Update | Access::ReadWrite
        ) && used.kinds != Kinds::NONE
    };
    for used in outline.uses.iter().filter(is_write) {
        let link = links.get(used);
        let known = types.entry(used.key).or_insert(link);
        *known = known.filter(|known| link.is_some_and(|link| link.type_name == known.type_name));
    }
    for (used, path) in &outline.fields.reads {
        let Some(&Some(FieldLink {
            blank: Some(blank), ..
        })) = types.get(&used.key)
        else {
            continue;
        };
        // A default message's lists are empty, so the way ends at the first of them.
        let route = path.split('[').next().and_then(FieldPath::parse);
        if let Some(route) = route.filter(|route| route.get(blank).is_none()) {
            let message = format!("this reads the field `{path}`, which does not exist");
            problems.push(
                Diagnostic::warning("unknown-field", message)
                    .at(place_of(outline, used))
                    .help(route.explain_miss(blank)),
            );
        }
    }
}
