//! What can be wrong in a YAML file, and the likely fix of each.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

use super::document::{MAX_DEPTH, MAX_VALUES};
use crate::source::{Diagnostic, MAX_FILE_BYTES, Span, did_you_mean};

#[derive(Debug)]
pub(super) struct Error {
    /// Boxed, since every step of every reader returns one.
    pub problem: Box<Problem>,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub(super) enum Problem {
    Syntax(String),
    Unclosed(String),
    UnknownAnchor,
    JoinedItem,
    NotAList,
    SecondDocument,
    TooLarge,
    Tag(String),
    AliasInItself,
    NothingToMerge,
    RepeatedKey(String),
    UnknownWord(String, &'static [&'static str]),
    MissingKey(&'static str),
    MissingValue(String),
    NotAFlag,
    HugeInteger,
    Other(String),
}

impl Error {
    pub fn at(span: Span, problem: Problem) -> Self {
        Self::from(problem).or_at(span)
    }

    /// The innermost place is the one that is told.
    pub fn or_at(mut self, span: Span) -> Self {
        self.span.get_or_insert(span);
        self
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        let problem = Box::new(problem);
        Self {
            problem,
            span: None,
        }
    }
}

impl Problem {
    pub fn explain(&self) -> Diagnostic {
        const QUOTE: &str = "indent with spaces, and put double quotes round a value that has `: ` or ` #` in it or starts with one of ! @ { [ * &";
        let problem = |message: &str, help: &str| Diagnostic::error("bad-yaml", message).help(help);
        match self {
            Self::Syntax(message) => problem(message, QUOTE),
            Self::Unclosed(message) => problem(message, "close each bracket and quote that is opened"),
            Self::UnknownAnchor => problem(
                "no `&anchor` above has this name",
                "write one before the value to repeat, or put quotes round text that starts with `*`",
            ),
            Self::JoinedItem => problem(
                "YAML would join this line to the item above",
                "indent it as that one; if it does go on with it, put quotes round both lines",
            ),
            Self::NotAList => problem(
                "this must be a list",
                "write `[a, b]`, or begin each item with `- ` on a line of its own",
            ),
            Self::UnknownWord(word, _) if word.contains(':') => {
                problem(&format!("`{word}` has no meaning here"), "put a space after the colon")
            }
            Self::SecondDocument => problem("this is a second document", "remove the `---` before it"),
            Self::TooLarge => Diagnostic::error(
                "file-too-large",
                format!(
                    "YAML may nest {MAX_DEPTH} levels deep and hold {MAX_VALUES} values in {} MiB, counting those that aliases repeat",
                    MAX_FILE_BYTES >> 20
                ),
            )
            .help("split it into several files"),
            Self::Tag(tag) => problem(&format!("`{tag}` is a tag to YAML, and does not fit here"), QUOTE),
            Self::AliasInItself => problem("this alias is inside its own anchor", "name another anchor"),
            Self::NothingToMerge => problem("`<<` merges only maps", "give it an alias, as in `<<: *usual`"),
            Self::RepeatedKey(key) => problem(&format!("duplicate mapping key `{key}` is not allowed here"), "keep one of them"),
            Self::UnknownWord(word, known) => {
                problem(&format!("`{word}` has no meaning here"), &did_you_mean(word, *known))
            }
            Self::MissingKey(key) => {
                problem(&format!("`{key}` is missing"), &format!("add `{key}:` at this level"))
            }
            Self::MissingValue(expected) => problem(
                &format!("a value is missing: expected {expected}"),
                "write one after the colon; a key in braces needs quotes, as in \"{goal}\"",
            ),
            Self::NotAFlag => problem("this is neither true nor false", "write `true` or `false`"),
            Self::HugeInteger => problem("this whole number does not fit in 64 bits", "add `.0`, or put quotes round it"),
            Self::Other(message) => {
                let (message, help) = message.rsplit_once(Mistake::JOINT).unwrap_or((message, QUOTE));
                problem(message, help)
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.problem.explain().message())
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Problem::Other(message.to_string()).into()
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        match found {
            Unexpected::Unit => Problem::MissingValue(expected.to_string()).into(),
            _ => Problem::Other(format!("invalid type: {found}, expected {expected}")).into(),
        }
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Problem::UnknownWord(word.into(), known).into()
    }

    fn unknown_field(word: &str, known: &'static [&'static str]) -> Self {
        Problem::UnknownWord(word.into(), known).into()
    }

    fn missing_field(key: &'static str) -> Self {
        Problem::MissingKey(key).into()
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
