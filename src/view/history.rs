//! The recent past of one tree, bounded in size, from which any number of pages catch up.
//!
//! A reader holds only its place, so one that is slow costs no memory and delays nobody.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use foldhash::HashMap;
use serde::Serialize;

use super::display_filter::{DisplayFilter, Look, Note};
use crate::record::{Line, Shape};

pub(super) struct History {
    filter: DisplayFilter,
    shape: Option<Shape>,
    /// Rises with every entry and every new tree.
    serial: u64,
    tree_serial: u64,
    /// The serial of the last entry that has left `recent`.
    forgotten: u64,
    time: f64,
    /// What still holds of the entries that have left `recent`.
    earlier: HashMap<Slot, Entry>,
    recent: VecDeque<Entry>,
    recent_bytes: usize,
    byte_limit: usize,
    /// The values that have changed since the timeline's last row. Only rows can be scrubbed to,
    /// so only the latest of each is kept.
    values: HashMap<Slot, Entry>,
}

struct Entry {
    serial: u64,
    slot: Slot,
    json: String,
}

/// What a note is about. It overrides the earlier notes of its slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    Start,
    Status(usize, Look),
    Again(usize),
    Write(usize),
    Goal(usize),
    Pause,
    Gap,
    End,
}

impl History {
    pub fn new(byte_limit: usize) -> Self {
        Self {
            filter: DisplayFilter::default(),
            shape: None,
            serial: 0,
            tree_serial: 0,
            forgotten: 0,
            time: 0.0,
            earlier: HashMap::default(),
            recent: VecDeque::new(),
            recent_bytes: 0,
            byte_limit,
            values: HashMap::default(),
        }
    }

    pub fn add(&mut self, line: &Line) {
        match line {
            // The runs of one tree share a timeline, so that a repeat does not hide a failure.
            Line::Tree { shape, .. } if self.shape.as_ref() == Some(shape) => {}
            Line::Tree { shape, .. } => {
                *self = Self {
                    filter: std::mem::take(&mut self.filter),
                    shape: Some(shape.clone()),
                    serial: self.serial + 1,
                    tree_serial: self.serial + 1,
                    ..Self::new(self.byte_limit)
                }
            }
            Line::Start { .. } => self.time = 0.0,
            Line::Tick { time, .. }
            | Line::Sync { time, .. }
            | Line::Pause { time, .. }
            | Line::End { time, .. } => self.time = *time,
        }
        for note in self.filter.read(line) {
            self.keep(&note);
        }
    }

    /// A line of JSON that brings a reader from its place, if it has one, to the present.
    pub fn news(&self, place: &mut Option<u64>) -> String {
        let known = place.replace(self.serial);
        let known = known.filter(|&known| known >= self.tree_serial);
        let since = |serial| {
            let start = self.recent.partition_point(|entry| entry.serial <= serial);
            let values = self.values.values().filter(|entry| entry.serial > serial);
            in_order(self.recent.range(start..).chain(values))
        };
        match known {
            Some(known) if known >= self.forgotten => {
                format!("{{\"changes\":[{}]}}\n", since(known))
            }
            _ => format!(
                "{{\"tree\":{},\"missed\":{},\"earlier\":[{}],\"changes\":[{}]}}\n",
                to_json(&self.shape),
                known.is_some(),
                in_order(self.earlier.values()),
                since(0)
            ),
        }
    }

    #[cfg(feature = "viewer")]
    pub fn has_news(&self, place: Option<u64>) -> bool {
        place != Some(self.serial)
    }

    fn keep(&mut self, note: &Note) {
        #[derive(Serialize)]
        struct Stamped<'a> {
            #[serde(flatten)]
            note: &'a Note,
            serial: u64,
            time: f64,
        }

        self.serial += 1;
        let (serial, time) = (self.serial, self.time);
        let slot = match *note {
            Note::Start { .. } => Slot::Start,
            Note::Status { node, status, .. } => Slot::Status(node, status),
            Note::Again { node, .. } => Slot::Again(node),
            Note::Write { key, .. } => Slot::Write(key),
            Note::Goal { node, .. } => Slot::Goal(node),
            Note::Pause { .. } => Slot::Pause,
            Note::Gap => Slot::Gap,
            Note::End { .. } => Slot::End,
        };
        let json = to_json(&Stamped { note, serial, time });
        self.values.insert(slot, Entry { serial, slot, json });
        if !matches!(slot, Slot::Again(_) | Slot::Write(_) | Slot::Goal(_)) {
            self.close_row();
        }
    }

    fn close_row(&mut self) {
        let mut row = Vec::from_iter(std::mem::take(&mut self.values).into_values());
        row.sort_unstable_by_key(|entry| entry.serial);
        self.recent_bytes += row.iter().map(|entry| entry.json.len()).sum::<usize>();
        self.recent.extend(row);
        while self.recent_bytes > self.byte_limit
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes -= oldest.json.len();
            self.forgotten = oldest.serial;
            if oldest.slot == Slot::Start {
                self.earlier.clear();
            }
            self.earlier.insert(oldest.slot, oldest);
        }
    }
}

fn in_order<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|entry| entry.serial);
    Vec::from_iter(entries.iter().map(|entry| entry.json.as_str())).join(",")
}

fn to_json(value: &impl Serialize) -> String {
    // Only a map whose keys are not strings could fail, and there is none.
    serde_json::to_string(value).unwrap_or_default()
}
