//! A leaf whose other side does what a scenario says.

mod call;
mod fields;
mod goal;
mod latitude;
mod runs;
mod values;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use super::{
    journal::What, outputs::Outlet, real_side::RealSide, scenario::Step, scripts::Scripts,
    world::ScriptedWorld,
};
use crate::{
    engine::{
        Behavior, Build, Cx, Direction, Key, Kind, Node, NodeId, Saveable, State, StateVisitor,
        Status, Stop, Streak, Tick,
    },
    ros::{
        GoalId,
        leaves::{LeafKind, Protocol, Stage},
    },
    source::{Diagnostic, Location, yaml::Entries},
    value::{Record, Value},
};

pub struct ScriptedLeaf {
    fixed: Fixed,
    real: RealSide,
    /// The script, and the run in it.
    run: (usize, usize),
    started: Duration,
    duration: Duration,
    feedback_given: usize,
    /// The goal that the run is for.
    goal: GoalId,
    is_paused: bool,
    /// Whether it is a guard that has had its first reply, and has been ticked ever since.
    has_reply: bool,
    streak: Streak,
    /// How often the tree had been paused at a guard's last tick.
    pauses: u32,
    /// The answer that it gave last. Only a new one is noted for a condition.
    answer: (Option<Status>, Option<Value>),
    /// Kept so that the starts of a busy leaf share one record.
    last_inputs: Option<Arc<Record>>,
}

struct Fixed {
    node: NodeId,
    scripts: Arc<Scripts>,
    is_condition: bool,
    /// Whether it waits for its first reply only, and is a condition from then on.
    is_guard: bool,
    /// Whether it can return RUNNING, and so keeps its result until it is reset.
    may_run: bool,
    /// How long a run takes that does not say.
    usual_duration: Duration,
    inputs: Vec<(Box<str>, Key)>,
    /// The inputs that name a field of a key.
    fields: Vec<(Key, Location)>,
    outlets: Vec<Outlet>,
    protocol: Option<Protocol>,
    is_mapped: Arc<AtomicBool>,
}

impl ScriptedLeaf {
    pub fn new(
        real: Box<dyn Behavior>,
        build: &mut Build,
        scripts: &Arc<Scripts>,
        may_run: bool,
        is_ever_mapped: bool,
    ) -> Result<Self, Diagnostic> {
        let is_mapped = Arc::default();
        let (real, protocol) =
            RealSide::of(real, build.node, &scripts.world, &is_mapped, is_ever_mapped)?;
        let is_guard = build.manifest.guard.applies_to(build.element);
        let bindings = build.bindings.iter();
        let inputs = bindings.filter(|binding| binding.port.direction != Direction::Output);
        let inputs: Vec<_> = inputs.map(|binding| binding.name()).collect();
        let inputs = inputs.into_iter().map(|it| (it.into(), build.port(it)));
        let inputs: Vec<_> = inputs.collect();
        let fixed = Fixed {
            fields: fields::among(&inputs, build),
            inputs,
            node: build.node,
            scripts: scripts.clone(),
            is_condition: build.manifest.kind == Kind::Condition || is_guard,
            is_guard,
            may_run,
            usual_duration: scripts.period * u32::from(build.manifest.is_asynchronous),
            outlets: Outlet::all_of(build),
            protocol,
            is_mapped,
        };
        Ok(Self {
            fixed,
            real,
            run: (0, 0),
            started: Duration::ZERO,
            duration: Duration::ZERO,
            feedback_given: 0,
            goal: GoalId::default(),
            is_paused: false,
            has_reply: false,
            streak: Streak::default(),
            pauses: 0,
            answer: (None, None),
            last_inputs: None,
        })
    }

    /// What kind of ROS leaf it is, if any.
    pub fn kind(&self) -> Option<LeafKind> {
        self.real.kind()
    }

    fn world(&self) -> &ScriptedWorld {
        &self.fixed.scripts.world
    }

    fn note(&self, step: Step, values: Option<Arc<Record>>) {
        let what = What::Leaf(self.fixed.node, step);
        self.world().lock().journal.note(what, values);
    }

    fn note_halt(&mut self, written: Option<Arc<Record>>) {
        if self.fixed.may_run
            && !std::mem::replace(&mut self.is_paused, true)
            && !self.fixed.is_guard
        {
            self.note(Step::Halted, written);
        }
    }
}

impl Behavior for ScriptedLeaf {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            real,
            run,
            started,
            duration,
            feedback_given,
            goal,
            is_paused,
            has_reply,
            streak,
            fixed: _,
            answer,
            last_inputs,
            pauses,
        } = self;
        real.visit_state(visitor);
        is_paused.visit_state(visitor);
        has_reply.visit_state(visitor);
        streak.visit_state(visitor);
        // Most leaves have no run, and a proof visits them all twice in each tick.
        let mut progress = Some(((*run, *feedback_given), ((*started, *duration), *goal)));
        progress.take_if(|it| *it == Default::default());
        progress.visit_state(visitor);
        if visitor.is_restoring() {
            ((*run, *feedback_given), ((*started, *duration), *goal)) =
                progress.unwrap_or_default();
            (*answer, *last_inputs, *pauses) = Default::default();
        }
    }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let outcome = match (was, &self.real) {
            _ if self.fixed.is_guard => self.tick_guard(was, cx),
            (State::Success, _) if self.fixed.may_run => Ok(Status::Success),
            (State::Failure, _) if self.fixed.may_run => Ok(Status::Failure),
            (_, RealSide::Action(_)) => self.tick_goal(was, cx),
            _ => self.tick_call(was != State::Running || self.is_paused, cx),
        };
        if outcome.as_ref().is_ok_and(|status| status.is_done()) {
            self.forget_run();
        } else if outcome.is_ok()
            && let Some(outputs) = self.chosen_outputs(Stage::Feedback, &Entries::default(), cx)
        {
            self.note(Step::Feedback, self.write(&outputs, cx));
        }
        outcome
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        let outcome = match &mut self.real {
            RealSide::Nothing => Ok(()),
            RealSide::Mapping(_, mapping) => mapping.halt(cx),
            RealSide::Action(leaf) => leaf.halt(&mut [], cx),
        };
        let given = &self.fixed.scripts.run(self.run).halt_outputs;
        let chosen = self.chosen_outputs(Stage::Halt, given, cx);
        let written = self.write(chosen.as_ref().unwrap_or(given), cx);
        self.note_halt(written);
        self.forget_run();
        outcome
    }

    fn pause(&mut self, cx: &mut Cx) {
        self.note_halt(None);
        match &mut self.real {
            RealSide::Nothing => {}
            RealSide::Mapping(_, mapping) => mapping.pause(),
            RealSide::Action(leaf) => leaf.pause(cx),
        }
    }
}
