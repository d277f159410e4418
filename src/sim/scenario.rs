//! A scenario file, as it is written. What its names mean is decided once the tree is known.

mod expectations;
mod leaves;
mod quantity;
mod shorthand;

use std::{path::Path, sync::Arc, time::Duration};

use serde::Deserialize;

pub(crate) use {
    expectations::{Expect, Happening, Step, Verdict, When},
    leaves::{GoalEnding, Outcome, Run, Runs, Stub, StubKind},
    quantity::{Count, Hertz, Seconds},
};

use super::{Inputs, with_inputs};
use crate::{
    sort::sort_by_key,
    source::{
        Diagnostic, Diagnostics, Location, Source,
        yaml::{self, Entries, Spanned},
    },
    value::Value,
};

const VERSION: u64 = 1;
const DEFAULT_TICK_RATE: f64 = 100.0;
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(2 * 3600);
/// No run has more ticks than this.
pub(super) const MAX_TICKS: u64 = 5_000_000;

/// What the leaves of a tree do, what happens around it, and what should come of it.
#[derive(Default)]
pub(crate) struct Scenario {
    source: Option<Arc<Source>>,
    pub(super) keys: Keys,
    /// Whether its runs are what the leaves may do, for a proof, and not what they will.
    pub(super) is_open: bool,
}

with_inputs! {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    pub(crate) struct Keys {
        version: Option<Spanned<Count>>,
        tick_rate: Option<Hertz>,
        time_limit: Option<Seconds>,
        pub blackboard: Entries<Value>,
        pub leaves: Entries<Runs>,
        pub changes: Option<Vec<Change>>,
        pub expect: Option<Expect>,
        pub stubs: Entries<Stub>,
        ticks: Option<Spanned<Count>>,
        pub halt_after: Option<Vec<Spanned<Count>>>,
        /// Whether the tree is ticked once after each change, and at no other time.
        pub tick_at_changes: bool,
    }
}

/// What happens from outside at a set time.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Change {
    pub at: Spanned<Seconds>,
    #[serde(default)]
    pub blackboard: Entries<Value>,
    #[serde(default)]
    pub leaves: Entries<Runs>,
    /// The leaves whose cancelled goals end now.
    #[serde(default)]
    pub canceled: Vec<Spanned<String>>,
    #[serde(rename = "do")]
    pub command: Option<Command>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Command {
    Halt,
    Pause,
    Resume,
}

impl Scenario {
    /// Also gives what it says to load.
    pub fn read(path: &Path) -> Result<(Self, Inputs), Diagnostic> {
        let scenario = Self::parse(Source::read(path)?)?;
        let inputs = Inputs::from(&scenario.keys).beside(path);
        Ok((scenario, inputs))
    }

    /// One for a proof, whose runs are the ways in which each leaf can end.
    pub fn of(source: Arc<Source>, keys: Keys) -> Self {
        Self {
            source: Some(source),
            keys,
            is_open: true,
        }
    }

    pub fn parse(source: Arc<Source>) -> Result<Self, Diagnostic> {
        let mut keys = yaml::parse::<Option<Keys>>(&source)?.unwrap_or_default();
        if let Some(changes) = &mut keys.changes {
            sort_by_key(changes, |change| change.at.value.0);
        }
        let scenario = Self {
            source: Some(source),
            keys,
            is_open: false,
        };
        scenario.check_numbers()?;
        Ok(scenario)
    }

    fn check_numbers(&self) -> Result<(), Diagnostic> {
        let Keys {
            version,
            ticks,
            halt_after,
            ..
        } = &self.keys;
        if let Some(version) = version.as_ref().filter(|given| given.value.0 != VERSION) {
            let message = format!("there is no scenario version {}", version.value.0);
            return Err(self.problem(
                version,
                message,
                format!("this btx reads version {VERSION}"),
            ));
        }
        if let Some(ticks) = ticks.as_ref().filter(|ticks| ticks.value.0 > MAX_TICKS) {
            let message = format!("this is more than the limit of {MAX_TICKS} ticks");
            return Err(self.problem(ticks, message, "to cover more time, lower `tick_rate`"));
        }
        match halt_after.iter().flatten().find(|tick| tick.value.0 == 0) {
            Some(zero) => Err(self.problem(zero, "there is no tick 0", "the first tick is 1")),
            None => Ok(()),
        }
    }

    /// A scenario that can only point into this one's file.
    pub(super) fn without_keys(&self) -> Self {
        Self {
            source: self.source.clone(),
            keys: Keys::default(),
            is_open: self.is_open,
        }
    }

    /// The time between two ticks that nothing has asked for.
    pub(super) fn period(&self) -> Duration {
        let rate = self.keys.tick_rate.map(|rate| rate.0);
        Duration::from_secs_f64(rate.unwrap_or(DEFAULT_TICK_RATE).recip())
    }

    pub(super) fn time_limit(&self) -> Duration {
        self.keys
            .time_limit
            .map_or(DEFAULT_TIME_LIMIT, |limit| limit.0)
    }

    /// How often the root is ticked, if that is fixed.
    pub(super) fn ticks(&self) -> Option<u64> {
        self.keys.ticks.as_ref().map(|ticks| ticks.value.0)
    }

    /// In the order in which they happen.
    pub(super) fn changes(&self) -> &[Change] {
        self.keys.changes.as_deref().unwrap_or_default()
    }

    /// A warning for each change after the first `made`, in a run that ended at `end`.
    pub(super) fn unused_changes(&self, made: usize, end: Duration) -> Diagnostics {
        let mut warnings = Diagnostics::default();
        let end = end.as_secs_f64();
        warnings.extend(self.changes().iter().skip(made).map(|change| {
            let message = format!("this change never happens: the run ends at {end:.3} s");
            let warning = Diagnostic::warning("unused-change", message)
                .help("give it an earlier time, or remove it");
            self.locate(&change.at)
                .into_iter()
                .fold(warning, Diagnostic::at)
        }));
        warnings
    }

    /// The `leaves` at the top, and then those of each change.
    pub(super) fn leaf_maps(&self) -> impl Iterator<Item = &Entries<Runs>> {
        let later = self.changes().iter().map(|change| &change.leaves);
        std::iter::once(&self.keys.leaves).chain(later)
    }

    pub(super) fn locate<T>(&self, value: &Spanned<T>) -> Option<Location> {
        Some(yaml::locate(self.source.as_ref()?, value))
    }

    /// A mistake in the scenario.
    pub(crate) fn problem<T>(
        &self,
        value: &Spanned<T>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Diagnostic {
        let problem = Diagnostic::error("bad-scenario", message).help(help);
        self.locate(value).into_iter().fold(problem, Diagnostic::at)
    }
}
