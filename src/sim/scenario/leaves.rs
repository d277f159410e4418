//! What a scenario says that leaves do.

use std::{sync::Arc, time::Duration};

use serde::{
    Deserialize, Serialize,
    de::{
        Error, MapAccess, SeqAccess,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};

use super::{
    Seconds,
    shorthand::{Mistake, Shorthand, choose, deserialize_by_shorthand},
};
use crate::{
    engine::Status,
    sort::sort_by_key,
    source::yaml::{Entries, Spanned, unplaced},
    value::Value,
};

/// What a leaf does each time that it starts. There is at least one, and the last one repeats.
#[derive(Clone)]
pub struct Runs(pub Arc<[Run]>);

/// A leaf's work, from its start to its end.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    pub outcome: Outcome,
    pub duration: Option<Spanned<Seconds>>,
    /// Why it fails.
    reason: Option<String>,
    /// Written when it ends.
    pub outputs: Entries<Value>,
    /// Written if it is halted.
    pub halt_outputs: Entries<Value>,
    /// In the order in which it is written to the ports.
    pub feedback: Vec<Feedback>,
    /// What a ROS leaf receives, for its own mapping and scripts to make sense of.
    pub message: Option<Spanned<Value>>,
    pub response: Option<Spanned<Value>>,
    pub result: Option<Spanned<Value>>,
    /// Whether the mapping runs although this run gives no message, since a later change will.
    #[serde(rename = "mapped")]
    pub maps: bool,
    /// How its goal ends, if it neither succeeds nor is aborted.
    pub ending: Option<Spanned<GoalEnding>>,
    /// How long its goal stays active after a halt.
    pub cancel_duration: Option<Spanned<Seconds>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GoalEnding {
    Reject,
    Timeout,
    /// By another client, or by the server.
    Cancel,
    /// By one of the tree's Cancel leaves.
    OwnCancel,
}

/// Outputs that a leaf writes while it runs.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feedback {
    pub after: Spanned<Seconds>,
    #[serde(default)]
    pub outputs: Entries<Value>,
    /// The feedback message itself, for the leaf's own mapping.
    pub message: Option<Value>,
}

#[derive(Clone, Copy)]
pub struct Outcome {
    /// RUNNING is a run that does not end by itself.
    pub status: Status,
    /// Whether it is written `true` or `false`, as suits a condition.
    pub is_truth: bool,
}

/// A node type without ports, which returns one item of a list on each tick.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stub {
    pub kind: StubKind,
    pub returns: Vec<Spanned<Outcome>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StubKind {
    Action,
    Condition,
}

impl Runs {
    pub fn of(statuses: &[Status]) -> Self {
        let run = |&status| {
            Run::ending_in(Outcome {
                status,
                is_truth: false,
            })
        };
        Self(statuses.iter().map(run).collect())
    }

    /// How a goal can end that was never sent: too late for a mapping, too late but with SUCCESS,
    /// and cancelled by the tree.
    pub fn unsent() -> Self {
        let (success, mut failure) = (Run::default(), Run::default());
        (failure.outcome.status, failure.maps) = (Status::Failure, true);
        let [late, forgiven] = [&failure, &success].map(|it| it.by(GoalEnding::Timeout));
        Self([late, forgiven, success.by(GoalEnding::OwnCancel)].into())
    }

    pub fn either() -> Self {
        Self::of(&[Status::Success, Status::Failure])
    }
}

impl Run {
    pub fn ending_in(outcome: Outcome) -> Self {
        Self {
            outcome,
            ..Self::default()
        }
    }

    /// Every output that it gives, feedback included.
    pub fn all_outputs(&self) -> impl Iterator<Item = &(Spanned<String>, Value)> {
        let feedback = self.feedback.iter().flat_map(|given| &given.outputs.0);
        feedback.chain(&self.outputs.0).chain(&self.halt_outputs.0)
    }

    /// The same, with its goal ending in that way.
    pub fn by(&self, ending: GoalEnding) -> Self {
        Self {
            ending: Some(unplaced(ending)),
            ..self.clone()
        }
    }

    pub fn is_own_cancel(&self) -> bool {
        (self.ending.as_ref()).is_some_and(|it| it.value == GoalEnding::OwnCancel)
    }

    /// Each message that it gives at its end, with its key.
    pub fn all_received(&self) -> impl Iterator<Item = (&'static str, &Spanned<Value>)> {
        let keys = [
            ("message", &self.message),
            ("response", &self.response),
            ("result", &self.result),
        ];
        keys.into_iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)))
    }

    pub fn received(&self) -> Option<(&'static str, &Spanned<Value>)> {
        self.all_received().next()
    }

    /// Whether the leaf's own mapping runs.
    pub fn is_mapped(&self) -> bool {
        self.maps
            || self.received().is_some()
            || self.feedback.iter().any(|it| it.message.is_some())
    }

    pub fn reason(&self) -> &str {
        self.reason
            .as_deref()
            .unwrap_or("the scenario makes it fail")
    }

    pub fn cancel_duration(&self) -> Duration {
        self.cancel_duration
            .as_ref()
            .map_or(Duration::ZERO, |given| given.value.0)
    }

    /// Whether it says that it lasts longer than a tick.
    pub fn takes_time(&self) -> bool {
        let duration = self.duration.as_ref().map(|duration| duration.value.0);
        self.outcome.status == Status::Running || duration.is_some_and(|time| !time.is_zero())
    }
}

impl Default for Runs {
    fn default() -> Self {
        Self([Run::default()].into())
    }
}

impl Default for Outcome {
    fn default() -> Self {
        Self {
            status: Status::Success,
            is_truth: false,
        }
    }
}

/// An item of a list of runs.
struct OneRun(Run);

deserialize_by_shorthand!(Outcome, OneRun, Runs);

impl Shorthand for Outcome {
    const FORMS: &str = "SUCCESS, FAILURE or RUNNING";

    fn from_word(word: &Value) -> Result<Self, Mistake> {
        let word = word.to_string();
        let choices = [
            ("SUCCESS", (Status::Success, false)),
            ("FAILURE", (Status::Failure, false)),
            ("RUNNING", (Status::Running, false)),
            ("true", (Status::Success, true)),
            ("false", (Status::Failure, true)),
        ];
        choose(&word, "an outcome", &choices).map(|(status, is_truth)| Self { status, is_truth })
    }
}

impl Shorthand for OneRun {
    const FORMS: &str = "an outcome, or a map with keys such as `outcome` and `duration`";

    fn from_word(word: &Value) -> Result<Self, Mistake> {
        Ok(Self(Run::ending_in(Outcome::from_word(word)?)))
    }

    fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        let mut run = Run::deserialize(MapAccessDeserializer::new(map))?;
        sort_by_key(&mut run.feedback, |feedback| feedback.after.value.0);
        Ok(Self(run))
    }
}

impl Shorthand for Runs {
    const FORMS: &str = "an outcome, a map, or a list of those";

    fn from_word(word: &Value) -> Result<Self, Mistake> {
        OneRun::from_word(word).map(|OneRun(run)| Self([run].into()))
    }

    fn from_map<'de, A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        OneRun::from_map(map).map(|OneRun(run)| Self([run].into()))
    }

    fn from_list<'de, A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        let runs = Vec::<OneRun>::deserialize(SeqAccessDeserializer::new(list))?;
        if runs.is_empty() {
            return Err(Error::custom(Mistake {
                message: "this leaf has no runs".into(),
                help: "list at least one, such as SUCCESS".into(),
            }));
        }
        Ok(Self(runs.into_iter().map(|OneRun(run)| run).collect()))
    }

    fn from_nothing() -> Option<Self> {
        Some(Self::default())
    }
}
