//! Trees for people to look at: as a graph, and as a web page that is live or holds a recording.

mod display_filter;
mod graph;
#[cfg(feature = "groot2")]
mod groot2;
mod history;
mod note;
mod page;
#[cfg(feature = "viewer")]
mod web;

#[cfg(feature = "groot2")]
pub(crate) use groot2::Groot2;
#[cfg(feature = "viewer")]
pub(crate) use web::Viewer;
pub(crate) use {
    graph::{Dot, Graph, Mermaid, Svg, Text},
    page::SavedPage,
};
