//! What a run needs in order to go on in another process, whatever nodes it has.

use std::{mem::replace, time::Duration};

use super::{Behavior, Cx, Key, Node, NodeId, State, StateVisitor, Stop, Tick, node::Faulty};

/// How a run came to go on in this process.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Restart {
    /// When it was last ticked before it was saved, counted from 1970.
    pub ticked: Duration,
    /// Whether it waits to be resumed.
    pub is_paused: bool,
    /// How long its first tick waits for the guards to hear from the robot.
    pub patience: Duration,
}

/// What a snapshot for a restart does without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Omission {
    /// It starts again from its beginning.
    Node(NodeId),
    /// It held a Rust value.
    Key(Key),
}

/// Visits the current node's behavior. After a restart, one that could not be saved starts again.
#[inline]
pub(super) fn visit_behavior(behavior: &mut Box<dyn Behavior>, visitor: &mut StateVisitor) {
    let node = Omission::Node(visitor.node);
    if !visitor.if_possible(node, |it| behavior.visit_state(it)) && visitor.is_restoring() {
        wrap(behavior, Role::Unsaved);
    }
}

pub(super) fn wrap(behavior: &mut Box<dyn Behavior>, role: Role) {
    let inner = replace(behavior, Box::new(Faulty(String::new())));
    *behavior = Box::new(Wrapper { inner, role });
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It is as it was built, though its node may be RUNNING.
    Unsaved,
    /// It was unsaved, and has been ticked since.
    Started,
    /// It acts on the world, so its end is worth saving.
    Step,
}

/// Only the nodes of a kept run have one, so no other tick pays for this.
struct Wrapper {
    inner: Box<dyn Behavior>,
    role: Role,
}

impl Behavior for Wrapper {
    fn tick(&mut self, mut was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        if self.role == Role::Unsaved {
            self.role = Role::Started;
            if was == State::Running {
                was = State::Idle;
                // An only child can keep its place, since its parent has no other to begin with.
                if children.len() > 1 {
                    let node = cx.current;
                    Node::reset_all(children, cx)?;
                    cx.current = node;
                }
            }
        }
        let outcome = self.inner.tick(was, children, cx);
        let has_ended = !was.is_done() && !outcome.as_ref().is_ok_and(|it| !it.is_done());
        cx.has_stepped |= has_ended && self.role == Role::Step;
        outcome
    }

    fn prepare(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.inner.prepare(cx)
    }

    fn catch_up(&mut self, cx: &mut Cx) -> bool {
        self.inner.catch_up(cx)
    }

    fn halt(&mut self, children: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        match self.role {
            Role::Unsaved => Ok(()),
            _ => self.inner.halt(children, cx),
        }
    }

    fn rewind(&mut self) {
        self.inner.rewind();
    }

    fn pause(&mut self, cx: &mut Cx) {
        if self.role != Role::Unsaved {
            self.inner.pause(cx);
        }
    }

    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        match self.role {
            Role::Unsaved => visitor.refuse(),
            _ => self.inner.visit_state(visitor),
        }
    }
}
