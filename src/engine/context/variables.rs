//! The blackboard as scripts see it.

use std::time::Duration;

use super::Cx;
use crate::{
    engine::{Key, ScopeId, Stop},
    script::{Dialect, Environment, Script, Variable, text_as_number},
    value::{Type, Value},
};

impl Cx {
    /// The outside clock's reading for this tick, or else the tree's own time.
    pub(crate) fn clock(&self) -> Duration {
        self.clock.unwrap_or(self.now())
    }

    /// Parses a script whose text is only known at tick time.
    pub(crate) fn parse_script(&mut self, scope: ScopeId, text: &str) -> Result<Script, Stop> {
        self.check_room()?;
        Script::parse(text, Dialect::Tree, &mut |name| {
            self.blackboard.variable(scope, name)
        })
        .map_err(|error| Stop::fault(format!("{}; {}", error.message, error.help)))
    }
}

impl Environment for Cx {
    #[inline]
    fn value(&self, variable: Variable) -> Option<&Value> {
        self.blackboard.stored(variable.into())
    }

    fn exists(&self, variable: Variable) -> bool {
        self.blackboard.exists(variable.into())
    }

    fn name(&self, variable: Variable) -> &str {
        self.blackboard.name(variable.into())
    }

    fn enum_value(&self, name: &str) -> Option<f64> {
        self.blackboard.enum_value(name)
    }

    fn now(&self) -> f64 {
        self.clock().as_secs_f64()
    }

    fn create(&mut self, variable: Variable) {
        self.blackboard.create(variable.into(), Type::Untyped);
    }

    fn assign(
        &mut self,
        variable: Variable,
        mut value: Value,
        copied_from: Option<Variable>,
    ) -> Result<(), String> {
        let key = Key::from(variable);
        if let Value::Text(text) = &value
            && self.blackboard.holds_untyped_number(key)
        {
            value = Value::Real(text_as_number(text, self)?);
            self.write_as(key, value, Type::Real);
            return Ok(());
        }
        let origin = copied_from.map_or(Type::of(&value), |source| {
            self.blackboard.origin(source.into())
        });
        self.before_write(key);
        self.blackboard.assign(key, value, origin)?;
        self.note_write(key);
        Ok(())
    }

    #[inline]
    fn replace_number(&mut self, variable: Variable, number: f64) -> bool {
        self.before_write(variable.into());
        let replaced = self.blackboard.replace_number(variable.into(), number);
        if replaced {
            self.note_write(variable.into());
        }
        replaced
    }
}
