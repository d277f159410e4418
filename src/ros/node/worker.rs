//! A thread with a wait set of its own, and a queue of jobs.
//!
//! Each time that rclrs wakes, it tries every endpoint of the wait set. So wait sets are kept small:
//! an endpoint then neither waits for another nor pays for it.

use std::cell::RefCell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use rclrs::{GuardCondition, WaitSet, Waitable};

use super::panic_guard::PanicGuard;
use crate::ros::wire::{erased::Handle, wait};
use crate::runtime::{BoxedFuture, lock};

/// How long a closed worker goes on sending what it still owes.
const LAST_CALL: Duration = Duration::from_millis(500);

/// After this many turns in a row with something to take, idle jobs run all the same.
const MOST_BUSY_TURNS: u32 = 64;

type Job = Box<dyn FnOnce() + Send>;
/// Gives the time of its next run, if there is one.
type TimedJob = Box<dyn FnMut() -> Option<Instant> + Send>;

thread_local! {
    static CURRENT: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

/// The way to a worker's thread, from any other. Once that is closed, its jobs are dropped unrun.
#[derive(Clone)]
pub(crate) struct Worker(Arc<Shared>);

struct Shared {
    queue: Mutex<Queue>,
    woken: Condvar,
    /// Periodic jobs count from here, so that those of one period share their wake-ups.
    began: Instant,
}

#[derive(Default)]
struct Queue {
    work: Work,
    /// Wakes the wait set, if there is one.
    guard: Option<Arc<GuardCondition>>,
    discarded: Vec<Handle>,
    is_in_wait_set: bool,
    is_parked: bool,
    is_paused: bool,
    is_closed: bool,
}

#[derive(Default)]
struct Work {
    waitables: Vec<Waitable>,
    jobs: Vec<Job>,
    timed: Vec<(Instant, TimedJob)>,
    tasks: Vec<Arc<Task>>,
    idle_jobs: Vec<Job>,
}

impl Worker {
    /// `guard` has to be among its waitables, if it gets any.
    pub(super) fn new(guard: Option<Arc<GuardCondition>>) -> Self {
        Self(Arc::new(Shared {
            queue: Mutex::new(Queue {
                guard,
                ..Queue::default()
            }),
            woken: Condvar::new(),
            began: Instant::now(),
        }))
    }

    /// The worker whose thread this is.
    pub(super) fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    pub(crate) fn is_current(&self) -> bool {
        CURRENT.with_borrow(|it| it.as_ref().is_some_and(|it| Arc::ptr_eq(&it.0, &self.0)))
    }

    /// Runs `job` soon.
    pub(crate) fn defer(&self, job: impl FnOnce() + Send + 'static) {
        self.push(Box::new(job) as Job, |work| &mut work.jobs);
    }

    /// Runs `job` soon, and waits until it has run or was dropped. It is for another thread.
    pub(crate) fn defer_and_wait(&self, job: impl FnOnce() + Send + 'static) {
        let (alive, ended) = std::sync::mpsc::sync_channel::<()>(0);
        self.defer(move || {
            job();
            drop(alive);
        });
        let _ = ended.recv();
    }

    /// Runs `job` once nothing is left to take, or else when the worker closes.
    pub(crate) fn when_idle(&self, job: impl FnOnce() + Send + 'static) {
        self.push(Box::new(job) as Job, |work| &mut work.idle_jobs);
    }

    /// Runs `job` at `time`, and again at each time that it gives.
    pub(crate) fn at(&self, time: Instant, job: impl FnMut() -> Option<Instant> + Send + 'static) {
        self.push((time, Box::new(job) as TimedJob), |work| &mut work.timed);
    }

    /// Calls `is_done` once in each `period`, until it returns true.
    pub(crate) fn poll_until(
        &self,
        period: Duration,
        mut is_done: impl FnMut() -> bool + Send + 'static,
    ) {
        let began = self.0.began;
        let next = move || {
            let now = Instant::now();
            let late = (now - began).as_nanos() % period.as_nanos().max(1);
            now + period - Duration::from_nanos(late as u64)
        };
        self.at(next(), move || (!is_done()).then(next));
    }

    /// A paused worker runs jobs, and leaves what comes for its endpoints in the middleware.
    pub(super) fn set_paused(&self, is_paused: bool) {
        let mut queue = lock(&self.0.queue);
        if std::mem::replace(&mut queue.is_paused, is_paused) != is_paused {
            self.wake(queue);
        }
    }

    /// Does not wake it. rclrs destroys a dropped endpoint as its wait set wakes, and a hundred
    /// threads at that would keep the node's lock from everyone else.
    pub(super) fn discard(&self, endpoint: Option<Handle>) {
        let mut queue = lock(&self.0.queue);
        if !queue.is_closed {
            queue.discarded.extend(endpoint);
        }
    }

    pub(super) fn add(&self, waitable: Waitable) {
        self.push(waitable, |work| &mut work.waitables);
    }

    pub(super) fn spawn(&self, future: BoxedFuture) {
        let task = Task {
            future: Mutex::new(Some(future)),
            worker: self.clone(),
        };
        Arc::new(task).wake();
    }

    pub(super) fn close(&self) {
        let mut queue = lock(&self.0.queue);
        queue.is_closed = true;
        self.wake(queue);
    }

    fn push<T>(&self, item: T, list: fn(&mut Work) -> &mut Vec<T>) {
        let mut queue = lock(&self.0.queue);
        // What a closed worker still sends may take several steps of its own.
        if queue.is_closed && !self.is_current() {
            // Dropping the item may run any code.
            return drop(queue);
        }
        list(&mut queue.work).push(item);
        self.wake(queue);
    }

    fn wake(&self, mut queue: MutexGuard<Queue>) {
        if std::mem::take(&mut queue.is_parked) {
            drop(queue);
            self.0.woken.notify_one();
        } else if !self.is_current() && std::mem::take(&mut queue.is_in_wait_set) {
            let guard = queue.guard.clone();
            drop(queue);
            trigger(guard);
        }
    }

    /// Makes this the worker's thread until it is closed. No panic ends it.
    /// It gives the endpoints that are left to destroy.
    pub(super) fn run(&self, wait_set: Option<WaitSet>, panics: &PanicGuard) -> impl Sized + use<> {
        CURRENT.set(Some(self.clone()));
        let mut thread = Thread {
            shared: &self.0,
            panics,
            wait_set,
            work: Work::default(),
            next_due: None,
            busy_turns: 0,
        };
        while thread.wait() {
            thread.work();
        }
        thread.finish();
        CURRENT.set(None);
        let mut queue = lock(&self.0.queue);
        let (work, discarded) = (
            std::mem::take(&mut queue.work),
            queue.discarded.split_off(0),
        );
        let guard = queue.guard.take();
        drop(queue);
        drop(work);
        (discarded, thread.wait_set, guard)
    }
}

fn trigger(guard: Option<Arc<GuardCondition>>) {
    // Fails only for a guard condition that rclrs does not own.
    let _ = guard.map(|guard| guard.trigger());
}

/// What only the worker's own thread touches.
struct Thread<'a> {
    shared: &'a Shared,
    panics: &'a PanicGuard,
    wait_set: Option<WaitSet>,
    work: Work,
    next_due: Option<Instant>,
    busy_turns: u32,
}

impl Thread<'_> {
    /// Waits until there is work, and runs the callbacks of the wait set. False once it is closed.
    fn wait(&mut self) -> bool {
        let mut queue = lock(&self.shared.queue);
        if queue.is_closed {
            return false;
        }
        let timeout = match queue.work.is_empty() && self.work.idle_jobs.is_empty() {
            true => (self.next_due).map(|due| due.saturating_duration_since(Instant::now())),
            false => Some(Duration::ZERO),
        };
        let Some(wait_set) = self.wait_set.as_mut().filter(|_| !queue.is_paused) else {
            self.busy_turns = 0;
            queue.is_parked = true;
            let woken = &self.shared.woken;
            match timeout {
                Some(Duration::ZERO) => {}
                Some(timeout) => drop(woken.wait_timeout(queue, timeout)),
                None => drop(woken.wait(queue).unwrap_or_else(PoisonError::into_inner)),
            }
            return true;
        };
        queue.is_in_wait_set = true;
        drop(queue);
        let was_busy =
            wait::run_ready(wait_set, timeout, &|callback| _ = self.panics.run(callback));
        self.busy_turns = (self.busy_turns + 1) % MOST_BUSY_TURNS * u32::from(was_busy);
        true
    }

    fn work(&mut self) {
        self.collect();
        if let Some(wait_set) = &mut self.wait_set {
            wait::add(wait_set, &mut self.work.waitables);
        }
        for job in self.work.jobs.drain(..) {
            self.panics.run(job);
        }
        self.run_due();
        self.run_tasks();
        if self.busy_turns == 0 {
            self.run_idle_jobs();
        }
    }

    fn collect(&mut self) {
        let mut queue = lock(&self.shared.queue);
        (queue.is_in_wait_set, queue.is_parked) = (false, false);
        let (new, own) = (&mut queue.work, &mut self.work);
        let times = new.timed.iter().map(|(time, _)| *time);
        self.next_due = times.chain(self.next_due).min();
        own.waitables.append(&mut new.waitables);
        own.jobs.append(&mut new.jobs);
        own.timed.append(&mut new.timed);
        own.tasks.append(&mut new.tasks);
        own.idle_jobs.append(&mut new.idle_jobs);
        if !queue.discarded.is_empty() && !queue.is_closed {
            let (discarded, guard) = (queue.discarded.split_off(0), queue.guard.clone());
            drop((queue, discarded));
            trigger(guard);
        }
    }

    fn run_due(&mut self) {
        let Some(now) = self.next_due.map(|_| Instant::now()) else {
            return;
        };
        if self.next_due > Some(now) {
            return;
        }
        self.work.timed.retain_mut(|(time, job)| {
            *time > now
                || (self.panics.run(job).flatten())
                    .map(|next| *time = next)
                    .is_some()
        });
        self.next_due = self.work.timed.iter().map(|(time, _)| *time).min();
    }

    fn run_tasks(&mut self) {
        for task in self.work.tasks.drain(..) {
            self.panics.run(|| task.poll());
        }
    }

    fn run_idle_jobs(&mut self) {
        for job in self.work.idle_jobs.drain(..) {
            self.panics.run(job);
        }
    }

    fn finish(&mut self) {
        let began = Instant::now();
        while began.elapsed() < LAST_CALL {
            self.collect();
            if self.work.tasks.is_empty() && self.work.idle_jobs.is_empty() {
                break;
            }
            self.run_tasks();
            self.run_idle_jobs();
        }
        self.work = Work::default();
    }
}

impl Work {
    fn is_empty(&self) -> bool {
        self.waitables.is_empty()
            && self.jobs.is_empty()
            && self.timed.is_empty()
            && self.tasks.is_empty()
            && self.idle_jobs.is_empty()
    }
}

/// A future of rclrs's. It is dropped once nothing can wake it.
struct Task {
    future: Mutex<Option<BoxedFuture>>,
    worker: Worker,
}

impl Task {
    fn poll(self: Arc<Self>) {
        let waker = Waker::from(self.clone());
        let mut slot = lock(&self.future);
        let mut context = Context::from_waker(&waker);
        *slot = (slot.take())
            .and_then(|mut it| it.as_mut().poll(&mut context).is_pending().then_some(it));
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.worker.clone().push(self, |work| &mut work.tasks);
    }
}
