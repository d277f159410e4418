//! The trees and leaves that a node has read from disk.

use crate::{
    engine::{Registry, Tree},
    load::{Project, resolve_path},
    ros::{self, Ros},
    source::Diagnostics,
};

/// Which files to read. Each is a path or a `package://` address.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Sources {
    /// Empty if there is none.
    pub tree_file: String,
    pub tree_dirs: Vec<String>,
    pub leaf_files: Vec<String>,
}

/// Builds any number of fresh trees, whatever happens to the files meanwhile.
pub(super) struct Library {
    pub sources: Sources,
    project: Project,
    registry: Registry,
}

impl Library {
    /// Reads the files, and adds their leaves to those of `registry`.
    pub fn read(sources: Sources, registry: &Registry, ros: &Ros) -> Result<Self, Diagnostics> {
        let mut registry = registry.clone();
        for file in &sources.leaf_files {
            ros::add_leaf_file(&mut registry, &resolve_path(file)?, Some(ros))?;
        }
        let mut project = Project::default();
        for folder in &sources.tree_dirs {
            project.add_folder(&resolve_path(folder)?);
        }
        if !sources.tree_file.is_empty() {
            project.add_main_file(&resolve_path(&sources.tree_file)?);
        }
        Ok(Self {
            project: project.unless_broken()?,
            sources,
            registry,
        })
    }

    /// Builds the tree `id`, or the main tree if that is empty.
    pub fn build(&self, id: &str) -> Result<Tree, Diagnostics> {
        let id = Some(id).filter(|id| !id.is_empty());
        self.project.build(&self.registry, id)
    }

    /// Finds the errors that any of the trees would be refused for, without building one.
    pub fn check(&self) -> Result<(), Diagnostics> {
        let mut problems = Diagnostics::default();
        self.project.check(&self.registry, &mut problems);
        if problems.has_errors() {
            return Err(problems);
        }
        Ok(())
    }

    pub fn tree_ids(&self) -> impl Iterator<Item = &str> {
        self.project.tree_ids()
    }
}
