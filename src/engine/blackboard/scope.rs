//! From a name in a subtree to the entry that it means.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Blackboard, Key};
use crate::{
    script::Variable,
    value::{Type, Value},
};

/// The blackboard of the main tree, or of one call of a subtree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ScopeId(pub(crate) u32);

impl ScopeId {
    /// That of the main tree.
    pub const ROOT: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(super) struct Scope {
    /// Its own entries, and the names that are remapped.
    names: HashMap<Arc<str>, Key>,
    /// Where other names are looked up, with `_autoremap`.
    inherits_from: Option<ScopeId>,
    caller: ScopeId,
}

/// How a scope is tied to the others.
pub(crate) struct ScopeLinks<'a> {
    /// The root is its own caller.
    pub caller: ScopeId,
    pub inherits: bool,
    /// The names that do not simply mean an entry of this scope by that name.
    pub remapped: Vec<(&'a Arc<str>, Key)>,
}

impl Blackboard {
    pub fn add_scope(&mut self, caller: ScopeId, inherits: bool) -> ScopeId {
        self.scopes.push(Scope {
            names: HashMap::default(),
            inherits_from: inherits.then_some(caller),
            caller,
        });
        ScopeId(self.scopes.len() as u32 - 1)
    }

    /// Every scope with its links, in order.
    pub fn scopes(&self) -> impl Iterator<Item = (ScopeId, ScopeLinks<'_>)> {
        (0..).map(ScopeId).zip(&self.scopes).map(|(id, scope)| {
            let names = scope.names.iter().map(|(name, key)| (name, *key));
            let remapped = names.filter(|(name, key)| self.place(*key) != (id, Some(*name)));
            let links = ScopeLinks {
                caller: scope.caller,
                inherits: scope.inherits_from.is_some(),
                remapped: remapped.collect(),
            };
            (id, links)
        })
    }

    /// The scope at a [`ScopeId::index`].
    pub fn scope_at(&self, index: u32) -> Option<ScopeId> {
        Some(ScopeId(index)).filter(|scope| scope.index() < self.scopes.len())
    }

    /// The scope that owns an entry, and its name there. A literal has no name.
    pub fn place(&self, key: Key) -> (ScopeId, Option<&Arc<str>>) {
        let entry = &self.entries[key.index()];
        (entry.scope, entry.name.as_ref())
    }

    /// The keys from the [`Key::index`] `first` on. New keys come last.
    pub fn keys_from(&self, first: usize) -> impl Iterator<Item = Key> + use<> {
        (first as u32..self.entries.len() as u32).map(Key)
    }

    /// Makes `name` in `scope` mean `key`.
    pub fn remap(&mut self, scope: ScopeId, name: &str, key: Key) {
        self.scopes[scope.index()].names.insert(name.into(), key);
    }

    /// Gives `scope` an entry of its own.
    pub fn add_constant(
        &mut self,
        scope: ScopeId,
        name: &str,
        value: Value,
        declared: Type,
    ) -> Key {
        let inherits_from = self.scopes[scope.index()].inherits_from;
        let hidden = inherits_from.map_or(Key::UNBOUND, |parent| self.resolve(parent, name));
        let key = self.add_named(scope, name);
        self.create(key, declared);
        self.overwrite(
            key,
            value,
            if declared == Type::Untyped {
                Type::Text
            } else {
                declared
            },
        );
        self.entries[key.index()].hidden = hidden;
        key
    }

    fn add_named(&mut self, scope: ScopeId, name: &str) -> Key {
        let name: Arc<str> = name.into();
        let key = self.add(scope, Some(name.clone()));
        self.scopes[scope.index()].names.insert(name, key);
        key
    }

    /// The key, or else the scope and name where the route ends.
    fn route<'a>(&self, scope: ScopeId, name: &'a str) -> Result<Key, (ScopeId, &'a str)> {
        let (mut scope, name) = match name.starts_with('@') {
            true => (ScopeId::ROOT, name.trim_start_matches('@')),
            false => (scope, name),
        };
        loop {
            let here = &self.scopes[scope.index()];
            match (here.names.get(name), here.inherits_from) {
                (Some(&key), _) => return Ok(key),
                (None, Some(parent)) if !name.starts_with('_') => scope = parent,
                (None, _) => return Err((scope, name)),
            }
        }
    }

    /// The key of a name that has been mentioned before.
    pub fn find(&self, scope: ScopeId, name: &str) -> Option<Key> {
        self.route(scope, name).ok()
    }

    /// The key that `name` means in `scope`. Its entry need not exist.
    pub fn resolve(&mut self, scope: ScopeId, name: &str) -> Key {
        let key = self
            .route(scope, name)
            .unwrap_or_else(|(scope, name)| self.add_named(scope, name));
        self.entries[key.index()].is_global |= name.starts_with('@');
        key
    }

    /// What `name` means in a script, where an enum's name comes first.
    pub fn variable(&mut self, scope: ScopeId, name: &str) -> Variable {
        match self.enum_value(name) {
            Some(number) => self.constant(Value::Real(number)).into(),
            None => self.resolve(scope, name).into(),
        }
    }

    /// Removes an entry that `scope` itself owns.
    pub(in crate::engine) fn remove(&mut self, scope: ScopeId, name: &str) -> Option<Key> {
        let key = *self.scopes[scope.index()].names.get(name)?;
        let entry = Some(&mut self.entries[key.index()]).filter(|entry| entry.scope == scope)?;
        entry.remove();
        Some(key)
    }
}
