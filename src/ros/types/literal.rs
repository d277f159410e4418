//! How messages are written as text in a tree. None of this needs ROS.

use crate::value::{PortValue, Record, Value, text};

const POINT: &str = "geometry_msgs/msg/Point";
const QUATERNION: &str = "geometry_msgs/msg/Quaternion";
const POSE_STAMPED: &str = "geometry_msgs/msg/PoseStamped";
const POSE_LIST: &str = "geometry_msgs/msg/PoseStamped[]";
const PATH: &str = "nav_msgs/msg/Path";
const GOALS: &str = "nav_msgs/msg/Goals";
const TIME: &str = "builtin_interfaces/msg/Time";
const DURATION: &str = "builtin_interfaces/msg/Duration";

const POSE_FORM: &str = "stamp;frame;x;y;z;qx;qy;qz;qw";
const POSE_PARTS: usize = 9;
const NANOSECONDS: i128 = 1_000_000_000;

pub(in crate::ros) fn is_time(type_name: &str) -> bool {
    type_name == DURATION || type_name == TIME
}

/// Seconds as the fields of a Duration or a Time.
pub(in crate::ros) fn time(seconds: f64) -> Result<Value, String> {
    if !seconds.is_finite() {
        return Err(format!(
            "expected a finite number of seconds, not {seconds}"
        ));
    }
    let fraction = (seconds.fract() * 1e9).round() as i128;
    let whole = (seconds as i128).saturating_mul(NANOSECONDS);
    stamp(DURATION, whole.saturating_add(fraction))
}

pub(in crate::ros) fn stamp(type_name: &str, nanoseconds: i128) -> Result<Value, String> {
    let sec = i32::try_from(nanoseconds.div_euclid(NANOSECONDS))
        .map_err(|_| format!("a ROS time holds at most {} seconds", i32::MAX))?;
    let nanosec = nanoseconds.rem_euclid(NANOSECONDS) as u32;
    Ok(record(
        type_name,
        [("sec", sec.into_value()), ("nanosec", nanosec.into_value())],
    ))
}

/// The nanoseconds in a Duration or a Time.
pub(crate) fn nanoseconds(time: &Value) -> Option<i128> {
    let part = |name| {
        i64::try_from(time.field(name)?.as_integer()?)
            .ok()
            .map(i128::from)
    };
    Some(part("sec")? * NANOSECONDS + part("nanosec")?)
}

/// Reads `json:...`, seconds for a time, or Nav2's `;` form of the type.
/// `None` means that the text is not JSON and the type has no form of its own.
pub(in crate::ros) fn parse(type_name: &str, text: &str) -> Option<Result<Value, String>> {
    if let Some(json) = text.trim_start().strip_prefix("json:") {
        return Some(serde_json::from_str(json).map_err(|error| format!("bad JSON: {error}")));
    }
    let parts: Vec<&str> = text::list_items(text).collect();
    Some(match type_name {
        DURATION | TIME => time(text::scalar(text.trim())?.as_f64()?),
        POINT => point(&parts),
        QUATERNION => quaternion(&parts),
        POSE_STAMPED => pose_stamped(&parts),
        POSE_LIST => poses(&parts),
        PATH => stamped_poses(PATH, "poses", &parts),
        GOALS => stamped_poses(GOALS, "goals", &parts),
        _ => return None,
    })
}

/// Reads a literal of a type such as `geometry_msgs/msg/PoseStamped` or `...PoseStamped[]`.
pub(crate) fn parse_geometry(type_name: &str, text: &str) -> Result<Value, String> {
    parse(type_name, text).unwrap_or_else(|| Err(format!("write a {type_name} as `json:{{...}}`")))
}

fn record<const N: usize>(type_name: &str, fields: [(&str, Value); N]) -> Value {
    Record::from_fields(type_name, fields).into()
}

fn coordinates(type_name: &str, names: &[&str], parts: &[&str]) -> Result<Value, String> {
    if parts.len() != names.len() {
        return Err(wrong_count(&names.join(";"), parts.len()));
    }
    let read =
        |(name, part): (&&str, &&str)| match text::scalar(part.trim()).and_then(|n| n.as_f64()) {
            Some(real) => Ok((name.to_string(), Value::Real(real))),
            None => Err(format!("expected a number for {name}, not '{part}'")),
        };
    let fields: Vec<_> = names
        .iter()
        .zip(parts)
        .map(read)
        .collect::<Result<_, _>>()?;
    Ok(Record::from_fields(type_name, fields).into())
}

fn wrong_count(form: &str, count: usize) -> String {
    format!("expected `{form}` or `json:{{...}}`, but there are {count} parts")
}

fn point(parts: &[&str]) -> Result<Value, String> {
    coordinates(POINT, &["x", "y", "z"], parts)
}

fn quaternion(parts: &[&str]) -> Result<Value, String> {
    coordinates(QUATERNION, &["x", "y", "z", "w"], parts)
}

fn header(nanoseconds: &str, frame: &str) -> Result<Value, String> {
    let whole = text::scalar(nanoseconds.trim()).and_then(|number| number.as_integer());
    let whole =
        whole.ok_or_else(|| format!("expected a stamp in nanoseconds, not '{nanoseconds}'"))?;
    Ok(record(
        "std_msgs/msg/Header",
        [("stamp", stamp(TIME, whole)?), ("frame_id", frame.into())],
    ))
}

fn pose_stamped(parts: &[&str]) -> Result<Value, String> {
    if parts.len() != POSE_PARTS {
        return Err(wrong_count(POSE_FORM, parts.len()));
    }
    let pose = [
        ("position", point(&parts[2..5])?),
        ("orientation", quaternion(&parts[5..])?),
    ];
    let pose = record("geometry_msgs/msg/Pose", pose);
    Ok(record(
        POSE_STAMPED,
        [("header", header(parts[0], parts[1])?), ("pose", pose)],
    ))
}

fn poses(parts: &[&str]) -> Result<Value, String> {
    parts
        .chunks(POSE_PARTS)
        .map(pose_stamped)
        .collect::<Result<_, _>>()
        .map(Value::List)
}

fn stamped_poses(type_name: &str, field: &str, parts: &[&str]) -> Result<Value, String> {
    let [nanoseconds, frame, rest @ ..] = parts else {
        return Err(wrong_count(
            &format!("stamp;frame;{POSE_FORM};..."),
            parts.len(),
        ));
    };
    Ok(record(
        type_name,
        [
            ("header", header(nanoseconds, frame)?),
            (field, poses(rest)?),
        ],
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Value {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn seconds_become_a_normalized_duration_or_are_refused() {
        assert_eq!(time(1.1), Ok(json(r#"{"sec":1,"nanosec":100000000}"#)));
        assert_eq!(time(-0.25), Ok(json(r#"{"sec":-1,"nanosec":750000000}"#)));
        assert_eq!(time(0.9999999999), Ok(json(r#"{"sec":1,"nanosec":0}"#)));
        assert!(
            [f64::NAN, f64::INFINITY, 3e9, -1e300]
                .iter()
                .all(|bad| time(*bad).is_err())
        );
    }

    #[test]
    fn a_path_is_a_header_and_nine_parts_for_each_pose() {
        let path = parse_geometry(PATH, "5;map;1500000000;odom;1;2;0;0;0;0;1;").unwrap();
        let expected = r#"{"header":{"stamp":{"sec":0,"nanosec":5},"frame_id":"map"},"poses":[
            {"header":{"stamp":{"sec":1,"nanosec":500000000},"frame_id":"odom"},
             "pose":{"position":{"x":1,"y":2,"z":0},"orientation":{"x":0,"y":0,"z":0,"w":1}}}]}"#;
        assert_eq!(path, json(expected));
    }

    #[test]
    fn a_malformed_pose_names_the_expected_form() {
        let why = parse_geometry(POSE_STAMPED, "1;2;0.5").unwrap_err();
        assert!(why.contains(POSE_FORM) && why.contains("3 parts"), "{why}");
        let why = parse_geometry(POSE_LIST, "0;map;1;two;0;0;0;0;1").unwrap_err();
        assert_eq!(why, "expected a number for y, not 'two'");
        assert!(
            parse_geometry(POINT, "json:{")
                .unwrap_err()
                .starts_with("bad JSON")
        );
    }
}
