//! ReactiveSequence and ReactiveFallback.

use crate::{
    engine::{Control, Cx, Node, NodeType, State, Status, Tick},
    state,
};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::control("ReactiveSequence", |()| Reactive::<true>)
            .described("A Sequence that starts from its first child on every tick, so that a guard can halt a later child."),
        NodeType::control("ReactiveFallback", |()| Reactive::<false>)
            .described("A Fallback that starts from its first child on every tick, so that a guard can halt a later child."),
    ]
}

/// Goes on to the next child after a SUCCESS if `ON_SUCCESS`, and else after a FAILURE.
struct Reactive<const ON_SUCCESS: bool>;

impl<const ON_SUCCESS: bool> Control for Reactive<ON_SUCCESS> {
    state! {}

    #[inline]
    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let mut result = Status::Skipped;
        for (index, child) in children.iter_mut().enumerate() {
            match child.tick(cx)? {
                status if status == ON_SUCCESS.into() => result = status,
                Status::Skipped => child.reset(cx)?,
                Status::Running => {
                    Node::reset_all(&mut children[..index], cx)?;
                    Node::reset_all(&mut children[index + 1..], cx)?;
                    return Ok(Status::Running);
                }
                verdict => {
                    result = verdict;
                    break;
                }
            }
        }
        Node::reset_all(children, cx)?;
        Ok(result)
    }
}
