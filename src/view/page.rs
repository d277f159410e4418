//! The viewer's one page, put together from the files in `page/`.

use std::borrow::Borrow;

use super::history::History;
use crate::record::Line;

/// How much of a recording's timeline a page holds. It is the end that is kept.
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
    include_str!("page/history.js"),
    include_str!("page/layout.js"),
    include_str!("page/paint.js"),
    include_str!("page/stage.js"),
    include_str!("page/panels.js"),
    include_str!("page/timeline.js"),
    include_str!("page/link.js"),
    include_str!("page/main.js"),
    "</script>\n</html>\n",
);

/// The page that follows the server it came from.
#[cfg(feature = "viewer")]
pub(super) fn live_page() -> String {
    [HEAD, SCRIPT].concat()
}

/// The viewer with a recorded run in it, as one HTML file.
pub(crate) fn standalone_page(lines: impl IntoIterator<Item = impl Borrow<Line>>) -> String {
    let mut history = History::new(RECORDING_BYTES);
    for line in lines {
        history.add(line.borrow());
    }
    // JSON has `<` only inside strings. Without it, nothing can end the element.
    let data = history.news(&mut None).replace('<', "\\u003c");
    format!("{HEAD}<script id=\"recording\" type=\"application/json\">{data}</script>\n{SCRIPT}")
}
