//! What a recording adds up to: time per node, and the ending.

use serde::Serialize;

use super::{Change, Line, Recording, StatusChange, Verdict};
use crate::engine::State;

#[derive(Default)]
pub(crate) struct Summary {
    pub until: f64,
    pub lost: u64,
    pub tallies: Vec<Tally>,
    /// The nodes that are RUNNING at the last line, or that the final halt stopped.
    pub unfinished: Vec<usize>,
    pub ending: Option<End>,
}

/// How one node fared.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Tally {
    /// How long it was RUNNING in all.
    pub seconds: f64,
    pub longest_seconds: f64,
    pub successes: u64,
    pub failures: u64,
    pub halts: u64,
    #[serde(skip)]
    running_since: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct End {
    pub verdict: Verdict,
    pub node: Option<usize>,
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<String>,
}

impl Tally {
    fn enter(&mut self, state: State, time: f64) {
        if state == State::Running {
            self.running_since.get_or_insert(time);
        } else if let Some(since) = self.running_since.take() {
            self.seconds += time - since;
            self.longest_seconds = self.longest_seconds.max(time - since);
        }
    }
}

impl Summary {
    pub fn new(recording: &Recording) -> Self {
        Self {
            tallies: vec![Tally::default(); recording.shape.nodes.len()],
            ..Self::default()
        }
    }

    /// Completes the figures, after the last line.
    pub fn finish(&mut self) {
        if (self.ending.as_ref()).is_none_or(|end| end.verdict != Verdict::Halted) {
            self.unfinished.clear();
        }
        for (node, tally) in self.tallies.iter_mut().enumerate() {
            self.unfinished.extend(tally.running_since.map(|_| node));
            tally.enter(State::Idle, self.until);
        }
    }

    pub fn add(&mut self, line: &Line) {
        match line {
            // A goal may be heard of after the end.
            Line::Tick { .. } if self.ending.is_some() => {}
            Line::Tree { .. } | Line::Start { .. } => {}
            Line::Tick { time, events, .. } => {
                self.until = *time;
                self.unfinished.clear();
                for event in events {
                    if let Change::Status(change) = event {
                        self.count(change);
                    }
                }
            }
            Line::Sync {
                time, lost, states, ..
            } => {
                (self.until, self.lost) = (*time, self.lost.saturating_add(*lost));
                self.unfinished.clear();
                for (tally, state) in self.tallies.iter_mut().zip(states) {
                    tally.enter(*state, *time);
                }
            }
            Line::Restored { time, .. } | Line::Pause { time, .. } => self.until = *time,
            Line::End {
                time,
                verdict,
                node,
                reason,
                unmet,
            } => {
                self.until = self.until.max(*time);
                self.ending = Some(End {
                    verdict: *verdict,
                    node: *node,
                    reason: reason.clone(),
                    unmet: unmet.clone(),
                });
            }
        }
    }

    fn count(&mut self, change: &StatusChange) {
        let tally = &mut self.tallies[change.node];
        tally.enter(change.to, self.until);
        tally.successes += u64::from(change.to == State::Success);
        tally.failures += u64::from(change.to == State::Failure);
        if change.is_halt() {
            tally.halts += 1;
            self.unfinished.push(change.node);
        }
    }
}
