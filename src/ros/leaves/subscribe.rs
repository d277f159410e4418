//! The leaf that looks at a topic's latest message.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::endpoint::Endpoint;
use super::{Ending, Mapping, Setting};
use crate::ros::topic::latest::{LatestMessage, Listener};
use crate::ros::topic::qos::Qos;
use crate::ros::{MessageType, Ros, RosError};
use crate::{
    engine::{Behavior, Cx, Node, State, Tick},
    state,
};

pub(super) fn leaf(
    ros: &Ros,
    message_type: &'static MessageType,
    qos: Qos,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    let open = move |ros: &Ros, name: &str| LatestMessage::open(ros, name, message_type, qos);
    let latest = Endpoint::new(ros, &*mapping, format!("{message_type:?} {qos:?}"), open)?;
    Ok(Box::new(SubscribeLeaf {
        mapping,
        latest,
        listens_to: Weak::new(),
        listener: Arc::default(),
    }))
}

struct SubscribeLeaf {
    mapping: Box<dyn Mapping>,
    latest: Endpoint<LatestMessage>,
    listens_to: Weak<LatestMessage>,
    listener: Arc<Listener>,
}

impl Behavior for SubscribeLeaf {
    state! { saved: mapping; settings: latest; caches: listens_to, listener; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let mapping = &mut *self.mapping;
        mapping.start(cx)?;
        let latest = self.latest.get(mapping, cx)?;
        let max_age = mapping.seconds(Setting::MaxAge, cx)?;
        if !std::ptr::eq(self.listens_to.as_ptr(), Arc::as_ptr(&latest)) {
            (self.listens_to, self.listener) = (Arc::downgrade(&latest), Arc::default());
        }
        let topic = latest.name();
        let Some((message, age)) = latest.latest(&self.listener, cx.waker()) else {
            let reason = format_args!("no message has come on `{topic}`{}", latest.obstacle());
            return mapping.finish(Ending::Silent, None, &reason, cx);
        };
        if let Some(max_age) = max_age {
            let Some(left) = max_age.checked_sub(age) else {
                let seconds = max_age.as_secs_f64();
                let reason =
                    format_args!("the last message on `{topic}` is more than {seconds} s old");
                return mapping.finish(Ending::Silent, None, &reason, cx);
            };
            // The extra millisecond makes sure that the message has expired by then.
            cx.wake_at(cx.now() + left + Duration::from_millis(1));
        }
        mapping.finish(Ending::Done, Some(&message), &"", cx)
    }
}
