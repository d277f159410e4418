//! A subscription that wakes no thread: its messages wait in the middleware until they are asked for.
//!
//! For a fast topic that is read now and then, such as TF, waking costs more than the message does.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rclrs::QoSProfile;

use crate::ros::node::PolledEndpoint;
use crate::ros::wire::erased::{self, Handle, OnMessage};
use crate::ros::{MessageType, Ros, RosError};

/// What was taken this recently counts as the newest, so that one tick asks the middleware once.
const FRESH_FOR: Duration = Duration::from_millis(2);

pub(crate) struct PolledSubscription {
    _handle: Handle,
    /// With the time of the last take.
    endpoint: Mutex<(PolledEndpoint, Option<Instant>)>,
    depth: u32,
}

impl PolledSubscription {
    /// It keeps the newest `depth` messages.
    pub(crate) fn new(
        ros: &Ros,
        name: &str,
        message_type: &'static MessageType,
        qos: QoSProfile,
        depth: u32,
        mut on_message: OnMessage,
    ) -> Result<Self, RosError> {
        // A panic that reached rclrs would poison the subscription's lock.
        let panics = ros.workers().panics.clone();
        let on_message: OnMessage = Box::new(move |message| _ = panics.run(|| on_message(message)));
        let qos = qos.keep_last(depth);
        let create = || erased::subscription(ros.node(), name, message_type, qos, on_message);
        let ((_handle, _), endpoint) = PolledEndpoint::new(ros.node(), create)?;
        Ok(Self {
            _handle,
            endpoint: Mutex::new((endpoint, None)),
            depth,
        })
    }

    /// Runs the callback on this thread for each message that waits, unless another thread is at it.
    pub(crate) fn take_waiting(&self) {
        if let Ok((endpoint, last_take)) = self.endpoint.try_lock().as_deref_mut()
            && last_take.is_none_or(|time| time.elapsed() > FRESH_FOR)
        {
            endpoint.take(self.depth);
            *last_take = Some(Instant::now());
        }
    }
}
