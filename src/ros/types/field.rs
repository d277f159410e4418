//! The kinds of field a ROS message can have.

use std::fmt;

use crate::ros::MessageType;
use crate::value::NumberType;

/// One field of a message.
#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    pub kind: FieldType,
}

/// What a field holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldType {
    pub element: Element,
    pub shape: Shape,
}

/// One value of a field.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Element {
    Bool,
    Integer(Integer),
    Float32,
    Float64,
    String { bound: Option<usize> },
    WideString { bound: Option<usize> },
    Message(&'static MessageType),
}

/// How many values a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Single,
    Array(usize),
    Sequence { bound: Option<usize> },
}

/// An integer type; `byte` and `char` are `uint8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Integer {
    pub signed: bool,
    pub bytes: u8,
}

impl Integer {
    pub(crate) fn range(self) -> std::ops::RangeInclusive<i128> {
        let count = 1_i128 << (8 * self.bytes);
        if self.signed {
            -count / 2..=count / 2 - 1
        } else {
            0..=count - 1
        }
    }
}

impl Element {
    /// How it is laid out, if it is a number or a flag.
    pub(crate) fn number_type(self) -> Option<NumberType> {
        Some(match self {
            Self::Bool => NumberType::Bool,
            Self::Integer(Integer { signed, bytes }) => match (signed, bytes) {
                (false, 1) => NumberType::U8,
                (false, 2) => NumberType::U16,
                (false, 4) => NumberType::U32,
                (false, _) => NumberType::U64,
                (true, 1) => NumberType::I8,
                (true, 2) => NumberType::I16,
                (true, 4) => NumberType::I32,
                (true, _) => NumberType::I64,
            },
            Self::Float32 => NumberType::F32,
            Self::Float64 => NumberType::F64,
            _ => return None,
        })
    }
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}int{}",
            if self.signed { "" } else { "u" },
            8 * self.bytes
        )
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Integer(integer) => integer.fmt(f),
            Self::Float32 => f.write_str("float32"),
            Self::Float64 => f.write_str("float64"),
            Self::String { .. } => f.write_str("string"),
            Self::WideString { .. } => f.write_str("wstring"),
            Self::Message(message) => f.write_str(message.name()),
        }
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            Shape::Single => self.element.fmt(f),
            _ => write!(f, "{}[]", self.element),
        }
    }
}
