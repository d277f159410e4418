//! What a recording adds up to: time per node, and the ending.

use serde::Serialize;

use super::{Change, Line, Recording, Verdict};
use crate::engine::State;

#[derive(Default)]
pub(crate) struct Summary<'a> {
    pub start_unix_us: Option<u64>,
    /// The tree's time at the first line. It is not zero in the later parts of a long run.
    pub from: f64,
    pub until: f64,
    pub lost: u64,
    pub tallies: Vec<Tally>,
    /// The nodes that are RUNNING at the last line, or that the final halt stopped.
    pub unfinished: Vec<usize>,
    pub ending: Option<End<'a>>,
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

pub(crate) struct End<'a> {
    pub verdict: Verdict,
    pub node: Option<usize>,
    pub reason: Option<&'a str>,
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

impl<'a> Summary<'a> {
    pub fn of(recording: &'a Recording) -> Self {
        let mut summary = Self {
            tallies: vec![Tally::default(); recording.shape.nodes.len()],
            ..Self::default()
        };
        // A first tick can come late, so only a full state tells where a recording begins.
        if let Some(Line::Sync { time, .. }) = recording.lines.get(2) {
            summary.from = *time;
        }
        let mut last_halted = Vec::new();
        for line in &recording.lines {
            summary.add(line, &mut last_halted);
        }
        let was_halted = summary
            .ending
            .as_ref()
            .is_some_and(|end| end.verdict == Verdict::Halted);
        summary.unfinished = if was_halted { last_halted } else { Vec::new() };
        for (node, tally) in summary.tallies.iter_mut().enumerate() {
            summary.unfinished.extend(tally.running_since.map(|_| node));
            tally.enter(State::Idle, summary.until);
        }
        summary
    }

    fn add(&mut self, line: &'a Line, last_halted: &mut Vec<usize>) {
        match line {
            Line::Tree { .. } => {}
            Line::Start { unix_us } => self.start_unix_us = Some(*unix_us),
            Line::Tick { time, events } => {
                self.until = *time;
                last_halted.clear();
                for event in events {
                    last_halted.extend(self.count(event));
                }
            }
            Line::Sync {
                time, lost, states, ..
            } => {
                (self.until, self.lost) = (*time, self.lost.saturating_add(*lost));
                last_halted.clear();
                for (tally, state) in self.tallies.iter_mut().zip(states) {
                    tally.enter(*state, *time);
                }
            }
            Line::Pause { time, .. } => self.until = *time,
            Line::End {
                time,
                verdict,
                node,
                reason,
            } => {
                self.until = self.until.max(*time);
                self.ending = Some(End {
                    verdict: *verdict,
                    node: *node,
                    reason: reason.as_deref(),
                });
            }
        }
    }

    /// Gives the node, if this halts it.
    fn count(&mut self, event: &Change) -> Option<usize> {
        let Change::Status {
            node,
            from,
            to,
            skipped,
            ..
        } = *event
        else {
            return None;
        };
        let is_halt = (from, to) == (State::Running, State::Idle) && !skipped;
        let tally = &mut self.tallies[node];
        tally.enter(to, self.until);
        tally.successes += u64::from(to == State::Success);
        tally.failures += u64::from(to == State::Failure);
        tally.halts += u64::from(is_halt);
        is_halt.then_some(node)
    }
}
