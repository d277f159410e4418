//! Which tree a goal gets, and when its files are read.

use std::sync::Arc;

use rclrs::Logger;

use super::parameters::{Parameters, ServerParameters};
use crate::{
    engine::{Registry, Tree},
    host::HostedNodes,
    load::resolve_path,
    ros::{Ros, log::log_warn},
    server::hosts,
    server::library::{Library, Sources},
    sort::distinct,
    source::Diagnostics,
};

/// The trees of one action server. Every goal gets a new one, so no node remembers the last goal.
#[derive(Clone)]
pub(super) struct Trees {
    ros: Ros,
    nodes: Arc<Registry>,
    hosted: HostedNodes,
    /// Those of the default tree.
    sources: Sources,
    /// Whether a name that does not end in `.xml` is an ID.
    takes_ids: bool,
    always_reload: bool,
    /// The files that were read last.
    library: Option<Arc<Library>>,
}

pub(super) struct Loaded {
    library: Arc<Library>,
    tree: Tree,
}

impl Trees {
    pub fn new(
        ros: &Ros,
        nodes: &Arc<Registry>,
        hosted: &HostedNodes,
        all: &Parameters,
        own: &ServerParameters,
    ) -> Self {
        let searched = all.bt_search_directories.get();
        let searched = Vec::from_iter(searched.iter().filter_map(|it| tree_files_in(it)));
        Self {
            takes_ids: !searched.is_empty(),
            ros: ros.clone(),
            nodes: nodes.clone(),
            hosted: hosted.clone(),
            sources: Sources {
                tree_file: own.default_tree.get(),
                tree_dirs: [searched, all.tree_dirs.get()].concat(),
                leaf_files: all.leaf_files.get(),
                code: all.hosts.code(),
            },
            always_reload: all.always_reload_bt_xml.get(),
            library: None,
        }
    }

    /// The file that a goal's `behavior_tree` stands for.
    pub fn file<'a>(&'a self, requested: &'a str) -> &'a str {
        match requested {
            "" => &self.sources.tree_file,
            file => file,
        }
    }

    /// The work of loading a goal's tree, to be done off the tick thread.
    pub fn load(&self, requested: &str) -> impl FnOnce() -> Result<Loaded, String> + use<> {
        let mut trees = self.clone();
        trees.sources.tree_file = self.file(requested).into();
        move || trees.build().map_err(|problems| explain(&problems))
    }

    /// Like [`Self::load`], but it always reads the files.
    pub fn load_default(&self) -> impl FnOnce() -> Result<Loaded, String> + use<> {
        let forgetful = Self {
            library: None,
            ..self.clone()
        };
        forgetful.load("")
    }

    /// Keeps the files for the next goal. Their warnings are logged once for each reading.
    pub fn adopt(&mut self, Loaded { library, tree }: Loaded, logger: &Logger) -> Tree {
        let before = self.library.replace(library.clone());
        if !before.is_some_and(|before| Arc::ptr_eq(&before, &library)) {
            for warning in tree.warnings().iter() {
                log_warn!(logger, "{warning}");
            }
        }
        tree
    }

    fn build(mut self) -> Result<Loaded, Diagnostics> {
        let mut id = String::new();
        if self.takes_ids && !self.sources.tree_file.ends_with(".xml") {
            std::mem::swap(&mut id, &mut self.sources.tree_file);
        }
        let library = match self.library {
            Some(known) if known.sources == self.sources && !self.always_reload => known,
            _ => Arc::new(Library::read(
                self.sources,
                self.hosted,
                &self.nodes,
                &self.ros,
            )?),
        };
        let mut tree = library.build(&id)?;
        hosts::prepare(&mut tree)?;
        Ok(Loaded { library, tree })
    }
}

/// The pattern for a folder's own files, without its subfolders, unless it has none.
fn tree_files_in(folder: &str) -> Option<String> {
    let folder = resolve_path(folder).ok().filter(|it| it.is_dir())?;
    let pattern = glob::Pattern::escape(folder.to_str()?) + "/*.xml";
    glob::glob(&pattern).ok()?.next().map(|_| pattern.clone())
}

const HOW_TO_DECLARE: &str = "Name each one's library in the parameter plugin_lib_names, or \
    declare it in a YAML file listed in leaf_files (docs/nav2.md)";

/// A node that is unknown here most likely comes from a C++ plugin.
fn explain(problems: &Diagnostics) -> String {
    if problems
        .iter()
        .any(|it| (it.code(), it.subject()) == ("unknown-package", Some("nav2_bt_navigator")))
    {
        return "Nav2's stock trees are in the package nav2_bt_navigator, which is not installed. \
            Install it, or set default_nav_to_pose_bt_xml and default_nav_through_poses_bt_xml"
            .into();
    }
    let unknown = problems.iter().filter(|it| it.code() == "unknown-node");
    let ids = distinct(unknown.filter_map(|problem| problem.subject()).collect());
    if ids.is_empty() {
        return problems.to_string();
    }
    let ids = ids.join(", ");
    format!("{problems}\nMissing node IDs: {ids}. {HOW_TO_DECLARE}")
}
