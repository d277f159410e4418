//! Drives the run loop from the node's timers, for a program that decides what it runs.

mod builds;
mod failure_log;
mod handle;
mod keeper;
mod keeping;
mod log_line;
mod timers;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use rclrs::{ExecutorCommands, Logger};

use self::{
    builds::Builds, failure_log::FailureLog, keeper::Keeper, log_line::log_line, timers::Timers,
};
use super::diagnostics::Health;
pub(super) use crate::runtime::{FirstTick, Phase};
use crate::{
    engine::{ActiveGoals, Outline, Tree},
    extensions::Extensions,
    ros::{
        Ros, RosError,
        log::{log_error, log_info},
    },
    runtime::{Clock, Ending, Observer, RunLoop, World, in_background},
};
pub(super) use handle::{LoopHandle, Shared};
pub(super) use keeper::unix_time;

/// A message that could repeat on every tick is logged once in this time.
pub(super) const LOG_PERIOD: Duration = Duration::from_secs(1);
/// How long an exit waits for clients to fetch the results of their goals.
const FAREWELL: Duration = Duration::from_secs(1);
const INTERRUPTED: u8 = 130;

/// Decides what a [`Driver`] runs. Every call comes on the tick thread.
pub(super) trait Program: Send + Sized + 'static {
    /// A tick is over, and the tree is still running.
    fn ticked(&mut self, _runs: &mut Driver<Self>) {}

    /// A run is over and its tree is halted. Its goals may still be stopping.
    fn ended(&mut self, runs: &mut Driver<Self>, ending: &Ending, tree: &Tree);

    /// The goals of the run have ended too, or the cancel timeout has passed.
    fn settled(&mut self, runs: &mut Driver<Self>, ending: Ending);

    /// The process got a signal to stop.
    fn interrupted(&mut self, runs: &mut Driver<Self>);

    /// Whether a client has yet to fetch a result.
    fn owes_results(&self) -> bool;
}

impl World for Ros {
    fn is_settled(&self) -> bool {
        self.goals_settled()
    }

    fn cancel_timeout(&self) -> Duration {
        self.timeouts().cancel
    }

    fn active_goals(&self) -> Option<Arc<dyn ActiveGoals>> {
        Some(self.resource_holders())
    }
}

pub(super) struct Driver<H> {
    run_loop: RunLoop<Timers<H>, Ros>,
    loop_handle: LoopHandle<H>,
    health: Health,
    builds: Builds,
    failure_log: FailureLog,
    /// The tree of the last run. Dropping one joins its threads, so it happens in the background.
    last_tree: std::sync::Weak<()>,
    /// A run that waits for the one before it to settle.
    next: Option<(Tree, FirstTick)>,
    keeper: Option<Keeper>,
    exit: Option<Exit>,
    commands: Arc<ExecutorCommands>,
}

struct Exit {
    status: u8,
    /// The steady time at which a run that is to be kept was paused.
    paused_since: Option<Duration>,
    idle_since: Option<Instant>,
    is_done: bool,
}

impl Exit {
    fn new(status: u8) -> Self {
        Self {
            status,
            paused_since: None,
            idle_since: None,
            is_done: false,
        }
    }
}

impl<H: Program> Driver<H> {
    fn new(
        ros: Ros,
        loop_handle: LoopHandle<H>,
        commands: Arc<ExecutorCommands>,
    ) -> Result<Self, RosError> {
        Ok(Self {
            health: Health::new(&ros)?,
            builds: Builds::default(),
            run_loop: RunLoop::new(Timers::new(&ros, &loop_handle)?, ros),
            failure_log: FailureLog::default(),
            last_tree: Default::default(),
            next: None,
            keeper: None,
            exit: None,
            loop_handle,
            commands,
        })
    }

    pub fn ros(&self) -> &Ros {
        &self.run_loop.world
    }

    pub fn logger(&self) -> &Logger {
        self.ros().node().logger()
    }

    /// How callbacks get back to this loop and its program.
    pub fn loop_handle(&self) -> &LoopHandle<H> {
        &self.loop_handle
    }

    pub fn add_observer(&mut self, observer: impl Observer + 'static) {
        self.run_loop.add_observer(Box::new(observer));
    }

    pub fn add_observers_of(&mut self, extensions: &Extensions) {
        extensions
            .observers()
            .for_each(|it| self.run_loop.add_observer(it));
    }

    /// Shows observers a tree, unless one is running.
    pub fn show(&mut self, outline: &Arc<Outline>) {
        self.run_loop.show(outline);
    }

    /// The tree that is running or paused, or that waits for the run before it to settle.
    pub fn tree(&mut self) -> Option<&mut Tree> {
        let waiting = self.next.as_mut().map(|(tree, _)| tree);
        waiting.or(self.run_loop.tree())
    }

    pub fn phase(&self) -> Phase {
        self.run_loop.phase()
    }

    pub fn is_exiting(&self) -> bool {
        self.exit.is_some()
    }

    pub fn set_period(&mut self, period: Duration) {
        if let Err(error) = self.run_loop.clock.set_period(period) {
            log_error!(self.logger(), "cannot change the tick rate: {error}");
        }
    }

    /// Gives the node another clock. To the tree's timers the change takes no time.
    pub fn set_clock(&mut self, clock: rclrs::Clock) {
        self.ros().node_clock().set(clock);
        if let Err(error) = self.run_loop.change_clock(Timers::follow_clock) {
            log_error!(self.logger(), "cannot change the clock of ticks: {error}");
        }
    }

    pub fn set_wakes_on_events(&mut self, is_on: bool) {
        self.run_loop.clock.set_wakes_on_events(is_on);
    }

    /// Ticks soon, as an event would make it.
    pub fn wake(&self) {
        self.run_loop.clock.waker().wake();
    }

    /// Begins a run, as soon as the one before it has settled. There must be no [`Self::tree`].
    pub fn start(&mut self, mut tree: Tree, first_tick: FirstTick) {
        if self.is_exiting() {
            return discard(tree);
        }
        if self.phase() != Phase::Idle {
            return discard(self.next.replace((tree, first_tick)));
        }

        match first_tick {
            FirstTick::AtOnce => self.failure_log = FailureLog::default(),
            // A repeat keeps the throttle, or a tree that fails at once would flood the log.
            FirstTick::AfterOnePeriod => self.failure_log.latest = None,
        }
        self.begin_saving(&mut tree);
        self.run_loop.start(tree, first_tick);
    }

    /// Halts the running tree, and forgets one that waits to run.
    pub fn halt(&mut self) {
        discard(self.next.take());
        self.health.watch(|| self.run_loop.halt());
    }

    /// Tells any thread why the run stands still, if it does.
    pub fn standstill(&self) -> Box<dyn Fn() -> Option<String> + Send + Sync> {
        Box::new(self.health.standstill())
    }

    /// Pausing cancels the running goals and freezes the tree's time. Resuming sends them again.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.health.watch(|| self.run_loop.set_paused(is_paused));
        self.save_pause(is_paused);
    }

    /// Exits as a signal asks.
    pub fn interrupt(&mut self, was_running: bool) {
        self.exit(if was_running { INTERRUPTED } else { 0 });
    }

    /// Halts, and ends the process once the run has settled. The first status given counts.
    pub fn exit(&mut self, status: u8) {
        if self.is_exiting() {
            return;
        }
        self.exit = Some(Exit::new(status));
        self.halt();
        self.loop_handle
            .poll_until(|program, runs| runs.try_exit(program));
    }

    /// Runs `work` off the tick thread, and then `finish` on it.
    pub fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut H, &mut Self, T) + Send + 'static,
    ) {
        in_background(Box::new(self.loop_handle.background_job(work, finish)));
    }

    /// Like [`Self::in_background`], for building the tree of the next run. One build runs at a
    /// time, and a newer one takes the place of one that waits.
    pub fn build<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut H, &mut Self, T) + Send + 'static,
    ) {
        self.builds
            .push(self.loop_handle.background_job(work, finish));
    }

    /// How the last run ended, for its client. A condition often only follows an action's failure.
    pub fn explain(&self, ending: &Ending) -> String {
        match (ending, &self.failure_log.latest) {
            (Ending::Failed(Some(last)), Some(action))
                if !self.failure_log.has_told_of(last.node) =>
            {
                format!("the tree ended with {ending}; the last action to fail was {action}")
            }
            _ => format!("the tree ended with {ending}"),
        }
    }

    /// `message`, with a warning if the robot may not have stopped.
    pub fn with_leftovers(&self, message: &str) -> String {
        let joint = if message.is_empty() { "" } else { "; " };
        match self.ros().goals().in_flight {
            0 => message.into(),
            count => format!("{message}{joint}{count} cancelled goal(s) may still be active"),
        }
    }

    fn tick(&mut self, program: &mut H) {
        if self.phase() != Phase::Running || self.ros().is_halt_overdue() {
            return;
        }
        self.health.begin_tick();
        self.run_loop.tick();
        self.save_if_due();
        let tree = self.run_loop.tree();
        self.health
            .note_waits(tree.iter().flat_map(|tree| tree.resources().waits()));
        self.health.end_tick(self.run_loop.clock.period());
        for failure in self
            .run_loop
            .tree()
            .into_iter()
            .flat_map(Tree::take_failures)
        {
            self.failure_log.log(self.loop_handle.logger(), &failure);
        }
        for line in self.run_loop.tree().into_iter().flat_map(Tree::take_log) {
            log_line(self.loop_handle.logger(), &line);
        }
        if self.phase() == Phase::Running {
            program.ticked(self);
        }
    }

    /// Follows every callback, so that the program is never called from inside one of its own calls.
    fn tell_of_end(&mut self, program: &mut H) {
        let Some((ending, tree)) = self.run_loop.take_ended() else {
            return;
        };
        let is_alive = Arc::new(());
        self.last_tree = Arc::downgrade(&is_alive);
        self.health.note_ending(&ending);
        program.ended(self, &ending, &tree);
        self.in_background(
            move || drop((tree, is_alive)),
            |program, runs, ()| _ = runs.try_settle(program),
        );
        self.loop_handle
            .poll_until(|program, runs| runs.try_settle(program));
    }

    fn try_settle(&mut self, program: &mut H) -> bool {
        let has_jobs = self.last_tree.strong_count() > 0;
        let Some(settled) = self.run_loop.settle(has_jobs || self.is_disk_behind()) else {
            return self.phase() != Phase::Stopping;
        };
        if settled.has_leftovers {
            self.report_leftovers(has_jobs);
        }
        program.settled(self, settled.ending);
        if let Some((tree, first_tick)) = self.next.take() {
            self.start(tree, first_tick);
        }
        true
    }

    fn report_leftovers(&self, has_jobs: bool) {
        let (goals, waited) = (self.ros().goals(), self.ros().timeouts().cancel);
        let count = goals.in_flight;
        if count > 0 {
            log_error!(
                self.logger(),
                "{count} cancelled goal(s) did not end within cancel_timeout ({waited:?}) and may still be active. {}",
                goals.stuck_cancels.join("; ")
            );
        }
        if has_jobs {
            log_error!(
                self.logger(),
                "a threaded action did not stop within cancel_timeout ({waited:?})"
            );
        }
    }

    fn try_exit(&mut self, program: &H) -> bool {
        let paused_since = self.exit.as_ref().and_then(|exit| exit.paused_since);
        if let (Some(since), Phase::Paused) = (paused_since, self.phase()) {
            self.halt_if_settled(since);
        }
        let is_idle = self.phase() == Phase::Idle;
        let Some(exit) = self.exit.as_mut().filter(|_| is_idle) else {
            return false;
        };
        let idle_for = exit.idle_since.get_or_insert_with(Instant::now).elapsed();
        if program.owes_results() && idle_for < FAREWELL {
            return false;
        }
        exit.is_done = true;
        let status = exit.status;
        log_info!(self.logger(), "exiting with status {status}");
        self.commands.halt_spinning();
        true
    }
}

/// Drops a tree that never ran, which can take too long for the tick thread.
pub(super) fn discard(tree: impl Send + 'static) {
    in_background(Box::new(move || drop(tree)));
}
