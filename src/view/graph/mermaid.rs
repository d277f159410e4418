//! A Mermaid flowchart.

use std::fmt;

use super::cards::{Graph, colours};
use crate::engine::Kind;

pub(crate) struct Mermaid<'a>(pub &'a Graph);

impl fmt::Display for Mermaid<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self(graph) = self;
        writeln!(out, "flowchart LR")?;
        for (index, card) in graph.cards.iter().enumerate() {
            let lines: Vec<String> = card.lines().map(|line| escaped(&line)).collect();
            let (open, close) = match card.kind {
                Kind::Condition => ("([", "])"),
                Kind::SubTree => ("[[", "]]"),
                _ => ("[", "]"),
            };
            let (label, class) = (lines.join("<br>"), card.kind.name());
            writeln!(out, "  n{index}{open}\"{label}\"{close}:::{class}")?;
        }
        for (parent, child) in graph.edges() {
            writeln!(out, "  n{parent} --- n{child}")?;
        }
        for kind in Kind::ALL {
            let (class, (fill, border)) = (kind.name(), colours(kind));
            writeln!(
                out,
                "  classDef {class} fill:{fill},stroke:{border},color:#0f172a"
            )?;
        }
        Ok(())
    }
}

/// A label is read as Mermaid, as Markdown and as HTML, so only what is plain in all three stays.
fn escaped(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let is_letter = |at: usize| characters.get(at).is_some_and(|c| c.is_alphanumeric());
    let mut label = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let is_plain = match character {
            '_' | '-' | '.' => is_letter(at.wrapping_sub(1)) && is_letter(at + 1),
            ' ' | '=' | '/' | ',' | '{' | '}' => at > 0,
            _ => !character.is_ascii_punctuation(),
        };
        match is_plain {
            true => label.push(character),
            false => label += &format!("#{};", u32::from(character)),
        }
        // Even as entities, `$$` begins a formula, `\n` a line and `fa:fa-` an icon. An invisible
        // joiner parts them.
        if let ('$', Some('$')) | ('\\', Some('n')) | (':', Some('f')) =
            (character, characters.get(at + 1))
        {
            label += "#8288;";
        }
    }
    label
}
