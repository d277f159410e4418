//! The leaf that waits for a topic's next message.

use std::collections::VecDeque;

use super::endpoint::Endpoint;
use super::{Ending, Mapping, Setting};
use crate::engine::{Behavior, Cx, Node, Saveable, State, StateVisitor, Status, Stop, Tick};
use crate::ros::topic::listener::{Listener, Wants};
use crate::ros::topic::qos::{Depth, Durability, Qos};
use crate::ros::topic::shared::{SharedSubscription, usual_depth};
use crate::ros::{MessageType, Ros, RosError};
use crate::value::Value;

pub(super) fn leaf(
    ros: &Ros,
    message_type: &'static MessageType,
    mut qos: Qos,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    if mapping.has(Setting::Queued) {
        qos.depth
            .get_or_insert(Depth(10 * usual_depth(message_type)));
    }
    Ok(Box::new(WaitMessageLeaf {
        topic: super::subscribe::endpoint(ros, message_type, qos, &*mapping)?,
        mapping,
        is_latched: qos.durability == Some(Durability::TransientLocal),
        is_queued: false,
        listener: None,
        last_taken: None,
        restored: VecDeque::new(),
    }))
}

struct WaitMessageLeaf {
    mapping: Box<dyn Mapping>,
    topic: Endpoint<SharedSubscription>,
    /// Whether a message from before the run counts, once.
    is_latched: bool,
    is_queued: bool,
    /// While it runs, and if it `is_queued` also between its runs.
    listener: Option<Listener>,
    last_taken: Option<u64>,
    /// What was waiting when the run was saved.
    restored: VecDeque<Option<Value>>,
}

impl WaitMessageLeaf {
    fn listen(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        let mapping = &mut *self.mapping;
        let topic = self.topic.get(mapping, cx)?;
        self.is_queued = mapping.flag(Setting::Queued, cx)?;
        if self.is_queued && self.listener.as_ref().is_some_and(|it| it.is_of(&topic)) {
            return Ok(());
        }
        let wants = if self.is_queued {
            Wants::Every
        } else {
            Wants::Next
        };
        let listener = Listener::new(topic, mapping.selection(), wants);
        listener.attach(|number| self.is_latched && self.last_taken != Some(number));
        self.listener = Some(listener);
        Ok(())
    }

    fn take(&mut self, cx: &Cx) -> Option<Value> {
        self.restored.pop_front().flatten().or_else(|| {
            let (message, number) = self.listener.as_ref()?.take(cx.waker())?;
            self.last_taken = Some(number);
            Some(message)
        })
    }

    fn end_run(&mut self) {
        if !self.is_queued {
            self.listener = None;
            self.restored.clear();
        }
    }
}

impl Behavior for WaitMessageLeaf {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            mapping,
            listener,
            last_taken,
            restored,
            is_queued,
            is_latched: _,
            topic: _,
        } = self;
        mapping.visit_state(visitor);
        is_queued.visit_state(visitor);
        let mut waiting = restored.clone();
        waiting.extend(listener.iter().flat_map(Listener::waiting).map(Some));
        waiting.visit_state(visitor);
        if visitor.is_restoring() {
            (*listener, *last_taken, *restored) = (None, None, waiting);
        }
    }

    /// A queue goes on filling from here, even if the leaf's next run is far off.
    fn catch_up(&mut self, cx: &mut Cx) -> bool {
        if self.is_queued {
            // The leaf's next run has the same fault, and reports it.
            let _ = self.listen(cx);
        }
        true
    }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        match was {
            State::Success => return Ok(Status::Success),
            State::Failure => return Ok(Status::Failure),
            State::Running if self.listener.is_some() => {}
            State::Running => self.listen(cx)?,
            _ => {
                self.mapping.start(cx)?;
                self.listen(cx)?;
            }
        }
        let Some(message) = self.take(cx) else {
            return Ok(Status::Running);
        };
        self.end_run();
        self.mapping.finish(Ending::Done, Some(&message), &"", cx)
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        self.end_run();
        self.mapping.halt(cx)
    }

    /// It does nothing to the robot, so it goes on listening.
    fn pause(&mut self, _: &mut Cx) {}
}
