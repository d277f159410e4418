//! WaitUntil.

use crate::{
    engine::{Cx, Decorator, Node, NodeType, State, Status, Tick},
    state,
};

pub fn types() -> Vec<NodeType> {
    let wait = NodeType::decorator("WaitUntil", |()| WaitUntil {});
    vec![wait.extension().described(
        "RUNNING while its child fails, which it tries again on each tick. \
         A `Timeout` around it bounds the wait.",
    )]
}

struct WaitUntil {}

impl Decorator for WaitUntil {
    state! {}

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        match child.tick(cx)? {
            Status::Failure => child.reset(cx).map(|()| Status::Running),
            other => Ok(other),
        }
    }
}
