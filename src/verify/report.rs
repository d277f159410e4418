//! What came of a proof.

use std::{fmt, time::Duration};

use serde::{Serialize, Serializer};

use super::search::Effort;
use crate::source::{Diagnostics, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Proved,
    Broken,
    Undecided,
    Interrupted,
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub answer: Answer,
    /// The rules that are proved, or the one that is broken, or why nothing is decided.
    pub findings: Vec<String>,
    pub story: Vec<String>,
    pub assumed: Vec<String>,
    #[serde(serialize_with = "as_list")]
    pub warnings: Diagnostics,
    #[serde(flatten)]
    pub effort: Effort,
    #[serde(rename = "seconds", serialize_with = "as_seconds")]
    pub took: Duration,
    /// A scenario, as YAML.
    #[serde(skip)]
    pub counterexample: Option<String>,
}

fn as_list<S: Serializer>(warnings: &Diagnostics, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(warnings.iter())
}

fn as_seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

impl Report {
    pub fn exit_status(&self) -> u8 {
        match self.answer {
            Answer::Proved => 0,
            Answer::Broken => 1,
            Answer::Undecided => 4,
            Answer::Interrupted => 130,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.answer {
            Answer::Proved => "proved",
            Answer::Broken => "broken",
            Answer::Undecided | Answer::Interrupted => "undecided",
        };
        self.findings
            .iter()
            .try_for_each(|it| writeln!(f, "{word}: {}", printable(it)))?;
        self.story
            .iter()
            .try_for_each(|line| writeln!(f, "  {line}"))?;
        if !self.assumed.is_empty() {
            writeln!(f, "assumed:")?;
        }
        self.assumed
            .iter()
            .try_for_each(|it| writeln!(f, "  - {}", printable(it)))?;
        let Effort { states, ticks, .. } = self.effort;
        writeln!(
            f,
            "searched {states} states and {ticks} ticks in {:.2} s",
            self.took.as_secs_f64()
        )
    }
}
