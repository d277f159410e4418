//! How views, recordings and topics learn what a tree does.

use std::{fmt, sync::Arc, time::Duration};

use crate::engine::{Cause, Event, Outline, Tree};

/// Is told about each run. It is called on the tick thread, so it must hand work over and return.
pub(crate) trait Observer: Send {
    /// Whether it needs events now. While nobody does, the engine makes none.
    fn is_watching(&self) -> bool;

    /// A tree was loaded, and nothing is running.
    fn loaded(&mut self, _outline: &Arc<Outline>) {}

    /// A run begins. The tree has not been ticked, and its blackboard may already hold values.
    fn started(&mut self, _tree: &Tree) {}

    /// A tick, a halt or a pause is over. It is only called while this observer is watching.
    fn ticked(&mut self, moment: &Moment);

    /// The run was paused or resumed.
    fn paused(&mut self, _is_paused: bool) {}

    /// The run is over, and its last events have been given.
    fn ended(&mut self, _ending: &Ending) {}

    /// Whether it has yet to pass on the end of a run, which clients must not hear of first.
    fn is_behind(&self) -> bool {
        false
    }
}

/// What one tick changed.
pub(crate) struct Moment<'a> {
    pub tree: &'a Tree,
    /// The tree's time, from the start of the run.
    pub time: Duration,
    pub events: &'a [Event],
    /// How many more events there were than could be kept.
    pub lost: u64,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub(crate) enum Ending {
    Succeeded,
    Failed(Option<Cause>),
    /// The root was skipped, so there is no verdict.
    Skipped,
    Faulted(Cause),
    Halted,
}

impl Ending {
    /// The exit status of a program whose run ended so.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Succeeded => 0,
            Self::Failed(_) | Self::Skipped | Self::Halted => 1,
            Self::Faulted(_) => 3,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Succeeded => f.write_str("SUCCESS"),
            Self::Failed(None) => f.write_str("FAILURE"),
            Self::Failed(Some(cause)) => write!(f, "FAILURE in {cause}"),
            Self::Skipped => f.write_str("SKIPPED"),
            Self::Faulted(cause) => write!(f, "a fault in {cause}"),
            Self::Halted => f.write_str("a halt"),
        }
    }
}
