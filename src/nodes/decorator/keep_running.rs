//! KeepRunningUntilFailure.

use crate::{
    engine::{Cx, Decorator, Node, NodeType, State, Status, Tick},
    state,
};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::decorator("KeepRunningUntilFailure", |()| KeepRunning)
            .described("Starts its child again, on the next tick, until it fails."),
    ]
}

struct KeepRunning;

impl Decorator for KeepRunning {
    state! {}

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        Ok(if child.tick(cx)? == Status::Failure {
            Status::Failure
        } else {
            Status::Running
        })
    }
}
