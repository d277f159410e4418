//! Waiting for conditions.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long any wait may last. Only a failing test waits this long, so it suits a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Polls until `attempt` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    wait_within(PATIENCE, what, attempt)
}

/// [`wait_for`] with a limit of its own.
#[track_caller]
pub fn wait_within<T>(limit: Duration, what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + limit;
    let mut pause = Duration::from_millis(1);
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "waited {limit:?} for {what}");
        sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    }
}
