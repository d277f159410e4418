//! Takes one tree at a time from its start to its end, and keeps the observers informed.

use std::{sync::Arc, time::Duration};

use super::{Ending, Moment, Observer, clock::TreeClock};
use crate::engine::{Event, Outline, Status, Tree};

/// Every `now` is a reading of the same outside clock, which may jump.
#[derive(Default)]
pub(crate) struct Runner {
    observers: Vec<Box<dyn Observer>>,
    run: Option<Run>,
    events: Vec<Event>,
}

struct Run {
    tree: Tree,
    clock: TreeClock,
}

impl Runner {
    pub fn add_observer(&mut self, observer: impl Observer + 'static) {
        self.observers.push(Box::new(observer));
    }

    /// Shows observers a tree that is not running.
    pub fn show(&mut self, outline: &Arc<Outline>) {
        if self.run.is_none() {
            self.observers
                .iter_mut()
                .for_each(|observer| observer.loaded(outline));
        }
    }

    /// Begins a run. The one before it must have ended.
    pub fn start(&mut self, mut tree: Tree, now: Duration) {
        self.observers
            .iter_mut()
            .for_each(|observer| observer.started(&tree));
        tree.observe(self.observers.iter().any(|observer| observer.is_watching()));
        self.run = Some(Run {
            tree,
            clock: TreeClock::starting_at(now),
        });
    }

    /// The tree that is running or paused.
    pub fn tree(&mut self) -> Option<&mut Tree> {
        self.run.as_mut().map(|run| &mut run.tree)
    }

    pub fn has_observer_behind(&self) -> bool {
        self.observers.iter().any(|observer| observer.is_behind())
    }

    pub fn is_paused(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.clock.is_paused)
    }

    /// How long after the last tick a node wants the next one.
    pub fn time_to_deadline(&self) -> Option<Duration> {
        let run = self.run.as_ref().filter(|run| !run.clock.is_paused)?;
        Some(
            run.tree
                .next_deadline()?
                .saturating_sub(run.clock.elapsed()),
        )
    }

    /// Ticks, unless paused. If that ends the run, it gives back the halted tree.
    pub fn tick(&mut self, now: Duration) -> Option<(Ending, Tree)> {
        let run = self.run.as_mut().filter(|run| !run.clock.is_paused)?;
        run.tree
            .observe(self.observers.iter().any(|observer| observer.is_watching()));
        let ending = match run.tree.tick(run.clock.advance(now)) {
            Ok(Status::Running) => {
                self.report();
                return None;
            }
            Ok(Status::Success) => Ending::Succeeded,
            Ok(Status::Failure) => Ending::Failed(run.tree.last_failure()),
            Ok(Status::Skipped) => Ending::Skipped,
            Err(cause) => Ending::Faulted(cause),
        };
        self.end(ending)
    }

    /// Ends the run, if there is one.
    pub fn halt(&mut self, now: Duration) -> Option<(Ending, Tree)> {
        self.run.as_mut()?.clock.advance(now);
        self.end(Ending::Halted)
    }

    /// Pauses or resumes. A fault while pausing ends the run.
    pub fn set_paused(&mut self, is_paused: bool, now: Duration) -> Option<(Ending, Tree)> {
        let run = self
            .run
            .as_mut()
            .filter(|run| run.clock.is_paused != is_paused)?;
        run.clock.advance(now);
        run.clock.is_paused = is_paused;
        if is_paused && let Err(cause) = run.tree.pause() {
            return self.end(Ending::Faulted(cause));
        }
        self.report();
        self.observers
            .iter_mut()
            .for_each(|observer| observer.paused(is_paused));
        None
    }

    fn end(&mut self, mut ending: Ending) -> Option<(Ending, Tree)> {
        // Also after a verdict: a custom control may have left a child running.
        if let Err(cause) = self.tree()?.halt()
            && !matches!(ending, Ending::Faulted(_))
        {
            ending = Ending::Faulted(cause);
        }
        self.report();
        self.observers
            .iter_mut()
            .for_each(|observer| observer.ended(&ending));
        Some((ending, self.run.take()?.tree))
    }

    fn report(&mut self) {
        let Some(Run { tree, clock }) = &mut self.run else {
            return;
        };
        let lost = tree.take_events(&mut self.events);
        let moment = Moment {
            tree,
            time: clock.elapsed(),
            events: &self.events,
            lost,
        };
        for observer in self
            .observers
            .iter_mut()
            .filter(|observer| observer.is_watching())
        {
            observer.ticked(&moment);
        }
    }
}
