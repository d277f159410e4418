//! The rules that every node shares: conditions, stored state, halting and resetting.

use std::{any::Any, mem::replace};

use super::{
    Conditions, Cx, Effect, Event, Kind, Method, NodeId, State, StateVisitor, Status, Stop, Tick,
    conditions::Condition,
    context::{Mark, in_full},
    inputs,
};

/// What one kind of node does. The other node traits are simpler forms of it.
pub trait Behavior: Any + Send {
    /// `was` is the node's state before this tick.
    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick;

    /// Does slow work ahead of a run. A node must also cope without it.
    #[cfg_attr(
        not(feature = "ros"),
        allow(dead_code, reason = "only the node prepares")
    )]
    fn prepare(&mut self, _cx: &mut Cx) -> Result<(), Stop> {
        Ok(())
    }

    /// After a restart, whether it has heard enough from the robot to answer as it would have.
    /// The tree's first tick waits for that, or else a guard would halt the very work that was kept.
    #[doc(hidden)]
    fn catch_up(&mut self, _cx: &mut Cx) -> bool {
        true
    }

    /// Stops its own work. It is only called while RUNNING, before the children are reset.
    fn halt(&mut self, _children: &mut [Node], _cx: &mut Cx) -> Result<(), Stop> {
        Ok(())
    }

    /// Forgets its place: after [`Self::halt`], and in any state when the whole tree is halted.
    fn rewind(&mut self) {}

    /// Stops outside work but keeps its place. It is only called while RUNNING; the next tick
    /// resumes.
    fn pause(&mut self, _cx: &mut Cx) {}

    /// Saves or restores what it remembers; write it with [`state!`](crate::state). A node that
    /// cannot be saved calls [`StateVisitor::refuse`].
    fn visit_state(&mut self, visitor: &mut StateVisitor);
}

/// Stands in for a node that loads but cannot run, and says why once it is ticked.
pub(crate) struct Faulty(pub String);

impl Behavior for Faulty {
    crate::state! { settings: 0; }

    fn tick(&mut self, _: State, _: &mut [Node], _: &mut Cx) -> Tick {
        Err(Stop::fault(&self.0))
    }
}

/// A node in a tree, as its parent sees it.
pub struct Node {
    pub(super) behavior: Box<dyn Behavior>,
    pub(super) children: Box<[Node]>,
    conditions: Option<Box<Conditions>>,
    pub(super) id: NodeId,
    kind: Kind,
    pub(super) state: State,
    pub(super) mark: Mark,
}

impl Node {
    pub(crate) fn new(
        id: NodeId,
        kind: Kind,
        behavior: Box<dyn Behavior>,
        conditions: Option<Box<Conditions>>,
    ) -> Self {
        Self {
            behavior,
            children: Box::default(),
            conditions,
            id,
            kind,
            state: State::Idle,
            mark: Mark::default(),
        }
    }

    pub(crate) fn with_children(self, children: Box<[Node]>) -> Self {
        Self { children, ..self }
    }

    /// The result of its last tick, unless it has been reset since.
    #[inline]
    pub fn state(&self) -> State {
        self.state
    }

    /// Ticks it. An error is a fault: pass it on with `?`.
    #[inline(always)]
    pub fn tick(&mut self, cx: &mut Cx) -> Tick {
        if self.conditions.is_some() | cx.is_observed() {
            return self.tick_in_full(cx);
        }
        self.run(false, cx)
    }

    /// Halts it if it is RUNNING, and makes it IDLE.
    #[inline]
    pub fn reset(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        if self.state == State::Running {
            return self.halt(cx);
        }
        self.make_idle(cx);
        Ok(())
    }

    /// Keeps its last FAILURE from being named as the cause of its parent's. Otherwise, a parent
    /// that fails without a reason of its own names the child that failed last.
    pub fn disregard_failure(&mut self) {
        if self.state != State::Running {
            self.mark = Mark::default();
        }
    }

    /// Resets each of `nodes`, from left to right.
    #[inline]
    pub fn reset_all(nodes: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        let is_observed = cx.is_observed();
        for node in nodes {
            match is_observed | (node.state == State::Running) {
                true => node.reset_in_full(cx)?,
                false => node.state = State::Idle,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn reset_in_full(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.reset(cx)
    }

    #[inline(always)]
    fn run(&mut self, is_recorded: bool, cx: &mut Cx) -> Tick {
        // RUNNING from here on, so that the halt after a fault or a panic reaches this node.
        let was = replace(&mut self.state, State::Running);
        if was != State::Running {
            self.mark = cx.blame.start();
        }
        cx.current = self.id;
        let (behavior, children) = (&mut *self.behavior, &mut *self.children);
        let outcome = match is_recorded {
            true => inputs::call(behavior, Method::Tick, was, children, cx),
            false => behavior.tick(was, children, cx),
        };
        let status = match outcome {
            Ok(status) => status,
            Err(stop) => self.stopped(stop, cx)?,
        };
        self.state = was.after(status);
        if status == Status::Failure {
            self.find_cause(was, cx);
        }
        Ok(status)
    }

    #[inline(never)]
    fn find_cause(&mut self, was: State, cx: &mut Cx) {
        let (mut latest, mut decider) = (self.mark, None);
        if !cx.blame.has_draft() {
            // A loop, since an iterator's adapters stay calls in a build for size.
            for child in &self.children {
                if child.mark.is_failure_since(latest) {
                    (latest, decider) = (child.mark, Some(child.id));
                }
            }
            // A leaf that repeats an old FAILURE must not wipe out the reason that it gave then.
            if was == State::Failure && self.children.is_empty() {
                decider = Some(self.id);
            }
        }
        self.mark = match decider {
            Some(decider) => cx.blame.pass_on(self.id, decider),
            None => cx.blame.claim(self.id, self.kind),
        };
    }

    #[cold]
    fn stopped(&mut self, mut stop: Stop, cx: &mut Cx) -> Tick {
        if stop.0.is_fault {
            stop.0.node.get_or_insert(self.id);
            return Err(stop);
        }
        Self::reset_all(&mut self.children, cx)?;
        self.behavior.rewind();
        cx.fail(stop)
    }

    #[inline(never)]
    fn tick_in_full(&mut self, cx: &mut Cx) -> Tick {
        if cx.inputs.is_in_call {
            return inputs::tick_child(self, cx);
        }
        let (was, earlier) = (self.state, cx.journal.decider.replace(self.id));
        let status = match self.decide_beforehand(cx)? {
            Some(status) => status,
            None => self.run_and_report(cx)?,
        };
        cx.journal.decider = match status {
            Status::Running if was == State::Running => earlier,
            Status::Failure => Some(cx.blame.cause_of(self.id)),
            _ => Some(self.id),
        };
        if status.is_done() {
            let first = if status == Status::Success {
                Condition::OnSuccess
            } else {
                Condition::OnFailure
            };
            self.run_script(first, cx)?;
            self.run_script(Condition::Post, cx)?;
        }
        Ok(status)
    }

    fn run_and_report(&mut self, cx: &mut Cx) -> Tick {
        let mut shown = self.state;
        if !self.children.is_empty() {
            self.report(replace(&mut shown, State::Running), State::Running, cx);
        }
        let result = self.run(cx.inputs.records(self.id), cx);
        let skipped = matches!(result, Ok(Status::Skipped));
        self.report_outcome(shown, self.state, skipped, cx);
        result
    }

    /// The result that a pre-condition dictates, if one does.
    fn decide_beforehand(&mut self, cx: &mut Cx) -> Result<Option<Status>, Stop> {
        let Some(conditions) = &self.conditions else {
            return Ok(None);
        };
        cx.current = self.id;
        let decided = conditions
            .decide(self.state, cx)
            .map_err(|stop| self.own(stop))?;
        match decided {
            Some(Status::Skipped) => {
                self.reset(cx)?;
                self.report_outcome(State::Idle, State::Idle, true, cx);
            }
            Some(status) => {
                self.mark = cx.blame.start();
                if status == Status::Failure {
                    cx.fail_because("its `_failureIf` is true")?;
                    self.mark = cx.blame.claim(self.id, Kind::Condition);
                }
                self.state = self.state.after(status);
                self.report(State::Idle, self.state, cx);
            }
            None => {}
        }
        Ok(decided)
    }

    #[inline(never)]
    pub(super) fn halt(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        if cx.inputs.is_in_call {
            return inputs::halt_child(self, cx);
        }
        // IDLE first, so that a node is never halted twice even if halting it goes wrong.
        self.make_idle(cx);
        cx.current = self.id;
        // A node may tick a child as it is halted.
        let decider = cx.journal.decider;
        let (behavior, children) = (&mut *self.behavior, &mut *self.children);
        let halted = match cx.inputs.records(self.id) {
            true => inputs::call(behavior, Method::Halt, State::Running, children, cx).map(drop),
            false => behavior.halt(children, cx),
        };
        halted.map_err(|stop| self.own(stop))?;
        cx.journal.decider = decider;
        self.behavior.rewind();
        Self::reset_all(&mut self.children, cx)?;
        self.run_script(Condition::OnHalted, cx)
    }

    pub(super) fn visit_state(&mut self, visitor: &mut StateVisitor) {
        use State::*;
        visitor.one_of(&mut self.state, &[Idle, Running, Success, Failure]);
        // A condition such as `_successIf` gives a node another state without ticking it.
        visitor.starts_anew = self.state == Idle && self.conditions.is_none();
        visitor.node = self.id;
        super::restart::visit_behavior(&mut self.behavior, visitor);
    }

    #[cfg(feature = "ros")]
    pub(super) fn prepare(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        cx.current = self.id;
        self.behavior.prepare(cx)
    }

    pub(super) fn rewind(&mut self) {
        self.behavior.rewind();
    }

    pub(super) fn pause(&mut self, cx: &mut Cx) {
        cx.current = self.id;
        let behavior = &mut *self.behavior;
        match cx.inputs.records(self.id) {
            true => _ = inputs::call(behavior, Method::Pause, self.state, &mut [], cx),
            false => behavior.pause(cx),
        }
    }

    #[inline]
    pub(super) fn make_idle(&mut self, cx: &mut Cx) {
        let was = replace(&mut self.state, State::Idle);
        if cx.is_observed() {
            self.report(was, State::Idle, cx);
        }
    }

    fn run_script(&self, condition: Condition, cx: &mut Cx) -> Result<(), Stop> {
        let Some(conditions) = &self.conditions else {
            return Ok(());
        };
        cx.current = self.id;
        conditions.run(condition, cx).map_err(|stop| self.own(stop))
    }

    /// Makes `stop` a fault of this node, unless it already names another.
    #[cold]
    fn own(&self, mut stop: Stop) -> Stop {
        stop.0.is_fault = true;
        stop.0.node.get_or_insert(self.id);
        stop
    }

    #[inline(never)]
    fn report(&self, from: State, to: State, cx: &mut Cx) {
        if cx.inputs.is_in_call && from != to {
            cx.inputs.note(Effect::ResetChild(self.id));
        }
        self.report_outcome(from, to, false, cx);
    }

    fn report_outcome(&self, from: State, to: State, skipped: bool, cx: &mut Cx) {
        let node = self.id;
        if !cx.is_observed() {
            return;
        }
        if from == to {
            if skipped && to == State::Idle {
                cx.journal.push(Event::Skipped { node });
            }
            return;
        }
        let (mut reason, mut cause, mut guard) = (None, None, None);
        match (from, to) {
            _ if skipped => {}
            (_, State::Failure) => match (cx.blame.cause_of(node), cx.blame.reason_of(node)) {
                (below, _) if below != node => cause = Some(below),
                (_, "") => {}
                (_, said) => reason = Some(in_full(said, node, &cx.outline).into()),
            },
            (State::Running, State::Idle) => guard = cx.guard_of(node),
            _ => {}
        }
        cx.journal.push(Event::Transition {
            node,
            from,
            to,
            skipped,
            reason,
            cause,
            guard,
        });
    }
}
