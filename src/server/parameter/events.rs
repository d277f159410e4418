//! `/parameter_events`, which rclrs does not publish.

use std::sync::{Arc, Mutex, Weak};

use rclrs::{ParameterValue, QoSProfile};

use super::to_value;
use crate::{
    ros::{MessageType, Publisher, Ros, RosError, fields, log::log_warn, stamp},
    runtime::lock,
    value::Value,
};

static CURRENT: Mutex<Weak<Events>> = Mutex::new(Weak::new());

/// Events are published for as long as this is kept.
pub(in crate::server) struct Events {
    ros: Ros,
    node: String,
    publisher: Publisher,
}

impl Events {
    /// A security policy may leave the topic out, and the node can do without.
    pub fn start(ros: &Ros) -> Option<Arc<Self>> {
        let qos = QoSProfile::parameter_events_default();
        let publisher = MessageType::load("rcl_interfaces/msg/ParameterEvent")
            .map_err(RosError::from)
            .and_then(|event| ros.publisher("/parameter_events", event, qos));
        let warn = |why: &_| log_warn!(ros.node().logger(), "no /parameter_events: {why}");
        let events = Arc::new(Self {
            publisher: publisher.inspect_err(warn).ok()?,
            node: ros.node().fully_qualified_name(),
            ros: ros.clone(),
        });
        *lock(&CURRENT) = Arc::downgrade(&events);
        Some(events)
    }
}

/// `list` is the message's field for what has happened.
pub(super) fn publish(list: &str, name: &str, value: &ParameterValue) {
    let Some(events) = lock(&CURRENT).upgrade() else {
        return;
    };
    // The numbers are the constants of `rcl_interfaces/msg/ParameterType`.
    let (kind, field) = match value {
        ParameterValue::Bool(_) => (1, "bool_value"),
        ParameterValue::Integer(_) => (2, "integer_value"),
        ParameterValue::Double(_) => (3, "double_value"),
        ParameterValue::String(_) => (4, "string_value"),
        ParameterValue::ByteArray(_) => (5, "byte_array_value"),
        ParameterValue::BoolArray(_) => (6, "bool_array_value"),
        ParameterValue::IntegerArray(_) => (7, "integer_array_value"),
        ParameterValue::DoubleArray(_) => (8, "double_array_value"),
        ParameterValue::StringArray(_) => (9, "string_array_value"),
    };
    let value = fields([("type", Value::Int(kind)), (field, to_value(value))]);
    let parameter = fields([("name", name.into()), ("value", value)]);
    let published = stamp(events.ros.now()).and_then(|now| {
        events.publisher.publish(&fields([
            ("stamp", now),
            ("node", events.node.as_str().into()),
            (list, Value::List([parameter].into())),
        ]))
    });
    if let Err(why) = published {
        log_warn!(events.ros.node().logger(), "cannot tell of {name}: {why}");
    }
}
