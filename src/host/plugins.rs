//! Finds BehaviorTree.CPP plugins, and the programs that load them.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::program::{File, Launch};
use crate::{
    load::{ament_index, resolve_path},
    sort::sort,
    source::Diagnostic,
};

const HOST: &str = "bt_cpp_host";

/// One host for all the libraries, and each program that is a host itself.
pub fn launches(plugins: &[String]) -> Result<Vec<Launch>, Diagnostic> {
    let (mut launches, mut files) = (Vec::new(), Vec::new());
    for item in plugins.iter().filter(|item| !item.is_empty()) {
        let Some(path) = locate(item)? else {
            files.push(file(item.as_ref(), false));
            continue;
        };
        if path.is_dir() {
            files.extend(libraries_in(&path)?.iter().map(|path| file(path, true)));
        } else if is_program(&path) && !is_library(&path) {
            let title = format!("the host {}", path.display());
            launches.push(launch(title, path, Vec::new()));
        } else {
            files.push(file(&path, false));
        }
    }
    if !files.is_empty() {
        launches.push(launch("the C++ host".into(), find_host()?, files));
    }
    Ok(launches)
}

fn launch(title: String, program: PathBuf, files: Vec<File>) -> Launch {
    Launch {
        title,
        program: program.into(),
        arguments: Vec::new(),
        environment: Vec::new(),
        files,
    }
}

fn file(path: &Path, is_optional: bool) -> File {
    let name = path.display().to_string();
    File { name, is_optional }
}

/// None for a bare name such as `libmine.so`, which is for the dynamic linker to find.
fn locate(item: &str) -> Result<Option<PathBuf>, Diagnostic> {
    let in_package = item.strip_prefix("package://").unwrap_or(item);
    let installed = in_package.split_once('/').and_then(|(package, rest)| {
        let prefix = PathBuf::from(ament_index().find_package(package)?);
        let folders = ["share", "lib"].map(|folder| prefix.join(folder).join(package));
        let mut places = folders.iter().chain([&prefix]).map(|it| it.join(rest));
        places.find(|place| place.exists())
    });
    let path = resolve_path(item)?;
    match Some(path).filter(|path| path.exists()).or(installed) {
        Some(path) => Ok(Some(std::path::absolute(&path).unwrap_or(path))),
        None if !item.contains('/') && is_library(item.as_ref()) => Ok(None),
        None => Err(
            Diagnostic::error("bad-plugin", format!("there is no plugin {item}"))
                .help("give a library, a folder, package://PKG/PATH or PKG/FOLDER"),
        ),
    }
}

fn libraries_in(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let refuse = |why| Diagnostic::error("bad-plugin", format!("{}: {why}", folder.display()));
    let entries = fs::read_dir(folder).map_err(|error| refuse(error.to_string()))?;
    let paths = entries.flatten().map(|entry| entry.path());
    let mut libraries: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|it| it == "so"))
        .collect();
    sort(&mut libraries);
    match libraries.is_empty() {
        true => Err(refuse("there is no .so file in this folder".into())),
        false => Ok(libraries),
    }
}

fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".so") || name.contains(".so.")
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

fn find_host() -> Result<PathBuf, Diagnostic> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let prefix = ament_index().find_package(HOST).map(PathBuf::from);
    let installed = prefix.map(|it| it.join("lib").join(HOST));
    let folders = std::env::split_paths(&search_path).chain(installed);
    let mut places = folders.map(|folder| folder.join(HOST));
    places.find(|place| is_program(place)).ok_or_else(|| {
        let message = format!("plugins need {HOST}, which is not on PATH or in the ROS workspace");
        Diagnostic::error("no-host", message)
            .help("install BehaviorTree.CPP, and build hosts/cpp with colcon or CMake")
    })
}
