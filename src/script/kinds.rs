//! The sorts of value that a function takes and gives.

use std::fmt;

use crate::value::Value;

/// A set of them. An expression whose value is only known when it runs has [`Kinds::ANY`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const NUMBER: Self = Self(1);
    pub const TEXT: Self = Self(2);
    pub const LIST: Self = Self(4);
    pub const MESSAGE: Self = Self(8);
    const RUST: Self = Self(16);
    pub const ANY: Self = Self(31);

    #[inline]
    pub fn of(value: &Value) -> Self {
        match value {
            _ if value.is_number() => Self::NUMBER,
            Value::Text(_) => Self::TEXT,
            Value::Record(_) => Self::MESSAGE,
            Value::Opaque(_) => Self::RUST,
            _ => Self::LIST,
        }
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ANY {
            return f.write_str("anything");
        }
        let names = [
            (Self::NUMBER, "a number"),
            (Self::LIST, "a list"),
            (Self::TEXT, "a string"),
            (Self::MESSAGE, "a message"),
        ];
        let held = names.iter().filter(|(kind, _)| self.overlaps(*kind));
        f.write_str(&held.map(|(_, name)| *name).collect::<Vec<_>>().join(" or "))
    }
}
