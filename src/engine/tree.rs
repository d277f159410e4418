//! A tree that is ready to be ticked.

mod recorded;
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "only the node is restarted")
)]
mod restart;
mod saved;

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
    task::Waker,
    time::Duration,
};

use super::{
    ActiveGoals, Blackboard, Cx, Event, Node, NodeId, Outline, Resources, Restart, ScopeId, State,
    Status, Stop, TimeProbe, context::in_full, panic_message,
};
use crate::{
    source::{Diagnostics, Location, printable},
    value::{PortValue, Value},
};

/// A loaded tree with its blackboard. Dropping it halts it.
pub struct Tree {
    root: Node,
    cx: Cx,
    outline: Arc<Outline>,
    warnings: Diagnostics,
    fingerprint: OnceLock<u64>,
    restart: Option<Restart>,
    /// The time until which its first tick after a restart may wait.
    catches_up_until: Option<Duration>,
}

impl Tree {
    pub(crate) fn new(
        root: Node,
        blackboard: Blackboard,
        resources: Resources,
        outline: Arc<Outline>,
        warnings: Diagnostics,
    ) -> Self {
        Self {
            root,
            cx: Cx::new(blackboard, resources, &outline),
            outline,
            warnings,
            fingerprint: OnceLock::new(),
            restart: None,
            catches_up_until: None,
        }
    }

    /// Ticks the root once. `now` is the time on any clock that does not run backwards.
    ///
    /// The error is a fault, after which the tree has been halted.
    pub fn tick(&mut self, now: Duration) -> Result<Status, Cause> {
        self.tick_until_fault(now)
            .inspect_err(|_| drop(self.halt()))
    }

    /// Halts what is running and leaves every node IDLE. It never waits.
    ///
    /// The error is the first fault on the way; the other nodes are halted all the same.
    pub fn halt(&mut self) -> Result<(), Cause> {
        let mut first_fault = Ok(());
        let mut waiting = vec![&mut self.root];
        while let Some(node) = waiting.pop() {
            let outcome = guarded(&mut self.cx, &self.outline, |cx| {
                node.reset(cx).map(|()| node.rewind())
            });
            first_fault = first_fault.and(outcome);
            waiting.extend(node.children.iter_mut().rev());
        }
        self.cx.deadline = None;
        first_fault
    }

    /// Stops what the running leaves are doing, and keeps the tree's place. The next tick starts
    /// those leaves again. To freeze its timers too, hold back the time that you pass.
    pub fn pause(&mut self) -> Result<(), Cause> {
        self.cx.pauses = self.cx.pauses.wrapping_add(1);
        let mut waiting = vec![&mut self.root];
        let paused = guarded(&mut self.cx, &self.outline, |cx| {
            while let Some(node) = waiting.pop() {
                if node.state == State::Running {
                    node.pause(cx);
                }
                waiting.extend(node.children.iter_mut().rev());
            }
            Ok(())
        });
        paused.inspect_err(|_| drop(self.halt()))
    }

    /// When a node wants the next tick, if the last tick left such a wish.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.cx.deadline
    }

    /// Sets what scripts get from `now()`, such as the ROS time, until it is set again.
    /// Without it they get the time that is passed to [`Self::tick`].
    pub fn set_clock(&mut self, reading: Duration) {
        self.cx.clock = Some(reading);
    }

    /// Sets what is woken when work outside the tick has news for the tree.
    pub fn set_waker(&mut self, waker: Waker) {
        self.cx.waker = waker;
    }

    /// The value of a key of the main tree.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.cx.value(self.cx.blackboard.find(ScopeId::ROOT, key)?)
    }

    /// Writes a key of the main tree.
    pub fn set(&mut self, key: &str, value: impl PortValue) {
        let key = self.cx.blackboard.resolve(ScopeId::ROOT, key);
        self.cx.write(key, value.into_value());
    }

    /// Every key that the main tree has or mentions, with its value if it has one.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Option<&Value>)> {
        let names = self
            .cx
            .blackboard
            .names()
            .filter(|(scope, _)| *scope == ScopeId::ROOT);
        names
            .filter_map(|(_, name)| name)
            .map(|name| (&**name, self.get(name)))
    }

    /// Lets the nodes do slow work ahead of a run, such as starting the process that they run in.
    #[cfg(feature = "ros")]
    pub(crate) fn prepare(&mut self) -> Result<(), Cause> {
        let mut waiting = vec![&mut self.root];
        guarded(&mut self.cx, &self.outline, |cx| {
            while let Some(node) = waiting.pop() {
                node.prepare(cx)?;
                waiting.extend(node.children.iter_mut().rev());
            }
            Ok(())
        })
    }

    /// Adds a key to the main tree, without a value.
    #[cfg(feature = "ros")]
    pub(crate) fn mention(&mut self, key: &str) {
        self.cx.blackboard.resolve(ScopeId::ROOT, key);
    }

    /// Like [`Self::set`], but it adds no key.
    #[cfg(feature = "ros")]
    pub(crate) fn set_if_mentioned(&mut self, key: &str, value: Value) {
        if let Some(key) = self.cx.blackboard.find(ScopeId::ROOT, key) {
            self.cx.write(key, value);
        }
    }

    /// The keys that are mentioned as `@key`, each with its value if it has one.
    #[cfg(feature = "ros")]
    pub(crate) fn globals(&self) -> impl Iterator<Item = (&str, Option<&Value>)> {
        self.cx.blackboard.globals()
    }

    /// The node that decided the latest failure, and its reason.
    pub fn last_failure(&self) -> Option<Cause> {
        let (node, reason) = self.cx.blame.latest()?;
        let reason = in_full(reason, node, &self.outline);
        Some(Cause::new(&self.outline, node, &reason))
    }

    /// The lines that `Log` nodes have written since the last call. At most 2,000 are kept.
    pub fn take_log(&mut self) -> impl Iterator<Item = super::LogLine> {
        self.cx.take_log()
    }

    /// What the loader warned about.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Like [`Self::tick`], but a fault leaves everything as it was at that moment.
    #[inline]
    #[doc(hidden)]
    pub fn tick_until_fault(&mut self, now: Duration) -> Result<Status, Cause> {
        let cx = &mut self.cx;
        (cx.now, cx.deadline, cx.cycles) = (cx.now.max(now), None, 0);
        cx.ticks += 1;
        let status = guarded(cx, &self.outline, |cx| self.root.tick(cx))?;
        if status.is_done() {
            self.root.make_idle(cx);
        }
        Ok(status)
    }

    /// Like [`Self::halt`], but a fault leaves everything as it was at that moment.
    #[doc(hidden)]
    pub fn halt_until_fault(&mut self) -> Result<(), Cause> {
        guarded(&mut self.cx, &self.outline, |cx| self.root.reset(cx))?;
        self.halt()
    }

    /// Its nodes, with their names and places.
    pub fn outline(&self) -> &Arc<Outline> {
        &self.outline
    }

    /// Every node's state, by [`NodeId`].
    pub(crate) fn states(&self) -> Vec<State> {
        let (mut states, mut waiting) = (Vec::new(), vec![&self.root]);
        while let Some(node) = waiting.pop() {
            states.push(node.state);
            waiting.extend(node.children.iter().rev());
        }
        states
    }

    /// The nodes whose own behavior is a `T`, whether or not they wait for a resource.
    pub(crate) fn nodes_of<T: 'static>(&self) -> Vec<(NodeId, &T)> {
        let (mut found, mut waiting) = (Vec::new(), vec![&self.root]);
        while let Some(node) = waiting.pop() {
            let behavior: &dyn std::any::Any = &*node.behavior;
            let turns = behavior.downcast_ref::<super::resources::TakingTurns>();
            let behavior: &dyn std::any::Any = turns.map_or(behavior, |it| &*it.leaf);
            found.extend(behavior.downcast_ref().map(|it| (node.id, it)));
            waiting.extend(node.children.iter().rev());
        }
        found
    }

    /// The writes that would rebuild the blackboard, subtrees included.
    pub(crate) fn blackboard_as_events(&self) -> impl Iterator<Item = Event> {
        self.cx.blackboard.as_events()
    }

    pub(crate) fn resources(&self) -> &Resources {
        &self.cx.resources
    }

    /// Tells it whom to ask about goals that still hold a resource.
    pub(crate) fn set_active_goals(&mut self, goals: Option<Arc<dyn ActiveGoals>>) {
        self.cx.resources.goals = goals;
    }

    /// Whether a node notices even a write that leaves this key of the main tree as it was.
    pub(crate) fn is_watched(&self, key: &str) -> bool {
        let blackboard = &self.cx.blackboard;
        (blackboard.find(ScopeId::ROOT, key)).is_some_and(|key| blackboard.is_watched(key))
    }

    /// A watched key whose count of writes is part of a snapshot, and is above `most`.
    pub(crate) fn counted_beyond(&self, most: u32) -> Option<&str> {
        self.cx.blackboard.counted_beyond(most)
    }

    pub(crate) fn start_time_probe(&mut self) {
        self.cx.time_probe = Some(Box::default());
    }

    pub(crate) fn take_time_probe(&mut self) -> Box<TimeProbe> {
        self.cx.time_probe.take().unwrap_or_default()
    }

    /// Turns the collecting of events on or off.
    pub(crate) fn observe(&mut self, is_on: bool) {
        self.cx.journal.is_on = is_on;
    }

    /// Swaps the collected events into `events`, and tells how many did not fit.
    pub(crate) fn take_events(&mut self, events: &mut Vec<Event>) -> u64 {
        events.clear();
        self.cx.journal.replaced.clear();
        std::mem::swap(events, &mut self.cx.journal.events);
        std::mem::take(&mut self.cx.journal.lost)
    }

    /// The goals that leaves have let go of since the last call, while it was observed.
    pub(crate) fn take_stopping_goals(&mut self) -> impl Iterator<Item = super::StoppingGoal> {
        self.cx.journal.stopping.drain(..)
    }

    /// The actions that failed with a reason since the last call.
    #[cfg(feature = "ros")]
    pub(crate) fn take_failures(&mut self) -> impl Iterator<Item = Cause> {
        let (failures, outline) = (&mut self.cx.blame.failures, &self.outline);
        failures
            .drain(..)
            .map(|(node, reason)| Cause::new(outline, node, &reason))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if self.root.state == State::Running {
            // There is nobody left to tell about a fault.
            let _ = self.halt();
        }
    }
}

/// Runs nodes' code, turning a fault or a panic into its cause.
#[inline]
fn guarded<T>(
    cx: &mut Cx,
    outline: &Arc<Outline>,
    work: impl FnOnce(&mut Cx) -> Result<T, Stop>,
) -> Result<T, Cause> {
    let outcome = catch_unwind(AssertUnwindSafe(|| work(cx)));
    cx.journal.decider = None;
    outcome
        .unwrap_or_else(|panic| Err(Stop::fault(panic_message(&*panic))))
        .map_err(|stop| {
            let cause = Cause {
                trace_bytes: stop.0.trace_bytes,
                ..Cause::new(outline, stop.0.node.unwrap_or(cx.current), &stop.0.message)
            };
            if cx.is_observed() {
                cx.journal.push(Event::Fault {
                    node: cause.node,
                    message: cause.reason.clone(),
                });
            }
            cause
        })
}

/// A node, and why it failed or went wrong.
#[derive(Clone)]
pub struct Cause {
    outline: Arc<Outline>,
    pub(crate) node: NodeId,
    reason: Arc<str>,
    /// At the end of the reason.
    trace_bytes: usize,
}

impl Cause {
    fn new(outline: &Arc<Outline>, node: NodeId, reason: &str) -> Self {
        let reason = if reason.is_empty() {
            "it returned FAILURE"
        } else {
            reason
        };
        Self {
            outline: outline.clone(),
            node,
            reason: reason.into(),
            trace_bytes: 0,
        }
    }

    /// The node's `name`, or else its ID.
    pub fn node_name(&self) -> &str {
        self.outline.node(self.node).name()
    }

    /// Where the node is written.
    pub fn location(&self) -> Location {
        self.outline.node(self.node).location()
    }

    /// What the node said, or what went wrong in it. A Python leaf's traceback follows on further
    /// lines, which `Display` leaves out.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            self.outline.node(self.node),
            printable(&self.reason[..self.reason.len() - self.trace_bytes])
        )
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Cause {}
