//! `btx log`.

mod report;
mod timeline;

use std::{path::PathBuf, process::ExitCode};

use serde_json::json;

use self::report::Report;
use super::{
    options::NodeOptions,
    output::{self, Outcome, Refusal, TextOrJson},
};
use crate::{
    record::{Line, Recording, Summary},
    source::Diagnostic,
    view::standalone_page,
};

/// Show a recorded run: its timeline, the time per node and why it ended
#[derive(clap::Args)]
pub(super) struct Log {
    /// A .btlog file
    file: PathBuf,
    /// Leave out the timeline
    #[arg(long, conflicts_with = "all")]
    summary: bool,
    /// Show every event, including repeats, resets to IDLE and feedback
    #[arg(long)]
    all: bool,
    /// Also write the viewer with this run in it, as one file that needs no server
    #[arg(long, value_name = "FILE.html")]
    html: Option<PathBuf>,
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    // Every command takes these, but a recording describes its own nodes.
    #[command(
        flatten,
        next_help_heading = "Accepted, and not needed for a recording"
    )]
    _nodes: NodeOptions,
}

impl Log {
    pub fn run(self) -> Outcome {
        let as_json = self.format == TextOrJson::Json;
        self.show()
            .map_err(|refusal| refusal.also_as_json(as_json))?;
        Ok(ExitCode::SUCCESS)
    }

    fn show(&self) -> Result<(), Refusal> {
        let recording = Recording::read(&self.file)?;
        output::warn(&recording.warnings);
        if let Some(path) = &self.html {
            output::check_replaceable(path, "html")?;
            std::fs::write(path, standalone_page(&recording.lines)).map_err(|error| {
                let message = format!("cannot write {}: {error}", path.display());
                Diagnostic::error("unwritable-output", message)
                    .help("choose a file in a folder that exists and has room")
            })?;
        }
        let summary = Summary::of(&recording);
        match self.format {
            TextOrJson::Json => output::print_json(&self.as_json(&recording, &summary))?,
            TextOrJson::Text => output::print(Report::new(self, &recording, &summary))?,
        }
        Ok(())
    }

    fn as_json(&self, recording: &Recording, summary: &Summary) -> serde_json::Value {
        let shape = &recording.shape;
        let nodes = shape
            .nodes
            .iter()
            .zip(&summary.tallies)
            .map(|(node, tally)| {
                let mut node = json!(node);
                node["totals"] = json!(tally);
                node
            });
        let is_timed = |line: &&Line| !matches!(line, Line::Tree { .. } | Line::Start { .. });
        let mut report = json!({
            "tree_id": shape.scopes[0].tree_id,
            "start_unix_us": summary.start_unix_us,
            "from": summary.from,
            "until": summary.until,
            "lost": summary.lost,
            "ending": summary.ending.as_ref().map(|end| {
                json!({"verdict": end.verdict, "node": end.node, "reason": end.reason})
            }),
            "unfinished": summary.unfinished,
            "nodes": Vec::from_iter(nodes),
        });
        if !self.summary {
            report["timeline"] = json!(Vec::from_iter(recording.lines.iter().filter(is_timed)));
        }
        report
    }
}
