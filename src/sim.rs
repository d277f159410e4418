//! Unit tests for trees: scripted leaves, a virtual clock, and expectations.

mod choices;
mod driver;
mod expect;
mod inputs;
mod journal;
mod latitude;
mod logged;
mod optional_mapping;
mod outputs;
#[cfg(test)]
pub(crate) mod properties;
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
mod unscripted;
mod world;

pub(crate) use {
    choices::{Choices, Decision, ENDLESS},
    inputs::{Inputs, with_inputs},
    journal::Entry,
    latitude::{Latitude, Profile},
    outputs::{Outlet, REASON_PORT, below},
    report::Report,
    rules::{History, Query, Rules, Transitions},
    scenario::Scenario,
    select::Leaves,
    servers::{Progress, Servers},
    simulation::{Simulation, check_keys},
    substitutions::{Substitutions, Traits},
    timeline::brief,
    world::ScriptedWorld,
};
