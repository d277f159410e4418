//! Checks that a value is a pose or a path, without the ROS types being installed.

use crate::{Mismatch, Value, ros::literal, source::did_you_mean};

pub(super) enum Shape {
    Number,
    Text,
    List(&'static Shape),
    Message(&'static str, &'static [(&'static str, Shape)]),
}

use Shape::{List, Message, Number, Text};

const TIME: Shape = Message(
    "builtin_interfaces/msg/Time",
    &[("sec", Number), ("nanosec", Number)],
);
const HEADER: Shape = Message(
    "std_msgs/msg/Header",
    &[("stamp", TIME), ("frame_id", Text)],
);
const POINT: Shape = Message(
    "geometry_msgs/msg/Point",
    &[("x", Number), ("y", Number), ("z", Number)],
);
const QUATERNION: Shape = Message(
    "geometry_msgs/msg/Quaternion",
    &[("x", Number), ("y", Number), ("z", Number), ("w", Number)],
);
const POSE: Shape = Message(
    "geometry_msgs/msg/Pose",
    &[("position", POINT), ("orientation", QUATERNION)],
);
pub(super) const POSE_STAMPED: Shape = Message(
    "geometry_msgs/msg/PoseStamped",
    &[("header", HEADER), ("pose", POSE)],
);
pub(super) const POSES: Shape = List(&POSE_STAMPED);
pub(super) const GOALS: Shape = Message(
    "nav_msgs/msg/Goals",
    &[("header", HEADER), ("goals", POSES)],
);
pub(super) const PATH: Shape =
    Message("nav_msgs/msg/Path", &[("header", HEADER), ("poses", POSES)]);

impl Shape {
    /// `value` if it has this shape. Text is first read as a literal of `type_name`.
    pub(super) fn read(&self, type_name: &str, value: &Value) -> Result<Value, Mismatch> {
        let value = match value.as_str() {
            Some(text) => literal::parse_geometry(type_name, text).map_err(Mismatch::new)?,
            None => value.clone(),
        };
        self.check(&value).map_err(Mismatch::new)?;
        Ok(value)
    }

    /// Fields may be left out. A message that names this very type is not looked into.
    fn check(&self, value: &Value) -> Result<(), String> {
        match (self, value) {
            (Number, _) if value.as_f64().is_some() => Ok(()),
            (Text, Value::Text(_)) => Ok(()),
            (List(item), Value::List(items)) => items.iter().try_for_each(|one| item.check(one)),
            (Message(name, _), Value::Record(record)) if record.type_name() == *name => Ok(()),
            (Message(name, fields), Value::Record(record)) => {
                record.iter().try_for_each(|(field, value)| {
                    match fields.iter().find(|(known, _)| *known == field) {
                        Some((_, shape)) => shape.check(value),
                        None => Err(format!(
                            "expected a {name}, which has no field `{field}` ({})",
                            did_you_mean(field, fields.iter().map(|(known, _)| *known))
                        )),
                    }
                })
            }
            (Number, _) => Err("expected a number".into()),
            (Text, _) => Err("expected a frame's name".into()),
            (List(_), _) => Err("expected a list of poses".into()),
            (Message(name, _), _) => Err(format!("expected a {name}")),
        }
    }
}
