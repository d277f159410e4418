//! Reads files and builds trees, off the tick thread.

use std::{sync::Arc, time::Duration};

use super::{Executor, Runs};
use crate::{
    engine::{Registry, Tree},
    host::{HostedNodes, Settings},
    ros::Ros,
    server::{
        driver::discard,
        library::{Library, Sources},
    },
    source::Diagnostics,
};

/// How long a load waits for the endpoints of older trees to be destroyed.
const CLOSING: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Order {
    pub sources: Sources,
    pub host_settings: Settings,
    /// The tree to build, if any. An empty ID means the main tree.
    pub tree_id: Option<String>,
    /// A library that saves reading the files, if it has the same sources.
    pub known: Option<Arc<Library>>,
    /// A library that is being replaced. The new one may not break a tree that was whole in it.
    pub replaced: Option<Arc<Library>>,
}

pub(super) struct Loaded {
    pub library: Arc<Library>,
    /// Whether its files were just read.
    pub is_new: bool,
    pub tree: Option<Tree>,
}

impl Order {
    pub fn fill(self, registry: &Registry, ros: &Ros) -> Result<Loaded, Diagnostics> {
        let has_same_code = |known: &&Arc<Library>| known.sources.code == self.sources.code;
        let hosted = self.known.as_ref().filter(has_same_code).cloned();
        let known = self.known.filter(|known| known.sources == self.sources);
        let is_new = known.is_none();
        let library = match known {
            Some(known) => known,
            None => {
                let hosted = match hosted {
                    Some(running) => running.hosted.clone(),
                    None => HostedNodes::load(&self.sources.code, &self.host_settings)?,
                };
                let library = Library::read(self.sources, hosted, registry, ros)?;
                Arc::new(library.try_every_tree(registry)?)
            }
        };
        let tree = match self.tree_id {
            Some(id) if !id.is_empty() || library.needs_main_tree() => Some(library.build(&id)?),
            _ => library.check().map(|()| None)?,
        };
        if let Some(old) = &self.replaced {
            let was_whole = |id| !old.broken.iter().any(|(broken, _)| broken == id);
            if let Some((_, problems)) = library.broken.iter().find(|(id, _)| was_whole(id)) {
                return Err(problems.clone());
            }
        }
        Ok(Loaded {
            library,
            is_new,
            tree,
        })
    }
}

impl Executor {
    /// The background work that fills an order.
    pub(super) fn loading(
        &self,
        runs: &Runs,
        order: Order,
    ) -> impl FnOnce() -> Result<Loaded, Diagnostics> + use<> {
        let (registry, ros) = (self.registry.clone(), runs.ros().clone());
        move || match order.clone().fill(&registry, &ros) {
            // An old tree's endpoint may hold the name with another type.
            Err(problems) if problems.iter().any(|it| it.code() == "no-endpoint") => {
                ros.release_shared();
                ros.workers().wait_for_closed(CLOSING);
                order.fill(&registry, &ros)
            }
            loaded => loaded,
        }
    }

    /// Files that were read become the library.
    pub(super) fn take_loaded(&mut self, runs: &mut Runs, loaded: Loaded) -> Option<Tree> {
        if loaded.is_new {
            discard(std::mem::replace(&mut self.library, loaded.library));
            self.present(runs, loaded.tree.as_ref());
        }
        loaded.tree
    }
}
