//! Outputs whose values the rules do not give. A simulation leaves them unwritten, and a robot
//! does not, so a proof may not rest on them.

use std::fmt::Display;

use indexmap::IndexMap;

use super::{
    leaf_writes::{Listing, main_name},
    model::{Doubt, Model},
};
use crate::{
    engine::{Access, Key, KeyUse, NodeId, NodeView, Outline, pointer},
    ros::leaves::Setting,
    value::FieldPath,
};

/// The leaf whose write the rules leave open, and the key that it writes.
type Origin = (NodeId, Key);

/// The leaves that read such a value, themselves or by way of others. Each comes with the doubt
/// that it casts. The error is the doubt cast by a reader that cannot be left to end either way.
pub(super) fn readers(model: &Model) -> Result<Vec<(NodeId, Doubt)>, Doubt> {
    let (outline, substitutions) = (&*model.outline, &model.substitutions);
    if let Some(doubt) = &model.leaf_writes.doubt {
        return Err(doubt.clone());
    }
    let mut unknown: IndexMap<Key, Origin> = IndexMap::new();
    let mut listed: IndexMap<Key, Vec<(NodeId, &Listing)>> = IndexMap::new();
    for leaf in outline.iter().filter(|it| substitutions.replaces(it.id)) {
        for key in written_keys(leaf) {
            match model.leaf_writes.listings.get(&(leaf.id, key)) {
                Some(it) if !it.has_gap => listed.entry(key).or_default().push((leaf.id, it)),
                _ => _ = unknown.entry(key).or_insert((leaf.id, key)),
            }
        }
    }
    let is_mapped =
        |leaf| substitutions.replaces(leaf) && substitutions.first_runs(leaf)[0].is_mapped();
    let mut readers = Vec::new();
    for (&leaf, profile) in &substitutions.traits().profiles {
        if is_mapped(leaf) && profile.effects.as_ref().is_some_and(|it| it.heeds_feedback) {
            let node = outline.node(leaf);
            let doubt = Doubt {
                cause: format!("the scripts of {node} read what its `on_feedback` has left"),
                help: "list that leaf's `outputs` instead of its `result`",
            };
            readers.push((leaf, doubt));
            unknown.extend(written_keys(node).map(|key| (key, (leaf, key))));
        }
    }
    let mut known_readers = None;
    while known_readers.replace(readers.len()) != Some(readers.len()) {
        for used in outline.uses.iter().filter(|it| reads(it)) {
            let origin = unknown.get(&used.key).copied().or_else(|| {
                let mut listings = listed.get(&used.key)?.iter();
                let (writer, _) = listings.find(|(_, it)| goes_beyond(outline, used, it))?;
                Some((*writer, used.key))
            });
            let (node, Some(origin)) = (outline.node(used.node), origin) else {
                continue;
            };
            if !can_be_left_open(node, used) {
                return Err(doubt(outline, &node, used.key, origin));
            }
            let runs_for_real = !substitutions.replaces(node.id) || is_mapped(node.id);
            if runs_for_real && readers.iter().all(|it| it.0 != node.id) {
                readers.push((node.id, doubt(outline, &node, used.key, origin)));
                written_keys(node).for_each(|key| _ = unknown.entry(key).or_insert(origin));
            }
        }
    }
    for term in model.rules.terms.iter().filter(|it| it.query.is_none()) {
        let name = Some(term.name.trim_start_matches('@'));
        if let Some((&key, &origin)) = unknown.iter().find(|it| main_name(outline, *it.0) == name) {
            return Err(doubt(outline, &"a rule", key, origin));
        }
    }
    Ok(readers)
}

fn doubt(outline: &Outline, reader: &dyn Display, key: Key, (writer, first): Origin) -> Doubt {
    let name_of = |key: Key| outline.keys[key.index()].1.as_deref().unwrap_or_default();
    let way = match key == first {
        true => String::new(),
        false => format!(", which depends on `{}`", name_of(first)),
    };
    Doubt {
        cause: format!(
            "{reader} reads `{}`{way}, and the rules do not say all that {} can write to it",
            name_of(key),
            outline.node(writer)
        ),
        help: "list the key under `any_time` or, if the leaf writes it only when it ends, the values \
               under that leaf's `outputs`; give a message every field that is read",
    }
}

/// Whether it reads a field that a listed value lacks, or all of a value of which only some are listed.
fn goes_beyond(outline: &Outline, used: &KeyUse, listing: &Listing) -> bool {
    let place = |it: &KeyUse| (it.node, it.key, it.attribute);
    let reads = outline
        .fields
        .reads
        .iter()
        .filter(|(it, _)| place(it) == place(used));
    let paths: Vec<_> = reads
        .filter_map(|(_, path)| FieldPath::parse(path))
        .collect();
    let is_missing = |path: &FieldPath| {
        listing
            .values
            .iter()
            .any(|it| path.missing_field(it).is_some())
    };
    paths.iter().any(is_missing) || (paths.is_empty() && listing.is_partial)
}

/// Whether letting the reader end either way covers all that the value could change.
fn can_be_left_open(node: NodeView, used: &KeyUse) -> bool {
    let port = node.attribute_of(used).map(|it| it.name());
    let target = node.element().get("output_key");
    node.children().next().is_none()
        && !is_in_condition(node, used)
        && port != Some(Setting::WaitForCancels.port())
        && target.is_none_or(|it| pointer(it, "output_key", node.format()).is_none())
}

fn written_keys(leaf: NodeView) -> impl Iterator<Item = Key> {
    let written = leaf
        .uses()
        .iter()
        .filter(move |it| writes(it) && !is_in_condition(leaf, it));
    written.map(|it| it.key)
}

/// Whether it is in a script such as `_skipIf`, which runs for real even on a scripted leaf.
fn is_in_condition(node: NodeView, used: &KeyUse) -> bool {
    node.attribute_of(used)
        .is_some_and(|it| it.name().starts_with('_'))
}

pub(super) fn writes(used: &KeyUse) -> bool {
    matches!(
        used.access,
        Access::Write | Access::Update | Access::ReadWrite
    )
}

fn reads(used: &KeyUse) -> bool {
    matches!(used.access, Access::Read | Access::Peek | Access::ReadWrite)
}
