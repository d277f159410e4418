//! The blackboard's part of a snapshot.

use std::sync::Arc;

use super::{Blackboard, Entry, Key, ScopeId};
use crate::{
    engine::{Omission, Saveable, StateVisitor},
    sort::sort,
    value::Type,
};

const TYPES: [Type; 6] = [
    Type::Untyped,
    Type::Bool,
    Type::Int,
    Type::Int64,
    Type::Real,
    Type::Text,
];

impl Saveable for Entry {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            value,
            exists,
            declared,
            origin,
            is_global,
            writes: _,
            is_watched: _,
            is_constant: _,
            scope: _,
            hidden: _,
            name: _,
        } = self;
        exists.visit_state(visitor);
        is_global.visit_state(visitor);
        value.visit_state(visitor);
        visitor.one_of(declared, &TYPES);
        visitor.one_of(origin, &TYPES);
    }
}

impl Blackboard {
    /// Visits every entry that can change. The error is the key at which that went wrong.
    pub(in crate::engine) fn visit_state(
        &mut self,
        keys_at_load: usize,
        visitor: &mut StateVisitor,
    ) -> Result<(), Key> {
        let saves_writes = self.must_save_writes(visitor);
        let loaded = (0..keys_at_load as u32).map(Key);
        for key in loaded.chain(self.visit_later_names(keys_at_load, visitor)) {
            let entry = &mut self.entries[key.index()];
            if !entry.is_constant {
                visitor.if_possible(Omission::Key(key), |it| {
                    entry.visit_state(it);
                    if saves_writes && entry.is_watched {
                        entry.writes.visit_state(it);
                    }
                });
            }
            if visitor.has_failed {
                return Err(key);
            }
        }
        if !saves_writes {
            visitor.unsaved_writes = self.watched_writes();
        }
        Ok(())
    }

    /// Keys that were made since the load go by their names, as their places depend on the order of
    /// their making.
    fn visit_later_names(&mut self, keys_at_load: usize, visitor: &mut StateVisitor) -> Vec<Key> {
        let later = self.entries[keys_at_load..].iter_mut();
        let mut names: Vec<(usize, Arc<str>)> = Vec::new();
        for entry in later.filter(|entry| entry.exists) {
            if let Some(name) = entry.name.clone() {
                names.push((entry.scope.index(), name));
                if visitor.is_restoring() {
                    entry.remove();
                }
            }
        }
        sort(&mut names);
        names.visit_state(visitor);
        let scopes = self.scopes.len();
        let known = names.iter().filter(|(scope, _)| *scope < scopes);
        known
            .map(|(scope, name)| self.resolve(ScopeId(*scope as u32), name))
            .collect()
    }
}
