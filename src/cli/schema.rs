//! `btx schema`.

mod json;
mod xsd;

use std::process::ExitCode;

use super::{
    options::NodeOptions,
    output::{self, Outcome},
};
use crate::{ros::LeafFile, sim::scenario::Keys, source::yaml::probe, verify::RuleKeys};

/// Write a schema, so that an editor can complete and underline
#[derive(clap::Args)]
pub(super) struct Schema {
    /// The kind of file
    #[arg(value_enum)]
    kind: FileKind,
    #[command(flatten)]
    nodes: NodeOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FileKind {
    /// A JSON Schema for leaf files
    Leaves,
    /// A JSON Schema for scenarios
    Scenario,
    /// A JSON Schema for rules files
    Rules,
    /// An XSD for trees of the known nodes
    Tree,
}

impl Schema {
    pub fn run(self) -> Outcome {
        match self.kind {
            FileKind::Leaves => output::print_json(&json::schema("leaf file", probe::<LeafFile>)),
            FileKind::Scenario => output::print_json(&json::schema("scenario", probe::<Keys>)),
            FileKind::Rules => output::print_json(&json::schema("rules", probe::<RuleKeys>)),
            FileKind::Tree => output::print(xsd::Xsd(&self.nodes.registry()?)),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
