//! Reads the lines of a `.btlog.jsonl` file, and trusts none of their numbers.

use std::io::BufRead;

use serde::Deserialize;

use super::{Change, Line, Shape, StatusChange, VERSION};

pub(super) const NO_TREE: &str = "it is not a recording, or it ends before its tree is complete";

/// The tree, and the lines after it. One that is cut off or damaged is `None`.
pub(super) fn read<R: BufRead>(
    input: R,
) -> Result<(Shape, impl Iterator<Item = Option<Line>> + use<R>), String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let texts = input.split(b'\n').map(Result::ok);
    let mut texts =
        texts.filter(|text| !text.as_ref().is_some_and(|it| it.trim_ascii().is_empty()));
    let first = texts.next().flatten().ok_or(NO_TREE)?;
    let first = first.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&first);
    let Versioned { version } = serde_json::from_slice(first).map_err(|_| NO_TREE)?;
    if version != VERSION {
        return Err(format!(
            "it has version {version}, and this btx reads version {VERSION}"
        ));
    }
    let shape = match serde_json::from_slice(first) {
        Ok(Line::Tree { shape, .. }) if is_tree(&shape) => shape,
        _ => return Err("its tree is damaged".into()),
    };
    let (nodes, scopes) = (shape.nodes.len(), shape.scopes.len());
    let parse = move |text: Option<Vec<u8>>| {
        let line = serde_json::from_slice(&text?).ok();
        line.filter(|line| fits(line, nodes, scopes))
    };
    Ok((shape, texts.map(parse)))
}

fn is_tree(Shape { nodes, scopes }: &Shape) -> bool {
    let mut callers = scopes.iter().filter_map(|scope| scope.caller);
    !nodes.is_empty()
        && callers.all(|caller| caller < nodes.len())
        && nodes.iter().enumerate().all(|(index, node)| {
            node.scope < scopes.len() && node.parent.map_or(index == 0, |parent| parent < index)
        })
}

fn fits(line: &Line, nodes: usize, scopes: usize) -> bool {
    let is_known = |change: &Change| match change {
        Change::Write { scope, .. } => *scope < scopes,
        Change::Status(StatusChange { cause, guard, .. })
            if cause.max(&guard.as_ref().map(|guard| guard.node)) >= &Some(nodes) =>
        {
            false
        }
        _ => change.node() < Some(nodes),
    };
    match line {
        Line::Tree { .. } => false,
        Line::Start { .. } | Line::Restored { .. } | Line::Pause { .. } => true,
        Line::Tick { events, .. } => events.iter().all(is_known),
        Line::Sync {
            states, blackboard, ..
        } => states.len() == nodes && blackboard.iter().all(is_known),
        Line::End { node, .. } => node.is_none_or(|node| node < nodes),
    }
}
