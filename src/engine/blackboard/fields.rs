//! Inputs that name a field of a key, such as `{order.items}`.
//!
//! Each has an entry that never exists itself, and hides the key of that whole name. So it is that
//! key in every way, except that while the key has no value, reading it gives the field.

use super::{Blackboard, Key, ScopeId};
use crate::value::{FieldPath, Value};

pub(crate) struct FieldInput {
    /// The key that has the whole name, dots and all.
    pub namesake: Key,
    /// The key that holds the message or the list.
    pub holder: Key,
    pub path: FieldPath,
}

impl Blackboard {
    /// Like [`Self::resolve`], for a name that is read.
    pub fn resolve_input(&mut self, scope: ScopeId, name: &str) -> Key {
        let namesake = self.resolve(scope, name);
        let split = name
            .find(['.', '['])
            .filter(|&at| at > 0 && self.field_input(namesake).is_none());
        let Some((at, path)) = split.and_then(|at| Some((at, FieldPath::parse(&name[at..])?)))
        else {
            return namesake;
        };
        let holder = self.resolve(scope, &name[..at]);
        let key = self.add(ScopeId::ROOT, None);
        let entry = &mut self.entries[key.index()];
        (entry.hidden, entry.is_constant) = (namesake, true);
        let input = FieldInput {
            namesake,
            holder,
            path,
        };
        self.field_inputs.insert(key, input);
        key
    }

    /// The key that has the name which `key` goes by.
    pub fn named(&self, key: Key) -> Key {
        self.field_input(key).map_or(key, |input| input.namesake)
    }

    pub fn field_input(&self, key: Key) -> Option<&FieldInput> {
        self.field_inputs.get(&key)
    }

    /// The value of an entry that has none of its own.
    #[cold]
    pub(super) fn inherited_value(&self, key: Key) -> Option<&Value> {
        let entry = &self.entries[key.index()];
        if entry.exists || entry.hidden == Key::UNBOUND {
            return None;
        }
        self.stored(entry.hidden).or_else(|| {
            let input = self.field_input(key)?;
            input.path.get_in_place(self.stored(input.holder)?)
        })
    }

    /// Why a key has no value, as the end of "port `goal` reads ...", unless it has no name.
    #[cold]
    pub fn explain_missing(&self, key: Key) -> Option<String> {
        let name = Some(self.name(key)).filter(|name| !name.is_empty())?;
        let miss = |input: &FieldInput| Some(input.path.explain_miss(self.stored(input.holder)?));
        Some(match self.field_input(key).and_then(miss) {
            Some(why) => format!("`{name}`, but {why}"),
            None => format!("`{name}` before anything has written it"),
        })
    }
}
