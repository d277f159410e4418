//! Starts a node's workers, gives them their endpoints, and knows when they have ended.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::{Arc, Condvar, Mutex, Weak};
use std::time::Duration;

use rclrs::{Context, WaitSet, Waitable};

use super::panic_guard::PanicGuard;
use super::worker::Worker;
use super::{graph, guard_condition};
use crate::ros::RosError;
use crate::ros::wire::erased::Handle;
use crate::runtime::{lock, spawn_thread};

thread_local! {
    static COLLECTED: RefCell<Option<Vec<Waitable>>> = const { RefCell::new(None) };
}

/// Gives the endpoints that `create` makes, which would otherwise go to the tick thread.
pub(super) fn collect_endpoints<T>(create: impl FnOnce() -> T) -> (T, Vec<Waitable>) {
    let outer = replace_collected(Some(Vec::new()));
    let created = create();
    (created, replace_collected(outer).unwrap_or_default())
}

/// Apart from [`collect_endpoints`], which is compiled for each of its callers.
fn replace_collected(new: Option<Vec<Waitable>>) -> Option<Vec<Waitable>> {
    COLLECTED.replace(new)
}

/// Gives an endpoint back, unless this thread is collecting them.
pub(super) fn offer_endpoint(waitable: Waitable) -> Option<Waitable> {
    COLLECTED.with_borrow_mut(|collected| match collected {
        Some(collected) => {
            collected.push(waitable);
            None
        }
        None => Some(waitable),
    })
}

#[derive(Clone)]
pub(crate) struct Workers {
    context: Context,
    pub panics: PanicGuard,
    /// The threads that have not ended.
    running: Arc<Count>,
    /// Those of them that were closed.
    closing: Arc<Count>,
}

impl Workers {
    pub(super) fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            panics: PanicGuard::default(),
            running: Arc::default(),
            closing: Arc::default(),
        }
    }

    /// Starts a worker that only runs jobs.
    pub(crate) fn for_jobs(&self, name: &str) -> Result<OwnedWorker, RosError> {
        self.start(name, Worker::new(None), None)
    }

    /// Starts a worker that can also [adopt](OwnedWorker::adopt) endpoints.
    pub(crate) fn for_endpoints(&self, name: &str) -> Result<OwnedWorker, RosError> {
        let (guard, waitable) = guard_condition::create(&self.context)?;
        let worker = Worker::new(Some(guard));
        worker.add(waitable);
        self.start_with_wait_set(name, worker)
    }

    pub(super) fn start_with_wait_set(
        &self,
        name: &str,
        worker: Worker,
    ) -> Result<OwnedWorker, RosError> {
        self.start(name, worker, Some(WaitSet::new(&self.context)?))
    }

    fn start(
        &self,
        name: &str,
        worker: Worker,
        wait_set: Option<WaitSet>,
    ) -> Result<OwnedWorker, RosError> {
        let (own, panics, running) = (worker.clone(), self.panics.clone(), self.running.enter());
        let closing = Arc::default();
        let owner = Owner {
            worker,
            panics: self.panics.clone(),
            closing_count: self.closing.clone(),
            closing: Arc::downgrade(&closing),
        };
        let run = move || {
            let endpoints = own.run(wait_set, &panics);
            graph::one_at_a_time(|| panics.run(|| drop(endpoints)));
            drop((own, panics, closing, running));
        };
        match spawn_thread(name, run) {
            Ok(_) => Ok(OwnedWorker(Arc::new(owner))),
            Err(why) => Err(RosError::Middleware(format!(
                "cannot start a thread: {why}"
            ))),
        }
    }

    /// Waits for the endpoints of closed workers to be gone, and tells whether they are.
    pub(crate) fn wait_for_closed(&self, patience: Duration) -> bool {
        self.closing.wait_for_zero(patience)
    }

    /// Waits for every worker to end, and tells whether they have.
    pub(super) fn wait_for_all(&self, patience: Duration) -> bool {
        self.running.wait_for_zero(patience)
    }
}

/// Keeps a worker running. Dropping the last clone closes it, without waiting.
#[derive(Clone)]
pub(crate) struct OwnedWorker(Arc<Owner>);

struct Owner {
    worker: Worker,
    panics: PanicGuard,
    closing_count: Arc<Count>,
    /// The thread holds this until it ends.
    closing: Weak<Mutex<Option<Counted>>>,
}

impl OwnedWorker {
    /// Puts the endpoints that `create` makes in this worker's wait set.
    pub(crate) fn adopt<T>(&self, create: impl FnOnce() -> T) -> T {
        graph::give_way();
        let (created, waitables) = collect_endpoints(create);
        for waitable in waitables {
            self.add(waitable);
        }
        created
    }

    /// Keeps an endpoint that it has adopted, and the worker.
    pub(crate) fn keep(&self, endpoint: Handle) -> Adopted {
        Adopted {
            endpoint: Some(endpoint),
            worker: self.clone(),
        }
    }

    pub(crate) fn panics(&self) -> &PanicGuard {
        &self.0.panics
    }

    /// Closes it now, whoever else holds it.
    pub(super) fn close(&self) {
        self.0.close();
    }
}

impl Owner {
    fn close(&self) {
        if let Some(closing) = self.closing.upgrade() {
            lock(&closing).get_or_insert_with(|| self.closing_count.enter());
        }
        self.worker.close();
    }
}

impl Deref for OwnedWorker {
    type Target = Worker;

    fn deref(&self) -> &Worker {
        &self.0.worker
    }
}

/// An endpoint on its worker, whose thread destroys it some time after this is dropped.
pub(crate) struct Adopted {
    endpoint: Option<Handle>,
    pub worker: OwnedWorker,
}

impl Drop for Adopted {
    fn drop(&mut self) {
        self.worker.discard(self.endpoint.take());
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.close();
    }
}

#[derive(Default)]
struct Count {
    count: Mutex<usize>,
    is_zero: Condvar,
}

struct Counted(Arc<Count>);

impl Count {
    fn enter(self: &Arc<Self>) -> Counted {
        *lock(&self.count) += 1;
        Counted(self.clone())
    }

    /// `patience` starts again for as long as the count falls.
    fn wait_for_zero(&self, patience: Duration) -> bool {
        let mut before = usize::MAX;
        loop {
            let count = lock(&self.count);
            if *count == 0 || *count >= before {
                return *count == 0;
            }
            before = *count;
            drop((self.is_zero).wait_timeout_while(count, patience, |count| *count > 0));
        }
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let mut count = lock(&self.0.count);
        *count -= 1;
        if *count == 0 {
            self.0.is_zero.notify_all();
        }
    }
}
