//! Parameters that take what people type, and refuse the rest with a reason.

mod events;
mod unread;

use std::{collections::BTreeSet, net::IpAddr, sync::Mutex, time::Duration};

use rclrs::{MandatoryParameter, Node, ParameterBuilder, ParameterValue, ReadOnlyParameter};

use super::Refusal;
use crate::{runtime::lock, value::Value};
pub(super) use {events::Events, unread::warn_of_unread};

/// rclrs does not list a node's parameters.
static DECLARED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Reads a parameter's value, or says what it must be.
pub(super) type Reader<T> = fn(&ParameterValue) -> Result<T, String>;

type Check = dyn Fn(&ParameterValue) -> Option<String> + Send + Sync;

/// What a parameter is, before it is declared.
pub(super) struct Declaration<'a, T> {
    pub name: &'a str,
    pub default: ParameterValue,
    pub read: Reader<T>,
    pub description: &'a str,
}

/// A parameter that can change while the node runs. Dropping it removes it.
pub(super) struct Live<T> {
    handle: Box<Handle>,
    read: Reader<T>,
    initial: T,
}

struct Handle {
    name: String,
    parameter: MandatoryParameter<ParameterValue>,
}

/// A declaration without its type, so that rclrs's part is compiled once.
struct Untyped<'a> {
    name: &'a str,
    default: ParameterValue,
    /// Says what the value must be, if it is not.
    check: Box<Check>,
    description: &'a str,
}

/// A parameter that is read once. Dropping it removes it.
pub(super) struct Fixed<T> {
    _handle: Box<ReadOnlyParameter<ParameterValue>>,
    pub value: T,
}

impl<'a, T: Clone + 'static> Declaration<'a, T> {
    pub fn live(self, node: &'a Node) -> Result<Live<T>, Refusal> {
        let (read, handle) = (self.read, self.untyped().live(node)?);
        let initial = read(&handle.parameter.get())?;
        Ok(Live {
            handle,
            read,
            initial,
        })
    }

    pub fn fixed(self, node: &'a Node) -> Result<Fixed<T>, Refusal> {
        let (read, _handle) = (self.read, self.untyped().fixed(node)?);
        let value = read(&_handle.get())?;
        Ok(Fixed { _handle, value })
    }

    fn untyped(self) -> Untyped<'a> {
        let Self {
            name,
            default,
            read,
            description,
        } = self;
        let check = Box::new(move |value: &_| read(value).err());
        Untyped {
            name,
            default,
            check,
            description,
        }
    }
}

impl<'a> Untyped<'a> {
    fn live(self, node: &'a Node) -> Result<Box<Handle>, Refusal> {
        let name = self.name.to_owned();
        let parameter = self.builder(node).mandatory();
        let parameter = parameter.map_err(|error| refusal(&name, error))?;
        note_new(&name, Some(&parameter.get()));
        let handle = Handle { name, parameter };
        handle.on_change(Box::new(|| {}));
        Ok(handle.into())
    }

    fn fixed(self, node: &'a Node) -> Result<Box<ReadOnlyParameter<ParameterValue>>, Refusal> {
        let name = self.name;
        let parameter = self.builder(node).read_only();
        let parameter = parameter.map_err(|error| refusal(name, error))?;
        note_new(name, Some(&parameter.get()));
        Ok(parameter.into())
    }

    fn builder(self, node: &'a Node) -> ParameterBuilder<'a, ParameterValue> {
        let (name, check) = (self.name.to_owned(), self.check);
        node.declare_parameter(self.name)
            .default(self.default)
            .description(self.description)
            .validate(move |value| match check(value) {
                None => Ok(()),
                Some(expected) => Err(format!("{name} must be {expected}, not {}", shown(value))),
            })
    }
}

fn refusal(name: &str, error: rclrs::DeclarationError) -> Refusal {
    match error {
        rclrs::DeclarationError::InitialValueRejected(reason) => reason.into(),
        other => format!("{name}: {other}").into(),
    }
}

/// Tells the world that a parameter has been declared.
pub(super) fn note_new(name: &str, value: Option<&ParameterValue>) {
    lock(&DECLARED).insert(name.into());
    value.inspect(|value| events::publish("new_parameters", name, value));
}

pub(super) fn note_change(name: &str, value: &ParameterValue) {
    events::publish("changed_parameters", name, value);
}

/// Begins a parameter's declaration.
pub(super) fn declare<'a, T>(
    name: &'a str,
    default: impl Into<ParameterValue>,
    read: Reader<T>,
    description: &'a str,
) -> Declaration<'a, T> {
    Declaration {
        name,
        default: default.into(),
        read,
        description,
    }
}

impl<T: Clone> Live<T> {
    pub fn get(&self) -> T {
        // Only values that can be read are ever stored.
        (self.read)(&self.handle.parameter.get()).unwrap_or_else(|_| self.initial.clone())
    }

    pub fn on_change(&self, callback: impl Fn() + Send + Sync + 'static) {
        self.handle.on_change(Box::new(callback));
    }
}

impl Handle {
    fn on_change(&self, callback: Box<dyn Fn() + Send + Sync>) {
        let name = self.name.clone();
        self.parameter.on_change(move |value| {
            callback();
            note_change(&name, value);
        });
    }
}

pub(super) fn to_value(parameter: &ParameterValue) -> Value {
    fn list<T: Clone>(items: &[T], convert: fn(T) -> Value) -> Value {
        Value::List(items.iter().cloned().map(convert).collect())
    }
    match parameter {
        ParameterValue::Bool(flag) => Value::Bool(*flag),
        ParameterValue::Integer(number) => Value::Int(*number),
        ParameterValue::Double(number) => Value::Real(*number),
        ParameterValue::String(text) => Value::Text(text.clone()),
        ParameterValue::ByteArray(bytes) => Value::Bytes(bytes.clone()),
        ParameterValue::BoolArray(flags) => list(flags, Value::Bool),
        ParameterValue::IntegerArray(numbers) => list(numbers, Value::Int),
        ParameterValue::DoubleArray(numbers) => list(numbers, Value::Real),
        ParameterValue::StringArray(texts) => list(texts, Value::Text),
    }
}

fn shown(value: &ParameterValue) -> String {
    match value {
        ParameterValue::Bool(flag) => flag.to_string(),
        ParameterValue::Integer(number) => number.to_string(),
        ParameterValue::Double(number) => number.to_string(),
        ParameterValue::String(text) => format!("the text {text:?}"),
        ParameterValue::StringArray(texts) => format!("{texts:?}"),
        _ => "this list".into(),
    }
}

/// A default for a parameter that is read by [`text`].
pub(super) fn string(text: &str) -> ParameterValue {
    ParameterValue::String(text.into())
}

/// A default for a parameter that is read by [`texts`].
pub(super) fn strings(texts: &[&str]) -> ParameterValue {
    ParameterValue::StringArray(texts.iter().map(|&text| text.into()).collect())
}

pub(super) fn number(value: &ParameterValue) -> Result<f64, String> {
    match *value {
        ParameterValue::Integer(number) => Ok(number as f64),
        ParameterValue::Double(number) if number.is_finite() => Ok(number),
        _ => Err("a number".into()),
    }
}

pub(super) fn number_within(
    value: &ParameterValue,
    least: f64,
    most: f64,
    unit: &str,
) -> Result<f64, String> {
    let number = number(value).ok();
    number
        .filter(|number| (least..=most).contains(number))
        .ok_or_else(|| format!("a number from {least} to {most} ({unit})"))
}

pub(super) fn seconds(value: &ParameterValue) -> Result<Duration, String> {
    number_within(value, 0.0, 1e9, "seconds").map(Duration::from_secs_f64)
}

pub(super) fn port(value: &ParameterValue) -> Result<u16, String> {
    let number = number(value).ok().filter(|number| number.fract() == 0.0);
    number
        .and_then(|number| u16::try_from(number as i64).ok())
        .ok_or_else(|| "a port from 1 to 65535, or 0 for none".into())
}

pub(super) fn flag(value: &ParameterValue) -> Result<bool, String> {
    match *value {
        ParameterValue::Bool(flag) => Ok(flag),
        _ => Err("true or false".into()),
    }
}

pub(super) fn text(value: &ParameterValue) -> Result<String, String> {
    match value {
        ParameterValue::String(text) => Ok(text.to_string()),
        _ => Err("text (put it in quotes)".into()),
    }
}

/// ROS's YAML has no empty list of strings, so people write `[""]`.
pub(super) fn texts(value: &ParameterValue) -> Result<Vec<String>, String> {
    let texts = match value {
        ParameterValue::String(text) => std::slice::from_ref(text),
        ParameterValue::StringArray(texts) => texts,
        // What rclpy makes of `[]`.
        ParameterValue::BoolArray(none) if none.is_empty() => &[],
        ParameterValue::ByteArray(none) if none.is_empty() => &[],
        _ => return Err("a list of texts".into()),
    };
    let given = texts.iter().filter(|text| !text.is_empty());
    Ok(given.map(|text| text.to_string()).collect())
}

pub(super) fn address(value: &ParameterValue) -> Result<IpAddr, String> {
    let address = text(value).ok().and_then(|text| text.parse().ok());
    address.ok_or_else(|| "an IP address such as 127.0.0.1".into())
}
