//! The topic `behavior_tree_log`.

use std::time::SystemTime;

use rclrs::{Node, QoSProfile};

use super::message::{self, fields, fields_of};
use crate::engine::{Event, State};
use crate::ros::{MessageType, NodeClock, Publisher, Ros, RosError, log::log_warn};
use crate::runtime::{Moment, Observer};
use crate::value::{PortValue, Value};

/// Publishes the changes of status in each tick.
pub(super) struct TreeLog {
    node: Node,
    clock: NodeClock,
    publisher: Publisher,
    /// Humble's has no `uid`.
    change_type: &'static MessageType,
    logs_idle: bool,
}

impl TreeLog {
    pub fn new(ros: &Ros, logs_idle: bool) -> Result<Self, RosError> {
        let log = MessageType::load("nav2_msgs/msg/BehaviorTreeLog")?;
        Ok(Self {
            node: ros.node().clone(),
            clock: ros.node_clock().clone(),
            change_type: MessageType::load("nav2_msgs/msg/BehaviorTreeStatusChange")?,
            logs_idle,
            publisher: ros.publisher("behavior_tree_log", log, QoSProfile::topics_default())?,
        })
    }
}

impl Observer for TreeLog {
    fn is_watching(&self) -> bool {
        self.publisher.subscriber_count() > 0
    }

    fn ticked(&mut self, moment: &Moment) {
        let wall_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let change = |event: &Event| {
            let Event::Transition { node, from, to, .. } = event else {
                return None;
            };
            if *to == State::Idle && !self.logs_idle {
                return None;
            }
            // BehaviorTree.CPP counts from 1, in 16 bits.
            let uid = (node.0 + 1) & u32::from(u16::MAX);
            Some(fields_of(
                self.change_type,
                [
                    ("timestamp", message::time(wall_time)),
                    ("node_name", moment.tree.outline().node(*node).name().into()),
                    ("uid", uid.into_value()),
                    ("previous_status", from.name().into()),
                    ("current_status", to.name().into()),
                ],
            ))
        };
        let changes: Vec<Value> = moment.events.iter().filter_map(change).collect();
        if changes.is_empty() {
            return;
        }
        let log = fields([
            ("timestamp", message::time(message::now(&self.clock))),
            ("event_log", Value::List(changes.into())),
        ]);
        if let Err(error) = self.publisher.publish(&log) {
            log_warn!(self.node.logger(), "cannot send the tree's log: {error}");
        }
    }
}
