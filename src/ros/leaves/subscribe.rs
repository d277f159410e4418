//! The leaf that looks at a topic, and as a guard sees each of its changes.

use std::time::{Duration, Instant};

use super::endpoint::Endpoint;
use super::{Ending, Mapping, Setting};
use crate::engine::{Behavior, Cx, Node, Saveable, State, StateVisitor, Streak, Tick};
use crate::ros::topic::arrival::watch_for_stalls;
use crate::ros::topic::listener::{Listener, Wants};
use crate::ros::topic::qos::Qos;
use crate::ros::topic::shared::SharedSubscription;
use crate::ros::{MessageType, Ros, RosError};

/// How long a new subscription may take to find its publishers and get a first message.
const DISCOVERY: Duration = Duration::from_secs(2);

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
        has_heard: false,
        is_missed: false,
        built: Instant::now(),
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
    /// Whether it had a message at its last tick.
    has_heard: bool,
    /// Whether it was guarding when the run was saved, and has not been ticked since.
    is_missed: bool,
    built: Instant,
}

impl Behavior for SubscribeLeaf {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            mapping,
            listener,
            streak,
            pauses,
            has_heard,
            is_missed,
            topic: _,
            built: _,
        } = self;
        mapping.visit_state(visitor);
        let mut is_guarding = *is_missed || (*has_heard && streak.is_unbroken(visitor));
        is_guarding.visit_state(visitor);
        if visitor.is_restoring() {
            (*listener, *streak, *pauses) = (None, Streak::default(), 0);
            *is_missed = is_guarding;
        }
    }

    /// Any other leaf gets some time too, since the tree's own wait for its topics is long past.
    fn catch_up(&mut self, cx: &mut Cx) -> bool {
        let is_new = self.mapping.fixed_name().is_some() && self.built.elapsed() < DISCOVERY;
        let is_silent = |topic: std::sync::Arc<SharedSubscription>| !topic.has_message();
        !((self.is_missed || is_new) && self.topic.get(&mut *self.mapping, cx).is_ok_and(is_silent))
    }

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
        let sight = listener.look(continues, max_age, cx.now(), cx.waker());
        (self.has_heard, self.is_missed) = (sight.is_some(), false);
        let Some(sight) = sight else {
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
