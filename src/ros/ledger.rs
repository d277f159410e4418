//! Follows every goal of a node to its end, whatever becomes of the leaf and the tree that sent it.
//!
//! The decisions are made by each server's [`Book`](super::goal::Book). This is what connects the
//! books to the middleware, the steady clock and the leaves.

mod client;
mod desk;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

pub(super) use client::{Client, Ticket};
use desk::Desk;

use super::pump::Pump;
use super::{ActionType, Ros, RosError, Timeouts, lock};

/// How many clients that no tree uses are kept, so that the next tree need not wait for discovery.
const MOST_UNUSED: usize = 64;

/// The state of a node's goals, for an operator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GoalReport {
    /// How many goals were sent and are not known to have ended.
    pub in_flight: usize,
    /// How many of those were told to stop, on a server that is within reach.
    pub stopping: usize,
    /// The actions that a loaded tree or a goal needs, and that have no server.
    pub missing_servers: Vec<String>,
    /// A sentence for each server and cause, about goals that should have stopped and may not have.
    pub stuck_cancels: Vec<String>,
}

/// Desks are numbered in the order in which they were opened.
type DeskId = u64;

/// A desk, and its name, whose clones count the desk's users.
type Share = (DeskId, Arc<Arc<str>>);

pub(super) struct Ledger {
    state: Mutex<State>,
    pump: Weak<Pump>,
}

#[derive(Default)]
struct State {
    desks: BTreeMap<DeskId, Desk>,
    next_desk: DeskId,
    timeouts: Timeouts,
    /// Whether time passes for the goals, as it does while there are any.
    is_stepping: bool,
}

/// How a callback gets back to its desk.
#[derive(Clone)]
struct Address {
    ledger: Weak<Ledger>,
    desk: DeskId,
}

impl Address {
    fn visit(&self, work: impl FnOnce(&mut Desk)) {
        if let Some(ledger) = self.ledger.upgrade() {
            ledger.visit(self.desk, work);
            lock(&ledger.state).clear_held();
        }
    }
}

impl Ledger {
    pub(super) fn new(pump: &Arc<Pump>) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            pump: Arc::downgrade(pump),
        })
    }

    pub(super) fn timeouts(&self) -> Timeouts {
        lock(&self.state).timeouts
    }

    pub(super) fn set_timeouts(&self, timeouts: Timeouts) {
        lock(&self.state).timeouts = timeouts;
    }

    /// Closes the clients that have neither a leaf nor a goal, but for the `kept` newest.
    pub(super) fn close_unused(&self, kept: usize) {
        let mut state = lock(&self.state);
        let newest_first = state.desks.iter().rev();
        let unused = newest_first.filter(|(_, desk)| !desk.is_needed());
        let doomed: Vec<_> = unused.skip(kept).map(|(id, _)| *id).collect();
        let closed: Vec<_> = doomed.iter().map(|id| state.desks.remove(id)).collect();
        drop(state);
        drop(closed);
    }

    /// The desk for an action. Endpoints are made and closed outside the lock, since a reload does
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
        let unused_namesake = namesake.map(|id| state.desks.remove(&id));
        let id = state.next_desk;
        state.next_desk += 1;
        drop(state);
        drop(unused_namesake);

        let ledger = Arc::downgrade(self);
        let desk = Desk::new(ros, &name, action, Address { ledger, desk: id })?;
        let mut state = lock(&self.state);
        if let Some(opened_meanwhile) = state.share(&name, action)? {
            return Ok(opened_meanwhile);
        }
        let share = (id, desk.share());
        state.desks.insert(id, desk);
        drop(state);
        self.close_unused(MOST_UNUSED);
        Ok(share)
    }

    /// Looks at the held goals as soon as the present tick is over.
    fn clear_held_soon(self: &Arc<Self>) {
        if let Some(pump) = self.pump.upgrade() {
            let ledger = self.clone();
            pump.defer(move || lock(&ledger.state).clear_held());
        }
    }

    /// Works on one desk, and then does whatever follows from that.
    fn visit<T>(self: &Arc<Self>, id: DeskId, work: impl FnOnce(&mut Desk) -> T) -> Option<T> {
        let mut state = lock(&self.state);
        let desk = state.desks.get_mut(&id)?;
        let outcome = work(desk);
        desk.carry_out();
        if desk.book.open() > 0
            && !state.is_stepping
            && let Some(pump) = self.pump.upgrade()
        {
            state.is_stepping = true;
            let ledger = Arc::downgrade(self);
            pump.step_until(move || ledger.upgrade().is_none_or(|it| lock(&it.state).step()));
        }
        Some(outcome)
    }
}

impl State {
    fn find(&self, name: &str) -> Option<(DeskId, &Desk)> {
        let mut newest_first = self.desks.iter().rev().map(|(id, desk)| (*id, desk));
        newest_first.find(|(_, desk)| desk.name() == name)
    }

    /// `None` if the name is free, or only has an unused desk of another type.
    fn share(&self, name: &str, action: &ActionType) -> Result<Option<Share>, RosError> {
        match self.find(name) {
            Some((id, desk)) if std::ptr::eq(desk.action(), action) => Ok(Some((id, desk.share()))),
            Some((_, desk)) if desk.is_needed() => Err(RosError::Middleware(format!(
                "{name} is already in use as a {}",
                desk.action().name()
            ))),
            _ => Ok(None),
        }
    }

    /// Lets time pass, and tells whether there is no goal left for it to matter to.
    fn step(&mut self) -> bool {
        let now = Instant::now();
        let mut is_idle = true;
        for desk in self.desks.values_mut().filter(|desk| desk.book.open() > 0) {
            desk.elapse(now, &self.timeouts);
            desk.carry_out();
            is_idle = false;
        }
        self.clear_held();
        self.is_stepping = !is_idle;
        is_idle
    }

    /// Never called during a tick: a reactive parent starts its new child first, and only then
    /// halts the one whose goal has to be waited for.
    fn clear_held(&mut self) {
        let all_stopped = self.desks.values().all(|desk| desk.book.stopping() == 0);
        for desk in self.desks.values_mut() {
            desk.book.clear_held(all_stopped);
            desk.carry_out();
        }
    }
}

impl Ros {
    /// How the node's goals are doing.
    pub(crate) fn goals(&self) -> GoalReport {
        let mut report = GoalReport::default();
        for desk in lock(&self.ledger().state).desks.values() {
            report.in_flight += desk.book.in_flight();
            report.stopping += desk.book.stopping();
            report.stuck_cancels.extend(desk.stuck_cancels());
            if desk.is_needed() && !desk.link.is_ready() {
                report.missing_servers.push(desk.name().into());
            }
        }
        report
    }

    /// Whether there is no goal whose end is worth waiting for. A goal whose server was lost counts
    /// for one cancel timeout. The node must keep spinning for this to become true.
    pub(crate) fn goals_settled(&self) -> bool {
        let state = lock(&self.ledger().state);
        state.desks.values().all(|desk| desk.book.is_settled())
    }
}
