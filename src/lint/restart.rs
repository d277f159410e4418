//! An action that a reactive parent starts over whenever it gets past it.

use super::{
    built_in,
    flow::{Flows, goes_on_after_success},
};
use crate::{
    engine::{Guard, NodeView},
    source::{Diagnostic, Diagnostics},
};

pub(super) fn check(parent: NodeView, flows: &Flows, problems: &mut Diagnostics) {
    let Some(id) = built_in(parent).filter(|id| id.starts_with("Reactive")) else {
        return;
    };
    let on_success = goes_on_after_success(id) == Some(true);
    let mut earlier = None;
    for child in parent.children() {
        let flow = flows.get(child).seen_by(on_success);
        if flow.can_wait
            && let Some(action) = earlier.take().map(|action| parent.outline().node(action))
        {
            let message = format!(
                "`{}` starts again on every tick in which `{}` is running, and halts it",
                action.name(),
                child.name(),
            );
            let help = match action.manifest().guard {
                Guard::With(port) => format!(
                    "to make it a guard, which answers from its latest reply while it asks again, add {port}=\"0.2\" (seconds)"
                ),
                _ => format!(
                    "a {id} ticks all earlier children each time; keep its conditions, and put the actions in one <{}>",
                    id.trim_start_matches("Reactive"),
                ),
            };
            let problem = Diagnostic::warning("restarting-action", message);
            problems.push(problem.at(action.location()).help(help));
        }
        if flow.success.is_possible {
            earlier = earlier.or(flow.success.after);
        }
    }
}
