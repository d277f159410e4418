//! The JSON form of an [`Update`]. Recordings store it, and the viewer's page reads it.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use uuid::Uuid;

use super::{
    Shape, Update,
    bounded_json::{Allowance, bounded_json, bounded_reason, bounded_text},
};
use crate::{
    engine::{self, Event, NodeId, State},
    runtime::{Ending, Events},
};

/// Rises when a reader of the version before would misread. New fields do not raise it.
pub(crate) const VERSION: u32 = 1;

/// Each `time` is in seconds from the start of the run, on the tree's clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Line {
    Tree {
        version: u32,
        #[serde(flatten)]
        shape: Shape,
    },
    Start {
        unix_us: u64,
        /// A [`Setup`](super::Setup), in the first part of a recording.
        #[serde(default, skip_serializing_if = "Json::is_null")]
        replay: Json,
    },
    Tick {
        time: f64,
        events: Vec<Change>,
        /// What `Log` nodes wrote. As events they would be damage to an earlier reader.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        log: Vec<Json>,
        /// For an [`InputReader`](super::InputReader).
        #[serde(default, skip_serializing)]
        inputs: Json,
    },
    Sync {
        time: f64,
        lost: u64,
        states: Vec<State>,
        blackboard: Vec<Change>,
    },
    /// The run goes on from before a restart, in the state of the `Sync` before this.
    Restored {
        time: f64,
        /// When it was last ticked.
        saved_unix_us: u64,
        /// Whether it waits to be resumed.
        waits: bool,
    },
    Pause {
        time: f64,
        paused: bool,
    },
    End {
        time: f64,
        verdict: Verdict,
        /// The node that decided a failure or went wrong.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        node: Option<usize>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// How a simulation fell short of its scenario, such as by a rule that it broke.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unmet: Vec<String>,
        /// The time and the words of the first rule that it broke.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        broken: Option<(f64, String)>,
    },
}

/// The JSON form of an [`Event`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Change {
    Status(StatusChange),
    Write {
        key: usize,
        scope: usize,
        name: String,
        /// Null if the entry was removed.
        value: Json,
    },
    Goal(GoalChange),
    Fault {
        node: usize,
        reason: String,
    },
}

impl Change {
    /// The node that it is about.
    pub fn node(&self) -> Option<usize> {
        match self {
            Self::Status(StatusChange { node, .. })
            | Self::Goal(GoalChange { node, .. })
            | Self::Fault { node, .. } => Some(*node),
            Self::Write { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StatusChange {
    pub node: usize,
    pub from: State,
    pub to: State,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The node below it that decided this failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<Box<Guard>>,
}

impl StatusChange {
    pub fn new(node: usize, from: State, to: State) -> Self {
        Self {
            node,
            from,
            to,
            skipped: false,
            reason: None,
            cause: None,
            guard: None,
        }
    }

    pub fn is_halt(&self) -> bool {
        (self.from, self.to) == (State::Running, State::Idle) && !self.skipped
    }
}

/// The node that caused a halt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Guard {
    pub node: usize,
    /// The entries that it read, by name.
    #[serde(default)]
    pub read: Map<String, Json>,
}

impl From<&engine::HaltCause> for Guard {
    fn from(guard: &engine::HaltCause) -> Self {
        let read = guard.read.iter();
        Self {
            node: guard.node.index(),
            read: read
                .map(|(name, value)| (bounded_text(name), bounded_json(value)))
                .collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GoalChange {
    pub node: usize,
    pub id: String,
    pub state: String,
    /// The message that is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal: Option<Box<Json>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<Box<Json>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<Json>>,
}

impl GoalChange {
    /// What its leaf waits for, if this is no goal yet but a wait for a resource.
    pub fn wait(&self) -> Option<&str> {
        self.feedback
            .as_ref()?
            .as_str()
            .filter(|_| self.state == "waiting")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Verdict {
    Success,
    Failure,
    Skipped,
    Fault,
    Halted,
}

impl Verdict {
    pub fn of(ending: &Ending) -> Self {
        match ending {
            Ending::Succeeded => Self::Success,
            Ending::Failed(_) => Self::Failure,
            Ending::Skipped => Self::Skipped,
            Ending::Faulted(_) => Self::Fault,
            Ending::Halted => Self::Halted,
        }
    }
}

impl Line {
    pub fn start(unix_us: u64) -> Self {
        let replay = Json::Null;
        Self::Start { unix_us, replay }
    }

    pub fn tick(time: f64, events: Vec<Change>, log: Vec<Json>) -> Self {
        Self::Tick {
            time,
            events,
            log,
            inputs: Json::Null,
        }
    }

    /// It is 0 before the first tick.
    pub fn time(&self) -> f64 {
        match self {
            Self::Tree { .. } | Self::Start { .. } => 0.0,
            Self::Tick { time, .. }
            | Self::Sync { time, .. }
            | Self::Restored { time, .. }
            | Self::Pause { time, .. }
            | Self::End { time, .. } => *time,
        }
    }
}

impl Line {
    pub fn of_tick(time: std::time::Duration, events: &Events) -> Self {
        Self::tick(time.as_secs_f64(), changes(events), log_lines(events))
    }
}

impl From<&Update> for Line {
    fn from(update: &Update) -> Self {
        match update {
            Update::Tree(outline) => Self::Tree {
                version: VERSION,
                shape: Shape::of(outline),
            },
            Update::Start(start) => Self::start(unix_micros(*start)),
            Update::Tick { time, events, .. } => Self::of_tick(*time, events),
            Update::Sync {
                time,
                lost,
                states,
                blackboard,
            } => Self::Sync {
                time: time.as_secs_f64(),
                lost: *lost,
                states: states.clone(),
                blackboard: whole_entries(blackboard, *lost),
            },
            Update::Restored { time, restart } => Self::Restored {
                time: time.as_secs_f64(),
                saved_unix_us: restart.ticked.as_micros() as u64,
                waits: restart.is_paused,
            },
            Update::Pause { time, is_paused } => Self::Pause {
                time: time.as_secs_f64(),
                paused: *is_paused,
            },
            Update::End { time, ending } => {
                let cause = match ending {
                    Ending::Failed(Some(cause)) | Ending::Faulted(cause) => Some(cause),
                    _ => None,
                };
                Self::End {
                    time: time.as_secs_f64(),
                    verdict: Verdict::of(ending),
                    node: cause.map(|cause| cause.node.index()),
                    reason: cause.map(|cause| bounded_reason(cause.reason())),
                    unmet: Vec::new(),
                    broken: None,
                }
            }
        }
    }
}

fn changes(events: &Events) -> Vec<Change> {
    let (mut changes, mut details) = (
        Vec::with_capacity(events.order.len()),
        events.details.iter(),
    );
    for brief in &events.order {
        if !brief.has_details {
            let change = StatusChange::new(brief.node.index(), brief.from, brief.to);
            changes.push(Change::Status(change));
        } else if let Some(change) = details.next().and_then(Change::of) {
            changes.push(change);
        }
    }
    changes
}

/// Each says `after` how many of the tick's changes it was written.
pub(super) fn log_lines(events: &Events) -> Vec<Json> {
    let (mut lines, mut details) = (Vec::new(), events.details.iter());
    for (at, brief) in events.order.iter().enumerate() {
        if brief.has_details
            && let Some(Event::Log { node, line }) = details.next()
        {
            let (level, after) = (line.level.name(), at - lines.len());
            lines.push(
                json!({"node": node.index(), "level": level, "text": line.text, "after": after}),
            );
        }
    }
    lines
}

impl Change {
    /// A line of the log is none.
    pub fn of(event: &Event) -> Option<Self> {
        Some(match event {
            Event::Log { .. } => return None,
            Event::Transition {
                node,
                from,
                to,
                skipped,
                reason,
                cause,
                guard,
            } => Self::Status(StatusChange {
                skipped: *skipped,
                reason: reason.as_deref().map(bounded_reason),
                cause: cause.map(NodeId::index),
                guard: guard.as_deref().map(|guard| Box::new(guard.into())),
                ..StatusChange::new(node.index(), *from, *to)
            }),
            Event::Skipped { node } => Self::Status(StatusChange {
                skipped: true,
                ..StatusChange::new(node.index(), State::Idle, State::Idle)
            }),
            Event::Write {
                key,
                scope,
                name,
                value,
            } => Self::Write {
                key: key.index(),
                scope: scope.index(),
                name: bounded_text(name),
                value: value.as_ref().map_or(Json::Null, bounded_json),
            },
            Event::Goal {
                node,
                id,
                state,
                feedback,
                goal,
                result,
            } => Self::Goal(GoalChange {
                node: node.index(),
                id: Uuid::from_bytes(*id).to_string(),
                state: state.to_string(),
                // A simulated leaf whose type is not installed has no message.
                goal: (goal.as_ref().filter(|goal| !goal.is_number()))
                    .map(|goal| Allowance::default().whole_json(goal).into()),
                feedback: feedback.as_ref().map(bounded_json).map(Box::new),
                result: result.as_ref().map(bounded_json).map(Box::new),
            }),
            Event::Fault { node, message } => Self::Fault {
                node: node.index(),
                reason: bounded_reason(message),
            },
        })
    }
}

/// What a run starts with, such as its `payload`, is whole, unless the reader is falling behind.
fn whole_entries(entries: &[Event], lost: u64) -> Vec<Change> {
    let mut allowance = Allowance::default();
    let whole = |entry: &Event| {
        Some(match (entry, Change::of(entry)?) {
            (
                Event::Write {
                    value: Some(value), ..
                },
                Change::Write {
                    key, scope, name, ..
                },
            ) if lost == 0 => {
                let value = allowance.whole_json(value);
                Change::Write {
                    key,
                    scope,
                    name,
                    value,
                }
            }
            (_, change) => change,
        })
    };
    entries.iter().filter_map(whole).collect()
}

pub(crate) fn unix_micros(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_micros() as u64
}
