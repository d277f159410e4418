//! The parts of messages that the navigator writes and reads.

use std::time::Duration;

use crate::value::{PortValue, Record, Value};

/// A message with these fields. The others are sent with their defaults.
pub(super) fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Record::from_fields("", fields).into()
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
pub(super) fn now(node: &rclrs::Node) -> Duration {
    Duration::from_nanos(node.get_clock().now().nsec.try_into().unwrap_or(0))
}

pub(super) fn text<'a>(message: &'a Value, field: &str) -> &'a str {
    message.field(field).and_then(Value::as_str).unwrap_or("")
}
