//! `btx nodes`.

use std::process::ExitCode;

use super::{
    options::NodeOptions,
    output::{self, Outcome, Refusal},
};
use crate::{
    engine::{Manifest, Origin, Registry},
    load::model_file,
    source::{Diagnostic, Diagnostics, did_you_mean},
};

mod listing;

/// List the known nodes and their ports
#[derive(clap::Args)]
pub(super) struct Nodes {
    /// List only these nodes
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// How to write the list
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Leave out the nodes that BehaviorTree.CPP has built in, and that Groot2 already knows
    #[arg(long)]
    no_built_in: bool,
    /// List the functions of scripts instead
    #[arg(long, conflicts_with_all = ["ids", "format"])]
    functions: bool,
    #[command(flatten)]
    nodes: NodeOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// A TreeNodesModel, for Groot2 and for --model
    Xml,
    Markdown,
}

impl Nodes {
    pub fn run(self) -> Outcome {
        let refuse = |problems| Refusal::from(problems).also_as_json(self.format == Format::Json);
        let registry = self.nodes.registry().map_err(refuse)?;
        let manifests = self.chosen(&registry).map_err(refuse)?;
        match self.format {
            _ if self.functions => output::print(listing::Functions),
            Format::Markdown if self.ids.is_empty() && !self.no_built_in => {
                output::print(format_args!(
                    "{}{}",
                    listing::Markdown(&manifests),
                    listing::FunctionTable
                ))
            }
            Format::Text => output::print(listing::Text(&manifests)),
            Format::Json => output::print_json(&listing::json(&manifests)),
            Format::Xml => output::print(model_file(manifests)),
            Format::Markdown => output::print(listing::Markdown(&manifests)),
        }?;
        Ok(ExitCode::SUCCESS)
    }

    fn chosen<'a>(&self, registry: &'a Registry) -> Result<Vec<&'a Manifest>, Diagnostics> {
        let all = registry.types().into_iter().map(|found| &*found.manifest);
        let is_unknown = |id: &&String| registry.ids().all(|known| known != *id);
        if let Some(id) = self.ids.iter().find(is_unknown) {
            let problem = Diagnostic::error("unknown-node", format!("there is no node `{id}`"));
            return Err(problem
                .help(did_you_mean(id, all.map(|manifest| &manifest.id)))
                .into());
        }
        let is_built_in = |origin| matches!(origin, Origin::BuiltIn | Origin::Format3);
        Ok(all
            .filter(|manifest| self.ids.is_empty() || self.ids.contains(&manifest.id))
            .filter(|manifest| !(self.no_built_in && is_built_in(manifest.origin)))
            .collect())
    }
}
