//! Unit tests for trees: scripted leaves, a virtual clock, and expectations.

mod actor;
mod cast;
mod expect;
mod journal;
mod outputs;
#[cfg(test)]
mod properties;
mod report;
mod scenario;
mod select;
mod simulation;
mod stub;
mod timeline;

pub(crate) use {report::Report, scenario::Scenario, simulation::Simulation};
