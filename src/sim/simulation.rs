//! Drives the run loop on a virtual clock, as a scenario says.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    Report, Scenario,
    expect::{Expectations, key_ends},
    journal::{MAX_ENTRIES, What},
    report::{CutShort, Turn},
    scenario::{Command, MAX_TICKS, Verdict},
    stub,
    substitutions::{self, Substitutions},
    world::ScriptedWorld,
};
use crate::{
    engine::{Cause, Outline, Registry, Status, Tree},
    load::Project,
    runtime::{Ending, FirstTick, Observer, Phase, RunLoop, VirtualClock},
    source::{Diagnostics, did_you_mean, yaml::Entries},
    value::{Record, Value},
};

/// A tree with a scenario's leaves in place, ready to run.
pub(crate) struct Simulation<'a> {
    scenario: &'a Scenario,
    tree: Tree,
    substitutions: Substitutions,
    expectations: Expectations<'a>,
    world: ScriptedWorld,
}

impl<'a> Simulation<'a> {
    /// The error holds every problem in the tree, or else every one in the scenario.
    pub fn new(
        scenario: &'a Scenario,
        project: &Project,
        mut registry: Registry,
        tree_id: Option<&str>,
    ) -> Result<Self, Diagnostics> {
        let (world, mut problems) = (ScriptedWorld::default(), Diagnostics::default());
        stub::register(scenario, &world, &mut registry, &mut problems);
        substitutions::declare_unknown_leaves(scenario, project, &mut registry);
        // Names pick leaves by their place, which only a built tree shows.
        let draft = project.build(&registry, tree_id)?;
        let substitutions = Substitutions::new(scenario, draft.outline(), &world, &mut problems);
        let expectations =
            Expectations::new(scenario, draft.outline(), &substitutions, &mut problems);
        check_keys(scenario, &draft, &mut problems);
        if problems.has_errors() {
            problems.sort();
            return Err(problems);
        }
        substitutions.install(scenario, &mut registry);
        Ok(Self {
            scenario,
            tree: project.build(&registry, tree_id)?,
            substitutions,
            expectations,
            world,
        })
    }

    /// What the loader warned about.
    pub fn warnings(&self) -> &Diagnostics {
        self.tree.warnings()
    }

    /// Runs to the end, to a limit, or until `interrupted` is set.
    pub fn run(mut self, observers: Vec<Box<dyn Observer>>, interrupted: &AtomicBool) -> Report {
        let scenario = self.scenario;
        set(&mut self.tree, &scenario.keys.blackboard, &self.world);
        let halts = scenario.keys.halt_after.iter().flatten();
        let mut run_loop = RunLoop::new(VirtualClock::new(scenario.period()), self.world);
        observers
            .into_iter()
            .for_each(|it| run_loop.add_observer(it));
        let outline = self.tree.outline().clone();
        run_loop.start(self.tree, FirstTick::AtOnce);
        let mut driver = Driver {
            scenario,
            substitutions: self.substitutions,
            run_loop,
            halt_after: halts.map(|tick| tick.value.0).collect(),
            trace: Vec::new(),
            changes_made: 0,
            ticks: 0,
            last_tick: Ok(Status::Running),
            verdict: Verdict::Returned(Status::Running),
        };
        let cut_short = driver.play(interrupted);
        let mut report = driver.finish(outline, cut_short);
        report.judgement = self.expectations.judge(&report);
        report
    }
}

fn check_keys(scenario: &Scenario, tree: &Tree, problems: &mut Diagnostics) {
    let known: BTreeSet<_> = tree.entries().map(|(key, _)| key).collect();
    let later = scenario.changes().iter().map(|change| &change.blackboard);
    let is_known = |key: &str| known.contains(key.trim_start_matches('@'));
    let written = later
        .chain([&scenario.keys.blackboard])
        .flat_map(|values| &values.0)
        .filter_map(|(key, _)| (!is_known(&key.value)).then_some(key));
    // A misspelt key has no value either, so such an expectation could never fail.
    let expected = scenario
        .keys
        .expect
        .iter()
        .flat_map(|all| &all.blackboard.0);
    let unset = expected.filter_map(|(key, value)| value.is_none().then_some(key));
    let unset = unset.filter(|key| !key_ends(&key.value).any(|end| is_known(&key.value[..end])));
    for key in written.chain(unset) {
        if problems.is_full() {
            break;
        }
        let message = format!("the main tree never mentions a key `{}`", key.value);
        problems.push(scenario.problem(key, message, did_you_mean(&key.value, &known)));
    }
}

fn set(tree: &mut Tree, values: &Entries<Value>, world: &ScriptedWorld) {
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
struct Driver<'a> {
    scenario: &'a Scenario,
    substitutions: Substitutions,
    run_loop: RunLoop<VirtualClock, ScriptedWorld>,
    halt_after: BTreeSet<u64>,
    trace: Vec<Turn>,
    changes_made: usize,
    ticks: u64,
    /// With a fixed count of ticks the run stays open, and this is what it will end with.
    last_tick: Result<Status, Cause>,
    verdict: Verdict,
}

impl Driver<'_> {
    fn counts_ticks(&self) -> bool {
        self.scenario.ticks().is_some()
    }

    fn is_over(&self) -> bool {
        self.run_loop.phase() == Phase::Stopping || self.last_tick.is_err()
    }

    fn play(&mut self, interrupted: &AtomicBool) -> Option<CutShort> {
        let (fixed_ticks, time_limit) = (self.scenario.ticks(), self.scenario.time_limit());
        while fixed_ticks != Some(self.ticks) {
            self.make_changes();
            if !self.is_over() && self.run_loop.phase() == Phase::Running {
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
                None => CutShort::Paused,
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
        let world = self.run_loop.world.clone();
        while let Some(change) = self.scenario.changes().get(self.changes_made)
            && change.at.value.0 <= self.run_loop.clock.now
            && !self.is_over()
            && let Some(tree) = self.run_loop.tree()
        {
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
        self.ticks += 1;
        if !self.counts_ticks() {
            self.run_loop.tick();
        } else if let Some(outcome) = self.run_loop.tick_once() {
            self.last_tick = outcome;
        }
        self.run_loop.world.lock().servers.clear_held();
        self.close_turn();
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

    fn finish(mut self, outline: Arc<Outline>, cut_short: Option<CutShort>) -> Report {
        let entries = std::mem::take(&mut self.run_loop.world.lock().journal.entries);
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
            judgement: None,
            warnings: match cut_short {
                Some(CutShort::Interrupted) => Diagnostics::default(),
                _ => self.scenario.unused_changes(self.changes_made, time),
            },
        };
        // This only tidies up a run that is still open: its result has been taken.
        self.run_loop.end_with(self.last_tick);
        report
    }
}
