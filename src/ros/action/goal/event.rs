//! What passes between a tracker and the machine of one goal.

use std::time::Duration;

use super::{Effect, GoalStatus, Heard, Presence, Timeouts};

#[derive(Clone, Copy, Debug)]
pub(super) enum Event<'a> {
    Heard(Heard),
    /// A status message left the goal out.
    Unlisted,
    /// The server answered the cancel of some goal.
    CancelsFlow,
    /// Time passed.
    Elapsed {
        step: Duration,
        defaults: &'a Timeouts,
        server: Presence,
        /// Whether so many cancels are unanswered that the server gets no new goal.
        is_jammed: bool,
    },
    /// No earlier cancel is outstanding.
    Cleared,
    /// The tracker gives the goal its turn to be sent, or to repeat a request.
    SendTurn,
    CancelTurn,
    ResultTurn,
    SendFailed,
    /// The leaf let go of the goal, which must stop.
    Released,
    /// The leaf sent another goal in its place, which the server is expected to prefer.
    Replaced,
    /// A pause, or one of the tree's Cancel leaves, asks for the goal to stop.
    CanceledByTree,
    /// The goal is from before a restart, and its run is paused.
    Suspended,
    /// The goal is from before a restart, and its leaf is being ticked again.
    Rejoined,
    ServerLost,
    ServerReady,
    /// A server of this name came or went while another stayed.
    ServerChanged,
    /// Whether more than one server has this name from now on.
    Doubled(bool),
    /// The goal was found with this status, and is to be followed until it has stopped.
    Found(GoalStatus),
}

/// What a goal asks of its tracker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Output {
    Effect(Effect),
    WantsCancelTurn,
    /// It is urgent if the goal is over, so that the answer will come at once.
    WantsResultTurn {
        is_urgent: bool,
    },
}
