//! Functions of times and poses. They go by the names of fields, so any such message will do.

use std::sync::{Arc, LazyLock};

use crate::value::{Layout, Record, Value};

fn number(message: &Value, field: &str) -> Option<f64> {
    message.field(field)?.as_f64()
}

/// Unwraps stamps, covariances and odometry, down to the field that has one of those names.
fn part<'a>(mut message: &'a Value, names: &[&str]) -> &'a Value {
    let ways = || names.iter().chain(&["pose", "transform"]);
    while let Some(inner) = ways().find_map(|name| message.field(name)) {
        message = inner;
    }
    message
}

fn position(place: &Value) -> Result<[f64; 3], String> {
    let point = part(place, &["position", "point", "translation", "vector"]);
    let coordinate = |position, name| match point.items() {
        Some(items) => items.get(position).map(|item| item.as_f64()),
        None => point.field(name).map(Value::as_f64),
    };
    let is_short = point.items().is_none_or(|items| items.len() <= 3);
    let z = coordinate(2, "z").unwrap_or(Some(0.0));
    match (coordinate(0, "x"), coordinate(1, "y"), z) {
        (Some(Some(x)), Some(Some(y)), Some(z)) if is_short => Ok([x, y, z]),
        _ => Err(format!("{} has no position", place.describe())),
    }
}

fn frame(place: &Value) -> Option<&str> {
    let frame = place.field("header")?.field("frame_id")?.as_str()?;
    Some(frame.trim_start_matches('/')).filter(|frame| !frame.is_empty())
}

pub(super) fn distance(arguments: &[Value]) -> Result<Value, String> {
    let (a, b) = (&arguments[0], &arguments[1]);
    if let Some((a, b)) = frame(a).zip(frame(b)).filter(|(a, b)| a != b) {
        return Err(format!(
            "one is in the frame '{a:.80}' and the other in '{b:.80}'; use TransformPose first"
        ));
    }
    let (a, b) = (position(a)?, position(b)?);
    let square = |axis: usize| (a[axis] - b[axis]).powi(2);
    Ok(Value::Real((square(0) + square(1) + square(2)).sqrt()))
}

pub(super) fn yaw(arguments: &[Value]) -> Result<Value, String> {
    let rotation = part(&arguments[0], &["orientation", "rotation", "quaternion"]);
    let of_quaternion = || {
        // JSON and YAML tend to leave out the zeros of a turn about z.
        let [x, y, z] = ["x", "y", "z"].map(|name| number(rotation, name).unwrap_or(0.0));
        let w = number(rotation, "w")?;
        Some((2.0 * (w * z + x * y)).atan2(w * w + x * x - y * y - z * z))
    };
    let yaw = of_quaternion().or_else(|| number(rotation, "theta"));
    yaw.map(Value::Real)
        .ok_or_else(|| format!("{} has no orientation", arguments[0].describe()))
}

pub(super) fn quaternion(arguments: &[Value]) -> Result<Value, String> {
    static LAYOUT: LazyLock<Arc<Layout>> =
        LazyLock::new(|| Layout::new("geometry_msgs/msg/Quaternion", ["x", "y", "z", "w"]));
    let yaw = arguments[0].as_f64().filter(|yaw| yaw.is_finite());
    let yaw = yaw.ok_or_else(|| format!("{} is no angle", arguments[0].describe()))?;
    let (z, w) = (yaw / 2.0).sin_cos();
    Ok(Record::new(&LAYOUT, [0.0, 0.0, z, w].map(Value::Real)).into())
}

fn seconds_of(time: &Value) -> Option<f64> {
    Some(number(time, "sec")? + number(time, "nanosec")? / 1e9)
}

pub(super) fn seconds(arguments: &[Value]) -> Result<Value, String> {
    let seconds = seconds_of(&arguments[0]).map(Value::Real);
    seconds.ok_or_else(|| format!("{} is no Time or Duration", arguments[0].describe()))
}

/// Seconds as a message like `model`, if that is a Time or a Duration and can hold them.
pub(in crate::script) fn time(model: &Value, seconds: f64) -> Option<Value> {
    let (Value::Record(record), Some(_)) = (model, seconds_of(model)) else {
        return None;
    };
    let sec = Some(seconds.floor()).filter(|sec| sec.abs() <= i32::MAX.into())?;
    let nanosec = ((seconds - sec) * 1e9).round().min(999_999_999.0);
    let time = record.with("sec", Value::Int(sec as i64));
    Some(time.with("nanosec", Value::Int(nanosec as i64)).into())
}
