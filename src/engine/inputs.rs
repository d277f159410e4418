//! All that comes into a run from outside, noted so that it can be replayed.
//!
//! A node that may depend on more than its ports, its children and the tree's time is *recorded*:
//! whatever it does in each call is noted, be it a ROS leaf, a hosted node or a user's own.

use std::{
    mem::take,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::Arc,
    time::Duration,
};

use super::{Behavior, Cx, Key, Node, NodeId, ScopeId, State, Status, Stop, Tick, panic_message};
use crate::value::{Type, Value};

/// One entry of the notes. A write belongs to the open call, or else comes before the next step.
#[derive(Clone, Debug)]
pub(crate) enum RunInput {
    /// With the tree's time and the outside clock's.
    Step(Step, Duration, Duration),
    /// It is open until its answer.
    Call(NodeId, Method),
    Effect(Effect),
    Answer(Answer),
}

/// What the run loop does to a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// The writes before it are the blackboard that the run starts with.
    Start,
    /// The same, for a tree that had run before.
    Continue,
    Tick,
    TickOnce,
    HaltTree,
    Pause,
    Resume,
    End,
}

/// Of [`Behavior`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Tick,
    Halt,
    Pause,
}

/// What a recorded node does during a call.
#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Write(Written),
    TickChild(NodeId),
    ResetChild(NodeId),
    DisregardChild(NodeId),
    /// It has used up so many of [`Cx::may_cycle`].
    Cycles(u32),
}

/// A blackboard entry after a write.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    pub scope: ScopeId,
    pub name: Arc<str>,
    /// None if it was removed.
    pub value: Option<Value>,
    pub declared: Type,
    pub origin: Type,
}

/// How a call ends.
#[derive(Clone, Debug)]
pub(crate) enum Answer {
    /// A halt or a pause gives SUCCESS.
    Status(Status),
    /// FAILURE, with this reason.
    Reason(Arc<str>),
    /// A [`Stop`] that is no fault.
    Stopped(Arc<str>),
    Fault(Arc<str>, Option<NodeId>),
    Panic(Arc<str>),
}

#[derive(Default)]
pub(super) struct InputLog {
    pub entries: Vec<RunInput>,
    pub lost: u64,
    /// By node. It is empty while nothing is noted.
    is_recorded: Box<[bool]>,
    is_between_steps: bool,
    /// Whether the code that runs now is a recorded node's own.
    pub is_in_call: bool,
    /// [`Cx::cycles`] when that code last took over.
    cycles: u32,
}

impl InputLog {
    const LIMIT: usize = 600_000;

    pub fn start(&mut self, is_recorded: Box<[bool]>) {
        (self.is_recorded, self.is_between_steps) = (is_recorded, true);
    }

    #[inline]
    pub fn records(&self, node: NodeId) -> bool {
        node.index() < self.is_recorded.len() && self.is_recorded[node.index()]
    }

    /// One step may lead to another, as a last tick does to the end. Only the first is an input.
    pub fn begin_step(&mut self, step: Step, now: Duration, clock: Duration) {
        if take(&mut self.is_between_steps) {
            self.push(RunInput::Step(step, now, clock));
        }
    }

    pub fn end_step(&mut self) {
        self.is_between_steps = !self.is_recorded.is_empty();
    }

    pub fn note(&mut self, effect: Effect) {
        self.push(RunInput::Effect(effect));
    }

    fn push(&mut self, input: RunInput) {
        match self.entries.len() < Self::LIMIT {
            true => self.entries.push(input),
            false => self.lost += 1,
        }
    }
}

impl Cx {
    /// Notes a write, unless a replay would make it by itself.
    #[inline]
    pub(super) fn note_input(&mut self, key: Key) {
        if (self.inputs.is_in_call | self.inputs.is_between_steps)
            && let Some(written) = self.blackboard.as_written(key)
        {
            self.inputs.note(Effect::Write(written));
        }
    }

    /// Makes a noted write again, in the blackboard `scope`.
    pub(crate) fn repeat_write(&mut self, scope: ScopeId, written: &Written) -> Result<(), Stop> {
        let Some(value) = &written.value else {
            self.unset(scope, &written.name);
            return Ok(());
        };
        let key = self.resolve(scope, &written.name)?;
        self.blackboard.create(key, written.declared);
        self.write_as(key, value.clone(), written.origin);
        Ok(())
    }

    fn enter_call(&mut self) {
        (self.inputs.is_in_call, self.inputs.cycles) = (true, self.cycles);
    }

    fn leave_call(&mut self) {
        if take(&mut self.inputs.is_in_call) && self.cycles > self.inputs.cycles {
            let used = self.cycles - self.inputs.cycles;
            self.inputs.note(Effect::Cycles(used));
        }
    }
}

/// Calls the current node, which is a recorded one.
#[inline(never)]
pub(super) fn call(
    behavior: &mut dyn Behavior,
    method: Method,
    was: State,
    children: &mut [Node],
    cx: &mut Cx,
) -> Tick {
    cx.inputs.push(RunInput::Call(cx.current, method));
    cx.enter_call();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        match method {
            Method::Tick => return behavior.tick(was, children, cx),
            Method::Halt => behavior.halt(children, cx)?,
            Method::Pause => behavior.pause(cx),
        }
        Ok(Status::Success)
    }));
    cx.leave_call();
    let answer = match &outcome {
        Ok(Ok(Status::Failure)) if cx.blame.has_draft() => {
            Answer::Reason(cx.blame.drafted().into())
        }
        Ok(Ok(status)) => {
            for child in &*children {
                if *status == Status::Failure && child.mark == Default::default() {
                    cx.inputs.note(Effect::DisregardChild(child.id));
                }
            }
            Answer::Status(*status)
        }
        Ok(Err(Stop(stop))) if stop.is_fault => Answer::Fault((*stop.message).into(), stop.node),
        Ok(Err(Stop(stop))) => Answer::Stopped((*stop.message).into()),
        Err(panic) => Answer::Panic(panic_message(&**panic).into()),
    };
    cx.inputs.push(RunInput::Answer(answer));
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Ticks the child of a recorded node.
#[cold]
pub(super) fn tick_child(child: &mut Node, cx: &mut Cx) -> Tick {
    cx.leave_call();
    cx.inputs.note(Effect::TickChild(child.id));
    let outcome = child.tick(cx);
    cx.enter_call();
    outcome
}

/// Halts the child of a recorded node.
#[cold]
pub(super) fn halt_child(child: &mut Node, cx: &mut Cx) -> Result<(), Stop> {
    cx.leave_call();
    cx.inputs.note(Effect::ResetChild(child.id));
    let outcome = child.halt(cx);
    cx.enter_call();
    outcome
}
