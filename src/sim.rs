//! Unit tests for trees: scripted leaves, a virtual clock, and expectations.

mod choices;
mod driver;
mod expect;
mod journal;
mod logged;
mod optional_mapping;
mod outputs;
#[cfg(test)]
mod properties;
mod real_side;
mod report;
mod rules;
pub(crate) mod scenario;
mod scripted_leaf;
mod scripts;
mod select;
mod servers;
mod simulation;
mod stub;
mod substitutions;
mod timeline;
mod world;

pub(crate) use {
    choices::{Choices, Decision, ENDLESS},
    journal::Entry,
    outputs::overlaps,
    report::Report,
    rules::{History, Query, Rules, Transitions},
    scenario::Scenario,
    select::Leaves,
    servers::{Progress, Servers},
    simulation::{Simulation, check_keys},
    substitutions::Substitutions,
    timeline::brief,
    world::ScriptedWorld,
};
