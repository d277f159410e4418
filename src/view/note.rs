//! The changes to what the page shows. `page/history.js` reads these.

use serde::Serialize;
use serde_json::Value as Json;

use crate::record::{GoalChange, Guard, Verdict};

/// What a node shows. It keeps its last result after a reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Look {
    #[default]
    Idle,
    Running,
    Success,
    Failure,
    Skipped,
    Halted,
    Fault,
}

/// The node that decided a failure, and what it said.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Blame {
    pub cause: usize,
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub(super) enum Note {
    Start {
        run: u64,
        unix_ms: u64,
    },
    Status {
        node: usize,
        status: Look,
        #[serde(flatten)]
        blame: Option<Blame>,
        #[serde(skip_serializing_if = "Option::is_none")]
        guard: Option<Box<Guard>>,
        /// Whether it counts among the failures and halts. One that only passes upwards does not.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        incident: bool,
    },
    /// A node that shows FAILURE has failed again, for the same cause.
    Again {
        node: usize,
        times: u64,
        #[serde(flatten)]
        blame: Blame,
    },
    Write {
        key: usize,
        scope: usize,
        name: String,
        value: Json,
    },
    /// A leaf has a new goal, or waits for a resource before it may have one.
    Sent(GoalChange),
    /// A goal was accepted or sent feedback, or a wait is over.
    Progress(GoalChange),
    /// Anything else became of a goal.
    Goal(GoalChange),
    /// The run goes on from before a restart.
    Restored {
        saved_unix_ms: u64,
        waits: bool,
    },
    Pause {
        paused: bool,
    },
    /// Events were lost. The notes after it put the state right.
    Gap {
        lost: u64,
    },
    End {
        status: Verdict,
        #[serde(flatten)]
        blame: Option<Blame>,
    },
}
