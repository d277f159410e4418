//! What a fresh tree finds on its blackboard: `blackboard.KEY` parameters, and lasting globals.

use foldhash::HashMap;
use rclrs::{OptionalParameter, ParameterValue, log_error};

use super::Runs;
use crate::{engine::Tree, value::Value};

#[derive(Default)]
pub(super) struct BlackboardParameters {
    /// By key. rclrs cannot list overrides, so a parameter exists once a tree has mentioned its key.
    parameters: HashMap<String, OptionalParameter<ParameterValue>>,
    /// What `ExecuteTree` goals left under `{@key}`, for later goals.
    globals: HashMap<String, Value>,
}

impl BlackboardParameters {
    pub fn declare_keys_of(&mut self, tree: &Tree, runs: &Runs) {
        for (key, _) in tree.entries() {
            if self.parameters.contains_key(key) {
                continue;
            }
            let declared = (runs.ros().node())
                .declare_parameter(format!("blackboard.{key}"))
                .description("Sets this key of the main tree, now and at the start of each run")
                .optional();
            match declared {
                Ok(parameter) => {
                    follow(&parameter, key, runs);
                    self.parameters.insert(key.into(), parameter);
                }
                Err(error) => log_error!(runs.logger(), "cannot declare {key:?}: {error}"),
            }
        }
    }

    pub fn fill(&self, tree: &mut Tree) {
        for (key, parameter) in &self.parameters {
            if let Some(value) = parameter.get() {
                tree.set_if_mentioned(key, to_value(&value));
            }
        }
    }

    pub fn keep_globals_of(&mut self, tree: &Tree) {
        for (key, value) in tree.globals() {
            match value {
                Some(value) => self.globals.insert(key.into(), value.clone()),
                None => self.globals.remove(key),
            };
        }
    }

    pub fn restore_globals(&self, tree: &mut Tree) {
        let kept = |(key, _): (&str, _)| self.globals.get_key_value(key);
        for (key, value) in tree.globals().filter_map(kept).collect::<Vec<_>>() {
            tree.set_if_mentioned(key, value.clone());
        }
    }
}

fn follow(parameter: &OptionalParameter<ParameterValue>, key: &str, runs: &Runs) {
    let key = key.to_owned();
    let write = runs.loop_handle().poster(move |executor, runs, value| {
        executor.blackboard.globals.remove(&key);
        if let Some(tree) = runs.tree() {
            tree.set_if_mentioned(&key, value);
            runs.wake();
        }
    });
    parameter.on_change(move |value| value.map(to_value).into_iter().for_each(&write));
}

fn to_value(parameter: &ParameterValue) -> Value {
    fn list<T: Clone>(items: &[T], convert: fn(T) -> Value) -> Value {
        Value::List(items.iter().cloned().map(convert).collect())
    }
    match parameter {
        ParameterValue::Bool(flag) => Value::Bool(*flag),
        ParameterValue::Integer(number) => Value::Int(*number),
        ParameterValue::Double(number) => Value::Real(*number),
        ParameterValue::String(text) => Value::Text(text.clone()),
        ParameterValue::ByteArray(bytes) => Value::Bytes(bytes.clone()),
        ParameterValue::BoolArray(flags) => list(flags, Value::Bool),
        ParameterValue::IntegerArray(numbers) => list(numbers, Value::Int),
        ParameterValue::DoubleArray(numbers) => list(numbers, Value::Real),
        ParameterValue::StringArray(texts) => list(texts, Value::Text),
    }
}
