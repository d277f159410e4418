//! What the navigator writes to a tree's blackboard, reads from it, and keeps between goals.

use super::{
    goal::{Goal, TreeError},
    parameters::{Parameters, ServerParameters},
};
use crate::{
    engine::Tree,
    nav2::{Goals, Path, WaypointStatuses},
    ros::{MessageType, RosError},
    server::parameter::Live,
    value::{PortValue, Value},
};

const RECOVERIES: &str = "number_recoveries";

/// One for each action server.
pub(super) struct Blackboard {
    goal_key: String,
    path_key: String,
    statuses_key: String,
    tracking_key: String,
    error_keys: Vec<String>,
    empty_path: Value,
    /// What the next goal's tree starts with.
    kept: Vec<(String, Value)>,
}

impl Blackboard {
    pub fn new(all: &Parameters, own: &ServerParameters) -> Result<Self, RosError> {
        let times = all.blackboard_times().into_iter();
        let times = times.map(|(key, time)| (key.into(), (time.as_millis() as u64).into_value()));
        let received = ("initial_pose_received".into(), Value::Bool(false));
        let either = |own: &Live<String>, shared: &Live<String>| {
            (Some(own.get()).filter(|key| !key.is_empty())).unwrap_or_else(|| shared.get())
        };
        Ok(Self {
            goal_key: either(&own.own_goal_key, &own.goal_key),
            path_key: either(&own.own_path_key, &all.path_blackboard_id),
            statuses_key: either(&own.own_statuses_key, &all.waypoint_statuses_blackboard_id),
            tracking_key: own.tracking_key.get(),
            error_keys: all.error_keys(),
            empty_path: (MessageType::load("nav_msgs/msg/Path")?.default_value()).clone(),
            kept: times.chain([received]).collect(),
        })
    }

    /// Fills the blackboard of a tree that has not run.
    pub fn prepare(&self, tree: &mut Tree) {
        for (key, value) in &self.kept {
            tree.set(key, value.clone());
        }
        for key in &self.error_keys {
            tree.set(key, 0_u16);
        }
        tree.set(&self.path_key, self.empty_path.clone());
    }

    pub fn aim_at(&self, goal: &Goal, tree: &mut Tree) {
        tree.set(&self.goal_key, goal.target());
        tree.set(RECOVERIES, 0);
        if goal.has_statuses() {
            tree.set(
                &self.statuses_key,
                WaypointStatuses::all_pending(Goals::poses_in(&goal.target())),
            );
        }
    }

    /// None for a goal that reports none.
    pub fn statuses(&self, goal: &Goal, tree: &Tree) -> Option<WaypointStatuses> {
        goal.has_statuses()
            .then(|| read(tree, &self.statuses_key))?
    }

    /// Keeps a finished tree's entries for the next goal, as Nav2 does, but no path, which that
    /// goal might drive, and no error, which it might report.
    pub fn keep(&mut self, tree: &Tree) {
        let is_path = |value: &Value| {
            ["header", "poses"]
                .iter()
                .all(|it| value.field(it).is_some())
        };
        let entries = tree
            .entries()
            .filter_map(|(key, value)| Some((key, value?)));
        let entries = entries.map(|(key, value)| match value {
            _ if is_path(value) => (key.into(), self.empty_path.clone()),
            Value::Int(_) if key.ends_with("error_code") => (key.into(), Value::Int(0)),
            Value::Text(_) if key.ends_with("error_msg") => (key.into(), "".into()),
            _ => (key.into(), value.clone()),
        });
        self.kept = entries.collect();
    }

    /// The smallest code above 0 among the keys that `counts` accepts, and the text beside it.
    pub fn error(&self, tree: &Tree, counts: impl Fn(&str) -> bool) -> TreeError {
        let keys = self.error_keys.iter().filter(|key| counts(key));
        let codes = keys.filter_map(|key| Some((read::<u16>(tree, key)?, key)));
        let smallest = (codes.filter(|(code, _)| *code > 0)).min_by_key(|(code, _)| *code);
        smallest.map_or_else(TreeError::default, |(code, key)| {
            let text = (key.strip_suffix("code")).and_then(|it| read(tree, &format!("{it}msg")));
            let text = text.unwrap_or_default();
            TreeError { code, text }
        })
    }

    /// How far the controller says that the robot is off the path, as feedback names it.
    pub fn tracking_errors(&self, tree: &Tree) -> impl Iterator<Item = (&'static str, Value)> {
        let tracking = tree.get(&self.tracking_key);
        ["position_tracking_error", "heading_tracking_error"]
            .into_iter()
            .filter_map(move |name| Some((name, tracking?.field(name)?.clone())))
    }

    /// `known` is given back if it still is the path, since it remembers its lengths.
    pub fn path(&self, tree: &Tree, known: Option<Path>) -> Option<Path> {
        let value = tree.get(&self.path_key)?;
        (known.filter(|path| path.is_made_of(value))).or_else(|| Path::from_value(value).ok())
    }

    pub fn recoveries(&self, tree: &Tree) -> i64 {
        read(tree, RECOVERIES).unwrap_or(0)
    }

    pub fn poses_remaining(&self, tree: &Tree) -> usize {
        (tree.get(&self.goal_key)).map_or(0, |goals| Goals::poses_in(goals).len())
    }
}

fn read<T: PortValue>(tree: &Tree, key: &str) -> Option<T> {
    T::from_value(tree.get(key)?).ok()
}
