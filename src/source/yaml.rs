//! Reads YAML within limits, and reports its problems as any other file's.

mod document;
mod error;
mod reader;
mod scalar;

use std::{fmt, marker::PhantomData, sync::Arc};

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};

pub(crate) use self::error::Mistake;
use self::error::{Error, Problem};
use super::{Diagnostic, Location, Source, Span};

fn read<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    document::parse(text)?.read(PhantomData)
}

/// Reads the one document in `source`.
pub(crate) fn parse<T: DeserializeOwned>(source: &Arc<Source>) -> Result<T, Diagnostic> {
    read(source.text()).map_err(|error| explain(source, error))
}

fn explain(source: &Arc<Source>, error: Error) -> Diagnostic {
    let place = source.locate(error.span.unwrap_or_default().range());
    let problem = error.problem.explain();
    // It looks like a space and is none to YAML, which then stumbles over something else.
    match place.excerpt().0.contains('\u{a0}') {
        true => problem.help("this line has a no-break space; type a plain one instead"),
        false => problem,
    }
    .at(place)
}

/// What a reader makes of a piece of a file.
pub(crate) enum Reading {
    /// It only lacks the rest, if anything.
    Accepted,
    /// With the keys or words that it knows there.
    UnknownWord(Vec<&'static str>),
    Refused,
}

pub(crate) fn probe<T: DeserializeOwned>(text: &str) -> Reading {
    let Err(error) = read::<Option<T>>(text) else {
        return Reading::Accepted;
    };
    match *error.problem {
        Problem::MissingKey(_) => Reading::Accepted,
        Problem::UnknownWord(_, known) => Reading::UnknownWord(known.to_vec()),
        _ => Reading::Refused,
    }
}

/// A value that knows where it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spanned<T> {
    pub value: T,
    place: Span,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Placed<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Placed<T> {
            type Value = Spanned<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a value in a YAML file")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Spanned<T>, A::Error> {
                let (start, end) = map.next_key()?.unwrap_or_default();
                let (value, place) = (map.next_value()?, Span::new(start..end));
                Ok(Spanned { value, place })
            }
        }
        deserializer.deserialize_newtype_struct(reader::PLACED, Placed(PhantomData))
    }
}

/// Where a value is written: for an alias, at its anchor.
pub(crate) fn locate<T>(source: &Arc<Source>, value: &Spanned<T>) -> Location {
    source.locate(value.place.range())
}

/// A value that is written in no file.
pub(crate) fn unplaced<T>(value: T) -> Spanned<T> {
    let place = Span::default();
    Spanned { value, place }
}

/// A value as it is typed: `1.10`, where YAML sees 1.1.
pub(crate) fn spelling<'a, T>(source: &'a Arc<Source>, value: &Spanned<T>) -> &'a str {
    let typed = source.text().get(locate(source, value).span.range());
    typed.unwrap_or_default()
}

/// A YAML map, in the order in which it is written. Nothing at all is an empty one.
#[derive(Clone, Debug)]
pub(crate) struct Entries<V>(pub Vec<(Spanned<String>, V)>);

impl<V> Default for Entries<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V> Entries<V> {
    pub(crate) fn read<'de, A: MapAccess<'de>>(mut map: A) -> Result<Self, A::Error>
    where
        V: Deserialize<'de>,
    {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key()? {
            entries.push((key, map.next_value()?));
        }
        Ok(Self(entries))
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Entries<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder<V>(PhantomData<V>);

        impl<'de, V: Deserialize<'de>> Visitor<'de> for InOrder<V> {
            type Value = Entries<V>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("lines of the form `name: value`")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entries<V>, A::Error> {
                Entries::read(map)
            }

            fn visit_some<D: Deserializer<'de>>(self, map: D) -> Result<Entries<V>, D::Error> {
                map.deserialize_map(self)
            }

            fn visit_none<E>(self) -> Result<Entries<V>, E> {
                Ok(Entries::default())
            }
        }
        deserializer.deserialize_option(InOrder(PhantomData))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Value;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        words: Entries<Spanned<String>>,
    }

    fn refusal<T: DeserializeOwned + fmt::Debug>(text: &str) -> Diagnostic {
        parse::<T>(&Source::new("f", text).unwrap()).unwrap_err()
    }

    #[test]
    fn values_keep_their_order_their_spelling_and_their_place() {
        let source = Source::new("f", "words:\n  zé: 1.10\n  a: no\n").unwrap();
        let Entries(words) = parse::<Sample>(&source).unwrap().words;
        let seen = words.iter().map(|(key, value)| {
            format!("{} {} {}", key.value, value.value, locate(&source, value))
        });
        assert_eq!(seen.collect::<Vec<_>>(), ["zé 1.10 f:2:7", "a no f:3:6"]);
    }

    #[test]
    fn a_misspelt_key_gets_the_nearest_one() {
        let problem = refusal::<Sample>("# é\nwrods: {}");
        assert_eq!(problem.location().unwrap().to_string(), "f:2:1");
        assert_eq!(problem.fix(), Some("did you mean `words`?"));
    }

    #[test]
    fn a_negation_is_not_dropped_as_a_tag() {
        let problem = refusal::<Sample>("words:\n  a: !ready && b");
        assert!(problem.fix().unwrap().contains("quotes"), "{problem}");
    }

    fn json(text: &str) -> String {
        let value = parse::<serde_json::Value>(&Source::new("f", text).unwrap());
        value.unwrap().to_string()
    }

    #[test]
    fn a_scalar_is_a_number_or_a_flag_only_if_it_is_plainly_one() {
        let numbers = "[1_000, 0x1F, -0b11, 0o17, 007, 1e3, .5, 18446744073709551615, True, ~]";
        assert_eq!(
            json(numbers),
            "[1000,31,-3,15,7.0,1000.0,0.5,18446744073709551615,true,null]"
        );
        let words = "[no, on, nan, inf, -.nan, 1__0, 0x, 1:30, 1.2.3, '1', \"~\", <<]";
        let expected = r#"["no","on","nan","inf","-.nan","1__0","0x","1:30","1.2.3","1","~","<<"]"#;
        assert_eq!(json(words), expected);
        let tagged = "[!!str 1, !!float 1, !!int '2', !!binary aGk=, !!seq []]";
        assert_eq!(json(tagged), r#"["1",1.0,2,"hi",[]]"#);
    }

    #[test]
    fn a_map_wins_over_what_it_merges_and_an_earlier_merge_over_a_later_one() {
        let text = "[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 0}]";
        assert!(json(text).ends_with(r#"{"x":0,"y":1,"z":2}]"#));
    }

    #[test]
    fn what_would_be_lost_is_refused_at_its_place() {
        for (text, place, words) in [
            ("a: 1\n'a': 2", "f:2:1", "duplicate"),
            ("a: 1\n---\nb: 2", "f:3:1", "second document"),
            ("a: 18446744073709551616", "f:1:4", "64 bits"),
            ("a: !!int x", "f:1:4", "`!!int`"),
            ("a: !list [1]", "f:1:4", "`!list`"),
            ("a: ! ready && b", "f:1:4", "`!`"),
            ("a:\n  - x && y\n    - z", "f:3:5", "join"),
            ("- # c\n  &a x\n  - z", "f:3:3", "join"),
            ("- x\n  -\n    z", "f:2:3", "join"),
            ("a: &a [*a]", "f:1:8", "its own anchor"),
            ("<<: 1", "f:1:5", "only maps"),
        ] {
            let problem = refusal::<Value>(text);
            assert_eq!(problem.location().unwrap().to_string(), place, "{text}");
            assert!(problem.message().contains(words), "{problem}");
        }
    }

    #[test]
    fn a_dash_may_begin_a_further_line_wherever_it_cannot_be_an_item() {
        let text = "- 'a\n  - b'\n- |\n  a\n  - b\n- c: a\n    - b\n---\n";
        assert_eq!(json(text), r#"["a - b","a\n- b\n",{"c":"a - b"}]"#);
    }

    #[test]
    fn a_common_slip_gets_its_own_fix() {
        for (text, fix) in [
            ("a, b", "`[a, b]`"),
            ("words: {}", "`[a, b]`"),
            ("[{words:1}]", "a space after the colon"),
            ("[*a]", "before the value"),
            ("[{words: {}}", "close each"),
        ] {
            let problem = refusal::<Vec<Sample>>(text);
            assert!(problem.fix().unwrap().contains(fix), "{problem}");
        }
    }

    #[test]
    fn an_alias_counts_with_the_depth_and_the_bytes_that_it_repeats() {
        let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(20), "]".repeat(20));
        let deep = format!("a: &a {}\nb: {}", nested(""), nested("*a"));
        let long = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 16), "*a,".repeat(300));
        for text in [deep, long] {
            assert_eq!(refusal::<Value>(&text).code(), "file-too-large");
        }
    }

    #[test]
    fn deep_nesting_and_multiplying_aliases_are_refused() {
        let level = |n: usize| format!("a{}: &a{0} [{}]\n", n + 1, format!("*a{n},").repeat(10));
        let aliases = format!("a0: &a0 x\n{}", (0..12).map(level).collect::<String>());
        for text in [aliases, format!("{}{}", "[".repeat(40), "]".repeat(40))] {
            assert_eq!(refusal::<Value>(&text).code(), "file-too-large");
        }
    }
}
