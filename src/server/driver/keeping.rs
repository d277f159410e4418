//! What a driver does differently with a `state_dir`.

use std::{io, time::Duration};

use super::{
    Driver, Exit, FirstTick, INTERRUPTED, Phase, Program,
    keeper::{Keeper, STEP_PERIOD, listed},
};
use crate::{
    engine::{Omission, Tree},
    ros::log::{log_info, log_warn},
    runtime::{Clock, World},
    server::diagnostics::WaitingRun,
    store::{About, Folder, Hold},
};

/// How many running nodes say where a run stands.
const MOST_PLACES: usize = 5;

impl<H: Program> Driver<H> {
    /// Keeps each run that is [announced](Self::announce) in `folder`.
    pub fn keep_runs_in(&mut self, folder: Folder) -> io::Result<()> {
        let post = (self.loop_handle).poster(|_, runs, ()| runs.hear_from_disk());
        self.keeper = Some(Keeper::new(folder, self.ros(), move || post(()))?);
        Ok(())
    }

    /// Says what is to be kept with the run that starts next.
    pub fn announce(&mut self, about: impl FnOnce() -> About) {
        if let Some(keeper) = &mut self.keeper {
            keeper.next = Some(about());
        }
    }

    /// Names the nodes of `tree` that a restart would start again.
    pub fn review(&mut self, tree: &mut Tree) {
        if let Some(keeper) = &mut self.keeper
            && let Ok((_, omissions)) = tree.save_for_restart()
        {
            keeper.warn_of(tree, &omissions);
        }
    }

    /// Goes on with a tree that was restored after a restart. The loop must be idle.
    pub fn take_up(&mut self, tree: Tree, about: About, omissions: &[Omission]) {
        let places = Vec::from_iter(tree.place().iter().map(ToString::to_string));
        let run = WaitingRun {
            tree_id: about.tree_id.clone(),
            place: match places.is_empty() {
                true => "its start".into(),
                false => listed(&places, MOST_PLACES),
            },
            ticked: about.ticked,
            is_outdated: about.hold == Some(Hold::Outdated),
        };
        (self.keeper.iter_mut()).for_each(|keeper| keeper.warn_of(&tree, omissions));
        let is_paused = tree.restart().is_some_and(|restart| restart.is_paused);
        self.announce(|| about);
        self.start(tree, FirstTick::AtOnce);
        if is_paused {
            log_warn!(self.logger(), "{run} waits for ~/resume; ~/halt ends it");
            self.health.note_waiting_run(Some(run));
            self.run_loop.set_paused(true);
        } else {
            log_info!(self.logger(), "{run} goes on");
        }
    }

    /// Stops saving the present run. Unless it `is_kept` for a restart, it is removed.
    pub fn stop_saving(&mut self, is_kept: bool) {
        self.health.note_waiting_run(None);
        (self.keeper.iter_mut()).for_each(|keeper| keeper.end(is_kept));
    }

    /// Runs `job` once a restart would know what has happened so far.
    pub fn once_saved(&mut self, job: impl FnOnce(&Self) + Send + 'static) {
        let Some(keeper) = self.keeper.as_mut().filter(|keeper| keeper.is_behind()) else {
            return job(self);
        };
        let loop_handle = self.loop_handle.clone();
        let release = move || loop_handle.post(|_, runs| job(runs));
        keeper.after_the_last_order(vec![Box::new(release)]);
    }

    /// Exits as a signal asks, if there is a run to keep. It is paused and not yet halted, so that it
    /// learns of a goal that succeeds before the cancel reaches it.
    pub fn interrupt_and_keep(&mut self) -> bool {
        if self.kept_tree().is_none() {
            return false;
        }
        if !self.is_exiting() {
            self.exit = Some(Exit {
                paused_since: Some(self.run_loop.clock.steady()),
                ..Exit::new(INTERRUPTED)
            });
            self.save();
            self.run_loop.set_paused(true);
            (self.loop_handle).poll_until(|program, runs| runs.try_exit(program));
        }
        true
    }

    /// Halts the run that [`Self::interrupt_and_keep`] paused at `since`, once its goals have ended.
    pub(super) fn halt_if_settled(&mut self, since: Duration) {
        let waited = self.run_loop.clock.steady().saturating_sub(since);
        if self.ros().is_settled() || waited >= self.ros().cancel_timeout() {
            self.save();
            log_info!(self.logger(), "the run is kept for the next start");
            self.run_loop.halt_as_of(since);
        }
    }

    pub(super) fn begin_saving(&mut self, tree: &mut Tree) {
        let Some(keeper) = &mut self.keeper else {
            return;
        };
        keeper.begin(tree);
        if !std::mem::replace(&mut keeper.is_polled, true) {
            let loop_handle = self.loop_handle.clone();
            let is_over = move || loop_handle.with(|_, runs| runs.poll_keeper()) == Some(true);
            self.ros().tick_thread().poll_until(STEP_PERIOD, is_over);
        }
    }

    /// An operator's pause outlasts a restart.
    pub(super) fn save_pause(&mut self, is_paused: bool) {
        self.health.note_waiting_run(None);
        if let Some(about) = self.keeper.as_mut().and_then(|keeper| keeper.run.as_mut()) {
            about.hold = is_paused.then_some(Hold::Paused);
            self.save();
        }
    }

    #[inline]
    pub(super) fn save_if_due(&mut self) {
        if let Some((keeper, tree, is_running)) = self.kept_tree() {
            keeper.tend(tree, is_running);
        }
    }

    pub(super) fn is_disk_behind(&self) -> bool {
        self.keeper.as_ref().is_some_and(Keeper::is_behind)
    }

    fn save(&mut self) {
        if let Some((keeper, tree, is_running)) = self.kept_tree() {
            keeper.save(tree, is_running);
        }
    }

    /// With whether it is running. A tree that has ended has lost its place, and is never saved.
    #[inline]
    fn kept_tree(&mut self) -> Option<(&mut Keeper, &mut Tree, bool)> {
        let keeper = self.keeper.as_mut().filter(|keeper| keeper.run.is_some())?;
        let phase = self.run_loop.phase();
        let tree = self.run_loop.tree().filter(|_| phase != Phase::Stopping)?;
        Some((keeper, tree, phase == Phase::Running))
    }

    /// Sees to a run that is not ticked and to a disk that stalls, and tells whether all is done.
    fn poll_keeper(&mut self) -> bool {
        self.save_if_due();
        let is_behind = self.is_disk_behind();
        self.hear_from_disk();
        self.keeper.as_mut().is_none_or(|keeper| {
            keeper.is_polled = keeper.run.is_some() || is_behind;
            !keeper.is_polled
        })
    }

    fn hear_from_disk(&mut self) {
        if let Some(keeper) = &mut self.keeper {
            keeper.collect();
            self.health.note_disk_problem(&keeper.problem);
        }
    }
}
