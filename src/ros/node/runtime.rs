//! The runtime of the node's rclrs executor: it decides which thread gets each endpoint and task.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread::JoinHandle;

use rclrs::{
    ExecutorChannel, ExecutorRuntime, ExecutorWorkerOptions, GuardCondition, PayloadTask,
    RclrsError, SpinConditions, WaitSetRunConditions, WaitSetRunner, Waitable,
    WeakActivityListener, WorkerChannel,
};

use super::guard_condition::Spun;
use super::panic_guard::PanicGuard;
use super::polled::is_end_of_polled_take;
use super::worker::Worker;
use super::workers::offer_endpoint;
use crate::ros::log::log_error;
use crate::runtime::{BoxedFuture, lock};

#[derive(Clone)]
pub(super) struct Runtime(Arc<State>);

struct State {
    /// The executor's own worker, which gets the endpoints that no other adopts.
    tick: OnceLock<Worker>,
    /// Polls the futures that belong to no worker's endpoints, such as those of `commands().run`.
    tasks: Worker,
    panics: PanicGuard,
    on_spin: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    halted: Condvar,
    /// The workers that a user has made with `Node::create_worker`.
    users: Mutex<Vec<(Arc<GuardCondition>, JoinHandle<()>)>>,
    is_closed: Arc<AtomicBool>,
}

impl Runtime {
    pub(super) fn new(tasks: Worker, panics: PanicGuard) -> Self {
        Self(Arc::new(State {
            tick: OnceLock::new(),
            tasks,
            panics,
            on_spin: Mutex::default(),
            halted: Condvar::new(),
            users: Mutex::default(),
            is_closed: Arc::default(),
        }))
    }

    /// It is there once the executor is made, and has no thread yet.
    pub(super) fn tick_worker(&self) -> Option<Worker> {
        self.0.tick.get().cloned()
    }

    pub(super) fn on_first_spin(&self, start: impl FnOnce() + Send + 'static) {
        *lock(&self.0.on_spin) = Some(Box::new(start));
    }

    /// Ends the users' workers, and lets go of what waits for a first spin that never came.
    pub(super) fn close(&self) {
        self.0.is_closed.store(true, SeqCst);
        let (unstarted, users) = (
            lock(&self.0.on_spin).take(),
            lock(&self.0.users).split_off(0),
        );
        drop(unstarted);
        for (guard, thread) in users {
            // Neither can fail: the guard is rclrs's own, and the thread catches its panics.
            let _ = (guard.trigger(), thread.join());
        }
    }

    fn start_user_worker(&self, options: ExecutorWorkerOptions) -> Arc<dyn WorkerChannel> {
        let conditions = WaitSetRunConditions {
            only_next_available_work: false,
            stop_time: None,
            context: options.context.clone(),
            halt_spinning: self.0.is_closed.clone(),
        };
        let mut runner = WaitSetRunner::new(options);
        let (waitables, tasks) = (runner.waitable_sender(), runner.payload_task_sender());
        let channel = UserWorker {
            add: Box::new(move |waitable| _ = waitables.unbounded_send(waitable)),
            send: Box::new(move |task| _ = tasks.unbounded_send(task)),
            listeners: runner.activity_listeners(),
            tasks: self.0.tasks.clone(),
        };
        let (guard, panics) = (runner.guard_condition().clone(), self.0.panics.clone());
        let work: Box<dyn FnOnce() + Send> = Box::new(move || {
            while let Some(Err(error)) = panics.run(|| runner.run_blocking(conditions.clone())) {
                log_error!("bt_executor.wait_set", "{error}");
            }
        });
        lock(&self.0.users).push((guard, std::thread::spawn(work)));
        Arc::new(channel)
    }
}

impl ExecutorRuntime for Runtime {
    fn channel(&self) -> Arc<dyn ExecutorChannel> {
        Arc::new(self.clone())
    }

    /// The workers have threads of their own, so this only waits for `halt_spinning`.
    fn spin(&mut self, conditions: SpinConditions) -> Vec<RclrsError> {
        let mut on_spin = lock(&self.0.on_spin);
        if let Some(start) = on_spin.take() {
            start();
        }
        drop((self.0.halted).wait_while(on_spin, |_| !conditions.halt_spinning.load(SeqCst)));
        Vec::new()
    }

    fn spin_async(mut self: Box<Self>, conditions: SpinConditions) -> Spun {
        Box::pin(async move {
            let errors = self.spin(conditions);
            (self as _, errors)
        })
    }
}

impl ExecutorChannel for Runtime {
    fn create_worker(&self, options: ExecutorWorkerOptions) -> Arc<dyn WorkerChannel> {
        match (self.0.tick).set(Worker::new(Some(options.guard_condition.clone()))) {
            Ok(()) => Arc::new(self.clone()),
            Err(_) => self.start_user_worker(options),
        }
    }

    fn wake_all_wait_sets(&self) {
        drop(lock(&self.0.on_spin));
        self.0.halted.notify_all();
    }
}

/// The channel of the executor's own worker. rclrs sends that no payload tasks and no listeners.
impl WorkerChannel for Runtime {
    fn add_to_wait_set(&self, waitable: Waitable) {
        if let Some((waitable, tick)) = offer_endpoint(waitable).zip(self.0.tick.get()) {
            tick.add(waitable);
        }
    }

    /// An endpoint's task, such as sending a reply, stays on its thread. None may delay a tick.
    fn add_async_task(&self, future: BoxedFuture) {
        if is_end_of_polled_take() {
            return;
        }
        let is_tick = self.0.tick.get().is_some_and(Worker::is_current);
        let own = Worker::current().filter(|_| !is_tick);
        own.as_ref().unwrap_or(&self.0.tasks).spawn(future);
    }

    fn send_payload_task(&self, _: PayloadTask) {}

    fn add_activity_listener(&self, _: WeakActivityListener) {}
}

struct UserWorker {
    add: Box<dyn Fn(Waitable) + Send + Sync>,
    send: Box<dyn Fn(PayloadTask) + Send + Sync>,
    listeners: Arc<Mutex<Vec<WeakActivityListener>>>,
    tasks: Worker,
}

impl WorkerChannel for UserWorker {
    fn add_to_wait_set(&self, waitable: Waitable) {
        (self.add)(waitable);
    }

    fn add_async_task(&self, future: BoxedFuture) {
        self.tasks.spawn(future);
    }

    fn send_payload_task(&self, task: PayloadTask) {
        (self.send)(task);
    }

    fn add_activity_listener(&self, listener: WeakActivityListener) {
        lock(&self.listeners).push(listener);
    }
}
