//! The viewer's one page, put together from the files in `page/`.

use serde_json::json;

use super::history::History;
use crate::record::{Line, Recording, Summary, VERSION};

/// How much of a recording's timeline a page holds.
const RECORDING_BYTES: usize = 32 << 20;

/// The policy lets the page reach only its own server, and makes the browser refuse to turn any
/// string into markup.
const HEAD: &str = concat!(
    r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; connect-src 'self'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; base-uri 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>bt_executor</title>
<style>
"#,
    include_str!("page/style.css"),
    "</style>\n",
    include_str!("page/body.html"),
);

const SCRIPT: &str = concat!(
    "<script>\n\"use strict\";\n",
    include_str!("page/dom.js"),
    include_str!("page/tree.js"),
    include_str!("page/history.js"),
    include_str!("page/layout.js"),
    include_str!("page/paint.js"),
    include_str!("page/stage.js"),
    include_str!("page/values.js"),
    include_str!("page/panels.js"),
    include_str!("page/timeline.js"),
    include_str!("page/link.js"),
    include_str!("page/main.js"),
    include_str!("page/controls.js"),
    "</script>\n</html>\n",
);

/// The page that follows the server it came from.
#[cfg(feature = "viewer")]
pub(super) fn live_page() -> String {
    [HEAD, SCRIPT].concat()
}

/// The viewer with a recorded run in it, as one HTML file.
pub(crate) struct SavedPage(History);

impl SavedPage {
    pub fn new(recording: &Recording) -> Self {
        let mut history = History::new(RECORDING_BYTES);
        history.add(&Line::Tree {
            version: VERSION,
            shape: recording.shape.clone(),
        });
        let unix_us = recording.start_unix_us.unwrap_or_default();
        history.add(&Line::start(unix_us));
        Self(history)
    }

    pub fn add(&mut self, line: &Line) {
        self.0.add(line);
    }

    /// `recording` has been read to its end.
    pub fn to_html(&self, recording: &Recording, summary: &Summary) -> String {
        let data = format!(
            r#"{{"notices":{},"broken":{},"only_transitions":{},"news":{}}}"#,
            json!([unmet(summary), lacks(recording, summary)].concat()),
            json!(summary.ending.as_ref().map(|end| &end.broken)),
            recording.has_only_transitions,
            self.0.news(&mut None),
        );
        // JSON has `<` only inside strings. Without it, nothing can end the element.
        let data = data.replace('<', "\\u003c");
        format!(
            "{HEAD}<script id=\"recording\" type=\"application/json\">{data}</script>\n{SCRIPT}"
        )
    }
}

/// What makes a simulated run a counterexample, or a failed test.
fn unmet(summary: &Summary) -> Vec<String> {
    let unmet = summary.ending.iter().flat_map(|end| &end.unmet);
    unmet.map(|it| format!("Not as expected: {it}.")).collect()
}

/// A sentence for each way in which a recording is less than the whole run.
fn lacks(recording: &Recording, summary: &Summary) -> Vec<String> {
    let warnings = recording.warnings.iter();
    let mut lacks = Vec::from_iter(warnings.map(|it| format!("Incomplete: {}.", it.message())));
    if recording.is_restored {
        lacks.push(format!(
            "This run went on from a saved state at {:.3} s. What happened before the restart is not in this recording.",
            recording.from
        ));
    } else if recording.from > 0.0 {
        lacks.push(format!(
            "This is a later part of the run. What happened before {:.3} s is in earlier parts.",
            recording.from
        ));
    }
    if summary.ending.is_none() {
        lacks.push(format!(
            "No ending is recorded after {:.3} s. The run was still going, goes on in a later part, or was killed.",
            summary.until
        ));
    }
    lacks.dedup();
    lacks
}
