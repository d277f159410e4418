//! From files to a [`Tree`](crate::Tree), reporting every problem in one go.

mod assemble;
mod bind;
mod expansion;
mod format;
mod model;
mod model_xml;
mod own_nodes;
mod package;
mod project;
mod structure;
mod subtree;
mod uses;

pub(crate) use model_xml::{ModelXml, model_file};
pub(crate) use package::ament_index;
pub use project::Project;
pub(crate) use {
    assemble::Checked,
    package::resolve_path,
    project::TreeDefinition,
    structure::{Meaning, meaning},
};
