//! Tells a node whether a key has been written since it last looked.
//!
//! Counts of writes would make every lap of a loop a new state, so a snapshot only has whether the
//! node's differs from the entry's.

use std::sync::Arc;

use foldhash::HashSet;

use super::{Blackboard, Key};
use crate::engine::{Cx, Saveable, StateVisitor};

/// One node's watch over one key.
pub(crate) struct Watch {
    key: Key,
    /// Among [`Watches::keys`].
    place: usize,
    writes_seen: u32,
}

#[derive(Default)]
pub(super) struct Watches {
    keys: Vec<Key>,
    /// The names of the entries that a node may remove. `None` stands for all.
    removable: HashSet<Option<Arc<str>>>,
}

impl Watch {
    /// Whether the key has been written since the last call.
    pub fn was_written(&mut self, cx: &Cx) -> bool {
        let writes = cx.blackboard().writes(self.key);
        writes.is_some_and(|writes| std::mem::replace(&mut self.writes_seen, writes) != writes)
    }
}

impl Saveable for Watch {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Some(&writes) = visitor.unsaved_writes.get(self.place) else {
            return self.writes_seen.visit_state(visitor);
        };
        let mut is_behind = self.writes_seen != writes;
        is_behind.visit_state(visitor);
        if visitor.is_restoring() {
            self.writes_seen = writes.wrapping_sub(is_behind.into());
        }
    }
}

impl Blackboard {
    pub fn watch(&mut self, key: Key) -> Watch {
        for key in Vec::from_iter(self.meanings(key)) {
            self.entries[key.index()].is_watched = true;
        }
        self.watches.keys.push(key);
        Watch {
            key,
            place: self.watches.keys.len() - 1,
            writes_seen: 0,
        }
    }

    /// Says that a node may remove the entry of that name, or else any entry.
    pub fn expect_removal(&mut self, name: Option<&str>) {
        self.watches.removable.insert(name.map(Into::into));
    }

    pub fn is_watched(&self, key: Key) -> bool {
        self.entry(key).is_watched
    }

    /// The entries that `key` can stand for.
    fn meanings(&self, key: Key) -> impl Iterator<Item = Key> {
        let hidden = |key: &Key| Some(self.entries[key.index()].hidden);
        std::iter::successors(Some(key), hidden).take_while(|&key| key != Key::UNBOUND)
    }

    /// A removed entry counts from 0 again, as in BehaviorTree.CPP, and can then meet an old count.
    fn counts_matter(&self) -> bool {
        let Watches { keys, removable } = &self.watches;
        let mut watched = keys.iter().flat_map(|&key| self.meanings(key));
        removable.contains(&None)
            || watched.any(|key| removable.contains(&self.entries[key.index()].name))
    }

    /// A watched key whose count of writes is part of a snapshot, and is above `most`.
    pub fn counted_beyond(&self, most: u32) -> Option<&str> {
        let mut keys = self.watches.keys.iter();
        let key = keys.find(|&&key| self.entry(key).writes > most)?;
        self.counts_matter().then(|| self.name(*key))
    }

    /// After a restart, a host may remove any.
    pub(super) fn must_save_writes(&self, visitor: &StateVisitor) -> bool {
        visitor.is_for_restart() || self.counts_matter()
    }

    /// For each watch, the count that it compares its own with.
    pub(super) fn watched_writes(&self) -> Vec<u32> {
        let keys = self.watches.keys.iter();
        keys.map(|&key| self.entry(key).writes).collect()
    }
}
