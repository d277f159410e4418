//! Finds what loads, but will not do what was meant. One file for each rule.

use crate::{engine::Registry, load::Project, source::Diagnostics};

/// Every problem of a project.
pub(crate) fn check(project: &Project, registry: &Registry) -> Diagnostics {
    match project.build(registry, None) {
        Ok(tree) => tree.warnings().clone(),
        Err(problems) => problems,
    }
}
