//! Reads files and builds trees, off the tick thread.

use std::sync::Arc;

use super::{Executor, Runs};
use crate::{
    engine::{Registry, Tree},
    ros::Ros,
    server::library::{Library, Sources},
    source::Diagnostics,
};

pub(super) struct Order {
    pub sources: Sources,
    /// The tree to build, if any. An empty ID means the main tree.
    pub tree_id: Option<String>,
    /// A library that saves reading the files, if it has the same sources.
    pub known: Option<Arc<Library>>,
}

pub(super) struct Loaded {
    pub library: Arc<Library>,
    pub tree: Option<Tree>,
}

impl Order {
    pub fn fill(self, registry: &Registry, ros: &Ros) -> Result<Loaded, Diagnostics> {
        let library = match self.known.filter(|known| known.sources == self.sources) {
            Some(known) => known,
            None => Arc::new(Library::read(self.sources, registry, ros)?),
        };
        let tree = match self.tree_id {
            Some(id) => Some(library.build(&id)?),
            None => library.check().map(|()| None)?,
        };
        Ok(Loaded { library, tree })
    }
}

impl Executor {
    /// Fills an order in the background. Files that were read without error become the library.
    pub(super) fn load(
        &self,
        runs: &Runs,
        order: Order,
        finish: impl FnOnce(&mut Self, &mut Runs, Result<Option<Tree>, Diagnostics>) + Send + 'static,
    ) {
        let (registry, ros) = (self.registry.clone(), runs.ros().clone());
        // Holding it also tells a library that was read from one that was only used.
        let before = self.library.clone();
        runs.in_background(
            move || order.fill(&registry, &ros),
            move |executor, runs, loaded| {
                let tree = loaded.map(|Loaded { library, tree }| {
                    if !Arc::ptr_eq(&library, &before) {
                        executor.library = library;
                        tree.iter().for_each(|tree| executor.present(runs, tree));
                    }
                    tree
                });
                finish(executor, runs, tree);
            },
        );
    }
}
