//! The goals of a navigation through several poses, and what has become of each.

use std::sync::Arc;

use super::{
    Distribution,
    geometry::{Poses, header, with},
    shape,
};
use crate::{Mismatch, PortValue, Record, Value};

/// A `nav_msgs/msg/Goals`, or the plain list of poses that stands for it before Kilted.
#[derive(Clone, Debug)]
pub(crate) struct Goals(Value);

impl Goals {
    pub(super) fn new(header: Value, poses: impl IntoIterator<Item = Value>) -> Self {
        let poses = Value::List(poses.into_iter().collect());
        Self(Record::from_fields(Self::TYPE_NAME, [("header", header), ("goals", poses)]).into())
    }

    /// No goals, in that distribution's form.
    pub(super) fn none(distribution: Distribution) -> Self {
        match distribution < Distribution::Kilted {
            true => Self(Poses::default().into_value()),
            false => Self::new(header(0, ""), []),
        }
    }

    /// The poses in a value of either form.
    pub fn poses_in(value: &Value) -> &[Value] {
        let list = value.field("goals").unwrap_or(value);
        list.as_list().unwrap_or_default()
    }

    pub fn poses(&self) -> &[Value] {
        Self::poses_in(&self.0)
    }

    pub(super) fn message(&self) -> &Value {
        &self.0
    }

    pub fn is_plain_list(&self) -> bool {
        matches!(self.0, Value::List(_))
    }

    /// Other poses, in the same form and with the same header.
    pub fn with_poses(&self, poses: impl IntoIterator<Item = Value>) -> Self {
        let poses = Value::List(poses.into_iter().collect());
        Self(match self.is_plain_list() {
            true => poses,
            false => with(&self.0, "goals", poses),
        })
    }
}

impl PortValue for Goals {
    const TYPE_NAME: &'static str = "nav_msgs/msg/Goals";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        // As text, a list has nine parts for each pose, and the message has two more.
        let as_list = || Poses::from_value(value).map(Poses::into_value);
        let read = match value {
            Value::List(_) => as_list(),
            _ => (shape::GOALS.read(Self::TYPE_NAME, value)).or_else(|why| as_list().or(Err(why))),
        };
        read.map(Self)
    }

    fn into_value(self) -> Value {
        self.0
    }
}

/// A list of `nav2_msgs/msg/WaypointStatus`.
#[derive(Clone, Debug)]
pub(crate) struct WaypointStatuses(Arc<[Value]>);

const STATUS: &str = "waypoint_status";
const PENDING: u16 = 0;
const COMPLETED: u16 = 1;

impl WaypointStatuses {
    #[cfg(any(test, feature = "ros"))]
    pub fn all_pending(poses: &[Value]) -> Self {
        let status = |(index, pose): (u32, &Value)| {
            let fields = [
                (STATUS, PENDING.into_value()),
                ("waypoint_index", index.into_value()),
                ("waypoint_pose", pose.clone()),
                ("error_code", Value::Int(0)),
                ("error_msg", "".into()),
            ];
            Value::from(Record::from_fields("nav2_msgs/msg/WaypointStatus", fields))
        };
        Self((0..).zip(poses).map(status).collect())
    }

    /// Marks the first pending waypoint at each of these poses as completed.
    pub(super) fn after_passing(self, poses: &[Value]) -> Self {
        if poses.is_empty() {
            return self;
        }
        let mut statuses = self.0.to_vec();
        for pose in poses {
            let mut pending = statuses.iter_mut().filter(|status| is_pending(status));
            if let Some(status) = pending.find(|it| it.field("waypoint_pose") == Some(pose)) {
                *status = with(status, STATUS, COMPLETED.into_value());
            }
        }
        Self(statuses.into())
    }

    /// Those that are still pending end as the navigation does.
    #[cfg(any(test, feature = "ros"))]
    pub fn at_end(&self, has_succeeded: bool) -> Self {
        const FAILED: u16 = 3;
        let ending = if has_succeeded { COMPLETED } else { FAILED };
        let ended = |status: &Value| match is_pending(status) {
            true => with(status, STATUS, ending.into_value()),
            false => status.clone(),
        };
        Self(self.0.iter().map(ended).collect())
    }
}

fn is_pending(status: &Value) -> bool {
    status.field(STATUS).and_then(Value::as_f64) == Some(PENDING.into())
}

impl PortValue for WaypointStatuses {
    const TYPE_NAME: &'static str = "nav2_msgs/msg/WaypointStatus[]";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::List(statuses) => Ok(Self(statuses.clone())),
            _ => Err(Mismatch::new("expected a list of waypoint statuses")),
        }
    }

    fn into_value(self) -> Value {
        Value::List(self.0)
    }
}
