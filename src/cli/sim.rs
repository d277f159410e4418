//! `btx sim`.

use std::{
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, Mutex, atomic::AtomicBool},
};

use super::{
    extensions,
    options::{TreeOptions, offer_tree_id},
    output::{self, Outcome, TextOrJson},
    signals,
};
use crate::{
    record::Transcript,
    runtime::{Observer, lock},
    sim::{Report, Scenario, Simulation},
    source::{Diagnostic, Diagnostics},
};

/// Run a tree with scripted leaves on a virtual clock
#[derive(clap::Args)]
pub(super) struct Sim {
    /// What the leaves do and what is expected. Without it, leaves that need a robot succeed
    #[arg(long, value_name = "FILE.yaml")]
    scenario: Option<PathBuf>,
    /// Show the timeline even if the run is as expected
    #[arg(long)]
    timeline: bool,
    /// Record the run for `btx log` and Groot2. FILE.btlog.jsonl is written beside it
    #[arg(long, value_name = "FILE.btlog")]
    record: Option<PathBuf>,
    /// How to write the result
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    tree: TreeOptions,
}

impl Sim {
    pub fn run(mut self) -> Outcome {
        self.simulate()
            .map_err(|refusal| refusal.also_as_json(self.format == TextOrJson::Json))
    }

    fn simulate(&mut self) -> Outcome {
        if let Some(path) = &self.record {
            output::check_replaceable(path, "btlog")?;
        }
        let read = self.scenario.as_deref().map(Scenario::read);
        let (scenario, inputs) = read.transpose()?.unwrap_or_default();
        self.tree.nodes.add(inputs);
        let transcript = self.record.clone().map(Transcript::new);
        let transcript = Arc::new(Mutex::new(transcript));
        let observer: Box<dyn Observer> = Box::new(transcript.clone());
        let report = simulate(
            &self.tree,
            &scenario,
            vec![observer],
            signals::interrupted,
            output::warn,
        )?;
        lock(&transcript)
            .take()
            .map(|transcript| transcript.finish(report.unmet(), report.first_broken_in_words()))
            .transpose()?;
        self.show(&report)?;
        Ok(ExitCode::from(report.exit_status()))
    }

    fn show(&self, report: &Report) -> Result<(), Diagnostic> {
        match self.format {
            TextOrJson::Json => {
                output::print_json(report)?;
                if report.exit_status() != 0 {
                    output::note(report.summary());
                }
            }
            TextOrJson::Text => {
                if self.timeline || !report.is_as_expected() {
                    output::print(report.timeline())?;
                }
                output::print(format_args!("{}\n", report.summary()))?;
            }
        }
        output::warn(&report.warnings);
        report.unmet().into_iter().for_each(output::warn);
        Ok(())
    }
}

/// That a node has no implementation is no news here, where the scenario plays it.
fn relevant(warnings: &Diagnostics) -> Diagnostics {
    let mut kept = Diagnostics::default();
    let warnings = warnings.iter().cloned();
    kept.extend(warnings.filter(|warning| warning.code() != "model-only-node"));
    kept
}

/// Loads the tree and runs it. `warn` is told what the loader warned about.
pub(super) fn simulate(
    tree: &TreeOptions,
    scenario: &Scenario,
    mut observers: Vec<Box<dyn Observer>>,
    interrupted: impl FnOnce() -> &'static AtomicBool,
    warn: fn(&Diagnostics),
) -> Result<Report, Diagnostics> {
    let mut registry = tree.nodes.registry()?;
    let project = tree.project(&mut registry)?;
    let simulation = Simulation::new(scenario, &project, registry, tree.tree_id.as_deref());
    let simulation = simulation.map_err(offer_tree_id)?;
    warn(&relevant(simulation.warnings()));
    observers.extend(extensions().observers());
    Ok(simulation.run(observers, interrupted()))
}
