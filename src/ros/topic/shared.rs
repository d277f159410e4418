//! The subscription that all the leaves on one topic share. It keeps the newest message as the
//! middleware gave it, so a topic that no leaf is reading costs only the take.

use std::sync::{Arc, Mutex, Weak};

use rclrs::{LogSeverity, Logger, Node, QoSDurabilityPolicy, QoSProfile, QoSReliabilityPolicy};

use super::arrival::{Arrival, Publishers};
use super::inbox::Wants;
use super::qos::{Durability, Qos, Reliability};
use super::reader::{Converter, Reader, Taken};
use crate::ros::types::field::{Element, Shape};
use crate::ros::wire::erased::Received;
use crate::ros::{MessageType, NodeClock, Ros, RosError, Subscription, lock};
use crate::value::Selection;

/// How many messages the middleware keeps until they are taken, unless the tree chose. It cannot
/// be told a number of bytes, so a type that can be as large as an image gets fewer.
pub(in crate::ros) fn usual_depth(message_type: &MessageType) -> u32 {
    fn has_sequence(message_type: &MessageType) -> bool {
        message_type.fields().iter().any(|field| {
            matches!(field.kind.shape, Shape::Sequence { bound: None })
                || matches!(field.kind.element, Element::Message(inner) if has_sequence(inner))
        })
    }
    if has_sequence(message_type) { 10 } else { 100 }
}

#[derive(Default)]
struct Contents {
    newest: Option<Taken>,
    /// Those that want the next message.
    readers: Vec<Weak<Reader>>,
    converters: Vec<Weak<Converter>>,
    obstacle: &'static str,
}

/// What the subscription's thread works on.
struct Receiver {
    node: Node,
    clock: NodeClock,
    /// Held for all of a delivery, since two threads deliver while the subscription is replaced.
    publishers: Mutex<Publishers>,
    /// Held only for moments, since ticks take it too.
    contents: Mutex<Contents>,
}

impl Receiver {
    fn receive(&self, received: &Received, is_reliable: bool) {
        let mut publishers = lock(&self.publishers);
        let arrival =
            (received.info.as_ref()).map_or(Some(Arrival::default()), |it| publishers.hear(it));
        let Some(arrival) = arrival else {
            return;
        };
        let age = i64::try_from(arrival.age.as_nanos()).unwrap_or(i64::MAX);
        // A best-effort topic is expected to have gaps.
        let dropped = if is_reliable { arrival.dropped } else { 0 };
        let now = self.clock.now();
        let mut contents = lock(&self.contents);
        let count = contents.newest.as_ref().map_or(0, |newest| newest.number);
        let taken = Taken {
            received: received.clone(),
            number: count + 1 + dropped.min(u32::MAX.into()),
            arrival: now.saturating_sub(age),
            is_history: arrival.is_history,
        };
        let replaced = contents.newest.replace(taken.clone());
        let mut readers = std::mem::take(&mut contents.readers);
        drop(contents);
        readers.retain(|reader| reader.upgrade().is_some_and(|it| it.deliver(&taken)));
        let mut contents = lock(&self.contents);
        readers.append(&mut contents.readers);
        contents.readers = readers;
        drop((contents, replaced));
    }
}

pub(in crate::ros) struct SharedSubscription {
    name: Arc<str>,
    receiver: Arc<Receiver>,
    _subscriber: Arc<Mutex<Subscriber>>,
}

impl SharedSubscription {
    pub(in crate::ros) fn open(
        ros: &Ros,
        name: &str,
        message_type: &'static MessageType,
        qos: Qos,
    ) -> Result<Self, RosError> {
        // Discovery does not tell a publisher's history policy, which rclrs would log as an error
        // at every survey.
        Logger::new("QoSProfile.conversion")?.set_level(LogSeverity::Fatal)?;
        let has_history = qos.durability == Some(Durability::TransientLocal);
        let receiver = Arc::new(Receiver {
            node: ros.node().clone(),
            clock: ros.node_clock().clone(),
            publishers: Mutex::new(Publishers::new(has_history)),
            contents: Mutex::default(),
        });
        let mut subscriber = Subscriber {
            ros: ros.clone(),
            name: name.into(),
            message_type,
            qos,
            receiver: receiver.clone(),
            subscription: None,
        };
        let name: Arc<str> = subscriber.subscribe()?.into();
        let subscriber = Arc::new(Mutex::new(subscriber));
        let (weak, topic) = (Arc::downgrade(&subscriber), name.clone());
        // A failure leaves things as they are, and the next survey tries again.
        ros.watch_graph(move || weak.upgrade().map(|it| lock(&it).survey(&topic)).is_some());
        Ok(Self {
            name,
            receiver,
            _subscriber: subscriber,
        })
    }

    /// The topic's full name, after remapping.
    pub(in crate::ros) fn name(&self) -> &str {
        &self.name
    }

    /// Why a publisher cannot be heard, as the end of a sentence. Empty if nothing is known.
    pub(in crate::ros) fn obstacle(&self) -> &'static str {
        lock(&self.receiver.contents).obstacle
    }

    pub(in crate::ros) fn has_message(&self) -> bool {
        lock(&self.receiver.contents).newest.is_some()
    }

    /// The node's clock, in nanoseconds.
    pub(super) fn now(&self) -> i64 {
        self.receiver.clock.now()
    }

    pub(super) fn reader(&self, selection: Selection, wants: Wants) -> Arc<Reader> {
        let converters = &mut lock(&self.receiver.contents).converters;
        let mut known = converters.iter().filter_map(Weak::upgrade);
        let converter = known
            .find(|it| it.selection == selection)
            .unwrap_or_else(|| {
                let converter = Arc::new(Converter::new(selection));
                add(converters, &converter);
                converter
            });
        let logger = self.receiver.node.logger().clone();
        Arc::new(Reader::new(converter, wants, self.name.clone(), logger))
    }

    /// Has `reader` given each message after the one that this returns.
    pub(super) fn attach(&self, reader: &Arc<Reader>) -> Option<Taken> {
        let mut contents = lock(&self.receiver.contents);
        add(&mut contents.readers, reader);
        contents.newest.clone()
    }
}

/// The list only grows if all in it are alive.
fn add<T>(list: &mut Vec<Weak<T>>, item: &Arc<T>) {
    if list.len() == list.capacity() {
        list.retain(|it| it.strong_count() > 0);
    }
    list.push(Arc::downgrade(item));
}

struct Subscriber {
    ros: Ros,
    name: String,
    message_type: &'static MessageType,
    qos: Qos,
    receiver: Arc<Receiver>,
    subscription: Option<Subscription>,
}

impl Subscriber {
    /// Gives the topic's full name.
    fn subscribe(&mut self) -> Result<String, RosError> {
        let usual = QoSProfile::topics_default().keep_last(usual_depth(self.message_type));
        let qos = self.qos.over(usual);
        let is_reliable = qos.reliability == QoSReliabilityPolicy::Reliable;
        let receiver = self.receiver.clone();
        let on_message = Box::new(move |message: &Received| receiver.receive(message, is_reliable));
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
        lock(&self.receiver.contents).obstacle = obstacle;
        if any_unreliable && self.qos.reliability.is_none() {
            self.qos.reliability = Some(Reliability::BestEffort);
            self.subscribe()
                .inspect_err(|_| self.qos.reliability = None)?;
        }
        Ok(())
    }
}
