//! The three services and two topics that make up a ROS action, and the messages they share.

pub(in crate::ros) use super::goal::GoalId;
use super::goal::{CancelAnswer, Heard};
use crate::ros::{MessageType, RosError, ServiceType, TypeError, types::literal};
use crate::value::{Record, Value};

/// In a cancel request, this stands for every goal.
pub(in crate::ros) const ANY_GOAL: GoalId = [0; 16];

pub(in crate::ros) const SEND_GOAL: &str = "/_action/send_goal";
pub(in crate::ros) const GET_RESULT: &str = "/_action/get_result";
pub(in crate::ros) const CANCEL_GOAL: &str = "/_action/cancel_goal";
pub(in crate::ros) const FEEDBACK: &str = "/_action/feedback";
pub(in crate::ros) const STATUS: &str = "/_action/status";

pub(in crate::ros) fn cancel_type() -> Result<&'static ServiceType, TypeError> {
    ServiceType::load("action_msgs/srv/CancelGoal")
}

pub(in crate::ros) fn status_type() -> Result<&'static MessageType, TypeError> {
    MessageType::load("action_msgs/msg/GoalStatusArray")
}

/// A message with these fields. The others are sent with their defaults.
pub(crate) fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Record::from_fields("", fields).into()
}

pub(in crate::ros) fn uuid(id: GoalId) -> Value {
    fields([("uuid", Value::Bytes(id.into()))])
}

pub(in crate::ros) fn read_uuid(uuid: &Value) -> Option<GoalId> {
    match uuid.field("uuid")? {
        Value::Bytes(bytes) => GoalId::try_from(&**bytes).ok(),
        _ => None,
    }
}

/// The `goal_id` field of a message.
pub(in crate::ros) fn goal_id(message: &Value) -> Option<GoalId> {
    read_uuid(message.field("goal_id")?)
}

pub(crate) fn stamp(nanoseconds: i64) -> Result<Value, RosError> {
    literal::stamp("", nanoseconds.into()).map_err(|problem| RosError::Fit(problem.into()))
}

pub(in crate::ros) fn goal_info(id: GoalId, nanoseconds: i64) -> Result<Value, RosError> {
    Ok(fields([
        ("goal_id", uuid(id)),
        ("stamp", stamp(nanoseconds)?),
    ]))
}

pub(super) fn cancel_request(id: GoalId, accepted_until: i64) -> Result<Value, RosError> {
    Ok(fields([("goal_info", goal_info(id, accepted_until)?)]))
}

/// A server's answer to a cancel request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CancelReply {
    /// One of the `ERROR_` constants of `action_msgs/srv/CancelGoal`.
    pub code: i8,
    pub canceling: Vec<GoalId>,
}

impl CancelReply {
    pub(super) fn read(response: &Value) -> Self {
        Self {
            code: code(response, "return_code"),
            canceling: items(response, "goals_canceling")
                .filter_map(goal_id)
                .collect(),
        }
    }

    /// What it means for the goal whose cancel it answers.
    pub(super) fn about(&self, id: GoalId, once_accepted: bool) -> Heard {
        Heard::CancelReply {
            answer: CancelAnswer::from_reply(self.code, self.canceling.contains(&id)),
            once_accepted,
        }
    }
}

/// The goals of a status message, each with its `GoalStatus` code.
pub(super) fn statuses(message: &Value) -> Vec<(GoalId, i8)> {
    let read = |entry: &Value| Some((goal_id(entry.field("goal_info")?)?, code(entry, "status")));
    items(message, "status_list").filter_map(read).collect()
}

pub(super) fn code(message: &Value, field: &str) -> i8 {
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
