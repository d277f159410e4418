//! Starts the Python host. This program carries its source, so nothing has to be installed.

use super::program::{File, Launch};
use crate::{load::resolve_path, source::Diagnostic};

// Each file in `python` is a link into `hosts/python`. colcon installs only `src` for dependent
// packages, and follows a link to a file but not one to a folder.
macro_rules! modules {
    ($($name:literal)*) => {[$((
        concat!("BT_EXECUTOR_MODULE_", $name),
        include_str!(concat!("python/", $name)),
    )),*]};
}

/// The source goes in the environment, which needs no writable folder and does not show in `ps`.
const MODULES: &[(&str, &str)] = &modules! {
    "__init__" "_annotations" "_api" "_background" "_console" "_files" "_functions" "_host"
    "_nodes" "_ports" "_process" "_py_trees" "_records" "_ros" "_types" "_wire"
};
const START: (&str, &str) = ("BT_EXECUTOR_START", include_str!("python/start"));

/// One host for all the files and modules, if there are any.
pub fn launch(items: &[String]) -> Result<Option<Launch>, Diagnostic> {
    let items = items.iter().filter(|item| !item.is_empty());
    let files: Vec<_> = items.map(|item| file(item)).collect::<Result<_, _>>()?;
    let start = format!("import os; exec(os.environ.pop('{}'))", START.0);
    Ok((!files.is_empty()).then(|| Launch {
        title: "the Python host".into(),
        program: "python3".into(),
        arguments: vec!["-c".into(), start.into()],
        environment: [MODULES, &[START]].concat(),
        files,
    }))
}

/// Whether an item is a name for `import`, and not a path.
fn is_module(item: &str) -> bool {
    !item.ends_with(".py") && !item.contains('/')
}

fn file(item: &str) -> Result<File, Diagnostic> {
    let mut name = item.to_owned();
    if !is_module(item) {
        let mut path = resolve_path(item)?;
        if path.is_dir() {
            path.push("__init__.py");
        }
        if !path.is_file() {
            let message = format!("there is no Python file {item}");
            return Err(Diagnostic::error("bad-plugin", message)
                .help("give a .py file, package://PKG/PATH or a module such as my_pkg.leaves"));
        }
        let path = std::path::absolute(&path).unwrap_or(path);
        name = path.display().to_string();
    }
    let is_optional = false;
    Ok(File { name, is_optional })
}
