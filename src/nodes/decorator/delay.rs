//! Delay.

use std::time::Duration;

use crate::{
    engine::{Cx, Deadline, Decorator, In, Node, NodeType, State, Status, Tick},
    ports, state,
};

ports! {
    /// Waits, then runs its child.
    struct Wait {
        /// The time in milliseconds.
        delay_msec: In<u32>,
    }
}

pub fn types() -> Vec<NodeType> {
    vec![NodeType::decorator("Delay", |wait| Delay {
        wait,
        until: Deadline::default(),
    })]
}

struct Delay {
    wait: Wait,
    until: Deadline,
}

impl Decorator for Delay {
    state! { saved: until; settings: wait; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if self.until.has_passed(cx) {
            let status = child.tick(cx)?;
            if status.is_done() {
                self.until.clear();
            }
            return Ok(status);
        }
        if !self.until.is_set() {
            let delay = Duration::from_millis(cx.get(self.wait.delay_msec)?.into());
            self.until = Deadline::after(delay, cx);
        }
        self.until.wake(cx);
        Ok(Status::Running)
    }

    fn rewind(&mut self) {
        self.until.clear();
    }
}
