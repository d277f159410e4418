//! Whether a node has been ticked without a break.

use super::{Cx, Saveable, State, StateVisitor};

/// Tells a node that is asked again and again from one that is entered anew. Its [`State`] cannot,
/// because a reactive parent resets its guards on every tick.
#[derive(Default)]
pub struct Streak {
    last_tick: Option<u64>,
}

impl Streak {
    /// Whether the node had the tick before this one too, or has not been reset since its last.
    /// Call it once on each of the node's ticks.
    pub fn continues(&mut self, was: State, cx: &Cx) -> bool {
        let last_tick = self.last_tick.replace(cx.ticks);
        last_tick.is_some_and(|last| was != State::Idle || cx.ticks.wrapping_sub(last) <= 1)
    }

    /// Whether the node had the last tick before the run is saved.
    #[cfg(feature = "ros")]
    pub(crate) fn is_unbroken(&self, visitor: &StateVisitor) -> bool {
        self.last_tick == Some(visitor.ticks)
    }

    /// Whether the next tick is known to be a first one. Ask after visiting the streak, to leave out
    /// what the node only needs while that lasts.
    pub fn has_ended(&self, visitor: &StateVisitor) -> bool {
        (self.last_tick).is_none_or(|last| last != visitor.ticks && visitor.starts_anew)
    }

    /// Makes the next tick a first one.
    pub fn end(&mut self) {
        self.last_tick = None;
    }
}

/// The number of the tick is left out, or no two states of a run would ever be equal.
impl Saveable for Streak {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let last_tick = self.last_tick.filter(|_| !self.has_ended(visitor));
        let mut missed_a_tick = last_tick.map(|last| last != visitor.ticks);
        missed_a_tick.visit_state(visitor);
        if visitor.is_restoring() {
            self.last_tick = missed_a_tick.map(|missed| visitor.ticks.wrapping_sub(missed.into()));
        }
    }
}
