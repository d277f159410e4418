//! How callbacks and other threads reach the run loop and its program.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, Weak},
};

use rclrs::{ExecutorCommands, Logger};

use super::{Driver, Program};
use crate::{ros::Ros, runtime::lock, server::Refusal};

const FAULT: u8 = 3;

/// Empty only during start-up, when nothing spins yet.
type Slot<H> = Mutex<Option<(H, Driver<H>)>>;

type Job<H> = Box<dyn FnOnce(&mut H, &mut Driver<H>) + Send>;

/// Owns a run loop and its program.
pub(in crate::server) struct Shared<H> {
    slot: Arc<Slot<H>>,
    loop_handle: LoopHandle<H>,
}

impl<H: Program> Shared<H> {
    pub fn new(
        ros: Ros,
        commands: Arc<ExecutorCommands>,
        make_program: impl FnOnce(&mut Driver<H>) -> Result<H, Refusal>,
    ) -> Result<Self, Refusal> {
        let slot = Arc::<Slot<H>>::default();
        let loop_handle = LoopHandle {
            slot: Arc::downgrade(&slot),
            ros: ros.clone(),
        };
        // Not a `LoopHandle`, through which the node would keep itself alive.
        let weak_slot = loop_handle.slot.clone();
        ros.on_panic(move || {
            if let Some(slot) = weak_slot.upgrade()
                && let Some((_, runs)) = lock(&slot).as_mut()
            {
                runs.exit(FAULT);
            }
        });
        let mut runs = Driver::new(ros, loop_handle.clone(), commands)?;
        let program = make_program(&mut runs)?;
        crate::server::parameter::warn_of_unread(runs.ros().node());
        *lock(&slot) = Some((program, runs));
        Ok(Self { slot, loop_handle })
    }

    pub fn loop_handle(&self) -> LoopHandle<H> {
        self.loop_handle.clone()
    }

    /// The exit status, once nothing is left to wait for.
    pub fn final_status(&self) -> Option<u8> {
        let slot = lock(&self.slot);
        let exit = slot.as_ref()?.1.exit.as_ref()?;
        exit.is_done.then_some(exit.status)
    }
}

pub(in crate::server) struct LoopHandle<H> {
    slot: Weak<Slot<H>>,
    ros: Ros,
}

impl<H> Clone for LoopHandle<H> {
    fn clone(&self) -> Self {
        Self {
            slot: self.slot.clone(),
            ros: self.ros.clone(),
        }
    }
}

impl<H: Program> LoopHandle<H> {
    pub(super) fn logger(&self) -> &Logger {
        self.ros.node().logger()
    }

    /// Runs `job` now. Call it straight from a callback on the tick thread, never from inside another job.
    ///
    /// A panic becomes an orderly exit.
    pub fn with<T>(&self, job: impl FnOnce(&mut H, &mut Driver<H>) -> T) -> Option<T> {
        let (mut job, mut outcome) = (Some(job), None);
        self.enter(&mut |program, runs| outcome = job.take().map(|job| job(program, runs)))?;
        outcome
    }

    /// Apart from [`Self::with`], which is compiled for each of its callers.
    fn enter(&self, job: &mut dyn FnMut(&mut H, &mut Driver<H>)) -> Option<()> {
        let slot = self.slot.upgrade()?;
        let mut slot = lock(&slot);
        let (program, runs) = slot.as_mut()?;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            job(program, runs);
            runs.tell_of_end(program);
            runs.health.note_phase(runs.phase());
        }));
        outcome.inspect_err(|_| runs.exit(FAULT)).ok()
    }

    /// Runs `job` soon. It can be called from anywhere.
    pub fn post(&self, job: impl FnOnce(&mut H, &mut Driver<H>) + Send + 'static) {
        self.post_boxed(Box::new(job));
    }

    fn post_boxed(&self, job: Job<H>) {
        let loop_handle = self.clone();
        self.ros.defer(move || _ = loop_handle.with(job));
    }

    /// Gives a function that posts `job`. Of the values that come before that runs, the newest
    /// counts, so none pile up behind a tick that blocks.
    pub fn poster<T, F>(&self, job: F) -> impl Fn(T) + Clone + Send + Sync + use<H, T, F>
    where
        T: Send + 'static,
        F: Fn(&mut H, &mut Driver<H>, T) + Send + Sync + 'static,
    {
        let (loop_handle, shared) = (self.clone(), Arc::new((job, Mutex::new(None))));
        move |value| {
            if lock(&shared.1).replace(value).is_none() {
                let shared = shared.clone();
                loop_handle.post(move |program, runs| {
                    let (job, newest) = (&shared.0, lock(&shared.1).take());
                    newest
                        .into_iter()
                        .for_each(|value| job(program, runs, value));
                });
            }
        }
    }

    /// Runs `is_done` every few milliseconds until it returns true.
    pub fn poll_until(&self, is_done: fn(&mut H, &mut Driver<H>) -> bool) {
        let loop_handle = self.clone();
        self.ros
            .poll_until(move || loop_handle.with(is_done).unwrap_or(false));
    }

    /// A job for another thread, which has the tick thread `finish` its `work`.
    pub(super) fn background_job<T, W, F>(
        &self,
        work: W,
        finish: F,
    ) -> impl FnOnce() + Send + use<H, T, W, F>
    where
        T: Send + 'static,
        W: FnOnce() -> T + Send + 'static,
        F: FnOnce(&mut H, &mut Driver<H>, T) + Send + 'static,
    {
        let loop_handle = self.clone();
        move || match catch_unwind(AssertUnwindSafe(work)) {
            Ok(outcome) => loop_handle.post(|program, runs| finish(program, runs, outcome)),
            Err(_) => loop_handle.post(|_, runs| runs.exit(FAULT)),
        }
    }
}
