//! A long array of numbers from a message, kept as the one block that it came in.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};

use super::{Items, PortValue, Value};

/// How a number is laid out, in this machine's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum NumberType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl NumberType {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The number that `bytes` starts with.
    pub fn read(self, bytes: &[u8]) -> Option<Value> {
        macro_rules! first {
            ($number:ty) => {
                <$number>::from_ne_bytes(*bytes.first_chunk()?)
            };
        }
        Some(match self {
            Self::Bool => Value::Bool(first!(u8) != 0),
            Self::I8 => first!(i8).into_value(),
            Self::I16 => first!(i16).into_value(),
            Self::I32 => first!(i32).into_value(),
            Self::I64 => first!(i64).into_value(),
            Self::U8 => first!(u8).into_value(),
            Self::U16 => first!(u16).into_value(),
            Self::U32 => first!(u32).into_value(),
            Self::U64 => first!(u64).into_value(),
            Self::F32 => Value::Real(first!(f32).into()),
            Self::F64 => Value::Real(first!(f64)),
        })
    }

    /// The list of the numbers in `bytes`.
    pub fn list(self, bytes: &[u8]) -> Value {
        // A block saves nothing on a few numbers, which users' nodes would have to unpack.
        const SHORT: usize = 64;
        let bytes = &bytes[..bytes.len() - bytes.len() % self.size()];
        match self {
            Self::U8 => Value::Bytes(bytes.into()),
            _ if bytes.len() <= SHORT * self.size() => {
                let numbers = bytes.chunks(self.size());
                Value::List(numbers.filter_map(|number| self.read(number)).collect())
            }
            _ => Value::Numbers(Arc::new(Numbers {
                number_type: self,
                bytes: bytes.into(),
                plain: OnceLock::new(),
            })),
        }
    }
}

/// Numbers of one type. Only a user's node that asks for them as values has them unpacked.
pub struct Numbers {
    number_type: NumberType,
    bytes: Box<[u8]>,
    plain: OnceLock<Value>,
}

impl Numbers {
    pub(crate) fn number_type(&self) -> NumberType {
        self.number_type
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn items(&self) -> Items<'_> {
        Items::Numbers(self.number_type, &self.bytes)
    }

    /// If not, the two may still be equal: 0.0 and -0.0 are.
    pub(super) fn is_identical(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.number_type == other.number_type && self.bytes == other.bytes)
    }

    #[cold]
    pub(super) fn plain(&self) -> &Value {
        (self.plain).get_or_init(|| Value::List(self.items().cloned().collect()))
    }
}

impl fmt::Debug for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.items().iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Exact, FieldPath, Record};

    fn ranges() -> (Value, Value) {
        let reals = (0..1000).map(|index| index as f32 / 4.0);
        let bytes = Vec::from_iter(reals.clone().flat_map(f32::to_ne_bytes));
        let list = reals.map(|real| Value::Real(real.into())).collect();
        (NumberType::F32.list(&bytes), Value::List(list))
    }

    #[test]
    fn a_block_is_the_list_of_its_numbers() {
        let (block, list) = ranges();
        assert!(matches!(block, Value::Numbers(_)));
        assert_eq!(block, list);
        assert_eq!(block.to_string(), list.to_string());
        let last = FieldPath::parse("-1").unwrap();
        assert_eq!(last.get(&block).as_deref(), Some(&Value::Real(249.75)));
    }

    #[test]
    fn a_users_node_sees_a_list() {
        let (block, list) = ranges();
        assert_eq!(block.as_list(), list.as_list());
        assert_eq!(Vec::<f64>::from_value(&block).unwrap()[3], 0.75);
        let scan = Record::from_fields("", [("ranges", block)]);
        assert!(matches!(scan.get("ranges"), Some(Value::List(_))));
        assert!(matches!(scan.iter().next(), Some((_, Value::List(_)))));
    }

    #[test]
    fn comparing_copying_and_encoding_a_message_unpack_nothing() {
        let map = || {
            let cells = NumberType::I8.list(&[0xff; 100_000]);
            Value::from(Record::from_fields("", [("data", cells)]))
        };
        let (one, other) = (map(), map());
        let counted = allocation_counter::measure(|| {
            assert_eq!(one, other);
            assert!(one.to_string().starts_with(r#"{"data":[-1,"#));
            let Value::Record(record) = &one else {
                panic!()
            };
            assert_ne!(Value::from(record.with("id", Value::Int(1))), one);
            let saved = rmp_serde::to_vec(&Exact(one.clone())).unwrap();
            assert_eq!(
                crate::value::from_message_pack::<Exact>(&saved).unwrap(),
                Exact(other.clone())
            );
        });
        assert!(counted.bytes_max < 100_000 * 12, "{counted:?}");
    }
}
