//! Fits a value to the kind of a field, or says why it does not fit. Text is read as a literal.
//! A number is never truncated or wrapped.

use std::borrow::Cow;
use std::sync::Arc;

use super::field::{Element, Integer, Shape};
use super::literal;
use crate::ros::MessageType;
use crate::source::{did_you_mean, nearest};
use crate::value::{PortValue, Record, Value, text};

/// The message whose constants can be named, if any.
type Owner<'a> = Option<&'a MessageType>;

/// The number or flag that `value` is, spells, or names as a constant of `owner`.
fn number<'a>(value: &'a Value, owner: Owner) -> Cow<'a, Value> {
    let spelled = value.as_str().map(str::trim);
    let read = spelled.and_then(|text| {
        owner
            .and_then(|owner| owner.constant(text))
            .or_else(|| text::scalar(text))
    });
    read.map_or(Cow::Borrowed(value), Cow::Owned)
}

fn expected(what: &str, value: &Value, owner: Owner) -> String {
    let problem = format!("expected {what}, not {}", value.describe());
    match value
        .as_str()
        .and_then(|text| nearest(text, owner?.constant_names()))
    {
        Some(constant) => format!("{problem}; did you mean the constant `{constant}`?"),
        None => problem,
    }
}

pub(in crate::ros) fn flag(value: &Value, owner: Owner) -> Result<bool, String> {
    bool::from_value(&number(value, owner)).map_err(|_| expected("true or false", value, owner))
}

pub(in crate::ros) fn integer(value: &Value, kind: Integer, owner: Owner) -> Result<i128, String> {
    let range = kind.range();
    let whole = match *number(value, owner) {
        // Text that is this long has been rounded on its way to a real.
        Value::Real(real) if value.as_str().is_some() && real.abs() >= 2_f64.powi(53) => None,
        ref number => number.as_integer(),
    };
    whole.filter(|whole| range.contains(whole)).ok_or_else(|| {
        let what = format!(
            "a whole number from {} to {} ({kind})",
            range.start(),
            range.end()
        );
        expected(&what, value, owner)
    })
}

/// As [`integer`], in the form that a received message has it.
pub(in crate::ros) fn whole(value: &Value, kind: Integer, owner: Owner) -> Result<Value, String> {
    let whole = integer(value, kind, owner)?;
    Ok(i64::try_from(whole).map_or(Value::UInt(whole as u64), Value::Int))
}

pub(in crate::ros) fn float64(value: &Value, owner: Owner) -> Result<f64, String> {
    let number = number(value, owner);
    let exact = |whole: i128| Some(whole as f64).filter(|real| *real as i128 == whole);
    let real = number.as_f64().or_else(|| exact(number.as_integer()?));
    real.ok_or_else(|| expected("a number that a float64 holds", value, owner))
}

pub(in crate::ros) fn float32(value: &Value, owner: Owner) -> Result<f32, String> {
    let real = float64(value, owner)
        .ok()
        .filter(|real| (*real as f32).is_finite() == real.is_finite());
    real.map(|real| real as f32)
        .ok_or_else(|| expected("a number that a float32 holds", value, owner))
}

pub(in crate::ros) fn text(value: &Value) -> Result<Cow<'_, str>, String> {
    match value {
        Value::Text(text) if text.contains('\0') => Err("a ROS string cannot hold a NUL".into()),
        Value::Text(text) => Ok(Cow::Borrowed(text)),
        number if number.is_number() => Ok(number.to_string().into()),
        other => Err(format!("expected a string, not {}", other.describe())),
    }
}

pub(in crate::ros) fn items(value: &Value, element: Element) -> Result<Arc<[Value]>, String> {
    let written = match value {
        Value::List(items) => return Ok(items.clone()),
        Value::Text(text) => literal::parse(&format!("{element}[]"), text).transpose()?,
        other => other.items().map(|it| Value::List(it.cloned().collect())),
    };
    match (written, value) {
        (Some(Value::List(items)), _) => Ok(items),
        (None, Value::Text(list)) => Ok(text::list_items(list).map(Value::from).collect()),
        _ => Err(format!(
            "expected a list of {element}, such as `a;b`, not {}",
            value.describe()
        )),
    }
}

pub(in crate::ros) fn length(count: usize, shape: Shape) -> Result<(), String> {
    match shape {
        Shape::Array(size) if count != size => Err(format!("expected {size} items, not {count}")),
        Shape::Sequence { bound: Some(bound) } if count > bound => {
            Err(format!("expected at most {bound} items, not {count}"))
        }
        _ => Ok(()),
    }
}

pub(in crate::ros) fn record<'a>(
    value: &'a Value,
    message: &MessageType,
) -> Result<Cow<'a, Arc<Record>>, String> {
    let name = message.name();
    let written = match value {
        Value::Record(record) if stands_for(record, message) => return Ok(Cow::Borrowed(record)),
        Value::Text(text) => literal::parse(name, text).transpose()?,
        number if literal::is_time(name) => number.as_f64().map(literal::time).transpose()?,
        _ => None,
    };
    match written {
        Some(Value::Record(record)) => Ok(Cow::Owned(record)),
        _ => {
            let form = if literal::is_time(name) {
                "seconds"
            } else {
                "`json:{...}`"
            };
            Err(format!(
                "expected a {name}, written as {form}, not {}",
                value.describe()
            ))
        }
    }
}

/// A message of another ROS type must have every field: a Point is a Vector3, but not a Quaternion.
fn stands_for(record: &Record, message: &MessageType) -> bool {
    record.values().len() >= message.fields().len()
        || record.type_name() == message.name()
        || !record.type_name().contains('/')
}

pub(in crate::ros) fn field(name: &str, message: &MessageType) -> Result<usize, String> {
    message.layout().position(name).ok_or_else(|| {
        let fix = did_you_mean(name, message.layout().fields());
        format!("{} has no field `{name}`; {fix}", message.name())
    })
}
