//! Graphviz's language.

use std::fmt;

use super::cards::{Graph, colours};
use crate::engine::Kind;

pub(crate) struct Dot<'a>(pub &'a Graph);

impl fmt::Display for Dot<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self(graph) = self;
        writeln!(out, "digraph \"{}\" {{", escaped(&graph.title))?;
        writeln!(out, "  graph [rankdir=LR, ordering=out];")?;
        writeln!(out, "  node [shape=box, fontname=Helvetica, fontsize=11];")?;
        writeln!(out, "  edge [arrowhead=none, color=\"#94a3b8\"];")?;
        for (index, card) in graph.cards.iter().enumerate() {
            let label: String = card.lines().map(|line| escaped(&line) + "\\l").collect();
            let (fill, border) = colours(card.kind);
            let style = match card.kind {
                Kind::Condition => "filled,rounded",
                _ => "filled",
            };
            writeln!(
                out,
                r#"  n{index} [label="{label}", style="{style}", fillcolor="{fill}", color="{border}"];"#
            )?;
        }
        for (parent, child) in graph.edges() {
            writeln!(out, "  n{parent} -> n{child};")?;
        }
        writeln!(out, "}}")
    }
}

/// Graphviz reads both backslash escapes and HTML entities in a quoted string.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}
