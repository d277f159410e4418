//! Results as JUnit XML, which colcon and CI servers read.

use std::path::Path;

use super::Tested;
use crate::{source::Diagnostic, xml::escaped};

const OPENING: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite";

/// Refuses to replace a tree that was named by mistake, whose name ends in `.xml` too.
pub(super) fn check_replaceable(path: &Path) -> Result<(), Diagnostic> {
    match std::fs::read_to_string(path) {
        Ok(text) if !text.is_empty() && !text.contains("<testsuite") => {
            let message = format!("{} exists, and holds no test results", path.display());
            Err(Diagnostic::error("unwritable-output", message).help("choose another name"))
        }
        _ => Ok(()),
    }
}

pub(super) fn document(done: &[Tested]) -> String {
    let failures = done.iter().filter(|it| !it.has_passed).count();
    let seconds: f64 = done.iter().map(|it| it.took.as_secs_f64()).sum();
    let cases: String = done.iter().map(case).collect();
    format!(
        "{OPENING} name=\"btx\" tests=\"{}\" failures=\"{failures}\" errors=\"0\" time=\"{seconds:.3}\">\n{cases}</testsuite>\n",
        done.len()
    )
}

fn case(tested: &Tested) -> String {
    let lines: Vec<_> = tested.output.lines().map(escaped).collect();
    let body = match (tested.has_passed, lines.join("\n")) {
        (true, warnings) if warnings.is_empty() => warnings,
        (true, warnings) => format!("<system-out>{warnings}</system-out>"),
        (false, output) => format!("<failure message=\"failed\">{output}</failure>"),
    };
    let (name, seconds) = (escaped(&tested.name), tested.took.as_secs_f64());
    format!(
        "  <testcase classname=\"btx\" name=\"{name}\" time=\"{seconds:.3}\">{body}</testcase>\n"
    )
}
