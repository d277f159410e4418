//! `btx replay`.

use std::{
    path::{Path, PathBuf, absolute},
    process::ExitCode,
};

use serde_json::json;

use super::{
    options::{NodeOptions, locate},
    output::{self, Outcome, REFUSED},
};
use crate::{
    engine::{Format, Registry},
    record::{RecordedFile, Recording, Setup},
    replay::{self, Report},
    ros,
    sim::Inputs,
    source::{Diagnostic, Diagnostics, Source, printable},
};

/// Run a recording again, on the real engine and without ROS
#[derive(clap::Args)]
pub(super) struct Replay {
    /// A .btlog file, or all the parts of one run
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Run this edited tree against the recorded world, and show the first difference
    #[arg(long, value_name = "TREE.xml")]
    with: Option<PathBuf>,
    /// Write the recorded run as a scenario for `btx sim` and `btx test`
    #[arg(long, value_name = "OUT.yaml")]
    scenario: Option<PathBuf>,
    #[command(
        flatten,
        next_help_heading = "Nodes that only an edited tree or a scenario needs"
    )]
    nodes: NodeOptions,
}

impl Replay {
    pub fn run(mut self) -> Outcome {
        if let Some(path) = &self.scenario {
            output::check_replaceable(path, "yaml")?;
        }
        let recording = Recording::open(&self.files)?;
        let setup = replay::setup_of(&recording)?;
        self.nodes.add(Inputs {
            node_sets: setup.node_sets.clone(),
            ..Inputs::default()
        });
        let registry = self.registry(&setup)?;
        let edited = self.with.as_deref().map(locate).transpose()?;
        let mut replay = replay::Replay::new(recording, &setup, &registry, edited.as_deref())?;
        if self.scenario.is_some() {
            replay.collect_incident();
        }
        replay.run();
        let mut status = show(&replay.report)?;
        if let Some(path) = self.scenario.clone()
            && !self.write_scenario(&path, &replay, &setup)?
        {
            status = status.max(if replay.report.difference.is_some() {
                1
            } else {
                REFUSED
            });
        }
        Ok(ExitCode::from(status))
    }

    fn registry(&self, setup: &Setup) -> Result<Registry, Diagnostics> {
        let mut registry = self.nodes.registry()?;
        for file in &setup.leaf_files {
            // A replay does without them, as it must if other versions of their types are installed.
            let _ = ros::add_leaves(&mut registry, &file.source, None);
        }
        Ok(registry)
    }

    /// Tells whether it gives the recorded run again.
    fn write_scenario(
        &mut self,
        path: &Path,
        replay: &replay::Replay,
        setup: &Setup,
    ) -> Result<bool, Diagnostics> {
        let Some(incident) = &replay.incident else {
            output::note("no scenario is written, since the recorded tree does not give this run");
            return Ok(false);
        };
        let mut registry = self.registry(setup)?;
        // A tree can use Nav2's leaves and none of the nodes that make a recording name their set.
        let nav2 = vec!["nav2".to_owned()];
        if let Ok(more) = super::extensions().registry(&nav2, None)
            && (setup.types.iter()).any(|it| {
                registry.get(&it.id, Format::Four).is_none()
                    && more.get(&it.id, Format::Four).is_some()
            })
        {
            self.nodes.add(Inputs {
                node_sets: nav2,
                ..Inputs::default()
            });
            registry = self.registry(setup)?;
        }
        let (mut project, id) = replay.project(setup)?;
        project.declare_missing_nodes(&mut registry, false);
        let head = self.head(path, setup, &id)?;
        let ending = replay.report.ending.as_ref();
        let (text, problems) = incident.scenario(&head, ending, (&project, &id), &registry);
        check_unedited(path, &text)?;
        output::write_file(path, &text)?;
        for file in setup.files.iter().chain(&setup.leaf_files) {
            note_change(file, &file.path);
        }
        if let Some(problems) = &problems {
            let message = format!(
                "{} is written, but `btx sim` does not get the recorded run from it",
                path.display()
            );
            let help = "a scenario can script only leaves, and no fault; it also needs the options that add your own controls";
            output::warn(
                &Diagnostic::error("unfaithful-scenario", message)
                    .help(help)
                    .into(),
            );
            output::warn(problems);
        }
        Ok(problems.is_none())
    }

    /// The keys that say what to load.
    fn head(&self, scenario: &Path, setup: &Setup, id: &str) -> Result<String, Diagnostic> {
        let mut inputs = self.nodes.inputs();
        for file in &setup.leaf_files {
            inputs.leaf_files.push(at_hand(file, scenario)?);
        }
        let main = &setup.files[setup.main_file];
        // A copy would not find what it includes.
        if main.path.is_file() || !main.source.text().contains("<include") {
            inputs.tree = Some(at_hand(main, scenario)?);
        }
        let folder = absolute(scenario).unwrap_or_default().with_file_name("");
        let from_scenario = |path: &PathBuf| {
            let whole = absolute(path).ok().filter(|it| it.exists());
            let whole = whole.unwrap_or_else(|| path.clone());
            json!(
                whole
                    .strip_prefix(&folder)
                    .unwrap_or(&whole)
                    .to_string_lossy()
            )
        };
        let recording = self.files[0]
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let (id, recording) = (printable(id), printable(&recording));
        let mut head = format!("# The run of the tree {id} in {recording}.\nversion: 1\n");
        head.extend(
            inputs
                .tree
                .map(|tree| format!("tree: {}\n", from_scenario(&tree))),
        );
        let lists = [
            ("leaf_files", &inputs.leaf_files),
            ("python_files", &inputs.python_files),
            ("plugins", &inputs.plugins),
        ];
        for (key, paths) in lists.into_iter().filter(|(_, paths)| !paths.is_empty()) {
            let mut paths = Vec::from_iter(paths.iter().map(from_scenario));
            paths.dedup();
            head += &format!("{key}: {}\n", json!(paths));
        }
        if !inputs.node_sets.is_empty() {
            head += &format!("node_sets: {}\n", json!(inputs.node_sets));
        }
        Ok(head)
    }
}

/// Where the file is, or else a copy beside the scenario. No file is replaced.
fn at_hand(file: &RecordedFile, scenario: &Path) -> Result<PathBuf, Diagnostic> {
    if file.path.is_file() {
        return Ok(file.path.clone());
    }
    let copy = scenario.with_file_name(file.path.file_name().unwrap_or("tree.xml".as_ref()));
    let has_usual_ending = |it: &std::ffi::OsStr| it == "xml" || it == "yaml" || it == "yml";
    if !copy.exists() && copy.extension().is_some_and(has_usual_ending) {
        output::write_file(&copy, file.source.text())?;
        output::note(format_args!(
            "wrote the recorded {}",
            printable(&copy.to_string_lossy())
        ));
    }
    note_change(file, &copy);
    Ok(copy)
}

/// A scenario is there to be edited, and no recording can give the edits again.
fn check_unedited(path: &Path, text: &str) -> Result<(), Diagnostic> {
    let is_kept = |old: Vec<u8>| old.is_empty() || old == text.as_bytes();
    if !path.is_file() || std::fs::read(path).is_ok_and(is_kept) {
        return Ok(());
    }
    let message = format!("{} exists, and is not this run's scenario", path.display());
    Err(Diagnostic::error("unwritable-output", message).help("choose another name, or delete it"))
}

/// The scenario is tried on the recorded files, and `btx sim` will load the one at `path`.
fn note_change(file: &RecordedFile, path: &Path) {
    if path.is_file() && !Source::read(path).is_ok_and(|now| now.text() == file.source.text()) {
        output::note(format_args!(
            "{} has changed since the recording, so the scenario may give another run",
            printable(&path.to_string_lossy())
        ));
    }
}

/// Gives the exit status.
fn show(report: &Report) -> Result<u8, Diagnostic> {
    if let Some(difference) = &report.difference {
        output::print(format_args!("{difference}\n"))?;
        return Ok(1);
    }
    let (time, ticks, transitions) = (report.time.as_secs_f64(), report.ticks, report.transitions);
    let counts = format!("{transitions} transitions in {ticks} ticks");
    match (&report.lack, &report.ending) {
        (None, Some(ending)) => {
            output::print(format_args!(
                "the same: {counts}, and at {time:.3} s {ending}\n"
            ))?;
            Ok(0)
        }
        (lack, _) => {
            output::print(format_args!("no difference up to {time:.3} s: {counts}\n"))?;
            lack.iter()
                .for_each(|lack| output::warn(&lack.clone().into()));
            Ok(REFUSED)
        }
    }
}
