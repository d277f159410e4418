//! One action server's tracker, joined to its endpoints.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use indexmap::IndexMap;
use rclrs::Logger;
use uuid::Uuid;

use super::ClientRef;
use super::endpoints::ActionEndpoints;
use super::handle::GoalUpdates;
use super::overlooking::Overlooking;
use super::servers::Servers;
use crate::engine::GoalState;
use crate::ros::action::goal::{
    Effect, GoalId, GoalOptions, GoalStatus, GoalTracker, Heard, Presence, Trouble, Verdict,
};
use crate::ros::action::protocol::ANY_GOAL;
use crate::ros::action::sender::EarlierGoal;
use crate::ros::node::{Worker, graph};
use crate::ros::{
    ActionType, Call, Guardian, Ros, RosError, Timeouts, lock,
    log::{log_info, log_warn},
};
use crate::value::Value;

/// How long a server that was found ready is taken to be so. Asking the graph takes its locks.
const READY_FOR: Duration = Duration::from_millis(100);
/// The same while its goals merely run. A change of the graph cuts this short.
const RUNNING_FOR: Duration = Duration::from_secs(1);

/// How many of a goal's repeated requests can still be answered, besides its first of each kind.
const OPEN_REPEATS: usize = 16;

/// How many ended goals are still known for ours, should a second server show one as running.
const REMEMBERED: usize = 256;

/// How late a second server may be noticed, after it has got its first goal.
const SURVEY_LAG: Duration = Duration::from_secs(1);

pub(super) struct ActionClient {
    pub tracker: GoalTracker,
    pub endpoints: ActionEndpoints,
    /// As of the last change of the graph.
    pub has_server: bool,
    pub servers: Servers,
    pub guardian: Option<Arc<Guardian>>,
    action: &'static ActionType,
    /// Every [`ClientHandle`](super::ClientHandle) holds a clone.
    name: Arc<Arc<str>>,
    reference: ClientRef,
    logger: Logger,
    goals: HashMap<GoalId, TrackedGoal>,
    /// Oldest first, each with the time of its end.
    ended: VecDeque<(GoalId, Instant)>,
    /// The last status message, until the first goal is sent. It may be all that is left of a goal
    /// from before a restart.
    first_statuses: Option<Vec<(GoalId, i8)>>,
    overlooking: Option<Overlooking>,
    server_count: usize,
    last_look: Instant,
    last_step: Instant,
}

/// What is kept for a goal while the tracker follows it.
struct TrackedGoal {
    /// Until it is sent.
    goal: Option<Value>,
    /// `None` if no leaf sent it.
    updates: Option<Arc<Mutex<GoalUpdates>>>,
    submitted: Option<Instant>,
    result: Option<Value>,
    calls: Vec<Call>,
    was_reported: bool,
    was_overlooked: bool,
    /// Whether it was stopped ahead of a halt, which its leaf has yet to hear of.
    is_interrupted: bool,
    /// How it would have ended, if no more were heard of it.
    end: GoalState,
}

impl TrackedGoal {
    fn new(end: GoalState) -> Self {
        Self {
            goal: None,
            updates: None,
            submitted: None,
            result: None,
            calls: Vec::new(),
            was_reported: false,
            was_overlooked: false,
            is_interrupted: false,
            end,
        }
    }

    fn tell_leaf(&self, tell: impl FnOnce(&mut GoalUpdates)) {
        if let Some(updates) = &self.updates {
            tell(&mut lock(updates));
        }
    }
}

impl ActionClient {
    pub(super) fn new(
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
        reference: ClientRef,
        later: Option<Worker>,
    ) -> Result<Self, RosError> {
        let (for_status, for_feedback) = (reference.clone(), reference.clone());
        let on_status = move |list: &[(GoalId, i8)]| {
            for_status.visit(|client| client.hear_statuses(list));
        };
        let on_feedback = move |id, read: &dyn Fn() -> Value| {
            // Feedback may be large, so it is read outside the lock.
            let is_awaited = for_feedback.peek(|client| client.tracker.is_awaited(id));
            let feedback = (is_awaited == Some(true)).then(read);
            for_feedback.visit(|client| client.hear_feedback(id, feedback));
        };
        Ok(Self {
            tracker: GoalTracker::default(),
            endpoints: ActionEndpoints::new(ros, name, action, later, on_status, on_feedback)?,
            has_server: false,
            guardian: None,
            action,
            name: Arc::new(name.into()),
            reference,
            logger: ros.node().logger().clone(),
            goals: HashMap::default(),
            servers: Servers::default(),
            ended: VecDeque::new(),
            first_statuses: Some(Vec::new()),
            overlooking: Overlooking::of(action.name()),
            server_count: 0,
            last_look: Instant::now(),
            last_step: Instant::now(),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn action(&self) -> &'static ActionType {
        self.action
    }

    pub(super) fn share(&self) -> Arc<Arc<str>> {
        self.name.clone()
    }

    /// Whether a leaf or a goal uses it.
    pub(super) fn is_needed(&self) -> bool {
        Arc::strong_count(&self.name) > 1 || self.tracker.open() > 0
    }

    pub(super) fn submit(
        &mut self,
        id: GoalId,
        goal: Value,
        options: GoalOptions,
        replaced: Option<GoalId>,
        updates: Arc<Mutex<GoalUpdates>>,
    ) {
        let now = Instant::now();
        self.look_for_server(now, READY_FOR);
        if self.tracker.open() == 0 {
            self.last_step = now;
        }
        let tracked = TrackedGoal {
            goal: Some(goal),
            updates: Some(updates),
            submitted: Some(now),
            ..TrackedGoal::new(GoalState::Unsent)
        };
        // A server that is only slow would otherwise get the same goal again and again.
        let is_second_try = replaced
            .and_then(|old| self.goals.get(&old))
            .is_some_and(|old| old.was_overlooked);
        let overlooking = self.overlooking.as_ref().filter(|_| !is_second_try);
        let risk = overlooking.and_then(|it| it.risk(now, self.tracker.open() > 0));
        self.goals.insert(id, tracked);
        self.first_statuses = None;
        match replaced {
            Some(old) => self.tracker.replace(old, id, options),
            None => self.tracker.submit(id, options),
        }
        if let Some(wait) = risk {
            self.tracker.expect_activity(id, wait);
        }
    }

    /// Looks a leaf's goal from before a restart up. False if it is being followed already.
    pub(super) fn recover(&mut self, goal: &EarlierGoal, updates: Arc<Mutex<GoalUpdates>>) -> bool {
        let (id, now) = (goal.id, Instant::now());
        self.look_for_server(now, READY_FOR);
        if self.tracker.open() == 0 {
            self.last_step = now;
        }
        if !self.tracker.recover(id, goal.options, goal.progress) {
            return false;
        }
        (self.guardian.iter()).for_each(|it| it.add_goal(id, &self.name));
        let tracked = TrackedGoal {
            updates: Some(updates),
            submitted: Some(now),
            ..TrackedGoal::new(GoalState::Lost)
        };
        self.goals.insert(id, tracked);
        if let Some(&(_, code)) = self.first_statuses.iter().flatten().find(|it| it.0 == id) {
            self.note_status(id, GoalStatus::from_code(code));
            (self.tracker).hear(id, Heard::Status(GoalStatus::from_code(code)));
        }
        true
    }

    /// Sees a goal that no leaf waits for to its end.
    pub(super) fn follow(&mut self, id: GoalId, status: GoalStatus) {
        if self.tracker.open() == 0 {
            self.last_step = Instant::now();
        }
        if self.tracker.follow(id, status) {
            self.goals.insert(id, TrackedGoal::new(GoalState::Lost));
        }
    }

    /// Asks the server, once, to cancel every client's goals up to a ROS time in nanoseconds.
    pub(super) fn cancel_until(
        &mut self,
        time: i64,
        on_reply: impl FnOnce() + Send + 'static,
    ) -> Result<Call, RosError> {
        self.tracker.cancel_all();
        let home = self.reference.clone();
        self.endpoints.cancel(ANY_GOAL, time, move |reply| {
            home.visit(|client| {
                for &id in &reply.canceling {
                    client.follow(id, GoalStatus::Canceling);
                }
            });
            on_reply();
        })
    }

    /// Stops every goal while a halt waits for a tick. To the rest of that tick, such a goal has
    /// neither succeeded nor failed.
    pub(super) fn interrupt_all(&mut self) {
        (self.goals.values_mut()).for_each(|tracked| tracked.is_interrupted = true);
        self.tracker.cancel_all();
    }

    /// Takes a new survey of the graph.
    pub(super) fn see_servers(&mut self, servers: Servers) {
        servers.report(&self.servers, &self.name, &self.logger);
        let is_newly_doubled = servers.is_doubled() && !self.servers.is_doubled();
        self.tracker.set_doubled(servers.is_doubled());
        self.servers = servers;
        if self.tracker.open() > 0 {
            self.look_for_server(Instant::now(), Duration::ZERO);
        }
        let just_ended =
            |(_, end): &&(GoalId, Instant)| is_newly_doubled && end.elapsed() < SURVEY_LAG;
        let just_ended: Vec<_> = self
            .ended
            .iter()
            .filter(just_ended)
            .map(|(id, _)| *id)
            .collect();
        for id in just_ended {
            self.follow(id, GoalStatus::Active);
        }
    }

    /// Whether a goal waits to be sent or to stop, so that a moment's delay would show.
    pub(super) fn is_in_a_hurry(&self) -> bool {
        self.tracker.stopping() > 0 || self.tracker.open() > self.tracker.in_flight()
    }

    /// Keeps the time since a slow step from counting against a wait that has just begun.
    pub(super) fn forget_time_before(&mut self, time: Instant) {
        self.last_step = self.last_step.max(time);
    }

    pub(super) fn elapse(&mut self, now: Instant, defaults: &Timeouts) {
        let trusted_for = if self.is_in_a_hurry() {
            READY_FOR
        } else {
            RUNNING_FOR
        };
        self.look_for_server(now, trusted_for);
        if self.endpoints.is_being_made() {
            // The server is not to blame for this wait.
            return self.forget_time_before(now);
        }
        if self.endpoints.tend(self.tracker.open() * OPEN_REPEATS, now) {
            self.tracker.recheck();
        }
        let step = now - std::mem::replace(&mut self.last_step, now);
        self.tracker.elapse(step, defaults);
    }

    pub(super) fn stuck_cancels(&self) -> impl Iterator<Item = String> {
        let mut counts = IndexMap::new();
        for (_, trouble) in self.tracker.troubles() {
            *counts.entry(explain(trouble)).or_insert(0) += 1;
        }
        counts.into_iter().map(|(cause, count)| {
            let goals = if count == 1 { "goal" } else { "goals" };
            format!("{count} {goals} on {} may still run: {cause}", self.name)
        })
    }

    pub(super) fn carry_out(&mut self) {
        while let Some((id, effect)) = self.tracker.next_effect() {
            let Some(tracked) = self.goals.get_mut(&id) else {
                continue;
            };
            match effect {
                Effect::Send | Effect::Cancel { .. } | Effect::AskResult => {
                    self.request(id, effect)
                }
                Effect::Accepted => tracked.tell_leaf(|updates| updates.news.is_accepted = true),
                Effect::Overlooked => {
                    tracked.was_overlooked = true;
                    tracked.tell_leaf(|updates| {
                        updates.news.is_overlooked = true;
                        updates.waker.wake_by_ref();
                    });
                    let (id, name) = (Uuid::from_bytes(id), &self.name);
                    log_warn!(
                        &self.logger,
                        "{name} accepted goal {id} and seems not to run it; sending it again"
                    );
                }
                Effect::Finish(verdict) => {
                    let result = tracked.result.take();
                    let told = match tracked.is_interrupted && verdict != Verdict::Succeeded {
                        true => Verdict::Interrupted,
                        false => verdict,
                    };
                    tracked.tell_leaf(|updates| {
                        (updates.news.verdict, updates.news.result) = (Some(told), result);
                        updates.waker.wake_by_ref();
                    });
                    let fate = match verdict {
                        Verdict::Interrupted => "was cancelled",
                        Verdict::Forgotten => "is unknown to its server",
                        _ => continue,
                    };
                    let (id, name) = (Uuid::from_bytes(id), &self.name);
                    log_info!(
                        &self.logger,
                        "goal {id} on {name} from before the restart {fate}"
                    );
                }
                Effect::Warn(trouble) => {
                    tracked.was_reported = true;
                    let (id, name, cause) = (Uuid::from_bytes(id), &self.name, explain(trouble));
                    log_warn!(&self.logger, "goal {id} on {name} may still run: {cause}");
                }
                Effect::Forget => self.forget(id),
            }
        }
    }

    fn forget(&mut self, id: GoalId) {
        self.guardian.iter().for_each(|it| it.remove_goal(id));
        let Some(tracked) = self.goals.remove(&id) else {
            return;
        };
        tracked.tell_leaf(|updates| updates.end = Some(tracked.end));
        if tracked.was_reported {
            let (id, name) = (Uuid::from_bytes(id), &self.name);
            log_info!(&self.logger, "goal {id} on {name} no longer runs");
        }
        let (now, submitted) = (Instant::now(), tracked.submitted);
        if let Some(overlooking) = &mut self.overlooking {
            overlooking.note_end(now, now - submitted.unwrap_or(now));
        }
        if submitted.is_some() {
            if self.ended.len() == REMEMBERED {
                self.ended.pop_front();
            }
            self.ended.push_back((id, now));
        }
    }

    fn request(&mut self, id: GoalId, effect: Effect) {
        let Some(tracked) = self.goals.get_mut(&id) else {
            return;
        };
        if let (Some(guardian), Effect::Send) = (&self.guardian, effect) {
            guardian.add_goal(id, &self.name);
        }
        let home = self.reference.clone();
        if effect == Effect::Send {
            tracked.end = GoalState::Lost;
        }
        let sent = match (effect, tracked.goal.take()) {
            (Effect::Send, Some(goal)) => self.endpoints.send_goal(id, &goal, move |accepted| {
                home.visit(|client| client.hear_acknowledgement(id, accepted));
            }),
            (Effect::Cancel { once_accepted }, _) => self.endpoints.cancel(id, 0, move |reply| {
                let heard = reply.about(id, once_accepted);
                home.visit(|client| client.tracker.hear(id, heard));
            }),
            _ => self.endpoints.request_result(id, move |status, result| {
                home.visit(|client| client.hear_result(id, GoalStatus::from_code(status), result));
            }),
        };
        match sent {
            Ok(call) => {
                // The first three are the goal, and the result request and cancel that follow it.
                if tracked.calls.len() >= 3 + OPEN_REPEATS {
                    drop(tracked.calls.remove(3));
                }
                tracked.calls.push(call);
            }
            Err(error) if effect == Effect::Send => {
                log_warn!(&self.logger, "cannot send a goal to {}: {error}", self.name);
                self.tracker.send_failed(id);
            }
            // The tracker repeats a request that gets no answer, and reports a cancel that is stuck.
            Err(_) => {}
        }
    }

    fn hear_statuses(&mut self, list: &[(GoalId, i8)]) {
        (self.first_statuses.iter_mut()).for_each(|kept| list.clone_into(kept));
        let list = (list.iter()).map(|&(id, code)| (id, GoalStatus::from_code(code)));
        list.clone()
            .for_each(|(id, status)| self.note_status(id, status));
        self.tracker.hear_statuses(list.clone());
        // With one server, this would be a status that the goal's result has overtaken.
        if self.servers.is_doubled() {
            for (id, status) in list.filter(|(_, status)| !status.is_terminal()) {
                if self.ended.iter().any(|(ended, _)| *ended == id) {
                    self.follow(id, status);
                }
            }
        }
    }

    fn hear_result(&mut self, id: GoalId, status: GoalStatus, result: Value) {
        if let Some(tracked) = self.goals.get_mut(&id) {
            tracked.result = status.is_terminal().then_some(result);
        }
        self.note_status(id, status);
        self.tracker.hear(id, Heard::Result(status));
    }

    fn hear_acknowledgement(&mut self, id: GoalId, accepted: bool) {
        if let Some(tracked) = self.goals.get_mut(&id).filter(|_| !accepted) {
            tracked.end = GoalState::Rejected;
        }
        self.tracker.hear(id, Heard::Acknowledgement { accepted });
    }

    fn note_status(&mut self, id: GoalId, status: GoalStatus) {
        if let Some(tracked) = self.goals.get_mut(&id) {
            tracked.end = match status {
                GoalStatus::Succeeded => GoalState::Succeeded,
                GoalStatus::Canceled => GoalState::Canceled,
                GoalStatus::Aborted => GoalState::Aborted,
                _ => tracked.end,
            };
        }
    }

    fn hear_feedback(&mut self, id: GoalId, feedback: Option<Value>) {
        let Some(tracked) = self.goals.get(&id) else {
            return;
        };
        if feedback.is_some() && self.tracker.is_awaited(id) {
            tracked.tell_leaf(|updates| updates.news.feedback = feedback);
        }
        self.overlooking
            .iter_mut()
            .for_each(Overlooking::note_feedback);
        self.tracker.hear(id, Heard::Feedback);
    }

    fn look_for_server(&mut self, now: Instant, trusted_for: Duration) {
        if self.tracker.server() == Presence::Ready && now - self.last_look < trusted_for {
            return;
        }
        self.last_look = now;
        graph::urgently(|| self.ask_graph());
    }

    fn ask_graph(&mut self) {
        let count = self.endpoints.server_count();
        if std::mem::replace(&mut self.server_count, count) != count && count > 0 {
            self.tracker.recheck();
        }
        self.tracker.see_server(match count {
            _ if self.endpoints.is_ready() => Presence::Ready,
            0 if !self.endpoints.takes_goals() => Presence::Absent,
            _ => Presence::Partial,
        });
    }
}

fn explain(trouble: Trouble) -> &'static str {
    match trouble {
        Trouble::Refused => "the server refuses to cancel, and is asked again and again",
        Trouble::Unanswered => {
            "the server does not answer the cancel, and is asked again and again"
        }
        Trouble::Slow => "the server took the cancel and has not stopped yet",
        Trouble::ServerLost => "the server was lost, and gets a cancel if it returns",
    }
}
