//! Publishers and subscriptions for any message type.

use rclrs::QoSProfile;

use crate::ros::node::{OwnedWorker, graph};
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
    _callback: Option<Handle>,
    worker: OwnedWorker,
    name: String,
}

impl Subscription {
    /// `on_message` runs on a thread of the subscription's own, beside the ticks. While it does,
    /// further messages wait in the middleware.
    pub(crate) fn new(
        ros: &Ros,
        name: &str,
        message_type: &'static MessageType,
        qos: QoSProfile,
        on_message: OnMessage,
    ) -> Result<Self, RosError> {
        let worker = ros.workers().for_endpoints("bt-topic")?;
        Self::on(&worker, ros, name, message_type, qos, on_message)
    }

    /// `on_message` runs on `worker`.
    pub(in crate::ros) fn on(
        worker: &OwnedWorker,
        ros: &Ros,
        name: &str,
        message_type: &'static MessageType,
        qos: QoSProfile,
        mut on_message: OnMessage,
    ) -> Result<Self, RosError> {
        // A panic that reached rclrs would poison the subscription's lock.
        let panics = ros.workers().panics.clone();
        let on_message: OnMessage = Box::new(move |message| _ = panics.run(|| on_message(message)));
        let create = || erased::subscription(ros.node(), name, message_type, qos, on_message);
        let (_handle, name) = worker.adopt(create)?;
        Ok(Self {
            _handle,
            _callback: None,
            worker: worker.clone(),
            name,
        })
    }

    /// While it is paused, messages stay in the middleware, as many as the QoS keeps.
    #[allow(dead_code)]
    pub(crate) fn set_paused(&self, is_paused: bool) {
        self.worker.set_paused(is_paused);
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
        graph::give_way();
        erased::publisher(self.node(), name, message_type, qos).map(Publisher)
    }

    /// Creates a subscription.
    pub fn subscription(
        &self,
        name: &str,
        message_type: &'static MessageType,
        qos: QoSProfile,
        on_message: impl FnMut(Value) + Send + 'static,
    ) -> Result<Subscription, RosError> {
        let (callback, call) = self.between_ticks(on_message);
        let on_message: OnMessage = Box::new(move |message| call(message.to_value()));
        Ok(Subscription {
            _callback: Some(callback),
            ..Subscription::new(self, name, message_type, qos, on_message)?
        })
    }
}
