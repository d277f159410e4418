//! A goal of one of the two action servers, from its acceptance to its result.

use std::time::Duration;

use rclrs::{Logger, log_error, log_info};

use super::message::{fields, text};
use crate::{
    nav2::{Path, PoseStamped, Robot},
    ros::ServerGoal,
    runtime::Ending,
    value::{PortValue, Value},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NavigatorKind {
    ToPose,
    ThroughPoses,
}

impl NavigatorKind {
    pub const ALL: [Self; 2] = [Self::ToPose, Self::ThroughPoses];

    pub fn action_name(self) -> &'static str {
        match self {
            Self::ToPose => "navigate_to_pose",
            Self::ThroughPoses => "navigate_through_poses",
        }
    }

    pub fn action_type(self) -> &'static str {
        match self {
            Self::ToPose => "nav2_msgs/action/NavigateToPose",
            Self::ThroughPoses => "nav2_msgs/action/NavigateThroughPoses",
        }
    }

    pub fn plugin(self) -> &'static str {
        match self {
            Self::ToPose => "nav2_bt_navigator::NavigateToPoseNavigator",
            Self::ThroughPoses => "nav2_bt_navigator::NavigateThroughPosesNavigator",
        }
    }
}

pub(super) struct Goal {
    pub kind: NavigatorKind,
    pub handle: ServerGoal,
    /// Empty for the default tree.
    pub behavior_tree: String,
    /// The ROS time at which the robot began to work on it.
    pub began: Option<Duration>,
    /// The path that the last feedback was about, kept so that it is measured only once.
    pub path: Option<Path>,
    poses: Vec<Value>,
}

impl Goal {
    pub fn new(kind: NavigatorKind, handle: ServerGoal, request: &Value) -> Self {
        let poses = match kind {
            NavigatorKind::ToPose => request.field("pose").map(std::slice::from_ref),
            NavigatorKind::ThroughPoses => request.field("poses").and_then(Value::as_list),
        };
        Self {
            kind,
            handle,
            behavior_tree: text(request, "behavior_tree").into(),
            began: None,
            path: None,
            poses: poses.unwrap_or_default().to_vec(),
        }
    }

    /// Moves its poses into the global frame, in which the robot has to be known too.
    pub fn locate(&mut self, robot: &Robot) -> Result<(), String> {
        (robot.pose()).map_err(|why| format!("the robot's pose is not known: {why}"))?;
        for value in &mut self.poses {
            let pose = PoseStamped::from_value(value).map_err(|_| "a pose is malformed")?;
            let pose = robot.to_global(&pose);
            let pose = pose.map_err(|why| format!("the goal cannot be transformed: {why}"))?;
            *value = pose.into_value();
        }
        Ok(())
    }

    /// What the tree finds on its blackboard.
    pub fn target(&self) -> Value {
        match (self.kind, &self.poses[..]) {
            (NavigatorKind::ToPose, [pose]) => pose.clone(),
            (_, poses) => Value::List(poses.into()),
        }
    }

    /// Whether a path for one of the two is a path for the other.
    pub fn has_same_places_as(&self, other: &Self) -> bool {
        fn place(pose: &Value) -> Option<&Value> {
            pose.field("pose")
        }
        (self.poses.iter().map(place)).eq(other.poses.iter().map(place))
    }

    pub fn describe(&self) -> String {
        let coordinate = |axis| {
            let position = self.poses.last()?.field("pose")?.field("position")?;
            position.field(axis)?.as_f64()
        };
        match (coordinate("x").zip(coordinate("y")), self.poses.len()) {
            (Some((x, y)), 1) => format!("to ({x:.2}, {y:.2})"),
            (Some((x, y)), count) => format!("through {count} poses to ({x:.2}, {y:.2})"),
            (None, _) => "through no poses".into(),
        }
    }

    /// Ends a goal whose tree has run.
    pub fn finish(self, runs: &super::Runs, ending: &Ending, error_code: u16) {
        let logger = runs.logger();
        if self.handle.is_canceling() {
            return self.cancel_saying(logger, error_code, &runs.with_leftovers(""));
        }
        let reason = match ending {
            Ending::Succeeded => {
                log_info!(logger, "the goal {} succeeded", self.describe());
                return self.handle.succeed(&result(error_code, ""));
            }
            Ending::Halted => "the navigator is no longer active".into(),
            _ => runs.explain(ending),
        };
        self.abort(logger, error_code, &runs.with_leftovers(&reason));
    }

    pub fn cancel(self, logger: &Logger, error_code: u16) {
        self.cancel_saying(logger, error_code, "");
    }

    fn cancel_saying(self, logger: &Logger, error_code: u16, warning: &str) {
        log_info!(logger, "the goal {} was canceled", self.describe());
        self.handle.canceled(&result(error_code, warning));
    }

    pub fn abort(self, logger: &Logger, error_code: u16, reason: &str) {
        log_error!(logger, "the goal {} was aborted: {reason}", self.describe());
        self.handle.abort(&result(error_code, reason));
    }

    /// ROS 2 has no status for it but ABORTED.
    pub fn give_way(self) {
        self.handle.abort(&result(0, "preempted by a newer goal"));
    }
}

fn result(error_code: u16, error_msg: &str) -> Value {
    fields([
        ("error_code", error_code.into_value()),
        ("error_msg", error_msg.into()),
    ])
}
