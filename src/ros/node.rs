//! What every ROS leaf of one node shares.

mod clock;
pub(super) mod graph;
mod guard_condition;
mod halt;
mod log;
mod panic_guard;
mod polled;
mod process;
mod runtime;
mod worker;
mod workers;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rclrs::{Clock, Node};

use super::action::clients::ActionClients;
use super::arguments::{CommandLine, Names};
use super::leaves::{self, Connector};
use super::named::LiveTimeouts;
use super::wire::erased::Handle;
use super::{RosError, Timeouts, lock};
pub(crate) use clock::NodeClock;
use graph::GraphWatch;
use halt::HaltRequest;
pub(super) use halt::Halts;
pub(crate) use log::{dropped_log_lines, is_log_blocked};
pub(super) use polled::PolledEndpoint;
pub(crate) use process::NodeProcess;
pub(super) use worker::Worker;
pub(super) use workers::{Adopted, OwnedWorker, Workers};

const POLL_PERIOD: Duration = Duration::from_millis(10);

/// A ROS node, with the clients and subscriptions that its leaves share. Cloning is cheap.
///
/// Every callback given to it runs on the thread that ticks the tree, and so never beside a tick.
#[derive(Clone)]
pub struct Ros(Arc<State>);

type Shared = HashMap<(TypeId, String), Arc<dyn Any + Send + Sync>>;

struct State {
    node: Node,
    names: OnceLock<Names>,
    clock: NodeClock,
    workers: Workers,
    tick: OwnedWorker,
    monitor: OwnedWorker,
    graph: GraphWatch,
    halts: Arc<Halts>,
    action_clients: Arc<ActionClients>,
    shared: Mutex<Shared>,
    connector: fn(&Ros) -> Connector,
    live_timeouts: fn(Ros) -> LiveTimeouts,
}

impl Ros {
    /// Wraps a node that another executor spins.
    #[doc(hidden)]
    pub fn new(node: Node) -> Result<Self, RosError> {
        let workers = Workers::new(node.commands().context());
        let tick = workers.for_jobs("bt-tick")?;
        Self::with_workers(node, workers, tick)
    }

    fn with_workers(node: Node, workers: Workers, tick: OwnedWorker) -> Result<Self, RosError> {
        let (goals, monitor) = (
            workers.for_jobs("bt-goals")?,
            workers.for_jobs("bt-monitor")?,
        );
        let stepper = (*goals).clone();
        let action_clients =
            ActionClients::new(goals, (*tick).clone(), workers.for_jobs("bt-endpoints")?);
        let clients = Arc::downgrade(&action_clients);
        let halts = Halts::new(stepper, move || {
            _ = clients.upgrade().map(|it| it.interrupt_all())
        });
        action_clients.obey(&halts);
        Ok(Self(Arc::new(State {
            graph: GraphWatch::new(&node, (*monitor).clone()),
            names: OnceLock::new(),
            clock: NodeClock::new(node.get_clock()),
            node,
            workers,
            tick,
            monitor,
            halts,
            action_clients,
            shared: Mutex::default(),
            connector: leaves::connector,
            live_timeouts: |ros| Arc::new(move || ros.timeouts()),
        })))
    }

    /// The node.
    pub fn node(&self) -> &Node {
        &self.0.node
    }

    /// The clock that `use_sim_time` names now. That of [`Self::node`] stays as it was at start-up.
    pub fn clock(&self) -> Clock {
        self.0.clock.get()
    }

    pub(crate) fn node_clock(&self) -> &NodeClock {
        &self.0.clock
    }

    /// ROS time, in nanoseconds.
    pub(crate) fn now(&self) -> i64 {
        self.0.clock.now()
    }

    /// The timeouts in force.
    pub(crate) fn timeouts(&self) -> Timeouts {
        self.0.action_clients.timeouts()
    }

    /// Changes the timeouts of every leaf that has none of its own.
    pub(crate) fn set_timeouts(&self, timeouts: Timeouts) {
        self.0.action_clients.set_timeouts(timeouts);
    }

    /// The one `T` for `key`, made on first use. It outlives the trees that use it, until more
    /// than 128 of its type are unused.
    pub(crate) fn shared<T: Any + Send + Sync>(
        &self,
        key: &str,
        make: impl FnOnce() -> Result<T, RosError>,
    ) -> Result<Arc<T>, RosError> {
        let key = (TypeId::of::<T>(), key.to_owned());
        let known = lock(&self.0.shared).get(&key).cloned();
        if let Some(known) = known.and_then(|known| known.downcast().ok()) {
            return Ok(known);
        }
        self.release_if_crowded(key.0);
        let made = Arc::new(make()?);
        lock(&self.0.shared).insert(key, made.clone());
        Ok(made)
    }

    /// Names can come from keys, so there may be no end to new ones.
    fn release_if_crowded(&self, kind: TypeId) {
        const MOST_UNUSED: usize = 128;
        let is_unused =
            |key: &(TypeId, String), it: &Arc<_>| key.0 == kind && Arc::strong_count(it) == 1;
        let mut shared = lock(&self.0.shared);
        if shared.iter().filter(|(key, it)| is_unused(key, it)).count() > MOST_UNUSED {
            let released: Vec<_> = shared.extract_if(|key, it| is_unused(key, it)).collect();
            // A tick may be asking for the new name, and destroying endpoints takes long.
            self.monitor().defer(move || drop(released));
        }
    }

    /// Lets go of everything [shared](Self::shared). Each ends once no leaf holds it.
    /// An action client is closed only if it has neither a leaf nor a goal.
    pub(crate) fn release_shared(&self) {
        let released = std::mem::take(&mut *lock(&self.0.shared));
        drop(released);
        self.0.action_clients.close_unused(0);
    }

    /// For when the node will spin no more: drops all that waits or is shared, since that may hold
    /// clones of this handle. Tells whether this is the last one.
    fn wind_down(&self) -> bool {
        self.0.monitor.close();
        self.release_shared();
        Arc::strong_count(&self.0) == 1
    }

    /// Calls `react` on the tick thread after each callback that panics, on any thread.
    pub(crate) fn on_panic(&self, react: impl Fn() + Clone + Send + Sync + 'static) {
        let tick = self.tick_thread().clone();
        (self.0.workers.panics).on_panic(move || tick.defer(react.clone()));
    }

    /// Runs `job` soon on the thread that ticks. It can be called from any thread.
    pub fn defer(&self, job: impl FnOnce() + Send + 'static) {
        self.0.tick.defer(job);
    }

    /// Calls `is_done` every 10 ms of steady time, on the thread that ticks, until it returns true.
    pub fn poll_until(&self, is_done: impl FnMut() -> bool + Send + 'static) {
        self.0.tick.poll_until(POLL_PERIOD, is_done);
    }

    /// Makes `callback` callable from an endpoint's thread, which waits while it runs on the tick
    /// thread. So nothing piles up there. Once the handle is dropped, it runs no more.
    pub(super) fn between_ticks<T: Send + 'static, F: FnMut(T) + Send + 'static>(
        &self,
        callback: F,
    ) -> (Handle, impl Fn(T) + Send + use<T, F>) {
        let callback = Arc::new(Mutex::new(callback));
        let (weak, tick) = (Arc::downgrade(&callback), self.tick_thread().clone());
        let call = move |argument| {
            let weak = weak.clone();
            tick.defer_and_wait(move || _ = weak.upgrade().map(|it| lock(&it)(argument)));
        };
        (callback, call)
    }

    /// Announces a halt that is about to be sent to the tick thread. If that is blocked, the goals
    /// are cancelled without it.
    pub(crate) fn request_halt(&self) -> HaltRequest {
        self.0.halts.request()
    }

    /// Whether the goals were cancelled for a halt that is still to come. No tick may see that.
    pub(crate) fn is_halt_overdue(&self) -> bool {
        self.0.halts.is_overdue()
    }

    /// Calls `look` on the monitor's thread: soon, and after each change of the ROS graph, for as
    /// long as it returns true.
    pub(crate) fn watch_graph(&self, look: impl FnMut() -> bool + Send + 'static) {
        self.0.graph.add(look);
    }

    /// Tells it the arguments of the node's context, which rclrs does not. Only actions need them.
    #[doc(hidden)]
    pub fn set_arguments(&self, words: &[String]) -> Result<(), RosError> {
        let line = CommandLine::read(&self.node().name(), words).map_err(RosError::Middleware)?;
        let mut names = line.names;
        (names.node, names.namespace) = (self.node().name(), self.node().namespace());
        self.0.names.get_or_init(|| names);
        Ok(())
    }

    fn names(&self) -> Result<&Names, RosError> {
        match self.0.names.get() {
            Some(names) => Ok(names),
            None => self.set_arguments(&[]).and_then(|()| self.names()),
        }
    }

    /// The full name of an action, after remapping.
    pub(crate) fn resolve_name(&self, name: &str) -> Result<String, RosError> {
        (self.names()?.resolve(name, false)).map_err(RosError::Middleware)
    }

    /// `name` made absolute, so that its spellings share one endpoint.
    pub(super) fn expand_name(&self, name: &str) -> Result<String, RosError> {
        self.names()?.expand(name).map_err(RosError::Middleware)
    }

    pub(super) fn connector(&self) -> Connector {
        (self.0.connector)(self)
    }

    pub(super) fn live_timeouts(&self) -> LiveTimeouts {
        (self.0.live_timeouts)(self.clone())
    }

    pub(super) fn action_clients(&self) -> &Arc<ActionClients> {
        &self.0.action_clients
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.0.workers
    }

    pub(crate) fn tick_thread(&self) -> &Worker {
        &self.0.tick
    }

    /// The thread for reports and graph queries.
    pub(crate) fn monitor(&self) -> &Worker {
        &self.0.monitor
    }
}
