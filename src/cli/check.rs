//! `btx check`.

mod codes;

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use super::{
    files,
    options::NodeOptions,
    output::{self, Outcome, TextOrJson},
};
use crate::{
    engine::Registry,
    load::Project,
    ros,
    source::{Diagnostic, Diagnostics, Severity, Source},
};

/// Report every error and warning in tree files
#[derive(clap::Args)]
pub(super) struct Check {
    /// The tree files, or folders of them. One without a main tree is checked as a library
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A folder whose trees can be called by ID (repeatable)
    #[arg(long, value_name = "FOLDER")]
    tree_dir: Vec<PathBuf>,
    /// Keys of the main tree that are written or read from outside it (repeatable)
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    given: Vec<String>,
    /// Exit with 2 after a warning as well
    #[arg(long)]
    deny_warnings: bool,
    /// Warnings to leave out, by their codes (repeatable)
    #[arg(long, value_name = "CODE,...", value_delimiter = ',', value_parser = codes::parse)]
    allow: Vec<String>,
    /// How to write the problems
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    nodes: NodeOptions,
}

impl Check {
    pub fn run(mut self) -> Outcome {
        let (problems, has_unchecked_leaves) = match self.tree_files() {
            Ok(files) => {
                self.files = files;
                self.problems()
            }
            Err(problem) => (problem.into(), false),
        };
        match self.format {
            TextOrJson::Json => output::print_json(&output::problems_as_json(&problems))?,
            TextOrJson::Text => output::print(self.as_text(&problems))?,
        }
        if has_unchecked_leaves && self.format == TextOrJson::Text {
            output::note(
                "note: no ROS 2 is sourced, so the types and fields of ROS leaves were not checked",
            );
        }
        let is_denied = self.deny_warnings && problems.count(Severity::Warning) > 0;
        Ok(match problems.has_errors() || is_denied {
            true => ExitCode::from(output::REFUSED),
            false => ExitCode::SUCCESS,
        })
    }

    /// A folder also holds other XML, such as `package.xml` and launch files.
    fn tree_files(&self) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut files = files::below(&self.files, &[".xml"], "there is no tree file")?;
        let has_tree = |text: Arc<Source>| text.text().contains("<BehaviorTree");
        files.retain(|file| self.files.contains(file) || Source::read(file).map_or(true, has_tree));
        match files.is_empty() {
            true => Err(
                Diagnostic::error("no-file", "none of the XML files there has a tree")
                    .help("name the folder of your trees"),
            ),
            false => Ok(files),
        }
    }

    /// Also tells whether there are leaves that only a sourced ROS 2 could check.
    fn problems(&self) -> (Diagnostics, bool) {
        let read = || Ok((self.nodes.registry()?, self.nodes.served()?));
        let (registry, served) = match read() {
            Ok(read) => read,
            Err(problems) => return (problems, false),
        };
        let mut problems = Diagnostics::default();
        let (lacks_ros, mut has_unchecked_leaves) = (!ros::is_sourced(), false);
        for file in &self.files {
            let mut registry = registry.clone();
            let project = self.nodes.project(file, &self.tree_dir, &mut registry);
            let found = self.lint(&project, &registry, &served);
            problems.extend(found.into_iter().filter(|found| !self.is_allowed(found)));
            has_unchecked_leaves |= lacks_ros && project.has_external_leaves(&registry);
        }
        (problems, has_unchecked_leaves)
    }

    /// A leaf file may also serve the trees of other files.
    fn lint(&self, project: &Project, registry: &Registry, served: &[ros::Served]) -> Diagnostics {
        let own = || {
            served
                .iter()
                .filter_map(|it| Some((project.find(&it.tree_id)?, it)))
        };
        let keys: Vec<_> = own()
            .map(|(tree, it)| (tree, it.keys().chain([it.request_key()]).collect()))
            .collect();
        let mut problems = project.lint_with_served(registry, |key| self.is_given(key), &keys);
        for (_, served) in own() {
            let tree = project.build(registry, Some(&served.tree_id));
            problems.extend(tree.ok().and_then(|tree| served.check_keys(&tree).err()));
        }
        problems
    }

    fn is_given(&self, key: &str) -> bool {
        // `ExecuteTree` writes the one and reads the other.
        matches!(key, "payload" | "return_message")
            || self.given.iter().any(|given| given == key)
            || self.nodes.is_host_key(key)
    }

    fn is_allowed(&self, problem: &Diagnostic) -> bool {
        let mut codes = self.allow.iter();
        problem.severity() == Severity::Warning && codes.any(|code| code == problem.code())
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
