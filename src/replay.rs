//! Runs a recording again. The engine and the run loop are the real ones, and each recorded node
//! does what it did then.

mod compare;
mod load;
mod pairing;
mod player;
mod run;
mod scenario;
#[cfg(test)]
mod tests;

use std::{path::Path, sync::Arc, time::Duration};

pub(crate) use {compare::Difference, scenario::Incident};

use self::{pairing::Pairing, run::Run};
use crate::{
    engine::{Effect, Registry, Step},
    load::Project,
    record::{Change, InputReader, LeftOut, Line, Recording, Setup, Turn, Verdict},
    runtime::Ending,
    source::{Diagnostic, Diagnostics, printable},
    value::Value,
};

pub(crate) struct Replay {
    recording: Recording,
    inputs: InputReader,
    /// The tree that was run.
    original: Run,
    /// It goes no further than its first difference.
    edited: Option<Run>,
    pub report: Report,
    pub incident: Option<Incident>,
}

/// How far a replay has come.
#[derive(Default)]
pub(crate) struct Report {
    pub time: Duration,
    pub ticks: u64,
    pub transitions: u64,
    pub ending: Option<Ending>,
    pub difference: Option<Difference>,
    /// Why it could not go on to the end.
    pub lack: Option<Diagnostic>,
}

/// Why a replay stops early.
enum Stop {
    Lacks(String),
    Differs(Difference),
}

impl From<&str> for Stop {
    fn from(lack: &str) -> Self {
        Self::Lacks(lack.into())
    }
}

/// The files and types in a recording, unless it lacks them.
pub(crate) fn setup_of(recording: &Recording) -> Result<Setup, Diagnostic> {
    let (why, help) = if !recording.replay.is_null() {
        match Setup::read(&recording.replay) {
            Ok(setup) => return Ok(setup),
            Err(why) => (why, STILL_OPENS),
        }
    } else if recording.has_only_transitions {
        let why = "a .btlog alone holds neither the run's inputs nor its files";
        (why.into(), "keep its .btlog.jsonl file beside it")
    } else if recording.from > 0.0 {
        let why = format!("it lacks the run's first {:.3} s", recording.from);
        (why, "give every part of the run, from the first one on")
    } else {
        let why =
            "it holds neither the run's inputs nor its files, as those of earlier versions do not";
        (why.into(), STILL_OPENS)
    };
    Err(refusal(&why).help(help))
}

const STILL_OPENS: &str = "`btx log` shows what it does hold";

fn refusal(why: &str) -> Diagnostic {
    let message = format!("this recording cannot be replayed: {why}");
    Diagnostic::error("incomplete-recording", message)
}

impl Replay {
    /// `registry` has the sets of nodes that `setup` names.
    pub fn new(
        recording: Recording,
        setup: &Setup,
        registry: &Registry,
        edited: Option<&Path>,
    ) -> Result<Self, Diagnostics> {
        let (project, id) = load::project(setup, &recording.shape)?;
        let registry = load::with_stand_ins(registry, setup);
        let built = load::build(project.clone(), registry.clone(), Some(&id))?;
        let outline = built.tree.outline().clone();
        let types = recording.shape.nodes.iter().map(|node| &*node.type_id);
        let mut is_recorded = vec![false; outline.nodes.len()];
        for node in &setup.recorded {
            is_recorded
                .get_mut(node.index())
                .into_iter()
                .for_each(|it| *it = true);
        }
        if !outline.iter().map(|node| node.type_id()).eq(types)
            || outline.scopes.len() != recording.shape.scopes.len()
        {
            let why = "its files do not give the tree that it shows";
            return Err(refusal(why).help(STILL_OPENS).into());
        }
        let run = |built: load::Built, pairing| Run::new(built, pairing, &outline, &is_recorded);
        let edited = match edited {
            Some(file) => {
                let built = load::build_edited(project, registry, file, &id)?;
                let pairing = Pairing::of(&outline, built.tree.outline());
                Some(run(built, pairing))
            }
            None => None,
        };
        Ok(Self {
            inputs: InputReader::new(&recording.shape),
            original: run(built, Pairing::identity(&outline)),
            edited,
            recording,
            report: Report::default(),
            incident: None,
        })
    }

    /// Has [`Self::incident`] filled in.
    pub fn collect_incident(&mut self) {
        self.incident = Some(Incident::new(&self.original));
    }

    /// The recorded files, and the ID of the tree that was run.
    pub fn project(&self, setup: &Setup) -> Result<(Project, String), Diagnostic> {
        load::project(setup, &self.recording.shape)
    }

    pub fn run(&mut self) {
        let stop = self.play().err();
        self.report.ending = self.original.ending().cloned();
        let lack = match stop {
            None => return,
            Some(Stop::Lacks(lack)) => lack,
            Some(Stop::Differs(difference)) => match self.recording.next() {
                // That tick had more events than are kept.
                Some(Line::Sync { lost: 1.., .. }) => LOST.into(),
                _ => {
                    self.report.difference.get_or_insert(difference);
                    return self.incident = None;
                }
            },
        };
        let time = self.report.time.as_secs_f64();
        let message = format!("the recording is incomplete after {time:.3} s: {lack}");
        let problem = Diagnostic::error("incomplete-recording", message);
        self.report.lack = Some(problem.help(STILL_OPENS));
    }

    fn play(&mut self) -> Result<(), Stop> {
        while let Some(line) = self.recording.next() {
            match line {
                Line::Sync { lost: 1.., .. } => return Err(LOST.into()),
                Line::Tick { events, inputs, .. } => {
                    let turns = self.inputs.read(&inputs)?;
                    let count = turns.len();
                    for (turn, number) in turns.into_iter().zip(1..) {
                        // Only a line's last turn has changed anything.
                        self.take_turn(turn, if number == count { &events } else { &[] })?;
                    }
                }
                Line::End { verdict, .. } => return self.end(verdict),
                _ => {}
            }
        }
        let cut = (self.recording.warnings.iter()).find(|it| it.code() == "cut-recording");
        Err(cut.map_or(NO_END, Diagnostic::message).into())
    }

    fn take_turn(&mut self, mut turn: Turn, recorded: &[Change]) -> Result<(), Stop> {
        if turn.step == Some(Step::Continue) {
            return Err("the run went on from a saved state, which is not in it".into());
        }
        // A subtree's constants are no input, and an edit may have changed them.
        (turn.writes).retain(|written| !self.original.starts_with(written));
        self.check_values(&turn)?;
        let turn = Arc::new(turn);
        let (report, original) = (&mut self.report, &mut self.original);
        report.time = turn.time;
        report.ticks += u64::from(matches!(turn.step, Some(Step::Tick | Step::TickOnce)));
        original.take_turn(&turn, self.edited.is_some());
        if let Some(difference) = compare::with_recording(original, recorded) {
            return Err(Stop::Differs(difference.at(report)));
        }
        let transitions = recorded.iter().filter(|it| matches!(it, Change::Status(_)));
        report.transitions += transitions.count() as u64;
        if let Some(incident) = &mut self.incident {
            incident.add(&turn, original, recorded);
        }
        if let Some(edited) = &mut self.edited {
            edited.take_turn(&turn, true);
            if let Some(difference) = compare::with_original(&turn, original, edited) {
                report.difference = Some(difference.at(report));
                self.edited = None;
            }
        }
        Ok(())
    }

    /// A value that was left out does no harm as long as only recorded nodes read it.
    fn check_values(&self, turn: &Turn) -> Result<(), Stop> {
        let effects = turn.calls.iter().flat_map(|call| &call.effects);
        let by_nodes = effects.filter_map(|effect| match effect {
            Effect::Write(written) => Some(written),
            _ => None,
        });
        for written in turn.writes.iter().chain(by_nodes) {
            if matches!(&written.value, Some(Value::Opaque(it)) if it.is::<LeftOut>())
                && (self.original.reads(written) || self.edited.iter().any(|it| it.reads(written)))
            {
                let name = printable(&written.name);
                let lack =
                    format!("a value of `{name}` was too large to record, and the tree reads it");
                return Err(Stop::Lacks(lack));
            }
        }
        Ok(())
    }

    fn end(&mut self, recorded: Verdict) -> Result<(), Stop> {
        match self.original.ending().map(Verdict::of) {
            Some(replayed) if replayed == recorded => Ok(()),
            // Inputs stop at a gap, and a halt alone changes nothing.
            None => Err(MISSING_END.into()),
            Some(_) => {
                let difference =
                    compare::endings(&format!("{recorded:?}").to_uppercase(), &self.original);
                Err(Stop::Differs(difference.at(&self.report)))
            }
        }
    }
}

const LOST: &str = "the recorder fell behind, and lost events";
const NO_END: &str = "it has no ending, so the run was killed, still goes on, or has further parts";
const MISSING_END: &str = "it has an ending, but not the steps that led to it";
