//! What came of a simulation, as an exit status and as JSON.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{
    expect::Judgement,
    journal::{Entry, MAX_ENTRIES, What},
    scenario::{MAX_TICKS, Step, Verdict},
    select,
};
use crate::{
    engine::{NodeId, Outline},
    runtime::Ending,
    source::{Diagnostic, Diagnostics, Severity},
    value::Value,
};

const INTERRUPTED: u8 = 130;

pub(crate) struct Report {
    pub(super) outline: Arc<Outline>,
    /// Whether the scenario has `ticks`.
    pub(super) counts_ticks: bool,
    pub(super) period: Duration,
    pub(super) verdict: Verdict,
    pub(super) ending: Ending,
    pub(super) cut_short: Option<CutShort>,
    pub(super) time: Duration,
    pub(super) trace: Vec<Turn>,
    pub(super) entries: Vec<Entry>,
    /// The first start and the first halt of an action that ran for real.
    pub(super) unscripted: Vec<(NodeId, Step, Duration)>,
    pub(super) blackboard: BTreeMap<String, Value>,
    /// The first tick after which each of the scenario's `never` rules was true, or went wrong.
    pub(super) broken_rules: Vec<Option<(Duration, Option<String>)>>,
    pub(super) judgement: Option<Judgement>,
    /// What the scenario holds that had no effect.
    pub warnings: Diagnostics,
}

/// A tick or a halt.
pub(super) struct Turn {
    pub verdict: Verdict,
    pub time: Duration,
    /// Where its entries end. They start where those of the turn before end.
    pub end: usize,
}

/// Why a run stopped before its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CutShort {
    Time,
    Ticks,
    Events,
    Paused,
    LastChange,
    Interrupted,
}

impl Report {
    /// A scenario that expects a verdict passes on that verdict, whichever it is.
    pub fn exit_status(&self) -> u8 {
        match &self.judgement {
            _ if self.cut_short == Some(CutShort::Interrupted) => INTERRUPTED,
            Some(judgement) if judgement.unmet.has_errors() => self.ending.exit_status().max(1),
            Some(judgement) if judgement.covers_verdict => 0,
            _ if self.cut_short.is_some() => 1,
            _ => self.ending.exit_status(),
        }
    }

    /// An error fails the scenario, whatever that expects.
    pub(super) fn add_problem(&mut self, problem: Diagnostic) {
        match problem.severity() {
            Severity::Error => self.judgement.get_or_insert_default().unmet.push(problem),
            _ => self.warnings.push(problem),
        }
    }

    /// When a `never` rule was first true.
    pub fn first_broken_rule(&self) -> Option<Duration> {
        self.broken_rules
            .iter()
            .flatten()
            .map(|(time, _)| *time)
            .min()
    }

    /// Whether the tree was still RUNNING when the simulation stopped.
    pub fn is_unfinished(&self) -> bool {
        self.cut_short.is_some()
    }

    /// Whether the scenario has expectations, and passes.
    pub fn is_as_expected(&self) -> bool {
        self.judgement.is_some() && self.exit_status() == 0
    }

    /// When the first `never` rule was broken, in seconds, and the words for that.
    pub(crate) fn first_broken_in_words(&self) -> Option<(f64, String)> {
        self.judgement.as_ref()?.first_broken.clone()
    }

    /// The expectations that do not hold.
    pub fn unmet(&self) -> Option<&Diagnostics> {
        self.judgement.as_ref().map(|judgement| &judgement.unmet)
    }

    /// How the run ended, in one line.
    pub fn summary(&self) -> String {
        let time = self.time.as_secs_f64();
        let ending = match (self.cut_short, &self.ending) {
            (Some(limit), _) => format!("no verdict at {time:.3} s: {limit}"),
            (_, Ending::Failed(Some(cause)) | Ending::Faulted(cause)) => {
                format!("{} at {time:.3} s in {cause}", self.verdict.name())
            }
            _ => format!("{} at {time:.3} s", self.verdict.name()),
        };
        match &self.judgement {
            Some(judgement) if judgement.unmet.has_errors() => format!("not as expected: {ending}"),
            Some(_) if self.is_as_expected() => format!("as expected: {ending}"),
            _ => ending,
        }
    }

    /// Each turn with its events.
    pub(super) fn turns(&self) -> impl Iterator<Item = (&Turn, Events<'_>)> {
        let starts = std::iter::once(0).chain(self.trace.iter().map(|turn| turn.end));
        self.trace.iter().zip(starts).map(|(turn, start)| {
            let (outline, entries) = (&*self.outline, &self.entries[start..turn.end]);
            (turn, Events { outline, entries })
        })
    }
}

impl fmt::Display for CutShort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time => f.write_str("the run reached its limit, which `time_limit` sets"),
            Self::Ticks => write!(f, "the run reached the limit of {MAX_TICKS} ticks"),
            Self::Events => write!(f, "the run reached the limit of {MAX_ENTRIES} events"),
            Self::Paused => f.write_str("the tree is paused, and nothing resumes it"),
            Self::LastChange => f.write_str("there is no later change to tick at"),
            Self::Interrupted => f.write_str("a signal interrupted the run"),
        }
    }
}

/// What the leaves did in one turn.
#[derive(Clone, Copy)]
pub(super) struct Events<'a> {
    outline: &'a Outline,
    entries: &'a [Entry],
}

impl Events<'_> {
    /// Each as `leaf:event`.
    pub fn words(self) -> impl Iterator<Item = String> {
        self.entries.iter().filter_map(|entry| match entry.what {
            What::Stub(_, Step::Success | Step::Failure)
            | What::Log(..)
            | What::Set
            | What::Command(_) => None,
            What::Stub(node, step) => {
                let id = &self.outline.node(node).manifest().id;
                Some([id, ":", step.name()].concat())
            }
            What::Leaf(node, step) => {
                Some([&select::path(self.outline.node(node)), ":", step.name()].concat())
            }
        })
    }
}

impl Serialize for Events<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.words())
    }
}

struct Trace<'a>(&'a Report);

impl Serialize for Trace<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Item<'a> {
            status: Verdict,
            events: Events<'a>,
            #[serde(skip_serializing_if = "Option::is_none")]
            time: Option<f64>,
        }
        serializer.collect_seq(self.0.turns().map(|(turn, events)| Item {
            status: turn.verdict,
            events,
            time: (!self.0.counts_ticks).then_some(turn.time.as_secs_f64()),
        }))
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("trace", &Trace(self))?;
        map.serialize_entry("blackboard", &self.blackboard)?;
        if !self.counts_ticks {
            map.serialize_entry("verdict", &self.verdict)?;
            map.serialize_entry("time", &self.time.as_secs_f64())?;
        }
        if let Some(unmet) = self.unmet() {
            map.serialize_entry("unmet", unmet.iter().as_slice())?;
        }
        map.end()
    }
}
