//! Values that may be written as one word, as a map, or as a list.

use std::{fmt, marker::PhantomData};

use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor};

pub(super) use crate::source::yaml::Mistake;
use crate::{source::did_you_mean, value::Value};

pub trait Shorthand: Sized {
    /// Its forms, in words that follow "expected".
    const FORMS: &str;

    fn from_word(word: &Value) -> Result<Self, Mistake>;

    fn from_map<'de, A: MapAccess<'de>>(_map: A) -> Result<Self, A::Error> {
        Err(Error::invalid_type(Unexpected::Map, &Self::FORMS))
    }

    fn from_list<'de, A: SeqAccess<'de>>(_list: A) -> Result<Self, A::Error> {
        Err(Error::invalid_type(Unexpected::Seq, &Self::FORMS))
    }

    /// What a key with nothing after it means.
    fn from_nothing() -> Option<Self> {
        None
    }
}

pub fn read<'de, T: Shorthand, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_any(AnyForm(PhantomData))
}

/// Lets serde read these types by their [`Shorthand`].
macro_rules! deserialize_by_shorthand {
    ($($name:ty),+) => {$(
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                super::shorthand::read(deserializer)
            }
        }
    )+};
}
pub(super) use deserialize_by_shorthand;

/// What `word` stands for among `choices`, in any case.
pub fn choose<T: Copy>(word: &str, what: &str, choices: &[(&str, T)]) -> Result<T, Mistake> {
    let found = choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(word));
    found.map(|(_, meaning)| *meaning).ok_or_else(|| Mistake {
        message: format!("`{word}` is not {what}"),
        help: did_you_mean(word, choices.iter().map(|(name, _)| name)),
    })
}

struct AnyForm<T>(PhantomData<T>);

impl<T: Shorthand> AnyForm<T> {
    fn word<E: Error>(word: Value) -> Result<T, E> {
        T::from_word(&word).map_err(E::custom)
    }
}

impl<'de, T: Shorthand> Visitor<'de> for AnyForm<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(T::FORMS)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<T, E> {
        Self::word(Value::Bool(flag))
    }

    fn visit_i64<E: Error>(self, int: i64) -> Result<T, E> {
        Self::word(Value::Int(int))
    }

    fn visit_u64<E: Error>(self, int: u64) -> Result<T, E> {
        Self::word(crate::value::PortValue::into_value(int))
    }

    fn visit_f64<E: Error>(self, real: f64) -> Result<T, E> {
        Self::word(Value::Real(real))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        Self::word(text.into())
    }

    fn visit_unit<E: Error>(self) -> Result<T, E> {
        T::from_nothing().ok_or_else(|| E::invalid_type(Unexpected::Other("nothing"), &self))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::from_map(map)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<T, A::Error> {
        T::from_list(list)
    }
}
