//! How views, recordings and topics learn what a tree does.

use std::{
    cell::OnceCell,
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{EventPool, SharedEvents, lock};
use crate::engine::{Cause, Event, Outline, RunInput, Status, Tree};

/// Is told about each run. It is called on the tick thread, so it must hand work over and return.
pub trait Observer: Send {
    /// Whether it needs events now. While nobody does, the engine makes none.
    fn is_watching(&self) -> bool {
        true
    }

    /// Whether it records the run that has just started, for a replay.
    #[doc(hidden)]
    fn needs_inputs(&self) -> bool {
        false
    }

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

    /// A goal that was still stopping when its run ended has ended too, at `time` from the start.
    fn goal_ended(&mut self, _time: Duration, _event: &Event) {}

    /// Whether it has yet to pass on the end of a run, which clients must not hear of first.
    fn is_behind(&self) -> bool {
        false
    }
}

/// An observer that its owner can still reach, and take away.
impl<O: Observer> Observer for Arc<Mutex<Option<O>>> {
    fn is_watching(&self) -> bool {
        lock(self).as_ref().is_some_and(O::is_watching)
    }

    fn needs_inputs(&self) -> bool {
        lock(self).as_ref().is_some_and(O::needs_inputs)
    }

    fn loaded(&mut self, outline: &Arc<Outline>) {
        lock(self).iter_mut().for_each(|it| it.loaded(outline));
    }

    fn started(&mut self, tree: &Tree) {
        lock(self).iter_mut().for_each(|it| it.started(tree));
    }

    fn ticked(&mut self, moment: &Moment) {
        lock(self).iter_mut().for_each(|it| it.ticked(moment));
    }

    fn paused(&mut self, is_paused: bool) {
        lock(self).iter_mut().for_each(|it| it.paused(is_paused));
    }

    fn ended(&mut self, ending: &Ending) {
        lock(self).iter_mut().for_each(|it| it.ended(ending));
    }

    fn goal_ended(&mut self, time: Duration, event: &Event) {
        lock(self)
            .iter_mut()
            .for_each(|it| it.goal_ended(time, event));
    }

    fn is_behind(&self) -> bool {
        lock(self).as_ref().is_some_and(O::is_behind)
    }
}

/// What one tick changed.
#[non_exhaustive]
pub struct Moment<'a> {
    /// As it is after the tick.
    pub tree: &'a Tree,
    /// The tree's time, from the start of the run.
    pub time: Duration,
    /// In the order in which they happened.
    pub events: &'a [Event],
    /// How many more events there were than could be kept.
    pub lost: u64,
    pub(super) pool: &'a EventPool,
    pub(super) packed: OnceCell<SharedEvents>,
    /// What came in from outside, if an observer needs that.
    pub(crate) inputs: &'a [RunInput],
}

impl Moment<'_> {
    /// The events, for another thread.
    pub(crate) fn shared_events(&self) -> SharedEvents {
        (self.packed.get_or_init(|| self.pool.pack(self.events))).clone()
    }
}

/// How a run ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Ending {
    /// The root returned SUCCESS.
    Succeeded,
    /// The root returned FAILURE, for this cause.
    Failed(Option<Cause>),
    /// The root was skipped, so there is no verdict.
    Skipped,
    /// A node went wrong.
    Faulted(Cause),
    /// It was stopped from outside.
    Halted,
}

impl Ending {
    /// What a last tick makes of a run. One that is still RUNNING was halted.
    pub(crate) fn after(last_tick: Result<Status, Cause>, tree: &Tree) -> Self {
        match last_tick {
            Ok(Status::Running) => Self::Halted,
            Ok(Status::Success) => Self::Succeeded,
            Ok(Status::Failure) => Self::Failed(tree.last_failure()),
            Ok(Status::Skipped) => Self::Skipped,
            Err(cause) => Self::Faulted(cause),
        }
    }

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
