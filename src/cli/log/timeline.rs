//! One row per event. A reactive tree repeats itself on every tick, so repeats are left out.

use std::fmt::{self, Formatter};

use foldhash::{HashMap, HashSet};

use crate::{
    engine::State,
    record::{Change, Line, Shape},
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
    shape: &'a Shape,
    labels: &'a [String],
    shows_all: bool,
    latest: HashMap<Subject, &'a Change>,
    repeats: u64,
}

impl<'a> Timeline<'a> {
    pub fn new(shape: &'a Shape, labels: &'a [String], shows_all: bool) -> Self {
        Self {
            shape,
            labels,
            shows_all,
            latest: HashMap::default(),
            repeats: 0,
        }
    }

    pub fn write(mut self, f: &mut Formatter, lines: &'a [Line]) -> fmt::Result {
        for line in lines {
            match line {
                Line::Tick { time, events } => self.tick(f, *time, events)?,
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
                    let nodes = self.labels.iter().zip(states);
                    for (label, _) in nodes.filter(|(_, state)| **state == State::Running) {
                        row(f, *time, "RUNNING", label)?;
                    }
                    self.tick(f, *time, blackboard)?;
                }
                Line::Pause { time, paused: true } => row(f, *time, "paused", "the run")?,
                Line::Pause { time, .. } => row(f, *time, "resumed", "the run")?,
                Line::Tree { .. } | Line::Start { .. } | Line::End { .. } => {}
            }
        }
        match self.repeats {
            0 => Ok(()),
            count => writeln!(f, "Repeats left out: {count}. Use --all to see them."),
        }
    }

    fn tick(&mut self, f: &mut Formatter, time: f64, events: &'a [Change]) -> fmt::Result {
        let passing = passing_starts(events);
        for (position, event) in events.iter().enumerate() {
            if self.shows_all || (!passing.contains(&position) && self.is_news(event)) {
                self.event(f, time, event)?;
            }
        }
        Ok(())
    }

    fn is_news(&mut self, event: &'a Change) -> bool {
        let subject = match *event {
            Change::Status {
                from,
                to: State::Idle,
                ..
            } if from != State::Running => return false,
            Change::Status { node, .. } => Subject::Node(node),
            Change::Goal { node, .. } => Subject::Goal(node),
            Change::Write { key, .. } => Subject::Key(key),
            Change::Fault { .. } => return true,
        };
        let is_repeat = match (self.latest.insert(subject, event), event) {
            (
                Some(Change::Goal {
                    id: old_id,
                    state: old_state,
                    ..
                }),
                Change::Goal { id, state, .. },
            ) => (old_id, old_state) == (id, state),
            (old, _) => old == Some(event),
        };
        self.repeats += u64::from(is_repeat);
        !is_repeat
    }

    fn event(&self, f: &mut Formatter, time: f64, event: &Change) -> fmt::Result {
        let most = if self.shows_all {
            usize::MAX
        } else {
            VALUE_CHARACTERS
        };
        let with = |node: &usize, detail: Option<&str>| match detail {
            Some(detail) => format!("{}: {}", self.labels[*node], printable(detail)),
            None => self.labels[*node].clone(),
        };
        match event {
            Change::Status {
                node,
                skipped: true,
                ..
            } => row(f, time, "SKIPPED", with(node, None)),
            Change::Status {
                node,
                from: State::Running,
                to: State::Idle,
                ..
            } => row(f, time, "halted", with(node, None)),
            Change::Status {
                node, to, reason, ..
            } => row(f, time, to.name(), with(node, reason.as_deref())),
            Change::Fault { node, reason } => row(f, time, "fault", with(node, Some(reason))),
            Change::Goal {
                node,
                id,
                state,
                feedback,
            } => {
                let detail = match feedback.as_ref().filter(|_| self.shows_all) {
                    Some(feedback) => format!("{id} {state}, feedback {feedback}"),
                    None => format!("{id} {state}"),
                };
                row(f, time, "goal", with(node, Some(&detail)))
            }
            Change::Write {
                scope, name, value, ..
            } => {
                let mut key = clipped(name, most);
                if let Some(caller) = self.shape.scopes[*scope].caller {
                    key = format!("{}/{key}", clipped(&self.shape.nodes[caller].name, 80));
                }
                match value.is_null() {
                    true => row(f, time, "unset", key),
                    false => row(
                        f,
                        time,
                        "set",
                        format_args!("{key} = {}", clipped(&value.to_string(), most)),
                    ),
                }
            }
        }
    }
}

fn row(f: &mut Formatter, time: f64, what: &str, text: impl fmt::Display) -> fmt::Result {
    writeln!(f, "{time:10.3}  {what:8} {text}")
}

/// The positions of the starts of nodes that have a result within the same tick.
fn passing_starts(events: &[Change]) -> HashSet<usize> {
    let (mut started, mut passing) = (HashMap::default(), HashSet::default());
    for (position, event) in events.iter().enumerate() {
        match event {
            Change::Status {
                node,
                to: State::Running,
                ..
            } => _ = started.insert(node, position),
            Change::Status {
                node, to, skipped, ..
            } => {
                passing.extend(started.remove(node).filter(|_| to.is_done() || *skipped));
            }
            _ => {}
        }
    }
    passing
}
