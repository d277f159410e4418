//! The endpoints of an action client. What to send, and when, is the client's business.

use std::time::Instant;

use rclrs::Node;

use super::parts::{LazyParts, Parts, Recipe};
use crate::ros::action::protocol::{self, CancelReply, GoalId, code, fields, uuid};
use crate::ros::node::Worker;
use crate::ros::service::renewing::Renewing;
use crate::ros::wire::erased::{OnMessage, Received};
use crate::ros::{ActionType, Call, Ros, RosError};
use crate::value::Value;

pub(crate) struct ActionEndpoints {
    pub node: Node,
    action: &'static ActionType,
    status_topic: String,
    parts: LazyParts,
}

impl ActionEndpoints {
    /// `name` is the full name, after remapping. The callbacks see every client's goals.
    /// Feedback is copied out only if it is asked for. Every callback runs on the action's own thread.
    /// With a thread to do it `later`, the endpoints are made once [`Self::is_ready`] is asked.
    pub(crate) fn new(
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
        later: Option<Worker>,
        on_status: impl Fn(&[(GoalId, i8)]) + Clone + Send + Sync + 'static,
        on_feedback: impl Fn(GoalId, &dyn Fn() -> Value) + Clone + Send + Sync + 'static,
    ) -> Result<Self, RosError> {
        let on_status =
            move |message: &Received| on_status(&protocol::statuses(&message.to_value()));
        let on_feedback = move |message: &Received| {
            if let Some(id) = message
                .field("goal_id")
                .as_ref()
                .and_then(protocol::read_uuid)
            {
                let blank = || action.feedback.default_value().clone();
                on_feedback(id, &|| message.field("feedback").unwrap_or_else(blank));
            }
        };
        let callbacks = move || -> (OnMessage, OnMessage) {
            (Box::new(on_status.clone()), Box::new(on_feedback.clone()))
        };
        let recipe = Recipe {
            node: ros.node().clone(),
            workers: ros.workers().clone(),
            name: name.into(),
            action,
            callbacks: Box::new(callbacks),
        };
        Ok(Self {
            node: ros.node().clone(),
            action,
            status_topic: format!("{name}{}", protocol::STATUS),
            parts: LazyParts::new(recipe, later)?,
        })
    }

    pub(crate) fn is_made(&self) -> bool {
        self.parts.with(|_| ()).is_some()
    }

    pub(crate) fn is_being_made(&self) -> bool {
        self.parts.is_being_made()
    }

    /// Whether all five parts of a server are there.
    pub(crate) fn is_ready(&self) -> bool {
        self.parts.want();
        self.is_made() && self.presence()()
    }

    /// Asks later whether the server is there. Until the endpoints are made, its status stands for it.
    pub(crate) fn presence(&self) -> impl Fn() -> bool + use<> {
        let made = self.parts.with(|parts| {
            let services = [&parts.goals, &parts.results, &parts.cancels];
            let topics = [&parts.status, &parts.feedback].map(|it| it.name().to_owned());
            (
                services.map(|it| it.client.readiness()).into(),
                topics.into(),
            )
        });
        let (services, topics): (Vec<_>, Vec<_>) =
            made.unwrap_or_else(|| (Vec::new(), vec![self.status_topic.clone()]));
        let node = self.node.clone();
        let is_published =
            move |topic: &String| node.count_publishers(topic).is_ok_and(|it| it > 0);
        move || services.iter().all(|is_ready| is_ready()) && topics.iter().all(&is_published)
    }

    /// Frees what lost requests hold. True means that the open requests have to be made again.
    pub(crate) fn tend(&mut self, awaited: usize, now: Instant) -> bool {
        let tend = |parts: &mut Parts| {
            [&mut parts.goals, &mut parts.results, &mut parts.cancels]
                .map(|part| part.tend(&self.node, awaited, now))
                .contains(&true)
        };
        self.parts.with(tend) == Some(true)
    }

    /// Whether the service for goals is there, whatever has become of the other parts.
    pub(crate) fn takes_goals(&self) -> bool {
        self.parts.with(|parts| parts.goals.client.is_ready()) == Some(true)
    }

    /// How many servers the middleware believes in. A killed one counts until its lease ends.
    pub(crate) fn server_count(&self) -> usize {
        let count = |parts: &mut Parts| self.node.count_publishers(parts.status.name()).ok();
        self.parts.with(count).flatten().unwrap_or(0)
    }

    fn call(
        &self,
        service: fn(&Parts) -> &Renewing,
        request: &Value,
        on_response: impl FnOnce(Value) + Send + 'static,
    ) -> Result<Call, RosError> {
        let sent = self
            .parts
            .with(|parts| service(parts).client.call(request, on_response));
        sent.unwrap_or_else(|| Err(RosError::Middleware("the client has no endpoints".into())))
    }

    /// `on_answer` is told whether the goal was accepted.
    pub(crate) fn send_goal(
        &self,
        id: GoalId,
        goal: &Value,
        on_answer: impl FnOnce(bool) + Send + 'static,
    ) -> Result<Call, RosError> {
        let request = fields([("goal_id", uuid(id)), ("goal", goal.clone())]);
        self.call(
            |parts| &parts.goals,
            &request,
            move |response| on_answer(code(&response, "accepted") != 0),
        )
    }

    /// `on_result` gets the goal's final `GoalStatus` and its result.
    pub(crate) fn request_result(
        &self,
        id: GoalId,
        on_result: impl FnOnce(i8, Value) + Send + 'static,
    ) -> Result<Call, RosError> {
        let result_type = self.action.result;
        self.call(
            |parts| &parts.results,
            &fields([("goal_id", uuid(id))]),
            move |response| {
                let result = response
                    .field("result")
                    .unwrap_or(result_type.default_value());
                on_result(code(&response, "status"), result.clone());
            },
        )
    }

    /// Asks to cancel the goal `id` and those accepted up to a ROS time in nanoseconds.
    /// Either can be zero; if both are, every client's goals are meant.
    pub(crate) fn cancel(
        &self,
        id: GoalId,
        accepted_until: i64,
        on_reply: impl FnOnce(CancelReply) + Send + 'static,
    ) -> Result<Call, RosError> {
        self.call(
            |parts| &parts.cancels,
            &protocol::cancel_request(id, accepted_until)?,
            move |response| on_reply(CancelReply::read(&response)),
        )
    }
}
