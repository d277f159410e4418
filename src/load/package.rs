//! Finds files in installed ROS packages. The ament index is plain files, so this needs no ROS.

use std::path::{Path, PathBuf};

use crate::source::{Diagnostic, did_you_mean};

const PACKAGES: &str = "share/ament_index/resource_index/packages";

/// The file that a path, or `package://PACKAGE/PATH`, stands for.
pub(crate) fn resolve_path(text: &str) -> Result<PathBuf, Diagnostic> {
    let Some(url) = text.strip_prefix("package://") else {
        return Ok(text.into());
    };
    let (package, path) = url.split_once('/').unwrap_or((url, ""));
    Ok(share_folder(package)?.join(path.trim_start_matches('/')))
}

pub(super) fn share_folder(package: &str) -> Result<PathBuf, Diagnostic> {
    let search_path = std::env::var_os("AMENT_PREFIX_PATH").unwrap_or_default();
    let prefixes: Vec<_> = std::env::split_paths(&search_path).collect();
    if let Some(prefix) = prefixes
        .iter()
        .find(|prefix| prefix.join(PACKAGES).join(package).is_file())
    {
        return Ok(prefix.join("share").join(package));
    }
    let help = match search_path.is_empty() {
        true => "source ROS 2 and your workspace first".into(),
        false => did_you_mean(
            package,
            prefixes.iter().flat_map(|prefix| packages_in(prefix)),
        ),
    };
    Err(Diagnostic::error(
        "unknown-package",
        format!("the package `{package}` is not installed"),
    )
    .help(help))
}

fn packages_in(prefix: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = prefix.join(PACKAGES).read_dir().into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok())
}
