//! Delay.

use std::time::Duration;

use crate::{
    engine::{Cx, Decorator, In, Node, NodeType, State, Status, Tick},
    ports,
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
        until: None,
    })]
}

struct Delay {
    wait: Wait,
    until: Option<Duration>,
}

impl Decorator for Delay {
    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        let until = match self.until {
            Some(until) if cx.now() >= until => {
                let status = child.tick(cx)?;
                self.until = self.until.filter(|_| !status.is_done());
                return Ok(status);
            }
            Some(until) => until,
            None => cx
                .now()
                .saturating_add(Duration::from_millis(cx.get(self.wait.delay_msec)?.into())),
        };
        self.until = Some(until);
        cx.wake_at(until);
        Ok(Status::Running)
    }

    fn rewind(&mut self) {
        self.until = None;
    }
}
