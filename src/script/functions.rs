//! The functions that expressions in leaf files may call.

use crate::value::{Value, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    /// Whether a name or field can be read. The evaluator answers it, as reading would fail.
    Has,
    Abs,
    Len,
    Min,
    Max,
    Contains,
}

impl Function {
    pub const LIST: &str = "the functions are has(name), abs(x), len(list), min(a, b), max(a, b) and contains(list, x)";

    pub fn find(name: &str, arguments: usize) -> Option<Self> {
        Some(match (name, arguments) {
            ("has", 1) => Self::Has,
            ("abs", 1) => Self::Abs,
            ("len", 1) => Self::Len,
            ("min", 2) => Self::Min,
            ("max", 2) => Self::Max,
            ("contains", 2) => Self::Contains,
            _ => return None,
        })
    }

    /// Gives nothing for an argument of the wrong type. A function of one argument ignores `b`.
    pub fn apply(self, a: &Value, b: &Value) -> Option<Value> {
        let number = match (self, a) {
            (Self::Has, _) => 1.0,
            (Self::Abs, _) => a.as_f64()?.abs(),
            (Self::Min, _) => a.as_f64()?.min(b.as_f64()?),
            (Self::Max, _) => a.as_f64()?.max(b.as_f64()?),
            (Self::Len, Value::Text(text)) => text.len() as f64,
            (Self::Len, Value::Bytes(bytes)) => bytes.len() as f64,
            (Self::Len, _) => a.as_list()?.len() as f64,
            (Self::Contains, Value::Text(list)) => {
                let same = |item| match b.as_f64() {
                    Some(number) => text::whole_real(str::trim(item)) == Some(number),
                    None => b.as_str() == Some(item),
                };
                text::list_items(list).any(same).into()
            }
            (Self::Contains, Value::Bytes(bytes)) => bytes
                .iter()
                .any(|&byte| b.as_integer() == Some(byte.into()))
                .into(),
            (Self::Contains, _) => a.as_list()?.contains(b).into(),
        };
        Some(Value::Real(number))
    }
}
