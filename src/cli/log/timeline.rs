//! One row per event. A reactive tree repeats itself on every tick, so repeats are left out.

use std::fmt::{self, Formatter};

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::labels::Labels;
use crate::{
    engine::State,
    record::{Change, Line, StatusChange},
    source::{clipped, printable},
};

const VALUE_CHARACTERS: usize = 160;

/// What a row is about.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Node(usize),
    Goal(usize),
    Key(usize),
}

pub(super) struct Timeline<'a> {
    labels: &'a Labels,
    shows_all: bool,
    latest: HashMap<Subject, Change>,
    /// By node: its last line of the log.
    logged: HashMap<u64, String>,
    repeats: u64,
}

impl<'a> Timeline<'a> {
    pub fn new(labels: &'a Labels, shows_all: bool) -> Self {
        Self {
            labels,
            shows_all,
            latest: HashMap::default(),
            logged: HashMap::default(),
            repeats: 0,
        }
    }

    pub fn add(&mut self, f: &mut Formatter, line: &Line) -> fmt::Result {
        match line {
            Line::Tick {
                time, events, log, ..
            } => self.tick(f, *time, events, log),
            Line::Sync {
                time,
                lost,
                states,
                blackboard,
            } => {
                if *lost > 0 {
                    row(
                        f,
                        *time,
                        "gap",
                        format_args!("{lost} events were lost before this"),
                    )?;
                    self.latest.clear();
                }
                let nodes = self.labels.nodes.iter().zip(states);
                for (label, _) in nodes.filter(|(_, state)| **state == State::Running) {
                    row(f, *time, "RUNNING", label)?;
                }
                self.tick(f, *time, blackboard, &[])
            }
            Line::Restored { time, .. } => row(f, *time, "restored", "the run, after a restart"),
            Line::Pause { time, paused: true } => row(f, *time, "paused", "the run"),
            Line::Pause { time, .. } => row(f, *time, "resumed", "the run"),
            Line::Tree { .. } | Line::Start { .. } | Line::End { .. } => Ok(()),
        }
    }

    pub fn finish(&self, f: &mut Formatter) -> fmt::Result {
        match self.repeats {
            0 => Ok(()),
            count => writeln!(f, "Repeats left out: {count}. Use --all to see them."),
        }
    }

    fn tick(
        &mut self,
        f: &mut Formatter,
        time: f64,
        events: &[Change],
        log: &[Json],
    ) -> fmt::Result {
        let (passing, mut log) = (passing_starts(events), log.iter().peekable());
        for (position, event) in events.iter().enumerate() {
            while let Some(line) = log.next_if(|it| it["after"].as_u64() <= Some(position as u64)) {
                self.log_line(f, time, line)?;
            }
            if self.shows_all || (!passing.contains(&position) && self.is_news(event)) {
                let (what, text) = self.describe(event);
                row(f, time, what, text)?;
            }
        }
        log.try_for_each(|line| self.log_line(f, time, line))
    }

    fn log_line(&mut self, f: &mut Formatter, time: f64, line: &Json) -> fmt::Result {
        let field = |name| printable(line[name].as_str().unwrap_or_default());
        let text = format!("{}: {}", field("level"), field("text"));
        let node = line["node"].as_u64().unwrap_or_default();
        if self.logged.insert(node, text.clone()).as_ref() == Some(&text) && !self.shows_all {
            self.repeats += 1;
            return Ok(());
        }
        row(f, time, "log", text)
    }

    fn is_news(&mut self, event: &Change) -> bool {
        let subject = match event {
            Change::Status(change)
                if change.to == State::Idle && !change.is_halt() && !change.skipped =>
            {
                return false;
            }
            Change::Status(change) => Subject::Node(change.node),
            Change::Goal(change) => Subject::Goal(change.node),
            Change::Write { key, .. } => Subject::Key(*key),
            Change::Fault { .. } => return true,
        };
        let is_repeat = match (self.latest.insert(subject, event.clone()), event) {
            (Some(Change::Goal(old)), Change::Goal(new)) => {
                old.id == new.id && old.state == new.state && old.wait() == new.wait()
            }
            (old, _) => old.as_ref() == Some(event),
        };
        self.repeats += u64::from(is_repeat);
        !is_repeat
    }

    fn describe(&self, event: &Change) -> (&'static str, String) {
        let labels = &self.labels.nodes;
        match event {
            Change::Status(change) => self.describe_status(change),
            Change::Fault { node, reason } => {
                ("fault", format!("{}: {}", labels[*node], printable(reason)))
            }
            Change::Goal(change) => {
                if let Some(wait) = change.wait() {
                    return (
                        "waiting",
                        format!("{}: {}", labels[change.node], printable(wait)),
                    );
                }
                if change.state == "waited" {
                    return ("waited", labels[change.node].clone());
                }
                let (id, state) = (printable(&change.id), printable(&change.state));
                let mut text = format!("{}: {id} {state}", labels[change.node]);
                let feedback = change.feedback.as_ref().filter(|_| self.shows_all);
                let messages = [
                    ("goal", change.goal.as_ref()),
                    ("feedback", feedback),
                    ("result", change.result.as_ref()),
                ];
                for (name, message) in messages {
                    text.extend(message.map(|it| format!("\n{:21}{name} {}", "", self.value(it))));
                }
                ("goal", text)
            }
            Change::Write {
                scope, name, value, ..
            } => {
                let key = self.labels.scopes[*scope].clone() + &self.shortened(name);
                match value.is_null() {
                    true => ("unset", key),
                    false => ("set", format!("{key} = {}", self.value(value))),
                }
            }
        }
    }

    fn describe_status(&self, change: &StatusChange) -> (&'static str, String) {
        let labels = &self.labels.nodes;
        let mut text = labels[change.node].clone();
        text.extend((change.reason.as_deref()).map(|reason| format!(": {}", printable(reason))));
        text.extend((change.cause).map(|cause| format!(", because of {}", labels[cause])));
        if let Some(guard) = &change.guard {
            text += &format!(", by {}", labels[guard.node]);
            for (at, (name, value)) in guard.read.iter().enumerate() {
                let joint = if at == 0 { " with" } else { "," };
                text += &format!("{joint} {} = {}", self.shortened(name), self.value(value));
            }
        }
        match change {
            _ if change.skipped => ("SKIPPED", text),
            _ if change.is_halt() => ("halted", text),
            _ => (change.to.name(), text),
        }
    }

    fn value(&self, value: &Json) -> String {
        self.shortened(&value.to_string())
    }

    fn shortened(&self, text: &str) -> String {
        clipped(
            text,
            if self.shows_all {
                usize::MAX
            } else {
                VALUE_CHARACTERS
            },
        )
    }
}

fn row(f: &mut Formatter, time: f64, what: &str, text: impl fmt::Display) -> fmt::Result {
    writeln!(f, "{time:10.3}  {what:8} {text}")
}

/// The positions of the starts of nodes that have a result within the same tick.
fn passing_starts(events: &[Change]) -> HashSet<usize> {
    let (mut started, mut passing) = (HashMap::default(), HashSet::default());
    for (position, event) in events.iter().enumerate() {
        let Change::Status(change) = event else {
            continue;
        };
        if change.to == State::Running {
            started.insert(change.node, position);
        } else {
            let start = started.remove(&change.node);
            passing.extend(start.filter(|_| change.to.is_done() || change.skipped));
        }
    }
    passing
}
