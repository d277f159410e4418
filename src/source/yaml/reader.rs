//! Gives a document to serde.
//!
//! Each method is compiled once for each type that is read, so they are kept small.

use std::{rc::Rc, slice};

use serde::de::{
    self, DeserializeSeed, Deserializer, Expected, IntoDeserializer, MapAccess, SeqAccess,
    Unexpected, Visitor,
};

use super::{
    document::{Content, Entry, Node},
    error::{Error, Problem},
    scalar::{self, Meaning},
};

/// The newtype that is read as a map from a node's place to the node.
pub(super) const PLACED: &str = "$placed";

impl Node {
    pub fn read<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value, Error> {
        match seed.deserialize(self) {
            Err(error) => Err(error.or_at(self.span)),
            read => read,
        }
    }

    /// Any scalar as it is typed, so `1.10` and `no` can be names.
    fn text(&self, expected: &dyn Expected) -> Result<&str, Error> {
        match &self.content {
            Content::Scalar(text, _) if !self.is_null() => Ok(text),
            _ => Err(self.mismatch(expected)),
        }
    }

    /// An enum's variant: `halt`, or the map `halt:`.
    fn variant(&self, expected: &dyn Expected) -> Result<&str, Error> {
        match &self.content {
            Content::Map(entries) if entries.len() == 1 && entries[0].1.is_null() => {
                entries[0].0.text(expected)
            }
            _ => self.text(expected),
        }
    }

    fn mismatch(&self, expected: &dyn Expected) -> Error {
        let found = match &self.content {
            Content::Scalar(_, Meaning::Null) => Unexpected::Unit,
            Content::Scalar(text, _) => Unexpected::Other(&format!("`{text:.80}`")),
            Content::List(_) => Unexpected::Seq,
            Content::Map(_) => Unexpected::Map,
        };
        de::Error::invalid_type(found, expected)
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            Content::Scalar(text, meaning) => match *meaning {
                Meaning::Null => visitor.visit_unit(),
                Meaning::Bool(flag) => visitor.visit_bool(flag),
                Meaning::Int(int) => visitor.visit_i64(int),
                Meaning::UInt(int) => visitor.visit_u64(int),
                Meaning::Huge => Err(Problem::HugeInteger.into()),
                Meaning::Real(real) => visitor.visit_f64(real),
                Meaning::Text | Meaning::Merge => visitor.visit_str(text),
            },
            Content::List(items) => visitor.visit_seq(Items(items.iter())),
            Content::Map(entries) => visitor.visit_map(Entries(entries)),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let flag = self.text(&visitor).ok().and_then(scalar::flag);
        visitor.visit_bool(flag.ok_or(Problem::NotAFlag)?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text(&visitor).ok().and_then(scalar::real) {
            Some(real) => visitor.visit_f64(real),
            None => Err(self.mismatch(&"a number")),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.text(&"text")?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.is_null() {
            true => visitor.visit_none(),
            false => visitor.visit_some(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            Content::List(items) => visitor.visit_seq(Items(items.iter())),
            _ if self.is_null() => Err(self.mismatch(&"a list")),
            _ => Err(Problem::NotAList.into()),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            Content::Map(entries) => visitor.visit_map(Entries(entries)),
            _ => Err(self.mismatch(&"lines of the form `name: value`")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.variant(&"a word")?.into_deserializer())
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match name == PLACED {
            true => visitor.visit_map(Placed(self)),
            false => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 char bytes byte_buf unit unit_struct tuple tuple_struct
    }
}

struct Items<'a>(slice::Iter<'a, Rc<Node>>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        match self.0.next() {
            Some(item) => item.read(seed).map(Some),
            None => Ok(None),
        }
    }
}

/// Those that are left. The first goes once its value is read.
struct Entries<'a>(&'a [Entry]);

impl<'a> Entries<'a> {
    fn take_value(&mut self) -> Result<&'a Node, Error> {
        match self.0.split_off_first() {
            Some((_, value)) => Ok(value),
            None => Err(Problem::MissingValue("a key".into()).into()),
        }
    }
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        match self.0.first() {
            Some((key, _)) => key.read(seed).map(Some),
            None => Ok(None),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.take_value()?.read(seed)
    }
}

struct Placed<'a>(&'a Node);

impl<'de> MapAccess<'de> for Placed<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let range = self.0.span.range();
        let ends = de::value::SeqDeserializer::new([range.start, range.end].into_iter());
        seed.deserialize(ends).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.0)
    }
}
