//! The tree and the nodes that a scenario or a rules file names for itself.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::source::{Diagnostic, Source, yaml};

/// Each path is as it would be given on the command line.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Inputs {
    pub tree: Option<PathBuf>,
    pub leaf_files: Vec<PathBuf>,
    pub python_files: Vec<PathBuf>,
    pub plugins: Vec<PathBuf>,
    pub node_sets: Vec<String>,
}

impl Inputs {
    pub fn of(file: &Path) -> Result<Self, Diagnostic> {
        let mut inputs = yaml::parse::<Option<Self>>(&Source::read(file)?)?.unwrap_or_default();
        let beside = |path: &Path| file.with_file_name(path);
        let files = inputs.tree.iter_mut().chain(&mut inputs.leaf_files);
        for path in files.filter(|path| !path.starts_with("package:")) {
            *path = beside(path);
        }
        // These can also be names of modules and packages.
        let code = inputs.python_files.iter_mut().chain(&mut inputs.plugins);
        for path in code.filter(|path| beside(path).exists()) {
            *path = beside(path);
        }
        Ok(inputs)
    }
}
