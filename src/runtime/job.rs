//! What a threaded or `async` action sees of its tree.

use std::{
    sync::{Arc, Condvar, Mutex},
    task::Waker,
};

use tokio::sync::watch;

use super::lock;
use crate::{
    engine::{Input, Key, Output, Stop},
    value::{PortValue, Type, Value},
};

/// How a threaded or `async` action ends: `Ok` is SUCCESS.
pub type Outcome = Result<(), Stop>;

/// One run of a threaded or `async` action.
#[derive(Clone)]
pub struct Job(pub(super) Arc<Shared>);

pub(super) struct Shared {
    /// Each port's key, and its value when the job started or else why it had none.
    pub inputs: Vec<(Key, Result<Value, Option<String>>)>,
    pub halted: watch::Sender<bool>,
    pub waker: Waker,
    pub progress: Mutex<Progress>,
    pub has_ended: Condvar,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The newest value for each key, until the next tick.
    pub writes: Vec<(Key, Value, Type)>,
    pub outcome: Option<Outcome>,
    pub is_over: bool,
}

impl Job {
    /// Reads a port as it was when the job started.
    pub fn get<P: Input>(&self, port: P) -> Result<P::Read, Stop> {
        let input = self.0.inputs.iter().find(|(key, ..)| *key == port.key());
        let read = input.map(|(_, read)| read.as_ref());
        port.read(read.and_then(Result::ok), || read?.err()?.clone())
    }

    /// Writes a port on the next tick, and wakes the tree. After a halt it does nothing.
    pub fn set<P: Output>(&self, port: P, value: P::Written) {
        if self.is_halted() {
            return;
        }
        let write = (port.key(), value.into_value(), P::Written::TYPE);
        let mut progress = lock(&self.0.progress);
        progress.writes.retain(|(key, ..)| *key != port.key());
        progress.writes.push(write);
        drop(progress);
        self.0.waker.wake_by_ref();
    }

    /// Whether the node has been halted, so that the job should end.
    pub fn is_halted(&self) -> bool {
        *self.0.halted.borrow()
    }

    /// With `?`, ends the job if the node has been halted.
    pub fn check_halt(&self) -> Outcome {
        if self.is_halted() {
            Err(halted())
        } else {
            Ok(())
        }
    }

    /// Waits for `work`, but drops it and gives an error as soon as the node is halted.
    pub async fn unless_halted<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        tokio::select! {
            biased;
            () = self.until_halted() => Err(halted()),
            output = work => Ok(output),
        }
    }

    pub(super) async fn until_halted(&self) {
        // The sender lives as long as `self`, so this cannot fail.
        let _ = self
            .0
            .halted
            .subscribe()
            .wait_for(|&is_halted| is_halted)
            .await;
    }

    pub(super) fn finish(&self, outcome: Outcome) {
        let mut progress = lock(&self.0.progress);
        (progress.outcome, progress.is_over) = (Some(outcome), true);
        drop(progress);
        self.0.has_ended.notify_all();
        self.0.waker.wake_by_ref();
    }
}

fn halted() -> Stop {
    Stop::failure("it was halted")
}
