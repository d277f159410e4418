//! What happened during a tick. Every view and recording is fed from these.

use std::{fmt, sync::Arc};

use super::{Key, LogLine, NodeId, ScopeId, State};
use crate::value::Value;

/// One thing that happened. Its time is that of the tick.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A node changed state. From RUNNING to IDLE is a halt, unless it returned SKIPPED.
    #[non_exhaustive]
    Transition {
        /// Which node.
        node: NodeId,

        /// Its state before.
        from: State,

        /// Its state now.
        to: State,

        /// Whether it returned SKIPPED.
        skipped: bool,

        /// Why it failed, if it said.
        reason: Option<Arc<str>>,

        /// The node below it that decided its failure, unless it did so itself.
        cause: Option<NodeId>,

        /// What caused its halt, unless that came from outside the tree.
        guard: Option<Arc<HaltCause>>,
    },
    /// An IDLE node was skipped, which changes no state.
    #[non_exhaustive]
    Skipped {
        /// Which node.
        node: NodeId,
    },
    /// A blackboard entry was written, or removed if there is no value.
    #[non_exhaustive]
    Write {
        /// Which entry.
        key: Key,

        /// The blackboard that owns it.
        scope: ScopeId,

        /// Its name there.
        name: Arc<str>,

        /// What it holds now.
        value: Option<Value>,
    },
    /// A leaf's goal changed state, or sent feedback.
    #[non_exhaustive]
    Goal {
        /// Which node.
        node: NodeId,

        /// The goal's UUID.
        id: [u8; 16],

        /// How far it has come.
        state: GoalState,

        /// The feedback, if that is the news.
        feedback: Option<Value>,

        /// The message that is sent, when it is requested.
        goal: Option<Value>,

        /// The result, when it has ended with one.
        result: Option<Value>,
    },
    /// A node went wrong, and the tree is about to be halted.
    #[non_exhaustive]
    Fault {
        /// Which node.
        node: NodeId,
        /// What went wrong.
        message: Arc<str>,
    },
    /// A `Log` node wrote a line.
    #[non_exhaustive]
    Log {
        /// Which node.
        node: NodeId,
        /// What it wrote.
        line: LogLine,
    },
}

impl Event {
    pub(super) fn of_goal(
        node: NodeId,
        id: [u8; 16],
        state: GoalState,
        message: Option<Value>,
    ) -> Self {
        let (goal, feedback, result) = match state {
            GoalState::Requested => (message, None, None),
            GoalState::Succeeded | GoalState::Aborted | GoalState::Canceled => {
                (None, None, message)
            }
            _ => (None, message, None),
        };
        Self::Goal {
            node,
            id,
            state,
            feedback,
            goal,
            result,
        }
    }
}

/// The node whose answer made a parent halt a child, or else that parent.
#[derive(Debug)]
#[non_exhaustive]
pub struct HaltCause {
    /// Which node.
    pub node: NodeId,
    /// The first few entries that it and the nodes inside it read, by name.
    pub read: Vec<(Arc<str>, Value)>,
}

/// Tells how a goal has ended, once it has.
pub(crate) type GoalEnd = Box<dyn Fn() -> Option<GoalState> + Send + Sync>;

/// A goal that its leaf has let go of. It may outlive the tree.
pub(crate) struct StoppingGoal {
    pub(super) node: NodeId,
    pub(super) id: [u8; 16],
    pub(super) end: GoalEnd,
}

impl StoppingGoal {
    /// How many are followed at a time.
    pub const MOST: usize = 4096;

    /// The news of its end, if that has come.
    pub fn end(&self) -> Option<Event> {
        Some(Event::of_goal(self.node, self.id, (self.end)()?, None))
    }
}

/// How far a leaf's goal has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GoalState {
    /// There is no goal yet, and its id is all zeros: the leaf waits for a resource. The feedback
    /// says for whom.
    Waiting,
    /// The leaf has handed it to its client.
    Requested,
    /// The server has it.
    Accepted,
    /// Feedback has come.
    Executing,
    /// The leaf has sent another in its place.
    Replaced,
    /// It has been told to stop.
    Canceling,
    /// The server reached it.
    Succeeded,
    /// The server gave it up.
    Aborted,
    /// It stopped, as someone asked.
    Canceled,
    /// The server refused it.
    Rejected,
    /// It was never sent.
    Unsent,
    /// The server did not answer.
    Unacknowledged,
    /// Its server or its result is gone.
    Lost,
    /// The leaf no longer waits for a resource. As with `Waiting`, the id is all zeros.
    Waited,
}

/// Its name in lower case, as recordings have it.
impl fmt::Display for GoalState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The events that nobody has collected yet.
#[derive(Default)]
pub(super) struct Journal {
    pub is_on: bool,
    pub events: Vec<Event>,
    pub lost: u64,
    /// Within a tick: the node that a halt would now be put down to.
    pub decider: Option<NodeId>,
    pub stopping: Vec<StoppingGoal>,
    /// What each write replaced, after how many of the events. A guard may have read that.
    pub replaced: Vec<(usize, Key, Option<Value>)>,
}

impl Journal {
    /// Room for every node of the largest tree to start, end and be reset in one tick.
    pub const LIMIT: usize = 600_000;

    #[inline]
    pub fn push(&mut self, event: Event) {
        if self.events.len() < Self::LIMIT {
            self.events.push(event);
        } else {
            self.lost += 1;
        }
    }
}
