//! Outputs whose values the rules do not give. A simulation leaves them unwritten, and a robot
//! does not, so a proof may not rest on them.

use foldhash::HashMap;

use super::{
    model::{Doubt, Model},
    rules_file::RulesFile,
};
use crate::{
    engine::{Access, Key, KeyUse, NodeId, NodeView, ScopeId},
    sim::{Leaves, overlaps},
};

/// The leaves that read such a value, themselves or by way of others. Each comes with the doubt
/// that it casts. The error is the doubt cast by a reader that cannot be left to end either way.
pub(super) fn readers(file: &RulesFile, model: &Model) -> Result<Vec<(NodeId, Doubt)>, Doubt> {
    let outline = &*model.outline;
    let name_of = |key: Key| outline.keys[key.index()].1.as_deref().unwrap_or_default();
    let is_main_key = |key: Key, name: &str| {
        outline.keys[key.index()].0 == ScopeId::ROOT && name_of(key) == name.trim_start_matches('@')
    };
    let is_free = |key| (file.keys.any_time.0.iter()).any(|(it, _)| is_main_key(key, &it.value));
    let doubt = |reader: &dyn std::fmt::Display, key, writer: NodeId| Doubt {
        cause: format!(
            "{reader} reads `{}`, and the rules do not say what {} can write to it",
            name_of(key),
            outline.node(writer)
        ),
        help: "list the key under `any_time` or, unless it is feedback, the values under that leaf's `outputs`",
    };
    let described = described_outputs(file, model);
    let mut writers: HashMap<Key, NodeId> = HashMap::default();
    let mut waiting: Vec<_> = outline
        .iter()
        .filter(|it| model.substitutions.replaces(it.id))
        .collect();
    let mut readers: Vec<(NodeId, Doubt)> = Vec::new();
    while !waiting.is_empty() {
        for leaf in waiting.drain(..) {
            let written = leaf
                .uses()
                .iter()
                .filter(|it| writes(it) && !is_in_condition(leaf, it));
            for used in written.filter(|it| !is_free(it.key) && !described(leaf, it)) {
                writers.entry(used.key).or_insert(leaf.id);
            }
        }
        for used in outline.uses.iter().filter(|it| reads(it)) {
            let (node, Some(&writer)) = (outline.node(used.node), writers.get(&used.key)) else {
                continue;
            };
            if is_in_condition(node, used) || node.children().next().is_some() {
                return Err(doubt(&node, used.key, writer));
            }
            if !model.substitutions.replaces(node.id) && readers.iter().all(|it| it.0 != node.id) {
                readers.push((node.id, doubt(&node, used.key, writer)));
                waiting.push(node);
            }
        }
    }
    for term in model.rules.terms.iter().filter(|it| it.query.is_none()) {
        if let Some((&key, &writer)) = writers
            .iter()
            .find(|(key, _)| is_main_key(**key, &term.name))
        {
            return Err(doubt(&"a rule", key, writer));
        }
    }
    Ok(readers)
}

fn described_outputs(file: &RulesFile, model: &Model) -> impl Fn(NodeView, &KeyUse) -> bool {
    let (leaves, mut assumed) = (Leaves::of(&model.outline), HashMap::default());
    let picks = file.assumed_leaves().flat_map(|(selector, it)| {
        let picked = leaves.select(&selector.value).into_iter();
        picked.map(move |(leaf, precision)| (precision, leaf.id, it))
    });
    let mut picks: Vec<_> = picks.collect();
    picks.sort_by_key(|(precision, ..)| *precision);
    assumed.extend(picks.into_iter().map(|(_, leaf, it)| (leaf, it)));
    move |leaf, used| {
        let Some(assumed) = assumed.get(&leaf.id) else {
            return false;
        };
        let port = leaf.attribute_of(used).map(|it| it.name());
        let mut outputs = assumed.outputs.0.iter().map(|(output, _)| &*output.value);
        // Feedback comes while a leaf runs, and its outputs only when it ends.
        !port.is_some_and(|port| overlaps(port, "feedback"))
            && (assumed.has_messages()
                || outputs.any(|it| port.is_none_or(|port| overlaps(port, it))))
    }
}

/// Whether it is in a script such as `_skipIf`, which runs for real even on a scripted leaf.
fn is_in_condition(node: NodeView, used: &KeyUse) -> bool {
    node.attribute_of(used)
        .is_some_and(|it| it.name().starts_with('_'))
}

fn writes(used: &KeyUse) -> bool {
    matches!(
        used.access,
        Access::Write | Access::Update | Access::ReadWrite
    )
}

fn reads(used: &KeyUse) -> bool {
    matches!(used.access, Access::Read | Access::Peek | Access::ReadWrite)
}
