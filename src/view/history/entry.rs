//! A note with its place in time, as it is kept and sent.

use serde::Serialize;

use crate::sort::sort_by_key;
use crate::view::note::{Look, Note};

/// Where in a history something happened.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    pub serial: u64,
    pub run: u64,
    pub time: f64,
}

/// What a note is about. It overrides the earlier notes of its slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Start,
    Status(usize, Look),
    Again(usize),
    Write(usize),
    Sent(usize),
    Progress(usize),
    Goal(usize),
    Restored,
    Pause,
    Gap,
    End,
}

impl Slot {
    pub fn of(note: &Note) -> Self {
        match note {
            Note::Start { .. } => Self::Start,
            Note::Status { node, status, .. } => Self::Status(*node, *status),
            Note::Again { node, .. } => Self::Again(*node),
            Note::Write { key, .. } => Self::Write(*key),
            Note::Sent(goal) => Self::Sent(goal.node),
            Note::Progress(goal) => Self::Progress(goal.node),
            Note::Goal(goal) => Self::Goal(goal.node),
            Note::Restored { .. } => Self::Restored,
            Note::Pause { .. } => Self::Pause,
            Note::Gap { .. } => Self::Gap,
            Note::End { .. } => Self::End,
        }
    }

    /// Whether its notes are rows of the timeline. The others only give values.
    pub fn is_row(self) -> bool {
        !matches!(self, Self::Again(_) | Self::Write(_) | Self::Progress(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Incident {
    Failure,
    Halt,
}

pub(super) struct Entry {
    pub stamp: Stamp,
    pub slot: Slot,
    pub incident: Option<Incident>,
    pub json: Box<str>,
}

impl Entry {
    pub fn new(note: &Note, stamp: Stamp) -> Self {
        #[derive(Serialize)]
        struct Stamped<'a> {
            #[serde(flatten)]
            note: &'a Note,
            serial: u64,
            time: f64,
        }

        let Stamp { serial, time, .. } = stamp;
        let incident = match *note {
            Note::Status {
                incident: true,
                status,
                ..
            } => Some(match status {
                Look::Halted => Incident::Halt,
                _ => Incident::Failure,
            }),
            _ => None,
        };
        Self {
            stamp,
            slot: Slot::of(note),
            incident,
            json: to_json(&Stamped { note, serial, time }).into(),
        }
    }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    // Only a map whose keys are not strings could fail, and there is none.
    serde_json::to_string(value).unwrap_or_default()
}

/// The entries as the items of a JSON list.
pub(super) fn in_order<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let mut entries = Vec::from_iter(entries);
    sort_by_key(&mut entries, |entry| entry.stamp.serial);
    Vec::from_iter(entries.iter().map(|entry| &*entry.json)).join(",")
}
