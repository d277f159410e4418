//! Ticks one tree at a time from the node's timers, and sees each run's goals to their end.

mod failure_log;
mod handle;
mod timers;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use rclrs::{ExecutorCommands, Logger, log_error, log_info};

use self::{failure_log::FailureLog, timers::Timers};
use super::diagnostics::Health;
use crate::{
    engine::{Outline, Tree},
    ros::{Ros, RosError},
    runtime::{Ending, Observer, Runner, background},
};
pub(super) use handle::{LoopHandle, Shared};

/// A message that could repeat on every tick is logged once in this time.
pub(super) const LOG_PERIOD: Duration = Duration::from_secs(1);
/// How long an exit waits for clients to fetch the results of their goals.
const FAREWELL: Duration = Duration::from_secs(1);
const INTERRUPTED: u8 = 130;

/// Decides what a [`RunLoop`] runs. Every call comes on the wait-set thread.
pub(super) trait Program: Send + Sized + 'static {
    /// A tick is over, and the tree is still running.
    fn ticked(&mut self, _runs: &mut RunLoop<Self>) {}

    /// A run is over and its tree is halted. Its goals may still be stopping.
    fn ended(&mut self, runs: &mut RunLoop<Self>, ending: &Ending, tree: &Tree);

    /// The goals of the run have ended too, or the cancel timeout has passed.
    fn settled(&mut self, runs: &mut RunLoop<Self>, ending: Ending);

    /// The process got a signal to stop.
    fn interrupted(&mut self, runs: &mut RunLoop<Self>);

    /// Whether a client has yet to fetch a result.
    fn owes_results(&self) -> bool;
}

/// What the loop is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Idle,
    Running,
    Paused,
    /// A run is over, and its goals or background actions are still ending.
    Stopping,
}

/// When a run gets its first tick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstTick {
    AtOnce,
    AfterOnePeriod,
}

pub(super) struct RunLoop<H> {
    ros: Ros,
    loop_handle: LoopHandle<H>,
    runner: Runner,
    timers: Timers<H>,
    health: Health,
    failure_log: FailureLog,
    /// A run that has just ended, of which the program has not been told.
    ended: Option<(Ending, Tree)>,
    stopping: Option<Stopping>,
    /// A run that waits for the one before it to settle.
    next: Option<(Tree, FirstTick)>,
    exit: Option<Exit>,
    commands: Arc<ExecutorCommands>,
}

struct Stopping {
    ending: Ending,
    since: Instant,
    /// Dropping a tree joins its threads, so it happens in the background.
    tree_is_alive: std::sync::Weak<()>,
}

struct Exit {
    status: u8,
    idle_since: Option<Instant>,
    is_done: bool,
}

impl<H: Program> RunLoop<H> {
    fn new(
        ros: Ros,
        loop_handle: LoopHandle<H>,
        commands: Arc<ExecutorCommands>,
    ) -> Result<Self, RosError> {
        Ok(Self {
            timers: Timers::new(ros.node(), &loop_handle)?,
            health: Health::new(&ros, &loop_handle)?,
            runner: Runner::default(),
            failure_log: FailureLog::default(),
            ended: None,
            stopping: None,
            next: None,
            exit: None,
            ros,
            loop_handle,
            commands,
        })
    }

    pub fn ros(&self) -> &Ros {
        &self.ros
    }

    pub fn logger(&self) -> &Logger {
        self.ros.node().logger()
    }

    /// How callbacks get back to this loop and its program.
    pub fn loop_handle(&self) -> &LoopHandle<H> {
        &self.loop_handle
    }

    pub fn add_observer(&mut self, observer: impl Observer + 'static) {
        self.runner.add_observer(observer);
    }

    /// Shows observers a tree, unless one is running.
    pub fn show(&mut self, outline: &Arc<Outline>) {
        self.runner.show(outline);
    }

    /// The tree that is running or paused, or that waits for the run before it to settle.
    pub fn tree(&mut self) -> Option<&mut Tree> {
        let waiting = self.next.as_mut().map(|(tree, _)| tree);
        self.runner.tree().or(waiting)
    }

    pub fn phase(&mut self) -> Phase {
        if self.runner.is_paused() {
            Phase::Paused
        } else if self.runner.tree().is_some() {
            Phase::Running
        } else if self.ended.is_some() || self.stopping.is_some() {
            Phase::Stopping
        } else {
            Phase::Idle
        }
    }

    pub fn is_exiting(&self) -> bool {
        self.exit.is_some()
    }

    pub fn set_period(&mut self, period: Duration) {
        if let Err(error) = self.timers.set_period(period) {
            log_error!(self.logger(), "cannot change the tick rate: {error}");
        }
    }

    pub fn set_wakes_on_events(&mut self, is_on: bool) {
        self.timers.set_wakes_on_events(is_on);
    }

    /// Ticks soon, as an event would make it.
    pub fn wake(&self) {
        self.timers.waker().wake();
    }

    /// Begins a run, as soon as the one before it has settled. There must be no [`Self::tree`].
    pub fn start(&mut self, mut tree: Tree, first_tick: FirstTick) {
        if self.is_exiting() {
            return discard(tree);
        }
        if self.phase() != Phase::Idle {
            return discard(self.next.replace((tree, first_tick)));
        }
        tree.set_waker(self.timers.waker());
        match first_tick {
            FirstTick::AtOnce => self.failure_log = FailureLog::default(),
            // A repeat keeps the throttle, or a tree that fails at once would flood the log.
            FirstTick::AfterOnePeriod => self.failure_log.latest = None,
        }
        self.runner.start(tree, self.timers.now());
        self.timers.start(first_tick);
    }

    /// Halts the running tree, and forgets one that waits to run.
    pub fn halt(&mut self) {
        discard(self.next.take());
        let ended = self.runner.halt(self.timers.now());
        self.note_end(ended);
    }

    /// Pausing cancels the running goals and freezes the tree's time. Resuming sends them again.
    pub fn set_paused(&mut self, is_paused: bool) {
        let ended = self.runner.set_paused(is_paused, self.timers.now());
        self.note_end(ended);
        match self.phase() {
            Phase::Running => self.timers.start(FirstTick::AtOnce),
            _ => self.timers.stop(),
        }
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
        self.exit = Some(Exit {
            status,
            idle_since: None,
            is_done: false,
        });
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
        self.loop_handle.in_background(work, finish);
    }

    /// How the last run ended, for its client. A condition often only follows an action's failure.
    pub fn explain(&self, ending: &Ending) -> String {
        match (ending, &self.failure_log.latest) {
            (Ending::Failed(Some(last)), Some(action)) if action.node != last.node => {
                format!("the tree ended with {ending}; the last action to fail was {action}")
            }
            _ => format!("the tree ended with {ending}"),
        }
    }

    /// `message`, with a warning if the robot may not have stopped.
    pub fn with_leftovers(&self, message: &str) -> String {
        let joint = if message.is_empty() { "" } else { "; " };
        match self.ros.goals().in_flight {
            0 => message.into(),
            count => format!("{message}{joint}{count} cancelled goal(s) may still be active"),
        }
    }

    pub fn health(&mut self) -> &mut Health {
        &mut self.health
    }

    fn tick(&mut self, program: &mut H) {
        if self.phase() != Phase::Running {
            return;
        }
        let began = Instant::now();
        let mut ended = self.runner.tick(self.timers.now());
        self.health
            .count_tick(began.elapsed(), self.timers.period());
        let tree = ended.as_mut().map(|(_, tree)| tree).or(self.runner.tree());
        for failure in tree.into_iter().flat_map(Tree::take_failures) {
            self.failure_log.log(self.ros.node().logger(), &failure);
        }
        if ended.is_some() {
            return self.note_end(ended);
        }
        self.timers.wake_after(self.runner.time_to_deadline());
        program.ticked(self);
    }

    fn note_end(&mut self, ended: Option<(Ending, Tree)>) {
        if ended.is_some() {
            self.timers.stop();
            self.ended = ended;
        }
    }

    /// Follows every callback, so that the program is never called from inside one of its own calls.
    fn tell_of_end(&mut self, program: &mut H) {
        let Some((ending, tree)) = self.ended.take() else {
            return;
        };
        let is_alive = Arc::new(());
        self.stopping = Some(Stopping {
            ending: ending.clone(),
            since: Instant::now(),
            tree_is_alive: Arc::downgrade(&is_alive),
        });
        self.health.last_ending = Some(ending.clone());
        program.ended(self, &ending, &tree);
        self.in_background(
            move || drop((tree, is_alive)),
            |program, runs, ()| _ = runs.try_settle(program),
        );
        self.loop_handle
            .poll_until(|program, runs| runs.try_settle(program));
    }

    fn try_settle(&mut self, program: &mut H) -> bool {
        let Some(stopping) = &self.stopping else {
            return true;
        };
        let has_jobs = stopping.tree_is_alive.strong_count() > 0;
        if has_jobs || !self.ros.goals_settled() || self.runner.has_observer_behind() {
            if stopping.since.elapsed() < self.ros.timeouts().cancel {
                return false;
            }
            self.report_leftovers(has_jobs);
        }
        if let Some(stopping) = self.stopping.take() {
            program.settled(self, stopping.ending);
        }
        if let Some((tree, first_tick)) = self.next.take() {
            self.start(tree, first_tick);
        }
        true
    }

    fn report_leftovers(&self, has_jobs: bool) {
        let (goals, waited) = (self.ros.goals(), self.ros.timeouts().cancel);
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
    if let Ok(runtime) = background() {
        runtime.spawn_blocking(move || drop(tree));
    }
}
