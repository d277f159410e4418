//! A publisher for any message type, which no tick waits for.
//!
//! The middleware sends a message within the call, which takes long if it is large. With a deep
//! history it may also wait for a slow subscriber. Such messages are sent by another thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, TryLockError};
use std::time::Duration;

use rclrs::{Logger, QoSHistoryPolicy, QoSProfile};

use crate::record::size_up_to;
use crate::ros::log::{log_warn, throttled};
use crate::ros::node::{OwnedWorker, Worker, Workers, graph};
use crate::ros::wire::erased::{self, Outgoing};
use crate::ros::{MessageType, Ros, RosError, lock};
use crate::value::Value;

/// Cyclone DDS makes a publisher wait once 500 kB of its history are unacknowledged.
const SMALL_HISTORY: usize = 256 << 10;
/// One datagram.
const SMALL_MESSAGE: usize = 64 << 10;
const MOST_BYTES: usize = 64 << 20;
/// What a waiting message takes besides its contents.
const OVERHEAD: usize = 1 << 10;

/// Publishes values as messages of one type, until it is dropped.
pub struct Publisher {
    shared: Arc<Shared>,
    /// The size up to which a tick sends a message itself.
    small: usize,
    tick: Worker,
    workers: Workers,
    sender: OnceLock<OwnedWorker>,
}

struct Shared {
    endpoint: Box<dyn erased::Publisher>,
    name: String,
    logger: Logger,
    keeps_all: bool,
    /// Held around each call of the endpoint. rclrs has such a lock too, but that cannot be tried.
    in_use: Mutex<()>,
    subscribers: AtomicUsize,
    backlog: Mutex<Backlog>,
}

#[derive(Default)]
struct Backlog {
    messages: VecDeque<(Outgoing, usize)>,
    bytes: usize,
    is_sending: bool,
}

impl Publisher {
    /// Sends a message, unless the value does not fit the type.
    ///
    /// In a tick it never waits. What the middleware cannot take at once is queued, up to 64 MiB.
    /// Past that the oldest are dropped or, if the QoS keeps all, this one is refused.
    pub fn publish(&self, message: &Value) -> Result<(), RosError> {
        let is_quick = !self.tick.is_current() || size_up_to(message, self.small) <= self.small;
        if is_quick && !lock(&self.shared.backlog).is_sending {
            return self.shared.send(|| self.shared.endpoint.publish(message));
        }
        let outgoing = self.shared.endpoint.encode(message)?;
        let sender = match self.sender.get() {
            Some(sender) => sender,
            None => {
                let started = self.workers.for_jobs("bt-publisher")?;
                self.sender.get_or_init(|| started)
            }
        };
        let size = OVERHEAD + size_up_to(message, MOST_BYTES);
        self.shared.enqueue(outgoing, size, sender)
    }

    /// How many subscriptions it is connected to.
    pub fn subscriber_count(&self) -> usize {
        match self.shared.in_use.try_lock() {
            Err(TryLockError::WouldBlock) => {}
            _in_use => self.shared.count_subscribers(),
        }
        self.shared.subscribers.load(Relaxed)
    }

    /// The topic's full name, after remapping.
    pub fn name(&self) -> String {
        self.shared.name.clone()
    }
}

impl Shared {
    fn send(&self, message: impl FnOnce() -> Result<(), RosError>) -> Result<(), RosError> {
        let _in_use = lock(&self.in_use);
        self.count_subscribers();
        message()
    }

    fn count_subscribers(&self) {
        (self.subscribers).store(self.endpoint.subscriber_count().unwrap_or(0), Relaxed);
    }

    fn enqueue(
        self: &Arc<Self>,
        message: Outgoing,
        size: usize,
        sender: &Worker,
    ) -> Result<(), RosError> {
        let mut backlog = lock(&self.backlog);
        while backlog.bytes + size > MOST_BYTES && !backlog.messages.is_empty() {
            let problem = format!(
                "{} has {} MiB waiting to be sent",
                self.name,
                MOST_BYTES >> 20
            );
            if self.keeps_all {
                return Err(RosError::Middleware(problem));
            }
            backlog.pop();
            self.warn(&format!("{problem}, so the oldest message is dropped"));
        }
        backlog.bytes += size;
        backlog.messages.push_back((message, size));
        if !std::mem::replace(&mut backlog.is_sending, true) {
            self.clone().send_backlog(sender.clone());
        }
        Ok(())
    }

    /// One job for each message, so that an exit need not wait for them all.
    fn send_backlog(self: Arc<Self>, sender: Worker) {
        sender.clone().when_idle(move || {
            let mut backlog = lock(&self.backlog);
            let Some(message) = backlog.pop() else {
                return backlog.is_sending = false;
            };
            drop(backlog);
            if let Err(error) = self.send(message) {
                self.warn(&format!("cannot publish on {}: {error}", self.name));
            }
            self.send_backlog(sender);
        });
    }

    fn warn(&self, problem: &str) {
        throttled!(Duration::from_secs(1), log_warn!(&self.logger, "{problem}"));
    }
}

impl Backlog {
    fn pop(&mut self) -> Option<Outgoing> {
        let (message, size) = self.messages.pop_front()?;
        self.bytes -= size;
        Some(message)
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
        let endpoint = erased::publisher(self.node(), name, message_type, qos)?;
        let small = match qos.history {
            QoSHistoryPolicy::KeepAll => 0,
            QoSHistoryPolicy::KeepLast { depth } | QoSHistoryPolicy::SystemDefault { depth } => {
                SMALL_MESSAGE.min(SMALL_HISTORY / depth.max(1) as usize)
            }
        };
        Ok(Publisher {
            shared: Arc::new(Shared {
                name: endpoint.name(),
                endpoint,
                logger: self.node().logger().clone(),
                keeps_all: qos.history == QoSHistoryPolicy::KeepAll,
                in_use: Mutex::default(),
                subscribers: AtomicUsize::new(0),
                backlog: Mutex::default(),
            }),
            small,
            tick: self.tick_thread().clone(),
            workers: self.workers().clone(),
            sender: OnceLock::new(),
        })
    }
}
