//! A loop with no bound, around nodes that never wait.

use super::flow::{Flows, Repetition};
use crate::{
    engine::NodeView,
    source::{Diagnostic, Diagnostics},
};

pub(super) fn check(node: NodeView, flows: &Flows, problems: &mut Diagnostics) {
    let endless = Repetition::of(node).filter(|repetition| repetition.limit == Some(-1));
    let (Some(repetition), Some(child)) = (endless, node.children().next()) else {
        return;
    };
    let body = flows.get(child).seen_by(repetition.goes_on_after_success);
    if body.success.is_possible && !body.can_wait {
        let message = "this loop has no bound and nothing in it waits, so it spins at full speed";
        let help = "put a <Sleep> in it, give it a count, or use <KeepRunningUntilFailure>, which goes round once per tick";
        let problem = Diagnostic::warning("busy-loop", message);
        problems.push(problem.at(node.location()).help(help));
    }
}
