//! One service request and its response. It is sent once at most, and never after it is dropped.

use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::Waker;
use std::time::{Duration, Instant};

use rclrs::Node;

use super::renewing::Renewing;
use crate::ros::node::graph;
use crate::ros::{Call, Ros, RosError, ServiceType, WriteAhead, lock};
use crate::value::Value;

/// A response that has arrived has yet to be taken by the client's thread. Giving up only
/// after this many polls means that it is never counted late because this process was held up.
const POLLS_OF_DOUBT: u8 = 4;

/// A server's queue holds 10 requests unless it chose otherwise, and drops the oldest after that.
const MOST_UNANSWERED: usize = 8;

/// The client that all calls with one service share.
pub(crate) struct SharedClient {
    client: Mutex<Renewing>,
    node: Node,
    service: &'static ServiceType,
    /// Each request that is waited for holds a clone.
    turns: Arc<()>,
}

impl SharedClient {
    pub(crate) fn new(
        ros: &Ros,
        name: &str,
        service: &'static ServiceType,
    ) -> Result<Self, RosError> {
        let worker = ros.workers().for_endpoints("bt-client")?;
        Ok(Self {
            client: Mutex::new(Renewing::new(&worker, ros.node(), name.into(), service)?),
            node: ros.node().clone(),
            service,
            turns: Arc::default(),
        })
    }

    fn is_ready(&self) -> bool {
        let client = lock(&self.client);
        graph::urgently(|| client.client.is_ready())
    }

    fn name(&self) -> String {
        lock(&self.client).client.name()
    }

    /// The end of a sentence, if the graph has the name with another type.
    fn mismatch(&self) -> Option<String> {
        let (name, own) = (self.name(), self.service.name());
        // rclrs lists services only node by node.
        let nodes = graph::urgently(|| self.node.get_node_names()).ok()?;
        let other = nodes.iter().find_map(|node| {
            let list = || {
                self.node
                    .get_service_names_and_types_by_node(&node.name, &node.namespace)
            };
            let types = graph::urgently(list).ok()?.remove(&name)?;
            types.into_iter().find(|it| it != own)
        })?;
        Some(format!(": it is a {other}, not a {own}"))
    }

    /// A request cannot be repeated, so the client is renewed only while none is waited for.
    fn client(&self) -> MutexGuard<'_, Renewing> {
        let mut client = lock(&self.client);
        if Arc::strong_count(&self.turns) == 1 {
            client.tend(&self.node, 0, Instant::now());
        }
        client
    }
}

/// How long to wait for the server to appear, and then for its response.
pub(crate) struct CallTimeouts {
    pub server: Duration,
    pub response: Duration,
}

/// It moves on by the steady clock, whether or not the tree ticks. Dropping it calls it off.
pub(crate) struct PendingCall(Arc<Mutex<Progress>>);

impl PendingCall {
    /// For a question, which does no harm if it is asked again after a restart.
    pub(crate) fn start(
        ros: &Ros,
        caller: Arc<SharedClient>,
        request: Value,
        timeouts: CallTimeouts,
    ) -> Self {
        Self::with_clearance(ros, caller, request, timeouts, Clearance::Given)
    }

    /// If the run is kept, the request leaves only once it is saved that it may have.
    pub(crate) fn start_once_saved(
        ros: &Ros,
        caller: Arc<SharedClient>,
        request: Value,
        timeouts: CallTimeouts,
    ) -> Self {
        let clearance = Clearance::Needed(ros.write_ahead().clone());
        Self::with_clearance(ros, caller, request, timeouts, clearance)
    }

    fn with_clearance(
        ros: &Ros,
        caller: Arc<SharedClient>,
        request: Value,
        timeouts: CallTimeouts,
        clearance: Clearance,
    ) -> Self {
        let progress = Arc::new(Mutex::new(Progress {
            caller,
            clearance,
            turn: None,
            request,
            timeouts,
            since: Instant::now(),
            call: None,
            doubts: 0,
            outcome: None,
            waker: Waker::noop().clone(),
        }));
        let weak = Arc::downgrade(&progress);
        if !Progress::advance(&weak) {
            ros.poll_until(move || Progress::advance(&weak));
        }
        Self(progress)
    }

    /// The response, or why there is none. Until then, `waker` is woken when there is an outcome.
    pub(crate) fn take_outcome(&self, waker: &Waker) -> Option<Result<Value, String>> {
        let mut progress = lock(&self.0);
        progress.waker.clone_from(waker);
        progress.outcome.take()
    }

    pub(crate) fn is_sent(&self) -> bool {
        lock(&self.0).call.is_some()
    }

    /// Whether it is sent, or will be as soon as the run is saved.
    pub(crate) fn may_be_sent(&self) -> bool {
        !matches!(lock(&self.0).clearance, Clearance::Needed(_))
    }

    /// The response, if it has come and has not been taken.
    pub(crate) fn response(&self) -> Option<Value> {
        lock(&self.0).outcome.clone()?.ok()
    }

    /// Whether the request is unsent because there is no server to take it.
    pub(crate) fn lacks_server(&self) -> bool {
        let progress = lock(&self.0);
        progress.call.is_none() && !progress.caller.is_ready()
    }
}

enum Clearance {
    /// It is asked for only once there is a server, so that a wait for one leaves no doubt.
    Needed(Arc<WriteAhead>),
    Awaited,
    Given,
}

struct Progress {
    caller: Arc<SharedClient>,
    clearance: Clearance,
    turn: Option<Arc<()>>,
    request: Value,
    timeouts: CallTimeouts,
    /// When the wait for the server, or for its response, began.
    since: Instant,
    call: Option<Call>,
    doubts: u8,
    outcome: Option<Result<Value, String>>,
    waker: Waker,
}

impl Progress {
    /// Returns true once there is nothing left to do.
    fn advance(this: &Weak<Mutex<Self>>) -> bool {
        let Some(pending) = this.upgrade() else {
            return true;
        };
        let mut pending = lock(&pending);
        if pending.outcome.is_none()
            && let Err(problem) = pending.step(this)
        {
            let reason = format!("service `{}` {problem}", pending.caller.name());
            pending.end(Err(reason));
        }
        pending.outcome.is_some()
    }

    fn step(&mut self, this: &Weak<Mutex<Self>>) -> Result<(), String> {
        let (is_ready, waited) = (self.caller.is_ready(), self.since.elapsed());
        let has_turn = Arc::strong_count(&self.caller.turns) <= MOST_UNANSWERED;
        let may_send = is_ready && has_turn && self.is_cleared(this);
        match self.call {
            None if is_ready && !may_send => {
                self.since = Instant::now();
                Ok(())
            }
            None if is_ready => self
                .send(this.clone())
                .map_err(|why| format!("was not called: {why}")),
            None if waited < self.timeouts.server => Ok(()),
            None => Err(format!(
                "did not appear within {} s{}",
                self.timeouts.server.as_secs_f64(),
                self.caller.mismatch().unwrap_or_default()
            )),
            Some(_) if is_ready && waited < self.timeouts.response => {
                self.doubts = 0;
                Ok(())
            }
            Some(_) if self.doubts < POLLS_OF_DOUBT => {
                self.doubts += 1;
                Ok(())
            }
            Some(_) if is_ready => Err(format!(
                "did not answer within {} s",
                self.timeouts.response.as_secs_f64()
            )),
            Some(_) => Err("did not answer: server lost".into()),
        }
    }

    fn is_cleared(&mut self, this: &Weak<Mutex<Self>>) -> bool {
        if let Clearance::Needed(write_ahead) = &self.clearance {
            let this = this.clone();
            let is_withheld = write_ahead.withhold(move || {
                (this.upgrade().iter()).for_each(|it| lock(it).clearance = Clearance::Given);
                Self::advance(&this);
            });
            self.clearance = Clearance::Given;
            if is_withheld {
                self.clearance = Clearance::Awaited;
                // The run is saved after a tick.
                self.waker.wake_by_ref();
            }
        }
        matches!(self.clearance, Clearance::Given)
    }

    fn send(&mut self, this: Weak<Mutex<Self>>) -> Result<(), RosError> {
        self.call = Some(
            self.caller
                .client()
                .client
                .call(&self.request, move |response| {
                    if let Some(pending) = this.upgrade() {
                        lock(&pending).end(Ok(response));
                    }
                })?,
        );
        self.turn = Some(self.caller.turns.clone());
        self.since = Instant::now();
        Ok(())
    }

    fn end(&mut self, outcome: Result<Value, String>) {
        self.turn = None;
        self.outcome.get_or_insert(outcome);
        self.waker.wake_by_ref();
    }
}
