//! Holds goals and service requests back until the run that makes them has been saved.
//!
//! So whatever a server has got, the saved run knows of it, and of every step before it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::{Ros, lock};

/// Lets one goal or request go. It has to run on the tick thread.
pub(crate) type Release = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct WriteAhead {
    is_on: AtomicBool,
    waiting: Mutex<Vec<Release>>,
}

impl WriteAhead {
    /// While it is on, somebody has to [take](Self::take) what waits after each tick.
    pub(crate) fn set_on(&self, is_on: bool) {
        self.is_on.store(is_on, Relaxed);
    }

    /// Has `release` called after the next save. False if no run is being kept.
    pub(super) fn withhold(&self, release: impl FnOnce() + Send + 'static) -> bool {
        let is_on = self.is_on.load(Relaxed);
        if is_on {
            lock(&self.waiting).push(Box::new(release));
        }
        is_on
    }

    /// What a snapshot that is taken now will let go.
    pub(crate) fn take(&self) -> Vec<Release> {
        std::mem::take(&mut lock(&self.waiting))
    }
}

impl Ros {
    pub(crate) fn write_ahead(&self) -> &Arc<WriteAhead> {
        &self.action_clients().write_ahead
    }
}
