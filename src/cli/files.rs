//! Finds files by how their names end.

use std::path::PathBuf;

use walkdir::{DirEntry, WalkDir};

use crate::source::Diagnostic;

/// The paths that are no folders, and the files with such an ending below those that are. Hidden
/// folders and colcon's output are left out. `none` begins the error for finding nothing.
pub(super) fn below(
    paths: &[PathBuf],
    endings: &[&str],
    none: &str,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_left_out = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() > 0 && (is_hidden || entry.path().join("COLCON_IGNORE").exists())
    };
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in WalkDir::new(path)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|it| !is_left_out(it))
        {
            let entry =
                entry.map_err(|why| Diagnostic::error("unreadable-file", why.to_string()))?;
            let name = entry.file_name().to_string_lossy();
            if entry.path().is_file() && endings.iter().any(|it| name.ends_with(it)) {
                files.push(
                    entry
                        .path()
                        .strip_prefix(".")
                        .unwrap_or(entry.path())
                        .into(),
                );
            }
        }
    }
    if files.is_empty() {
        let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let problem = Diagnostic::error("no-file", format!("{none} below {}", paths.join(", ")));
        return Err(problem.help(format!("their names end in {}", endings.join(" or "))));
    }
    Ok(files)
}
