//! A subscription for any message type.

use rclrs::{Node, QoSProfile};

use crate::ros::node::{Adopted, OwnedWorker};
use crate::ros::wire::erased::{self, Handle, OnMessage};
use crate::ros::{MessageType, Ros, RosError};
use crate::value::Value;

/// Receives messages until it is dropped.
pub struct Subscription {
    _endpoint: Adopted,
    _callback: Option<Handle>,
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
        Self::on(&worker, ros.node(), name, message_type, qos, on_message)
    }

    /// `on_message` runs on `worker`.
    pub(in crate::ros) fn on(
        worker: &OwnedWorker,
        node: &Node,
        name: &str,
        message_type: &'static MessageType,
        qos: QoSProfile,
        mut on_message: OnMessage,
    ) -> Result<Self, RosError> {
        // A panic that reached rclrs would poison the subscription's lock.
        let panics = worker.panics().clone();
        let on_message: OnMessage = Box::new(move |message| _ = panics.run(|| on_message(message)));
        let create = || erased::subscription(node, name, message_type, qos, on_message);
        let (handle, name) = worker.adopt(create)?;
        Ok(Self {
            _endpoint: worker.keep(handle),
            _callback: None,
            name,
        })
    }

    /// The topic's full name, after remapping.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Ros {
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
