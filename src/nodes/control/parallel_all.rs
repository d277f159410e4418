//! ParallelAll.

use super::threshold;
use crate::{
    engine::{Control, Cx, In, Node, NodeType, State, Status, Tick},
    ports, state,
};

ports! {
    /// Ticks all its children until every one has ended. It halts none of them.
    struct ParallelAll {
        /// It fails if at least this many children have failed; -1 is all.
        max_failures: In<i32> = 1,
    }
}

pub fn types() -> Vec<NodeType> {
    vec![NodeType::control("ParallelAll", |node: ParallelAll| node)]
}

impl Control for ParallelAll {
    state! { settings: max_failures; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let tolerated =
            threshold::resolve("max_failures", cx.get(self.max_failures)?, children.len())?;
        let (mut skipped, mut failures, mut is_running) = (0, 0, false);
        for child in children.iter_mut() {
            if !child.state().is_done() {
                let status = child.tick(cx)?;
                skipped += usize::from(status == Status::Skipped);
                is_running |= status == Status::Running;
            }
            failures += usize::from(child.state() == State::Failure);
        }
        if skipped == children.len() {
            return Ok(Status::Skipped);
        }
        if is_running {
            return Ok(Status::Running);
        }
        Node::reset_all(children, cx)?;
        Ok((failures < tolerated).into())
    }
}
