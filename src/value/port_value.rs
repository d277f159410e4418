//! The Rust types that a port can have.

use std::{any::Any, borrow::Cow, sync::Arc};

use super::{Value, text};

/// The type that a port declares for its key. Two ports that declare different ones cannot share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// No declaration: the key takes any value.
    #[default]
    Untyped,
    /// A flag.
    Bool,
    /// An integer of up to 32 bits.
    Int,
    /// An integer of 64 bits.
    Int64,
    /// A real number.
    Real,
    /// A string.
    Text,
}

impl Type {
    /// The type that a value has when nothing else is known about it.
    pub(crate) fn of(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Int(_) | Value::UInt(_) => Self::Int64,
            Value::Real(_) => Self::Real,
            Value::Text(_) => Self::Text,
            _ => Self::Untyped,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Untyped => Value::TYPE_NAME,
            Self::Bool => bool::TYPE_NAME,
            Self::Int => i32::TYPE_NAME,
            Self::Int64 => i64::TYPE_NAME,
            Self::Real => f64::TYPE_NAME,
            Self::Text => String::TYPE_NAME,
        }
    }

    /// Reads a value as this type.
    pub(crate) fn convert(self, value: &Value) -> Result<Value, Mismatch> {
        match self {
            Self::Untyped => Ok(value.clone()),
            Self::Bool => bool::from_value(value).map(Value::Bool),
            Self::Int | Self::Int64 => i64::from_value(value).map(Value::Int),
            Self::Real => f64::from_value(value).map(Value::Real),
            Self::Text => Arc::<str>::from_value(value).map(Value::Text),
        }
    }
}

/// Why a value cannot be read as a type, in words such as "expected true or false".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(Cow<'static, str>);

impl Mismatch {
    /// Says what was expected.
    pub fn new(expected: impl Into<Cow<'static, str>>) -> Self {
        Self(expected.into())
    }
}

/// A Rust type that ports can carry. Implement it to give your own type a literal form;
/// a type that needs none can travel as `Arc<T>`.
pub trait PortValue: Sized + 'static {
    /// The type's name in node models and messages.
    const TYPE_NAME: &'static str;
    /// What a port of this type declares for its key.
    const TYPE: Type = Type::Untyped;

    /// Reads a stored value. A literal from the XML arrives, once, as [`Value::Text`].
    fn from_value(value: &Value) -> Result<Self, Mismatch>;

    /// The form that is stored.
    fn into_value(self) -> Value;
}

macro_rules! integer_port {
    ($($rust:ty, $name:literal, $declared:ident;)*) => {$(
        impl PortValue for $rust {
            const TYPE_NAME: &'static str = $name;
            const TYPE: Type = Type::$declared;

            #[inline]
            fn from_value(value: &Value) -> Result<Self, Mismatch> {
                let whole = value.as_integer().or_else(|| text::integer_prefix(value.as_str()?));
                whole.and_then(|whole| whole.try_into().ok()).ok_or_else(|| {
                    Mismatch::new(format!("expected a whole number from {} to {}", Self::MIN, Self::MAX))
                })
            }

            fn into_value(self) -> Value {
                i64::try_from(self).map_or(Value::UInt(self as u64), Value::Int)
            }
        }
    )*};
}

integer_port! {
    i8, "int8", Int;
    i16, "int16", Int;
    i32, "int", Int;
    i64, "int64", Int64;
    u8, "uint8", Int;
    u16, "uint16", Int;
    u32, "unsigned int", Int;
    u64, "uint64", Int64;
    usize, "size_t", Int64;
}

impl PortValue for f64 {
    const TYPE_NAME: &'static str = "double";
    const TYPE: Type = Type::Real;

    #[inline]
    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let real = value
            .as_f64()
            .or_else(|| text::real_prefix(value.as_str()?));
        real.ok_or(Mismatch::new("expected a number"))
    }

    fn into_value(self) -> Value {
        Value::Real(self)
    }
}

impl PortValue for bool {
    const TYPE_NAME: &'static str = "bool";
    const TYPE: Type = Type::Bool;

    #[inline]
    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let flag = match value.as_integer() {
            Some(whole @ (0 | 1)) => Some(whole == 1),
            _ => value.as_str().and_then(text::flag),
        };
        flag.ok_or(Mismatch::new("expected true or false"))
    }

    fn into_value(self) -> Value {
        Value::Bool(self)
    }
}

/// A string that is read without being copied.
impl PortValue for Arc<str> {
    const TYPE_NAME: &'static str = String::TYPE_NAME;
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Text(text) => Ok(text.clone()),
            other => String::from_value(other).map(Into::into),
        }
    }

    fn into_value(self) -> Value {
        Value::Text(self)
    }
}

impl PortValue for String {
    const TYPE_NAME: &'static str = "std::string";
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        text::of(value)
            .map(Cow::into_owned)
            .ok_or(Mismatch::new("expected a string"))
    }

    fn into_value(self) -> Value {
        Value::Text(self.into())
    }
}

/// A list. Its literal is `a;b;c`.
impl<T: PortValue> PortValue for Vec<T> {
    const TYPE_NAME: &'static str = "list";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let read = |item: Value| T::from_value(&item);
        match (value.items(), value) {
            (Some(items), _) => (items.iter())
                .map(|item| T::from_value(item.unpacked()))
                .collect(),
            (_, Value::Text(list)) => text::list_items(list)
                .map(|item| read(item.into()))
                .collect(),
            _ => Err(Mismatch::new("expected a list, written as `a;b;c`")),
        }
    }

    fn into_value(self) -> Value {
        Value::List(self.into_iter().map(T::into_value).collect())
    }
}

/// Any Rust value, shared between nodes as it is. It has no literal.
impl<T: Any + Send + Sync> PortValue for Arc<T> {
    const TYPE_NAME: &'static str = "object";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let shared = match value {
            Value::Opaque(shared) => shared.clone().downcast().ok(),
            _ => None,
        };
        let name = std::any::type_name::<T>();
        shared.ok_or_else(|| Mismatch::new(format!("expected a `{name}` written by another node")))
    }

    fn into_value(self) -> Value {
        Value::Opaque(self)
    }
}

impl PortValue for Value {
    const TYPE_NAME: &'static str = "any";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        Ok(value.clone())
    }

    fn into_value(self) -> Value {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_number_converts_only_without_loss() {
        assert_eq!(i32::from_value(&Value::Real(2.0)), Ok(2));
        assert!(i32::from_value(&Value::Real(2.5)).is_err());
        assert!(u8::from_value(&Value::Int(256)).is_err());
        assert!(f64::from_value(&Value::Int(i64::MAX)).is_err());
        assert_eq!(u64::from_value(&u64::MAX.into_value()), Ok(u64::MAX));
    }

    #[test]
    fn a_rust_value_comes_back_only_as_its_own_type() {
        let stored = Arc::new([1u8, 2]).into_value();
        assert_eq!(*Arc::<[u8; 2]>::from_value(&stored).unwrap(), [1, 2]);
        assert!(Arc::<String>::from_value(&stored).is_err());
    }
}
