//! Poses and paths as ports carry them. Each keeps its message, so passing one on copies nothing.

use std::sync::{Arc, OnceLock};

use transforms::geometry::{Quaternion, Vector3};

use super::shape;
use crate::{Mismatch, PortValue, Record, Saveable, StateVisitor, Value, ros::literal};

/// A place on the floor, where Nav2 measures all distances.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    #[inline]
    pub fn distance_squared(self, other: Self) -> f64 {
        (self.x - other.x).powi(2) + (self.y - other.y).powi(2)
    }

    pub fn distance(self, other: Self) -> f64 {
        self.distance_squared(other).sqrt()
    }
}

/// A position and an orientation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pose {
    pub position: Vector3,
    pub orientation: Quaternion,
}

impl Default for Pose {
    fn default() -> Self {
        Self::from_parts(None, None)
    }
}

impl Pose {
    /// The pose in a PoseStamped.
    pub(super) fn of(stamped: &Value) -> Self {
        let part = |name| stamped.field("pose")?.field(name);
        Self::from_parts(part("position"), part("orientation"))
    }

    pub(super) fn from_parts(position: Option<&Value>, orientation: Option<&Value>) -> Self {
        let [x, y, z] = coordinates(orientation);
        let w = orientation.and_then(|turn| turn.field("w")?.as_f64());
        Self::from_numbers((coordinates(position), [x, y, z, w.unwrap_or(1.0)]))
    }

    fn from_numbers((at, [x, y, z, w]): ([f64; 3], [f64; 4])) -> Self {
        Self {
            position: Vector3::new(at[0], at[1], at[2]),
            orientation: Quaternion::from_wxyz(w, x, y, z),
        }
    }

    /// Its position and its orientation, in the order of their messages' fields.
    pub(super) fn numbers(&self) -> ([f64; 3], [f64; 4]) {
        let (at, turn) = (self.position, self.orientation);
        ([at.x, at.y, at.z], [turn.x, turn.y, turn.z, turn.w])
    }

    pub(super) fn point(&self) -> Point {
        let Vector3 { x, y, .. } = self.position;
        Point { x, y }
    }

    /// The least angle that turns one into the other.
    pub(super) fn angle_to(&self, other: &Self) -> f64 {
        let (a, b) = (self.orientation, other.orientation);
        let dot = a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
        2.0 * (dot.abs() / (a.norm() * b.norm())).min(1.0).acos()
    }

    pub(super) fn distance(&self, other: &Self) -> f64 {
        self.point().distance(other.point())
    }

    /// `inner`, which is given relative to this pose.
    pub(super) fn then(&self, inner: &Self) -> Self {
        Self {
            position: self.position + self.orientation.rotate_vector(inner.position),
            orientation: self.orientation * inner.orientation,
        }
    }

    pub(super) fn message(&self) -> Value {
        let reals = |type_name, values: &[f64]| {
            let values = values.iter().copied().map(Value::Real);
            Record::from_fields(type_name, ["x", "y", "z", "w"].into_iter().zip(values)).into()
        };
        let (at, turn) = self.numbers();
        let position = reals("geometry_msgs/msg/Point", &at);
        let orientation = reals("geometry_msgs/msg/Quaternion", &turn);
        let fields = [("position", position), ("orientation", orientation)];
        Record::from_fields("geometry_msgs/msg/Pose", fields).into()
    }
}

impl Saveable for Pose {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let mut numbers = self.numbers();
        numbers.visit_state(visitor);
        *self = Self::from_numbers(numbers);
    }
}

impl Saveable for Path {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.message.visit_state(visitor);
        if visitor.is_restoring() {
            self.waypoints.take();
        }
    }
}

pub(super) fn coordinates(vector: Option<&Value>) -> [f64; 3] {
    ["x", "y", "z"].map(|axis| {
        vector
            .and_then(|vector| vector.field(axis)?.as_f64())
            .unwrap_or(0.0)
    })
}

/// The frame in a message's header.
pub(super) fn frame_of(message: &Value) -> &str {
    let frame = || message.field("header")?.field("frame_id")?.as_str();
    frame().unwrap_or_default()
}

/// The stamp in a message's header, in nanoseconds.
pub(super) fn stamp_of(message: &Value) -> u64 {
    let stamp = || literal::nanoseconds(message.field("header")?.field("stamp")?);
    stamp().and_then(|stamp| stamp.try_into().ok()).unwrap_or(0)
}

pub(super) fn header(stamp: u64, frame: &str) -> Value {
    let time = [
        ("sec", (stamp / 1_000_000_000).into_value()),
        ("nanosec", (stamp % 1_000_000_000).into_value()),
    ];
    let time = Record::from_fields("builtin_interfaces/msg/Time", time);
    let fields = [("stamp", time.into()), ("frame_id", frame.into())];
    Record::from_fields("std_msgs/msg/Header", fields).into()
}

/// A copy of a message with one field replaced.
pub(super) fn with(message: &Value, field: &str, value: Value) -> Value {
    match message {
        Value::Record(record) => record.with(field, value).into(),
        other => other.clone(),
    }
}

/// A `geometry_msgs/msg/PoseStamped`.
#[derive(Clone, Debug)]
pub(crate) struct PoseStamped {
    message: Value,
    pub pose: Pose,
}

impl PoseStamped {
    pub(super) fn new(stamp: u64, frame: &str, pose: Pose) -> Self {
        let fields = [("header", header(stamp, frame)), ("pose", pose.message())];
        let message = Record::from_fields(Self::TYPE_NAME, fields).into();
        Self { message, pose }
    }

    pub fn frame(&self) -> &str {
        frame_of(&self.message)
    }

    /// In nanoseconds. Zero means "the newest".
    pub fn stamp(&self) -> u64 {
        stamp_of(&self.message)
    }
}

impl PortValue for PoseStamped {
    const TYPE_NAME: &'static str = "geometry_msgs/msg/PoseStamped";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let message = shape::POSE_STAMPED.read(Self::TYPE_NAME, value)?;
        let pose = Pose::of(&message);
        Ok(Self { message, pose })
    }

    fn into_value(self) -> Value {
        self.message
    }
}

/// A list of PoseStamped.
#[derive(Clone, Debug, Default)]
pub(super) struct Poses(pub Arc<[Value]>);

impl PortValue for Poses {
    const TYPE_NAME: &'static str = "geometry_msgs/msg/PoseStamped[]";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        Ok(match shape::POSES.read(Self::TYPE_NAME, value)? {
            Value::List(poses) => Self(poses),
            _ => Self::default(),
        })
    }

    fn into_value(self) -> Value {
        Value::List(self.0)
    }
}

/// A `nav_msgs/msg/Path`. Its poses are measured once, on first use, so keep it while it lasts.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    message: Value,
    waypoints: OnceLock<Arc<[Waypoint]>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Waypoint {
    pub point: Point,
    /// The length of the path up to here.
    along: f64,
}

impl Path {
    fn of(message: Value) -> Self {
        let waypoints = OnceLock::new();
        Self { message, waypoints }
    }

    pub(super) fn message(&self) -> &Value {
        &self.message
    }

    /// Whether it holds this very message, and not merely an equal one.
    #[cfg(feature = "ros")]
    pub fn is_made_of(&self, message: &Value) -> bool {
        matches!((&self.message, message), (Value::Record(a), Value::Record(b)) if Arc::ptr_eq(a, b))
    }

    pub(super) fn poses(&self) -> &[Value] {
        let poses = self.message.field("poses").and_then(Value::as_list);
        poses.unwrap_or_default()
    }

    /// A path with this one's header.
    pub(super) fn with_poses(&self, poses: impl IntoIterator<Item = Value>) -> Self {
        let poses = Value::List(poses.into_iter().collect());
        Self::of(with(&self.message, "poses", poses))
    }

    pub(super) fn waypoints(&self) -> &[Waypoint] {
        self.waypoints.get_or_init(|| {
            let mut last: Option<Waypoint> = None;
            let measure = |pose| {
                let point = Pose::of(pose).point();
                let along = last.map_or(0.0, |last| last.along + last.point.distance(point));
                *last.insert(Waypoint { point, along })
            };
            self.poses().iter().map(measure).collect()
        })
    }

    pub(super) fn length(&self) -> f64 {
        self.waypoints().last().map_or(0.0, |end| end.along)
    }

    /// What is left of it after the pose that is nearest to `robot`.
    #[cfg(any(test, feature = "ros"))]
    pub fn length_from_nearest(&self, robot: &PoseStamped) -> f64 {
        let (robot, length) = (robot.pose.point(), self.length());
        let (mut least_gap, mut left) = (f64::INFINITY, length);
        for waypoint in self.waypoints() {
            let gap = waypoint.point.distance_squared(robot);
            if gap < least_gap {
                (least_gap, left) = (gap, length - waypoint.along);
            }
        }
        left
    }
}

/// The empty path.
impl Default for Path {
    fn default() -> Self {
        let fields = [
            ("header", header(0, "")),
            ("poses", Poses::default().into_value()),
        ];
        Self::of(Record::from_fields(Self::TYPE_NAME, fields).into())
    }
}

impl PortValue for Path {
    const TYPE_NAME: &'static str = "nav_msgs/msg/Path";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        shape::PATH.read(Self::TYPE_NAME, value).map(Self::of)
    }

    fn into_value(self) -> Value {
        self.message
    }
}
