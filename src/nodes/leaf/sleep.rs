//! Sleep.

use std::time::Duration;

use crate::{
    engine::{Behavior, Cx, Deadline, In, Kind, Node, NodeType, State, Status, Tick},
    ports, state,
};

ports! {
    /// Returns RUNNING for a time, then succeeds.
    struct Length {
        /// The time in milliseconds.
        msec: In<u32>,
    }
}

pub fn types() -> Vec<NodeType> {
    let sleep = NodeType::with_ports("Sleep", Kind::Action, |length, _| {
        Ok(Box::new(Sleep {
            length,
            until: Deadline::default(),
        }))
    });
    vec![sleep.asynchronous()]
}

/// It is no `StatefulAction`, because a pause would start one of those over.
struct Sleep {
    length: Length,
    until: Deadline,
}

impl Behavior for Sleep {
    state! { saved: until; settings: length; }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        if was == State::Idle {
            let length = Duration::from_millis(cx.get(self.length.msec)?.into());
            self.until = Deadline::after(length, cx);
        }
        if !self.until.is_set() || self.until.has_passed(cx) {
            self.until.clear();
            return Ok(Status::Success);
        }
        self.until.wake(cx);
        Ok(Status::Running)
    }

    fn rewind(&mut self) {
        self.until.clear();
    }
}
