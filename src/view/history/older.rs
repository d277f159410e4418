//! The older part of a history: its failures and halts, each with the whole state of its moment,
//! and a count of what lay between them.

use std::{collections::VecDeque, mem::take};

use foldhash::HashMap;
use serde_json::json;

use super::entry::{Entry, Incident, Slot, Stamp, in_order};

/// About what the row that stands for a stretch takes.
const MARKER_BYTES: usize = 160;

#[derive(Default)]
pub(super) struct Older {
    /// Each incident, after the stretch that leads up to it.
    kept: VecDeque<(Stretch, Entry)>,
    kept_bytes: usize,
    /// What has come since the last of those.
    open: Stretch,
    /// The serials of two failures that are never left out.
    first_failure: Option<u64>,
    last_failure: Option<u64>,
}

/// Entries that were left out.
#[derive(Default)]
struct Stretch {
    /// What still holds of them.
    state: HashMap<Slot, Entry>,
    bytes: usize,
    /// Their first and last.
    span: Option<(Stamp, Stamp)>,
    rows: u64,
    failures: u64,
    halts: u64,
}

impl Older {
    pub fn bytes(&self) -> usize {
        self.kept_bytes
    }

    /// Past `byte_limit`, the oldest incidents are left out too.
    pub fn add(&mut self, entry: Entry, byte_limit: usize) {
        if entry.incident.is_none() {
            return self.open.add(entry);
        }
        if entry.incident == Some(Incident::Failure) {
            self.first_failure.get_or_insert(entry.stamp.serial);
            self.last_failure = Some(entry.stamp.serial);
        }
        self.kept_bytes += self.open.bytes + MARKER_BYTES + entry.json.len();
        self.kept.push_back((take(&mut self.open), entry));
        while self.kept_bytes > byte_limit && self.leave_one_out().is_some() {}
    }

    fn leave_one_out(&mut self) -> Option<()> {
        let precious = [self.first_failure, self.last_failure];
        let mut incidents = self.kept.iter().map(|(_, entry)| Some(entry.stamp.serial));
        let at = incidents.position(|serial| !precious.contains(&serial))?;
        let (mut stretch, incident) = self.kept.remove(at)?;
        self.kept_bytes -= stretch.bytes + MARKER_BYTES + incident.json.len();
        stretch.add(incident);
        match self.kept.get_mut(at) {
            Some((next, _)) => {
                self.kept_bytes -= next.bytes;
                *next = stretch.followed_by(take(next));
                self.kept_bytes += next.bytes;
            }
            None => self.open = stretch.followed_by(take(&mut self.open)),
        }
        Some(())
    }

    /// The items of a JSON list.
    pub fn to_json(&self) -> String {
        let kept = self.kept.iter().flat_map(|(stretch, incident)| {
            let [state, marker] = stretch.to_json();
            [state, marker, incident.json.to_string()]
        });
        let items = kept.chain(self.open.to_json());
        Vec::from_iter(items.filter(|item| !item.is_empty())).join(",")
    }
}

impl Stretch {
    fn add(&mut self, entry: Entry) {
        let first = self.span.map_or(entry.stamp, |(first, _)| first);
        self.span = Some((first, entry.stamp));
        self.rows += u64::from(entry.slot.is_row());
        self.failures += u64::from(entry.incident == Some(Incident::Failure));
        self.halts += u64::from(entry.incident == Some(Incident::Halt));
        if entry.slot == Slot::Start {
            self.forget_state();
        }
        self.hold(entry);
    }

    fn hold(&mut self, entry: Entry) {
        self.bytes += entry.json.len();
        let replaced = self.state.insert(entry.slot, entry);
        self.bytes -= replaced.map_or(0, |old| old.json.len());
    }

    fn forget_state(&mut self) {
        self.state.clear();
        self.bytes = 0;
    }

    fn followed_by(mut self, later: Self) -> Self {
        if let (Some((_, last)), Some((_, later_last))) = (&mut self.span, later.span) {
            *last = later_last;
        }
        self.rows += later.rows;
        self.failures += later.failures;
        self.halts += later.halts;
        if later.state.contains_key(&Slot::Start) {
            self.forget_state();
        }
        later.state.into_values().for_each(|entry| self.hold(entry));
        self
    }

    /// Its state, and the row that tells of it.
    fn to_json(&self) -> [String; 2] {
        let marker = self.span.filter(|_| self.rows > 0).map(|(first, last)| {
            json!({
                "is": "omitted", "rows": self.rows, "failures": self.failures, "halts": self.halts,
                "first": first.serial, "from": first.time, "from_run": first.run,
                "serial": last.serial, "time": last.time, "run": last.run,
            })
            .to_string()
        });
        [in_order(self.state.values()), marker.unwrap_or_default()]
    }
}
