//! What is special about a goal that an earlier process sent, or was about to send.
//!
//! The server may never have got it, and that process's guardian may be cancelling it. Either makes
//! the leaf send another. Once neither can be so any more, it is a goal like any other.

use std::time::Duration;

use super::{GoalStatus, Timeouts, Verdict};

/// How long a denial may be ahead of the status message, which can outlast a result.
const STATUS_LAG: Duration = Duration::from_millis(400);

/// A longer step means that this process was descheduled, with answers waiting in its queues.
const LONGEST_STEP: Duration = Duration::from_millis(200);

/// How far a goal was known to have come when its run was saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Progress {
    Requested,
    Accepted,
    Canceling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Recovery {
    /// Since the server was found.
    waited: Duration,
    /// The last that was heard before the server was found.
    pub status: Option<GoalStatus>,
    pub is_accepted: bool,
    /// Whether it is known to have been told to stop, which some servers answer with an abort.
    pub is_canceling: bool,
    pub believes_denial: bool,
    /// Whether its leaf is being ticked again.
    pub is_ticked: bool,
    /// Whether the tree has stopped it since.
    pub is_called_off: bool,
}

impl Recovery {
    pub(super) fn new(progress: Progress) -> Self {
        Self {
            waited: Duration::ZERO,
            status: None,
            is_accepted: progress == Progress::Accepted,
            is_canceling: progress == Progress::Canceling,
            believes_denial: false,
            is_ticked: false,
            is_called_off: false,
        }
    }

    /// Lets time pass, and tells whether the earlier process can no longer bear on the goal.
    pub(super) fn elapse(&mut self, step: Duration, limits: &Timeouts) -> bool {
        self.waited += step.min(LONGEST_STEP);
        // A server that is still deciding on a goal denies it too.
        let doubt = match self.is_accepted {
            true => STATUS_LAG,
            false => STATUS_LAG.max(limits.goal_ack),
        };
        self.believes_denial = self.waited >= doubt;
        self.waited >= (doubt + 2 * STATUS_LAG).saturating_add(limits.cancel)
    }

    /// `verdict`, unless the tree no longer wants the goal.
    pub(super) fn unless_called_off(self, verdict: Verdict) -> Verdict {
        match self.is_called_off {
            true => Verdict::CanceledByTree,
            false => verdict,
        }
    }
}
