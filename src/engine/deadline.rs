//! A node's timer.

use std::time::Duration;

use super::{Cx, Saveable, StateVisitor};

/// A moment that a node waits for, or none. Keep times in these rather than comparing
/// [`Cx::now`], so that a proof can try every timing; and clear one that no longer matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Deadline(Option<Duration>);

impl Deadline {
    /// The moment `span` from now. With `Duration::MAX` it never comes.
    #[inline]
    pub fn after(span: Duration, cx: &Cx) -> Self {
        Self(Some(cx.now.saturating_add(span)))
    }

    /// Whether it holds a moment.
    #[inline]
    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    /// Whether it holds a moment that has come.
    #[inline]
    pub fn has_passed(self, cx: &Cx) -> bool {
        self.0.is_some_and(|time| cx.now >= time)
    }

    /// Asks for a tick at that moment. The request lasts until the next tick.
    #[inline]
    pub fn wake(self, cx: &mut Cx) {
        if let Some(time) = self.0.filter(|&time| time < Duration::MAX) {
            cx.wake_at(time);
        }
    }

    /// Forgets the moment.
    #[inline]
    pub fn clear(&mut self) {
        self.0 = None;
    }
}

impl Saveable for Deadline {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        visitor.deadline(&mut self.0);
    }
}
