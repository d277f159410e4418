//! The lines that nodes write for the log. The engine does no I/O, so it hands them out.

use crate::{
    source::clipped,
    value::{Mismatch, PortValue, Value},
};

/// The severities of ROS.
#[allow(missing_docs, reason = "the names say it all")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
    Fatal,
}

impl LogLevel {
    const ALL: [Self; 5] = [
        Self::Debug,
        Self::Info,
        Self::Warn,
        Self::Error,
        Self::Fatal,
    ];

    pub(crate) fn name(self) -> &'static str {
        ["debug", "info", "warn", "error", "fatal"][self as usize]
    }
}

impl PortValue for LogLevel {
    const TYPE_NAME: &'static str = "std::string";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let written = value.as_str().unwrap_or_default().trim();
        let is_named = |level: &Self| {
            written.eq_ignore_ascii_case(level.name())
                || (*level == Self::Warn && written.eq_ignore_ascii_case("warning"))
        };
        let level = Self::ALL.into_iter().find(is_named);
        level.ok_or(Mismatch::new("expected debug, info, warn, error or fatal"))
    }

    fn into_value(self) -> Value {
        self.name().into()
    }
}

/// What a `Log` node wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogLine {
    /// How severe it is.
    pub level: LogLevel,
    /// One line, free of control characters.
    pub text: String,
}

impl LogLine {
    pub(crate) const MAX_CHARACTERS: usize = 1000;

    pub(super) fn new(level: LogLevel, text: &str) -> Self {
        // Some viewers of logs end a line at these too.
        let text = clipped(text, Self::MAX_CHARACTERS).replace(['\u{2028}', '\u{2029}'], " ");
        Self { level, text }
    }
}

/// The lines that nobody has collected yet.
#[derive(Default)]
pub(super) struct LogLines {
    lines: Vec<LogLine>,
    dropped: u64,
}

impl LogLines {
    /// A `ForEach` may log each of its items in one tick.
    const LIMIT: usize = 2000;

    pub fn push(&mut self, line: LogLine) {
        if self.lines.len() == Self::LIMIT {
            self.dropped += 1;
            return;
        }
        self.lines.push(line);
    }

    pub fn take(&mut self) -> impl Iterator<Item = LogLine> {
        let count = std::mem::take(&mut self.dropped);
        let notice = (count > 0).then(|| LogLine {
            level: LogLevel::Warn,
            text: format!("{count} more lines were dropped"),
        });
        self.lines.drain(..).chain(notice)
    }
}
