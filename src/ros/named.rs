//! Named leaves: ROS leaves that a YAML file declares with an ID and ports of their own.

mod check;
mod definition;
mod effects;
mod fields;
mod format;
mod installed;
mod leaf;
mod mapping;
mod names;
mod port_type;
mod ports;
mod scope;
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "without ROS it is only checked")
)]
mod served;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use super::{Ros, Timeouts};
use crate::engine::Registry;
use crate::source::{Diagnostic, Diagnostics, Source, yaml};
use definition::Definition;
pub(crate) use format::File as LeafFile;
#[cfg(feature = "ros")]
pub(crate) use served::Filled;
pub(crate) use served::{Served, served_in};

/// Reads the node's timeouts as they are now.
pub(super) type LiveTimeouts = Arc<dyn Fn() -> Timeouts + Send + Sync>;

const VERSION: f64 = 1.0;

/// Adds the leaves of a file, or none of them if anything in it is wrong.
pub(crate) fn add_leaf_file(
    registry: &mut Registry,
    path: &Path,
    ros: Option<&Ros>,
) -> Result<(), Diagnostics> {
    add_leaves(registry, &Source::read(path)?, ros)
}

/// As [`add_leaf_file`]. A leaf whose package is not installed is only refused when a tree uses
/// it, so that one file can serve several robots.
pub(crate) fn add_leaves(
    registry: &mut Registry,
    source: &Arc<Source>,
    ros: Option<&Ros>,
) -> Result<(), Diagnostics> {
    let (definitions, mut problems) = read(source)?;
    for definition in definitions
        .iter()
        .filter(|it| it.missing_package().is_none())
    {
        problems.extend(definition.installed().err().into_iter().flatten().cloned());
    }
    if problems.has_errors() {
        problems.sort();
        return Err(problems);
    }
    for definition in definitions {
        let node_type = leaf::node_type(definition, ros, false);
        registry.add(node_type.edited(|manifest| manifest.leaf_file = Some(source.clone())));
    }
    Ok(())
}

impl Registry {
    /// Adds the leaves of a leaf file that is part of a program. Each is only compared with the
    /// installed types when a tree uses it, and without `ros` a missing package is no error.
    pub fn embedded_leaves(
        &mut self,
        file_name: &str,
        yaml: &str,
        ros: Option<&Ros>,
    ) -> Result<&mut Self, Diagnostics> {
        let (definitions, problems) = read(&Source::new(file_name, yaml)?)?;
        if problems.has_errors() {
            return Err(problems);
        }
        for definition in definitions {
            self.add(leaf::node_type(definition, ros, ros.is_none()));
        }
        Ok(self)
    }
}

/// The leaves that make sense, and what is wrong with the others.
fn read(source: &Arc<Source>) -> Result<(Vec<Definition>, Diagnostics), Diagnostics> {
    let refusal = |problem: String| Diagnostic::error("bad-version", problem);
    match yaml::parse::<Option<format::Versioned>>(source)?.and_then(|file| file.version) {
        Some(version) if version.value.parse() == Ok(VERSION) => {}
        Some(version) => {
            let problem = refusal(format!(
                "this program cannot read version {} of leaf files",
                version.value
            ));
            let problem = problem.help(format!("it reads `version: {VERSION}`"));
            return Err(problem.at(yaml::locate(source, &version)).into());
        }
        None => {
            let problem = refusal("the file does not say which version it is".into());
            let problem = problem.help(format!("begin it with `version: {VERSION}` and `leaves:`"));
            return Err(problem.at(source.locate(0..0)).into());
        }
    }
    let mut problems = Diagnostics::default();
    let leaves = yaml::parse::<format::File>(source)?.leaves.0;
    let checked = leaves
        .iter()
        .filter_map(|(id, leaf)| check::leaf(source, id, leaf, &mut problems));
    Ok((checked.collect(), problems))
}
