//! Unit tests for trees: scripted leaves, a virtual clock, and expectations.

mod expect;
mod journal;
mod logged;
mod optional_mapping;
mod outputs;
#[cfg(test)]
mod properties;
mod real_side;
mod report;
mod scenario;
mod scripted_leaf;
mod select;
mod servers;
mod simulation;
mod stub;
mod substitutions;
mod timeline;
mod world;

pub(crate) use {report::Report, scenario::Scenario, simulation::Simulation};
