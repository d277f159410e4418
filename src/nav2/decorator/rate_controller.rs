//! RateController.

use std::time::Duration;

use crate::{
    engine::{Cx, Decorator, In, Node, NodeType, State, Status, Tick},
    nav2::{Robot, memory::after},
    ports,
};

ports! {
    /// Runs its child at once, and again a period after each success. In between it is RUNNING.
    struct Rate {
        /// Runs per second; 0 runs the child once.
        hz: In<f64> = 10.0,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::decorator("RateController", |ports| RateController {
        ports,
        period: 0.0,
        due: Duration::ZERO,
    })
}

struct RateController {
    ports: Rate,
    period: f64,
    due: Duration,
}

impl Decorator for RateController {
    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if was == State::Idle {
            self.period = 1.0 / cx.get(self.ports.hz)?;
            self.due = after(cx.now(), self.period);
        } else if child.state() != State::Running && cx.now() < self.due {
            wake_when_due(self.due, cx);
            return Ok(Status::Running);
        }
        let status = child.tick(cx)?;
        if status == Status::Success {
            self.due = after(cx.now(), self.period);
        }
        Ok(status)
    }
}

/// Asks for a tick at `due`, unless that is never.
pub(super) fn wake_when_due(due: Duration, cx: &mut Cx) {
    if due < Duration::MAX {
        cx.wake_at(due);
    }
}
