//! Picks from a run's events the ones that change what a person sees.
//!
//! A guard that is ticked at 100 Hz succeeds and is reset 100 times a second. That is one note
//! here, so a timeline of bounded size reaches back to the failure that someone is looking for.

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use serde_json::Value as Json;

use crate::{
    engine::State,
    record::{Change, Line, Shape, Verdict},
};

/// What a node shows. It keeps its last result after a reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Look {
    #[default]
    Idle,
    Running,
    Success,
    Failure,
    Halted,
    Fault,
}

/// The node that decided a failure, and what it said.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Blame {
    cause: usize,
    reason: Option<String>,
}

/// One change to what the page shows. `page/history.js` reads these.
#[derive(Debug, Serialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub(super) enum Note {
    Start {
        run: u64,
        unix_ms: u64,
    },
    Status {
        node: usize,
        status: Look,
        #[serde(flatten)]
        blame: Option<Blame>,
    },
    /// A node that shows FAILURE has failed again, for another reason.
    Again {
        node: usize,
        #[serde(flatten)]
        blame: Blame,
    },
    Write {
        key: usize,
        scope: usize,
        name: String,
        value: Json,
    },
    Goal {
        node: usize,
        id: String,
        state: String,
        feedback: Option<Json>,
    },
    Pause {
        paused: bool,
    },
    /// Events were lost. The notes after it put the state right.
    Gap,
    End {
        status: Verdict,
        #[serde(flatten)]
        blame: Option<Blame>,
    },
}

#[derive(Clone, Default)]
struct Shown {
    parent: Option<usize>,
    /// The position after that of its last descendant.
    end: usize,
    look: Look,
    blame: Option<Blame>,
    /// When its look was set and when it last started, counted in starts of any node.
    set_at: u64,
    started_at: u64,
}

#[derive(Default)]
pub(super) struct DisplayFilter {
    nodes: Vec<Shown>,
    starts: u64,
    runs: u64,
    latest_blame: Option<Blame>,
    values: HashMap<usize, Json>,
    /// Each node's goal and its latest feedback.
    feedback: HashMap<usize, (String, Json)>,
    notes: Vec<Note>,
}

impl DisplayFilter {
    /// The notes that a line gives.
    pub fn read(&mut self, line: &Line) -> Vec<Note> {
        match line {
            Line::Tree { shape, .. } => self.reset(shape),
            Line::Start { unix_us } => {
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
                self.notes.extend((*lost > 0).then_some(Note::Gap));
                self.sync(states, blackboard);
            }
            Line::Pause { paused, .. } => self.notes.push(Note::Pause { paused: *paused }),
            Line::End {
                verdict,
                node,
                reason,
                ..
            } => self.notes.push(Note::End {
                status: *verdict,
                blame: node.filter(|&node| node < self.nodes.len()).map(|cause| {
                    let reason = reason.clone();
                    Blame { cause, reason }
                }),
            }),
        }
        std::mem::take(&mut self.notes)
    }

    fn reset(&mut self, shape: &Shape) {
        let mut nodes = vec![Shown::default(); shape.nodes.len()];
        for (index, node) in shape.nodes.iter().enumerate().rev() {
            nodes[index].parent = node.parent.filter(|&parent| parent < index);
            nodes[index].end = nodes[index].end.max(index + 1);
            if let Some(parent) = nodes[index].parent {
                nodes[parent].end = nodes[parent].end.max(nodes[index].end);
            }
        }
        *self = Self {
            nodes,
            runs: self.runs,
            ..Self::default()
        };
    }

    fn tick(&mut self, events: &[Change]) {
        let last_changes: HashMap<usize, usize> = (events.iter().enumerate())
            .filter_map(|(at, event)| match event {
                Change::Status { node, .. } => Some((*node, at)),
                _ => None,
            })
            .collect();
        for (at, event) in events.iter().enumerate() {
            match event {
                Change::Write { .. } => self.write(event),
                Change::Status { node, .. }
                | Change::Goal { node, .. }
                | Change::Fault { node, .. }
                    if *node >= self.nodes.len() => {}
                Change::Status {
                    node, to, reason, ..
                } => self.transition(*node, *to, reason, last_changes[node] == at),
                Change::Goal {
                    node,
                    id,
                    state,
                    feedback,
                } => self.goal(*node, id, state, feedback.as_ref()),
                Change::Fault { node, reason } => {
                    let (cause, reason) = (*node, Some(reason.clone()));
                    self.show(cause, Look::Fault, Some(Blame { cause, reason }));
                }
            }
        }
    }

    fn transition(&mut self, node: usize, to: State, reason: &Option<String>, is_last: bool) {
        let Shown { end, look, .. } = self.nodes[node];
        let is_leaf = end == node + 1;
        match to {
            // Every parent is RUNNING while it ticks its children.
            State::Running if is_leaf || is_last => self.show(node, Look::Running, None),
            State::Idle if look == Look::Running => self.show(node, Look::Halted, None),
            State::Running | State::Idle => {}
            State::Success if self.still_shows(node, Look::Success) => {}
            State::Success => self.show(node, Look::Success, None),
            State::Failure => {
                let below = self.latest_blame.take();
                let blame = below
                    .filter(|below| reason.is_none() && (node + 1..end).contains(&below.cause))
                    .unwrap_or_else(|| Blame {
                        cause: node,
                        reason: reason.clone(),
                    });
                self.latest_blame = Some(blame.clone());
                self.fail(node, blame);
            }
        }
    }

    fn fail(&mut self, node: usize, blame: Blame) {
        let is_repeat = self.still_shows(node, Look::Failure);
        match &mut self.nodes[node].blame {
            Some(known) if is_repeat && *known == blame => {}
            Some(known) if is_repeat && known.cause == blame.cause => {
                known.clone_from(&blame);
                self.notes.push(Note::Again { node, blame });
            }
            _ => self.show(node, Look::Failure, Some(blame)),
        }
    }

    /// Whether it has this look, and no node above it has started since it got it.
    fn still_shows(&self, node: usize, look: Look) -> bool {
        let shown = &self.nodes[node];
        let mut above = std::iter::successors(shown.parent, |&parent| self.nodes[parent].parent);
        shown.look == look
            && (shown.set_at == self.starts
                || above.all(|parent| self.nodes[parent].started_at <= shown.set_at))
    }

    fn show(&mut self, node: usize, look: Look, blame: Option<Blame>) {
        let shown = &mut self.nodes[node];
        if look == Look::Running {
            self.starts += 1;
            shown.started_at = self.starts;
        }
        (shown.look, shown.set_at, shown.blame) = (look, self.starts, blame.clone());
        self.notes.push(Note::Status {
            node,
            status: look,
            blame,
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

    fn goal(&mut self, node: usize, id: &str, state: &str, feedback: Option<&Json>) {
        if let Some(feedback) = feedback {
            self.feedback.insert(node, (id.into(), feedback.clone()));
        }
        let latest = self.feedback.get(&node).filter(|(goal, _)| goal == id);
        self.notes.push(Note::Goal {
            node,
            id: id.into(),
            state: state.into(),
            feedback: latest.map(|(_, feedback)| feedback.clone()),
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
        for (node, &state) in states.iter().enumerate().take(self.nodes.len()) {
            match (self.nodes[node].look, state) {
                // Whether it ended or was halted is among what was lost.
                (Look::Running, State::Idle) => self.show(node, Look::Idle, None),
                (Look::Running, State::Running) | (Look::Failure, State::Failure) => {}
                _ => self.transition(node, state, &None, true),
            }
        }
    }
}
