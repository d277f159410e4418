//! Drives the run loop on a virtual clock, as a scenario says.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    Report, Scenario,
    journal::{MAX_ENTRIES, What},
    report::{CutShort, Turn},
    rules::RuleWatch,
    scenario::{Command, MAX_TICKS, Verdict},
    substitutions::Substitutions,
    world::ScriptedWorld,
};
use crate::{
    engine::{Cause, NodeId, Outline, Status, Tree},
    runtime::{Ending, Phase, RunLoop, VirtualClock, World},
    source::{Diagnostics, yaml::Entries},
    value::{Record, Value},
};

pub(super) fn set(tree: &mut Tree, values: &Entries<Value>, world: &ScriptedWorld) {
    if values.0.is_empty() {
        return;
    }
    let fields = || {
        let values = values.0.iter();
        values.map(|(key, value)| (&*key.value, value.clone()))
    };
    fields().for_each(|(key, value)| tree.set(key, value));
    let record = Arc::new(Record::from_fields("", fields()));
    world.lock().journal.note(What::Set, Some(record));
}

/// A simulation under way.
pub(super) struct Driver<'a> {
    scenario: &'a Scenario,
    substitutions: Substitutions,
    canceled: Vec<Vec<NodeId>>,
    watch: RuleWatch,
    run_loop: RunLoop<VirtualClock, ScriptedWorld>,
    halt_after: HashSet<u64>,
    trace: Vec<Turn>,
    changes_made: usize,
    ticks: u64,
    /// With a fixed count of ticks the run stays open, and this is what it will end with.
    last_tick: Result<Status, Cause>,
    verdict: Verdict,
}

impl<'a> Driver<'a> {
    /// The run has been started, and not ticked.
    pub fn new(
        scenario: &'a Scenario,
        substitutions: Substitutions,
        canceled: Vec<Vec<NodeId>>,
        watch: RuleWatch,
        run_loop: RunLoop<VirtualClock, ScriptedWorld>,
    ) -> Self {
        let halts = scenario.keys.halt_after.iter().flatten();
        Self {
            scenario,
            substitutions,
            canceled,
            watch,
            run_loop,
            halt_after: halts.map(|tick| tick.value.0).collect(),
            trace: Vec::new(),
            changes_made: 0,
            ticks: 0,
            last_tick: Ok(Status::Running),
            verdict: Verdict::Returned(Status::Running),
        }
    }

    fn counts_ticks(&self) -> bool {
        self.scenario.ticks().is_some()
    }

    fn is_over(&self) -> bool {
        self.run_loop.phase() == Phase::Stopping || self.last_tick.is_err()
    }

    pub fn play(&mut self, interrupted: &AtomicBool) -> Option<CutShort> {
        let (fixed_ticks, time_limit) = (self.scenario.ticks(), self.scenario.time_limit());
        while fixed_ticks != Some(self.ticks) {
            let made_before = self.changes_made;
            self.make_changes();
            let is_due = !self.scenario.keys.tick_at_changes || self.changes_made > made_before;
            if is_due && self.run_loop.phase() == Phase::Running && !self.is_over() {
                self.tick();
                if !self.is_over() && self.halt_after.contains(&self.ticks) {
                    self.halt_tree();
                }
            }
            let entries = self.run_loop.world.lock().journal.entries.len();
            return Some(match self.next_time() {
                _ if self.is_over() || fixed_ticks == Some(self.ticks) => break,
                _ if interrupted.load(Relaxed) => CutShort::Interrupted,
                _ if entries >= MAX_ENTRIES => CutShort::Events,
                _ if self.ticks >= MAX_TICKS => CutShort::Ticks,
                None if self.run_loop.phase() == Phase::Paused => CutShort::Paused,
                None => CutShort::LastChange,
                Some(next) if fixed_ticks.is_none() && next > time_limit => {
                    self.move_to(time_limit);
                    CutShort::Time
                }
                Some(next) => {
                    self.move_to(next);
                    continue;
                }
            });
        }
        None
    }

    /// When there is next something to do.
    fn next_time(&self) -> Option<Duration> {
        let (clock, world) = (&self.run_loop.clock, &self.run_loop.world);
        let next_change = self.scenario.changes().get(self.changes_made);
        let next_change = next_change.map(|change| change.at.value.0);
        match clock.next_tick() {
            None => next_change,
            _ if self.scenario.keys.tick_at_changes => next_change,
            Some(_) if self.counts_ticks() => clock.next_periodic(),
            next_tick => {
                let times = [next_tick, next_change, world.lock().servers.next_end()];
                times.into_iter().flatten().min()
            }
        }
    }

    fn move_to(&mut self, time: Duration) {
        self.run_loop.clock.now = time;
        let mut world = self.run_loop.world.lock();
        world.journal.now = time;
        world.servers.move_to(time);
    }

    fn make_changes(&mut self) {
        let (world, made_before) = (self.run_loop.world.clone(), self.changes_made);
        while let Some(change) = self.scenario.changes().get(self.changes_made)
            && change.at.value.0 <= self.run_loop.clock.now
            && !self.is_over()
            && !(self.scenario.keys.tick_at_changes && self.changes_made > made_before)
            && let Some(tree) = self.run_loop.tree()
        {
            world
                .lock()
                .servers
                .end_cancels_of(&self.canceled[self.changes_made]);
            self.changes_made += 1;
            set(tree, &change.blackboard, &world);
            self.substitutions.hand_over(self.changes_made);
            let Some(command) = change.command else {
                continue;
            };
            world.lock().journal.note(What::Command(command), None);
            match command {
                Command::Halt if self.counts_ticks() => self.halt_tree(),
                Command::Halt => self.run_loop.halt(),
                _ => self.run_loop.set_paused(command == Command::Pause),
            }
            if self.run_loop.phase() == Phase::Stopping {
                self.close_turn();
            }
        }
    }

    fn tick(&mut self) {
        self.tick_and_test();
        self.close_turn();
    }

    fn tick_and_test(&mut self) {
        self.ticks += 1;
        if !self.counts_ticks() {
            self.run_loop.tick();
        } else if let Some(outcome) = self.run_loop.tick_once() {
            self.last_tick = outcome;
        }
        let (world, now) = (self.run_loop.world.clone(), self.run_loop.clock.now);
        let world = &mut world.lock();
        world.servers.clear_held();
        if let Some(tree) = self.run_loop.tree() {
            self.watch.after_tick(tree, world, now);
        }
    }

    fn halt_tree(&mut self) {
        match self.run_loop.halt_tree() {
            Ok(()) => self.add_turn(Verdict::Halted),
            Err(cause) => {
                self.last_tick = Err(cause);
                self.close_turn();
            }
        }
    }

    /// Takes the verdict so far, and adds it to the trace.
    fn close_turn(&mut self) {
        self.verdict = match (self.run_loop.ending(), &self.last_tick) {
            (Some(Ending::Faulted(_)), _) | (None, Err(_)) => Verdict::Error,
            (Some(Ending::Succeeded), _) => Verdict::Returned(Status::Success),
            (Some(Ending::Failed(_)), _) => Verdict::Returned(Status::Failure),
            (Some(Ending::Skipped), _) => Verdict::Returned(Status::Skipped),
            (Some(Ending::Halted), _) => Verdict::Halted,
            (None, Ok(status)) => Verdict::Returned(*status),
        };
        self.add_turn(self.verdict);
    }

    fn add_turn(&mut self, verdict: Verdict) {
        let end = self.run_loop.world.lock().journal.entries.len();
        let is_eventful = verdict != Verdict::Returned(Status::Running)
            || self.trace.last().is_none_or(|last| last.end != end);
        if is_eventful || self.counts_ticks() {
            let time = self.run_loop.clock.now;
            self.trace.push(Turn { verdict, time, end });
        }
    }

    pub fn finish(mut self, outline: Arc<Outline>, cut_short: Option<CutShort>) -> Report {
        let entries = std::mem::take(&mut self.run_loop.world.lock().journal.entries);
        let unscripted = std::mem::take(&mut self.run_loop.world.lock().journal.unscripted);
        let (time, ending) = (self.run_loop.clock.now, self.run_loop.ending().cloned());
        let tree = self.run_loop.tree().map(|tree| &*tree);
        let unfinished = tree.map(|tree| Ending::after(self.last_tick.clone(), tree));
        let values = tree.into_iter().flat_map(Tree::entries);
        let values = values.filter_map(|(key, value)| Some((key.into(), value?.clone())));
        let report = Report {
            blackboard: values.collect(),
            outline,
            counts_ticks: self.counts_ticks(),
            period: self.scenario.period(),
            verdict: self.verdict,
            ending: ending.or(unfinished).unwrap_or(Ending::Halted),
            cut_short,
            time,
            trace: self.trace,
            entries,
            unscripted,
            broken_rules: self.watch.broken,
            judgement: None,
            warnings: match cut_short {
                Some(CutShort::Interrupted) => Diagnostics::default(),
                _ => self.scenario.unused_changes(self.changes_made, time),
            },
        };
        // This only tidies up a run that is still open: its result has been taken.
        self.run_loop.end_with(self.last_tick);
        // A recording follows the goals that are still stopping.
        let world = self.run_loop.world.clone();
        let last = (self.run_loop.clock.now).saturating_add(world.cancel_timeout());
        while self.run_loop.settle(false).is_none() {
            let servers = &mut world.lock().servers;
            let Some(end) = servers.next_end().filter(|end| *end <= last) else {
                break;
            };
            self.run_loop.clock.now = end;
            servers.move_to(end);
        }
        report
    }
}
