//! What a scenario says should come of a run.

use std::{fmt, time::Duration};

use serde::{
    Deserialize, Serialize, Serializer,
    de::{MapAccess, value::MapAccessDeserializer},
};

use super::{
    Count, Seconds,
    shorthand::{Mistake, Shorthand, choose, deserialize_by_shorthand},
};
use crate::{
    engine::Status,
    source::yaml::{Entries, Spanned},
    value::Value,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub verdict: Option<Spanned<Verdict>>,
    pub time: Option<Spanned<When>>,
    /// Every start of an action, in order.
    pub started: Option<Spanned<Vec<Spanned<Happening>>>>,
    /// Every halt of an action, in order.
    pub halted: Option<Spanned<Vec<Spanned<Happening>>>>,
    /// Some of what happens, in order.
    pub order: Vec<Spanned<Happening>>,
    pub counts: Entries<Count>,
    /// Scripts that are tested after every tick.
    pub never: Vec<Spanned<String>>,
    /// `null` is a key without a value.
    pub blackboard: Entries<Option<Value>>,
}

/// How a tick, a halt or a whole run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Returned(Status),
    Halted,
    Error,
}

impl Verdict {
    const ALL: [Self; 6] = [
        Self::Returned(Status::Success),
        Self::Returned(Status::Failure),
        Self::Returned(Status::Running),
        Self::Returned(Status::Skipped),
        Self::Halted,
        Self::Error,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Returned(status) => status.name(),
            Self::Halted => "HALTED",
            Self::Error => "ERROR",
        }
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A step in the life of a scripted leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Start,
    Success,
    Failure,
    Halted,
    Feedback,
    /// A stub action was ticked again.
    Running,
    /// A stub condition was ticked.
    Tick,
}

impl Step {
    const ALL: [Self; 7] = [
        Self::Start,
        Self::Success,
        Self::Failure,
        Self::Halted,
        Self::Feedback,
        Self::Running,
        Self::Tick,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Halted => "halted",
            Self::Feedback => "feedback",
            Self::Running => "running",
            Self::Tick => "tick",
        }
    }

    /// The step that ends a run with `status`.
    pub fn ending(status: Status) -> Option<Self> {
        match status {
            Status::Success => Some(Self::Success),
            Status::Failure => Some(Self::Failure),
            Status::Running | Status::Skipped => None,
        }
    }

    pub fn named(word: &str) -> Result<Self, Mistake> {
        choose(word, "an event", &Self::ALL.map(|step| (step.name(), step)))
    }
}

/// Something that a leaf does. As one word it is `leaf` or `leaf:event`.
#[derive(Default, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Happening {
    pub leaf: String,
    pub event: Option<Step>,
    pub at: Option<When>,
    #[serde(default)]
    pub inputs: Entries<Value>,
}

/// A time, or a span of times.
#[derive(Clone, Copy, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct When {
    min: Option<Seconds>,
    max: Option<Seconds>,
}

impl When {
    /// The timeline shows milliseconds, and a time copied from it must match.
    const TOLERANCE: Duration = Duration::from_micros(500);

    pub fn includes(self, time: Duration) -> bool {
        self.min.is_none_or(|min| time + Self::TOLERANCE >= min.0)
            && self.max.is_none_or(|max| time <= max.0 + Self::TOLERANCE)
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [self.min, self.max].map(|time| time.map(|time| time.0.as_secs_f64())) {
            [Some(min), Some(max)] if min == max => write!(f, "at {min} s"),
            [Some(min), Some(max)] => write!(f, "between {min} s and {max} s"),
            [Some(min), None] => write!(f, "at {min} s or later"),
            [None, Some(max)] => write!(f, "by {max} s"),
            [None, None] => f.write_str("at any time"),
        }
    }
}

deserialize_by_shorthand!(Verdict, Step, Happening, When);

impl Shorthand for Verdict {
    const FORMS: &str = "a verdict such as SUCCESS";

    fn from_word(word: &Value) -> Result<Self, Mistake> {
        let choices = Self::ALL.map(|verdict| (verdict.name(), verdict));
        choose(&word.to_string(), "a verdict", &choices)
    }
}

impl Shorthand for Step {
    const FORMS: &str = "an event such as `start`";

    fn from_word(word: &Value) -> Result<Self, Mistake> {
        Self::named(&word.to_string())
    }
}

impl Shorthand for Happening {
    const FORMS: &str = "a leaf's name, or a map with the key `leaf`";

    fn from_word(word: &Value) -> Result<Self, Mistake> {
        Ok(Self {
            leaf: word.to_string(),
            ..Self::default()
        })
    }

    fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        Self::deserialize(MapAccessDeserializer::new(map))
    }
}

impl Shorthand for When {
    const FORMS: &str = "a time, or a map with `min` and `max`";

    fn from_word(word: &Value) -> Result<Self, Mistake> {
        let time = Some(Seconds::of(word)?);
        Ok(Self {
            min: time,
            max: time,
        })
    }

    fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        Self::deserialize(MapAccessDeserializer::new(map))
    }
}
