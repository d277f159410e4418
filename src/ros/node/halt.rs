//! What happens when a halt has to wait for a tick that blocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::worker::Worker;

/// How long a halt waits for the tick thread before the goals are cancelled without it.
const PATIENCE: Duration = Duration::from_millis(200);

pub(in crate::ros) struct Halts {
    /// Any thread but the one that ticks.
    worker: Worker,
    cancel_goals: Box<dyn Fn() + Send + Sync>,
    waiting: AtomicUsize,
    is_overdue: AtomicBool,
}

/// A halt on its way to the tick thread. Drop it there, once the halt is done.
pub(crate) struct HaltRequest {
    halts: Arc<Halts>,
    _alive: Arc<()>,
}

impl Halts {
    pub(super) fn new(
        worker: Worker,
        cancel_goals: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            worker,
            cancel_goals: Box::new(cancel_goals),
            waiting: AtomicUsize::new(0),
            is_overdue: AtomicBool::new(false),
        })
    }

    /// Whether the goals were cancelled for a halt that has yet to reach the tick thread.
    pub(in crate::ros) fn is_overdue(&self) -> bool {
        self.is_overdue.load(SeqCst) && self.waiting.load(SeqCst) > 0
    }

    pub(super) fn request(self: &Arc<Self>) -> HaltRequest {
        if self.waiting.fetch_add(1, SeqCst) == 0 {
            self.is_overdue.store(false, SeqCst);
        }
        let alive = Arc::new(());
        let (halts, request) = (self.clone(), Arc::downgrade(&alive));
        self.worker.at(Instant::now() + PATIENCE, move || {
            request.upgrade()?;
            halts.is_overdue.store(true, SeqCst);
            (halts.cancel_goals)();
            None
        });
        HaltRequest {
            halts: self.clone(),
            _alive: alive,
        }
    }
}

impl Drop for HaltRequest {
    fn drop(&mut self) {
        self.halts.waiting.fetch_sub(1, SeqCst);
    }
}
