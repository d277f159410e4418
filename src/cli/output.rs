//! What every command writes, and how it ends.

use std::{
    fmt::Display,
    io::{ErrorKind, Write},
    path::Path,
    process::ExitCode,
};

use serde::Serialize;

use crate::source::{Diagnostic, Diagnostics, Severity};

/// The exit status for input that is refused.
pub(super) const REFUSED: u8 = 2;

/// How a command ends.
pub(super) type Outcome = Result<ExitCode, Refusal>;

/// The choice of commands that have no other formats.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum TextOrJson {
    Text,
    Json,
}

/// Why a command cannot do its job.
pub(super) struct Refusal {
    problems: Diagnostics,
    as_json: bool,
}

impl Refusal {
    /// With `--format json`, standard output holds a JSON value even after a refusal.
    pub fn also_as_json(self, as_json: bool) -> Self {
        Self { as_json, ..self }
    }

    pub fn report(self) -> ExitCode {
        warn(&self.problems);
        if self.as_json {
            // The cause is already on standard error.
            let _ = print_json(&problems_as_json(&self.problems));
        }
        ExitCode::from(REFUSED)
    }
}

impl<P: Into<Diagnostics>> From<P> for Refusal {
    fn from(problems: P) -> Self {
        Self {
            problems: problems.into(),
            as_json: false,
        }
    }
}

pub(super) fn problems_as_json(problems: &Diagnostics) -> serde_json::Value {
    serde_json::json!({
        "errors": problems.count(Severity::Error),
        "warnings": problems.count(Severity::Warning),
        "diagnostics": problems.iter().collect::<Vec<_>>(),
    })
}

/// Writes problems to standard error.
pub(super) fn warn(problems: &Diagnostics) {
    let mut stderr = std::io::stderr().lock();
    for problem in problems.iter() {
        // There is nowhere left to report a failure.
        let _ = writeln!(stderr, "{problem}\n");
    }
}

/// Writes a line to standard error.
pub(super) fn note(line: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Writes to standard output. A reader that stops early, as `head` does, is no error.
pub(super) fn print(text: impl Display) -> Result<(), Diagnostic> {
    let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable(error)),
        _ => Ok(()),
    }
}

pub(super) fn print_json(value: &impl Serialize) -> Result<(), Diagnostic> {
    let json = serde_json::to_string_pretty(value).map_err(unwritable)?;
    print(format_args!("{}\n", terminal_safe(&json)))
}

/// JSON may hold the C1 controls as they are, but a terminal would obey them.
pub(super) fn terminal_safe(json: &str) -> String {
    let mut plain = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => plain += &format!("\\u{:04x}", u32::from(character)),
            _ => plain.push(character),
        }
    }
    plain
}

/// Refuses to replace a file of another kind, such as a tree that was named by mistake.
pub(super) fn check_replaceable(path: &Path, extension: &str) -> Result<(), Diagnostic> {
    let found = path.extension().unwrap_or_default();
    if found.eq_ignore_ascii_case(extension) || !path.is_file() {
        return Ok(());
    }
    let message = format!("{} exists, and is not a .{extension} file", path.display());
    let help = format!(
        "choose a name such as {}",
        path.with_extension(extension).display()
    );
    Err(Diagnostic::error("unwritable-output", message).help(help))
}

pub(super) fn write_file(path: &Path, text: &str) -> Result<(), Diagnostic> {
    std::fs::write(path, text).map_err(|why| {
        let message = format!("cannot write {}: {why}", path.display());
        Diagnostic::error("unwritable-output", message).help("check that its folder exists")
    })
}

fn unwritable(error: impl Display) -> Diagnostic {
    Diagnostic::error(
        "unwritable-output",
        format!("cannot write the result: {error}"),
    )
    .help("check where standard output leads")
}
