//! A simulation as text.

use std::{
    fmt::{self, Write},
    time::Duration,
};

use foldhash::HashMap;

use super::{
    Report,
    journal::{Entry, What},
    scenario::{Command, Step, Verdict},
    select,
};
use crate::{
    source::{clipped, printable},
    value::Value,
};

/// A longer timeline shows this many lines of its start, and of its end.
const LINES_AT_EACH_END: usize = 150;
const LONGEST_VALUE: usize = 60;
const WIDEST_NAME: usize = 40;

/// An entry, with the like ones that follow it without a break.
struct Line<'a> {
    first: &'a Entry,
    until: Duration,
    count: usize,
}

impl Report {
    /// What happened and when, and then the blackboard.
    pub fn timeline(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = match self.counts_ticks {
            true => self.write_ticks(&mut text),
            false => self.write_entries(&mut text),
        };
        if !self.blackboard.is_empty() {
            text.push_str("blackboard:\n");
        }
        for (key, value) in &self.blackboard {
            let _ = writeln!(text, "  {} = {}", printable(key), brief(value));
        }
        text
    }

    fn write_ticks(&self, text: &mut String) -> fmt::Result {
        let mut tick = 0;
        let numbered = self.turns().map(|(turn, events)| {
            tick += usize::from(turn.verdict != Verdict::Halted);
            (tick, turn, events)
        });
        write_ends(text, numbered, self.trace.len(), |(tick, turn, events)| {
            let events = events.words().collect::<Vec<_>>().join(" ");
            let verdict = turn.verdict.name();
            format!("tick {tick:<4} {verdict:<8} {}", printable(&events))
        })
    }

    fn write_entries(&self, text: &mut String) -> fmt::Result {
        let lines = self.folded_entries();
        let ends = lines.iter().take(LINES_AT_EACH_END);
        let ends = ends.chain(lines.iter().rev().take(LINES_AT_EACH_END));
        let widest = ends.map(|line| self.who(line.first).chars().count()).max();
        let width = widest.unwrap_or(0).min(WIDEST_NAME);
        write_ends(text, lines.iter(), lines.len(), |line| {
            let what = match line.first.what {
                What::Leaf(_, step) | What::Stub(_, step) => step.name(),
                What::Log(_, level) => level.name(),
                What::Set => "set",
                What::Command(Command::Halt) => "halt",
                What::Command(Command::Pause) => "pause",
                What::Command(Command::Resume) => "resume",
            };
            let mut details = values(line.first);
            if line.count > 1 {
                let until = line.until.as_secs_f64();
                details += &format!(" ({} times, until {until:.3})", line.count);
            }
            let (time, who) = (line.first.time.as_secs_f64(), self.who(line.first));
            format!("{time:>9.3}  {who:<width$}  {what:<8} {}", details.trim())
        })
    }

    /// What a leaf does on tick after tick becomes one line, so that it cannot bury the rest.
    fn folded_entries(&self) -> Vec<Line<'_>> {
        let mut lines: Vec<Line> = Vec::new();
        let mut latest: HashMap<_, usize> = HashMap::default();
        for entry in &self.entries {
            if matches!(entry.what, What::Stub(_, Step::Running | Step::Tick)) {
                continue;
            }
            let earlier = entry.step().and_then(|step| latest.get(&step));
            match earlier.map(|&index| &mut lines[index]) {
                // An action that takes one tick starts on every other tick.
                Some(line)
                    if entry.time <= line.until + 2 * self.period
                        && entry.values == line.first.values =>
                {
                    (line.until, line.count) = (entry.time, line.count + 1);
                }
                _ => {
                    latest.extend(entry.step().map(|step| (step, lines.len())));
                    lines.push(Line {
                        first: entry,
                        until: entry.time,
                        count: 1,
                    });
                }
            }
        }
        lines
    }

    fn who(&self, entry: &Entry) -> String {
        match entry.what {
            What::Leaf(node, _) | What::Stub(node, _) | What::Log(node, _) => {
                printable(&select::path(self.outline.node(node))).into()
            }
            What::Set | What::Command(_) => "(scenario)".into(),
        }
    }

    /// One entry in a few words, for a message.
    pub(super) fn describe(&self, entry: &Entry) -> String {
        let (who, time) = (self.who(entry), entry.time.as_secs_f64());
        match values(entry) {
            values if values.is_empty() => format!("`{who}` at {time:.3} s"),
            values => format!("`{who}` at {time:.3} s with {values}"),
        }
    }
}

fn write_ends<T>(
    text: &mut String,
    items: impl Iterator<Item = T>,
    count: usize,
    line: impl Fn(T) -> String,
) -> fmt::Result {
    let left_out = LINES_AT_EACH_END..count.saturating_sub(LINES_AT_EACH_END);
    for (index, item) in items.enumerate() {
        if !left_out.contains(&index) {
            writeln!(text, "{}", line(item).trim_end())?;
        } else if index == left_out.start {
            writeln!(text, "      ...  {} more lines", left_out.len())?;
        }
    }
    Ok(())
}

fn values(entry: &Entry) -> String {
    let fields = entry.values.iter().flat_map(|record| record.iter());
    let fields = fields.map(|(name, value)| match entry.what {
        What::Log(..) => value.to_string(),
        _ => format!("{}={}", printable(name), brief(value)),
    });
    fields.collect::<Vec<_>>().join(" ")
}

/// A value on one short line, with a string in quotes.
pub fn brief(value: &Value) -> String {
    let whole = match value {
        Value::Text(text) => format!("'{text}'"),
        other => other.to_string(),
    };
    clipped(&whole, LONGEST_VALUE)
}
