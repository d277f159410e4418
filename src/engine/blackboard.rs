//! The entries of a tree and all its subtrees, in one table. Names become indices at load.

mod fields;
mod rules;
mod saved;
mod scope;
mod watches;

use std::sync::Arc;

use fields::FieldInput;
use foldhash::HashMap;
pub(crate) use rules::Setter;
use scope::Scope;
pub use scope::ScopeId;
pub(crate) use watches::Watch;
use watches::Watches;

use super::{Event, Written};
use crate::{
    script::Variable,
    value::{Type, Value},
};

/// The place of a blackboard entry or a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(u32);

impl Key {
    /// For a port that is not connected. It never has a value.
    pub(crate) const UNBOUND: Self = Self(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<Variable> for Key {
    #[inline]
    fn from(variable: Variable) -> Self {
        Self(variable.0)
    }
}

impl From<Key> for Variable {
    fn from(key: Key) -> Self {
        Self(key.0)
    }
}

struct Entry {
    value: Option<Value>,
    writes: u32,
    /// An entry can exist without a value, and `=` can only assign to one that exists.
    exists: bool,
    declared: Type,
    /// The type that the value first had, which `SetBlackboard` checks against a declaration.
    /// It is untyped for a value from outside the tree, which adapts to its use.
    origin: Type,
    scope: ScopeId,
    /// Where the name leads once this entry is removed: a subtree's constant can hide a key
    /// that `_autoremap` would reach.
    hidden: Key,
    /// A literal has none.
    name: Option<Arc<str>>,
    /// Whether it is mentioned as `@name`.
    is_global: bool,
    /// Whether a node compares its count of writes.
    is_watched: bool,
    /// Whether it is a literal that no port can write.
    is_constant: bool,
}

impl Entry {
    fn remove(&mut self) {
        (self.exists, self.value, self.writes) = (false, None, 0);
        (self.declared, self.origin) = (Type::Untyped, Type::Untyped);
    }
}

pub(crate) struct Blackboard {
    entries: Vec<Entry>,
    scopes: Vec<Scope>,
    field_inputs: HashMap<Key, FieldInput>,
    watches: Watches,
    enums: Arc<HashMap<String, f64>>,
}

impl Blackboard {
    /// Keys can be computed at tick time, so their number needs a bound of its own.
    pub const LIMIT: usize = 2_000_000;

    pub fn new(enums: Arc<HashMap<String, f64>>) -> Self {
        let mut blackboard = Self {
            entries: Vec::new(),
            scopes: vec![Scope::default()],
            field_inputs: HashMap::default(),
            watches: Watches::default(),
            enums,
        };
        blackboard.add(ScopeId::ROOT, None);
        blackboard
    }

    fn add(&mut self, scope: ScopeId, name: Option<Arc<str>>) -> Key {
        self.entries.push(Entry {
            value: None,
            writes: 0,
            exists: false,
            declared: Type::Untyped,
            origin: Type::Untyped,
            scope,
            hidden: Key::UNBOUND,
            is_global: false,
            is_watched: false,
            is_constant: false,
            name,
        });
        Key(self.entries.len() as u32 - 1)
    }

    /// A nameless entry, for a literal that its port can write.
    pub fn anonymous(&mut self, value: Value) -> Key {
        let (key, origin) = (self.add(ScopeId::ROOT, None), Type::of(&value));
        self.overwrite(key, value, origin);
        key
    }

    /// A nameless entry that is only read.
    pub fn constant(&mut self, value: Value) -> Key {
        let key = self.anonymous(value);
        self.entries[key.index()].is_constant = true;
        key
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= Self::LIMIT
    }

    pub fn shrink_to_fit(&mut self) {
        self.entries.shrink_to_fit();
        self.scopes.shrink_to_fit();
    }

    /// The entry that `key` stands for now.
    #[inline]
    pub(super) fn live(&self, mut key: Key) -> Key {
        loop {
            let entry = &self.entries[key.index()];
            if entry.exists || entry.hidden == Key::UNBOUND {
                return key;
            }
            key = entry.hidden;
        }
    }

    #[inline]
    fn entry(&self, key: Key) -> &Entry {
        &self.entries[self.live(key).index()]
    }

    #[inline]
    fn entry_mut(&mut self, key: Key) -> &mut Entry {
        let key = self.live(key);
        &mut self.entries[key.index()]
    }

    #[inline]
    pub fn value(&self, key: Key) -> Option<&Value> {
        self.stored(key).map(Value::plain)
    }

    /// Like [`Self::value`], but a list that a script is building is not copied to make it plain.
    #[inline]
    pub fn stored(&self, key: Key) -> Option<&Value> {
        self.entries[key.index()]
            .value
            .as_ref()
            .or_else(|| self.inherited_value(key))
    }

    pub fn exists(&self, key: Key) -> bool {
        self.entry(key).exists
    }

    /// How often the entry has been written, if it exists.
    pub fn writes(&self, key: Key) -> Option<u32> {
        let entry = self.entry(key);
        entry.exists.then_some(entry.writes)
    }

    pub fn declared(&self, key: Key) -> Type {
        self.entry(key).declared
    }

    pub fn origin(&self, key: Key) -> Type {
        self.entry(key).origin
    }

    /// The name in the scope that owns the entry. It is empty for a literal.
    pub fn name(&self, key: Key) -> &str {
        let entry = &self.entries[key.index()];
        let name = entry
            .name
            .as_ref()
            .or(self.entries[entry.hidden.index()].name.as_ref());
        name.map_or("", |name| name)
    }

    pub fn enum_value(&self, name: &str) -> Option<f64> {
        self.enums.get(name).copied()
    }

    /// Makes the entry exist, without a value. One that exists is left alone.
    pub fn create(&mut self, key: Key, declared: Type) {
        let entry = self.entry_mut(key);
        if !entry.exists {
            (entry.exists, entry.declared) = (true, declared);
        }
    }

    #[inline]
    pub fn overwrite(&mut self, key: Key, value: Value, origin: Type) {
        let entry = self.entry_mut(key);
        (entry.value, entry.origin, entry.exists) = (Some(value), origin, true);
        entry.writes = entry.writes.wrapping_add(1);
    }

    /// It is no write, so nothing is told of it.
    pub(super) fn share_if_equal(&mut self, key: Key, value: &Value) -> bool {
        match self.value(key) {
            Some(held) if held.is_same_copy(value) => true,
            Some(held) if held == value => {
                self.entry_mut(key)
                    .value
                    .iter_mut()
                    .for_each(|held| held.clone_from(value));
                true
            }
            _ => false,
        }
    }

    /// The scope and name of every entry, by [`Key::index`]. A literal has no name.
    pub fn names(&self) -> impl Iterator<Item = (ScopeId, Option<&Arc<str>>)> {
        self.entries
            .iter()
            .map(|entry| (entry.scope, entry.name.as_ref()))
    }

    /// The entries that are mentioned as `@name`.
    #[cfg(feature = "ros")]
    pub fn globals(&self) -> impl Iterator<Item = (&str, Option<&Value>)> {
        let globals = self.entries.iter().filter(|entry| entry.is_global);
        globals.filter_map(|entry| Some((entry.name.as_deref()?, entry.value.as_ref())))
    }

    /// The writes that would rebuild every entry that has a value.
    pub(super) fn as_events(&self) -> impl Iterator<Item = Event> {
        let keys = (0..self.entries.len() as u32).map(Key);
        keys.filter(|key| self.entries[key.index()].value.is_some())
            .filter_map(|key| self.as_event(key))
    }

    /// A literal has no name to be written by.
    pub(super) fn as_written(&self, key: Key) -> Option<Written> {
        let entry = &self.entries[key.index()];
        Some(Written {
            scope: entry.scope,
            name: entry.name.clone()?,
            value: entry.value.clone(),
            declared: entry.declared,
            origin: entry.origin,
        })
    }

    pub(super) fn as_event(&self, key: Key) -> Option<Event> {
        let Entry {
            scope, name, value, ..
        } = &self.entries[key.index()];
        Some(Event::Write {
            key,
            scope: *scope,
            name: name.clone()?,
            value: value.clone(),
        })
    }
}
