//! A server for any action type.

mod table;

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use rclrs::{Node, QoSProfile};

use self::table::{Status, Table};
use super::protocol::{self, GoalId, fields, goal_id, uuid};
use crate::ros::{
    ActionType, NodeClock, Publisher, Reply, Ros, RosError, ServiceServer, lock, log::log_error,
    types::literal,
};
use crate::value::{PortValue, Value};

/// Offers an action until it is dropped. Every cancel request for a live goal is accepted.
pub struct ActionServer {
    shared: Arc<Shared>,
    _services: [ServiceServer; 3],
    _on_cancel: Arc<Mutex<dyn FnMut(GoalId) + Send>>,
}

struct Shared {
    node: Node,
    clock: NodeClock,
    action: &'static ActionType,
    status: Publisher,
    feedback: Publisher,
    goals: Mutex<Table<Reply>>,
}

impl ActionServer {
    /// `on_goal` accepts or rejects each request. `on_cancel` is told when a goal begins canceling.
    /// Both run between ticks. Results and cancels are answered without waiting for one.
    pub fn new(
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
        on_goal: impl FnMut(GoalRequest) + Send + 'static,
        on_cancel: impl FnMut(GoalId) + Send + 'static,
    ) -> Result<Self, RosError> {
        let on_cancel = Arc::new(Mutex::new(on_cancel));
        Self::offer(ros, name, action, Box::new(on_goal), on_cancel)
    }

    fn offer(
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
        mut on_goal: Box<dyn FnMut(GoalRequest) + Send>,
        on_cancel: Arc<Mutex<dyn FnMut(GoalId) + Send>>,
    ) -> Result<Self, RosError> {
        let name = ros.resolve_name(name)?;
        let part = |suffix| format!("{name}{suffix}");
        let (status_qos, feedback_qos) = (
            QoSProfile::action_status_default(),
            QoSProfile::topics_default(),
        );
        let shared = Arc::new(Shared {
            node: ros.node().clone(),
            clock: ros.node_clock().clone(),
            action,
            status: ros.publisher(
                &part(protocol::STATUS),
                protocol::status_type()?,
                status_qos,
            )?,
            feedback: ros.publisher(
                &part(protocol::FEEDBACK),
                action.feedback_message,
                feedback_qos,
            )?,
            goals: Mutex::default(),
        });
        let [for_goals, for_results, for_cancels] = [(); 3].map(|()| Arc::downgrade(&shared));
        let on_request = move |request: Value, reply| {
            let goal = request
                .field("goal")
                .unwrap_or(action.goal.default_value())
                .clone();
            let id = goal_id(&request).unwrap_or_default();
            let request = GoalRequest {
                server: for_goals.clone(),
                id,
                goal,
                reply: Some(reply),
            };
            if for_goals
                .upgrade()
                .is_some_and(|server| !lock(&server.goals).knows(id))
            {
                on_goal(request);
            }
        };
        let on_result_request = move |request: Value, reply| {
            if let Some(server) = for_results.upgrade() {
                server.request_result(goal_id(&request).unwrap_or_default(), reply);
            }
        };
        let (weak_callback, own_ros) = (Arc::downgrade(&on_cancel), ros.clone());
        let on_cancel_request = move |request: Value, reply| {
            let begun = for_cancels.upgrade().map(|it| it.cancel(&request, reply));
            for id in begun.into_iter().flatten() {
                let (server, on_cancel) = (for_cancels.clone(), weak_callback.clone());
                let halt = own_ros.request_halt();
                own_ros.defer(move || {
                    let status = server
                        .upgrade()
                        .and_then(|it| lock(&it.goals).live_status(id));
                    if let Some((on_cancel, _)) = on_cancel.upgrade().zip(status) {
                        lock(&on_cancel)(id);
                    }
                    drop(halt);
                });
            }
        };
        let _services = [
            ros.service_server(&part(protocol::SEND_GOAL), &action.send_goal, on_request)?,
            ros.service_server_beside_ticks(
                &part(protocol::GET_RESULT),
                &action.get_result,
                Box::new(on_result_request),
            )?,
            ros.service_server_beside_ticks(
                &part(protocol::CANCEL_GOAL),
                protocol::cancel_type()?,
                Box::new(on_cancel_request),
            )?,
        ];
        Ok(Self {
            shared,
            _services,
            _on_cancel: on_cancel,
        })
    }

    /// Begins a goal that no client has sent. Clients can see it and cancel it like any other.
    pub(crate) fn begin_own_goal(&self) -> ServerGoal {
        let id = uuid::Uuid::new_v4().into_bytes();
        let now = self.shared.clock.now();
        lock(&self.shared.goals).accept(id, now, Instant::now());
        self.shared.publish_status();
        ServerGoal {
            server: Arc::downgrade(&self.shared),
            id,
        }
    }

    /// Sets how long after its end a goal's result can be asked for. It is 15 minutes at first,
    /// and only the newest 1,000 are kept, up to 64 MiB.
    pub(crate) fn keep_results_for(&self, time: Duration) {
        lock(&self.shared.goals).retention = time;
    }

    /// Whether a goal has ended whose client has not asked for the result yet.
    pub(crate) fn has_unclaimed_results(&self) -> bool {
        lock(&self.shared.goals).has_unclaimed_results(Instant::now())
    }
}

impl Drop for ActionServer {
    /// Clients would otherwise wait for ever for the goals that are still live.
    fn drop(&mut self) {
        let live = lock(&self.shared.goals).live_ids();
        for id in live {
            self.shared.end(
                id,
                Status::Aborted,
                self.shared.action.result.default_value(),
            );
        }
    }
}

impl Shared {
    /// Nothing that a server fails to send may stop it.
    fn report(&self, what: &str, sent: Result<(), RosError>) {
        if let Err(error) = sent {
            log_error!(
                self.node.logger(),
                "cannot send {what} of {}: {error}",
                self.action.name()
            );
        }
    }

    fn publish_status(&self) {
        let entry = |(id, stamp, status): (GoalId, i64, Status)| {
            let status = (status as i8).into_value();
            Ok(fields([
                ("goal_info", protocol::goal_info(id, stamp)?),
                ("status", status),
            ]))
        };
        let goals = lock(&self.goals);
        let list: Result<_, RosError> = goals.statuses().map(entry).collect();
        let send = |list| {
            self.status
                .publish(&fields([("status_list", Value::List(list))]))
        };
        self.report("the status", list.and_then(send));
    }

    fn send_result(&self, reply: Reply, status: Status, result: &Value) {
        let response = fields([
            ("status", (status as i8).into_value()),
            ("result", result.clone()),
        ]);
        self.report("a result", reply.send(&response));
    }

    fn request_result(&self, id: GoalId, reply: Reply) {
        let answer = lock(&self.goals).request_result(id, reply, Instant::now());
        if let Some((reply, status, result)) = answer {
            self.send_result(
                reply,
                status,
                result
                    .as_ref()
                    .unwrap_or(self.action.result.default_value()),
            );
        }
    }

    /// Returns the goals that begin canceling.
    fn cancel(&self, request: &Value, reply: Reply) -> Vec<GoalId> {
        let info = request.field("goal_info");
        let id = info.and_then(goal_id).unwrap_or_default();
        let until = info.and_then(|info| literal::nanoseconds(info.field("stamp")?));
        let outcome = lock(&self.goals).cancel(id, until.unwrap_or_default());
        let canceling = outcome
            .canceling
            .iter()
            .map(|(id, stamp)| protocol::goal_info(*id, *stamp));
        let response = canceling.collect::<Result<_, _>>().map(|list| {
            fields([
                ("return_code", outcome.code.into_value()),
                ("goals_canceling", Value::List(list)),
            ])
        });
        self.report(
            "a cancel reply",
            response.and_then(|response| reply.send(&response)),
        );
        if !outcome.canceling.is_empty() {
            self.publish_status();
        }
        outcome.canceling.into_iter().map(|(id, _)| id).collect()
    }

    fn end(&self, id: GoalId, status: Status, result: &Value) {
        let result = self.action.result.conform(result).unwrap_or_else(|error| {
            self.report("a result", Err(error.into()));
            self.action.result.default_value().clone()
        });
        let Some(waiting) = lock(&self.goals).end(id, status, &result, Instant::now()) else {
            return;
        };
        self.publish_status();
        for reply in waiting {
            self.send_result(reply, status, &result);
        }
    }
}

/// A goal that waits to be accepted. Dropping it rejects it.
pub struct GoalRequest {
    server: Weak<Shared>,
    id: GoalId,
    goal: Value,
    reply: Option<Reply>,
}

impl GoalRequest {
    /// What is asked for.
    pub fn goal(&self) -> &Value {
        &self.goal
    }

    /// Accepts the goal, which is then executing.
    pub fn accept(mut self) -> ServerGoal {
        if let Some((server, reply)) = self.server.upgrade().zip(self.reply.take()) {
            let now = server.clock.now();
            lock(&server.goals).accept(self.id, now, Instant::now());
            let response = protocol::stamp(now)
                .map(|stamp| fields([("accepted", Value::Bool(true)), ("stamp", stamp)]));
            server.report(
                "an acceptance",
                response.and_then(|response| reply.send(&response)),
            );
            server.publish_status();
        }
        ServerGoal {
            server: self.server.clone(),
            id: self.id,
        }
    }
}

impl Drop for GoalRequest {
    fn drop(&mut self) {
        if let Some((server, reply)) = self.server.upgrade().zip(self.reply.take()) {
            server.report(
                "a rejection",
                reply.send(&fields([("accepted", Value::Bool(false))])),
            );
        }
    }
}

/// An accepted goal. Dropping it before its end aborts it. A feedback or result that does not fit
/// its type is logged; the goal then ends with a default result.
pub struct ServerGoal {
    server: Weak<Shared>,
    id: GoalId,
}

impl ServerGoal {
    /// The id that its client chose.
    pub fn id(&self) -> GoalId {
        self.id
    }

    /// Whether a client has asked to cancel it.
    pub fn is_canceling(&self) -> bool {
        self.status() == Some(Status::Canceling)
    }

    /// Publishes feedback.
    pub fn feedback(&self, feedback: &Value) {
        if let Some(server) = self.server.upgrade() {
            let message = fields([("goal_id", uuid(self.id)), ("feedback", feedback.clone())]);
            server.report("feedback", server.feedback.publish(&message));
        }
    }

    /// Ends it as SUCCEEDED.
    pub fn succeed(self, result: &Value) {
        self.end(Status::Succeeded, result);
    }

    /// Ends it as ABORTED.
    pub fn abort(self, result: &Value) {
        self.end(Status::Aborted, result);
    }

    /// Ends it as CANCELED.
    pub fn canceled(self, result: &Value) {
        self.end(Status::Canceled, result);
    }

    fn status(&self) -> Option<Status> {
        lock(&self.server.upgrade()?.goals).live_status(self.id)
    }

    fn end(&self, status: Status, result: &Value) {
        if let Some(server) = self.server.upgrade() {
            server.end(self.id, status, result);
        }
    }
}

impl Drop for ServerGoal {
    fn drop(&mut self) {
        if self.status().is_some() {
            self.end(Status::Aborted, &fields([]));
        }
    }
}
