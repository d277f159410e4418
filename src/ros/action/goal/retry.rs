//! Countdowns: when to give up on a wait, and when to repeat a request.

use std::collections::VecDeque;
use std::time::Duration;

use super::GoalId;

/// The first pause before a request is repeated.
pub(super) const FIRST_RETRY: Duration = Duration::from_millis(200);

/// How many requests may be on their way to one service of a server. Servers keep the last ten
/// by default and silently drop older ones.
pub(super) const WINDOW: usize = 8;

/// A time limit that takes two steps to expire.
///
/// One long step may mean that this process was descheduled, with the awaited reply already in
/// its queue. So passing the limit only starts a short grace, in which that reply gets read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Patience {
    Waited(Duration),
    Grace(Duration),
}

impl Patience {
    pub(crate) const FRESH: Self = Self::Waited(Duration::ZERO);
    const GRACE: Duration = Duration::from_millis(90);

    /// Lets time pass, and tells whether the limit has run out.
    pub(crate) fn elapse(&mut self, step: Duration, limit: Duration) -> bool {
        *self = match *self {
            Self::Waited(time) if time.saturating_add(step) < limit => Self::Waited(time + step),
            Self::Waited(_) => Self::Grace(Self::GRACE),
            Self::Grace(left) => Self::Grace(left.saturating_sub(step)),
        };
        self.has_run_out()
    }

    pub(super) fn has_run_out(self) -> bool {
        self == Self::Grace(Duration::ZERO)
    }
}

/// When a request is repeated next, with pauses that double.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Retry {
    pause: Duration,
    /// `None` while the request waits for its turn in a [`Pacer`].
    left: Option<Duration>,
}

impl Retry {
    pub(super) fn after(pause: Duration) -> Self {
        Self {
            pause,
            left: Some(pause),
        }
    }

    /// Lets time pass; true at the moment when the request falls due.
    pub(super) fn elapse(&mut self, step: Duration) -> bool {
        let Some(left) = self.left else { return false };
        self.left = left.checked_sub(step).filter(|left| !left.is_zero());
        self.left.is_none()
    }

    /// If the request is due, starts the next pause and returns true.
    pub(super) fn take_turn(&mut self, longest_pause: Duration) -> bool {
        let due = self.left.is_none();
        if due {
            *self = Self::after((self.pause * 2).min(longest_pause));
        }
        due
    }

    /// Whether the request has gone out again and again.
    pub(super) fn is_backing_off(&self) -> bool {
        self.pause > FIRST_RETRY
    }

    /// Makes the request due at the next step, and the pauses short again.
    pub(super) fn hurry(&mut self) {
        self.pause = FIRST_RETRY / 2;
        self.left = self.left.map(|_| Duration::ZERO);
    }
}

/// Spreads repeated requests out, so that they do not push each other off the server's queue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Pacer {
    due: VecDeque<GoalId>,
    unanswered: usize,
    /// Time since the last answer, while one is due.
    stalled: Duration,
}

impl Pacer {
    pub(super) fn push(&mut self, id: GoalId, is_urgent: bool) {
        match is_urgent {
            true => self.due.push_front(id),
            false => self.due.push_back(id),
        }
    }

    /// The next goal whose request may go out now.
    pub(super) fn next(&mut self) -> Option<GoalId> {
        (self.unanswered < WINDOW).then(|| self.due.pop_front())?
    }

    pub(super) fn sent(&mut self) {
        self.unanswered += 1;
    }

    pub(super) fn answered(&mut self) {
        self.unanswered = self.unanswered.saturating_sub(1);
        self.stalled = Duration::ZERO;
    }

    /// Lets time pass. After a while with no answer, whatever is still unanswered is taken as lost.
    pub(super) fn elapse(&mut self, step: Duration) {
        self.stalled = self.stalled.saturating_add(step);
        if self.unanswered == 0 || self.stalled >= FIRST_RETRY {
            (self.unanswered, self.stalled) = (0, Duration::ZERO);
        }
    }
}
