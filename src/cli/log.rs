//! `btx log`.

mod json;
mod labels;
mod report;
mod timeline;

use std::{
    cell::RefCell,
    fmt::{self, Formatter},
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use self::{labels::Labels, report::Report, timeline::Timeline};
use super::{
    options::NodeOptions,
    output::{self, Outcome, TextOrJson},
};
use crate::{
    record::{Line, Recording, Summary},
    source::Diagnostic,
    view::SavedPage,
};

/// Show a recorded run: its timeline, the time per node and why it ended
#[derive(clap::Args)]
pub(super) struct Log {
    /// A .btlog file, or several that are parts of one run
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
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
        let refuse = |problem| output::Refusal::from(problem).also_as_json(as_json);
        let recording = Recording::open(&self.files).map_err(refuse)?;
        let html = self.html.as_deref().map(create_html).transpose();
        let html = html.map_err(refuse)?;
        let reading = RefCell::new(Reading {
            summary: Summary::new(&recording),
            page: html.as_ref().map(|_| SavedPage::new(&recording)),
            recording,
        });
        output::print(Output(&self, &reading))?;
        let mut reading = reading.into_inner();
        // The output's reader may have left early.
        while reading.page.is_some() && reading.next_line().is_some() {}
        output::warn(&reading.recording.warnings);
        if let (Some((path, mut file)), Some(page)) = (html, reading.page) {
            let page = page.to_html(&reading.recording, &reading.summary);
            let written = file.write_all(page.as_bytes());
            written.map_err(|error| unwritable(path, &error))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn write_text(&self, f: &mut Formatter, reading: &mut Reading) -> fmt::Result {
        let labels = Labels::of(&reading.recording.shape);
        report::heading(f, &reading.recording)?;
        let mut timeline = (!self.summary).then(|| Timeline::new(&labels, self.all));
        if timeline.is_some() {
            writeln!(f, "\nTimeline")?;
        }
        while let Some(line) = reading.next_line() {
            timeline.iter_mut().try_for_each(|it| it.add(f, &line))?;
        }
        timeline.iter().try_for_each(|it| it.finish(f))?;
        reading.summary.finish();
        Report::new(&reading.recording.shape, &reading.summary, &labels).write(f)
    }

    fn write_json(&self, f: &mut Formatter, reading: &mut Reading) -> fmt::Result {
        json::opening(f, !self.summary)?;
        let mut is_first = true;
        while let Some(line) = reading.next_line() {
            if !self.summary {
                json::line(f, &line, std::mem::take(&mut is_first))?;
            }
        }
        reading.summary.finish();
        json::closing(f, !self.summary, &reading.recording, &reading.summary)
    }
}

/// One pass over a recording, which may be larger than memory.
struct Reading {
    recording: Recording,
    summary: Summary,
    page: Option<SavedPage>,
}

impl Reading {
    fn next_line(&mut self) -> Option<Line> {
        let line = self.recording.next()?;
        self.summary.add(&line);
        self.page.iter_mut().for_each(|page| page.add(&line));
        Some(line)
    }
}

/// Reads as it is written.
struct Output<'a>(&'a Log, &'a RefCell<Reading>);

impl fmt::Display for Output<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(log, reading) = self;
        match log.format {
            TextOrJson::Text => log.write_text(f, &mut reading.borrow_mut()),
            TextOrJson::Json => log.write_json(f, &mut reading.borrow_mut()),
        }
    }
}

fn create_html(path: &Path) -> Result<(&Path, File), Diagnostic> {
    output::check_replaceable(path, "html")?;
    let file = File::create(path).map_err(|error| unwritable(path, &error))?;
    Ok((path, file))
}

fn unwritable(path: &Path, error: &std::io::Error) -> Diagnostic {
    let message = format!("cannot write {}: {error}", path.display());
    Diagnostic::error("unwritable-output", message)
        .help("choose a file in a folder that exists and has room")
}
