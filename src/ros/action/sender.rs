//! What an action leaf needs of its client. ROS provides one kind, and a simulation another.

use std::{sync::Arc, task::Waker};

use super::goal::{GoalId, GoalOptions, Progress, Timeouts, Verdict};
use crate::{
    engine::{GoalEnd, User},
    value::Value,
};

/// Sends goals to one server, and has the goal machine follow each to its end.
pub(crate) trait GoalSender: Clone + Send + 'static {
    type Goal: SentGoal;

    /// The action's full name, after remapping.
    fn name(&self) -> &str;

    /// A sentence about the servers of this name, if they may be why a goal has ended so.
    fn hint(&self, _verdict: Verdict) -> Option<String> {
        None
    }

    /// Whether a goal that it sent may still run, and has to be looked up after a restart.
    fn may_run(&self, _id: GoalId) -> bool {
        false
    }

    /// The timeouts of a goal that has none of its own.
    fn timeouts(&self) -> Timeouts;

    /// Sends `goal` as soon as its options and the server allow. The goal `in_place_of` is left for
    /// the server to preempt. `waker` is woken by the verdict.
    fn send(
        &self,
        goal: Value,
        options: GoalOptions,
        in_place_of: Option<Self::Goal>,
        waker: &Waker,
    ) -> Self::Goal;

    /// Takes up the goal of a restored leaf, if it can. Otherwise that leaf starts again.
    fn follow(&self, _id: GoalId) -> Option<Self::Goal> {
        None
    }

    /// Takes up a goal from before a restart, if it can. Otherwise its leaf starts again.
    fn recover(&self, _goal: EarlierGoal) -> Option<Self::Goal> {
        None
    }
}

/// What was saved of a goal for a restart.
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "only the node is restarted")
)]
pub(crate) struct EarlierGoal {
    pub id: GoalId,
    pub options: GoalOptions,
    pub progress: Progress,
    /// With the result, if it had ended and its leaf had not been ticked since.
    pub verdict: Option<Verdict>,
    pub result: Option<Value>,
}

/// A leaf's interest in one goal. Dropping it before the verdict cancels the goal.
pub(crate) trait SentGoal: Send {
    fn id(&self) -> GoalId;

    /// Keeps the resources of `user` taken for as long as the goal may run. Then it wakes the tree.
    fn hold(&self, user: &Arc<User>);

    /// Takes what has been heard since the last call.
    fn collect(&mut self) -> News;

    /// The verdict and the result that have not been collected.
    fn peek(&self) -> (Option<Verdict>, Option<Value>) {
        (None, None)
    }

    /// The leaf of a recovered goal is ticked or halted for the first time.
    fn rejoin(&mut self, _waker: &Waker) {}

    /// Cancels the goal and goes on waiting for its verdict. False if that is already in.
    fn interrupt(&self) -> bool;

    /// A way to learn how it ends, which does not keep it from being cancelled.
    fn end(&self) -> GoalEnd;
}

/// What has been heard of a goal.
#[derive(Default)]
pub(crate) struct News {
    pub is_accepted: bool,
    /// Whether the server seems not to run the goal, so that another is to take its place.
    pub is_overlooked: bool,
    /// The newest, if it has not been collected.
    pub feedback: Option<Value>,
    pub verdict: Option<Verdict>,
    pub result: Option<Value>,
}
