//! Reads files and builds trees, off the tick thread.

use std::sync::Arc;

use super::{Executor, Runs};
use crate::{
    engine::{Registry, Tree},
    ros::Ros,
    server::library::{Library, Sources},
    source::Diagnostics,
};

#[derive(Clone)]
pub(super) struct Order {
    pub sources: Sources,
    /// The tree to build, if any. An empty ID means the main tree.
    pub tree_id: Option<String>,
    /// A library that saves reading the files, if it has the same sources.
    pub known: Option<Arc<Library>>,
    /// A library that is being replaced. The new one may not break a tree that was whole in it.
    pub replaced: Option<Arc<Library>>,
}

pub(super) struct Loaded {
    pub library: Arc<Library>,
    pub tree: Option<Tree>,
}

impl Order {
    pub fn fill(self, registry: &Registry, ros: &Ros) -> Result<Loaded, Diagnostics> {
        let library = match self.known.filter(|known| known.sources == self.sources) {
            Some(known) => known,
            None => Arc::new(Library::read(self.sources, registry, ros)?.try_every_tree(registry)?),
        };
        let tree = match self.tree_id {
            Some(id) => Some(library.build(&id)?),
            None => library.check().map(|()| None)?,
        };
        if let Some(old) = &self.replaced {
            let was_whole = |id| !old.broken.iter().any(|(broken, _)| broken == id);
            if let Some((_, problems)) = library.broken.iter().find(|(id, _)| was_whole(id)) {
                return Err(problems.clone());
            }
        }
        Ok(Loaded { library, tree })
    }
}

type Finish = Box<dyn FnOnce(&mut Executor, &mut Runs, Result<Option<Tree>, Diagnostics>) + Send>;

impl Executor {
    /// Fills an order in the background. Files that were read without error become the library.
    pub(super) fn load(
        &self,
        runs: &Runs,
        order: Order,
        finish: impl FnOnce(&mut Self, &mut Runs, Result<Option<Tree>, Diagnostics>) + Send + 'static,
    ) {
        self.attempt(runs, order.clone(), Some(order), Box::new(finish));
    }

    fn attempt(&self, runs: &Runs, order: Order, retry: Option<Order>, finish: Finish) {
        let (registry, ros) = (self.registry.clone(), runs.ros().clone());
        // Holding it also tells a library that was read from one that was only used.
        let before = self.library.clone();
        let work = move || order.fill(&registry, &ros);
        runs.in_background(work, move |executor, runs, loaded| match (loaded, retry) {
            (Ok(Loaded { library, tree }), _) => {
                if !Arc::ptr_eq(&library, &before) {
                    executor.library = library;
                    executor.present(runs, tree.as_ref());
                }
                finish(executor, runs, Ok(tree));
            }
            // An old tree's endpoint may hold the name with another type. It is only gone once the
            // wait set has taken a turn.
            (Err(problems), Some(order))
                if problems.iter().any(|it| it.code() == "no-endpoint") =>
            {
                runs.ros().release_shared();
                let again = move |executor: &mut Self, runs: &mut Runs| {
                    executor.attempt(runs, order, None, finish)
                };
                runs.loop_handle().post(again);
            }
            (Err(problems), _) => finish(executor, runs, Err(problems)),
        });
    }
}
