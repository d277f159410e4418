//! A problem in an input file, with its place and its likely fix.

use std::collections::hash_map::Entry;
use std::fmt;

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::{Location, Span, excerpt, printable};
use crate::sort::sort_by;

/// Whether a problem stops a file from being used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file is refused.
    Error,
    /// The file runs, but probably not as meant.
    Warning,
}

/// One problem. `Display` shows it with an excerpt of the file.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    severity: Severity,
    code: &'static str,
    message: String,
    help: Option<String>,
    location: Option<Location>,
    subject: Option<String>,
}

impl Diagnostic {
    /// An error. `code` is a stable kebab-case name for its kind.
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Error, message.into());
        Self(Box::new(Details {
            severity,
            code,
            message,
            help: None,
            location: None,
            subject: None,
        }))
    }

    /// A warning. `code` is a stable kebab-case name for its kind.
    pub(crate) fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::error(code, message).with_severity(Severity::Warning)
    }

    /// Says where the problem is.
    pub(crate) fn at(mut self, location: Location) -> Self {
        self.0.location = Some(location);
        self
    }

    /// Names what is unknown or missing, for code that has more to say about it.
    pub(crate) fn about(mut self, subject: &str) -> Self {
        self.0.subject = Some(subject.into());
        self
    }

    /// The node ID of an `unknown-node`, or the package of an `unknown-package`.
    pub fn subject(&self) -> Option<&str> {
        self.0.subject.as_deref()
    }

    /// Gives the likely fix.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    fn place(&self) -> Option<(String, Span)> {
        self.location()
            .map(|place| (place.file().to_owned(), place.span))
    }

    pub(crate) fn with_severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }

    /// Says where the problem is, unless that is already known.
    pub(crate) fn or_at(mut self, location: Location) -> Self {
        self.0.location.get_or_insert(location);
        self
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The stable name of its kind.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The likely fix.
    pub fn fix(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Where it is.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |text: &str| excerpt::shown(&printable(text));
        let level = match self.severity() {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        write!(f, "{level}[{}]: {}", self.code(), plain(self.message()))?;
        let margin = " ".repeat(self.location().map_or(0, |it| it.line().to_string().len()));
        if let Some(place) = self.location() {
            write!(f, "\n{margin}--> {}", plain(&place.to_string()))?;
            excerpt::write(f, place, &margin)?;
        }
        match self.fix() {
            Some(help) => write!(f, "\n{margin} |\n{margin} = help: {}", plain(help)),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let place = self.location();
        let object = serde_json::json!({
            "severity": self.severity(),
            "code": self.code(),
            "message": self.message(),
            "help": self.fix(),
            "file": place.map(Location::file),
            "line": place.map(Location::line),
            "column": place.map(Location::column),
            "excerpt": place.map(|place| place.excerpt().0),
        });
        object.serialize(serializer)
    }
}

/// Every problem found in one go, each listed once.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    /// A subtree is built once per call, and would repeat its problems.
    seen: HashMap<(Option<(String, Span)>, String), Severity>,
    errors: usize,
}

impl Diagnostics {
    /// How many errors, and how many warnings, are kept.
    const LIMIT: usize = 1000;

    /// Adds a problem, unless it is already listed or the list is full.
    pub(crate) fn push(&mut self, problem: Diagnostic) {
        let kept = self.count(problem.severity());
        if kept > Self::LIMIT {
            return;
        }
        match self
            .seen
            .entry((problem.place(), problem.message().to_owned()))
        {
            Entry::Vacant(entry) => _ = entry.insert(problem.severity()),
            // What is only a warning in a tree that one file never calls is an error in another.
            Entry::Occupied(mut entry)
                if (*entry.get(), problem.severity()) == (Severity::Warning, Severity::Error) =>
            {
                entry.insert(Severity::Error);
                let key = entry.key();
                self.list
                    .retain(|listed| listed.message() != key.1 || listed.place() != key.0);
            }
            Entry::Occupied(_) => return,
        }
        self.errors += usize::from(problem.severity() == Severity::Error);
        self.list.push(if kept < Self::LIMIT {
            problem
        } else {
            let message = format!("only the first {} of this severity are shown", Self::LIMIT);
            Diagnostic::error("too-many-problems", message)
                .help("fix these and check again")
                .with_severity(problem.severity())
        });
    }

    /// Whether further errors would be dropped, so that looking for them is pointless.
    pub(crate) fn is_full(&self) -> bool {
        self.errors > Self::LIMIT
    }

    pub(crate) fn is_full_of_warnings(&self) -> bool {
        self.count(Severity::Warning) > Self::LIMIT
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        match severity {
            Severity::Error => self.errors,
            Severity::Warning => self.list.len() - self.errors,
        }
    }

    /// Orders the problems by file and position.
    pub(crate) fn sort(&mut self) {
        fn order(problem: &Diagnostic) -> impl Ord {
            let place = (problem.location()).map(|place| (place.file(), place.span.start));
            (place.is_none(), place)
        }
        sort_by(&mut self.list, |a, b| order(a).cmp(&order(b)));
    }

    /// Whether any of them is an error.
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// The problems.
    pub fn iter(&self) -> std::slice::Iter<'_, Diagnostic> {
        self.list.iter()
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(problem: Diagnostic) -> Self {
        let mut all = Self::default();
        all.push(problem);
        all
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, problems: I) {
        problems.into_iter().for_each(|problem| self.push(problem));
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> = self.iter().map(Diagnostic::to_string).collect();
        f.write_str(&shown.join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    #[test]
    fn a_problem_shows_its_place_its_line_and_its_fix_once() {
        let source = Source::new("a.xml", "<root>\n  <Sequnce/>\n</root>").unwrap();
        let problem = Diagnostic::error("unknown-node", "no such node").at(source.locate(10..17));
        let mut all = Diagnostics::from(problem.clone().help("try `Sequence`"));
        all.push(problem);
        let expected = "error[unknown-node]: no such node\n --> a.xml:2:4\n  |\n2 |   <Sequnce/>\n  |    ^^^^^^^\n  |\n  = help: try `Sequence`";
        assert_eq!(all.to_string(), expected);
    }
}
