//! The past of one tree, bounded in size, from which any number of pages catch up.
//!
//! A reader holds only its place, so one that is slow costs no memory and delays nobody.

mod entry;
mod older;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use foldhash::HashMap;

use self::{
    entry::{Entry, Slot, Stamp, in_order, to_json},
    older::Older,
};
use super::{display_filter::DisplayFilter, note::Note};
use crate::record::{Line, Shape};
use crate::sort::sort_by_key;

pub(super) struct History {
    filter: DisplayFilter,
    shape: Option<Shape>,
    /// Its serial rises with every entry and every new tree.
    now: Stamp,
    /// A reader from before this serial has another tree.
    tree_serial: u64,
    /// The serial of the last entry that has left `recent`.
    forgotten: u64,
    older: Older,
    recent: VecDeque<Entry>,
    recent_bytes: usize,
    byte_limit: usize,
    /// The values that have changed since the timeline's last row. Only rows can be scrubbed to,
    /// so only the latest of each is kept.
    values: HashMap<Slot, (Note, Stamp)>,
}

impl History {
    pub fn new(byte_limit: usize) -> Self {
        Self {
            filter: DisplayFilter::default(),
            shape: None,
            now: Stamp::default(),
            tree_serial: 0,
            forgotten: 0,
            older: Older::default(),
            recent: VecDeque::new(),
            recent_bytes: 0,
            byte_limit,
            values: HashMap::default(),
        }
    }

    /// Tells whether the line changed anything but values.
    pub fn add(&mut self, line: &Line) -> bool {
        match line {
            // The runs of one tree share a timeline, so that a repeat does not hide a failure.
            Line::Tree { shape, .. } if self.shape.as_ref() == Some(shape) => {}
            Line::Tree { shape, .. } => {
                self.now.serial += 1;
                *self = Self {
                    filter: std::mem::take(&mut self.filter),
                    shape: Some(shape.clone()),
                    now: self.now,
                    tree_serial: self.now.serial,
                    ..Self::new(self.byte_limit)
                }
            }
            _ => self.now.time = line.time(),
        }
        let notes = self.filter.read(line);
        let has_changed = notes.iter().any(|it| !matches!(it, Note::Write { .. }));
        notes.into_iter().for_each(|note| self.keep(note));
        has_changed
    }

    /// A line of JSON that brings a reader from its place, if it has one, to the present.
    pub fn news(&self, place: &mut Option<u64>) -> String {
        let known = place.replace(self.now.serial);
        let known = known.filter(|&known| known >= self.tree_serial);
        let since = |serial| {
            let is_new = |stamp: &Stamp| stamp.serial > serial;
            let start = self.recent.partition_point(|entry| !is_new(&entry.stamp));
            let values = self.values.values().filter(|(_, stamp)| is_new(stamp));
            let values = Vec::from_iter(values.map(|(note, stamp)| Entry::new(note, *stamp)));
            in_order(self.recent.range(start..).chain(&values))
        };
        match known {
            Some(known) if known >= self.forgotten => {
                format!("{{\"changes\":[{}]}}\n", since(known))
            }
            _ => format!(
                "{{\"tree\":{},\"titles\":{},\"missed\":{},\"earlier\":[{}],\"changes\":[{}]}}\n",
                to_json(&self.shape),
                to_json(&self.shape.as_ref().map(Shape::titles)),
                known.is_some(),
                self.older.to_json(),
                since(0)
            ),
        }
    }

    #[cfg(feature = "viewer")]
    pub fn has_news(&self, place: Option<u64>) -> bool {
        place != Some(self.now.serial)
    }

    fn keep(&mut self, note: Note) {
        self.now.serial += 1;
        if let Note::Start { run, .. } = note {
            self.now.run = run;
        }
        let slot = Slot::of(&note);
        self.values.insert(slot, (note, self.now));
        if slot.is_row() {
            self.close_row();
        }
    }

    fn close_row(&mut self) {
        let notes = std::mem::take(&mut self.values).into_values();
        let mut row = Vec::from_iter(notes.map(|(note, stamp)| Entry::new(&note, stamp)));
        sort_by_key(&mut row, |entry| entry.stamp.serial);
        self.recent_bytes += row.iter().map(|entry| entry.json.len()).sum::<usize>();
        self.recent.extend(row);
        let half = self.byte_limit / 2;
        while self.recent_bytes + self.older.bytes().min(half) > self.byte_limit
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes -= oldest.json.len();
            self.forgotten = oldest.stamp.serial;
            self.older.add(oldest, half);
        }
    }
}
