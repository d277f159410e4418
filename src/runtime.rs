//! What surrounds a tick: the tree's clock, its observers, and actions that work in the background.

mod background;
mod clock;
mod events;
mod job;
mod job_leaf;
mod observer;
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "a simulation ends without settling")
)]
mod run_loop;
mod thread;
mod virtual_clock;

use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(feature = "ros")]
pub(crate) use background::in_background;
pub use job::{Job, Outcome};
pub use observer::{Ending, Moment, Observer};
pub(crate) use {
    background::{BoxedFuture, background},
    clock::{Clock, FirstTick},
    events::{Brief, EventPool, Events, SharedEvents},
    run_loop::{Phase, RunLoop, World},
    thread::spawn_thread,
    virtual_clock::VirtualClock,
};

/// Locks even after a panic: a leaf that panics must not stop its goals from being cancelled.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
