//! The latest message of a topic, for all the leaves that watch it.

use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;
use std::time::Duration;

use rclrs::{LogSeverity, Logger, Node, QoSDurabilityPolicy, QoSProfile, QoSReliabilityPolicy};

use super::qos::{Durability, Qos, Reliability};
use crate::ros::wire::erased::Received;
use crate::ros::{MessageType, Ros, RosError, Subscription, lock};
use crate::value::Value;

/// The waker of a leaf that has looked since the last message. Other leaves need no tick.
pub(in crate::ros) type Listener = Mutex<Option<Waker>>;

#[derive(Default)]
struct Contents {
    /// With the time of its arrival on the node's clock, in nanoseconds.
    latest: Option<(Value, i64)>,
    listeners: Vec<Weak<Listener>>,
    obstacle: &'static str,
}

pub(in crate::ros) struct LatestMessage {
    name: String,
    /// Asked for its clock each time, since `use_sim_time` replaces that.
    node: Node,
    contents: Arc<Mutex<Contents>>,
    _subscriber: Arc<Mutex<Subscriber>>,
}

impl LatestMessage {
    pub(in crate::ros) fn open(
        ros: &Ros,
        name: &str,
        message_type: &'static MessageType,
        qos: Qos,
    ) -> Result<Self, RosError> {
        // Discovery does not tell a publisher's history policy, which rclrs would log as an error
        // at every survey.
        Logger::new("QoSProfile.conversion")?.set_level(LogSeverity::Fatal)?;
        let (node, contents) = (ros.node(), Arc::<Mutex<Contents>>::default());
        let mut subscriber = Subscriber {
            ros: ros.clone(),
            name: name.into(),
            message_type,
            qos,
            contents: contents.clone(),
            subscription: None,
        };
        let name = subscriber.subscribe()?;
        let subscriber = Arc::new(Mutex::new(subscriber));
        let (weak, topic) = (Arc::downgrade(&subscriber), name.clone());
        // A failure leaves things as they are, and the next survey tries again.
        ros.watch_graph(move || {
            weak.upgrade()
                .map(|link| lock(&link).survey(&topic))
                .is_some()
        });
        Ok(Self {
            name,
            node: node.clone(),
            contents,
            _subscriber: subscriber,
        })
    }

    /// The topic's full name, after remapping.
    pub(in crate::ros) fn name(&self) -> &str {
        &self.name
    }

    /// The latest message and its age. The next message will wake `waker`.
    pub(in crate::ros) fn latest(
        &self,
        listener: &Arc<Listener>,
        waker: &Waker,
    ) -> Option<(Value, Duration)> {
        let mut contents = lock(&self.contents);
        if lock(listener).replace(waker.clone()).is_none() {
            if contents.listeners.len() == contents.listeners.capacity() {
                contents.listeners.retain(|it| it.strong_count() > 0);
            }
            contents.listeners.push(Arc::downgrade(listener));
        }
        let (message, arrival) = contents.latest.as_ref()?;
        // After the clock has jumped back, a message from the future is not to be trusted.
        let age = u64::try_from(self.node.get_clock().now().nsec.saturating_sub(*arrival));
        Some((
            message.clone(),
            age.map_or(Duration::MAX, Duration::from_nanos),
        ))
    }

    /// Why a publisher cannot be heard, as the end of a sentence. Empty if nothing is known.
    pub(in crate::ros) fn obstacle(&self) -> &'static str {
        lock(&self.contents).obstacle
    }
}

struct Subscriber {
    ros: Ros,
    name: String,
    message_type: &'static MessageType,
    qos: Qos,
    contents: Arc<Mutex<Contents>>,
    subscription: Option<Subscription>,
}

impl Subscriber {
    /// Gives the topic's full name.
    fn subscribe(&mut self) -> Result<String, RosError> {
        let (contents, node) = (self.contents.clone(), self.ros.node().clone());
        let on_message = Box::new(move |message: &Received| {
            let message = message.to_value();
            let mut contents = lock(&contents);
            contents.latest = Some((message, node.get_clock().now().nsec));
            let listeners = contents
                .listeners
                .drain(..)
                .filter_map(|listener| listener.upgrade());
            listeners
                .filter_map(|listener| lock(&listener).take())
                .for_each(Waker::wake);
        });
        // Only the latest message is of use, and a queue would hand out old ones as new.
        let qos = self.qos.over(QoSProfile::topics_default().keep_last(1));
        let made = Subscription::new(&self.ros, &self.name, self.message_type, qos, on_message)?;
        Ok(self.subscription.insert(made).name().into())
    }

    /// A reliable subscription does not hear a best-effort publisher, and a best-effort one can
    /// lose a message that is sent only once. So unless the tree chose, it is reliable for as long
    /// as every publisher is.
    fn survey(&mut self, topic: &str) -> Result<(), RosError> {
        let publishers = self.ros.node().get_publishers_info_by_topic(topic)?;
        let offers = || publishers.iter().map(|publisher| publisher.qos_profile);
        let any_unreliable =
            offers().any(|qos| qos.reliability == QoSReliabilityPolicy::BestEffort);
        let any_volatile = offers().any(|qos| qos.durability == QoSDurabilityPolicy::Volatile);
        let any_latched = offers().any(|qos| qos.durability == QoSDurabilityPolicy::TransientLocal);
        let wants_latched = self.qos.durability == Some(Durability::TransientLocal);
        let obstacle = if publishers
            .iter()
            .any(|it| it.topic_type != self.message_type.name())
        {
            ": its publisher has another type"
        } else if any_unreliable && self.qos.reliability == Some(Reliability::Reliable) {
            ": its publisher is best_effort, and this leaf asks for reliable"
        } else if any_volatile && wants_latched {
            ": its publisher is volatile, and this leaf asks for transient_local"
        } else if any_latched && !wants_latched {
            ": a message that was published earlier needs the durability transient_local"
        } else {
            ""
        };
        lock(&self.contents).obstacle = obstacle;
        if any_unreliable && self.qos.reliability.is_none() {
            self.qos.reliability = Some(Reliability::BestEffort);
            self.subscribe()
                .inspect_err(|_| self.qos.reliability = None)?;
        }
        Ok(())
    }
}
