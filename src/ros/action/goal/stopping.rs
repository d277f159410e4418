//! The effort to stop one goal: repeating the cancel, and noticing when it is stuck.

use std::time::Duration;

use super::retry::{FIRST_RETRY, Retry};
use super::{CancelAnswer, Trouble};

/// The longest pause between cancels within the cancel timeout, and after it.
const EAGER_PAUSE: Duration = Duration::from_millis(800);
const WEARY_PAUSE: Duration = Duration::from_secs(3);

/// A server may acknowledge a goal just before it files it, so one "unknown goal" proves nothing.
const DENIALS_TO_BELIEVE: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stopping {
    pub retry: Retry,
    /// Time since the first cancel; `None` once that exceeds the cancel timeout.
    elapsed: Option<Duration>,
    answer: Option<CancelAnswer>,
    denials: u8,
    trouble: Option<Trouble>,
}

impl Stopping {
    pub(super) fn new() -> Self {
        Self {
            retry: Retry::after(FIRST_RETRY),
            elapsed: Some(Duration::ZERO),
            answer: None,
            denials: 0,
            trouble: None,
        }
    }

    /// Forgets what the server said so far; a new cancel is going out.
    pub(super) fn start_over(&mut self) {
        self.retry = Retry::after(FIRST_RETRY);
        self.answer = None;
        self.denials = 0;
    }

    pub(super) fn hear(&mut self, answer: CancelAnswer) {
        self.answer = Some(answer);
        self.denials = match answer {
            CancelAnswer::UnknownGoal => (self.denials + 1).min(DENIALS_TO_BELIEVE),
            _ => 0,
        };
    }

    pub(super) fn hurry_if_unheard(&mut self) {
        if !self.is_answered() && self.retry.is_backing_off() {
            self.retry.hurry();
        }
    }

    pub(super) fn is_denied(&self) -> bool {
        self.denials == DENIALS_TO_BELIEVE
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.elapsed.is_none()
    }

    /// Whether the server has agreed to the cancel, so that repeating it would add nothing.
    pub(super) fn is_agreed(&self) -> bool {
        self.answer == Some(CancelAnswer::Ending)
    }

    pub(super) fn is_answered(&self) -> bool {
        self.answer.is_some()
    }

    pub(super) fn trouble(&self) -> Option<Trouble> {
        self.trouble
    }

    pub(super) fn age(&mut self, step: Duration, cancel_timeout: Duration) {
        self.elapsed = self
            .elapsed
            .map(|time| time.saturating_add(step))
            .filter(|time| *time < cancel_timeout);
    }

    pub(super) fn take_turn(&mut self) -> bool {
        let longest = if self.is_overdue() {
            WEARY_PAUSE
        } else {
            EAGER_PAUSE
        };
        self.retry.take_turn(longest)
    }

    /// Looks at how the cancel is going, and returns a trouble that has not been reported yet.
    ///
    /// This runs a while after each cancel, not on its reply: a goal that ends by itself at that
    /// moment draws a refusal too, and is no trouble.
    pub(super) fn review(&mut self) -> Option<Trouble> {
        match self.answer {
            Some(CancelAnswer::Refused) => self.report(Trouble::Refused),
            Some(CancelAnswer::Ending) if self.is_overdue() => self.report(Trouble::Slow),
            None if self.is_overdue() => self.report(Trouble::Unanswered),
            _ => None,
        }
    }

    /// Records a trouble, and returns it if it is news.
    pub(super) fn report(&mut self, trouble: Trouble) -> Option<Trouble> {
        (self.trouble.replace(trouble) != Some(trouble)).then_some(trouble)
    }
}
