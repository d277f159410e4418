//! `btx test`.

mod coverage;
mod junit;

use std::{
    num::NonZero,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use self::coverage::Coverage;
use super::{
    files,
    options::{NodeOptions, TreeOptions},
    output::{self, Outcome},
    signals,
    sim::simulate,
    verify::SearchOptions,
};
use crate::{
    runtime::{Observer, lock},
    sim::{Inputs, Scenario},
    sort::sort_by,
    source::{Diagnostic, Diagnostics, printable},
    verify::RulesFile,
};

const SCENARIO: &str = ".scenario.yaml";
const RULES: &str = ".rules.yaml";
const INTERRUPTED: u8 = 130;

/// Run every *.scenario.yaml and *.rules.yaml below some paths
#[derive(clap::Args)]
pub(super) struct Test {
    /// Folders, or single files
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// Name the nodes and outcomes that no scenario reached
    #[arg(long)]
    coverage: bool,
    /// How many tests run at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// A folder whose trees can be called by ID (repeatable)
    #[arg(long, value_name = "FOLDER")]
    tree_dir: Vec<PathBuf>,
    #[command(flatten)]
    limits: SearchOptions,
    #[command(flatten)]
    nodes: NodeOptions,
}

/// One file that has been run.
struct Tested {
    name: String,
    has_passed: bool,
    /// All of it for a failure, and else only the warnings.
    output: String,
    took: Duration,
}

impl Test {
    pub fn run(self) -> Outcome {
        let files = files::below(&self.paths, &[SCENARIO, RULES], "there is no test")?;
        if let Some(path) = &self.junit {
            junit::check_replaceable(path)?;
        }
        let (began, interrupted, coverage) =
            (Instant::now(), signals::interrupted(), Coverage::default());
        output::print(format_args!("running {} tests\n", files.len()))?;
        let (waiting, done) = (Mutex::new(files.iter()), Mutex::new(Vec::new()));
        let next = || lock(&waiting).next().filter(|_| !interrupted.load(Relaxed));
        let work = || {
            while let Some(file) = next() {
                let tested = self.test(file, &coverage, interrupted);
                let word = if tested.has_passed { "ok" } else { "FAILED" };
                // The summary reports an output that cannot be written.
                let _ = output::print(format_args!("test {} ... {word}\n", tested.name));
                lock(&done).push(tested);
            }
        };
        let jobs = self
            .jobs
            .or(std::thread::available_parallelism().ok())
            .map_or(1, NonZero::get);
        std::thread::scope(|scope| {
            // A deep tree needs as much stack here as on the main thread.
            let thread = || std::thread::Builder::new().stack_size(8 << 20);
            (1..jobs.min(files.len())).for_each(|_| _ = thread().spawn_scoped(scope, work));
            work();
        });
        let mut done = std::mem::take(&mut *lock(&done));
        sort_by(&mut done, |a, b| a.name.cmp(&b.name));
        self.conclude(&done, &coverage, began.elapsed(), interrupted.load(Relaxed))
    }

    fn conclude(
        &self,
        done: &[Tested],
        coverage: &Coverage,
        took: Duration,
        was_interrupted: bool,
    ) -> Outcome {
        for Tested { name, output, .. } in done.iter().filter(|it| !it.output.is_empty()) {
            output::print(format_args!("\n---- {name} ----\n{}\n", output.trim_end()))?;
        }
        if self.coverage {
            output::print(format_args!("\n{coverage}"))?;
        }
        if let Some(path) = &self.junit {
            // A build does not make the folder of its results. Writing reports it if this fails.
            let _ = path.parent().map(std::fs::create_dir_all);
            output::write_file(path, &junit::document(done))?;
        }
        let failed = done.iter().filter(|it| !it.has_passed).count();
        let (passed, seconds) = (done.len() - failed, took.as_secs_f64());
        let (word, status) = match failed {
            _ if was_interrupted => ("interrupted", INTERRUPTED),
            0 => ("ok", 0),
            _ => ("FAILED", 1),
        };
        output::print(format_args!(
            "\ntest result: {word}. {passed} passed; {failed} failed; finished in {seconds:.2}s\n"
        ))?;
        Ok(ExitCode::from(status))
    }

    fn test(&self, file: &Path, coverage: &Coverage, interrupted: &'static AtomicBool) -> Tested {
        let began = Instant::now();
        let outcome = self.try_test(file, coverage, interrupted);
        let (has_passed, output) = outcome.unwrap_or_else(|problems| (false, problems.to_string()));
        let name = printable(&file.to_string_lossy()).into_owned();
        Tested {
            name,
            has_passed,
            output,
            took: began.elapsed(),
        }
    }

    fn tree_of(&self, file: &Path, mut inputs: Inputs) -> Result<TreeOptions, Diagnostic> {
        let mut tree = TreeOptions {
            file: inputs.tree.take().map_or_else(|| tree_beside(file), Ok)?,
            tree_id: None,
            tree_dir: self.tree_dir.clone(),
            nodes: self.nodes.clone(),
        };
        tree.nodes.add(inputs);
        Ok(tree)
    }

    fn try_test(
        &self,
        file: &Path,
        coverage: &Coverage,
        interrupted: &'static AtomicBool,
    ) -> Result<(bool, String), Diagnostics> {
        let (status, details, warnings) = if file.to_string_lossy().ends_with(RULES) {
            let (rules, inputs) = RulesFile::read(file)?;
            let report = self
                .limits
                .prove(&self.tree_of(file, inputs)?, &rules, interrupted)?;
            (report.exit_status(), report.to_string(), report.warnings)
        } else {
            let (scenario, inputs) = Scenario::read(file)?;
            let observer = self
                .coverage
                .then(|| Box::new(coverage.observer()) as Box<dyn Observer>);
            let report = simulate(
                &self.tree_of(file, inputs)?,
                &scenario,
                Vec::from_iter(observer),
                || interrupted,
                |_| {},
            )?;
            let unmet = report.unmet().map(ToString::to_string).unwrap_or_default();
            let details = format!("{}{}\n{unmet}\n", report.timeline(), report.summary());
            (report.exit_status(), details, report.warnings)
        };
        let details = if status == 0 { "" } else { &details };
        Ok((status == 0, format!("{details}{warnings}")))
    }
}

/// `a.b.scenario.yaml` tests `a.b.xml` if there is one, and else `a.xml`.
fn tree_beside(file: &Path) -> Result<PathBuf, Diagnostic> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let stems = name
        .rmatch_indices('.')
        .skip(1)
        .map(|(end, _)| &name[..end]);
    let mut trees = stems.map(|stem| file.with_file_name(format!("{stem}.xml")));
    trees.find(|tree| tree.is_file()).ok_or_else(|| {
        let stem = name.split('.').next().unwrap_or_default();
        Diagnostic::error("no-tree", format!("there is no {stem}.xml beside {name}"))
            .help("name the tree in the file, as in `tree: ../trees/main.xml`")
    })
}
