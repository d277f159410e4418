//! Values bit for bit. `Value` itself takes `1` for `1.0`, and its JSON drops type names and NaN.

use std::{
    fmt,
    hash::{Hash, Hasher},
    mem::discriminant,
    sync::Arc,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser::Error};

use super::{NumberType, Record, Value};

/// A value that equals only what no node could tell from it.
#[derive(Clone, Debug)]
pub(crate) struct Exact(pub Value);

#[derive(Serialize, Deserialize)]
enum Encoded {
    Bool(bool),
    Int(i64),
    UInt(u64),
    Real(u64),
    Text(Arc<str>),
    Bytes(Block),
    List(Vec<Exact>),
    Record(Box<str>, Vec<(Box<str>, Exact)>),
    Numbers(NumberType, Block),
}

/// Bytes that are written at once. serde would otherwise take them one by one.
struct Block(Arc<[u8]>);

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl<'de> de::Visitor<'de> for Bytes {
            type Value = Block;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("bytes")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Block, E> {
                Ok(Block(bytes.into()))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Block, A::Error> {
                Arc::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Block)
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let field = |(name, value): (&str, &Value)| (name.into(), Self(value.clone()));
        match &self.0 {
            Value::Bool(flag) => Encoded::Bool(*flag),
            Value::Int(int) => Encoded::Int(*int),
            Value::UInt(int) => Encoded::UInt(*int),
            Value::Real(real) => Encoded::Real(real.to_bits()),
            Value::Text(text) => Encoded::Text(text.clone()),
            Value::Bytes(bytes) => Encoded::Bytes(Block(bytes.clone())),
            Value::List(items) => Encoded::List(items.iter().cloned().map(Self).collect()),
            Value::Numbers(block) => {
                Encoded::Numbers(block.number_type(), Block(block.bytes().into()))
            }
            Value::Record(record) => Encoded::Record(
                record.type_name().into(),
                record.stored_fields().map(field).collect(),
            ),
            Value::Appended(_) => return Self(self.0.plain().clone()).serialize(serializer),
            Value::Opaque(_) => return Err(S::Error::custom("a Rust value has no encoding")),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match Encoded::deserialize(deserializer)? {
            Encoded::Bool(flag) => Value::Bool(flag),
            Encoded::Int(int) => Value::Int(int),
            Encoded::UInt(int) => Value::UInt(int),
            Encoded::Real(bits) => Value::Real(f64::from_bits(bits)),
            Encoded::Text(text) => Value::Text(text),
            Encoded::Bytes(bytes) => Value::Bytes(bytes.0),
            Encoded::List(items) => Value::List(items.into_iter().map(|item| item.0).collect()),
            Encoded::Numbers(number_type, bytes) => number_type.list(&bytes.0),
            Encoded::Record(type_name, fields) => {
                let fields = fields.into_iter().map(|(name, value)| (name, value.0));
                Record::from_fields(&type_name, fields).into()
            }
        }))
    }
}

impl PartialEq for Exact {
    fn eq(&self, other: &Self) -> bool {
        is_same(&self.0, &other.0)
    }
}

impl Eq for Exact {}

fn is_same(a: &Value, b: &Value) -> bool {
    let all_same = |a: &[Value], b: &[Value]| {
        std::ptr::eq(a, b) || (a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)))
    };
    let (a, b) = (a.plain(), b.plain());
    match (a, b) {
        (Value::Real(a), Value::Real(b)) => a.to_bits() == b.to_bits(),
        (Value::List(a), Value::List(b)) => all_same(a, b),
        (Value::Numbers(a), Value::Numbers(b)) => a.is_identical(b),
        (Value::Record(a), Value::Record(b)) => {
            a.layout() == b.layout() && all_same(a.values(), b.values())
        }
        _ => discriminant(a) == discriminant(b) && a == b,
    }
}

impl Hash for Exact {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash(&self.0, state);
    }
}

fn hash(value: &Value, state: &mut impl Hasher) {
    let value = value.plain();
    discriminant(value).hash(state);
    match value {
        Value::Bool(flag) => flag.hash(state),
        Value::Int(int) => int.hash(state),
        Value::UInt(int) => int.hash(state),
        Value::Real(real) => real.to_bits().hash(state),
        Value::Text(text) => text.hash(state),
        Value::Bytes(bytes) => bytes.hash(state),
        Value::Numbers(block) => block.bytes().hash(state),
        Value::List(items) => items.iter().for_each(|item| hash(item, state)),
        Value::Record(record) => record.values().iter().for_each(|it| hash(it, state)),
        Value::Opaque(_) | Value::Appended(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_look_alike_stay_apart_through_their_encoding() {
        let point = |type_name, x| Value::from(Record::from_fields(type_name, [("x", x)]));
        let values = [
            Value::Bool(true),
            Value::Int(1),
            Value::Real(1.0),
            Value::Real(0.0),
            Value::Real(-0.0),
            Value::Real(f64::NAN),
            Value::UInt(u64::MAX),
            "1".into(),
            Value::Bytes([1].into()),
            Value::List([Value::Int(1)].into()),
            NumberType::I8.list(&[1; 200]),
            NumberType::Bool.list(&[1; 200]),
            point("", Value::Int(1)),
            point("geometry_msgs/msg/Point", Value::Int(1)),
            point("geometry_msgs/msg/Point", Value::Real(1.0)),
        ]
        .map(Exact);
        for (index, value) in values.iter().enumerate() {
            let bytes = rmp_serde::to_vec(value).unwrap();
            let read: Exact = crate::value::from_message_pack(&bytes).unwrap();
            let matches = (0..values.len()).filter(|&other| values[other] == read);
            assert_eq!(matches.collect::<Vec<_>>(), [index]);
        }
    }
}
