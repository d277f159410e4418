//! Reads the MessagePack that `rmp_serde` writes for this crate's own types.
//!
//! That library's reader compiles every case for every type. This one offers a type only what it
//! asks for, which keeps the build short.

use std::fmt;

use rmp::Marker;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, MapAccess,
    SeqAccess, VariantAccess, Visitor,
};

/// In lists and maps.
const DEEPEST: usize = 1024;

/// `None` if the bytes are damaged, or of another type.
pub(crate) fn from_message_pack<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    from_message_pack_within(bytes, DEEPEST)
}

/// The same, for at most `deepest` levels.
pub(crate) fn from_message_pack_within<T: DeserializeOwned>(
    rest: &[u8],
    deepest: usize,
) -> Option<T> {
    T::deserialize(&mut Reader {
        rest,
        depth: 0,
        deepest,
    })
    .ok()
}

#[derive(Debug, thiserror::Error)]
#[error("damaged")]
struct Damaged;

impl de::Error for Damaged {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

type Read<T> = Result<T, Damaged>;

/// A value, or the length of a list or a map.
enum Head<'de> {
    Nil,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Real(f64),
    Text(&'de str),
    Bytes(&'de [u8]),
    List(u64),
    Map(u64),
}

struct Reader<'de> {
    rest: &'de [u8],
    depth: usize,
    deepest: usize,
}

impl<'de> Reader<'de> {
    fn take(&mut self, length: u64) -> Read<&'de [u8]> {
        let length = usize::try_from(length).or(Err(Damaged))?;
        self.rest.split_off(..length).ok_or(Damaged)
    }

    fn number(&mut self, size: u64) -> Read<u64> {
        let bytes = self.take(size)?.iter();
        Ok(bytes.fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn head(&mut self) -> Read<Head<'de>> {
        use Marker::*;
        let marker = Marker::from_u8(self.number(1)? as u8);
        let number = match marker {
            FixPos(number) | FixStr(number) | FixArray(number) | FixMap(number) => number.into(),
            U8 | I8 | Str8 | Bin8 => self.number(1)?,
            U16 | I16 | Str16 | Bin16 | Array16 | Map16 => self.number(2)?,
            U32 | I32 | F32 | Str32 | Bin32 | Array32 | Map32 => self.number(4)?,
            U64 | I64 | F64 => self.number(8)?,
            _ => 0,
        };
        Ok(match marker {
            Null => Head::Nil,
            True | False => Head::Bool(marker == True),
            FixPos(_) | U8 | U16 | U32 | U64 => Head::UInt(number),
            FixNeg(number) => Head::Int(number.into()),
            I8 => Head::Int((number as i8).into()),
            I16 => Head::Int((number as i16).into()),
            I32 => Head::Int((number as i32).into()),
            I64 => Head::Int(number as i64),
            F32 => Head::Real(f32::from_bits(number as u32).into()),
            F64 => Head::Real(f64::from_bits(number)),
            FixStr(_) | Str8 | Str16 | Str32 => {
                Head::Text(str::from_utf8(self.take(number)?).or(Err(Damaged))?)
            }
            Bin8 | Bin16 | Bin32 => Head::Bytes(self.take(number)?),
            FixArray(_) | Array16 | Array32 => Head::List(number),
            FixMap(_) | Map16 | Map32 => Head::Map(number),
            _ => return Err(Damaged),
        })
    }

    fn items<T>(
        &mut self,
        left: u64,
        read: impl FnOnce(&mut Items<'_, 'de>) -> Read<T>,
    ) -> Read<T> {
        self.depth += 1;
        let mut items = Items { reader: self, left };
        if items.reader.depth > items.reader.deepest {
            return Err(Damaged);
        }
        let value = read(&mut items)?;
        items.reader.depth -= 1;
        if items.left == 0 {
            Ok(value)
        } else {
            Err(Damaged)
        }
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Damaged;

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.head()? {
            Head::Nil => visitor.visit_unit(),
            Head::Bool(flag) => visitor.visit_bool(flag),
            Head::Int(int) => visitor.visit_i64(int),
            Head::UInt(int) => visitor.visit_u64(int),
            Head::Real(real) => visitor.visit_f64(real),
            Head::Text(text) => visitor.visit_borrowed_str(text),
            Head::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Head::List(length) => self.items(length, |items| visitor.visit_seq(items)),
            Head::Map(length) => self.items(length, |items| visitor.visit_map(items)),
        }
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.head()? {
            Head::Text(text) => visitor.visit_borrowed_str(text),
            _ => Err(Damaged),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.rest.strip_prefix(&[Marker::Null.to_u8()]) {
            Some(rest) => {
                self.rest = rest;
                visitor.visit_none()
            }
            None => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.head()? {
            Head::List(length) => self.items(length, |items| visitor.visit_seq(items)),
            _ => Err(Damaged),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Read<V::Value> {
        match self.head()? {
            Head::List(length) => self.items(length, |items| visitor.visit_seq(items)),
            Head::Map(length) => self.items(length, |items| visitor.visit_map(items)),
            _ => Err(Damaged),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Read<V::Value> {
        match self.head()? {
            Head::Text(name) => visitor.visit_enum(name.into_deserializer()),
            Head::Map(1) => visitor.visit_enum(self),
            _ => Err(Damaged),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit
        unit_struct tuple_struct map ignored_any
    }
}

impl<'de> EnumAccess<'de> for &mut Reader<'de> {
    type Error = Damaged;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<(S::Value, Self)> {
        Ok((seed.deserialize(&mut *self)?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Reader<'de> {
    type Error = Damaged;

    fn unit_variant(self) -> Read<()> {
        Err(Damaged)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&str],
        visitor: V,
    ) -> Read<V::Value> {
        self.deserialize_struct("", fields, visitor)
    }
}

/// It gives no hint of its size, since damage could ask for any.
struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    left: u64,
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Damaged;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        if self.left == 0 {
            return Ok(None);
        }
        self.left -= 1;
        seed.deserialize(&mut *self.reader).map(Some)
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = Damaged;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        seed.deserialize(&mut *self.reader)
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeMap, net::IpAddr, time::Duration};

    use serde::{Deserialize, Serialize};

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Pair(f32, char);

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Either {
        Number(u8),
        Text(String),
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Sample {
        Plain,
        Ints(Vec<i64>),
        Others(u64, f64, (), Pair, IpAddr),
        Fields {
            times: BTreeMap<u16, Option<Duration>>,
            either: [Either; 2],
            inner: Vec<Sample>,
        },
    }

    fn sample(length: u16) -> Sample {
        let ints = (0..63)
            .flat_map(|shift| [1 << shift, -1 << shift])
            .collect();
        let (pair, address) = (Pair(0.1, 'é'), [127, 0, 0, 1].into());
        let others = Sample::Others(u64::MAX, -0.1, (), pair, address);
        let time = |key| (key, (key > 0).then_some(Duration::MAX));
        Sample::Fields {
            times: (0..length).map(time).collect(),
            either: [Either::Number(1), Either::Text("é".repeat(length.into()))],
            inner: vec![Sample::Plain, Sample::Ints(ints), others],
        }
    }

    #[test]
    fn each_form_comes_back_with_and_without_the_names_of_fields() {
        for value in [0, 2, 20, 200, 40_000].map(sample) {
            for bytes in [rmp_serde::to_vec(&value), rmp_serde::to_vec_named(&value)] {
                assert_eq!(from_message_pack(&bytes.unwrap()).as_ref(), Some(&value));
            }
        }
    }

    #[test]
    fn what_is_cut_off_too_long_or_too_deep_is_refused() {
        let bytes = rmp_serde::to_vec(&sample(2)).unwrap();
        for length in 0..bytes.len() {
            assert_eq!(from_message_pack::<Sample>(&bytes[..length]), None);
        }
        assert_eq!(from_message_pack::<(u8, u8)>(&[0x93, 1, 2, 3]), None);
        assert_eq!(
            from_message_pack::<Vec<u8>>(&[0xdd, 255, 255, 255, 255]),
            None
        );
        let nested = |depth| [vec![0x91; depth], vec![0]].concat();
        assert!(from_message_pack::<de::IgnoredAny>(&nested(DEEPEST)).is_some());
        assert!(from_message_pack::<de::IgnoredAny>(&nested(DEEPEST + 1)).is_none());
    }
}
