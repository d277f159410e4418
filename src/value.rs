//! What a blackboard entry can hold, and how it converts to Rust types, text and JSON.

mod exact;
mod json;
mod list;
mod message_pack;
mod numbers;
mod path;
mod port_value;
mod record;
mod selection;
pub(crate) mod text;

use std::{any::Any, fmt, sync::Arc};

pub(crate) use exact::Exact;
pub(crate) use list::{Appended, Items};
pub(crate) use message_pack::{from_message_pack, from_message_pack_within};
pub(crate) use numbers::{NumberType, Numbers};
pub(crate) use path::{FieldPath, Step};
pub use port_value::{Mismatch, PortValue, Type};
pub(crate) use record::Layout;
pub use record::Record;
pub(crate) use selection::Selection;

/// The largest integer that a real holds exactly, along with all below it.
pub(crate) const LARGEST_EXACT: i64 = (1 << 53) - 1;

/// A value on the blackboard. Cloning never copies more than a pointer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// A flag. Scripts see it as the integer 0 or 1.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer above `i64::MAX`; smaller ones are always [`Value::Int`].
    UInt(u64),
    /// A real number.
    Real(f64),
    /// A string.
    Text(Arc<str>),
    /// A list of integers from 0 to 255, stored compactly.
    Bytes(Arc<[u8]>),
    /// A list.
    List(Arc<[Value]>),
    /// Named fields: a ROS message, or a JSON object.
    Record(Arc<Record>),
    /// Any Rust value, passed between custom nodes as an `Arc<T>` port.
    Opaque(Arc<dyn Any + Send + Sync>),
    /// Never seen outside the crate, where it is a [`Value::List`].
    #[doc(hidden)]
    Appended(Arc<Appended>),
    /// Never seen outside the crate, where it is a [`Value::List`].
    #[doc(hidden)]
    Numbers(Arc<Numbers>),
}

impl Value {
    /// The number, if it is one and a real holds it exactly.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Real(real) => Some(real),
            Self::Int(int) if int.unsigned_abs() <= LARGEST_EXACT as u64 => Some(int as f64),
            Self::Bool(flag) => Some(f64::from(flag)),
            _ => None,
        }
    }

    /// The number, if it is a whole one.
    #[inline]
    pub fn as_integer(&self) -> Option<i128> {
        match *self {
            Self::Int(int) => Some(int.into()),
            Self::UInt(int) => Some(int.into()),
            Self::Bool(flag) => Some(flag.into()),
            Self::Real(real) if real.fract() == 0.0 && real.abs() < 1e30 => Some(real as i128),
            _ => None,
        }
    }

    /// The text, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items, if it is a [`Value::List`].
    pub fn as_list(&self) -> Option<&[Value]> {
        match self.unpacked() {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    /// The named field, if it is a record that has one.
    pub fn field(&self, name: &str) -> Option<&Value> {
        match self {
            Self::Record(record) => record.get(name),
            _ => None,
        }
    }

    /// As [`Self::field`], but a block of numbers stays one.
    pub(crate) fn stored_field(&self, name: &str) -> Option<&Value> {
        match self {
            Self::Record(record) => record.stored(name),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn is_number(&self) -> bool {
        matches!(
            self,
            Self::Bool(_) | Self::Int(_) | Self::UInt(_) | Self::Real(_)
        )
    }

    /// Whether it is the same copy, so that equality needs no look inside.
    pub(crate) fn is_same_copy(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => Arc::ptr_eq(a, b),
            (Self::Bytes(a), Self::Bytes(b)) => Arc::ptr_eq(a, b),
            (Self::List(a), Self::List(b)) => Arc::ptr_eq(a, b),
            (Self::Record(a), Self::Record(b)) => Arc::ptr_eq(a, b),
            (Self::Numbers(a), Self::Numbers(b)) => Arc::ptr_eq(a, b),
            _ => self.is_number() && self == other,
        }
    }

    /// What it is, in few enough words for an error message.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Text(text) if text.len() > 80 => format!("a string of {} bytes", text.len()),
            Self::Text(text) => format!("the string '{text}'"),
            Self::Bytes(_) | Self::List(_) | Self::Appended(_) | Self::Numbers(_) => {
                "a list".into()
            }
            Self::Record(record) if record.type_name().is_empty() => "a message".into(),
            Self::Record(record) => format!("a {}", record.type_name()),
            Self::Opaque(_) => "a Rust value".into(),
            number => format!("the number {number}"),
        }
    }
}

/// Tells whether something changed: numbers compare by value, NaN equals NaN,
/// and shared contents are not read.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Real(a), Self::Real(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::List(a), Self::List(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Record(a), Self::Record(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Opaque(a), Self::Opaque(b)) => Arc::ptr_eq(a, b),
            (Self::Numbers(a), Self::Numbers(b)) if a.is_identical(b) => true,
            (Self::Appended(a), Self::Appended(b)) if Arc::ptr_eq(a, b) => true,
            _ => match self.items().zip(other.items()) {
                Some((a, b)) => a.len() == b.len() && a.iter().eq(b.iter()),
                None => self
                    .as_integer()
                    .is_some_and(|whole| other.as_integer() == Some(whole)),
            },
        }
    }
}

/// A string as it is, anything else as JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Real(real) => write!(f, "{real:?}"),
            other => f.write_str(&serde_json::to_string(other).map_err(|_| fmt::Error)?),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        Self::Record(Arc::new(record))
    }
}
