//! A goal's way: it waits, then starts a tree or takes over the running one, and then it stops.

use std::time::Instant;

use super::{
    Navigator, Runs,
    goal::{Goal, TreeError},
    message,
    trees::Loaded,
};
use crate::{
    engine::Tree,
    ros::{GoalId, log::log_info},
    runtime::Ending,
    server::driver::{FirstTick, Phase, discard},
};

/// The newest goal that has not begun.
pub(super) struct Waiting {
    goal: Goal,
    since: Instant,
    is_loading: bool,
}

impl Navigator {
    /// Takes a goal that has been accepted.
    pub(super) fn admit(&mut self, runs: &mut Runs, goal: Goal) {
        if let Some(obstacle) = self.obstacle_to(&goal) {
            return goal.abort(runs.logger(), 0, &obstacle);
        }
        let waiting = Waiting {
            goal,
            since: Instant::now(),
            is_loading: false,
        };
        if let Some(older) = self.waiting.replace(waiting) {
            older.goal.give_way();
        }
        self.proceed(runs);
    }

    /// Takes the waiting goal as far as it can go, and waits for TF if that is in its way.
    pub(super) fn proceed(&mut self, runs: &mut Runs) {
        if !self.advance(runs) {
            runs.loop_handle().poll_until(Self::advance);
        }
    }

    fn obstacle_to(&self, goal: &Goal) -> Option<String> {
        let waiting = self.waiting.as_ref().map(|waiting| &waiting.goal);
        let other = self.running.as_ref().or(waiting)?;
        if other.kind != goal.kind {
            return Some(format!("{} is busy", other.kind.action_name()));
        }
        let trees = &self.setup.as_ref()?.server(goal.kind)?.trees;
        let running = trees.file(&self.running.as_ref()?.behavior_tree);
        (running != trees.file(&goal.behavior_tree))
            .then(|| format!("another tree, {running}, is running; cancel its goal first"))
    }

    /// Returns false while TF is waited for.
    fn advance(&mut self, runs: &mut Runs) -> bool {
        let waiting = self.waiting.as_mut().filter(|waiting| !waiting.is_loading);
        let Some((waiting, setup)) = waiting.zip(self.setup.as_ref()) else {
            return true;
        };
        if let Err(problem) = waiting.goal.locate(&setup.robot) {
            let is_too_early =
                setup.robot.pose().is_err() && setup.robot.is_discovering_transforms();
            if is_too_early || waiting.since.elapsed() < setup.transform_tolerance {
                return false;
            }
            if let Some(waiting) = self.waiting.take() {
                waiting.goal.refuse(runs.logger(), "TF_ERROR", &problem);
            }
        } else if runs.phase() == Phase::Running {
            self.preempt(runs);
        } else if runs.phase() == Phase::Idle
            && let Some(server) = setup.server(waiting.goal.kind)
        {
            waiting.is_loading = true;
            let (id, load) = (
                waiting.goal.handle.id(),
                server.trees.load(&waiting.goal.behavior_tree),
            );
            runs.build(load, move |this, runs, loaded| this.start(runs, id, loaded));
        }
        true
    }

    fn start(&mut self, runs: &mut Runs, id: GoalId, loaded: Result<Loaded, String>) {
        let Some(Waiting { goal, .. }) = self.take_waiting(id) else {
            return discard(loaded);
        };
        let server = self.setup.as_mut().and_then(|it| it.server_mut(goal.kind));
        let tree = match (loaded, server) {
            (Ok(loaded), Some(server)) => {
                let mut tree = server.trees.adopt(loaded, runs.logger());
                server.blackboard.prepare(&mut tree);
                server.blackboard.aim_at(&goal, &mut tree);
                self.relay.direct_to(&server.observers);
                tree
            }
            (Ok(loaded), None) => return discard(loaded),
            (Err(problem), _) => {
                return goal.refuse(runs.logger(), "FAILED_TO_LOAD_BEHAVIOR_TREE", &problem);
            }
        };
        self.preemption.forget();
        self.begin(runs, goal);
        runs.start(tree, FirstTick::AtOnce);
    }

    /// The tree goes on unhalted, so the robot does not stop.
    fn preempt(&mut self, runs: &mut Runs) {
        let Some(Waiting { goal, .. }) = self.waiting.take() else {
            return;
        };
        let server = self.setup.as_ref().and_then(|it| it.server(goal.kind));
        if let Some((server, tree)) = server.zip(runs.tree()) {
            server.blackboard.aim_at(&goal, tree);
        }
        if let Some(older) = self.running.take() {
            self.preemption.note(goal.has_same_places_as(&older));
            older.give_way();
        }
        self.begin(runs, goal);
        runs.wake();
    }

    fn begin(&mut self, runs: &Runs, mut goal: Goal) {
        log_info!(runs.logger(), "navigating {}", goal.describe());
        goal.began
            .get_or_insert(message::now(runs.ros().node_clock()));
        self.running = Some(goal);
    }

    pub(super) fn cancel(&mut self, runs: &mut Runs, id: GoalId) {
        if let Some(waiting) = self.take_waiting(id) {
            waiting.goal.cancel(runs.logger(), 0);
        } else if (self.running.as_ref()).is_some_and(|goal| goal.handle.id() == id) {
            runs.halt();
        }
    }

    pub(super) fn drop_waiting_goal(&mut self, runs: &Runs, reason: &str) {
        if let Some(waiting) = self.waiting.take() {
            waiting.goal.abort(runs.logger(), 0, reason);
        }
    }

    pub(super) fn end_navigation(&mut self, runs: &mut Runs, ending: &Ending, tree: &Tree) {
        let Some(mut goal) = self.running.take() else {
            return;
        };
        let mut error = TreeError::default();
        if let Some(server) = self.setup.as_mut().and_then(|it| it.server_mut(goal.kind)) {
            let is_own = |key: &str| self.preemption.is_written_for_goal(key);
            error = server.blackboard.error(tree, is_own);
            goal.statuses = server.blackboard.statuses(&goal, tree);
            server.blackboard.keep(tree);
        }
        if !matches!(ending, Ending::Succeeded) || !self.preemption.has_followed_old_path() {
            self.stopping = Some((goal, error));
        } else if self.waiting.is_some() {
            goal.give_way();
        } else {
            let why = "the robot has come to the end of an earlier goal's path";
            log_info!(runs.logger(), "{why}; starting the tree again");
            self.admit(runs, goal);
        }
    }

    fn take_waiting(&mut self, id: GoalId) -> Option<Waiting> {
        (self.waiting).take_if(|waiting| waiting.goal.handle.id() == id)
    }
}
