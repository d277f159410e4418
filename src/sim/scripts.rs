//! The runs that a scenario gives its leaves.

use std::time::Duration;

use super::{
    scenario::{Run, Runs},
    world::ScriptedWorld,
};

/// What all the scripted leaves of a simulation share.
pub struct Scripts {
    /// The runs under each name in the scenario. The first ones are those that
    /// [`choices`](super::choices) has names for.
    pub runs: Vec<Runs>,
    /// The time between ticks.
    pub period: Duration,
    /// The script of a leaf that has been given none.
    pub usual: usize,
    pub world: ScriptedWorld,
}

impl Scripts {
    pub fn run(&self, (script, run): (usize, usize)) -> &Run {
        &self.runs[script].0[run]
    }
}
