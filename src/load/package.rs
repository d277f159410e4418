//! Finds files in installed ROS packages. The ament index is plain files, so this needs no ROS.

use std::path::{Path, PathBuf};

use crate::source::{Diagnostic, did_you_mean};

const PACKAGES: Resource = Resource("packages");

/// One kind of thing that packages register in the index.
pub(crate) struct Resource(pub &'static str);

impl Resource {
    /// The folder that has one file for each package of `prefix`.
    pub fn folder(&self, prefix: &Path) -> PathBuf {
        prefix.join("share/ament_index/resource_index").join(self.0)
    }

    /// Whether anything that is sourced has it.
    pub fn exists(&self) -> bool {
        prefixes().iter().any(|prefix| self.folder(prefix).is_dir())
    }

    /// The first prefix that has the package, as overlays hide what lies beneath them.
    pub fn prefix_of(&self, package: &str) -> Option<PathBuf> {
        let has_package = |prefix: &PathBuf| self.folder(prefix).join(package).is_file();
        prefixes().into_iter().find(has_package)
    }

    pub fn packages(&self) -> impl Iterator<Item = String> {
        let folders = prefixes()
            .into_iter()
            .flat_map(|prefix| self.folder(&prefix).read_dir());
        folders
            .flatten()
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
    }
}

fn prefixes() -> Vec<PathBuf> {
    let search_path = std::env::var_os("AMENT_PREFIX_PATH").unwrap_or_default();
    std::env::split_paths(&search_path).collect()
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
    if let Some(prefix) = PACKAGES.prefix_of(package) {
        return Ok(prefix.join("share").join(package));
    }
    let help = match PACKAGES.exists() {
        true => did_you_mean(package, PACKAGES.packages()),
        false => "source ROS 2 and your workspace first".into(),
    };
    Err(Diagnostic::error(
        "unknown-package",
        format!("the package `{package}` is not installed"),
    )
    .about(package)
    .help(help))
}
