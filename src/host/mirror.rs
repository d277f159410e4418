//! Keeps a host's copy of the blackboard up to date, in both directions.

use std::{borrow::Cow, mem::discriminant, sync::Arc};

use super::{
    frame::{Change, Malformed, Reader, Writer, record},
    process::Changes,
};
use crate::{
    engine::{Blackboard, Cx, Key, ScopeId},
    value::{PortValue, Type, Value},
};

/// What the host knows of each entry.
pub struct Mirror {
    /// By [`Key::index`].
    seen: Vec<Seen>,
    /// The keys that some name leads to, if the host wants them all.
    named: Option<Vec<Key>>,
}

#[derive(Default)]
struct Seen {
    writes: Option<u32>,
    value: Option<Value>,
}

impl Mirror {
    pub fn new(has_all_keys: bool) -> Self {
        Self {
            seen: Vec::new(),
            named: has_all_keys.then(Vec::new),
        }
    }

    fn add_new_keys(&mut self, blackboard: &Blackboard) {
        if let Some(named) = self.named.as_mut().filter(|_| self.seen.is_empty()) {
            let remapped = blackboard.scopes().flat_map(|(_, links)| links.remapped);
            let keys = remapped.map(|(_, key)| key);
            named.extend(keys.filter(|key| blackboard.field_input(*key).is_some()));
        }
        for key in blackboard.keys_from(self.seen.len()) {
            self.seen.push(Seen::default());
            if let (Some(named), (_, Some(_))) = (&mut self.named, blackboard.place(key)) {
                named.push(key);
            }
        }
    }
}

impl Seen {
    fn update(&mut self, key: Key, blackboard: &Blackboard) -> Option<Change> {
        let (writes, value) = (blackboard.writes(key), blackboard.value(key));
        let was_written = std::mem::replace(&mut self.writes, writes) != writes;
        let change = match (&self.value, value) {
            (None, None) => return None,
            (Some(_), None) => Some(Change::Unset),
            (Some(old), Some(new)) if is_same(old, new) => was_written.then_some(Change::Rewritten),
            (_, Some(new)) => Some(Change::Set(new.clone())),
        };
        // An equal copy is kept too, so that the next comparison is one of pointers.
        self.value = value.cloned();
        change
    }
}

fn is_same(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Text(old), Value::Text(new)) if Arc::ptr_eq(old, new) => true,
        _ => discriminant(old) == discriminant(new) && old == new,
    }
}

/// A mirror, while a node that has these keys on its ports is being called.
pub struct Mirroring<'a> {
    pub mirror: &'a mut Mirror,
    pub port_keys: &'a [Key],
    pub cx: &'a mut Cx,
}

impl Changes for Mirroring<'_> {
    fn write(&mut self, frame: &mut Writer) {
        let blackboard = self.cx.blackboard();
        self.mirror.add_new_keys(blackboard);
        let Mirror { seen, named } = self.mirror;
        for &key in named.iter().flatten().chain(self.port_keys) {
            if let Some(change) = seen[key.index()].update(key, blackboard) {
                let (scope, name) = place(key, blackboard);
                frame.change(scope, &name, &change);
            }
        }
    }

    fn read(&mut self, frame: &mut Reader) -> Result<(), Malformed> {
        let Self { mirror, cx, .. } = self;
        while let Some((scope, name, change)) = frame.change()? {
            let scope = cx.blackboard().scope_at(scope).ok_or(Malformed)?;
            let key = match nameless_key(scope, name, cx.blackboard()) {
                Some(key) => key,
                None => cx.resolve(scope, name).map_err(|_| Malformed)?,
            };
            mirror.add_new_keys(cx.blackboard());
            let seen = &mut mirror.seen[key.index()];
            match change {
                Change::Unset => seen.value = None,
                Change::Rewritten => {}
                Change::Set(value) => seen.value = Some(value),
            }
            match &seen.value {
                Some(value) => cx.write_as(key, value.clone(), origin(key, value, cx.blackboard())),
                None => cx.unset(scope, name),
            }
            seen.writes = cx.blackboard().writes(key);
        }
        Ok(())
    }
}

/// The wire has one width of integer, so the key's own type says more than the value's.
fn origin(key: Key, value: &Value, blackboard: &Blackboard) -> Type {
    match (blackboard.declared(key), Type::of(value)) {
        (Type::Int, Type::Int64) => Type::Int,
        (Type::Untyped, Type::Int64) => Type::Untyped,
        (_, own) => own,
    }
}

/// The scope and name by which a host knows an entry. A dotted name such as `order.items` has two
/// entries: the key of that whole name, and a nameless one that may also stand for the field.
fn place(key: Key, blackboard: &Blackboard) -> (usize, Cow<'_, str>) {
    let (scope, name) = blackboard.place(key);
    let made_up = || format!("{}#{}", blackboard.name(key), key.index()).into();
    let name = name.map_or_else(made_up, |it| Cow::from(&**it));
    (scope.index(), name)
}

/// The entry for which [`place`] made this name up, if it did.
fn nameless_key(scope: ScopeId, name: &str, blackboard: &Blackboard) -> Option<Key> {
    let index: u32 = name.rsplit_once('#')?.1.parse().ok()?;
    let key = blackboard.keys_from(index as usize).next()?;
    (place(key, blackboard) == (scope.index(), name.into())).then_some(key)
}

pub fn place_as_value(key: Key, blackboard: &Blackboard) -> Value {
    let (scope, name) = place(key, blackboard);
    Value::List([scope.into_value(), (*name).into()].into())
}

/// How the blackboards of subtrees are tied together.
pub fn scopes_as_value(blackboard: &Blackboard) -> Value {
    let scopes = blackboard.scopes().map(|(_, links)| {
        let remapped = links.remapped.iter().map(|(name, key)| {
            let name = Value::Text(Arc::clone(name));
            record([("name", name), ("key", place_as_value(*key, blackboard))])
        });
        record([
            ("caller", links.caller.index().into_value()),
            ("inherits", Value::Bool(links.inherits)),
            ("remapped", Value::List(remapped.collect())),
        ])
    });
    Value::List(scopes.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_crosses_only_when_it_has_changed() {
        let mut blackboard = Blackboard::new(Arc::default());
        let (key, mut seen) = (blackboard.resolve(ScopeId::ROOT, "path"), Seen::default());
        let path = |last| Value::List([Value::Int(0), Value::Int(last)].into());
        let mut after = |written: Option<Value>| {
            if let Some(value) = written {
                blackboard.overwrite(key, value, Type::Untyped);
            }
            seen.update(key, &blackboard)
        };
        assert_eq!(after(None), None);
        assert_eq!(after(Some(path(1))), Some(Change::Set(path(1))));
        assert_eq!(after(None), None);
        assert_eq!(after(Some(path(1))), Some(Change::Rewritten));
        assert_eq!(after(Some(path(2))), Some(Change::Set(path(2))));
    }
}
