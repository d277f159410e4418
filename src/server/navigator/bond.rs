//! The heartbeat by which Nav2's lifecycle manager knows that the navigator lives.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use rclrs::{Node, QoSProfile};
use uuid::Uuid;

use super::message::{self, fields, text};
use crate::ros::{
    MessageType, PolledSubscription, Publisher, Received, Ros, RosError, log::log_warn,
};
use crate::runtime::{lock, spawn_thread};
use crate::value::Value;

const TOPIC: &str = "bond";
/// Every server of the stack beats on the topic, which is read once for each beat of ours.
const DEPTH: u32 = 1000;
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(4);

/// Outlives its bonds, so that the message which breaks one is delivered.
pub(super) struct BondTopic {
    ros: Ros,
    status: &'static MessageType,
    publisher: Publisher,
    period: Duration,
    /// The manager's end of the latest bond.
    peer: Mutex<String>,
}

/// Beats on a thread of its own, so no tick can delay it. Dropping it breaks the bond.
pub(super) struct Bond {
    stop: Sender<()>,
    heart: Option<JoinHandle<()>>,
}

impl BondTopic {
    pub fn new(ros: &Ros, period: Duration) -> Result<Arc<Self>, RosError> {
        let status = MessageType::load("bond/msg/Status")?;
        Ok(Arc::new(Self {
            ros: ros.clone(),
            status,
            publisher: ros.publisher(TOPIC, status, QoSProfile::topics_default())?,
            period,
            peer: Mutex::default(),
        }))
    }

    pub fn form(self: &Arc<Self>) -> Result<Bond, RosError> {
        let instance = Uuid::new_v4().to_string();
        let (stop, stopped) = mpsc::channel();
        let listener = Box::new(self.listener(instance.clone(), stop.clone()));
        let qos = QoSProfile::topics_default();
        let heard = PolledSubscription::new(&self.ros, TOPIC, self.status, qos, DEPTH, listener)?;
        let topic = self.clone();
        let beat = move || {
            topic.publish(&instance, true);
            while stopped.recv_timeout(topic.period) == Err(RecvTimeoutError::Timeout) {
                topic.publish(&instance, true);
                heard.take_waiting();
            }
            topic.publish(&instance, false);
        };
        let heart = spawn_thread(TOPIC, beat);
        Ok(Bond {
            stop,
            heart: Some(heart.map_err(|error| RosError::Middleware(error.to_string()))?),
        })
    }

    /// Stops the heart when the peer breaks the bond.
    fn listener(self: &Arc<Self>, own: String, stop: Sender<()>) -> impl FnMut(&Received) + use<> {
        // Its last words may still be on their way.
        let former_peer = std::mem::take(&mut *lock(&self.peer));
        let (topic, name) = (self.clone(), self.node().name());
        move |status| {
            if status.field("id").as_ref().and_then(Value::as_str) != Some(&name) {
                return;
            }
            let status = status.to_value();
            let instance = text(&status, "instance_id");
            if instance == own || instance == former_peer {
                return;
            }
            let mut peer = lock(&topic.peer);
            if status.field("active") == Some(&Value::Bool(true)) {
                instance.clone_into(&mut peer);
            } else if *peer == instance {
                let _ = stop.send(());
            }
        }
    }

    fn publish(&self, instance: &str, is_active: bool) {
        let stamp = message::time(message::now(self.ros.node_clock()));
        let status = fields([
            ("header", fields([("stamp", stamp)])),
            ("id", self.node().name().as_str().into()),
            ("instance_id", instance.into()),
            ("active", Value::Bool(is_active)),
            (
                "heartbeat_timeout",
                Value::Real(HEARTBEAT_TIMEOUT.as_secs_f64()),
            ),
            ("heartbeat_period", Value::Real(self.period.as_secs_f64())),
        ]);
        if let Err(error) = self.publisher.publish(&status) {
            log_warn!(self.node().logger(), "cannot send a heartbeat: {error}");
        }
    }

    fn node(&self) -> &Node {
        self.ros.node()
    }
}

impl Drop for Bond {
    fn drop(&mut self) {
        // The heart has stopped already if the peer broke the bond.
        let _ = self.stop.send(());
        let _ = self.heart.take().map(JoinHandle::join);
    }
}
