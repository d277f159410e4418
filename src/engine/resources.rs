//! `_uses`: leaves that name the same resource take turns.
//!
//! A leaf asks for all its names at once, and gets them when no leaf that asked before it wants one
//! of them. So the first in line can always go, and no two can wait for each other.

use std::{fmt, sync::Arc};

use foldhash::HashMap;

use super::{
    Behavior, Cx, GoalState, Node, NodeId, Saveable, State, StateVisitor, Status, Stop, Tick,
};
use crate::value::Value;

/// A leaf, and the resources that it names.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct User {
    /// As a log would name it.
    pub leaf: String,
    pub names: Box<[Arc<str>]>,
}

impl User {
    /// A name that both use.
    pub fn shared_with(&self, other: &Self) -> Option<&str> {
        let mut names = self.names.iter();
        names
            .find(|name| other.names.contains(name))
            .map(|it| &**it)
    }
}

/// The goals that may still run. They outlive their leaves, and even their tree.
pub(crate) trait ActiveGoals: Send + Sync {
    /// The sender of such a goal that shares a name with `user`.
    fn rival_of(&self, user: &User) -> Option<Arc<User>>;
}

/// A leaf that cannot start yet, and whom it waits for.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Wait {
    user: Arc<User>,
    rival: Arc<User>,
    reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    Holds,
    AskedFirst,
    IsStopping,
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.user.shared_with(&self.rival).unwrap_or_default();
        let (leaf, rival) = (&self.user.leaf, &self.rival.leaf);
        match self.reason {
            Reason::Holds => write!(f, "{leaf} waits for `{name}`, which {rival} holds"),
            Reason::AskedFirst => write!(f, "{leaf} waits for `{name}`, behind {rival}"),
            Reason::IsStopping => {
                write!(
                    f,
                    "{leaf} waits for `{name}`, until the goal of {rival} has ended"
                )
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Resources {
    users: HashMap<NodeId, Arc<User>>,
    /// The leaves that hold their names or wait for them, in the order in which they asked.
    line: Vec<Claim>,
    pub(super) goals: Option<Arc<dyn ActiveGoals>>,
}

#[derive(Default)]
struct Claim {
    node: u32,
    is_granted: bool,
    /// As observers were last told.
    wait: Option<Wait>,
}

impl Saveable for Claim {
    crate::state! { saved: node, is_granted; caches: wait; }
}

impl Saveable for Resources {
    crate::state! { saved: line; settings: users, goals; }
}

impl Resources {
    /// Makes `leaf` wait for its turn before each run. One that `keeps_result` does nothing when it
    /// is ticked after its end.
    pub fn guard(
        &mut self,
        node: NodeId,
        user: User,
        leaf: Box<dyn Behavior>,
        keeps_result: bool,
    ) -> Box<dyn Behavior> {
        self.users.insert(node, Arc::new(user));
        Box::new(TakingTurns { leaf, keeps_result })
    }

    pub fn user(&self, node: NodeId) -> Option<&Arc<User>> {
        self.users.get(&node)
    }

    #[cfg(feature = "ros")]
    pub fn waits(&self) -> impl Iterator<Item = &Wait> + Clone {
        self.line.iter().filter_map(|claim| claim.wait.as_ref())
    }

    pub fn is_waiting(&self, node: NodeId) -> bool {
        self.place_of(node)
            .is_some_and(|place| !self.line[place].is_granted)
    }

    fn place_of(&self, node: NodeId) -> Option<usize> {
        self.line.iter().position(|claim| claim.node == node.0)
    }

    fn rivals<'a>(
        &'a self,
        user: &'a User,
        among: &'a [Claim],
    ) -> impl Iterator<Item = (&'a Claim, &'a Arc<User>)> {
        let users = among
            .iter()
            .filter_map(|it| Some((it, self.user(NodeId(it.node))?)));
        users.filter(|(_, other)| user.shared_with(other).is_some())
    }

    fn wait_at(&self, place: usize) -> Option<Wait> {
        let user = self.user(NodeId(self.line[place].node))?;
        let (rival, reason) = match self.rivals(user, &self.line[..place]).next() {
            Some((claim, rival)) if claim.is_granted => (rival.clone(), Reason::Holds),
            Some((_, rival)) => (rival.clone(), Reason::AskedFirst),
            None => (self.goals.as_ref()?.rival_of(user)?, Reason::IsStopping),
        };
        Some(Wait {
            user: user.clone(),
            rival,
            reason,
        })
    }
}

pub(super) struct TakingTurns {
    pub leaf: Box<dyn Behavior>,
    keeps_result: bool,
}

/// Tells whether the current leaf's turn has come.
fn ask(place: usize, cx: &mut Cx) -> bool {
    let wait = cx.resources.wait_at(place);
    let claim = &mut cx.resources.line[place];
    claim.is_granted = wait.is_none();
    if claim.wait != wait {
        claim.wait.clone_from(&wait);
        if let Some(wait) = wait.as_ref().filter(|_| cx.is_observed()) {
            let why = Value::from(&*wait.to_string());
            cx.report_goal([0; 16], GoalState::Waiting, Some(&why));
        } else {
            cx.report_goal([0; 16], GoalState::Waited, None);
        }
    }
    wait.is_none()
}

/// Leaves the line, and tells whether the leaf had had its turn.
fn leave(node: NodeId, cx: &mut Cx) -> bool {
    let resources = &mut cx.resources;
    let Some(place) = resources.place_of(node) else {
        return false;
    };
    let claim = resources.line.remove(place);
    let behind = &resources.line[place..];
    let is_awaited =
        (resources.user(node)).is_some_and(|it| resources.rivals(it, behind).next().is_some());
    if is_awaited {
        cx.wake_at(cx.now);
    }
    if claim.wait.is_some() {
        cx.report_goal([0; 16], GoalState::Waited, None);
    }
    claim.is_granted
}

impl Behavior for TakingTurns {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        super::restart::visit_behavior(&mut self.leaf, visitor);
    }

    fn catch_up(&mut self, cx: &mut Cx) -> bool {
        self.leaf.catch_up(cx)
    }

    fn tick(&mut self, mut was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        if was.is_done() && self.keeps_result {
            return self.leaf.tick(was, children, cx);
        }
        let node = cx.current;
        let place = cx.resources.place_of(node).unwrap_or_else(|| {
            let line = &mut cx.resources.line;
            line.push(Claim {
                node: node.0,
                ..Claim::default()
            });
            line.len() - 1
        });
        if !cx.resources.line[place].is_granted {
            if !ask(place, cx) {
                return Ok(Status::Running);
            }
            was = State::Idle;
        }
        let outcome = self.leaf.tick(was, children, cx);
        // After a fault comes a halt, which has to reach the leaf.
        let goes_on = outcome
            .as_ref()
            .map_or_else(|stop| stop.0.is_fault, |it| *it == Status::Running);
        if !goes_on {
            leave(node, cx);
        }
        outcome
    }

    fn halt(&mut self, children: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        match leave(cx.current, cx) {
            true => self.leaf.halt(children, cx),
            false => Ok(()),
        }
    }

    fn prepare(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.leaf.prepare(cx)
    }

    fn rewind(&mut self) {
        self.leaf.rewind();
    }

    fn pause(&mut self, cx: &mut Cx) {
        if !cx.resources.is_waiting(cx.current) {
            self.leaf.pause(cx);
        }
    }
}
