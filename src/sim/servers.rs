//! Action servers that do as they are told, behind the real goal machine.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    engine::{NodeId, User},
    ros::{
        GoalId, Timeouts,
        action::{
            goal::{
                CancelAnswer, Effect, GoalOptions, GoalStatus, GoalTracker, Heard, Presence,
                Verdict,
            },
            sender::News,
        },
    },
    value::{Exact, Value},
};

/// Every server is there, accepts every goal and every cancel, and answers at once.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Servers {
    now: Duration,
    /// Makes each id differ from all before it. A proof does without, so that its states can repeat.
    goals_submitted: Option<u64>,
    /// The goal that each leaf waits for, in order of leaves. A proof copies these for each state.
    awaited: Vec<(NodeId, GoalId)>,
    /// In order of names.
    trackers: Vec<(Arc<str>, GoalTracker)>,
    goals: BTreeMap<GoalId, Goal>,
    /// What each leaf has yet to collect.
    unread: BTreeMap<GoalId, Unread>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Goal {
    leaf: NodeId,
    server: Arc<str>,
    progress: Progress,
    cancel_duration: Duration,
    user: Option<Arc<User>>,
    /// Only in a proof: whether a Cancel leaf has asked for its end.
    is_called_off: bool,
}

/// A goal as its server sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Progress {
    Unsent,
    Executing { since: Duration },
    Canceling { until: Duration },
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Unread {
    is_accepted: bool,
    feedback: Option<Exact>,
    verdict: Option<Verdict>,
    result: Option<Exact>,
}

impl Servers {
    pub fn with_unique_ids() -> Self {
        Self {
            goals_submitted: Some(0),
            ..Self::default()
        }
    }

    pub fn goal_of(&self, leaf: NodeId) -> Option<GoalId> {
        Some(self.awaited[self.place_of_leaf(leaf).ok()?].1)
    }

    fn place_of_leaf(&self, leaf: NodeId) -> Result<usize, usize> {
        self.awaited.binary_search_by_key(&leaf, |it| it.0)
    }

    fn place_of_server(&self, server: &str) -> Result<usize, usize> {
        self.trackers.binary_search_by_key(&server, |it| &it.0)
    }

    pub fn set_goal_of(&mut self, leaf: NodeId, id: GoalId) {
        match self.place_of_leaf(leaf) {
            Ok(place) => self.awaited[place].1 = id,
            Err(place) => self.awaited.insert(place, (leaf, id)),
        }
    }

    /// Has the goal keep the resources of `user` taken until it ends.
    pub fn set_user(&mut self, id: GoalId, user: &Arc<User>) {
        if let Some(goal) = self.goals.get_mut(&id) {
            goal.user = Some(user.clone());
        }
    }

    pub fn users(&self) -> impl Iterator<Item = &Arc<User>> {
        self.goals.values().filter_map(|goal| goal.user.as_ref())
    }

    /// Ends the cancelled goals of these leaves.
    pub fn end_cancels_of(&mut self, leaves: &[NodeId]) {
        let own = self
            .canceling()
            .filter(|(id, _)| leaves.contains(&self.goals[id].leaf));
        for (id, _) in own.collect::<Vec<_>>() {
            self.end(id, GoalStatus::Canceled, None);
        }
        self.clear_held();
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn submit(
        &mut self,
        leaf: NodeId,
        server: &Arc<str>,
        options: GoalOptions,
        in_place_of: Option<GoalId>,
    ) -> GoalId {
        self.goals_submitted
            .iter_mut()
            .for_each(|count| *count += 1);
        let numbered = |number: u64| (u128::from(leaf.0) << 64 | u128::from(number)).to_be_bytes();
        let mut number = self.goals_submitted.unwrap_or(1);
        while self.goals.contains_key(&numbered(number))
            || self.unread.contains_key(&numbered(number))
        {
            number += 1;
        }
        let id = numbered(number);
        let goal = Goal {
            leaf,
            server: server.clone(),
            progress: Progress::Unsent,
            cancel_duration: Duration::ZERO,
            user: None,
            is_called_off: false,
        };
        self.goals.insert(id, goal);
        self.unread.insert(id, Unread::default());
        if let Err(place) = self.place_of_server(server) {
            let mut tracker = GoalTracker::default();
            tracker.see_server(Presence::Ready);
            self.trackers.insert(place, (server.clone(), tracker));
        }
        self.with_tracker(id, |tracker| match in_place_of {
            Some(old) => tracker.replace(old, id, options),
            None => tracker.submit(id, options),
        });
        if let Some(old) = in_place_of {
            self.unread.remove(&old);
            self.end(old, GoalStatus::Aborted, None);
        }
        id
    }

    /// The leaf lets go of its goal.
    pub fn release(&mut self, leaf: NodeId, id: GoalId) {
        if let Ok(place) = self.awaited.binary_search(&(leaf, id)) {
            self.awaited.remove(place);
        }
        self.unread.remove(&id);
        self.with_tracker(id, |tracker| tracker.release(id));
    }

    /// Cancels a goal whose leaf goes on waiting. False if the verdict is already in.
    pub fn interrupt(&mut self, id: GoalId) -> bool {
        let is_running = (self.unread.get(&id)).is_some_and(|unread| unread.verdict.is_none());
        self.with_tracker(id, |tracker| tracker.interrupt(id));
        is_running
    }

    pub fn collect(&mut self, id: GoalId) -> News {
        let unread = self.unread.get_mut(&id).map(std::mem::take);
        let unread = unread.unwrap_or_default();
        News {
            is_overlooked: false,
            is_accepted: unread.is_accepted,
            feedback: unread.feedback.map(|feedback| feedback.0),
            verdict: unread.verdict,
            result: unread.result.map(|result| result.0),
        }
    }

    pub fn has_unread_acceptance(&self, id: GoalId) -> bool {
        self.unread.get(&id).is_some_and(|it| it.is_accepted)
    }

    /// How far a goal has come, unless it is over.
    pub fn progress(&self, id: GoalId) -> Option<Progress> {
        Some(self.goals.get(&id)?.progress)
    }

    /// The goals that are not over, each with the leaf that sent it.
    pub fn goals(&self) -> impl Iterator<Item = (GoalId, NodeId, Progress)> {
        (self.goals.iter()).map(|(id, goal)| (*id, goal.leaf, goal.progress))
    }

    /// Sets how long the goal takes to end once it is cancelled.
    pub fn set_cancel_duration(&mut self, id: GoalId, duration: Duration) {
        if let Some(goal) = self.goals.get_mut(&id) {
            goal.cancel_duration = duration;
        }
    }

    pub fn send_feedback(&mut self, id: GoalId, feedback: Value) {
        if let Some(unread) = self.unread.get_mut(&id) {
            unread.feedback = Some(Exact(feedback));
        }
    }

    /// Ends a goal on its server.
    pub fn end(&mut self, id: GoalId, status: GoalStatus, result: Option<Value>) {
        if let Some(unread) = self.unread.get_mut(&id) {
            unread.result = result.map(Exact);
        }
        self.with_tracker(id, |tracker| tracker.hear(id, Heard::Result(status)));
    }

    /// Has the leaf hear this, however its goal stands.
    pub fn tell(&mut self, id: GoalId, verdict: Verdict, result: Option<Value>) {
        if let Some(unread) = self.unread.get_mut(&id) {
            (unread.verdict, unread.result) = (Some(verdict), result.map(Exact));
        }
    }

    /// Marks the goal that the leaf waits for, if any.
    pub fn call_off(&mut self, leaf: NodeId) {
        if let Some(goal) = self.goal_of(leaf).and_then(|id| self.goals.get_mut(&id)) {
            goal.is_called_off = true;
        }
    }

    pub fn is_called_off(&self, id: GoalId) -> bool {
        self.goals.get(&id).is_some_and(|goal| goal.is_called_off)
    }

    /// When the next cancelled goal ends.
    pub fn next_end(&self) -> Option<Duration> {
        self.canceling().map(|(_, until)| until).min()
    }

    /// Lets time pass, for the servers and for the goal machine's timeouts.
    pub fn move_to(&mut self, now: Duration) {
        let step = now - std::mem::replace(&mut self.now, now);
        // Servers that always answer leave the machine nothing else to time.
        if self.next_end().is_none() {
            return;
        }
        self.with_every_tracker(|tracker| tracker.elapse(step, &Timeouts::default()));
        let over = self.canceling().filter(|(_, until)| *until <= now);
        for (id, _) in over.collect::<Vec<_>>() {
            self.end(id, GoalStatus::Canceled, None);
        }
        self.clear_held();
    }

    /// Sends the goals that have no cancel left to wait for. As in the node, it follows a tick.
    pub fn clear_held(&mut self) {
        if self.goals().any(|(.., it)| it == Progress::Unsent) {
            let all_stopped = self.trackers.iter().all(|(_, it)| it.stopping() == 0);
            self.with_every_tracker(|tracker| tracker.clear_held(all_stopped));
        }
    }

    pub fn is_settled(&self) -> bool {
        self.trackers.iter().all(|(_, it)| it.is_settled())
    }

    fn canceling(&self) -> impl Iterator<Item = (GoalId, Duration)> {
        self.goals().filter_map(|(id, _, progress)| match progress {
            Progress::Canceling { until } => Some((id, until)),
            _ => None,
        })
    }

    fn with_tracker(&mut self, id: GoalId, work: impl FnOnce(&mut GoalTracker)) {
        if let Some(server) = self.goals.get(&id).map(|goal| goal.server.clone()) {
            self.with_tracker_of(&server, work);
        }
    }

    fn with_every_tracker(&mut self, work: impl Fn(&mut GoalTracker)) {
        for server in Vec::from_iter(self.trackers.iter().map(|it| it.0.clone())) {
            self.with_tracker_of(&server, &work);
        }
    }

    /// Works on a tracker, and then plays the server's part in all that follows.
    fn with_tracker_of(&mut self, server: &str, work: impl FnOnce(&mut GoalTracker)) {
        let Ok(place) = self.place_of_server(server) else {
            return;
        };
        let mut tracker = std::mem::take(&mut self.trackers[place].1);
        work(&mut tracker);
        while let Some((id, effect)) = tracker.next_effect() {
            if let Some(answer) = self.carry_out(id, effect) {
                tracker.hear(id, answer);
            }
        }
        match tracker.open() {
            0 => _ = self.trackers.remove(place),
            _ => self.trackers[place].1 = tracker,
        }
    }

    fn carry_out(&mut self, id: GoalId, effect: Effect) -> Option<Heard> {
        let (goal, unread) = (self.goals.get_mut(&id)?, self.unread.get_mut(&id));
        match effect {
            Effect::Send => {
                goal.progress = Progress::Executing { since: self.now };
                return Some(Heard::Acknowledgement { accepted: true });
            }
            Effect::Cancel { .. } if goal.cancel_duration.is_zero() => {
                return Some(Heard::Result(GoalStatus::Canceled));
            }
            Effect::Cancel { once_accepted } => {
                if let Progress::Executing { .. } = goal.progress {
                    let until = self.now.saturating_add(goal.cancel_duration);
                    goal.progress = Progress::Canceling { until };
                }
                let answer = CancelAnswer::Ending;
                return Some(Heard::CancelReply {
                    answer,
                    once_accepted,
                });
            }
            Effect::Accepted => unread?.is_accepted = true,
            Effect::Finish(verdict) => unread?.verdict = Some(verdict),
            Effect::Forget => _ = self.goals.remove(&id),
            _ => {}
        }
        None
    }
}
