//! Sleep.

use std::time::Duration;

use crate::{
    engine::{Behavior, Cx, In, Kind, Node, NodeType, State, Status, Tick},
    ports,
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
            until: Duration::ZERO,
        }))
    });
    vec![sleep.asynchronous()]
}

/// It is no `StatefulAction`, because a pause would start one of those over.
struct Sleep {
    length: Length,
    until: Duration,
}

impl Behavior for Sleep {
    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        if was == State::Idle {
            self.until = cx
                .now()
                .saturating_add(Duration::from_millis(cx.get(self.length.msec)?.into()));
        }
        if cx.now() >= self.until {
            return Ok(Status::Success);
        }
        cx.wake_at(self.until);
        Ok(Status::Running)
    }
}
