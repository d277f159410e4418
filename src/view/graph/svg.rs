//! A picture that needs no other program: the root on the left, and children from top to bottom.

use std::fmt;

use super::cards::{Card, Graph, colours};
use crate::engine::Kind;
use crate::xml::escaped;

/// The font is monospaced, so that a box can be sized without measuring its text.
const CHARACTER_WIDTH: f64 = 7.25;
const LINE_HEIGHT: f64 = 16.0;
const PADDING: f64 = 12.0;
const COLUMN_GAP: f64 = 36.0;
const ROW_GAP: f64 = 10.0;
const MARGIN: f64 = 16.0;

#[derive(Clone, Copy, Default)]
struct Frame {
    left: f64,
    middle: f64,
    width: f64,
    height: f64,
}

pub(crate) struct Svg<'a>(pub &'a Graph);

impl fmt::Display for Svg<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self(graph) = self;
        let frames = lay_out(graph);
        let furthest =
            |edge: fn(&Frame) -> f64| frames.iter().map(edge).fold(0.0, f64::max) + MARGIN;
        let width = furthest(|frame| frame.left + frame.width);
        let height = furthest(|frame| frame.middle + frame.height / 2.0);
        writeln!(
            out,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="12" fill="#475569">
<title>{}</title>
<rect width="100%" height="100%" fill="#ffffff"/>
<g fill="none" stroke="#94a3b8" stroke-width="1.5">"##,
            escaped(&graph.title)
        )?;
        for (parent, child) in graph.edges() {
            let (from, to) = (frames[parent], frames[child]);
            writeln!(
                out,
                r#"<path d="M{} {}H{}V{}H{}"/>"#,
                from.left + from.width,
                from.middle,
                to.left - COLUMN_GAP / 2.0,
                to.middle,
                to.left
            )?;
        }
        writeln!(out, "</g>")?;
        for (card, frame) in graph.cards.iter().zip(&frames) {
            write_card(card, frame, out)?;
        }
        writeln!(out, "</svg>")
    }
}

fn write_card(card: &Card, frame: &Frame, out: &mut fmt::Formatter) -> fmt::Result {
    let Frame { width, height, .. } = frame;
    let (fill, border) = colours(card.kind);
    let radius = if card.kind == Kind::Condition { 14 } else { 4 };
    write!(
        out,
        r#"<g transform="translate({} {})"><rect width="{width}" height="{height}" rx="{radius}" fill="{fill}" stroke="{border}"/>"#,
        frame.left,
        frame.middle - height / 2.0
    )?;
    for (row, line) in card.lines().enumerate() {
        let baseline = PADDING / 2.0 + LINE_HEIGHT * (row as f64 + 0.75);
        let style = match row {
            0 => r##" font-weight="bold" fill="#0f172a""##,
            _ => "",
        };
        let line = escaped(&line);
        write!(
            out,
            r#"<text x="{PADDING}" y="{baseline}"{style}>{line}</text>"#
        )?;
    }
    writeln!(out, "</g>")
}

/// Each subtree gets a band of its own, and a card stands in the middle of its band.
fn lay_out(graph: &Graph) -> Vec<Frame> {
    let mut frames: Vec<Frame> = graph.cards.iter().map(measure).collect();
    let mut children_height = vec![0.0; frames.len()];
    // Siblings line up, but a wide leaf does not push its siblings' subtrees to the right.
    let mut widest = vec![[0.0_f64; 2]; frames.len()];
    let mut band = vec![0.0; frames.len()];
    for (index, card) in graph.cards.iter().enumerate().rev() {
        band[index] = f64::max(children_height[index], frames[index].height + ROW_GAP);
        if let Some(parent) = card.parent {
            children_height[parent] += band[index];
            let width = &mut widest[parent][usize::from(children_height[index] > 0.0)];
            *width = width.max(frames[index].width);
        }
    }
    let mut next_top = vec![0.0; frames.len()];
    for (index, card) in graph.cards.iter().enumerate() {
        let (mut left, mut top) = (MARGIN, MARGIN - ROW_GAP / 2.0);
        if let Some(parent) = card.parent {
            left = frames[parent].left + frames[parent].width + COLUMN_GAP;
            top = next_top[parent];
            next_top[parent] += band[index];
            frames[index].width = widest[parent][usize::from(children_height[index] > 0.0)];
        }
        frames[index].left = left;
        frames[index].middle = top + band[index] / 2.0;
        next_top[index] = frames[index].middle - children_height[index] / 2.0;
    }
    frames
}

fn measure(card: &Card) -> Frame {
    // From here on, most characters are East Asian or emoji, and take two cells.
    let cells = |character| if character < '\u{2e80}' { 1.0 } else { 2.0 };
    let widths = card.lines().map(|line| line.chars().map(cells).sum());
    Frame {
        width: (widths.fold(0.0, f64::max) * CHARACTER_WIDTH).ceil() + 2.0 * PADDING,
        height: card.lines().count() as f64 * LINE_HEIGHT + PADDING,
        ..Frame::default()
    }
}
