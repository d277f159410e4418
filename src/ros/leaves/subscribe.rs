//! The leaf that looks at a topic, and as a guard sees each of its changes.

use std::time::Duration;

use super::endpoint::Endpoint;
use super::{Ending, Mapping, Setting};
use crate::engine::{Behavior, Cx, Node, State, Streak, Tick};
use crate::ros::topic::arrival::watch_for_stalls;
use crate::ros::topic::listener::{Listener, Wants};
use crate::ros::topic::qos::Qos;
use crate::ros::topic::shared::SharedSubscription;
use crate::ros::{MessageType, Ros, RosError};
use crate::state;

pub(super) fn leaf(
    ros: &Ros,
    message_type: &'static MessageType,
    qos: Qos,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    if mapping.has(Setting::MaxAge) {
        watch_for_stalls();
    }
    Ok(Box::new(SubscribeLeaf {
        topic: endpoint(ros, message_type, qos, &*mapping)?,
        mapping,
        listener: None,
        streak: Streak::default(),
        pauses: 0,
    }))
}

pub(super) fn endpoint(
    ros: &Ros,
    message_type: &'static MessageType,
    qos: Qos,
    mapping: &dyn Mapping,
) -> Result<Endpoint<SharedSubscription>, RosError> {
    let open = move |ros: &Ros, name: &str| SharedSubscription::open(ros, name, message_type, qos);
    Endpoint::new(ros, mapping, format!("{message_type:?} {qos:?}"), open)
}

struct SubscribeLeaf {
    mapping: Box<dyn Mapping>,
    topic: Endpoint<SharedSubscription>,
    listener: Option<Listener>,
    streak: Streak,
    /// How often the tree had been paused at its last tick.
    pauses: u32,
}

impl Behavior for SubscribeLeaf {
    state! { saved: mapping; settings: topic; caches: listener, streak, pauses; }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let mapping = &mut *self.mapping;
        mapping.start(cx)?;
        let topic = self.topic.get(mapping, cx)?;
        let max_age = mapping.seconds(Setting::MaxAge, cx)?;
        let was_paused = std::mem::replace(&mut self.pauses, cx.pause_count()) != self.pauses;
        let continues = self.streak.continues(was, cx) && !was_paused;
        self.listener.take_if(|listener| !listener.is_of(&topic));
        let listener = (self.listener).get_or_insert_with(|| {
            Listener::new(topic.clone(), mapping.selection(), Wants::Changes)
        });
        let name = topic.name();
        let Some(sight) = listener.look(continues, max_age, cx.now(), cx.waker()) else {
            let reason = format_args!("no message has come on `{name}`{}", topic.obstacle());
            return mapping.finish(Ending::Silent, None, &reason, cx);
        };
        if sight.is_behind {
            cx.wake_at(cx.now());
        }
        if let Some(max_age) = max_age {
            let Some(left) = max_age.checked_sub(sight.age) else {
                let seconds = max_age.as_secs_f64();
                let reason =
                    format_args!("the last message on `{name}` is more than {seconds} s old");
                return mapping.finish(Ending::Silent, None, &reason, cx);
            };
            // The extra millisecond makes sure that the message has expired by then.
            cx.wake_at(cx.now() + left + Duration::from_millis(1));
        }
        mapping.finish(Ending::Done, Some(&sight.message), &"", cx)
    }
}
