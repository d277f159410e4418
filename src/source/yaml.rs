//! Reads YAML within limits, and reports its problems as any other file's.

mod erased;

use std::{fmt, marker::PhantomData, sync::Arc};

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_saphyr::{Error, NonFiniteFloatPolicy, Options, UserMessageFormatter};

use self::erased::Erased;
use super::{Diagnostic, Location, Source, did_you_mean};

const MAX_DEPTH: usize = 32;
/// Counted after aliases are expanded.
const MAX_VALUES: usize = 100_000;

fn options() -> Options {
    serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        // `!ready` is a tag to YAML, and would vanish from an expression without a word.
        reject_unsupported_tags: true,
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_VALUES,
            max_total_scalar_bytes: super::MAX_FILE_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    }
}

fn read<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_saphyr::from_str_with_options(text, options()).map(|Erased(value)| value)
}

/// Reads the one document in `source`.
pub(crate) fn parse<T: DeserializeOwned>(source: &Arc<Source>) -> Result<T, Diagnostic> {
    read(source.text()).map_err(|error| {
        let place = error.original_error().location().or(error.location());
        let place = place.map_or_else(|| source.locate(0..0), |place| position(source, place));
        let problem = explain(error.original_error());
        // It looks like a space and is none to YAML, which then stumbles over something else.
        match place.excerpt().0.contains('\u{a0}') {
            true => problem.help("this line has a no-break space; type a plain one instead"),
            false => problem,
        }
        .at(place)
    })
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
    match error.original_error() {
        Error::SerdeMissingField { .. } => Reading::Accepted,
        Error::SerdeUnknownField { expected, .. } | Error::SerdeUnknownVariant { expected, .. } => {
            Reading::UnknownWord(expected.to_vec())
        }
        _ => Reading::Refused,
    }
}

/// A value that knows where it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spanned<T> {
    pub value: T,
    place: serde_saphyr::Location,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = serde_saphyr::Spanned::<Erased<T>>::deserialize(deserializer)?;
        let (value, place) = (read.value.0, read.defined);
        Ok(Self { value, place })
    }
}

/// Where a value is written: for an alias, at its anchor.
pub(crate) fn locate<T>(source: &Arc<Source>, value: &Spanned<T>) -> Location {
    position(source, value.place)
}

/// A value that is written in no file.
pub(crate) fn unplaced<T>(value: T) -> Spanned<T> {
    let place = serde_saphyr::Location::UNKNOWN;
    Spanned { value, place }
}

/// A value as it is typed: `1.10`, where YAML sees 1.1.
pub(crate) fn spelling<'a, T>(source: &'a Arc<Source>, value: &Spanned<T>) -> &'a str {
    let typed = source.text().get(locate(source, value).span.range());
    typed.unwrap_or_default()
}

fn position(source: &Arc<Source>, place: serde_saphyr::Location) -> Location {
    match place.span().byte_offset().zip(place.span().byte_len()) {
        Some((start, length)) => source.locate(start as usize..(start + length) as usize),
        None => source.locate_line(place.line() as usize, place.column() as usize),
    }
}

fn explain(error: &Error) -> Diagnostic {
    use serde_saphyr::MessageFormatter;
    let problem = |message: String| Diagnostic::error("bad-yaml", message);
    match error {
        Error::SerdeUnknownField { field: word, expected, .. }
        | Error::SerdeUnknownVariant { variant: word, expected, .. } => {
            problem(format!("`{word}` has no meaning here")).help(did_you_mean(word, expected))
        }
        Error::SerdeMissingField { field, .. } => {
            problem(format!("`{field}` is missing")).help(format!("add `{field}:` at this level"))
        }
        Error::DuplicateMappingKey { .. } => {
            problem(UserMessageFormatter.format_message(error).into()).help("keep one of them")
        }
        Error::Message { msg, .. } if msg.contains(Mistake::JOINT) => {
            let (message, help) = msg.rsplit_once(Mistake::JOINT).unwrap_or_default();
            problem(message.into()).help(help)
        }
        Error::InvalidBooleanStrict { .. } => {
            problem("this is neither true nor false".into()).help("write `true` or `false`")
        }
        Error::SerdeInvalidType { unexpected, expected, .. } if unexpected == "unit value" => {
            problem(format!("a value is missing: expected {expected}"))
                .help("write one after the colon; a key in braces needs quotes, as in \"{goal}\"")
        }
        Error::Budget { .. } => Diagnostic::error(
            "file-too-large",
            format!(
                "YAML may nest {MAX_DEPTH} levels deep and hold {MAX_VALUES} values in {} MiB, counting those that aliases repeat",
                super::MAX_FILE_BYTES >> 20
            ),
        )
        .help("split it into several files"),
        _ => problem(UserMessageFormatter.format_message(error).into()).help(
            "indent with spaces, and put double quotes round a value that has `: ` or ` #` in it or starts with one of ! @ { [ * &",
        ),
    }
}

/// A problem with its own fix, for serde's `Error::custom`.
pub(crate) struct Mistake {
    pub message: String,
    pub help: String,
}

impl Mistake {
    /// Serde carries one string, which is split here again.
    const JOINT: &str = "; help: ";
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.message, Self::JOINT, self.help)
    }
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
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Self)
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

    #[test]
    fn deep_nesting_and_multiplying_aliases_are_refused() {
        let level = |n: usize| format!("a{}: &a{0} [{}]\n", n + 1, format!("*a{n},").repeat(10));
        let aliases = format!("a0: &a0 x\n{}", (0..12).map(level).collect::<String>());
        for text in [aliases, format!("{}{}", "[".repeat(40), "]".repeat(40))] {
            assert_eq!(refusal::<Value>(&text).code(), "file-too-large");
        }
    }
}
