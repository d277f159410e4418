//! The trees and leaves that a node has read from disk.

use std::sync::Arc;

use foldhash::HashSet;

use crate::{
    engine::{Registry, Tree},
    host::{Code, HostedNodes},
    load::{Project, resolve_path},
    ros::{self, Ros, Served},
    source::Diagnostics,
    store::digest,
};

/// Trees share subtrees, so building all of them needs a bound of its own.
const MOST_NODES_TRIED: usize = 1_000_000;

/// Which files to read. Each is a path or a `package://` address.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Sources {
    /// Empty if there is none.
    pub tree_file: String,
    pub tree_dirs: Vec<String>,
    pub leaf_files: Vec<String>,
    pub code: Code,
}

/// Builds any number of fresh trees, whatever happens to the files meanwhile.
pub(super) struct Library {
    pub sources: Sources,
    pub hosted: HostedNodes,
    pub served: Vec<Arc<Served>>,
    /// Tells whether a kept run had the same leaf files.
    pub leaf_digest: String,
    project: Project,
    registry: Registry,
    /// The trees that [`Self::try_every_tree`] could not build, and why.
    pub broken: Vec<(Arc<str>, Diagnostics)>,
}

impl Library {
    /// Reads the files, and adds their leaves and the hosted nodes to those of `registry`.
    pub fn read(
        sources: Sources,
        hosted: HostedNodes,
        registry: &Registry,
        ros: &Ros,
    ) -> Result<Self, Diagnostics> {
        let registry = with_leaves(registry.clone(), &sources, &hosted, Some(ros))?;
        let mut project = Project::default();
        for folder in &sources.tree_dirs {
            project.add_folder(&resolve_path(folder)?);
        }
        if !sources.tree_file.is_empty() {
            project.add_main_file(&resolve_path(&sources.tree_file)?);
        }
        let files: Result<Vec<_>, _> = sources
            .leaf_files
            .iter()
            .map(|file| resolve_path(file))
            .collect();
        let files = files?;
        let texts = files.iter().flat_map(std::fs::read).flatten();
        Ok(Self {
            leaf_digest: digest(&Vec::from_iter(texts)),
            served: ros::served_in(files)?.into_iter().map(Arc::new).collect(),
            project: project.unless_broken()?,
            sources,
            hosted,
            registry,
            broken: Vec::new(),
        })
    }

    /// Builds the tree `id`, or the main tree if that is empty.
    pub fn build(&self, id: &str) -> Result<Tree, Diagnostics> {
        let id = Some(id).filter(|id| !id.is_empty());
        self.project.build(&self.registry, id)
    }

    /// A file whose trees are served need not have a main one.
    pub fn needs_main_tree(&self) -> bool {
        let has_several = self
            .project
            .main_tree(None)
            .is_err_and(|problem| problem.code() == "no-main-tree");
        self.served.is_empty() || !has_several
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

    /// Builds each tree that no other calls. The generic leaves and those of leaf files open no
    /// endpoint for that. A tree that is served has to be whole.
    pub fn try_every_tree(mut self, registry: &Registry) -> Result<Self, Diagnostics> {
        let mut offline = registry.clone();
        ros::register(&mut offline, None);
        let offline = with_leaves(offline, &self.sources, &self.hosted, None)?;
        for served in &self.served {
            (self.project.main_tree(Some(&served.tree_id)))
                .map_err(|problem| problem.at(served.tree_at.clone()))?;
            served.check_keys(&self.project.build(&offline, Some(&served.tree_id))?)?;
        }
        let checked = self.project.check(&offline, &mut Diagnostics::default());
        let trees = || {
            self.project
                .tree_ids()
                .filter_map(|id| self.project.find(id))
        };
        let called: HashSet<usize> = trees().flat_map(|tree| checked.called_by(tree)).collect();
        let mut tried = 0;
        for tree in trees().filter(|tree| !called.contains(tree)) {
            let assembly = checked.assemble(tree, Diagnostics::default());
            if let Err(problems) = assembly.tree {
                self.broken
                    .push((self.project.trees[tree].id.clone(), problems));
            }
            tried += assembly
                .outline
                .map_or(checked.call_count(), |outline| outline.nodes.len());
            if tried > MOST_NODES_TRIED {
                break;
            }
        }
        Ok(self)
    }

    pub fn tree_ids(&self) -> impl Iterator<Item = &str> {
        self.project.tree_ids()
    }
}

fn with_leaves(
    mut registry: Registry,
    sources: &Sources,
    hosted: &HostedNodes,
    ros: Option<&Ros>,
) -> Result<Registry, Diagnostics> {
    hosted.register(&mut registry, |registry| {
        let mut files = sources.leaf_files.iter();
        files.try_for_each(|file| ros::add_leaf_file(registry, &resolve_path(file)?, ros))
    })?;
    Ok(registry)
}
