//! The line of a problem, with its place underlined, for a terminal.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::Location;

/// In characters. Of a longer line, the part around the place is shown.
const WIDEST: usize = 130;
const CUT: &str = "...";

/// Each line begins with `margin`, which is as wide as the line's number.
pub(super) fn write(f: &mut fmt::Formatter, place: &Location, margin: &str) -> fmt::Result {
    let (text, marked) = place.excerpt();
    let (mut from, mut to) = (0, text.len());
    if text.chars().count() > WIDEST {
        let earlier = text[..marked.start].char_indices().nth_back(WIDEST / 2);
        from = earlier.map_or(0, |(at, _)| at);
        to = (text[from..].char_indices().nth(WIDEST)).map_or(to, |(at, _)| from + at);
    }
    let (file, start) = (place.source.text(), place.span.range().start - marked.start);
    let cut = |is_cut| if is_cut { CUT } else { "" };
    let before =
        cut(start + from > place.line_start()).to_owned() + &shown(&text[from..marked.start]);
    let after = cut(file
        .as_bytes()
        .get(start + to)
        .is_some_and(|it| *it != b'\n'));
    let line = format!(
        "{} | {before}{}{after}",
        place.line(),
        shown(&text[marked.start..to])
    );
    let marks = shown(&text[marked.start..marked.end.min(to)])
        .width()
        .max(1);
    let (indent, marks) = (" ".repeat(before.width()), "^".repeat(marks));
    write!(
        f,
        "\n{margin} |\n{}\n{margin} | {indent}{marks}",
        line.trim_end()
    )
}

/// Without what would move the cursor, or turn the line around.
pub(super) fn shown(text: &str) -> String {
    let mut shown = String::new();
    for letter in text.chars() {
        match letter {
            '\t' => shown.push_str("    "),
            '\0'..='\x1f' => shown.extend(char::from_u32(u32::from('␀') + u32::from(letter))),
            '\x7f' => shown.push('␡'),
            '\u{80}'..='\u{9f}' => shown.push('¿'),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.push('\u{fffd}'),
            _ => shown.push(letter),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use crate::source::{Diagnostic, Source};

    /// The line, and the marks under it.
    fn around_x(text: &str) -> [String; 2] {
        let start = text.find('X').unwrap();
        let place = Source::new("f", text).unwrap().locate(start..start + 1);
        let shown = Diagnostic::error("bad-yaml", "b").at(place).to_string();
        [3, 4].map(|line| shown.lines().nth(line).unwrap()[4..].to_owned())
    }

    #[test]
    fn the_marks_follow_tabs_wide_letters_and_controls() {
        assert_eq!(
            around_x("\t机é\x1b\u{202e}X"),
            ["    机é␛\u{fffd}X", "         ^"]
        );
    }

    #[test]
    fn a_long_line_is_cut_around_the_place_and_says_so() {
        for (before, after) in [(0, 125), (0, 500), (100, 100), (125, 0), (500, 500)] {
            let [line, marks] = around_x(&format!("{}X{}", "a".repeat(before), "b".repeat(after)));
            assert_eq!(line.find('X'), marks.find('^'));
            assert_eq!(line.starts_with("..."), line.matches('a').count() < before);
            assert_eq!(line.ends_with("..."), line.matches('b').count() < after);
            assert!(line.len() <= 136);
        }
    }
}
