//! Scripts and inputs that read a field which the key's message does not have, or seems not to.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::place_of;
use crate::{
    engine::{Access, FieldLink, Key, KeyUse, NodeId, Outline},
    script::Kinds,
    sort::sort_by_key,
    source::{Diagnostic, Diagnostics, is_slip},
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
    let mut of_unknown_types = Vec::new();
    for (used, path) in &outline.fields.reads {
        let Some(&Some(FieldLink {
            blank: Some(blank), ..
        })) = types.get(&used.key)
        else {
            of_unknown_types.push((used, &**path));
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
    check_spellings(outline, &of_unknown_types, problems);
}

/// One name for a field of one message, with each place in the files that has it.
struct Spelling<'a> {
    name: &'a str,
    first: &'a KeyUse,
    places: HashSet<(u32, u32, Option<u16>)>,
}

/// Without a type, only another spelling of the same field shows a slip. The rarer one is blamed.
fn check_spellings(outline: &Outline, reads: &[(&KeyUse, &str)], problems: &mut Diagnostics) {
    /// Each is compared with each.
    const MOST_FIELDS: usize = 64;
    let mut messages: IndexMap<(Key, &str), Vec<Spelling>> = IndexMap::new();
    for &(used, path) in reads {
        let (info, mut start) = (outline.node(used.node).info(), 0);
        for part in path.split('.') {
            let name = part.split('[').next().unwrap_or(part);
            let fields = messages.entry((used.key, &path[..start])).or_default();
            if fields.len() < MOST_FIELDS && fields.iter().all(|it| it.name != name) {
                fields.push(Spelling {
                    name,
                    first: used,
                    places: HashSet::default(),
                });
            }
            if let Some(field) = fields.iter_mut().find(|it| it.name == name) {
                field
                    .places
                    .insert((info.document, info.element, used.attribute));
            }
            start += part.len() + 1;
        }
    }
    for fields in messages.values_mut() {
        sort_by_key(fields, |it| usize::MAX - it.places.len());
        for (rank, Spelling { name, first, .. }) in fields.iter().enumerate() {
            if let Some(usual) = fields[..rank].iter().find(|it| is_slip(name, it.name)) {
                let message = format!(
                    "this reads a field `{name}`, where others read `{}`",
                    usual.name
                );
                let problem =
                    Diagnostic::warning("unknown-field", message).at(place_of(outline, first));
                problems.push(problem.help("spell them alike, unless the message has both"));
            }
        }
    }
}
