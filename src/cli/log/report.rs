//! A recording as text. The ending comes last, where a terminal leaves it in view.

use std::{
    fmt::{self, Formatter},
    time::{Duration, UNIX_EPOCH},
};

use super::labels::Labels;
use crate::{
    record::{Recording, Shape, Summary, Verdict},
    source::{clipped, printable},
};

const DEEPEST_INDENT: usize = 30;
/// The start of the year 10000, which RFC 3339 cannot write.
const END_OF_TIME_US: u64 = 253_402_300_800_000_000;

pub(super) fn heading(f: &mut Formatter, recording: &Recording) -> fmt::Result {
    write!(
        f,
        "Tree {}",
        clipped(&recording.shape.scopes[0].tree_id, 80)
    )?;
    if let Some(start) = recording
        .start_unix_us
        .filter(|start| *start < END_OF_TIME_US)
    {
        let start = UNIX_EPOCH + Duration::from_micros(start);
        write!(f, ", started {}", humantime::format_rfc3339_millis(start))?;
    }
    if recording.is_restored {
        write!(
            f,
            ". It went on from a saved state at {:.3} s",
            recording.from
        )?;
    } else if recording.from > 0.0 {
        write!(
            f,
            ". This part of the run begins at {:.3} s",
            recording.from
        )?;
    }
    writeln!(f)
}

/// What follows the timeline.
pub(super) struct Report<'a> {
    shape: &'a Shape,
    summary: &'a Summary,
    labels: &'a Labels,
}

impl<'a> Report<'a> {
    pub fn new(shape: &'a Shape, summary: &'a Summary, labels: &'a Labels) -> Self {
        Self {
            shape,
            summary,
            labels,
        }
    }

    pub fn write(&self, f: &mut Formatter) -> fmt::Result {
        self.table(f)?;
        self.ending(f)?;
        self.summary.stopping.iter().try_for_each(|goal| {
            let (id, node) = (printable(&goal.id), &self.labels.nodes[goal.node]);
            writeln!(f, "  May still be running: the goal {id} of {node}. It was told to stop, and no end is recorded.")
        })
    }

    fn table(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "\nTime per node")?;
        writeln!(f, "   running    longest  success  failure  halted  node")?;
        let mut depths = Vec::<usize>::new();
        for (node, tally) in self.shape.nodes.iter().zip(&self.summary.tallies) {
            let depth = node.parent.map_or(0, |parent| depths[parent] + 1);
            write!(f, "{:10.3} {:10.3}", tally.seconds, tally.longest_seconds)?;
            write!(
                f,
                "{:9}{:9}{:8}",
                tally.successes, tally.failures, tally.halts
            )?;
            let indent = 2 + 2 * depth.min(DEEPEST_INDENT);
            writeln!(f, "{:indent$}{}", "", self.labels.nodes[depths.len()])?;
            depths.push(depth);
        }
        if self.summary.lost > 0 {
            writeln!(
                f,
                "{} events were lost, so these figures are incomplete.",
                self.summary.lost
            )?;
        }
        Ok(())
    }

    fn ending(&self, f: &mut Formatter) -> fmt::Result {
        let time = self.summary.until;
        let Some(end) = &self.summary.ending else {
            writeln!(
                f,
                "\nNo ending is recorded. The last event is at {time:.3} s."
            )?;
            writeln!(
                f,
                "  The run is still going, goes on in a later part, or was killed."
            )?;
            return self.unfinished(f, "Still running");
        };
        let verdict = match end.verdict {
            Verdict::Success => "SUCCESS",
            Verdict::Failure => "FAILURE",
            Verdict::Skipped => "SKIPPED",
            Verdict::Fault => "a fault",
            Verdict::Halted => "a halt",
        };
        writeln!(f, "\nEnded with {verdict} after {time:.3} s.")?;
        if let Some(node) = end.node {
            // A .btlog alone does not say which node decided.
            let role = if end.reason.is_some() {
                "Cause"
            } else {
                "Last leaf to fail"
            };
            writeln!(f, "  {role}: {}", self.labels.nodes[node])?;
            if let Some(reason) = &end.reason {
                let lines = Vec::from_iter(reason.lines().map(printable));
                writeln!(f, "  Reason: {}", lines.join("\n    "))?;
            }
            let values = self.summary.values_of(node);
            let values = Vec::from_iter(
                values.map(|(name, value)| clipped(&format!("{name} = {value}"), 160)),
            );
            if !values.is_empty() {
                writeln!(f, "  Values: {}", values.join(", "))?;
            }
            let nodes = &self.shape.nodes;
            let upwards = std::iter::successors(Some(node), |&node| nodes[node].parent);
            let mut path = Vec::from_iter(upwards.map(|node| &*self.labels.titles[node]));
            path.reverse();
            writeln!(f, "  Path: {}", path.join(" > "))?;
        }
        for unmet in &end.unmet {
            writeln!(f, "  Not as expected: {}", printable(unmet))?;
        }
        self.unfinished(f, "Halted")
    }

    /// Names the deepest of them, since their parents only wait.
    fn unfinished(&self, f: &mut Formatter, role: &str) -> fmt::Result {
        let (nodes, unfinished) = (&self.shape.nodes, &self.summary.unfinished);
        let parents = unfinished.iter().filter_map(|&node| nodes[node].parent);
        let parents = foldhash::HashSet::from_iter(parents);
        let mut deepest = unfinished.iter().filter(|node| !parents.contains(node));
        deepest.try_for_each(|&node| writeln!(f, "  {role}: {}", self.labels.nodes[node]))
    }
}
