//! `btx sim`.

use std::{
    path::PathBuf,
    process::ExitCode,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use tokio::signal::unix::{SignalKind, signal};

use super::{
    options::{TreeOptions, offer_tree_id},
    output::{self, Outcome, TextOrJson},
};
use crate::{
    record::Transcript,
    runtime::{background, lock},
    sim::{Report, Scenario, Simulation},
    source::{Diagnostic, Diagnostics},
};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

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
    pub fn run(self) -> Outcome {
        self.simulate()
            .map_err(|refusal| refusal.also_as_json(self.format == TextOrJson::Json))
    }

    fn simulate(&self) -> Outcome {
        if let Some(path) = &self.record {
            output::check_replaceable(path, "btlog")?;
        }
        let scenario = self.scenario.as_deref().map(Scenario::read).transpose()?;
        let scenario = scenario.unwrap_or_default();
        let mut registry = self.tree.nodes.registry()?;
        let project = self.tree.project(&mut registry)?;
        let tree_id = self.tree.tree_id.as_deref();
        let simulation =
            Simulation::new(&scenario, &project, registry, tree_id).map_err(offer_tree_id)?;
        output::warn(&relevant(simulation.warnings()));
        notice_signals();
        let transcript = self.record.clone().map(Transcript::new);
        let transcript = Arc::new(Mutex::new(transcript));
        let mut observers: Vec<_> = super::extensions().observers().collect();
        observers.push(Box::new(transcript.clone()));
        let report = simulation.run(observers, &INTERRUPTED);
        lock(&transcript)
            .take()
            .map(Transcript::finish)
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

/// If this fails, a signal still ends the program, only without a timeline.
fn notice_signals() {
    let Ok(runtime) = background() else { return };
    let _inside = runtime.enter();
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
    for mut signal in kinds.into_iter().flat_map(signal) {
        runtime.spawn(async move {
            signal.recv().await;
            INTERRUPTED.store(true, Relaxed);
        });
    }
}
