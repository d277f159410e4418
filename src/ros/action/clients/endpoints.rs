//! The endpoints of an action client. What to send, and when, is the client's business.

use std::time::Instant;

use rclrs::{Node, QoSProfile};

use crate::ros::action::protocol::{self, GoalId, fields, goal_id, uuid};
use crate::ros::service::renewing::Renewing;
use crate::ros::wire::erased::{OnMessage, Received};
use crate::ros::{ActionType, Call, Ros, RosError, Subscription};
use crate::value::Value;

/// All goals share the topic, so with the standard 10 a talkative one would crowd the others out.
const FEEDBACK_DEPTH: u32 = 256;

/// A server's answer to a cancel request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CancelReply {
    /// One of the `ERROR_` constants of `action_msgs/srv/CancelGoal`.
    pub code: i8,
    pub canceling: Vec<GoalId>,
}

pub(crate) struct ActionEndpoints {
    node: Node,
    action: &'static ActionType,
    goals: Renewing,
    results: Renewing,
    cancels: Renewing,
    status: Subscription,
    feedback: Subscription,
}

impl ActionEndpoints {
    /// `name` is the full name, after remapping. The callbacks see every client's goals.
    /// Feedback is copied out only if it is asked for. Every callback runs on the action's own thread.
    pub(crate) fn new(
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
        mut on_status: impl FnMut(&[(GoalId, i8)]) + Send + 'static,
        mut on_feedback: impl FnMut(GoalId, &dyn Fn() -> Value) + Send + 'static,
    ) -> Result<Self, RosError> {
        let part = |suffix| format!("{name}{suffix}");
        let on_status = Box::new(move |message: &Received| {
            let message = message.to_value();
            let read =
                |entry: &Value| Some((goal_id(entry.field("goal_info")?)?, code(entry, "status")));
            on_status(
                &items(&message, "status_list")
                    .filter_map(read)
                    .collect::<Vec<_>>(),
            );
        });
        let on_feedback = Box::new(move |message: &Received| {
            if let Some(id) = message
                .field("goal_id")
                .as_ref()
                .and_then(protocol::read_uuid)
            {
                let blank = || action.feedback.default_value().clone();
                on_feedback(id, &|| message.field("feedback").unwrap_or_else(blank));
            }
        });
        let (status_qos, feedback_qos) = (
            QoSProfile::action_status_default(),
            QoSProfile::topics_default().keep_last(FEEDBACK_DEPTH),
        );
        let worker = ros.workers().for_endpoints("bt-action")?;
        let client = |suffix, service| Renewing::new(&worker, ros.node(), part(suffix), service);
        let subscribe = |suffix, message_type, qos, on_message: OnMessage| {
            Subscription::on(&worker, ros, &part(suffix), message_type, qos, on_message)
        };
        Ok(Self {
            goals: client(protocol::SEND_GOAL, &action.send_goal)?,
            results: client(protocol::GET_RESULT, &action.get_result)?,
            cancels: client(protocol::CANCEL_GOAL, protocol::cancel_type()?)?,
            status: subscribe(
                protocol::STATUS,
                protocol::status_type()?,
                status_qos,
                on_status,
            )?,
            feedback: subscribe(
                protocol::FEEDBACK,
                action.feedback_message,
                feedback_qos,
                on_feedback,
            )?,
            node: ros.node().clone(),
            action,
        })
    }

    /// Whether all five parts of a server are there.
    pub(crate) fn is_ready(&self) -> bool {
        self.readiness()()
    }

    /// [`Self::is_ready`], for later.
    pub(crate) fn readiness(&self) -> impl Fn() -> bool + use<> {
        let services = [&self.goals, &self.results, &self.cancels].map(|it| it.client.readiness());
        let topics = [&self.status, &self.feedback].map(|it| it.name().to_owned());
        let node = self.node.clone();
        let is_published =
            move |topic: &String| node.count_publishers(topic).is_ok_and(|it| it > 0);
        move || services.iter().all(|is_ready| is_ready()) && topics.iter().all(&is_published)
    }

    /// Frees what lost requests hold. True means that the open requests have to be made again.
    pub(crate) fn tend(&mut self, awaited: usize, now: Instant) -> bool {
        [&mut self.goals, &mut self.results, &mut self.cancels]
            .map(|part| part.tend(&self.node, awaited, now))
            .contains(&true)
    }

    /// Whether the service for goals is there, whatever has become of the other parts.
    pub(crate) fn takes_goals(&self) -> bool {
        self.goals.client.is_ready()
    }

    /// How many servers the middleware believes in. A killed one counts until its lease ends.
    pub(crate) fn server_count(&self) -> usize {
        self.node.count_publishers(self.status.name()).unwrap_or(0)
    }

    /// `on_answer` is told whether the goal was accepted.
    pub(crate) fn send_goal(
        &self,
        id: GoalId,
        goal: &Value,
        on_answer: impl FnOnce(bool) + Send + 'static,
    ) -> Result<Call, RosError> {
        let request = fields([("goal_id", uuid(id)), ("goal", goal.clone())]);
        self.goals.client.call(&request, move |response| {
            on_answer(code(&response, "accepted") != 0)
        })
    }

    /// `on_result` gets the goal's final `GoalStatus` and its result.
    pub(crate) fn request_result(
        &self,
        id: GoalId,
        on_result: impl FnOnce(i8, Value) + Send + 'static,
    ) -> Result<Call, RosError> {
        let result_type = self.action.result;
        self.results
            .client
            .call(&fields([("goal_id", uuid(id))]), move |response| {
                let result = response
                    .field("result")
                    .unwrap_or(result_type.default_value());
                on_result(code(&response, "status"), result.clone());
            })
    }

    /// Asks to cancel the goal `id` and those accepted up to a ROS time in nanoseconds.
    /// Either can be zero; if both are, every client's goals are meant.
    pub(crate) fn cancel(
        &self,
        id: GoalId,
        accepted_until: i64,
        on_reply: impl FnOnce(CancelReply) + Send + 'static,
    ) -> Result<Call, RosError> {
        let request = fields([("goal_info", protocol::goal_info(id, accepted_until)?)]);
        self.cancels.client.call(&request, move |response| {
            let canceling = items(&response, "goals_canceling")
                .filter_map(goal_id)
                .collect();
            on_reply(CancelReply {
                code: code(&response, "return_code"),
                canceling,
            });
        })
    }
}

fn code(message: &Value, field: &str) -> i8 {
    let whole = message.field(field).and_then(Value::as_integer);
    whole
        .and_then(|whole| whole.try_into().ok())
        .unwrap_or_default()
}

fn items<'a>(message: &'a Value, field: &str) -> std::slice::Iter<'a, Value> {
    message
        .field(field)
        .and_then(Value::as_list)
        .unwrap_or_default()
        .iter()
}
