//! A leaf whose other side does what a scenario says.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    choices::Occasion,
    journal::What,
    outputs::Outlet,
    real_side::RealSide,
    scenario::{Run, Runs, Step},
    servers::Progress,
    world::ScriptedWorld,
};
use crate::{
    engine::{
        Behavior, Build, Cx, Direction, Key, Kind, Node, NodeId, State, Status, Stop, Streak, Tick,
    },
    ros::{
        GoalId,
        action::goal::GoalStatus,
        leaves::{Ending, LeafKind, Protocol},
    },
    source::{Diagnostic, yaml::Entries},
    state,
    value::{Record, Type, Value},
};

/// The port that receives the reason for a FAILURE.
const REASON_PORT: &str = "error";

/// What all the scripted leaves of a simulation share.
pub struct Scripts {
    /// The runs under each name in the scenario. The first three are [`UNNAMED`](super::choices::UNNAMED),
    /// [`EITHER`](super::choices::EITHER) and [`ENDLESS`](super::choices::ENDLESS).
    pub runs: Vec<Runs>,
    /// The time between ticks.
    pub period: Duration,
    /// The script of a leaf that has been given none.
    pub usual: usize,
    pub world: ScriptedWorld,
}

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
    outlets: Vec<Outlet>,
    protocol: Option<Protocol>,
    is_mapped: Arc<AtomicBool>,
}

/// What a run has come to.
enum Due {
    Nothing,
    /// The action leaf has feedback to collect.
    Feedback,
    End,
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
        let fixed = Fixed {
            inputs: inputs.collect(),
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

    fn read_inputs(&mut self, cx: &Cx) -> Option<Arc<Record>> {
        let present = || {
            let inputs = self.fixed.inputs.iter();
            inputs.filter_map(|(name, key)| Some((&**name, cx.value(*key)?)))
        };
        let last = self.last_inputs.as_ref();
        if !last.is_some_and(|last| last.iter().eq(present())) {
            let fields = present().map(|(name, value)| (name, value.clone()));
            self.last_inputs = Some(Arc::new(Record::from_fields("", fields)));
        }
        self.last_inputs.clone()
    }

    fn start(&mut self, cx: &Cx) {
        if !self.fixed.is_condition {
            let inputs = self.read_inputs(cx);
            self.note(Step::Start, inputs);
        }
        self.is_paused = false;
        let may_run = self.fixed.may_run && !self.has_reply;
        self.take_next_run(cx, Occasion::Start { may_run });
        if self.has_reply {
            self.duration = Duration::ZERO;
        }
    }

    fn present_script(&self) -> usize {
        let world = self.world().lock();
        world
            .script_of
            .get(&self.fixed.node)
            .copied()
            .unwrap_or(self.fixed.scripts.usual)
    }

    fn take_next_run(&mut self, cx: &Cx, occasion: Occasion) {
        let (script, scripts) = (self.present_script(), self.fixed.scripts.clone());
        let (world, count) = (&mut *scripts.world.lock(), scripts.runs[script].0.len());
        let mut usual_duration = Duration::ZERO;
        if let Some(choices) = &mut world.choices {
            self.run = choices.run(self.fixed.node, script, count, occasion);
        } else {
            let taken = world.runs_taken.entry(script).or_default();
            self.run = (script, (*taken).min(count - 1));
            *taken += 1;
            if let Occasion::Start { .. } = occasion {
                usual_duration = self.fixed.usual_duration;
            }
        }
        let run = scripts.run(self.run);
        let duration = run.duration.as_ref();
        self.duration = duration.map_or(usual_duration, |given| given.value.0);
        (self.started, self.feedback_given) = (cx.now_unprobed(), 0);
        // A proof gives a run its messages only when it ends, but the mapping has to start with it.
        let is_mapped = match world.choices {
            Some(_) => scripts.runs[script].0[0].is_mapped(),
            None => run.is_mapped(),
        };
        self.fixed.is_mapped.store(is_mapped, Relaxed);
    }

    /// Leaves nothing of a run that is over, so that it makes no difference to a saved state.
    fn forget_run(&mut self) {
        (self.run, self.feedback_given, self.is_paused) = ((0, 0), 0, false);
        (self.started, self.duration, self.goal) = Default::default();
        self.fixed.is_mapped.store(false, Relaxed);
    }

    /// A run without an end is there to be ended by a later change.
    fn take_over_if_endless(&mut self, cx: &Cx, occasion: Occasion) -> bool {
        let is_endless = self.fixed.scripts.run(self.run).outcome.status == Status::Running;
        let takes_over = is_endless
            && (self.run.0 != self.present_script() || self.world().lock().choices.is_some());
        if takes_over {
            self.take_next_run(cx, occasion);
        }
        takes_over
    }

    /// Writes `outputs`, and gives them as a record for the journal.
    fn write(&self, outputs: &Entries<Value>, cx: &mut Cx) -> Option<Arc<Record>> {
        for outlet in &self.fixed.outlets {
            if let Some(value) = outlet.value(&outputs.0) {
                cx.write_as(outlet.key, value, outlet.declared);
            }
        }
        let fields = || {
            let outputs = outputs.0.iter();
            outputs.map(|(name, value)| (&*name.value, value))
        };
        self.shared_record(fields)
    }

    /// The fields as a record, which is the last answer's if that has the same.
    fn shared_record<'a, I>(&self, fields: impl Fn() -> I) -> Option<Arc<Record>>
    where
        I: Iterator<Item = (&'a str, &'a Value)>,
    {
        fields().next()?;
        let is_same = |last: &Record| {
            let mut pairs = last.iter().zip(fields());
            last.iter().len() == fields().count() && pairs.all(|(a, b)| a.0 == b.0 && a.1 == b.1)
        };
        Some(match &self.answer.1 {
            Some(Value::Record(last)) if is_same(last) => last.clone(),
            _ => Arc::new(Record::from_fields(
                "",
                fields().map(|(name, it)| (name, it.clone())),
            )),
        })
    }

    /// A message as it would arrive, which has every field if its type is installed.
    fn as_received(&self, part: &str, message: &Value) -> Result<Value, Stop> {
        match self.fixed.protocol.and_then(|it| it.part(part)) {
            Some(message_type) => (message_type.conform(message))
                .map_err(|why| Stop::fault(format!("the scenario's `{part}` does not fit: {why}"))),
            None => Ok(message.clone()),
        }
    }

    fn received(&self, run: &Run) -> Result<Option<Value>, Stop> {
        let given = run.received();
        let received = given.map(|(part, message)| self.as_received(part, &message.value));
        received.transpose()
    }

    /// Gives the feedback that is due, and asks for a tick when more is.
    fn advance(&mut self, run: &Run, cx: &mut Cx) -> Result<Due, Stop> {
        while let Some(feedback) = run.feedback.get(self.feedback_given) {
            let due = self.started + feedback.after.value.0;
            if cx.now_unprobed() < due {
                cx.wake_at(due);
                break;
            }
            self.feedback_given += 1;
            self.note(Step::Feedback, self.write(&feedback.outputs, cx));
            if let Some(message) = &feedback.message {
                let message = self.as_received("feedback", message)?;
                self.world()
                    .lock()
                    .servers
                    .send_feedback(self.goal, message);
                return Ok(Due::Feedback);
            }
        }
        let end = self.started + self.duration;
        Ok(match run.outcome.status.is_done() {
            true if cx.now_unprobed() >= end => Due::End,
            true => {
                cx.wake_at(end);
                Due::Nothing
            }
            false => Due::Nothing,
        })
    }

    /// Ends a run as the scenario says, or else as the leaf's own mapping has decided.
    fn finish(&mut self, run: &Run, mapped: Option<Status>, cx: &mut Cx) -> Tick {
        let status = mapped.unwrap_or(run.outcome.status);
        let reason_port = (self.fixed.outlets.iter()).find(|port| *port.name == *REASON_PORT);
        if let Some(port) = reason_port.filter(|it| it.declared == Type::Text && mapped.is_none()) {
            let has_failed = status == Status::Failure;
            let reason = if has_failed { run.reason() } else { "" };
            cx.write_as(port.key, reason.into(), Type::Text);
        }
        let received = || {
            run.received()
                .map(|(part, it)| (part, &it.value))
                .into_iter()
        };
        let written = (self.write(&run.outputs, cx)).or_else(|| self.shared_record(received));
        let answer = (Some(status), written.clone().map(Value::Record));
        if let Some(step) = Step::ending(status)
            && (!self.fixed.is_condition || self.answer != answer)
        {
            self.note(step, written);
        }
        self.answer = answer;
        match (status, mapped) {
            (Status::Failure, None) => cx.fail(run.reason()),
            _ => Ok(status),
        }
    }

    /// The tick of a leaf that sends no goal.
    fn tick_call(&mut self, is_new: bool, cx: &mut Cx) -> Tick {
        if !is_new {
            self.take_over_if_endless(cx, Occasion::Running);
        } else {
            self.start(cx);
            if let RealSide::Mapping(_, mapping) = &mut self.real {
                mapping.start(cx)?;
                mapping.update_message(cx)?;
            }
        }
        let scripts = self.fixed.scripts.clone();
        let run = scripts.run(self.run);
        let Due::End = self.advance(run, cx)? else {
            return Ok(Status::Running);
        };
        let received = self.received(run)?;
        let mapped = match &mut self.real {
            RealSide::Mapping(kind, mapping) if run.is_mapped() => {
                let (ending, received) = match (run.outcome.status, *kind) {
                    (Status::Success, _) => (Ending::Done, received.as_ref()),
                    (_, LeafKind::Subscribe) => (Ending::Silent, None),
                    _ => (Ending::Unanswered, None),
                };
                Some(mapping.finish(ending, received, &run.reason(), cx)?)
            }
            _ => None,
        };
        self.finish(run, mapped, cx)
    }

    /// Each run after the first is the reply that counts in that tick.
    fn tick_guard(&mut self, was: State, cx: &mut Cx) -> Tick {
        let was_paused = std::mem::replace(&mut self.pauses, cx.pause_count()) != self.pauses;
        self.has_reply &= self.streak.continues(was, cx) && !was_paused;
        match self.tick_call(was != State::Running || self.is_paused, cx)? {
            Status::Running if self.has_reply => Err(Stop::fault(
                "a guard is RUNNING only for its first reply; give FAILURE for one that is too old",
            )),
            status => {
                self.has_reply = status.is_done();
                Ok(status)
            }
        }
    }

    /// Ticks the real action leaf, and plays its server until that has nothing more to say.
    fn tick_goal(&mut self, mut was: State, cx: &mut Cx) -> Tick {
        let scripts = self.fixed.scripts.clone();
        let is_held = scripts.world.lock().servers.progress(self.goal) == Some(Progress::Unsent);
        let occasion = if is_held {
            Occasion::Held
        } else {
            Occasion::Running
        };
        if was == State::Idle {
            self.start(cx);
        } else if !self.is_paused && self.take_over_if_endless(cx, occasion) && is_held {
            let run = scripts.run(self.run);
            // It stands for a goal that has waited too long for cancels to end.
            if let (Status::Failure, RealSide::Action(leaf)) = (run.outcome.status, &mut self.real)
            {
                self.fixed.is_mapped.store(false, Relaxed);
                leaf.halt(&mut [], cx)?;
                return self.finish(run, None, cx);
            }
        }
        let mut has_ended = false;
        while let RealSide::Action(leaf) = &mut self.real {
            let status = leaf.tick(was, &mut [], cx)?;
            let run = scripts.run(self.run);
            if status.is_done() && has_ended {
                return self.finish(run, run.is_mapped().then_some(status), cx);
            } else if let Some(step) = Step::ending(status) {
                self.note(step, None);
                return Ok(status);
            }
            let goal = scripts.world.lock().servers.goal_of(self.fixed.node);
            let goal = goal.unwrap_or_default();
            if std::mem::replace(&mut self.goal, goal) != goal && was != State::Idle {
                self.start(cx);
            }
            was = State::Running;
            match self.serve(scripts.run(self.run), cx)? {
                Due::Nothing => break,
                due => has_ended = matches!(due, Due::End),
            }
        }
        Ok(Status::Running)
    }

    fn serve(&mut self, run: &Run, cx: &mut Cx) -> Result<Due, Stop> {
        let scripts = self.fixed.scripts.clone();
        let mut world = scripts.world.lock();
        let servers = &mut world.servers;
        servers.set_cancel_duration(self.goal, run.cancel_duration());
        match servers.progress(self.goal) {
            Some(Progress::Executing { since }) => {
                let sent = cx.now_unprobed().saturating_sub(servers.now() - since);
                self.started = self.started.max(sent);
            }
            // With no cancel to wait for, it is sent as soon as this tick is over.
            Some(Progress::Unsent) if servers.next_end().is_none() => {
                let first = run.feedback.first().map(|it| it.after.value.0);
                let first = first.or(run.outcome.status.is_done().then_some(self.duration));
                first
                    .into_iter()
                    .for_each(|wait| cx.wake_at(cx.now_unprobed() + wait));
                return Ok(Due::Nothing);
            }
            _ => return Ok(Due::Nothing),
        }
        drop(world);
        let due = self.advance(run, cx)?;
        if let Due::End = due {
            let status = match run.outcome.status {
                Status::Success => GoalStatus::Succeeded,
                _ => GoalStatus::Aborted,
            };
            let result = self.received(run)?;
            scripts.world.lock().servers.end(self.goal, status, result);
        }
        Ok(due)
    }

    fn note_halt(&mut self) {
        if self.fixed.may_run
            && !std::mem::replace(&mut self.is_paused, true)
            && !self.fixed.is_guard
        {
            self.note(Step::Halted, None);
        }
    }
}

impl Scripts {
    pub fn run(&self, (script, run): (usize, usize)) -> &Run {
        &self.runs[script].0[run]
    }
}

impl Behavior for ScriptedLeaf {
    state! {
        saved: real, run, started, duration, feedback_given, goal, is_paused, has_reply, streak;
        settings: fixed;
        caches: answer, last_inputs, pauses;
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
        }
        outcome
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        self.note_halt();
        let outcome = match &mut self.real {
            RealSide::Nothing => Ok(()),
            RealSide::Mapping(_, mapping) => mapping.halt(cx),
            RealSide::Action(leaf) => leaf.halt(&mut [], cx),
        };
        self.forget_run();
        outcome
    }

    fn pause(&mut self, cx: &mut Cx) {
        self.note_halt();
        match &mut self.real {
            RealSide::Nothing => {}
            RealSide::Mapping(_, mapping) => mapping.pause(),
            RealSide::Action(leaf) => leaf.pause(cx),
        }
    }
}
