//! Sequence and Fallback, and their forms that yield between children.

use crate::{
    engine::{Control, Cx, Node, NodeType, State, Status, Tick},
    state,
};

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::control("Sequence", |()| InOrder::<true, false>::default())
            .described("Runs its children in order until one fails."),
        NodeType::control("Fallback", |()| InOrder::<false, false>::default())
            .described("Tries its children in order until one succeeds."),
        NodeType::control("AsyncSequence", |()| InOrder::<true, true>::default())
            .described("A Sequence that returns RUNNING between children, so that it can be interrupted there."),
        NodeType::control("AsyncFallback", |()| InOrder::<false, true>::default())
            .described("A Fallback that returns RUNNING between children, so that it can be interrupted there."),
    ]
}

/// Goes on to the next child after a SUCCESS if `ON_SUCCESS`, and else after a FAILURE.
#[derive(Default)]
struct InOrder<const ON_SUCCESS: bool, const YIELDS: bool> {
    next: usize,
    skipped: usize,
}

impl<const ON_SUCCESS: bool, const YIELDS: bool> Control for InOrder<ON_SUCCESS, YIELDS> {
    state! { saved: next, skipped; }

    #[inline]
    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let count = children.len();
        let mut result = Status::from(ON_SUCCESS);
        while let Some(child) = children.get_mut(self.next) {
            let is_fresh = child.state() == State::Idle;
            match child.tick(cx)? {
                status if status == result => {
                    if YIELDS && is_fresh && self.next + 1 < count {
                        self.next += 1;
                        return cx.yield_now();
                    }
                }
                Status::Running => return Ok(Status::Running),
                Status::Skipped => self.skipped += 1,
                verdict => {
                    result = verdict;
                    break;
                }
            }
            self.next += 1;
        }
        if self.skipped == count {
            result = Status::Skipped;
        }
        self.rewind();
        Node::reset_all(children, cx)?;
        Ok(result)
    }

    fn rewind(&mut self) {
        *self = Self::default();
    }
}
