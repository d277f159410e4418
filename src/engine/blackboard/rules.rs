//! BehaviorTree.CPP's rules for which value may replace which.

use super::{Blackboard, Key, ScopeId};
use crate::value::{LARGEST_EXACT, Type, Value};

/// Who writes through [`Blackboard::set`].
#[derive(Clone, Copy)]
pub(crate) struct Setter {
    /// The scope that the key was named in. For `@key` that is the root.
    scope: ScopeId,
    origin: Type,
    /// A loop knows the type of its items, while `SetBlackboard` passes on anything.
    is_loop: bool,
}

impl Setter {
    pub fn copy(scope: ScopeId, name: &str, origin: Type) -> Self {
        let scope = if name.starts_with('@') {
            ScopeId::ROOT
        } else {
            scope
        };
        Self {
            scope,
            origin,
            is_loop: false,
        }
    }

    pub fn of_loop(scope: ScopeId, name: &str, item: Type) -> Self {
        Self {
            is_loop: true,
            ..Self::copy(scope, name, item)
        }
    }

    pub fn with_origin(self, origin: Type) -> Self {
        Self { origin, ..self }
    }
}

impl Blackboard {
    /// The write of `SetBlackboard` and the loops.
    pub(in crate::engine) fn set(
        &mut self,
        key: Key,
        mut value: Value,
        setter: Setter,
    ) -> Result<(), String> {
        let entry = self.entry(key);
        let (exists, declared, mut origin) = (entry.exists, entry.declared, setter.origin);
        let is_local = exists && entry.scope == setter.scope;
        let is_loop_text = setter.is_loop && origin == Type::Text;
        if declared == Type::Untyped {
            if if exists {
                is_local && setter.is_loop
            } else {
                !is_loop_text
            } {
                self.entry_mut(key).declared = origin;
            }
        } else if origin != declared && (is_local || !is_loop_text) {
            let adapts = match setter.is_loop {
                true => is_local && declared != Type::Text,
                false => origin == Type::Untyped || value.as_str().is_some(),
            };
            if !adapts {
                let (name, declared, origin) = (self.name(key), declared.name(), origin.name());
                return Err(format!(
                    "`{name}` is declared as {declared}, and cannot take a value of type {origin}"
                ));
            }
            (value, origin) = (self.convert(key, &value, declared)?, declared);
        }
        self.overwrite(key, value, origin);
        Ok(())
    }

    /// Whether a script's string is read as a real when it is assigned here.
    pub(in crate::engine) fn holds_untyped_number(&self, key: Key) -> bool {
        let entry = self.entry(key);
        entry.value.as_ref().is_some_and(Value::is_number) && entry.declared == Type::Untyped
    }

    /// A script's assignment: an entry keeps the kind of value that it has.
    pub(in crate::engine) fn assign(
        &mut self,
        key: Key,
        mut value: Value,
        mut origin: Type,
    ) -> Result<(), String> {
        let entry = self.entry(key);
        let holds_text = matches!(entry.value, Some(Value::Text(_)));
        if value.as_str().is_some()
            && !holds_text
            && !matches!(entry.declared, Type::Untyped | Type::Text)
        {
            (value, origin) = (self.convert(key, &value, entry.declared)?, entry.declared);
        }
        let becomes_text = entry.declared == Type::Text && value.as_str().is_some();
        if let Some(held) = entry.value.as_ref().filter(|_| !becomes_text) {
            value = same_kind(held, &value, entry.origin == Type::Untyped).ok_or_else(|| {
                let (name, held, value) = (self.name(key), held.describe(), value.describe());
                let fix = if held.starts_with("the number") {
                    "; start it as a real, such as 0.0, if it is one"
                } else {
                    ""
                };
                format!("`{name}` holds {held} and keeps its kind, so it cannot take {value}{fix}")
            })?;
            origin = entry.origin;
        }
        self.overwrite(key, value, origin);
        Ok(())
    }

    /// The common case of [`Self::assign`]. In any other it does nothing and returns false.
    #[inline]
    pub(in crate::engine) fn replace_number(&mut self, key: Key, number: f64) -> bool {
        let entry = &mut self.entries[key.index()];
        match &mut entry.value {
            Some(Value::Real(real)) => *real = number,
            Some(Value::Int(int))
                if number as i64 as f64 == number && number.abs() <= LARGEST_EXACT as f64 =>
            {
                *int = number as i64;
            }
            _ => return false,
        }
        entry.writes = entry.writes.wrapping_add(1);
        true
    }

    fn convert(&self, key: Key, value: &Value, declared: Type) -> Result<Value, String> {
        declared.convert(value).map_err(|mismatch| {
            format!(
                "`{}` cannot take {}: {mismatch}",
                self.name(key),
                value.describe()
            )
        })
    }
}

/// `new` as the kind of value that `held` is. A `loose` integer, written as `2` where `2.0` may
/// have been meant, gives way to a real.
fn same_kind(held: &Value, new: &Value, loose: bool) -> Option<Value> {
    match (held, new) {
        (Value::Text(_), Value::Text(_)) => Some(new.clone()),
        (Value::Text(_), _) => None,
        (Value::Real(_), _) => new.as_f64().map(Value::Real),
        _ if held.is_number() => match (
            held,
            new.as_integer().and_then(|whole| i64::try_from(whole).ok()),
        ) {
            (Value::Bool(_), Some(whole @ (0 | 1))) => Some(Value::Bool(whole == 1)),
            (_, Some(whole)) => Some(Value::Int(whole)),
            (_, None) => Some(new.clone()).filter(|new| loose && new.is_number()),
        },
        _ => Some(new.clone()),
    }
}
