//! Follows every goal of a node to its end, whatever becomes of the leaf and the tree that sent it.
//!
//! The decisions are made by each server's [`GoalTracker`](super::goal::GoalTracker). This is what connects the
//! trackers to the middleware, the steady clock and the leaves.

mod client;
mod endpoints;
mod handle;
mod holders;
mod overlooking;
mod parts;
mod servers;

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use client::ActionClient;
pub(in crate::ros) use handle::ClientHandle;
use indexmap::IndexMap;
use servers::Servers;

use crate::ros::node::{Halts, OwnedWorker, Worker};
use crate::ros::{ActionType, Guardian, Ros, RosError, Timeouts, WriteAhead, lock};

/// How many clients that no tree uses are kept, so that the next tree need not wait for discovery.
const MOST_UNUSED: usize = 64;

/// How often time passes for the goals, and the graph is checked for their servers.
const STEP_PERIOD: Duration = Duration::from_millis(20);
/// The same while every goal merely runs. Each step wakes a thread, which costs more than a tick.
const SLOW_STEP_PERIOD: Duration = Duration::from_millis(100);

/// How many clients in use have their endpoints made at load. Further ones wait for their first goal.
const MOST_MADE_AT_LOAD: usize = 64;

/// The state of a node's goals, for an operator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GoalReport {
    /// How many goals were sent and are not known to have ended.
    pub in_flight: usize,
    /// How many of those were told to stop, on a server that is within reach.
    pub stopping: usize,
    /// The actions that a loaded tree or a goal needs, and that have no server.
    pub missing_servers: Vec<String>,
    /// Those that have more than one.
    pub doubled_servers: Vec<String>,
    /// A sentence for each server and cause, about goals that should have stopped and may not have.
    pub stuck_cancels: Vec<String>,
}

/// Clients are numbered in the order in which they were opened.
type ClientId = u64;

/// A client, and its name, whose clones count the client's users.
type Share = (ClientId, Arc<Arc<str>>);

pub(in crate::ros) struct ActionClients {
    state: Mutex<State>,
    /// Lets time pass for the goals, whatever the tick thread is doing.
    stepper: OwnedWorker,
    tick: Worker,
    /// Makes the endpoints that were not made at load.
    maker: OwnedWorker,
    pub write_ahead: Arc<WriteAhead>,
    halts: OnceLock<Arc<Halts>>,
}

#[derive(Default)]
struct State {
    clients: IndexMap<ClientId, ActionClient>,
    next_client: ClientId,
    holders: Vec<holders::Holder>,
    timeouts: Timeouts,
    /// Whether goals count as settled while their server is silent.
    skips_silent_servers: bool,
    guardian: Option<Arc<Guardian>>,
    /// When time next passes for the goals, as it does while there are any.
    next_step: Option<Instant>,
    /// Whether a goal has been in a hurry since the last step.
    was_in_a_hurry: bool,
    /// Set from when a tick submits a goal that waits for cancels until that tick is over. A reactive
    /// parent starts its new child first, and only then halts the one that has to be waited for.
    is_holding: bool,
}

/// How a callback gets back to its client.
#[derive(Clone)]
struct ClientRef {
    clients: Weak<ActionClients>,
    client: ClientId,
}

impl ClientRef {
    /// For what changes nothing about a goal's course.
    fn peek<T>(&self, look: impl FnOnce(&mut ActionClient) -> T) -> Option<T> {
        let clients = self.clients.upgrade()?;
        lock(&clients.state).clients.get_mut(&self.client).map(look)
    }

    fn visit(&self, work: impl FnOnce(&mut ActionClient)) {
        if let Some(clients) = self.clients.upgrade() {
            clients.visit(self.client, work);
            lock(&clients.state).clear_held();
        }
    }
}

impl ActionClients {
    pub(in crate::ros) fn new(stepper: OwnedWorker, tick: Worker, maker: OwnedWorker) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            stepper,
            tick,
            maker,
            write_ahead: Arc::default(),
            halts: OnceLock::new(),
        })
    }

    pub(in crate::ros) fn timeouts(&self) -> Timeouts {
        lock(&self.state).timeouts
    }

    pub(in crate::ros) fn set_timeouts(&self, timeouts: Timeouts) {
        let mut state = lock(&self.state);
        state.timeouts = timeouts;
        (state.guardian.iter()).for_each(|it| it.set_cancel_timeout(timeouts.cancel));
    }

    /// Sends no goal while one of these is overdue: the tick that held it up may go on to start some.
    pub(in crate::ros) fn obey(&self, halts: &Arc<Halts>) {
        self.halts.get_or_init(|| halts.clone());
    }

    /// Stops every goal, ahead of a halt of the whole tree.
    pub(in crate::ros) fn interrupt_all(&self) {
        for client in lock(&self.state).clients.values_mut() {
            client.interrupt_all();
            client.carry_out();
        }
    }

    /// Closes the clients that have neither a leaf nor a goal, but for the `kept` newest.
    pub(in crate::ros) fn close_unused(&self, kept: usize) {
        let mut state = lock(&self.state);
        let newest_first = state.clients.iter().rev();
        let unused = newest_first.filter(|(_, client)| !client.is_needed());
        let doomed: Vec<_> = unused.skip(kept).map(|(id, _)| *id).collect();
        let closed: Vec<_> = doomed
            .iter()
            .map(|id| state.clients.shift_remove(id))
            .collect();
        drop(state);
        drop(closed);
    }

    /// The client for an action. Endpoints are made and closed outside the lock, since a reload does
    /// this while the running tree ticks.
    fn open(
        self: &Arc<Self>,
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
    ) -> Result<Share, RosError> {
        let name = ros.resolve_name(name)?;
        let mut state = lock(&self.state);
        if let Some(share) = state.share(&name, action)? {
            return Ok(share);
        }
        let namesake = state.find(&name).map(|(id, _)| id);
        let unused_namesake = namesake.map(|id| state.clients.shift_remove(&id));
        let id = state.next_client;
        state.next_client += 1;
        let made = state
            .clients
            .values()
            .filter(|it| it.is_needed() && it.endpoints.is_made());
        let later = (made.count() >= MOST_MADE_AT_LOAD).then(|| (*self.maker).clone());
        let guardian = state.guardian.clone();
        drop(state);
        drop(unused_namesake);

        let reference = ClientRef {
            clients: Arc::downgrade(self),
            client: id,
        };
        if let (Some(guardian), None) = (&guardian, &later) {
            guardian.prepare_for(&name);
        }
        let mut client = ActionClient::new(ros, &name, action, reference.clone(), later)?;
        client.guardian = guardian;
        let mut state = lock(&self.state);
        if let Some(opened_meanwhile) = state.share(&name, action)? {
            return Ok(opened_meanwhile);
        }
        let share = (id, client.share());
        state.clients.insert(id, client);
        drop(state);
        ros.watch_graph(move || {
            let asked = reference
                .peek(|client| (client.endpoints.presence(), client.endpoints.node.clone()));
            let Some((is_ready, node)) = asked else {
                return false;
            };
            // Outside the lock, which every tick and cancel takes.
            let is_ready = is_ready();
            let servers = Servers::survey(&node, &name, action, is_ready);
            let is_news = reference.peek(|client| {
                client.has_server = is_ready;
                client.servers != servers
            });
            if is_news == Some(true) {
                reference.visit(|client| client.see_servers(servers));
            }
            is_news.is_some()
        });
        self.close_unused(MOST_UNUSED);
        Ok(share)
    }

    /// Keeps the held goals back until the present tick is over.
    fn hold_until_after_tick(self: &Arc<Self>) {
        if !std::mem::replace(&mut lock(&self.state).is_holding, true) {
            let clients = self.clone();
            self.tick.defer(move || {
                let mut state = lock(&clients.state);
                state.is_holding = false;
                state.clear_held();
            });
        }
    }

    /// Works on one client, and then does whatever follows from that.
    fn visit<T>(
        self: &Arc<Self>,
        id: ClientId,
        work: impl FnOnce(&mut ActionClient) -> T,
    ) -> Option<T> {
        let mut state = lock(&self.state);
        let client = state.clients.get_mut(&id)?;
        let was_in_a_hurry = client.is_in_a_hurry();
        let outcome = work(client);
        client.carry_out();
        let is_in_a_hurry = client.is_in_a_hurry();
        if client.tracker.open() > 0 {
            let now = Instant::now();
            if is_in_a_hurry && !was_in_a_hurry {
                client.forget_time_before(now - STEP_PERIOD);
            }
            state.was_in_a_hurry |= is_in_a_hurry;
            self.step_by(&mut state, now + step_period(is_in_a_hurry));
        }
        Some(outcome)
    }

    /// Sees to a step at `time` or sooner, and to further ones while there are goals.
    fn step_by(self: &Arc<Self>, state: &mut State, mut time: Instant) {
        if state.next_step.is_some_and(|next| next <= time) {
            return;
        }
        state.next_step = Some(time);
        let clients = Arc::downgrade(self);
        self.stepper.at(time, move || {
            let clients = clients.upgrade()?;
            let mut state = lock(&clients.state);
            // Otherwise a sooner step has taken over.
            state.next_step.take_if(|next| *next == time)?;
            time = Instant::now() + state.step(&clients.stepper)?;
            state.next_step = Some(time);
            state.next_step
        });
    }
}

fn step_period(is_in_a_hurry: bool) -> Duration {
    if is_in_a_hurry {
        STEP_PERIOD
    } else {
        SLOW_STEP_PERIOD
    }
}

impl State {
    fn find(&self, name: &str) -> Option<(ClientId, &ActionClient)> {
        let mut newest_first = self.clients.iter().rev().map(|(id, client)| (*id, client));
        newest_first.find(|(_, client)| client.name() == name)
    }

    /// `None` if the name is free, or only has an unused client of another type.
    fn share(&self, name: &str, action: &ActionType) -> Result<Option<Share>, RosError> {
        match self.find(name) {
            Some((id, client)) if std::ptr::eq(client.action(), action) => {
                Ok(Some((id, client.share())))
            }
            Some((_, client)) if client.is_needed() => Err(RosError::Middleware(format!(
                "{name} is already in use as a {}",
                client.action().name()
            ))),
            _ => Ok(None),
        }
    }

    /// Lets time pass, and gives the time until the next step, if a goal is left.
    fn step(&mut self, stepper: &OwnedWorker) -> Option<Duration> {
        let panics = stepper.panics();
        let now = Instant::now();
        let (mut is_idle, mut is_in_a_hurry) = (true, std::mem::take(&mut self.was_in_a_hurry));
        for client in self
            .clients
            .values_mut()
            .filter(|client| client.tracker.open() > 0)
        {
            panics.run(|| {
                client.elapse(now, &self.timeouts);
                client.carry_out();
            });
            is_idle = false;
            is_in_a_hurry |= client.is_in_a_hurry();
        }
        panics.run(|| self.clear_held());
        (!is_idle).then(|| step_period(is_in_a_hurry))
    }

    fn clear_held(&mut self) {
        self.drop_ended_holders();
        if self.is_holding {
            return;
        }
        let all_stopped = self
            .clients
            .values()
            .all(|client| client.tracker.stopping() == 0);
        for client in self.clients.values_mut() {
            client.tracker.clear_held(all_stopped);
            client.carry_out();
        }
    }
}

impl Ros {
    /// Has `guardian` told of the goals of every action client that is made from now on.
    pub(crate) fn set_guardian(&self, guardian: Arc<Guardian>) {
        lock(&self.action_clients().state).guardian = Some(guardian);
    }

    /// How the node's goals are doing.
    pub(crate) fn goals(&self) -> GoalReport {
        let mut report = GoalReport::default();
        for client in lock(&self.action_clients().state).clients.values() {
            report.in_flight += client.tracker.in_flight();
            report.stopping += client.tracker.stopping();
            report.stuck_cancels.extend(client.stuck_cancels());
            if client.is_needed() && !client.has_server {
                report.missing_servers.push(client.name().into());
            }
            if client.servers.is_doubled() {
                report.doubled_servers.push(client.name().into());
            }
        }
        report
    }

    /// Whether there is no goal whose end is worth waiting for. A goal whose server was lost counts
    /// for one cancel timeout.
    pub(crate) fn goals_settled(&self) -> bool {
        let state = lock(&self.action_clients().state);
        let mut trackers = state.clients.values().map(|client| &client.tracker);
        trackers.all(|it| it.is_settled() || (state.skips_silent_servers && it.is_server_silent()))
    }

    /// Sets whether the end of a run goes ahead without the goals of a server that answers nothing.
    /// They are still cancelled, so this is only for a process that stays.
    pub(crate) fn skip_silent_servers(&self, is_on: bool) {
        lock(&self.action_clients().state).skips_silent_servers = is_on;
    }
}
