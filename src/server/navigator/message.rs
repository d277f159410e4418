//! The parts of messages that the navigator writes and reads.

use std::time::Duration;

use crate::ros::MessageType;
pub(super) use crate::ros::fields;
use crate::value::{PortValue, Value};

/// Leaves out what this distribution's message has no field for.
pub(super) fn fields_of<'a>(
    message_type: &MessageType,
    values: impl IntoIterator<Item = (&'a str, Value)>,
) -> Value {
    let has = |name| message_type.layout().position(name).is_some();
    fields(values.into_iter().filter(|(name, _)| has(*name)))
}

/// A `Time` or a `Duration`, cut off at the largest that ROS has.
pub(super) fn time(time: Duration) -> Value {
    let seconds = i32::try_from(time.as_secs()).unwrap_or(i32::MAX);
    fields([
        ("sec", seconds.into_value()),
        ("nanosec", time.subsec_nanos().into_value()),
    ])
}

/// The node's ROS time.
pub(super) fn now(clock: &crate::ros::NodeClock) -> Duration {
    Duration::from_nanos(clock.now().try_into().unwrap_or(0))
}

pub(super) fn text<'a>(message: &'a Value, field: &str) -> &'a str {
    message.field(field).and_then(Value::as_str).unwrap_or("")
}
