//! The life of a goal as pure logic: no ROS, no clock, no I/O.
//!
//! A [`GoalTracker`] holds the goals of one action server. It is told what was heard and how much time
//! has passed, and answers with [`Effect`]s for its owner to carry out. Any request, reply or
//! status message may be lost or overtaken, so nothing here relies on one alone.

mod event;
mod machine;
mod recovery;
mod retry;
mod stopping;
#[cfg(test)]
mod tests;
mod tracker;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::GoalState;

#[cfg(feature = "ros")]
pub(crate) use retry::Patience;
pub(crate) use {recovery::Progress, tracker::GoalTracker};

/// The UUID of a goal.
pub type GoalId = [u8; 16];

/// How long leaves wait, unless they say otherwise. All run on the steady clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Timeouts {
    /// For an absent server to appear.
    pub server_wait: Duration,
    /// For a goal to be accepted.
    pub goal_ack: Duration,
    /// For a cancelled goal to end.
    pub cancel: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            server_wait: Duration::from_secs(10),
            goal_ack: Duration::from_secs(2),
            cancel: Duration::from_secs(5),
        }
    }
}

/// Which cancelled goals must have ended before a goal is sent.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) enum Wait {
    #[default]
    No,
    /// Those of its own server.
    OwnCancels,
    AllCancels,
}

/// What a leaf asks for one goal. A limit left out follows the node's live parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct GoalOptions {
    pub server_wait: Option<Duration>,
    pub goal_ack: Option<Duration>,
    pub cancel: Option<Duration>,
    pub wait: Wait,
}

impl GoalOptions {
    pub(crate) fn over(&self, defaults: &Timeouts) -> Timeouts {
        Timeouts {
            server_wait: self.server_wait.unwrap_or(defaults.server_wait),
            goal_ack: self.goal_ack.unwrap_or(defaults.goal_ack),
            cancel: self.cancel.unwrap_or(defaults.cancel),
        }
    }
}

/// `action_msgs/GoalStatus`, with ACCEPTED and EXECUTING as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum GoalStatus {
    Unknown,
    Active,
    Canceling,
    Succeeded,
    Canceled,
    Aborted,
}

impl GoalStatus {
    pub(crate) fn from_code(code: i8) -> Self {
        match code {
            1 | 2 => Self::Active,
            3 => Self::Canceling,
            4 => Self::Succeeded,
            5 => Self::Canceled,
            6 => Self::Aborted,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn is_terminal(self) -> bool {
        matches!(self, Self::Succeeded | Self::Canceled | Self::Aborted)
    }
}

/// What a server said to a cancel request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum CancelAnswer {
    /// The goal is being cancelled or is over; rcl has one code for both.
    Ending,
    Refused,
    UnknownGoal,
}

impl CancelAnswer {
    /// Reads a `CancelGoal` response; `listed` tells whether it names the goal as cancelling.
    pub(crate) fn from_reply(return_code: i8, listed: bool) -> Self {
        match (return_code, listed) {
            (_, true) | (3, _) => Self::Ending,
            (2, _) => Self::UnknownGoal,
            // rclpy refuses with an empty list and the code for "no error".
            _ => Self::Refused,
        }
    }
}

/// Something heard from the server about one goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Heard {
    Acknowledgement {
        accepted: bool,
    },
    Status(GoalStatus),
    Feedback,
    Result(GoalStatus),
    /// `once_accepted` repeats the flag of the [`Effect::Cancel`] that this answers.
    CancelReply {
        answer: CancelAnswer,
        once_accepted: bool,
    },
}

/// How a goal ended for the leaf that sent it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Verdict {
    Succeeded,
    Aborted,
    /// Cancelled by another client or by the server itself.
    Canceled,
    /// Cancelled by one of the tree's own Cancel leaves.
    CanceledByTree,
    Rejected,
    /// Never sent: the server did not appear in time.
    NoServer,
    /// Never sent: an earlier goal did not stop in time.
    Blocked,
    /// Never sent: the middleware would not take the request.
    Unsendable,
    Unacknowledged,
    ServerLost,
    /// The goal is over or unknown, and the server has no result for it.
    NoResult,
    /// It was cancelled on account of a restart, or ahead of a halt. Its leaf has not ended.
    Interrupted,
    /// It is from before a restart, and the server does not know it.
    Forgotten,
}

impl Verdict {
    /// What observers are told.
    pub(crate) fn state(self) -> GoalState {
        match self {
            Self::Succeeded => GoalState::Succeeded,
            Self::Aborted => GoalState::Aborted,
            Self::Canceled | Self::CanceledByTree | Self::Interrupted => GoalState::Canceled,
            Self::Rejected => GoalState::Rejected,
            Self::NoServer | Self::Blocked | Self::Unsendable => GoalState::Unsent,
            Self::Unacknowledged => GoalState::Unacknowledged,
            Self::ServerLost | Self::NoResult | Self::Forgotten => GoalState::Lost,
        }
    }
}

/// Why a goal that should have stopped may still be running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Trouble {
    Refused,
    Unanswered,
    /// The server took the cancel, but the goal outlasts the cancel timeout.
    Slow,
    ServerLost,
}

/// What the owner of a [`GoalTracker`] has to do about a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Effect {
    /// Send the goal. Comes at most once.
    Send,
    /// Send a cancel by id, and hand `once_accepted` back with the reply.
    Cancel {
        once_accepted: bool,
    },
    AskResult,
    /// Tell the leaf that the server has the goal.
    Accepted,
    /// Tell the leaf that the server accepted the goal and seems not to run it, so that the leaf
    /// sends another in its place. Comes at most once, after [`GoalTracker::expect_activity`].
    Overlooked,
    /// Tell the leaf how the goal ended. Comes at most once, and never after it let go.
    Finish(Verdict),
    /// Tell the operator about a cancel that is stuck.
    Warn(Trouble),
    /// The tracker is done with the goal: drop what was kept for it.
    Forget,
}

/// What the ROS graph shows of a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Presence {
    #[default]
    Absent,
    /// Some endpoints are matched and some are not, as while a server comes or goes.
    Partial,
    Ready,
}
