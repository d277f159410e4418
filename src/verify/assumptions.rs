//! What a proof takes for granted, and what makes one worth less than it seems.

use super::{model::Model, rules_file::RulesFile, search::Search};
use crate::{
    engine::{NodeId, NodeView},
    sim::{brief, scenario::Run},
    sort::distinct,
    source::{Diagnostic, Diagnostics, yaml},
};

/// At most a few names, with the count of the rest.
fn listed<'a>(nodes: impl Iterator<Item = NodeView<'a>>) -> Option<String> {
    const MOST: usize = 8;
    let names = distinct(nodes.map(NodeView::name).collect());
    let shown: Vec<_> = names
        .iter()
        .take(MOST)
        .map(|name| format!("`{name}`"))
        .collect();
    match names.len().saturating_sub(MOST) {
        _ if names.is_empty() => None,
        0 => Some(shown.join(", ")),
        more => Some(format!("{} and {more} more", shown.join(", "))),
    }
}

pub(super) fn list(file: &RulesFile, model: &Model) -> Vec<String> {
    let (substitutions, outline) = (&model.substitutions, &model.outline);
    let mut lines = vec![
        "ticks come at any rate, take no time, and are on time for every timer".to_owned(),
        "nobody pauses or halts the tree, or writes a key that is not listed here".to_owned(),
    ];
    for (key, value) in &file.keys.blackboard.0 {
        lines.push(format!("`{}` starts as {}", key.value, brief(value)));
    }
    for (key, values) in &file.keys.any_time.0 {
        let values: Vec<_> = values.iter().map(brief).collect();
        lines.push(format!(
            "before any tick, `{}` may become {}",
            key.value,
            values.join(" or ")
        ));
    }
    let named = |leaves: &[NodeId]| listed(leaves.iter().map(|&leaf| outline.node(leaf)));
    lines.extend(named(&model.leaf_writes.free_writers).map(|names| {
        format!("{names}: may also write those values in a tick, to the keys of their outputs")
    }));
    lines.extend(named(&model.leaf_writes.stoppable).map(|names| {
        format!("{names}: after a Cancel leaf, also SUCCESS with empty values or none")
    }));
    let mut endings: Vec<(String, Vec<NodeView>)> = Vec::new();
    for leaf in outline.iter().filter(|it| substitutions.replaces(it.id)) {
        let words = ways_to_end(substitutions.first_runs(leaf.id));
        match endings.iter_mut().find(|(known, _)| *known == words) {
            Some((_, leaves)) => leaves.push(leaf),
            None => endings.push((words, vec![leaf])),
        }
    }
    for (words, leaves) in endings {
        lines.extend(listed(leaves.into_iter()).map(|names| format!("{names}: {words}")));
    }
    let traits = substitutions.traits();
    let slow = traits
        .may_run
        .iter()
        .filter(|leaf| !model.can_end_at_once(**leaf));
    let slow = listed(slow.map(|&leaf| outline.node(leaf)));
    lines.extend(slow.map(|names| format!("{names}: RUNNING for one tick or more, or for ever")));
    if !traits.goal_senders.is_empty() {
        lines.push("a cancelled goal may take any time to end, or for ever".into());
    }
    let offline = outline
        .iter()
        .filter(|it| it.manifest().senses_robot && !substitutions.replaces(it.id));
    lines.extend(
        listed(offline)
            .map(|names| format!("{names}: no message comes, and the robot stands at the origin")),
    );
    if file.asks_to_end() {
        lines.push(
            "for `always_ends`: every leaf and every cancelled goal ends, and time goes on".into(),
        );
    }
    lines
}

fn ways_to_end(runs: &[Run]) -> String {
    let runs = &runs[..runs.partition_point(|run| !run.is_own_cancel())];
    let mut outcomes = distinct(runs.iter().map(|run| run.outcome.status.name()).collect());
    outcomes.reverse();
    let gives = match runs
        .iter()
        .any(|run| !run.outputs.0.is_empty() || run.is_mapped())
    {
        true if outcomes.contains(&"FAILURE") => "with the listed values; or FAILURE with none",
        true => "with the listed values",
        false => "with no outputs",
    };
    format!("{}, {gives}", outcomes.join(" or "))
}

/// For a search that has visited every state.
pub(super) fn warnings(file: &RulesFile, model: &Model, search: &Search) -> Diagnostics {
    let mut warnings = Diagnostics::default();
    for (index, rule) in file.keys.never.iter().enumerate() {
        for term in model
            .rules
            .script(index)
            .reads()
            .map(|it| &model.rules.terms[it.0 as usize])
        {
            let Some((_, leaves)) = &term.query else {
                continue;
            };
            if !leaves.iter().any(|leaf| search.have_started[leaf.index()]) {
                let message = format!(
                    "the leaf of `{}` can never start, so this rule says nothing about it",
                    term.name
                );
                let warning = Diagnostic::warning("vacuous-rule", message);
                let warning = warning.help(
                    "check `blackboard`, `any_time` and the outcomes of the leaves before it",
                );
                warnings.push(warning.at(yaml::locate(&file.source, rule)));
            }
        }
    }
    warnings.extend(search.fault.iter().map(|fault| {
        let message = format!("some run ends in a fault: {}", fault.reason());
        let warning = Diagnostic::warning("possible-fault", message).at(fault.location());
        warning.help("a rule holds in such a run only because the run stops")
    }));
    warnings
}
