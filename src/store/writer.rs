//! The thread that writes to the folder, so that no tick waits for the disk.

use std::{
    io,
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

use super::{Folder, KeptRun};
use crate::runtime::{lock, spawn_thread};

/// A write that takes longer counts as stalled.
const PATIENCE: Duration = Duration::from_secs(2);

/// Dropping it waits for what is still to be written, unless that stalls.
pub(crate) struct Writer(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    /// What the folder should hold next. A newer order takes the place of one that waits.
    next: Option<Option<KeptRun>>,
    given: u64,
    done: u64,
    busy_since: Option<Instant>,
    error: Option<String>,
    /// `None` once the writer is dropped.
    on_done: Option<Box<dyn Fn() + Send>>,
}

pub(crate) struct Progress {
    /// The orders up to this number are on the disk, or are no longer worth waiting for.
    pub done: u64,
    /// Why the disk is behind the run.
    pub problem: Option<String>,
}

impl Writer {
    /// `on_done` is called on the writer's thread after each order.
    pub fn start(mut folder: Folder, on_done: impl Fn() + Send + 'static) -> io::Result<Self> {
        let state = State {
            on_done: Some(Box::new(on_done)),
            ..State::default()
        };
        let shared = Arc::new((Mutex::new(state), Condvar::new()));
        let writer = Self(shared.clone());
        let work = move || {
            let (state, changed) = &*shared;
            loop {
                let is_idle = |it: &mut State| it.next.is_none() && it.on_done.is_some();
                let waited = changed.wait_while(lock(state), is_idle);
                let mut now = waited.unwrap_or_else(PoisonError::into_inner);
                let (Some(order), number) = (now.next.take(), now.given) else {
                    return;
                };
                now.busy_since = Some(Instant::now());
                drop(now);
                let outcome = match order {
                    Some(run) => folder.save(run),
                    None => folder.clear(),
                };
                let mut now = lock(state);
                (now.done, now.busy_since) = (number, None);
                now.error = outcome.err().map(|error| error.to_string());
                now.on_done.iter().for_each(|tell| tell());
                changed.notify_all();
            }
        };
        spawn_thread("bt-state", work)?;
        Ok(writer)
    }

    /// Has the folder hold `run`, or none, and gives the number of that order.
    pub fn give(&self, run: Option<KeptRun>) -> u64 {
        let mut state = lock(&self.0.0);
        state.next = Some(run);
        state.given += 1;
        self.0.1.notify_all();
        state.given
    }

    pub fn progress(&self) -> Progress {
        let state = lock(&self.0.0);
        match state.is_stalled() {
            true => Progress {
                done: state.given,
                problem: Some(format!("a write has taken more than {PATIENCE:?}")),
            },
            false => Progress {
                done: state.done,
                problem: state.error.clone(),
            },
        }
    }
}

impl State {
    fn is_stalled(&self) -> bool {
        self.busy_since.is_some_and(|it| it.elapsed() > PATIENCE)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let (state, changed) = &*self.0;
        let mut state = lock(state);
        state.on_done = None;
        changed.notify_all();
        let is_busy = |it: &mut State| it.done < it.given && !it.is_stalled();
        drop(changed.wait_timeout_while(state, PATIENCE, is_busy));
    }
}
