//! A recording as one JSON object. Its timeline is written as it is read, so the totals follow it.

use std::fmt::{self, Formatter};

use serde::Serialize;
use serde_json::json;

use crate::{
    cli::output::terminal_safe,
    record::{Line, Recording, Summary},
};

/// What goes before the timeline's first line.
pub(super) fn opening(f: &mut Formatter, has_timeline: bool) -> fmt::Result {
    f.write_str(if has_timeline {
        "{\n  \"timeline\": ["
    } else {
        "{"
    })
}

pub(super) fn line(f: &mut Formatter, line: &Line, is_first: bool) -> fmt::Result {
    write!(
        f,
        "{}\n    {}",
        if is_first { "" } else { "," },
        text(line)?
    )
}

pub(super) fn closing(
    f: &mut Formatter,
    has_timeline: bool,
    recording: &Recording,
    summary: &Summary,
) -> fmt::Result {
    let shape = &recording.shape;
    let nodes = shape.nodes.iter().zip(&summary.tallies);
    let nodes = nodes.map(|(node, tally)| {
        let mut node = json!(node);
        node["totals"] = json!(tally);
        node
    });
    let totals = json!({
        "tree_id": shape.scopes[0].tree_id,
        "start_unix_us": recording.start_unix_us,
        "from": recording.from,
        "until": summary.until,
        "lost": summary.lost,
        "ending": summary.ending,
        "unfinished": summary.unfinished,
        "stopping": summary.stopping,
        "nodes": Vec::from_iter(nodes),
    });
    let joint = if has_timeline { "\n  ]," } else { "" };
    let totals = terminal_safe(&format!("{totals:#}"));
    writeln!(f, "{joint}{}", totals.trim_start_matches('{'))
}

fn text(value: &impl Serialize) -> Result<String, fmt::Error> {
    let json = serde_json::to_string(value).map_err(|_| fmt::Error)?;
    Ok(terminal_safe(&json))
}
