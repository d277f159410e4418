//! The leaf that publishes a message.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rclrs::QoSProfile;

use super::endpoint::Endpoint;
use super::{Ending, Mapping, Setting};
use crate::ros::topic::qos::Qos;
use crate::ros::{MessageType, Publisher, Ros, RosError};
use crate::{
    engine::{Behavior, Cx, Node, State, Status, Stop, Tick},
    state,
};

/// What is published before discovery has found the subscribers reaches none of them.
const DISCOVERY: Duration = Duration::from_secs(1);

pub(super) fn leaf(
    ros: &Ros,
    message_type: &'static MessageType,
    qos: Qos,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    let open = move |ros: &Ros, name: &str| {
        let publisher =
            ros.publisher(name, message_type, qos.over(QoSProfile::topics_default()))?;
        Ok(Outlet {
            publisher,
            opened: Instant::now(),
        })
    };
    let outlet = Endpoint::new(ros, &*mapping, format!("{message_type:?} {qos:?}"), open)?;
    Ok(Box::new(PublishLeaf {
        mapping,
        outlet,
        waiting: None,
    }))
}

struct Outlet {
    publisher: Publisher,
    opened: Instant,
}

/// Whom a message waits for, and for how long.
#[derive(Clone)]
struct Audience {
    outlet: Arc<Outlet>,
    /// None if one subscriber is hoped for, but none is needed.
    needed: Option<usize>,
    deadline: Instant,
}

impl Audience {
    /// Whether to publish, once that is decided.
    fn verdict(&self) -> Option<bool> {
        let is_late = Instant::now() >= self.deadline;
        if self.outlet.publisher.subscriber_count() >= self.needed.unwrap_or(1) {
            return Some(true);
        }
        is_late.then_some(self.needed.is_none())
    }
}

struct PublishLeaf {
    mapping: Box<dyn Mapping>,
    outlet: Endpoint<Outlet>,
    waiting: Option<Arc<Audience>>,
}

impl PublishLeaf {
    fn start(&mut self, cx: &mut Cx) -> Result<Audience, Stop> {
        let mapping = &mut *self.mapping;
        mapping.start(cx)?;
        let outlet = self.outlet.get(mapping, cx)?;
        let needed = mapping.count(Setting::WaitForSubscribers, cx)?;
        let usual = self.outlet.ros().timeouts().server_wait;
        let deadline = match needed {
            Some(_) => Instant::now() + mapping.seconds(Setting::ServerWait, cx)?.unwrap_or(usual),
            None => outlet.opened + DISCOVERY,
        };
        Ok(Audience {
            outlet,
            needed,
            deadline,
        })
    }

    fn wait(&mut self, audience: Audience, cx: &Cx) {
        let weak = Arc::downgrade(self.waiting.insert(Arc::new(audience)));
        let waker = cx.waker().clone();
        self.outlet.ros().poll_until(move || {
            let is_decided = weak.upgrade().map(|audience| audience.verdict().is_some());
            if is_decided == Some(true) {
                waker.wake_by_ref();
            }
            is_decided != Some(false)
        });
    }
}

impl Behavior for PublishLeaf {
    state! { saved: mapping; settings: outlet; caches: waiting; }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let audience = match (was, &self.waiting) {
            (State::Success, _) => return Ok(Status::Success),
            (State::Failure, _) => return Ok(Status::Failure),
            (_, Some(audience)) => Audience::clone(audience),
            (_, None) => self.start(cx)?,
        };
        self.mapping.update_message(cx)?;
        let Some(may_publish) = audience.verdict() else {
            if self.waiting.is_none() {
                self.wait(audience, cx);
            }
            return Ok(Status::Running);
        };
        self.waiting = None;
        let publisher = &audience.outlet.publisher;
        let problem = match may_publish.then(|| publisher.publish(self.mapping.message())) {
            Some(Ok(())) => return self.mapping.finish(Ending::Done, None, &"", cx),
            Some(Err(why)) => why.to_string(),
            None => {
                let (found, needed) = (publisher.subscriber_count(), audience.needed.unwrap_or(1));
                format!("only {found} of {needed} subscribers appeared")
            }
        };
        let reason = format!("nothing was published on `{}`: {problem}", publisher.name());
        self.mapping.finish(Ending::Unanswered, None, &reason, cx)
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        self.waiting = None;
        self.mapping.halt(cx)
    }

    fn pause(&mut self, _: &mut Cx) {
        self.waiting = None;
        self.mapping.pause();
    }
}
