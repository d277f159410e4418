//! `btx check`.

use std::{path::PathBuf, process::ExitCode};

use super::{
    options::NodeOptions,
    output::{self, Outcome, TextOrJson},
};
use crate::{
    lint,
    source::{Diagnostics, Severity},
};

/// Report every error and warning in tree files
#[derive(clap::Args)]
pub(super) struct Check {
    /// The tree files. One without a main tree is checked as a library
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A folder whose trees can be called by ID (repeatable)
    #[arg(long, value_name = "FOLDER")]
    tree_dir: Vec<PathBuf>,
    /// How to write the problems
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    nodes: NodeOptions,
}

impl Check {
    pub fn run(self) -> Outcome {
        let problems = self.problems();
        match self.format {
            TextOrJson::Json => output::print_json(&output::problems_as_json(&problems))?,
            TextOrJson::Text => output::print(self.as_text(&problems))?,
        }
        Ok(match problems.has_errors() {
            true => ExitCode::from(output::REFUSED),
            false => ExitCode::SUCCESS,
        })
    }

    fn problems(&self) -> Diagnostics {
        let registry = match self.nodes.registry() {
            Ok(registry) => registry,
            Err(problems) => return problems,
        };
        let mut problems = Diagnostics::default();
        for file in &self.files {
            let mut registry = registry.clone();
            let project = self.nodes.project(file, &self.tree_dir, &mut registry);
            problems.extend(lint::check(&project, &registry));
        }
        problems
    }

    fn as_text(&self, problems: &Diagnostics) -> String {
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let listed: String = problems
            .iter()
            .map(|problem| format!("{problem}\n\n"))
            .collect();
        format!(
            "{listed}{} checked: {}, {}\n",
            counted(self.files.len(), "file"),
            counted(problems.count(Severity::Error), "error"),
            counted(problems.count(Severity::Warning), "warning"),
        )
    }
}
