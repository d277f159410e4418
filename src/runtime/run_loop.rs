//! The rules of a run: how it starts, wakes, pauses, halts and ends, and what observers are told.
//! The node and `btx sim` both drive this, each with its own clock and world.

use std::{sync::Arc, time::Duration};

use super::{Clock, Ending, EventPool, FirstTick, Moment, Observer, clock::TreeClock};
use crate::engine::{
    ActiveGoals, Cause, Event, Outline, RunInput, Status, Step, StoppingGoal, Tree,
};

/// How often a restored tree is asked whether it can have its first tick.
const CATCH_UP_PERIOD: Duration = Duration::from_millis(10);

/// The other side of a tree's leaves: ROS, or a scenario.
pub(crate) trait World {
    /// Whether no goal is left whose end is worth waiting for.
    fn is_settled(&self) -> bool;

    /// How long the end of a run waits for that.
    fn cancel_timeout(&self) -> Duration;

    /// Who knows which goals still hold a resource.
    fn active_goals(&self) -> Option<Arc<dyn ActiveGoals>>;
}

/// No other side at all.
impl World for () {
    fn is_settled(&self) -> bool {
        true
    }

    fn cancel_timeout(&self) -> Duration {
        Duration::ZERO
    }

    fn active_goals(&self) -> Option<Arc<dyn ActiveGoals>> {
        None
    }
}

/// What the loop is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Idle,
    Running,
    Paused,
    /// A run is over, and its goals or background actions are still ending.
    Stopping,
}

/// A run whose wait for its goals is over.
pub(crate) struct Settled {
    pub ending: Ending,
    /// Whether the cancel timeout cut the wait short.
    pub has_leftovers: bool,
}

pub(crate) struct RunLoop<C, W> {
    pub clock: C,
    pub world: W,
    observers: Vec<Box<dyn Observer>>,
    events: Vec<Event>,
    pool: EventPool,
    inputs: Vec<RunInput>,
    /// The goals of this run whose ends the observers have yet to hear of.
    stopping_goals: Vec<StoppingGoal>,
    /// The tree's time when they were last told anything.
    reported: Duration,
    run: Option<Run>,
    /// The halted tree of a run that has just ended, until the driver takes it.
    ended: Option<Tree>,
    /// With the steady time of the end.
    stopping: Option<(Ending, Duration)>,
}

struct Run {
    tree: Tree,
    time: TreeClock,
}

impl<C: Clock, W: World> RunLoop<C, W> {
    pub fn new(clock: C, world: W) -> Self {
        Self {
            clock,
            world,
            observers: Vec::new(),
            events: Vec::new(),
            pool: EventPool::default(),
            inputs: Vec::new(),
            stopping_goals: Vec::new(),
            reported: Duration::ZERO,
            run: None,
            ended: None,
            stopping: None,
        }
    }

    pub fn add_observer(&mut self, observer: Box<dyn Observer>) {
        self.observers.push(observer);
    }

    pub fn phase(&self) -> Phase {
        match &self.run {
            Some(run) if run.time.is_paused => Phase::Paused,
            Some(_) => Phase::Running,
            None if self.stopping.is_some() => Phase::Stopping,
            None => Phase::Idle,
        }
    }

    /// The tree that is running or paused, or that has ended and has not been taken.
    pub fn tree(&mut self) -> Option<&mut Tree> {
        let running = self.run.as_mut().map(|run| &mut run.tree);
        running.or(self.ended.as_mut())
    }

    /// Shows observers a tree that is not running.
    pub fn show(&mut self, outline: &Arc<Outline>) {
        if self.run.is_none() {
            self.tell(|observer| observer.loaded(outline));
        }
    }

    /// Begins a run. The loop must be idle.
    pub fn start(&mut self, mut tree: Tree, first_tick: FirstTick) {
        tree.set_waker(self.clock.waker());
        tree.set_active_goals(self.world.active_goals());
        self.stopping_goals.clear();
        self.tell(|observer| observer.started(&tree));
        tree.observe(self.is_watched());
        if self.observers.iter().any(|it| it.needs_inputs()) {
            tree.record_inputs();
        }
        let time = TreeClock::starting_at(self.clock.now()).after(tree.starting_time());
        self.run = Some(Run { tree, time });
        self.clock.start(first_tick);
    }

    /// For a change after which the clock's readings have nothing to do with those before.
    #[cfg(feature = "ros")]
    pub fn change_clock<T>(&mut self, change: impl FnOnce(&mut C) -> T) -> T {
        let before = self.clock.now();
        let outcome = change(&mut self.clock);
        if let Some(run) = &mut self.run {
            for reading in [before, None, self.clock.now()] {
                run.time.advance(reading);
            }
        }
        outcome
    }

    /// Ticks, unless paused. A verdict or a fault ends the run.
    pub fn tick(&mut self) {
        match self.tick_tree(Step::Tick) {
            None => {}
            Some(Ok(Status::Running)) => self.report(),
            Some(outcome) => self.end_with(outcome),
        }
    }

    /// Ticks, and leaves the run open whatever comes of it, as BehaviorTree.CPP's `tickOnce` does.
    pub fn tick_once(&mut self) -> Option<Result<Status, Cause>> {
        let outcome = self.tick_tree(Step::TickOnce);
        self.report();
        outcome
    }

    /// Halts the tree, and leaves the run open, as BehaviorTree.CPP's `haltTree` does.
    pub fn halt_tree(&mut self) -> Result<(), Cause> {
        let outcome = (self.run.as_mut()).map_or(Ok(()), |run| {
            run.tree.begin_step(Step::HaltTree, run.time.elapsed());
            run.tree.halt_until_fault()
        });
        self.report();
        outcome
    }

    /// Ends the run, if there is one.
    pub fn halt(&mut self) {
        self.end_with(Ok(Status::Running));
    }

    /// Like [`Self::halt`], for a run whose goals have been stopping since this steady time.
    pub fn halt_as_of(&mut self, time: Duration) {
        self.halt();
        (self.stopping.iter_mut()).for_each(|(_, since)| *since = time);
    }

    /// Pausing cancels the running goals and freezes the tree's time. Resuming sends them again.
    /// A fault while pausing ends the run.
    pub fn set_paused(&mut self, is_paused: bool) {
        let run = self.run.as_mut();
        let Some(run) = run.filter(|run| run.time.is_paused != is_paused) else {
            return;
        };
        let now = run.time.advance(self.clock.now());
        run.time.is_paused = is_paused;
        let step = if is_paused { Step::Pause } else { Step::Resume };
        run.tree.begin_step(step, now);
        if is_paused && let Err(cause) = run.tree.pause() {
            return self.end_with(Err(cause));
        }
        match is_paused {
            true => self.clock.stop(),
            false => self.clock.start(FirstTick::AtOnce),
        }
        self.report();
        self.tell(|observer| observer.paused(is_paused));
    }

    /// Halts the tree, and ends the run as its last tick calls for.
    pub fn end_with(&mut self, last_tick: Result<Status, Cause>) {
        let Some(run) = &mut self.run else {
            return;
        };
        let now = run.time.advance(self.clock.now());
        run.tree.begin_step(Step::End, now);
        let mut ending = Ending::after(last_tick, &run.tree);
        // Also after a verdict: a custom control may have left a child running.
        if let Err(cause) = run.tree.halt()
            && !matches!(ending, Ending::Faulted(_))
        {
            ending = Ending::Faulted(cause);
        }
        self.clock.stop();
        self.report();
        self.tell(|observer| observer.ended(&ending));
        self.ended = self.run.take().map(|run| run.tree);
        self.stopping = Some((ending, self.clock.steady()));
    }

    /// How the run that is stopping has ended.
    pub fn ending(&self) -> Option<&Ending> {
        self.stopping.as_ref().map(|(ending, _)| ending)
    }

    /// Gives the tree of a run that has ended, once.
    pub fn take_ended(&mut self) -> Option<(Ending, Tree)> {
        self.ending().cloned().zip(self.ended.take())
    }

    /// Goes idle once the world has settled, the observers have caught up and the driver has no
    /// work left, or else at the cancel timeout.
    pub fn settle(&mut self, has_work_left: bool) -> Option<Settled> {
        let (_, since) = self.stopping.as_ref()?;
        let waited = self.clock.steady().saturating_sub(*since);
        // Asked first, so that no goal can end unreported between the two.
        let is_settled = self.world.is_settled();
        for event in take_ends(&mut self.stopping_goals) {
            let time = self.reported + waited;
            let watching = self.observers.iter_mut().filter(|it| it.is_watching());
            watching.for_each(|observer| observer.goal_ended(time, &event));
        }
        let has_leftovers = has_work_left
            || !is_settled
            || self.observers.iter().any(|observer| observer.is_behind());
        let is_over = !has_leftovers || waited >= self.world.cancel_timeout();
        let (ending, _) = self.stopping.take_if(|_| is_over)?;
        Some(Settled {
            ending,
            has_leftovers,
        })
    }

    fn tick_tree(&mut self, step: Step) -> Option<Result<Status, Cause>> {
        let is_watched = self.is_watched();
        let Run { tree, time } = self.run.as_mut().filter(|run| !run.time.is_paused)?;
        tree.observe(is_watched);
        let now = time.advance(self.clock.now());
        tree.set_clock(self.clock.stamp());
        if tree.is_catching_up(now) {
            self.clock.wake_after(Some(CATCH_UP_PERIOD));
            return None;
        }
        tree.begin_step(step, now);
        let outcome = tree.tick_until_fault(now);
        let wait = tree.next_deadline().map(|time| time.saturating_sub(now));
        self.clock.wake_after(wait);
        Some(outcome)
    }

    fn is_watched(&self) -> bool {
        self.observers.iter().any(|observer| observer.is_watching())
    }

    fn tell(&mut self, mut news: impl FnMut(&mut dyn Observer)) {
        self.observers
            .iter_mut()
            .for_each(|observer| news(&mut **observer));
    }

    /// Tells the observers what has happened since they were last told.
    pub fn report(&mut self) {
        let Some(Run { tree, time }) = &mut self.run else {
            return;
        };
        let lost = tree.take_events(&mut self.events) + tree.take_inputs(&mut self.inputs);
        let room = StoppingGoal::MOST - self.stopping_goals.len();
        self.stopping_goals
            .extend(tree.take_stopping_goals().take(room));
        self.events.extend(take_ends(&mut self.stopping_goals));
        self.reported = time.elapsed();
        let moment = Moment {
            tree,
            time: time.elapsed(),
            events: &self.events,
            lost,
            pool: &self.pool,
            packed: Default::default(),
            inputs: &self.inputs,
        };
        let watching = self.observers.iter_mut().filter(|it| it.is_watching());
        watching.for_each(|observer| observer.ticked(&moment));
    }
}

/// Removes the goals that have ended, and gives the news of that.
fn take_ends(goals: &mut Vec<StoppingGoal>) -> impl Iterator<Item = Event> {
    let ended = goals.extract_if(.., |goal| goal.end().is_some());
    ended.filter_map(|goal| goal.end())
}
