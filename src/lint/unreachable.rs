//! Nodes that can never be ticked.

use super::{
    built_in,
    flow::{Flows, Repetition, constant_truth, goes_on_after_success},
};
use crate::{
    engine::{NodeView, pointer},
    source::{Diagnostic, Diagnostics},
};

pub(super) fn check(parent: NodeView, flows: &Flows, problems: &mut Diagnostics) {
    let Some((position, reason, fix)) = first_unreachable(parent, flows) else {
        return;
    };
    if let Some(child) = parent.children().nth(position) {
        let message = format!("`{}` is never reached: {reason}", child.name());
        let problem = Diagnostic::warning("unreachable-node", message);
        problems.push(problem.at(child.location()).help(fix));
    }
}

/// The child's position, the reason, and the fix.
type Finding = (usize, String, &'static str);

fn first_unreachable(parent: NodeView, flows: &Flows) -> Option<Finding> {
    let id = built_in(parent)?;
    if let Some(on_success) = goes_on_after_success(id) {
        return after_a_dead_end(parent.children(), on_success, flows);
    }
    if let Some(Repetition { port, limit, .. }) = Repetition::of(parent) {
        let limit = limit.filter(|&limit| limit == 0 || limit < -1)?;
        let fix = "give a count of 1 or more, or -1 for no end";
        return Some((0, format!("`{port}` is {limit}"), fix));
    }
    match id {
        "IfThenElse" | "WhileDoElse" => untaken_branch(parent.children().next()?, flows),
        "TryCatch" => {
            let tried = parent.children().count().checked_sub(1)?;
            after_a_dead_end(parent.children().take(tried.saturating_sub(1)), true, flows)
        }
        "Precondition" if constant_truth(parent, "if") == Some(false) => {
            Some((0, "`if` is always false".into(), "correct or remove it"))
        }
        _ if id.starts_with("Switch") => unchosen_case(parent),
        _ => None,
    }
}

fn after_a_dead_end<'a>(
    children: impl Iterator<Item = NodeView<'a>>,
    on_success: bool,
    flows: &Flows,
) -> Option<Finding> {
    let (position, dead_end) = children.enumerate().find(|&(_, child)| {
        let flow = flows.get(child).seen_by(on_success);
        !flow.success.is_possible && !flow.can_skip
    })?;
    let reason = format!("`{}` before it {}", dead_end.name(), never(on_success));
    let fix = "reorder the nodes, or remove this one and those after it";
    Some((position + 1, reason, fix))
}

fn untaken_branch(test: NodeView, flows: &Flows) -> Option<Finding> {
    let is_impossible = |&ending: &bool| !flows.get(test).seen_by(ending).success.is_possible;
    let on_success = [true, false].into_iter().find(is_impossible)?;
    let reason = format!("the test `{}` {}", test.name(), never(on_success));
    let fix = "make the first child a condition";
    Some((if on_success { 1 } else { 2 }, reason, fix))
}

fn never(succeeds: bool) -> &'static str {
    match succeeds {
        true => "never succeeds",
        false => "never fails",
    }
}

fn unchosen_case(switch: NodeView) -> Option<Finding> {
    let element = switch.element();
    let is_literal = |text: &str| pointer(text, "", switch.format()).is_none();
    let mut cases = Vec::new();
    for position in 0..switch.manifest().ports.len() - 1 {
        let port = format!("case_{}", position + 1);
        let Some(case) = element.get(&port) else {
            return Some((position, format!("`{port}` is not set"), "add that port"));
        };
        if is_literal(case) && cases.contains(&case) {
            let reason = format!("an earlier case is also `{case}`");
            return Some((position, reason, "give each case a value of its own"));
        }
        cases.push(case);
    }
    let variable = element.get("variable").unwrap_or_default();
    if !is_literal(variable) || !cases.iter().all(|case| is_literal(case)) {
        return None;
    }
    let is_text = |case: &str| case.parse::<f64>().is_err() || variable.parse::<f64>().is_err();
    let position = cases
        .iter()
        .position(|&case| case != variable && is_text(case))?;
    let reason = format!("`variable` is always the text `{variable}`");
    Some((position, reason, "to read a key, put its name in braces"))
}
