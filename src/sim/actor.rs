//! A leaf that does what a scenario says, in place of the real one.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    journal::{SharedJournal, What},
    outputs::Outlet,
    scenario::{Run, Runs, Step},
};
use crate::{
    engine::{
        Behavior, Build, Cx, Direction, Key, Kind, Node, NodeId, State, StatefulAction, Status,
        Tick, stateful,
    },
    runtime::lock,
    source::yaml::Entries,
    value::{Record, Type, Value},
};

/// The port that receives the reason for a FAILURE.
const REASON_PORT: &str = "error";

/// The runs under one name in a scenario. All the leaves that the name picks draw from it.
#[derive(Default)]
pub struct Part {
    runs: Runs,
    pub takes_time: bool,
    started: AtomicUsize,
}

impl Part {
    pub fn new(runs: &Runs) -> Arc<Self> {
        Arc::new(Self {
            runs: runs.clone(),
            takes_time: runs.0.iter().any(Run::takes_time),
            started: AtomicUsize::new(0),
        })
    }

    fn next_run(&self) -> usize {
        let started = self.started.fetch_add(1, Relaxed);
        started.min(self.runs.0.len() - 1)
    }
}

/// The part that one leaf plays at present.
pub type Role = Arc<Mutex<Arc<Part>>>;

pub struct Actor {
    node: NodeId,
    is_condition: bool,
    /// How long a run takes that does not say.
    usual_duration: Duration,
    role: Role,
    journal: SharedJournal,
    inputs: Vec<(Box<str>, Key)>,
    /// Kept so that the starts of a busy leaf share one record.
    last_inputs: Option<Arc<Record>>,
    outlets: Vec<Outlet>,
    part: Arc<Part>,
    run: usize,
    started: Duration,
    end: Duration,
    feedback_given: usize,
    /// The answer that a condition gave last. Only a new one is noted.
    answer: Option<(Status, Option<Arc<Record>>)>,
}

impl Actor {
    /// `period` is the time between ticks. A leaf that `may_run` can return RUNNING.
    pub fn behavior(
        build: &mut Build,
        role: Role,
        may_run: bool,
        period: Duration,
        journal: SharedJournal,
    ) -> Box<dyn Behavior> {
        let bindings = build.bindings.iter();
        let inputs = bindings.filter(|binding| binding.port.direction != Direction::Output);
        let inputs: Vec<_> = inputs.map(|binding| binding.name()).collect();
        let part = lock(&role).clone();
        let actor = Self {
            node: build.node,
            is_condition: build.manifest.kind == Kind::Condition,
            usual_duration: period * u32::from(build.manifest.is_asynchronous),
            role,
            journal,
            inputs: inputs
                .into_iter()
                .map(|name| (name.into(), build.port(name)))
                .collect(),
            last_inputs: None,
            outlets: Outlet::all_of(build),
            part,
            run: 0,
            started: Duration::ZERO,
            end: Duration::ZERO,
            feedback_given: 0,
            answer: None,
        };
        match may_run {
            true => stateful(actor, ()),
            false => Box::new(actor),
        }
    }

    fn note(&self, step: Step, values: Option<Arc<Record>>) {
        lock(&self.journal).note(What::Leaf(self.node, step), values);
    }

    fn read_inputs(&mut self, cx: &Cx) -> Option<Arc<Record>> {
        let present = || {
            let inputs = self.inputs.iter();
            inputs.filter_map(|(name, key)| Some((&**name, cx.value(*key)?)))
        };
        let last = self.last_inputs.as_ref();
        if !last.is_some_and(|last| last.iter().eq(present())) {
            let fields = present().map(|(name, value)| (name, value.clone()));
            self.last_inputs = Some(Arc::new(Record::from_fields("", fields)));
        }
        self.last_inputs.clone()
    }

    fn take_next_run(&mut self, cx: &Cx, usual_duration: Duration) {
        self.part = lock(&self.role).clone();
        (self.run, self.started, self.feedback_given) = (self.part.next_run(), cx.now(), 0);
        let duration = self.part.runs.0[self.run].duration.as_ref();
        self.end = self.started + duration.map_or(usual_duration, |given| given.value.0);
    }

    /// Writes `outputs`, and gives them as a record for the journal.
    fn write(&self, outputs: &Entries<Value>, cx: &mut Cx) -> Option<Arc<Record>> {
        for outlet in &self.outlets {
            if let Some(value) = outlet.value(&outputs.0) {
                cx.write_as(outlet.key, value, outlet.declared);
            }
        }
        let fields = || {
            let outputs = outputs.0.iter();
            outputs.map(|(name, value)| (&*name.value, value))
        };
        match &self.answer {
            _ if outputs.0.is_empty() => None,
            Some((_, Some(last))) if last.iter().eq(fields()) => Some(last.clone()),
            _ => {
                let fields = fields().map(|(name, value)| (name, value.clone()));
                Some(Arc::new(Record::from_fields("", fields)))
            }
        }
    }

    fn advance(&mut self, cx: &mut Cx) -> Tick {
        let part = self.part.clone();
        let run = &part.runs.0[self.run];
        while let Some(feedback) = run.feedback.get(self.feedback_given) {
            let due = self.started + feedback.after.value.0;
            if cx.now() < due {
                cx.wake_at(due);
                break;
            }
            self.note(Step::Feedback, self.write(&feedback.outputs, cx));
            self.feedback_given += 1;
        }
        let Some(step) = Step::ending(run.outcome.status) else {
            return Ok(Status::Running);
        };
        if cx.now() < self.end {
            cx.wake_at(self.end);
            return Ok(Status::Running);
        }
        self.finish(run, step, cx)
    }

    fn finish(&mut self, run: &Run, step: Step, cx: &mut Cx) -> Tick {
        let status = run.outcome.status;
        let reason = run
            .reason
            .as_deref()
            .unwrap_or("the scenario makes it fail");
        let reason_port = self.outlets.iter().find(|port| *port.name == *REASON_PORT);
        if let Some(port) = reason_port.filter(|port| port.declared == Type::Text) {
            let reason = if status == Status::Failure {
                reason
            } else {
                ""
            };
            cx.write_as(port.key, reason.into(), Type::Text);
        }
        let written = self.write(&run.outputs, cx);
        let answer = Some((status, written.clone()));
        if !self.is_condition || self.answer != answer {
            self.note(step, written);
        }
        self.answer = answer;
        match status {
            Status::Failure => cx.fail(reason),
            _ => Ok(status),
        }
    }
}

/// As a leaf that answers within its tick.
impl Behavior for Actor {
    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        self.on_start(&(), cx)
    }
}

impl StatefulAction for Actor {
    type Ports = ();

    fn on_start(&mut self, (): &(), cx: &mut Cx) -> Tick {
        if !self.is_condition {
            let inputs = self.read_inputs(cx);
            self.note(Step::Start, inputs);
        }
        self.take_next_run(cx, self.usual_duration);
        self.advance(cx)
    }

    fn on_running(&mut self, (): &(), cx: &mut Cx) -> Tick {
        // A run without an end is there to be ended by a later change.
        let is_endless = self.part.runs.0[self.run].outcome.status == Status::Running;
        if is_endless && !Arc::ptr_eq(&self.part, &lock(&self.role)) {
            self.take_next_run(cx, Duration::ZERO);
        }
        self.advance(cx)
    }

    fn on_halted(&mut self, (): &(), _: &mut Cx) {
        self.note(Step::Halted, None);
    }
}
