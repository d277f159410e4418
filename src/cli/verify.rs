//! `btx verify`.

use std::{
    cell::Cell,
    path::PathBuf,
    process::ExitCode,
    sync::atomic::AtomicBool,
    time::{Duration, Instant},
};

use super::{
    options::{TreeOptions, offer_tree_id},
    output::{self, Outcome, TextOrJson},
    signals,
};
use crate::{
    source::{Diagnostic, Diagnostics},
    verify::{Effort, Limits, Proof, Report, RulesFile},
};

const PROGRESS_PERIOD: Duration = Duration::from_secs(2);

/// Prove rules about every run of a tree
#[derive(clap::Args)]
pub(super) struct Verify {
    /// What may happen around the tree, and what must hold
    #[arg(long, value_name = "FILE.yaml")]
    rules: PathBuf,
    /// Write a run that breaks a rule as a scenario for `btx sim`
    #[arg(long, value_name = "OUT.yaml")]
    counterexample: Option<PathBuf>,
    /// How to write the result
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    limits: SearchOptions,
    #[command(flatten)]
    tree: TreeOptions,
}

/// When a search gives up.
#[derive(clap::Args)]
pub(super) struct SearchOptions {
    /// Give up a proof after this many states
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    max_states: usize,
    /// Give up a proof when its states take this many megabytes
    #[arg(long, value_name = "MB", default_value_t = 900)]
    max_memory: usize,
}

impl SearchOptions {
    pub fn prove(
        &self,
        tree: &TreeOptions,
        file: &RulesFile,
        interrupted: &AtomicBool,
    ) -> Result<Report, Diagnostics> {
        let mut registry = tree.nodes.registry()?;
        let project = tree.project(&mut registry)?;
        let last_report = Cell::new(Instant::now());
        let progress = |Effort { states, bytes, .. }| {
            if last_report.get().elapsed() >= PROGRESS_PERIOD {
                last_report.set(Instant::now());
                output::note(format_args!(
                    "{}: {states} states so far, in {} MB",
                    file.source.name(),
                    bytes >> 20
                ));
            }
        };
        let limits = Limits {
            states: self.max_states,
            bytes: self.max_memory.saturating_mul(1 << 20),
            interrupted,
            progress: &progress,
        };
        let proof = Proof {
            file,
            project: &project,
            registry: &registry,
            tree_id: tree.tree_id.as_deref(),
            limits,
        };
        proof.run().map_err(offer_tree_id)
    }
}

impl Verify {
    pub fn run(self) -> Outcome {
        let as_json = self.format == TextOrJson::Json;
        self.verify()
            .map_err(|refusal| refusal.also_as_json(as_json))
    }

    fn verify(mut self) -> Outcome {
        if let Some(path) = &self.counterexample {
            output::check_replaceable(path, "yaml")?;
            if path
                .canonicalize()
                .is_ok_and(|it| self.rules.canonicalize().is_ok_and(|rules| it == rules))
            {
                let problem = Diagnostic::error(
                    "unwritable-output",
                    "the counterexample would replace the rules",
                );
                return Err(problem.help("choose another name for it").into());
            }
        }
        let (file, inputs) = RulesFile::read(&self.rules)?;
        self.tree.nodes.add(inputs);
        let report = self
            .limits
            .prove(&self.tree, &file, signals::interrupted())?;
        if let Some((path, text)) = self
            .counterexample
            .as_ref()
            .zip(report.counterexample.as_ref())
        {
            output::write_file(path, text)?;
        }
        match self.format {
            TextOrJson::Json => output::print_json(&report)?,
            TextOrJson::Text => {
                output::warn(&report.warnings);
                output::print(&report)?;
            }
        }
        Ok(ExitCode::from(report.exit_status()))
    }
}
