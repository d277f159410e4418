//! Picks from a run's events the ones that change what a person sees.
//!
//! A guard that is ticked at 100 Hz succeeds and is reset 100 times a second. That is one note
//! here, so a timeline of bounded size reaches back to the failure that someone is looking for.

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::note::{Blame, Look, Note};
use crate::{
    engine::{Kind, State},
    record::{Change, GoalChange, Guard, Line, Shape, StatusChange},
};

#[derive(Clone, Default)]
struct Shown {
    parent: Option<usize>,
    is_leaf: bool,
    is_condition: bool,
    look: Look,
    /// When its look was set and when it last started, counted in starts of any node.
    set_at: u64,
    started_at: u64,
    /// The position of its last change among the present tick's events.
    last_change: usize,
    failure: Option<Failure>,
    /// The child that failed last since it started. Older recordings name no cause.
    failed_child: Option<usize>,
}

/// A node's latest failure.
#[derive(Clone)]
struct Failure {
    blame: Blame,
    /// How often it has come in a row.
    times: u64,
    /// How many notes came before its own.
    position: u64,
    is_counted: bool,
}

#[derive(Default)]
pub(super) struct DisplayFilter {
    nodes: Vec<Shown>,
    starts: u64,
    runs: u64,
    values: HashMap<usize, Json>,
    /// Each node's newest goal and its latest feedback.
    goals: HashMap<usize, (String, Option<Box<Json>>)>,
    notes: Vec<Note>,
    /// How many notes came before those.
    given: u64,
}

impl DisplayFilter {
    /// The notes that a line gives.
    pub fn read(&mut self, line: &Line) -> Vec<Note> {
        match line {
            Line::Tree { shape, .. } => self.reset(shape),
            Line::Start { unix_us, .. } => {
                self.runs += 1;
                let (run, unix_ms) = (self.runs, unix_us / 1000);
                self.notes.push(Note::Start { run, unix_ms });
            }
            Line::Tick { events, .. } => self.tick(events),
            Line::Sync {
                lost,
                states,
                blackboard,
                ..
            } => {
                self.notes
                    .extend((*lost > 0).then_some(Note::Gap { lost: *lost }));
                self.sync(states, blackboard);
            }
            &Line::Restored {
                saved_unix_us,
                waits,
                ..
            } => self.notes.push(Note::Restored {
                saved_unix_ms: saved_unix_us / 1000,
                waits,
            }),
            Line::Pause { paused, .. } => self.notes.push(Note::Pause { paused: *paused }),
            Line::End {
                verdict,
                node,
                reason,
                ..
            } => {
                let blame = node.and_then(|cause| match reason.clone() {
                    // A .btlog alone only knows which leaf failed last.
                    None => self.blame_of(0),
                    reason => Some(Blame { cause, reason }),
                });
                let status = *verdict;
                self.notes.push(Note::End { status, blame });
            }
        }
        self.given += self.notes.len() as u64;
        std::mem::take(&mut self.notes)
    }

    fn reset(&mut self, shape: &Shape) {
        let shown = shape.nodes.iter().enumerate().map(|(index, node)| Shown {
            parent: node.parent,
            is_leaf: (shape.nodes.get(index + 1)).is_none_or(|next| next.parent != Some(index)),
            is_condition: node.kind == Kind::Condition,
            ..Shown::default()
        });
        *self = Self {
            nodes: shown.collect(),
            runs: self.runs,
            given: self.given,
            ..Self::default()
        };
    }

    fn tick(&mut self, events: &[Change]) {
        for (at, event) in events.iter().enumerate() {
            if let Change::Status(change) = event {
                self.nodes[change.node].last_change = at;
            }
        }
        for (at, event) in events.iter().enumerate() {
            match event {
                Change::Write { .. } => self.write(event),
                Change::Status(change) => {
                    self.transition(change, self.nodes[change.node].last_change == at);
                }
                Change::Goal(change) => self.goal(change),
                Change::Fault { node, reason } => {
                    let (cause, reason) = (*node, Some(reason.clone()));
                    self.show(
                        cause,
                        Look::Fault,
                        Some(Blame { cause, reason }),
                        None,
                        true,
                    );
                }
            }
        }
    }

    fn transition(&mut self, change: &StatusChange, is_last: bool) {
        let node = change.node;
        let Shown {
            parent,
            is_leaf,
            look,
            ..
        } = self.nodes[node];
        if let Some(parent) = parent {
            let failed_child = &mut self.nodes[parent].failed_child;
            match change.to {
                State::Failure => *failed_child = Some(node),
                State::Idle => {}
                _ => _ = failed_child.take_if(|child| *child == node),
            }
        }
        match change.to {
            // A `_while` that turns false halts the node before it is skipped.
            _ if change.skipped && look == Look::Halted && self.still_shows(node, look) => {}
            _ if change.skipped => self.show_once(node, Look::Skipped),
            State::Running => {
                self.nodes[node].failed_child = None;
                // Every parent is RUNNING while it ticks its children.
                if is_leaf || is_last {
                    self.show(node, Look::Running, None, None, false);
                }
            }
            State::Idle if look == Look::Running => {
                self.show(node, Look::Halted, None, change.guard.clone(), is_leaf);
            }
            State::Idle => {}
            State::Success => self.show_once(node, Look::Success),
            State::Failure => self.fail(node, self.blame_for(change)),
        }
    }

    fn blame_for(&self, change: &StatusChange) -> Blame {
        let failed_child = self.nodes[change.node].failed_child;
        let below = change
            .cause
            .or(failed_child.filter(|_| change.reason.is_none()));
        let own = || Blame {
            cause: change.cause.unwrap_or(change.node),
            reason: change.reason.clone(),
        };
        below
            .and_then(|below| self.blame_of(below))
            .unwrap_or_else(own)
    }

    fn blame_of(&self, node: usize) -> Option<Blame> {
        Some(self.nodes[node].failure.as_ref()?.blame.clone())
    }

    fn fail(&mut self, node: usize, blame: Blame) {
        let is_repeat = self.still_shows(node, Look::Failure);
        if let Some(known) = &mut self.nodes[node].failure
            && is_repeat
            && known.blame.cause == blame.cause
        {
            known.times += 1;
            known.blame.clone_from(&blame);
            let times = known.times;
            return self.notes.push(Note::Again { node, times, blame });
        }
        // A condition's FAILURE is only an answer, until it makes the node above it fail.
        let Shown {
            is_condition,
            parent,
            ..
        } = self.nodes[node];
        let is_incident = match blame.cause == node {
            true => !is_condition || parent.is_none(),
            false => !self.count(blame.cause),
        };
        self.nodes[node].failure = Some(Failure {
            blame: blame.clone(),
            times: 1,
            position: self.given + self.notes.len() as u64,
            is_counted: is_incident,
        });
        self.show(node, Look::Failure, Some(blame), None, is_incident);
    }

    /// Makes a node's failure an incident. False if its note has been given out without that.
    fn count(&mut self, node: usize) -> bool {
        let Some(failure) = &mut self.nodes[node].failure else {
            return false;
        };
        let was_counted = std::mem::replace(&mut failure.is_counted, true);
        let at = failure.position.checked_sub(self.given);
        let Some(Note::Status { incident, .. }) = at.map(|at| &mut self.notes[at as usize]) else {
            return was_counted;
        };
        *incident = true;
        true
    }

    /// Whether it has this look, and no node above it has started since it got it.
    fn still_shows(&self, node: usize, look: Look) -> bool {
        let shown = &self.nodes[node];
        let mut above = std::iter::successors(shown.parent, |&parent| self.nodes[parent].parent);
        shown.look == look
            && (shown.set_at == self.starts
                || above.all(|parent| self.nodes[parent].started_at <= shown.set_at))
    }

    fn show_once(&mut self, node: usize, look: Look) {
        if !self.still_shows(node, look) {
            self.show(node, look, None, None, false);
        }
    }

    fn show(
        &mut self,
        node: usize,
        status: Look,
        blame: Option<Blame>,
        guard: Option<Box<Guard>>,
        incident: bool,
    ) {
        let shown = &mut self.nodes[node];
        if status == Look::Running {
            self.starts += 1;
            shown.started_at = self.starts;
        }
        (shown.look, shown.set_at) = (status, self.starts);
        self.notes.push(Note::Status {
            node,
            status,
            blame,
            guard,
            incident,
        });
    }

    fn write(&mut self, event: &Change) {
        if let Change::Write {
            key,
            scope,
            name,
            value,
        } = event
            && self.values.get(key).unwrap_or(&Json::Null) != value
        {
            self.values.insert(*key, value.clone());
            self.notes.push(Note::Write {
                key: *key,
                scope: *scope,
                name: name.clone(),
                value: value.clone(),
            });
        }
    }

    fn goal(&mut self, change: &GoalChange) {
        let mut change = change.clone();
        if change.state == "requested" || change.wait().is_some() {
            self.goals.insert(change.node, (change.id.clone(), None));
            return self.notes.push(Note::Sent(change));
        }
        let newest = self.goals.entry(change.node);
        let (id, feedback) = newest.or_insert_with(|| (change.id.clone(), None));
        if *id == change.id {
            *feedback = change.feedback.take().or(feedback.take());
            change.feedback.clone_from(feedback);
        }
        self.notes.push(match change.state.as_str() {
            "accepted" | "executing" | "waited" => Note::Progress(change),
            _ => Note::Goal(change),
        });
    }

    fn sync(&mut self, states: &[State], blackboard: &[Change]) {
        let mut removed: HashSet<usize> = self.values.keys().copied().collect();
        for event in blackboard {
            self.write(event);
            if let Change::Write { key, .. } = event {
                removed.remove(key);
            }
        }
        for key in removed {
            self.write(&Change::Write {
                key,
                scope: 0,
                name: String::new(),
                value: Json::Null,
            });
        }
        for (node, &state) in states.iter().enumerate() {
            match (self.nodes[node].look, state) {
                // Whether it ended or was halted is among what was lost.
                (Look::Running, State::Idle) => self.show(node, Look::Idle, None, None, false),
                (Look::Running, State::Running) | (Look::Failure, State::Failure) => {}
                _ => {
                    let mut change = StatusChange::new(node, State::Idle, state);
                    change.reason = (state == State::Failure).then(|| UNKNOWN_REASON.into());
                    self.transition(&change, true);
                }
            }
        }
    }
}

const UNKNOWN_REASON: &str = "it had failed by then, and the reason is among the missing events";
