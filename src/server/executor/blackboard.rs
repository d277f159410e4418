//! What a fresh tree finds on its blackboard: `blackboard.KEY` parameters, and lasting globals.

use foldhash::HashMap;
use rclrs::{OptionalParameter, ParameterValue};

use super::Runs;
use crate::{
    engine::Tree,
    ros::log::log_error,
    server::parameter::{note_change, note_new, to_value},
    value::Value,
};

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
            let name = format!("blackboard.{key}");
            let declared = (runs.ros().node())
                .declare_parameter(&*name)
                .description("Sets this key of the main tree, now and at the start of each run")
                .optional();
            match declared {
                Ok(parameter) => {
                    note_new(&name, parameter.get().as_ref());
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
    let (key, name) = (key.to_owned(), format!("blackboard.{key}"));
    let write = runs.loop_handle().poster(move |executor, runs, value| {
        executor.blackboard.globals.remove(&key);
        if let Some(tree) = runs.tree() {
            tree.set_if_mentioned(&key, value);
            runs.wake();
        }
    });
    parameter.on_change(move |value| {
        if let Some(value) = value {
            write(to_value(value));
            note_change(&name, value);
        }
    });
}
