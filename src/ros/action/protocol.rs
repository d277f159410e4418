//! The three services and two topics that make up a ROS action, and the messages they share.

pub(in crate::ros) use super::goal::GoalId;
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
