//! Inverter.

use crate::{
    engine::{Cx, Decorator, Node, NodeType, State, Status, Tick},
    state,
};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::decorator("Inverter", |()| Inverter)
            .described("Swaps its child's SUCCESS and FAILURE."),
    ]
}

struct Inverter;

impl Decorator for Inverter {
    state! {}

    #[inline]
    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        match child.tick(cx)? {
            Status::Success => cx.fail_because("its child succeeded"),
            Status::Failure => Ok(Status::Success),
            other => Ok(other),
        }
    }
}
