//! Finds files in installed ROS packages. The ament index is plain files, so this needs no ROS.

use std::path::PathBuf;

use ament_rs::Ament;

use crate::sort::distinct;
use crate::source::{Diagnostic, did_you_mean};

/// The index of what is sourced, which is empty if nothing is.
pub(crate) fn ament_index() -> Ament {
    Ament::new().unwrap_or(Ament { prefixes: vec![] })
}

/// The file that a path, or `package://PACKAGE/PATH`, stands for.
pub(crate) fn resolve_path(text: &str) -> Result<PathBuf, Diagnostic> {
    let Some(url) = text.strip_prefix("package://") else {
        return Ok(text.into());
    };
    let (package, path) = url.split_once('/').unwrap_or((url, ""));
    Ok(share_folder(package)?.join(path.trim_start_matches('/')))
}

pub(super) fn share_folder(package: &str) -> Result<PathBuf, Diagnostic> {
    let index = ament_index();
    index.get_package_share_directory(package).ok_or_else(|| {
        let installed = index.get_packages_prefix();
        let help = match installed.is_empty() {
            true => "source ROS 2 and your workspace first".into(),
            false => did_you_mean(package, distinct(installed.into_keys().collect())),
        };
        let problem = format!("the package `{package}` is not installed");
        Diagnostic::error("unknown-package", problem)
            .about(package)
            .help(help)
    })
}
