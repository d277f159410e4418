//! Trees for people to look at: as a graph, and as a web page that is live or holds a recording.

mod digest;
mod graph;
mod page;
mod story;
#[cfg(feature = "viewer")]
mod web;

#[cfg(feature = "viewer")]
pub(crate) use web::Viewer;
pub(crate) use {
    graph::{Dot, Graph, Mermaid, Svg, Text},
    page::standalone_page,
};
