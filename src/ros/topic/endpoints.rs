//! Publishers and subscriptions for any message type.

use rclrs::QoSProfile;

use crate::ros::wire::erased::{self, Handle, OnMessage};
use crate::ros::{MessageType, Ros, RosError};
use crate::value::Value;

/// Publishes values as messages of one type, until it is dropped.
pub struct Publisher(Box<dyn erased::Publisher>);

impl Publisher {
    /// Sends a message, unless the value does not fit the type.
    pub fn publish(&self, message: &Value) -> Result<(), RosError> {
        self.0.publish(message)
    }

    /// How many subscriptions it is connected to.
    pub fn subscriber_count(&self) -> usize {
        self.0.subscriber_count().unwrap_or(0)
    }

    /// The topic's full name, after remapping.
    pub fn name(&self) -> String {
        self.0.name()
    }
}

/// Receives messages until it is dropped.
pub struct Subscription {
    _handle: Handle,
    name: String,
}

impl Subscription {
    pub(in crate::ros) fn new(
        node: &rclrs::Node,
        name: &str,
        message_type: &'static MessageType,
        qos: QoSProfile,
        on_message: OnMessage,
    ) -> Result<Self, RosError> {
        let (_handle, name) = erased::subscription(node, name, message_type, qos, on_message)?;
        Ok(Self { _handle, name })
    }

    /// The topic's full name, after remapping.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Ros {
    /// Creates a publisher.
    pub fn publisher(
        &self,
        name: &str,
        message_type: &'static MessageType,
        qos: QoSProfile,
    ) -> Result<Publisher, RosError> {
        erased::publisher(self.node(), name, message_type, qos).map(Publisher)
    }

    /// Creates a subscription.
    pub fn subscription(
        &self,
        name: &str,
        message_type: &'static MessageType,
        qos: QoSProfile,
        mut on_message: impl FnMut(Value) + Send + 'static,
    ) -> Result<Subscription, RosError> {
        let guard = self.panic_guard();
        let on_message: OnMessage =
            Box::new(move |message| _ = guard.run(|| on_message(message.to_value())));
        Subscription::new(self.node(), name, message_type, qos, on_message)
    }
}
