//! Puts calls through `dyn` between the YAML library and the types that it reads.
//!
//! The library's reader is large, and was otherwise compiled once for each type: a fifth of the
//! whole build. `erased-serde` would do, but it turns the library's errors into text, without
//! their kind and place. Enums may only have unit variants here.

use std::fmt;

use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, EnumAccess, Expected, MapAccess, SeqAccess,
    Unexpected, VariantAccess, Visitor,
};

/// Reads as `T` does.
pub(super) struct Erased<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Erased<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut value = None;
        Seed(&mut |input| T::deserialize(input).map(|it| value = Some(it)))
            .deserialize(deserializer)?;
        (value.map(Self)).ok_or_else(|| de::Error::custom("nothing was read"))
    }
}

type Names = &'static [&'static str];
type Outcome = Result<(), Error>;

/// A type's complaint, or else `None` for an error of the library, which waits in a [`Held`].
#[derive(Debug)]
struct Error(Option<Box<Complaint>>);

#[derive(Debug)]
enum Complaint {
    Custom(String),
    InvalidType(String, String),
    InvalidValue(String, String),
    UnknownVariant(String, Names),
    UnknownField(String, Names),
    MissingField(&'static str),
}

impl From<Complaint> for Error {
    fn from(complaint: Complaint) -> Self {
        Self(Some(Box::new(complaint)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Complaint::Custom(message.to_string()).into()
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        Complaint::InvalidType(found.to_string(), expected.to_string()).into()
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Complaint::InvalidValue(found.to_string(), expected.to_string()).into()
    }

    fn unknown_variant(word: &str, known: Names) -> Self {
        Complaint::UnknownVariant(word.into(), known).into()
    }

    fn unknown_field(word: &str, known: Names) -> Self {
        Complaint::UnknownField(word.into(), known).into()
    }

    fn missing_field(field: &'static str) -> Self {
        Complaint::MissingField(field).into()
    }
}

/// Keeps the library's error while a type gives up.
struct Held<E>(Option<E>);

impl<E: de::Error> Held<E> {
    fn hold<T>(&mut self, outcome: Result<T, E>) -> Result<T, Error> {
        outcome.map_err(|error| {
            self.0 = Some(error);
            Error(None)
        })
    }

    fn release(self, outcome: Outcome) -> Result<(), E> {
        use {Complaint::*, Unexpected::Other};
        outcome.map_err(|error| match error.0.map(|complaint| *complaint) {
            None => self.0.unwrap_or_else(|| E::custom("nothing was read")),
            Some(Custom(message)) => E::custom(message),
            Some(InvalidType(found, expected)) => E::invalid_type(Other(&found), &&*expected),
            Some(InvalidValue(found, expected)) => E::invalid_value(Other(&found), &&*expected),
            Some(UnknownVariant(word, known)) => E::unknown_variant(&word, known),
            Some(UnknownField(word, known)) => E::unknown_field(&word, known),
            Some(MissingField(field)) => E::missing_field(field),
        })
    }
}

/// Takes what can be used only once, as serde's own rules ensure.
fn once<T>(slot: &mut Option<T>) -> Result<T, Error> {
    slot.take().ok_or(Error(None))
}

/// The library's deserializer, as a type sees it.
struct Input<'a>(&'a mut dyn FnMut(Wanted, Visit) -> Outcome);

/// A type, as the library sees it.
struct Seed<'a>(&'a mut dyn FnMut(Input) -> Outcome);

/// Makes [`Wanted`], with a variant for each method of a deserializer, and both its ends.
macro_rules! requests {
    ($($variant:ident $method:ident($($name:ident: $type:ty),*);)+) => {
        enum Wanted {
            $($variant($($type),*)),+
        }

        impl<'de> Deserializer<'de> for Input<'_> {
            type Error = Error;

            $(fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, Error> {
                self.read(Wanted::$variant($($name),*), visitor)
            })+

            serde::forward_to_deserialize_any! {
                i8 i16 i32 u8 u16 f32 char bytes byte_buf unit unit_struct tuple_struct
            }
        }

        impl Wanted {
            fn ask<'de, D: Deserializer<'de>>(self, of: D, visit: Visit) -> Result<(), D::Error> {
                match self {
                    $(Self::$variant($($name),*) => of.$method($($name,)* visit)),+
                }
            }
        }
    };
}

requests! {
    Any deserialize_any();
    Bool deserialize_bool();
    I64 deserialize_i64();
    U32 deserialize_u32();
    U64 deserialize_u64();
    F64 deserialize_f64();
    Str deserialize_str();
    String deserialize_string();
    Option deserialize_option();
    Newtype deserialize_newtype_struct(name: &'static str);
    Seq deserialize_seq();
    Tuple deserialize_tuple(length: usize);
    Map deserialize_map();
    Struct deserialize_struct(name: &'static str, fields: Names);
    Enum deserialize_enum(name: &'static str, variants: Names);
    Identifier deserialize_identifier();
    Ignored deserialize_ignored_any();
}

impl Input<'_> {
    fn read<'de, V: Visitor<'de>>(self, wanted: Wanted, visitor: V) -> Result<V::Value, Error> {
        let mut slot = Slot(Some(visitor), None);
        (self.0)(wanted, Visit(&mut slot))?;
        once(&mut slot.1)
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let (mut deserializer, mut held) = (Some(deserializer), Held(None));
        let mut ask = |it: Wanted, visit: Visit| held.hold(it.ask(once(&mut deserializer)?, visit));
        let outcome = (self.0)(Input(&mut ask));
        held.release(outcome)
    }
}

/// What the library has for a visitor.
enum Found<'a> {
    Bool(bool),
    I64(i64),
    U64(u64),
    F64(f64),
    Str(&'a str),
    Bytes(&'a [u8]),
    Unit,
    None,
    Some(Input<'a>),
    Newtype(Input<'a>),
    Items(Kind, Items<'a>),
}

enum Kind {
    Seq,
    Map,
    Variant,
}

/// A visitor, and then what it has made.
struct Slot<V, T>(Option<V>, Option<T>);

trait AnyVisitor {
    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result;
    fn visit(&mut self, found: Found) -> Outcome;
}

impl<'de, T, V: Visitor<'de, Value = T>> AnyVisitor for Slot<V, T> {
    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Some(visitor) => visitor.expecting(f),
            None => Ok(()),
        }
    }

    fn visit(&mut self, found: Found) -> Outcome {
        let visitor = once(&mut self.0)?;
        self.1 = Some(match found {
            Found::Bool(flag) => visitor.visit_bool(flag),
            Found::I64(int) => visitor.visit_i64(int),
            Found::U64(int) => visitor.visit_u64(int),
            Found::F64(real) => visitor.visit_f64(real),
            Found::Str(text) => visitor.visit_str(text),
            Found::Bytes(bytes) => visitor.visit_bytes(bytes),
            Found::Unit => visitor.visit_unit(),
            Found::None => visitor.visit_none(),
            Found::Some(input) => visitor.visit_some(input),
            Found::Newtype(input) => visitor.visit_newtype_struct(input),
            Found::Items(Kind::Seq, items) => visitor.visit_seq(items),
            Found::Items(Kind::Map, items) => visitor.visit_map(items),
            Found::Items(Kind::Variant, items) => visitor.visit_enum(items),
        }?);
        Ok(())
    }
}

/// A type's visitor, as the library sees it.
struct Visit<'a>(&'a mut dyn AnyVisitor);

impl Visit<'_> {
    fn give<E: de::Error>(self, found: Found) -> Result<(), E> {
        Held(None).release(self.0.visit(found))
    }

    fn give_items<E: de::Error>(
        self,
        kind: Kind,
        mut next: impl FnMut(Part, Seed) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut held = Held(None);
        let mut next = |part, seed: Seed| held.hold(next(part, seed));
        let outcome = self.0.visit(Found::Items(kind, Items(&mut next)));
        held.release(outcome)
    }
}

impl<'de> Visitor<'de> for Visit<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
        self.give(Found::Bool(flag))
    }

    fn visit_i64<E: de::Error>(self, int: i64) -> Result<(), E> {
        self.give(Found::I64(int))
    }

    fn visit_u64<E: de::Error>(self, int: u64) -> Result<(), E> {
        self.give(Found::U64(int))
    }

    fn visit_f64<E: de::Error>(self, real: f64) -> Result<(), E> {
        self.give(Found::F64(real))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.give(Found::Str(text))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<(), E> {
        self.give(Found::Bytes(bytes))
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.give(Found::Unit)
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.give(Found::None)
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<(), D::Error> {
        Seed(&mut |input| self.0.visit(Found::Some(input))).deserialize(inner)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<(), D::Error> {
        Seed(&mut |input| self.0.visit(Found::Newtype(input))).deserialize(inner)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        self.give_items(Kind::Seq, |_, seed| list.next_element_seed(seed).map(drop))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        self.give_items(Kind::Map, |part, seed| match part {
            Part::Key => map.next_key_seed(seed).map(drop),
            Part::Value => map.next_value_seed(seed),
        })
    }

    fn visit_enum<A: EnumAccess<'de>>(self, choice: A) -> Result<(), A::Error> {
        let mut choice = Some(choice);
        self.give_items(Kind::Variant, |_, seed| match choice.take() {
            Some(choice) => choice.variant_seed(seed)?.1.unit_variant(),
            None => Ok(()),
        })
    }
}

enum Part {
    Key,
    Value,
}

/// The library's list, map or variant, as a type sees it. At the end the seed is left unused.
struct Items<'a>(&'a mut dyn FnMut(Part, Seed) -> Outcome);

impl Items<'_> {
    fn next<'de, S>(&mut self, part: Part, seed: S) -> Result<Option<S::Value>, Error>
    where
        S: DeserializeSeed<'de>,
    {
        let (mut seed, mut value) = (Some(seed), None);
        let mut read = |input: Input| {
            value = Some(once(&mut seed)?.deserialize(input)?);
            Ok(())
        };
        (self.0)(part, Seed(&mut read))?;
        Ok(value)
    }
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, Error>
    where
        S: DeserializeSeed<'de>,
    {
        self.next(Part::Value, seed)
    }
}

impl<'de> MapAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_key_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, Error>
    where
        S: DeserializeSeed<'de>,
    {
        self.next(Part::Key, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        once(&mut self.next(Part::Value, seed)?)
    }
}

impl<'de> EnumAccess<'de> for Items<'_> {
    type Error = Error;
    type Variant = <de::value::U32Deserializer<Error> as EnumAccess<'de>>::Variant;

    fn variant_seed<S>(mut self, seed: S) -> Result<(S::Value, Self::Variant), Error>
    where
        S: DeserializeSeed<'de>,
    {
        let (de::IgnoredAny, unit) = de::value::U32Deserializer::new(0).variant()?;
        Ok((once(&mut self.next(Part::Key, seed)?)?, unit))
    }
}
