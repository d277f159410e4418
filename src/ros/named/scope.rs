//! The values that one node's scripts see. They reach the blackboard only after a script has run.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;

use super::definition::{Code, Definition, FieldSource, Holds};
use super::installed::Installed;
use crate::engine::{Direction, Saveable, StateVisitor};
use crate::script::{Environment, Variable};
use crate::source::Diagnostic;
use crate::value::Value;

struct Nothing;

/// What `none` stands for: no value, so that a field keeps its default.
pub(super) fn none() -> Value {
    Value::Opaque(Arc::new(Nothing))
}

fn is_none(value: &Value) -> bool {
    matches!(value, Value::Opaque(inner) if inner.is::<Nothing>())
}

pub(super) struct Scope<D> {
    definition: D,
    values: Vec<Option<Value>>,
    /// The outputs and keys that have been assigned to, and are yet to be written.
    pub assigned: Vec<usize>,
    /// Goes up when something changes that the expressions of fields and settings can read.
    pub revision: u64,
    /// What `now()` gives.
    pub now: f64,
    /// Whether the error at hand is that of reading an optional input that has no value.
    met_unset_input: Cell<bool>,
}

impl<D: Deref<Target = Definition>> Scope<D> {
    pub(super) fn new(definition: D, values: Vec<Option<Value>>) -> Self {
        let assigned = Vec::with_capacity(values.len());
        Self {
            definition,
            values,
            assigned,
            revision: 1,
            now: 0.0,
            met_unset_input: Cell::new(false),
        }
    }

    pub(super) fn get(&self, slot: usize) -> Option<&Value> {
        self.values[slot].as_ref()
    }

    pub(super) fn set(&mut self, slot: usize, value: Option<Value>) {
        let is_for_expressions = match &self.definition.slots[slot].holds {
            Holds::Port(port) => port.direction != Direction::Output,
            Holds::Received | Holds::Reason => false,
            _ => true,
        };
        self.revision += u64::from(is_for_expressions && self.values[slot] != value);
        self.values[slot] = value;
    }

    /// The value of a field or a setting. It has none if it reads an optional input that has none.
    pub(super) fn evaluate(&mut self, code: &Code) -> Result<Option<Value>, String> {
        self.met_unset_input.set(false);
        match code.script.evaluate(self) {
            Ok(value) => Ok(Some(value).filter(|value| !is_none(value))),
            Err(_) if self.met_unset_input.get() => Ok(None),
            Err(why) => Err(why),
        }
    }
}

impl<D: Deref<Target = Definition>> Saveable for Scope<D> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        for (slot, value) in self.definition.slots.iter().zip(&mut self.values) {
            if matches!(
                slot.holds,
                Holds::Port(_) | Holds::Memory(_) | Holds::Received | Holds::Reason | Holds::Key
            ) {
                value.visit_state(visitor);
            }
        }
    }
}

impl Scope<&Definition> {
    /// Works out the fields and settings that depend only on constants and on the slots for which
    /// `is_known` holds. Each problem comes with such a slot, if the expression reads one.
    pub(super) fn try_expressions(
        &mut self,
        installed: &Installed,
        is_known: impl Fn(usize) -> bool,
    ) -> Vec<(Diagnostic, Option<usize>)> {
        let definition = self.definition;
        let mut problems = Vec::new();
        let mut attempt = |code: &Code, fits: &dyn Fn(&Value) -> Result<(), String>| {
            let mut reads = code.script.reads().map(|variable| variable.0 as usize);
            let is_constant = |slot: usize| {
                matches!(
                    definition.slots[slot].holds,
                    Holds::Fixed(_) | Holds::Constant(_)
                ) && installed.values[slot].is_some()
            };
            if code.script.calls_now() || !reads.all(|slot| is_known(slot) || is_constant(slot)) {
                return;
            }
            if let Err(why) = self
                .evaluate(code)
                .and_then(|value| value.as_ref().map_or(Ok(()), fits))
            {
                let problem = Diagnostic::error(
                    "bad-literal",
                    format!("the value does not fit `{}`", code.key),
                );
                let mut reads = code.script.reads().map(|variable| variable.0 as usize);
                problems.push((
                    problem.at(code.at.clone()).help(why),
                    reads.find(|&slot| is_known(slot)),
                ));
            }
        };
        for (field, route) in definition.fields.iter().zip(&installed.routes) {
            if let FieldSource::Code(code) = &field.source {
                attempt(code, &|value| {
                    route
                        .conform(value)
                        .map(drop)
                        .map_err(|why| why.to_string())
                });
            }
        }
        for (setting, code) in &definition.settings {
            attempt(code, &|value| setting.check(value));
        }
        problems
    }
}

impl<D: Deref<Target = Definition>> Environment for Scope<D> {
    fn value(&self, variable: Variable) -> Option<&Value> {
        self.get(variable.0 as usize)
    }

    /// The evaluator only asks for a name to put it in an error.
    fn name(&self, variable: Variable) -> &str {
        let slot = self.definition.slot(variable);
        let is_optional = matches!(&slot.holds, Holds::Port(port) if port.is_optional);
        self.met_unset_input
            .set(is_optional && self.value(variable).is_none());
        &slot.name
    }

    fn now(&self) -> f64 {
        self.now
    }

    fn assign(
        &mut self,
        variable: Variable,
        value: Value,
        _: Option<Variable>,
    ) -> Result<(), String> {
        let (index, slot) = (variable.0 as usize, self.definition.slot(variable));
        let value = match &slot.holds {
            _ if is_none(&value) => {
                return Err(format!("`none` cannot be stored in `{}`", slot.name));
            }
            Holds::Port(port) => port
                .port_type
                .convert(value.plain())
                .map_err(|why| format!("port `{}`: {why}", port.name))?,
            _ => value,
        };
        if !matches!(slot.holds, Holds::Memory(_)) && !self.assigned.contains(&index) {
            self.assigned.push(index);
        }
        self.set(index, Some(value));
        Ok(())
    }
}
