//! Observers that last for one configuration, behind one that the run loop keeps for ever.

use std::sync::{Arc, Mutex, Weak};

use crate::{
    engine::{Outline, Tree},
    runtime::{Ending, Moment, Observer, lock},
};

pub(super) type SharedObserver = Arc<Mutex<dyn Observer>>;
type WeakObserver = Weak<Mutex<dyn Observer>>;

#[derive(Clone, Default)]
pub(super) struct Relay(Arc<Mutex<Vec<WeakObserver>>>);

impl Relay {
    /// Only these are told from now on, and only for as long as their owner keeps them.
    pub fn direct_to(&self, observers: &[SharedObserver]) {
        *lock(&self.0) = observers.iter().map(Arc::downgrade).collect();
    }

    fn each(&self, mut tell: impl FnMut(&mut dyn Observer)) {
        for observer in lock(&self.0).iter().filter_map(Weak::upgrade) {
            tell(&mut *lock(&observer));
        }
    }
}

impl Observer for Relay {
    fn is_watching(&self) -> bool {
        let mut is_watching = false;
        self.each(|observer| is_watching |= observer.is_watching());
        is_watching
    }

    fn loaded(&mut self, outline: &Arc<Outline>) {
        self.each(|observer| observer.loaded(outline));
    }

    fn started(&mut self, tree: &Tree) {
        self.each(|observer| observer.started(tree));
    }

    fn ticked(&mut self, moment: &Moment) {
        self.each(|observer| {
            if observer.is_watching() {
                observer.ticked(moment);
            }
        });
    }

    fn ended(&mut self, ending: &Ending) {
        self.each(|observer| observer.ended(ending));
    }
}
