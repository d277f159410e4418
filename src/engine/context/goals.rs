//! Tells observers about the current leaf's goal.

use super::Cx;
use crate::{
    engine::{Event, GoalEnd, GoalState, StoppingGoal},
    value::Value,
};

impl Cx {
    /// `message` is the goal itself when it is requested, the result when it has ended, and
    /// otherwise feedback.
    pub(crate) fn report_goal(&mut self, id: [u8; 16], state: GoalState, message: Option<&Value>) {
        if self.is_observed() {
            let event = Event::of_goal(self.current, id, state, message.cloned());
            self.journal.push(event);
        }
    }

    /// Has the end of a goal reported, though the leaf lets go of it.
    pub(crate) fn follow_goal(&mut self, id: [u8; 16], end: impl FnOnce() -> GoalEnd) {
        if self.is_observed() && self.journal.stopping.len() < StoppingGoal::MOST {
            let (node, end) = (self.current, end());
            self.journal.stopping.push(StoppingGoal { node, id, end });
        }
    }
}
