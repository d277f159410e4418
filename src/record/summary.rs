//! What a recording adds up to: time per node, and the ending.

use std::rc::Rc;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::Value as Json;

use super::{Change, GoalChange, Line, Recording, StatusChange, Verdict, shape::ShapeNode};
use crate::engine::{Kind, State, StoppingGoal};

/// Of those that a failure comes with.
const MOST_VALUES: usize = 8;

/// A key's name and value.
type Entry = Rc<(String, Json)>;

#[derive(Default)]
pub(crate) struct Summary {
    pub until: f64,
    pub lost: u64,
    pub tallies: Vec<Tally>,
    /// The nodes that are RUNNING at the last line, or that the final halt stopped.
    pub unfinished: Vec<usize>,
    pub ending: Option<End>,
    /// The goals that were told to stop, and whose end is not recorded.
    pub stopping: Vec<Goal>,
    /// By node.
    reads: Vec<Reads>,
    entries: HashMap<usize, Entry>,
}

/// The keys that a node mentions, and their entries at its last result.
struct Reads {
    keys: Vec<usize>,
    entries: Vec<Entry>,
    /// What explains the result of an `Inverter` is what its child read.
    is_its_childs: bool,
}

#[derive(Serialize)]
pub(crate) struct Goal {
    pub node: usize,
    pub id: String,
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
    #[serde(skip)]
    pub broken: Option<(f64, String)>,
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
            reads: recording.shape.nodes.iter().map(Reads::of).collect(),
            ..Self::default()
        }
    }

    /// The names and values of a node's keys at its last result.
    pub fn values_of(&self, node: usize) -> impl Iterator<Item = &(String, Json)> {
        self.reads[node].entries.iter().map(|entry| &**entry)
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
            Line::Tick { events, .. } if self.ending.is_some() => {
                events.iter().for_each(|event| self.follow(event));
            }
            Line::Tree { .. } | Line::Start { .. } => {}
            Line::Tick { time, events, .. } => {
                self.until = *time;
                self.unfinished.clear();
                for event in events {
                    self.follow(event);
                    if let Change::Status(change) = event {
                        self.count(change);
                    }
                }
            }
            Line::Sync {
                time,
                lost,
                states,
                blackboard,
            } => {
                self.entries.clear();
                blackboard.iter().for_each(|event| self.follow(event));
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
                broken,
            } => {
                self.until = self.until.max(*time);
                self.ending = Some(End {
                    verdict: *verdict,
                    node: *node,
                    reason: reason.clone(),
                    unmet: unmet.clone(),
                    broken: broken.clone(),
                });
            }
        }
    }

    fn follow(&mut self, event: &Change) {
        match event {
            Change::Write { key, value, .. } if value.is_null() => _ = self.entries.remove(key),
            Change::Write {
                key, name, value, ..
            } => {
                self.entries
                    .insert(*key, Rc::new((name.clone(), value.clone())));
            }
            Change::Status(StatusChange {
                node,
                to: State::Success | State::Failure,
                ..
            })
            | Change::Fault { node, .. } => {
                let Some((own, later)) = self.reads[*node..].split_first_mut() else {
                    return;
                };
                own.entries.clear();
                match later.first().filter(|_| own.is_its_childs) {
                    Some(child) => own.entries.clone_from(&child.entries),
                    None => (own.entries).extend(
                        own.keys
                            .iter()
                            .filter_map(|key| self.entries.get(key).cloned()),
                    ),
                }
            }
            Change::Goal(GoalChange {
                node, id, state, ..
            }) if state != "accepted" && state != "executing" => {
                self.stopping.retain(|goal| goal.id != *id);
                if (state == "canceling" || state == "replaced")
                    && self.stopping.len() < StoppingGoal::MOST
                {
                    let (node, id) = (*node, id.clone());
                    self.stopping.push(Goal { node, id });
                }
            }
            _ => {}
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

impl Reads {
    fn of(node: &ShapeNode) -> Self {
        let mut keys = Vec::new();
        for key in node.ports.iter().flat_map(|port| &port.keys) {
            if keys.len() < MOST_VALUES && !keys.contains(key) {
                keys.push(*key);
            }
        }
        Self {
            is_its_childs: keys.is_empty() && node.kind == Kind::Decorator,
            keys,
            entries: Vec::new(),
        }
    }
}
