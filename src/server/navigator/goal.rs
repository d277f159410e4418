//! A goal of one of the two action servers, from its acceptance to its result.

use std::time::Duration;

use rclrs::Logger;

use super::message::{fields_of, text};
use crate::{
    nav2::{Goals, Path, PoseStamped, Robot, WaypointStatuses},
    ros::{
        ActionType, MessageType, ServerGoal,
        log::{log_error, log_info},
    },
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

    /// It was loaded before the server was offered.
    fn result_type(self) -> Option<&'static MessageType> {
        Some(ActionType::load(self.action_type()).ok()?.result)
    }

    pub fn plugin(self) -> &'static str {
        match self {
            Self::ToPose => "nav2_bt_navigator::NavigateToPoseNavigator",
            Self::ThroughPoses => "nav2_bt_navigator::NavigateThroughPosesNavigator",
        }
    }
}

/// What a tree's error keys say of a goal.
#[derive(Default)]
pub(super) struct TreeError {
    pub code: u16,
    /// The server's own words, which leaves give from Kilted on.
    pub text: String,
}

pub(super) struct Goal {
    pub kind: NavigatorKind,
    pub handle: ServerGoal,
    /// Empty for the default tree.
    pub behavior_tree: String,
    /// The ROS time at which the robot began to work on it.
    pub began: Option<Duration>,
    /// The ROS time of the last feedback, and the recoveries and poses that it counted.
    pub last_feedback: Option<(Duration, (i64, Option<usize>))>,
    /// The path that the last feedback was about, kept so that it is measured only once.
    pub path: Option<Path>,
    /// What had become of each pose when its tree last said, where the action reports that.
    pub statuses: Option<WaypointStatuses>,
    poses: Vec<Value>,
    /// The poses as `navigate_through_poses` got them.
    as_given: Option<Goals>,
}

impl Goal {
    pub fn new(kind: NavigatorKind, handle: ServerGoal, request: &Value) -> Self {
        let as_given = (request.field("poses")).and_then(|poses| Goals::from_value(poses).ok());
        let poses = match kind {
            NavigatorKind::ToPose => request.field("pose").map(std::slice::from_ref),
            NavigatorKind::ThroughPoses => as_given.as_ref().map(Goals::poses),
        };
        Self {
            kind,
            handle,
            behavior_tree: text(request, "behavior_tree").into(),
            began: None,
            last_feedback: None,
            path: None,
            statuses: None,
            poses: poses.unwrap_or_default().to_vec(),
            as_given,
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
        match (&self.as_given, &self.poses[..]) {
            (Some(goals), poses) => goals.with_poses(poses.iter().cloned()).into_value(),
            (None, [pose]) => pose.clone(),
            (None, poses) => Value::List(poses.into()),
        }
    }

    /// There are statuses wherever the poses come as a message.
    pub fn has_statuses(&self) -> bool {
        self.as_given.as_ref().is_some_and(|it| !it.is_plain_list())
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
    pub fn finish(self, runs: &super::Runs, ending: &Ending, error: &TreeError) {
        let (logger, error_code) = (runs.logger(), error.code);
        if self.handle.is_canceling() {
            return self.cancel_saying(logger, error_code, &runs.with_leftovers(""));
        }
        let reason = match ending {
            Ending::Succeeded => {
                log_info!(logger, "the goal {} succeeded", self.describe());
                let result = self.result(error_code, &error.text, true);
                return self.handle.succeed(&result);
            }
            Ending::Halted => "the navigator is no longer active".into(),
            _ if error.text.is_empty() => runs.explain(ending),
            _ => format!("{} ({})", error.text, runs.explain(ending)),
        };
        self.abort(logger, error_code, &runs.with_leftovers(&reason));
    }

    pub fn cancel(self, logger: &Logger, error_code: u16) {
        self.cancel_saying(logger, error_code, "");
    }

    fn cancel_saying(self, logger: &Logger, error_code: u16, warning: &str) {
        log_info!(logger, "the goal {} was canceled", self.describe());
        let result = self.result(error_code, warning, false);
        self.handle.canceled(&result);
    }

    pub fn abort(self, logger: &Logger, error_code: u16, reason: &str) {
        log_error!(logger, "the goal {} was aborted: {reason}", self.describe());
        let result = self.result(error_code, reason, false);
        self.handle.abort(&result);
    }

    /// Aborts with the code that the result's constant `cause` has. Before Kilted there is none.
    pub fn refuse(self, logger: &Logger, cause: &str, reason: &str) {
        let code = self.kind.result_type().and_then(|it| it.constant(cause));
        let code = code.and_then(|code| u16::from_value(&code).ok());
        self.abort(logger, code.unwrap_or(0), reason);
    }

    /// ROS 2 has no status for it but ABORTED.
    pub fn give_way(self) {
        let result = self.result(0, "preempted by a newer goal", false);
        self.handle.abort(&result);
    }

    fn result(&self, error_code: u16, error_msg: &str, has_succeeded: bool) -> Value {
        let Some(result_type) = self.kind.result_type() else {
            return super::message::fields([]);
        };
        let error = [
            ("error_code", error_code.into_value()),
            ("error_msg", error_msg.into()),
        ];
        let statuses = self.statuses.iter().map(|it| it.at_end(has_succeeded));
        fields_of(
            result_type,
            error
                .into_iter()
                .chain(statuses.map(|it| ("waypoint_statuses", it.into_value()))),
        )
    }
}
