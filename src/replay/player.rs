//! The node that does what a recorded one did.

use std::{
    panic::resume_unwind,
    sync::{Arc, Mutex},
};

use foldhash::HashMap;

use super::{load::BoundPort, pairing::Pairing};
use crate::{
    engine::{
        Answer, Behavior, Bound, Cx, Direction, Effect, Method, Node, NodeId, ScopeId, State,
        StateVisitor, Status, Stop, Tick,
    },
    record::{Call, Turn},
    runtime::lock,
    sort::sort,
    value::Value,
};

/// The present turn, as the players of one tree share it.
#[derive(Default)]
pub(super) struct Calls {
    turn: Arc<Turn>,
    /// By recorded node: the positions of the calls that are still to come, last first.
    to_come: HashMap<NodeId, Vec<usize>>,
    notes_inputs: bool,
    pub made: Vec<Made>,
}

/// A call of a player.
pub(super) struct Made {
    pub node: NodeId,
    pub method: Method,
    pub was: State,
    /// The position of the recorded call that it repeats, or else what the recording has instead.
    pub call: Result<usize, Option<Method>>,
    /// By port.
    pub inputs: Vec<Option<Value>>,
    /// What its children answered. A fault is none.
    pub answers: Vec<Option<Status>>,
}

impl Calls {
    pub fn of(turn: &Arc<Turn>, notes_inputs: bool) -> Self {
        let mut to_come = HashMap::<_, Vec<_>>::default();
        for (position, call) in turn.calls.iter().enumerate().rev() {
            to_come.entry(call.node).or_default().push(position);
        }
        Self {
            turn: turn.clone(),
            to_come,
            notes_inputs,
            made: Vec::new(),
        }
    }

    /// The recorded calls that have not been made, in their order.
    pub fn left_out(&self) -> impl Iterator<Item = &Call> {
        let mut positions = Vec::from_iter(self.to_come.values().flatten().copied());
        sort(&mut positions);
        positions.into_iter().map(|it| &self.turn.calls[it])
    }

    fn take(&mut self, node: Option<NodeId>, method: Method) -> Result<usize, Option<Method>> {
        let to_come = node
            .and_then(|node| self.to_come.get_mut(&node))
            .ok_or(None)?;
        let next = self.turn.calls[*to_come.last().ok_or(None)?].method;
        to_come.pop_if(|_| next == method).ok_or(Some(next))
    }
}

pub(super) struct Player {
    pub node: NodeId,
    pub scope: ScopeId,
    /// Those of the recorded node.
    pub children: Vec<NodeId>,
    pub ports: Arc<[BoundPort]>,
    pub pairing: Arc<Pairing>,
    pub calls: Arc<Mutex<Calls>>,
}

impl Player {
    fn play(&self, method: Method, was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let mut calls = lock(&self.calls);
        let call = calls.take(self.pairing.recorded[self.node.index()], method);
        let ports = self.ports.iter().filter(|_| calls.notes_inputs);
        let made = Made {
            node: self.node,
            method,
            was,
            call,
            inputs: ports.map(|port| input(port, cx)).collect(),
            answers: Vec::new(),
        };
        let (turn, number) = (calls.turn.clone(), calls.made.len());
        calls.made.push(made);
        drop(calls);
        let call = match call {
            Ok(position) => &turn.calls[position],
            Err(_) if method == Method::Tick => return Err(no_answer()),
            Err(_) => return Ok(Status::Success),
        };
        let mut child_fault = None;
        for effect in &call.effects {
            match effect {
                Effect::Write(written) => {
                    let scope = self.pairing.scopes[written.scope.index()];
                    cx.repeat_write(scope.unwrap_or(self.scope), written)?;
                }
                Effect::TickChild(child) => {
                    let answer = self.child(*child, children)?.tick(cx);
                    lock(&self.calls).made[number]
                        .answers
                        .push(answer.as_ref().ok().copied());
                    child_fault = answer.err().or(child_fault);
                }
                Effect::ResetChild(child) => {
                    child_fault = self
                        .child(*child, children)?
                        .reset(cx)
                        .err()
                        .or(child_fault);
                }
                Effect::DisregardChild(child) => self.child(*child, children)?.disregard_failure(),
                Effect::Cycles(count) => _ = (0..*count).all(|_| cx.may_cycle()),
            }
        }
        match &call.answer {
            Answer::Status(status) => Ok(*status),
            Answer::Reason(reason) => cx.fail(reason),
            Answer::Stopped(reason) => Err(Stop::failure(&**reason)),
            Answer::Fault(message, node) => Err(match child_fault.filter(|_| node.is_some()) {
                Some(fault) => fault,
                None => Stop::fault(&**message)
                    .caused_by(node.and_then(|it| self.pairing.own[it.index()])),
            }),
            // Unwinding skips steps that a fault takes. This prints nothing.
            Answer::Panic(message) => resume_unwind(Box::new(
                message.trim_start_matches("panicked: ").to_owned(),
            )),
        }
    }

    fn child<'a>(&self, recorded: NodeId, children: &'a mut [Node]) -> Result<&'a mut Node, Stop> {
        let position = self.children.binary_search(&recorded).ok();
        position
            .and_then(|it| children.get_mut(it))
            .ok_or_else(no_answer)
    }
}

fn no_answer() -> Stop {
    Stop::fault("the recording does not say what it would have done")
}

fn input(port: &BoundPort, cx: &Cx) -> Option<Value> {
    match &port.bound {
        _ if port.direction == Direction::Output => None,
        Bound::Key(key) => cx.blackboard().stored(*key).cloned(),
        Bound::Literal(value) => Some(value.clone()),
    }
}

impl Behavior for Player {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        visitor.refuse();
    }

    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        self.play(Method::Tick, was, children, cx)
    }

    fn halt(&mut self, children: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        self.play(Method::Halt, State::Running, children, cx)
            .map(drop)
    }

    fn pause(&mut self, cx: &mut Cx) {
        // The recorded pause could return nothing either.
        let _ = self.play(Method::Pause, State::Running, &mut [], cx);
    }
}
