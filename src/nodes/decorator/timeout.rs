//! Timeout.

use std::time::Duration;

use crate::{
    engine::{Cx, Deadline, Decorator, In, Node, NodeType, State, Status, Tick},
    ports, state,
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
        deadline: Deadline::default(),
        msec: 0,
    })]
}

struct Timeout {
    limit: Limit,
    deadline: Deadline,
    msec: u32,
}

impl Decorator for Timeout {
    state! { saved: deadline, msec; settings: limit; }

    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if was != State::Running {
            self.msec = cx.get(self.limit.msec)?;
            self.deadline = Deadline::after(Duration::from_millis(self.msec.into()), cx);
        }
        if self.msec == 0 {
            self.deadline.clear();
            return child.tick(cx);
        }
        if self.deadline.has_passed(cx) {
            self.deadline.clear();
            child.reset(cx)?;
            return cx.fail(format_args!(
                "its child was still running after {} ms",
                self.msec
            ));
        }
        let status = child.tick(cx)?;
        match status {
            Status::Running => self.deadline.wake(cx),
            _ => self.deadline.clear(),
        }
        Ok(status)
    }

    fn rewind(&mut self) {
        self.deadline.clear();
    }
}
