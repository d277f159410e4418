//! Input files, places in them, and what to tell the user about those places.

mod diagnostic;
mod excerpt;
mod suggest;
pub(crate) mod yaml;

use std::{
    borrow::Cow,
    fs::File,
    io::Read,
    ops::Range,
    path::Path,
    sync::{Arc, OnceLock},
};

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub(crate) use suggest::{did_you_mean, is_slip, nearest};

/// The largest file that is read. It also keeps every offset within `u32`.
pub(crate) const MAX_FILE_BYTES: usize = 16 << 20;

/// The text of one input file, with no byte-order mark and with Unix line ends.
#[derive(Debug)]
pub(crate) struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    /// Wraps text that is reported under `name`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Result<Arc<Self>, Diagnostic> {
        let (name, mut text) = (name.into(), text.into());
        if text.len() > MAX_FILE_BYTES {
            return Err(too_large(&name));
        }
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Ok(Arc::new(Self {
            name,
            text,
            line_starts: OnceLock::new(),
        }))
    }

    /// Reads a UTF-8 file.
    pub fn read(path: &Path) -> Result<Arc<Self>, Diagnostic> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                Diagnostic::error("unreadable-file", format!("cannot read {name}: {error}"))
                    .help(suggest::sibling_file(path).unwrap_or_else(|| "check the path".into()))
            })?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(too_large(&name));
        }
        String::from_utf8(bytes).map_or_else(
            |error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let start = Self::new(&name, String::from_utf8_lossy(valid))?;
                let end = start.text.len();
                Err(Diagnostic::error("not-utf8", "this file is not UTF-8 text")
                    .at(start.locate(end..end))
                    .help("save it with the UTF-8 encoding"))
            },
            |text| Self::new(&name, text),
        )
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place of a byte range, moved inside the text and onto character boundaries.
    pub fn locate(self: &Arc<Self>, bytes: Range<usize>) -> Location {
        let start = self.boundary_at_or_before(bytes.start);
        let end = self.boundary_at_or_before(bytes.end).max(start);
        Location {
            source: self.clone(),
            span: Span::new(start..end),
        }
    }

    /// The place at a line and a column in characters, both counted from 1.
    pub fn locate_line(self: &Arc<Self>, line: usize, column: usize) -> Location {
        let start = self.line_starts().get(line.saturating_sub(1));
        let start = start.map_or(self.text.len(), |&start| start as usize);
        let within = self.text[start..]
            .char_indices()
            .nth(column.saturating_sub(1));
        let offset = within.map_or(self.text.len(), |(offset, _)| start + offset);
        self.locate(offset..offset)
    }

    fn boundary_at_or_before(&self, offset: usize) -> usize {
        let mut earlier = (0..=offset.min(self.text.len())).rev();
        earlier
            .find(|&at| self.text.is_char_boundary(at))
            .unwrap_or(0)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(after_breaks).collect()
        })
    }
}

fn too_large(name: &str) -> Diagnostic {
    let message = format!(
        "{name} is larger than the limit of {} MiB",
        MAX_FILE_BYTES >> 20
    );
    Diagnostic::error("file-too-large", message).help("split it into several files")
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(bytes: Range<usize>) -> Self {
        Self {
            start: bytes.start as u32,
            end: bytes.end as u32,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A place in an input file.
#[derive(Clone)]
pub struct Location {
    source: Arc<Source>,
    span: Span,
}

impl Location {
    /// The file's name, as it was given.
    pub fn file(&self) -> &str {
        self.source.name()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.source
            .line_starts()
            .partition_point(|&start| start <= self.span.start)
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.source.text[self.line_start()..self.span.range().start]
            .chars()
            .count()
            + 1
    }

    fn line_start(&self) -> usize {
        self.source.line_starts()[self.line() - 1] as usize
    }

    /// The start's line, cut down if it is long, and the part of it that this place covers.
    pub(crate) fn excerpt(&self) -> (&str, Range<usize>) {
        const MARGIN: usize = 120;
        let Range { start, end } = self.span.range();
        let source = &self.source;
        let from = source
            .boundary_at_or_before(start.saturating_sub(MARGIN))
            .max(self.line_start());
        let window = &source.text[from..source.boundary_at_or_before(start + MARGIN)];
        let line = window.split('\n').next().unwrap_or_default();
        (line, start - from..(end - from).min(line.len()))
    }

    /// The excerpt without its indentation, and with `…` where it is cut.
    pub(crate) fn line_in_brief(&self) -> String {
        let (line, marked) = self.excerpt();
        let from = self.span.range().start - marked.start;
        let before = &self.source.text[self.line_start()..from];
        let after = self.source.text[from + line.len()..].chars().next();
        let mark = |is_cut| if is_cut { "…" } else { "" };
        let opening = mark(!before.trim_end().is_empty());
        let closing = mark(after.is_some_and(|it| it != '\n'));
        format!("{opening}{}{closing}", line.trim())
    }

    /// A part of `text`, which this place spells. If it does so with escapes, the whole place.
    pub(crate) fn narrow_within(&self, text: &str, bytes: Range<usize>) -> Self {
        let spelled = self.source.text().get(self.span.range());
        match spelled.and_then(|spelled| spelled.find(text)) {
            Some(start) => self.narrow(start + bytes.start..start + bytes.end),
            None => self.clone(),
        }
    }

    /// A part of this place, by byte offsets from its start.
    pub(crate) fn narrow(&self, bytes: Range<usize>) -> Self {
        let Range { start, end } = self.span.range();
        self.source
            .locate((start + bytes.start).min(end)..(start + bytes.end).min(end))
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}:{}:{}",
            printable(self.file()),
            self.line(),
            self.column()
        )
    }
}

impl std::fmt::Debug for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// Spells out control characters, so that users' text cannot steer a terminal or forge a log line.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let mut plain = String::new();
    for character in text.chars() {
        match character.is_control() {
            true => plain.extend(character.escape_default()),
            false => plain.push(character),
        }
    }
    plain.into()
}

/// [`printable`] text, cut off after `most` characters.
pub(crate) fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", printable(&text[..end])),
        None => printable(text).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bom_and_crlf_do_not_move_positions() {
        let source = Source::new("f", "\u{feff}a\r\né <b>\r\n").unwrap();
        let at = source.text().find('<').unwrap();
        let place = source.locate(at..at + 3);
        assert_eq!(place.to_string(), "f:2:3");
        assert_eq!(place.excerpt(), ("é <b>", 3..6));
        assert_eq!(source.locate_line(2, 3).to_string(), "f:2:3");
    }

    #[test]
    fn a_range_outside_the_text_or_inside_a_character_is_moved() {
        let source = Source::new("f", "é").unwrap();
        assert_eq!(source.locate(1..99).excerpt(), ("é", 0..2));
    }

    #[test]
    fn another_encoding_is_refused_at_its_first_byte() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"ok\ncaf\xe9").unwrap();
        let problem = Source::read(file.path()).unwrap_err();
        let place = problem.location().unwrap();
        assert_eq!(
            (problem.code(), place.line(), place.column()),
            ("not-utf8", 2, 4)
        );
    }

    #[test]
    fn terminal_escapes_are_spelled_out() {
        assert_eq!(printable("é\u{1b}[2J\n"), "é\\u{1b}[2J\\n");
    }
}
