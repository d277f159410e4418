//! Runs that a ROS client asks for, through `ExecuteTree` or through an entry of `serve`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Executor, Origin, Runs, services};
use crate::{
    engine::Tree,
    ros::{
        ActionServer, ActionType, Filled, GoalId, GoalRequest, Reply, RosError, ServerGoal,
        log::{log_error, log_warn, throttled},
    },
    runtime::Ending,
    server::driver::{FirstTick, LOG_PERIOD, Phase},
    value::Value,
};

/// Feedback is sent this often even if nothing has changed.
const FEEDBACK_PERIOD: Duration = Duration::from_millis(200);
/// How often the keys are looked at for a change.
const CHANGE_PERIOD: Duration = Duration::from_millis(20);

/// How the messages of one action or service relate to a tree.
pub(super) trait Interface: Send + Sync {
    /// The ID of the tree that a request asks for. An empty one means the configured tree.
    fn tree_id(&self, request: &Value) -> String;

    /// The name of the goals that its own goals replace, if they do.
    fn preempts(&self) -> Option<&str> {
        None
    }

    fn give(&self, request: &Value, tree: &mut Tree);

    /// One of the keys that the feedback and the result are made from.
    fn key(&self, position: usize) -> Option<&str>;

    fn feedback(&self, keys: &[Option<Value>], runs: &mut Runs) -> Option<Filled>;

    /// There is no ending if the tree never began.
    fn result(
        &self,
        keys: &[Option<Value>],
        ending: Option<&Ending>,
        reason: &str,
        runs: &Runs,
    ) -> Filled;
}

/// A goal or a call that is owed an answer.
pub(super) struct Client {
    interface: Arc<dyn Interface>,
    request: Value,
    channel: Channel,
    /// The interface's keys as they were last seen.
    keys: Vec<Option<Value>>,
    is_preempted: bool,
}

enum Channel {
    Goal(ServerGoal),
    Call(Reply),
}

/// Offers an action. `interface` is asked at each goal, as a reload may have changed it.
pub(super) fn offer_action(
    runs: &Runs,
    name: &str,
    action: &'static ActionType,
    interface: impl Fn(&Executor) -> Option<Arc<dyn Interface>> + Send + 'static,
) -> Result<ActionServer, RosError> {
    let [for_goals, for_cancels] = [(); 2].map(|()| runs.loop_handle().clone());
    let on_request = move |request| {
        for_goals.with(|executor, runs| {
            if let Some(interface) = interface(executor) {
                on_goal(executor, runs, interface, request);
            }
        });
    };
    let on_cancel_request =
        move |id| _ = for_cancels.with(|executor, runs| on_cancel(executor, runs, id));
    ActionServer::new(runs.ros(), name, action, on_request, on_cancel_request)
}

fn on_goal(
    executor: &mut Executor,
    runs: &mut Runs,
    interface: Arc<dyn Interface>,
    request: GoalRequest,
) {
    let is_replaced = |running: &&mut Client| {
        interface.preempts().is_some() && running.interface.preempts() == interface.preempts()
    };
    match (
        executor.obstacle(runs),
        executor.client().filter(is_replaced),
    ) {
        (None, _) => {}
        // A pause holds the robot still, which no client may undo.
        (_, Some(running)) if !runs.is_exiting() && runs.phase() != Phase::Paused => {
            running.is_preempted = true;
            executor.halt(runs);
        }
        (Some(obstacle), _) => {
            let tree = interface.tree_id(request.goal());
            return log_warn!(runs.logger(), "rejected a goal for {tree:?}: {obstacle}");
        }
    }
    let asked = request.goal().clone();
    let goal = request.accept();
    send_feedback_until_the_end(runs, goal.id());
    Client::new(interface, asked, Channel::Goal(goal)).request_run(executor, runs);
}

/// A service cannot reject a call, so it answers as for a tree that did not begin.
pub(super) fn on_call(
    executor: &mut Executor,
    runs: &mut Runs,
    interface: Arc<dyn Interface>,
    request: Value,
    reply: Reply,
) {
    let client = Client::new(interface, request, Channel::Call(reply));
    match executor.obstacle(runs) {
        Some(obstacle) => Origin::Client(client).refuse(runs, obstacle),
        None => client.request_run(executor, runs),
    }
}

fn on_cancel(executor: &mut Executor, runs: &mut Runs, id: GoalId) {
    if executor.client().is_some_and(|client| client.has_goal(id)) {
        executor.halt(runs);
    }
}

fn send_feedback_until_the_end(runs: &Runs, id: GoalId) {
    let (loop_handle, mut last_sent) = (runs.loop_handle().clone(), Instant::now());
    let is_over = move || {
        let goes_on = loop_handle.with(|executor, runs| match &mut executor.current {
            Some(Origin::Client(client)) if client.has_goal(id) => {
                let has_changed = runs.tree().is_some_and(|tree| client.read_keys(tree));
                if has_changed || last_sent.elapsed() >= FEEDBACK_PERIOD {
                    client.send_feedback(runs);
                    last_sent = Instant::now();
                }
                true
            }
            _ => executor.client().is_some_and(|client| client.has_goal(id)),
        });
        goes_on != Some(true)
    };
    runs.ros().tick_thread().poll_until(CHANGE_PERIOD, is_over);
}

impl Executor {
    /// The client whose tree is being built, or else the one whose tree the loop holds.
    fn client(&mut self) -> Option<&mut Client> {
        let requested = self.requested.as_mut().map(|(_, origin)| origin);
        match requested.or(self.current.as_mut())? {
            Origin::Client(client) => Some(client),
            _ => None,
        }
    }
}

impl Client {
    fn new(interface: Arc<dyn Interface>, request: Value, channel: Channel) -> Self {
        Self {
            keys: (0..)
                .map_while(|at| interface.key(at).map(|_| None))
                .collect(),
            interface,
            request,
            channel,
            is_preempted: false,
        }
    }

    fn has_goal(&self, id: GoalId) -> bool {
        matches!(&self.channel, Channel::Goal(goal) if goal.id() == id)
    }

    fn request_run(self, executor: &mut Executor, runs: &Runs) {
        let id = match self.interface.tree_id(&self.request) {
            id if id.is_empty() => executor.parameters.tree_id.get(),
            id => id,
        };
        executor.request(runs, id, Origin::Client(self), FirstTick::AtOnce);
    }

    pub fn give_request(&self, tree: &mut Tree) {
        self.interface.give(&self.request, tree);
    }

    /// Tells whether any has changed.
    pub fn read_keys(&mut self, tree: &Tree) -> bool {
        let mut has_changed = false;
        for (position, seen) in self.keys.iter_mut().enumerate() {
            let value = self
                .interface
                .key(position)
                .and_then(|key| tree.get(key))
                .cloned();
            has_changed |= *seen != value;
            *seen = value;
        }
        has_changed
    }

    fn send_feedback(&self, runs: &mut Runs) {
        if let Channel::Goal(goal) = &self.channel
            && let Some(Filled { message, error }) = self.interface.feedback(&self.keys, runs)
        {
            goal.feedback(&message);
            if let Some(error) = error {
                throttled!(
                    LOG_PERIOD,
                    log_error!(runs.logger(), "in the feedback, {error}")
                );
            }
        }
    }

    /// Answers, once the goals of the run have ended.
    pub fn finish(self, runs: &Runs, ending: &Ending) {
        let reason = runs.with_leftovers(&runs.explain(ending));
        self.answer(runs, Some(ending), &reason);
    }

    /// Answers that the tree will not begin.
    pub fn refuse(self, runs: &Runs, reason: &str) {
        self.answer(runs, None, reason);
    }

    fn answer(self, runs: &Runs, ending: Option<&Ending>, reason: &str) {
        let why = if self.is_preempted {
            "preempted by a newer goal; "
        } else {
            ""
        };
        let result = |ending, reason: &str| self.interface.result(&self.keys, ending, reason, runs);
        let Filled { mut message, error } = result(ending, &format!("{why}{reason}"));
        // A result that is not what the tree meant must not pass for a success.
        if let Some(error) = &error {
            let reason = format!("in the result, {error}");
            log_error!(runs.logger(), "{reason}");
            message = result(None, &reason).message;
        }
        let has_succeeded = matches!(ending, Some(Ending::Succeeded)) && error.is_none();
        match self.channel {
            Channel::Goal(goal) if has_succeeded => goal.succeed(&message),
            Channel::Goal(goal) if goal.is_canceling() => goal.canceled(&message),
            Channel::Goal(goal) => goal.abort(&message),
            Channel::Call(reply) => services::send(runs, reply, &message),
        }
    }
}
