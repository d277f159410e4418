//! What every ROS leaf of one node shares.

mod panic_guard;
mod work_queue;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rclrs::Node;

use super::action::clients::ActionClients;
use super::leaves::{self, Connector};
use super::named::LiveTimeouts;
use super::wire::erased;
use super::{RosError, ServiceType, Timeouts, lock};
use panic_guard::PanicGuard;
pub(super) use work_queue::WorkQueue;

/// A ROS node, with the clients and subscriptions that its leaves share. Cloning is cheap.
///
/// Every callback given to it runs on the node's wait-set thread, the one that ticks the tree.
#[derive(Clone)]
pub struct Ros(Arc<State>);

type Shared = HashMap<(TypeId, String), Arc<dyn Any + Send + Sync>>;

struct State {
    node: Node,
    guard: PanicGuard,
    work: Arc<WorkQueue>,
    action_clients: Arc<ActionClients>,
    shared: Mutex<Shared>,
    connector: fn(&Ros) -> Connector,
    live_timeouts: fn(Ros) -> LiveTimeouts,
}

impl Ros {
    /// Wraps a node.
    #[doc(hidden)]
    pub fn new(node: Node) -> Result<Self, RosError> {
        let guard = PanicGuard::default();
        let work = Arc::new(WorkQueue::new(&node, &guard)?);
        Ok(Self(Arc::new(State {
            node,
            guard,
            action_clients: ActionClients::new(&work),
            work,
            shared: Mutex::default(),
            connector: leaves::connector,
            live_timeouts: |ros| Arc::new(move || ros.timeouts()),
        })))
    }

    /// The node.
    pub fn node(&self) -> &Node {
        &self.0.node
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
            drop(shared);
            drop(released);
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
    pub(crate) fn wind_down(&self) -> bool {
        self.0.work.clear();
        self.release_shared();
        Arc::strong_count(&self.0) == 1
    }

    /// Calls `react` on the wait-set thread after each callback that panics.
    pub(crate) fn on_panic(&self, react: impl Fn() + Send + Sync + 'static) {
        self.0.guard.on_panic(react);
    }

    /// Runs `job` soon on the wait-set thread. It can be called from any thread.
    pub fn defer(&self, job: impl FnOnce() + Send + 'static) {
        self.0.work.defer(job);
    }

    /// Calls `is_done` every 10 ms of steady time, on the wait-set thread, until it returns true.
    pub fn poll_until(&self, is_done: impl FnMut() -> bool + Send + 'static) {
        self.0.work.poll_until(is_done);
    }

    /// The full name of an action or a service, after remapping.
    pub(crate) fn resolve_name(&self, name: &str) -> Result<String, RosError> {
        struct Resolved(String);
        // rclrs resolves a name only by creating an endpoint, and an unused client is the most
        // harmless one.
        let resolved = self.shared(name, || {
            let any_service = ServiceType::load("action_msgs/srv/CancelGoal")?;
            Ok(Resolved(
                erased::client(self.node(), name, any_service)?.name(),
            ))
        })?;
        Ok(resolved.0.clone())
    }

    /// `name` made absolute, so that its spellings share one endpoint.
    pub(super) fn expand_name(&self, name: &str) -> String {
        match name.strip_prefix('~') {
            Some(private) => self.node().fully_qualified_name() + private,
            None if name.starts_with('/') => name.to_owned(),
            None => format!("{}/{name}", self.node().namespace().trim_end_matches('/')),
        }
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

    pub(super) fn panic_guard(&self) -> PanicGuard {
        self.0.guard.clone()
    }

    pub(super) fn work(&self) -> &Arc<WorkQueue> {
        &self.0.work
    }
}
