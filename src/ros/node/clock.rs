//! The node's clock, which `use_sim_time` can replace while it runs.

use std::sync::{Arc, Mutex};

use rclrs::Clock;

use crate::runtime::lock;

/// Its clones follow a change.
#[derive(Clone)]
pub(crate) struct NodeClock(Arc<Mutex<Clock>>);

impl NodeClock {
    pub(super) fn new(clock: Clock) -> Self {
        Self(Arc::new(Mutex::new(clock)))
    }

    pub(super) fn get(&self) -> Clock {
        lock(&self.0).clone()
    }

    pub(crate) fn set(&self, clock: Clock) {
        *lock(&self.0) = clock;
    }

    /// In nanoseconds.
    pub(crate) fn now(&self) -> i64 {
        lock(&self.0).now().nsec
    }
}
