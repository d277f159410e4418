//! Timeout.

use std::time::Duration;

use crate::{
    engine::{Cx, Decorator, In, Node, NodeType, State, Status, Tick},
    ports,
};

ports! {
    /// Halts its child and fails if the child is still running after a time.
    struct Limit {
        /// The time in milliseconds; 0 is no limit.
        msec: In<u32>,
    }
}

pub fn types() -> Vec<NodeType> {
    vec![NodeType::decorator("Timeout", |limit| Timeout {
        limit,
        started: Duration::ZERO,
        msec: 0,
    })]
}

struct Timeout {
    limit: Limit,
    started: Duration,
    msec: u32,
}

impl Decorator for Timeout {
    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if was != State::Running {
            (self.started, self.msec) = (cx.now(), cx.get(self.limit.msec)?);
        }
        if self.msec == 0 {
            return child.tick(cx);
        }
        let deadline = self
            .started
            .saturating_add(Duration::from_millis(self.msec.into()));
        if cx.now() >= deadline {
            child.reset(cx)?;
            return cx.fail(format_args!(
                "its child was still running after {} ms",
                self.msec
            ));
        }
        let status = child.tick(cx)?;
        if status == Status::Running {
            cx.wake_at(deadline);
        }
        Ok(status)
    }
}
