//! `btx graph`.

use std::process::ExitCode;

use super::{
    options::TreeOptions,
    output::{Outcome, Refusal, print, print_json},
};
use crate::{
    record::Shape,
    view::{Dot, Graph, Mermaid, Svg, Text},
};

/// Draws a tree
#[derive(clap::Args)]
pub(super) struct Draw {
    /// What to write to standard output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Leave out the nodes' attributes
    #[arg(long)]
    no_ports: bool,
    /// Draw each call of a subtree as one node
    #[arg(long)]
    collapse: bool,
    #[command(flatten)]
    tree: TreeOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// An indented outline
    Text,
    /// A finished picture
    Svg,
    /// Input for Graphviz
    Dot,
    /// A flowchart for Markdown pages
    Mermaid,
    /// Every node with its ports, as a recording has them
    Json,
}

impl Draw {
    pub fn run(self) -> Outcome {
        let loaded = self.tree.load().map_err(Refusal::from);
        let tree = loaded.map_err(|refusal| refusal.also_as_json(self.format == Format::Json))?;
        let graph = Graph::new(tree.outline(), !self.no_ports, !self.collapse);
        match self.format {
            Format::Text => print(Text(&graph)),
            Format::Svg => print(Svg(&graph)),
            Format::Dot => print(Dot(&graph)),
            Format::Mermaid => print(Mermaid(&graph)),
            Format::Json => print_json(&Shape::of(tree.outline())),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
