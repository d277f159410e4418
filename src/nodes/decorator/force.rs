//! ForceSuccess and ForceFailure.

use crate::{
    engine::{Cx, Decorator, Node, NodeType, State, Status, Tick},
    state,
};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::decorator("ForceSuccess", |()| Force::<true>)
            .described("Succeeds however its child ends."),
        NodeType::decorator("ForceFailure", |()| Force::<false>)
            .described("Fails however its child ends."),
    ]
}

struct Force<const SUCCESS: bool>;

impl<const SUCCESS: bool> Decorator for Force<SUCCESS> {
    state! {}

    #[inline]
    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        match child.tick(cx)? {
            Status::Success if !SUCCESS => {
                cx.fail_because("it fails even though its child succeeded")
            }
            Status::Failure => Ok(SUCCESS.into()),
            other => Ok(other),
        }
    }
}
