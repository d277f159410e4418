//! Ticks a tree on a virtual clock, as a scenario says.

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
    cast::{self, Cast},
    expect::{Expectations, key_ends},
    journal::{MAX_ENTRIES, SharedJournal, What},
    report::{CutShort, Turn},
    scenario::{Command, MAX_TICKS, Verdict},
    stub,
};
use crate::{
    engine::{Cause, Event, Registry, Status, Tree},
    load::Project,
    runtime::{Ending, Moment, Observer, lock},
    source::{Diagnostics, did_you_mean, yaml::Entries},
    value::{Record, Value},
};

/// After this many ticks in a row that ask for the next one at once, such ticks take a period
/// each. Otherwise time would stand still in a loop of instant leaves.
const FREE_YIELDS: u32 = 1000;

/// A tree with a scenario's leaves in place, ready to run.
pub(crate) struct Simulation<'a> {
    scenario: &'a Scenario,
    tree: Tree,
    cast: Cast,
    expectations: Expectations<'a>,
    journal: SharedJournal,
}

impl<'a> Simulation<'a> {
    /// The error holds every problem in the tree, or else every one in the scenario.
    pub fn new(
        scenario: &'a Scenario,
        project: &Project,
        mut registry: Registry,
        tree_id: Option<&str>,
    ) -> Result<Self, Diagnostics> {
        let (journal, mut problems) = (SharedJournal::default(), Diagnostics::default());
        stub::register(scenario, &journal, &mut registry, &mut problems);
        cast::declare_unknown_leaves(scenario, project, &mut registry);
        // Names pick leaves by their place, which only a built tree shows.
        let draft = project.build(&registry, tree_id)?;
        let cast = Cast::new(scenario, draft.outline(), &mut problems);
        let expectations = Expectations::new(scenario, draft.outline(), &cast, &mut problems);
        check_keys(scenario, &draft, &mut problems);
        if problems.has_errors() {
            problems.sort();
            return Err(problems);
        }
        cast.enter(scenario, &journal, &mut registry);
        Ok(Self {
            scenario,
            tree: project.build(&registry, tree_id)?,
            cast,
            expectations,
            journal,
        })
    }

    /// What the loader warned about.
    pub fn warnings(&self) -> &Diagnostics {
        self.tree.warnings()
    }

    /// Runs to the end, to a limit, or until `interrupted` is set.
    pub fn run(self, observer: Option<&mut dyn Observer>, interrupted: &AtomicBool) -> Report {
        let halts = self.scenario.keys.halt_after.iter().flatten();
        let mut run = Performance {
            halt_after: halts.map(|tick| tick.value.0).collect(),
            period: self.scenario.period(),
            stage: self,
            observer,
            events: Vec::new(),
            trace: Vec::new(),
            now: Duration::ZERO,
            next_beat: Duration::ZERO,
            tree_time: Duration::ZERO,
            is_paused: false,
            changes_made: 0,
            ticks: 0,
            yields: 0,
            verdict: Verdict::Returned(Status::Running),
        };
        run.begin();
        let outcome = run.play(interrupted);
        run.finish(outcome)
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

/// A simulation under way.
struct Performance<'a, 'o> {
    stage: Simulation<'a>,
    observer: Option<&'o mut dyn Observer>,
    halt_after: BTreeSet<u64>,
    period: Duration,
    events: Vec<Event>,
    trace: Vec<Turn>,
    now: Duration,
    /// The next tick that comes of the tick rate alone.
    next_beat: Duration,
    /// It stands still while the tree is paused.
    tree_time: Duration,
    is_paused: bool,
    changes_made: usize,
    ticks: u64,
    yields: u32,
    verdict: Verdict,
}

impl Performance<'_, '_> {
    fn counts_ticks(&self) -> bool {
        self.stage.scenario.ticks().is_some()
    }

    fn begin(&mut self) {
        self.set(&self.stage.scenario.keys.blackboard);
        if let Some(observer) = &mut self.observer {
            observer.started(&self.stage.tree);
            self.stage.tree.observe(observer.is_watching());
        }
    }

    fn play(&mut self, interrupted: &AtomicBool) -> Result<Option<CutShort>, Cause> {
        let scenario = self.stage.scenario;
        let (fixed_ticks, time_limit) = (scenario.ticks(), scenario.time_limit());
        while fixed_ticks != Some(self.ticks) {
            if self.make_changes()? {
                break;
            }
            let mut entries = 0;
            if !self.is_paused {
                entries = self.tick()?;
                if fixed_ticks.is_none() && self.verdict != Verdict::Returned(Status::Running) {
                    break;
                }
                if self.halt_after.contains(&self.ticks) {
                    self.halt()?;
                }
            }
            let next = self.next_time();
            let cut_short = match next {
                _ if fixed_ticks == Some(self.ticks) => break,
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
            };
            return Ok(Some(cut_short));
        }
        Ok(None)
    }

    /// When there is next something to do.
    fn next_time(&mut self) -> Option<Duration> {
        let next_change = self.stage.scenario.changes().get(self.changes_made);
        let next_change = next_change.map(|change| change.at.value.0);
        if self.is_paused {
            return next_change;
        }
        if self.next_beat <= self.now {
            self.next_beat += self.period;
        }
        if self.counts_ticks() {
            return Some(self.next_beat);
        }
        let deadline = self.stage.tree.next_deadline();
        let wait = deadline.map(|deadline| deadline.saturating_sub(self.tree_time));
        self.yields = match wait {
            Some(Duration::ZERO) => self.yields + 1,
            _ => 0,
        };
        let woken = wait.filter(|_| self.yields <= FREE_YIELDS);
        let woken = woken.map_or(Duration::MAX, |wait| self.now.saturating_add(wait));
        Some(woken.min(next_change.map_or(self.next_beat, |at| at.min(self.next_beat))))
    }

    fn move_to(&mut self, time: Duration) {
        match self.is_paused {
            true => self.next_beat = time,
            false => self.tree_time += time - self.now,
        }
        self.now = time;
        lock(&self.stage.journal).now = time;
    }

    /// Tells whether one of the changes that were due has ended the run.
    fn make_changes(&mut self) -> Result<bool, Cause> {
        while let Some(change) = self.stage.scenario.changes().get(self.changes_made)
            && change.at.value.0 <= self.now
        {
            self.changes_made += 1;
            self.set(&change.blackboard);
            self.stage.cast.hand_over(self.changes_made);
            let Some(command) = change.command else {
                continue;
            };
            lock(&self.stage.journal).note(What::Command(command), None);
            if command != Command::Halt {
                self.set_paused(command == Command::Pause)?;
                continue;
            }
            self.halt()?;
            if !self.counts_ticks() {
                self.verdict = Verdict::Halted;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn set(&mut self, values: &Entries<Value>) {
        if values.0.is_empty() {
            return;
        }
        let fields = || {
            let values = values.0.iter();
            values.map(|(key, value)| (&*key.value, value.clone()))
        };
        fields().for_each(|(key, value)| self.stage.tree.set(key, value));
        let record = Arc::new(Record::from_fields("", fields()));
        lock(&self.stage.journal).note(What::Set, Some(record));
    }

    /// Gives the length of the journal.
    fn tick(&mut self) -> Result<usize, Cause> {
        self.ticks += 1;
        let tree = &mut self.stage.tree;
        self.verdict = Verdict::Returned(tree.tick_until_fault(self.tree_time)?);
        Ok(self.close_turn(self.verdict))
    }

    fn halt(&mut self) -> Result<(), Cause> {
        self.stage.tree.halt_until_fault()?;
        self.close_turn(Verdict::Halted);
        Ok(())
    }

    fn set_paused(&mut self, is_paused: bool) -> Result<(), Cause> {
        if std::mem::replace(&mut self.is_paused, is_paused) == is_paused {
            return Ok(());
        }
        if is_paused {
            self.stage.tree.pause()?;
            self.tell_observer();
        }
        if let Some(observer) = &mut self.observer {
            observer.paused(is_paused);
        }
        Ok(())
    }

    /// Adds a tick or a halt to the trace, and gives the length of the journal.
    fn close_turn(&mut self, verdict: Verdict) -> usize {
        self.tell_observer();
        let end = lock(&self.stage.journal).entries.len();
        let is_eventful = verdict != Verdict::Returned(Status::Running)
            || self.trace.last().is_none_or(|last| last.end != end);
        if is_eventful || self.counts_ticks() {
            self.trace.push(Turn {
                verdict,
                time: self.now,
                end,
            });
        }
        end
    }

    fn tell_observer(&mut self) {
        let Some(observer) = &mut self.observer else {
            return;
        };
        let lost = self.stage.tree.take_events(&mut self.events);
        if observer.is_watching() {
            observer.ticked(&Moment {
                tree: &self.stage.tree,
                time: self.tree_time,
                events: &self.events,
                lost,
            });
        }
    }

    fn finish(mut self, outcome: Result<Option<CutShort>, Cause>) -> Report {
        let ending = match (&outcome, self.verdict) {
            (Err(cause), _) => Ending::Faulted(cause.clone()),
            (_, Verdict::Returned(Status::Success)) => Ending::Succeeded,
            (_, Verdict::Returned(Status::Failure)) => {
                Ending::Failed(self.stage.tree.last_failure())
            }
            (_, Verdict::Returned(Status::Skipped)) => Ending::Skipped,
            _ => Ending::Halted,
        };
        if outcome.is_err() {
            if !self.counts_ticks() {
                // As the executor does. The first fault is the one to report.
                let _ = self.stage.tree.halt();
            }
            self.verdict = Verdict::Error;
            self.close_turn(Verdict::Error);
        }
        let tree = &self.stage.tree;
        let values = tree.entries();
        let values = values.filter_map(|(key, value)| Some((key.into(), value?.clone())));
        let mut report = Report {
            outline: tree.outline().clone(),
            counts_ticks: self.counts_ticks(),
            period: self.period,
            verdict: self.verdict,
            ending,
            cut_short: outcome.unwrap_or_default(),
            time: self.now,
            trace: std::mem::take(&mut self.trace),
            entries: std::mem::take(&mut lock(&self.stage.journal).entries),
            blackboard: values.collect(),
            judgement: None,
            warnings: Diagnostics::default(),
        };
        if report.cut_short != Some(CutShort::Interrupted) {
            report.warnings = self
                .stage
                .scenario
                .unused_changes(self.changes_made, self.now);
        }
        report.judgement = self.stage.expectations.judge(&report);
        // This halt only tidies up: the result has been taken.
        let _ = self.stage.tree.halt();
        self.tell_observer();
        if let Some(observer) = self.observer {
            observer.ended(&report.ending);
        }
        report
    }
}
