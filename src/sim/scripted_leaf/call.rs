//! The tick of a scripted leaf that sends no goal.

use super::{ScriptedLeaf, runs::Due};
use crate::{
    engine::{Cx, State, Status, Stop, Tick},
    ros::leaves::{Ending, LeafKind},
    sim::{choices::Occasion, real_side::RealSide},
};

impl ScriptedLeaf {
    pub(super) fn tick_call(&mut self, is_new: bool, cx: &mut Cx) -> Tick {
        if !is_new {
            self.take_over_if_endless(cx, Occasion::Running);
        } else {
            self.start(cx);
            if let RealSide::Mapping(_, mapping) = &mut self.real {
                mapping.start(cx)?;
                mapping.update_message(cx)?;
            }
        }
        let scripts = self.fixed.scripts.clone();
        let run = scripts.run(self.run);
        let Due::End = self.advance(run, cx)? else {
            return Ok(Status::Running);
        };
        let received = self.received(run)?;
        let mapped = match &mut self.real {
            RealSide::Mapping(kind, mapping) if run.is_mapped() => {
                let (ending, received) = match (run.outcome.status, *kind) {
                    (Status::Success, _) => (Ending::Done, received.as_ref()),
                    (_, LeafKind::Subscribe) => (Ending::Silent, None),
                    _ => (Ending::Unanswered, None),
                };
                Some(mapping.finish(ending, received, &run.reason(), cx)?)
            }
            _ => None,
        };
        self.finish(run, mapped, cx)
    }

    /// Each run after the first is the reply that counts in that tick.
    pub(super) fn tick_guard(&mut self, was: State, cx: &mut Cx) -> Tick {
        let was_paused = std::mem::replace(&mut self.pauses, cx.pause_count()) != self.pauses;
        self.has_reply &= self.streak.continues(was, cx) && !was_paused;
        match self.tick_call(was != State::Running || self.is_paused, cx)? {
            Status::Running if self.has_reply => Err(Stop::fault(
                "a guard is RUNNING only for its first reply; give FAILURE for one that is too old",
            )),
            status => {
                self.has_reply = status.is_done();
                Ok(status)
            }
        }
    }
}
