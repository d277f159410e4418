//! Turns the ticks that break a rule into a story, and a scenario that makes the same ticks.

use std::{fmt::Write, time::Duration};

use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::{Map, Value as Json, json};

use super::{
    intervals::Interval,
    model::{Model, Tick},
    rules_file::RulesFile,
    timers::Wakes,
    zone::Origin,
};
use crate::{
    engine::{Kind, NodeId, State, Status},
    ros::leaves::Stage,
    sim::{
        Decision, ENDLESS, Leaves, brief,
        scenario::{GoalEnding, Step as LeafStep},
    },
    source::{printable, yaml::Entries},
    value::{Record, Value},
};

/// A `cancel_duration` that only a change's `canceled` ends.
const UNTIL_TOLD: u64 = 1_000_000_000;

/// One tick, with what came before it.
pub(super) struct Step {
    /// What the tick before it asked for.
    pub wakes: Wakes,
    pub interval: Interval,
    pub tick: Tick,
}

pub(super) struct Path<'a> {
    model: &'a Model,
    leaves: Leaves<'a>,
    steps: Vec<Step>,
    times: Vec<Duration>,
}

/// What one change of a scenario gives out.
type RunsByLeaf = IndexMap<NodeId, Vec<Map<String, Json>>>;

/// Sets a key of the latest run of `leaf`.
fn amend(changes: &mut [RunsByLeaf], leaf: NodeId, key: &str, value: Json) {
    let mut latest = changes.iter_mut().rev();
    if let Some(run) = latest.find_map(|it| it.get_mut(&leaf)?.last_mut()) {
        run.insert(key.into(), value);
    }
}

/// `times[later] >= times[earlier] + nanoseconds`
struct Gap {
    earlier: usize,
    later: usize,
    nanoseconds: i64,
}

/// The earliest times for the ticks. Round ones that lie apart are tried first.
fn solve(path: &[Step]) -> Option<Vec<Duration>> {
    [
        (10_000_000, 1_000_000),
        (1_000_000, 1_000_000),
        (0, 1_000_000),
        (0, 1),
    ]
    .into_iter()
    .find_map(|(apart, margin)| earliest(path.len(), &gaps(path, apart, margin)))
}

/// A timer that has not run out has at least `margin` left.
fn gaps(path: &[Step], apart: i64, margin: i64) -> Vec<Gap> {
    let (mut gaps, mut timers) = (Vec::new(), Vec::<(usize, i64)>::new());
    let mut add = |earlier, later, nanoseconds| {
        gaps.push(Gap {
            earlier,
            later,
            nanoseconds,
        })
    };
    for (tick, step) in path.iter().enumerate() {
        match tick.checked_sub(1) {
            Some(last) if step.wakes.is_at_once() => {
                add(last, tick, 0);
                add(tick, last, 0);
            }
            Some(last) => add(last, tick, apart),
            None => {}
        }
        for (timer, &(started, length)) in timers.iter().enumerate() {
            match step.interval.have_expired[timer] {
                true => add(started, tick, length),
                false => add(tick, started, margin - length),
            }
            if step.wakes.by_timer[timer] {
                add(tick, started, -length);
            }
        }
        let timer = |origin: &Origin| match *origin {
            Origin::Kept(timer) => timers[timer],
            Origin::Started(length) => (tick, length),
        };
        let next = step.tick.next.as_ref();
        let origins = next.map(|(_, timers)| timers.origins(&step.interval.have_expired));
        timers = origins.iter().flatten().map(timer).collect();
    }
    gaps
}

/// By Bellman and Ford.
fn earliest(count: usize, gaps: &[Gap]) -> Option<Vec<Duration>> {
    let mut times = vec![0_i128; count];
    for _ in 0..=count {
        let mut has_moved = false;
        for gap in gaps {
            let least = times[gap.earlier] + i128::from(gap.nanoseconds);
            has_moved |= times[gap.later] < least;
            times[gap.later] = times[gap.later].max(least);
        }
        if !has_moved {
            return times
                .iter()
                .map(|&it| u64::try_from(it).ok().map(Duration::from_nanos))
                .collect();
        }
    }
    None
}

enum Happening<'a> {
    /// A leaf that runs for real has succeeded, or else failed.
    Real(NodeId, bool),
    /// With what it wrote, or for a start what it read.
    Scripted(NodeId, LeafStep, Option<&'a Record>),
}

/// The journal knows only the scripted leaves, whose transitions show where its entries belong.
fn in_order<'a>(tick: &'a Tick, model: &Model) -> Vec<Happening<'a>> {
    let entries = tick.journal.iter();
    let entries = entries.filter_map(|it| Some((it.step()?, it.values.as_deref())));
    let (mut entries, mut all) = (Vec::from_iter(entries), Vec::new());
    let scripted = |((leaf, what), values)| Happening::Scripted(leaf, what, values);
    for &(node, to) in &tick.transitions {
        let what = match to {
            State::Success => LeafStep::Success,
            State::Failure => LeafStep::Failure,
            State::Running => LeafStep::Start,
            _ => LeafStep::Halted,
        };
        if model.substitutions.replaces(node) {
            let own = entries.iter().position(|(it, _)| *it == (node, what));
            all.extend(entries.drain(..own.map_or(0, |it| it + 1)).map(scripted));
        } else if matches!(to, State::Success | State::Failure)
            && model.outline.node(node).children().next().is_none()
        {
            // Feedback has no transition, but a tick goes from left to right.
            let steps = entries.iter().map(|(it, _)| *it);
            let earlier = steps
                .take_while(|it| it.1 == LeafStep::Feedback && it.0 < node)
                .count();
            all.extend(entries.drain(..earlier).map(scripted));
            all.push(Happening::Real(node, to == State::Success));
        }
    }
    all.extend(entries.into_iter().map(scripted));
    all
}

fn as_map(outputs: &Entries<Value>) -> Json {
    let outputs = outputs.0.iter();
    Json::Object(
        outputs
            .map(|(port, it)| (port.value.clone(), json!(it)))
            .collect(),
    )
}

impl<'a> Path<'a> {
    pub fn new(model: &'a Model, path: Vec<Step>) -> Option<Self> {
        Some(Self {
            model,
            leaves: Leaves::of(&model.outline),
            times: solve(&path)?,
            steps: path,
        })
    }

    pub fn end(&self) -> Duration {
        self.times.last().copied().unwrap_or_default()
    }

    fn selector(&self, leaf: NodeId) -> String {
        self.leaves.selector_of(leaf)
    }

    fn writes(&self, step: &Step) -> impl Iterator<Item = (&String, &Value)> {
        step.interval.writes.iter().map(|&(key, nth)| {
            let (key, values) = &self.model.any_time[key];
            (key, &values[nth])
        })
    }

    /// A line for each tick in which something happens. The ticks from `cycle_from` on repeat.
    pub fn story(&self, cycle_from: Option<usize>) -> Vec<String> {
        let (mut lines, mut answers) = (Vec::new(), HashMap::default());
        for (tick, (step, time)) in self.steps.iter().zip(&self.times).enumerate() {
            if cycle_from == Some(tick) {
                lines.push("From here on, this can repeat for ever:".into());
                answers.clear();
            }
            let mut events = self.events(step, &mut answers);
            if events.is_empty() && cycle_from == Some(tick) {
                events.push("the tree is ticked, and stays RUNNING".into());
            }
            if !events.is_empty() {
                let events = printable(&events.join("; ")).into_owned();
                lines.push(format!("At {:.3} s, {events}.", time.as_secs_f64()));
            }
        }
        lines
    }

    /// A leaf that answers at once is only mentioned when its answer changes.
    fn events(&self, step: &Step, answers: &mut HashMap<NodeId, bool>) -> Vec<String> {
        let (outline, mut events) = (&self.model.outline, Vec::new());
        let mut is_news = |leaf, answer| {
            outline.node(leaf).manifest().is_asynchronous
                || answers.insert(leaf, answer) != Some(answer)
        };
        for (key, value) in self.writes(step) {
            events.push(format!("the world sets `{key}` to {}", brief(value)));
        }
        events.extend(
            step.interval
                .stopped
                .first()
                .map(|_| "a cancelled goal ends".into()),
        );
        events.extend(
            step.interval
                .have_expired
                .contains(&true)
                .then(|| "a timer runs out".into()),
        );
        for happening in in_order(&step.tick, self.model) {
            let (leaf, what, values) = match happening {
                Happening::Scripted(leaf, what, values) => (leaf, what, values),
                Happening::Real(leaf, has_succeeded) => {
                    let verb = if has_succeeded { "succeeds" } else { "fails" };
                    let event = || format!("{} {verb}", outline.node(leaf));
                    events.extend(is_news(leaf, has_succeeded).then(event));
                    continue;
                }
            };
            let is_slow = |it: &Decision| matches!(it, Decision::SlowCancel(slow) if *slow == leaf);
            let verb = match what {
                LeafStep::Start => "starts",
                LeafStep::Feedback => "goes on",
                LeafStep::Halted => "is halted",
                LeafStep::Success if is_news(leaf, true) || values.is_some() => "succeeds",
                LeafStep::Failure if is_news(leaf, false) || values.is_some() => "fails",
                _ => continue,
            };
            let written = values.filter(|_| what != LeafStep::Start).into_iter();
            let written: String = written
                .flat_map(|it| it.iter())
                .map(|(port, value)| format!(" with {port}={}", brief(value)))
                .collect();
            let remark = match what {
                LeafStep::Halted if step.tick.decisions.iter().any(is_slow) => {
                    ", but its goal is still active"
                }
                LeafStep::Success | LeafStep::Failure => self.ending(step, leaf),
                _ => "",
            };
            events.push(format!("`{}` {verb}{written}{remark}", self.selector(leaf)));
        }
        match &step.tick.outcome {
            Ok(Status::Running) => {}
            Ok(status) => events.push(format!("the tree ends with {status}")),
            Err(fault) => events.push(format!("there is a fault in {fault}")),
        }
        events
    }

    /// The words for a goal that has neither succeeded nor been aborted.
    fn ending(&self, step: &Step, leaf: NodeId) -> &'static str {
        let ending = step.tick.decisions.iter().find_map(|it| match *it {
            Decision::Run { leaf: own, run, .. } if own == leaf => {
                self.model.substitutions.run(run).ending.as_ref()
            }
            _ => None,
        });
        ending.map_or("", |ending| match ending.value {
            GoalEnding::Reject => " after its goal was rejected",
            GoalEnding::Timeout => " after a timeout",
            GoalEnding::Cancel => " after someone else cancelled its goal",
            GoalEnding::OwnCancel => " after the tree cancelled its goal",
        })
    }

    /// The text of a scenario. It expects that `rule` is never true, or else that the tree ends.
    pub fn scenario(&self, file: &RulesFile, rule: Option<&str>) -> String {
        let values = file.keys.blackboard.0.iter();
        let blackboard: Map<_, _> = values
            .map(|(key, it)| (key.value.clone(), json!(it)))
            .collect();
        let mut text = format!(
            "version: 1\ntick_at_changes: true\ntime_limit: {}\n",
            self.end().as_secs() + 1
        );
        // JSON is YAML too, and quotes whatever a name holds. Writing to a string cannot fail.
        let _ = writeln!(
            text,
            "blackboard: {}\nleaves: {}\nchanges:",
            json!(blackboard),
            json!(self.first_runs(file))
        );
        for change in self.changes() {
            let _ = writeln!(text, "  - {change}");
        }
        let expect = rule.map_or(
            json!({"verdict": "SUCCESS"}),
            |rule| json!({"never": [rule]}),
        );
        text + &format!("expect: {expect}\n")
    }

    /// These only make the same leaves scripted as in the search, and able to be RUNNING.
    fn first_runs(&self, file: &RulesFile) -> Map<String, Json> {
        let traits = self.model.substitutions.traits();
        let listed = file
            .keys
            .leaves
            .0
            .iter()
            .flat_map(|(it, _)| self.leaves.select(&it.value));
        let first_run = |leaf: NodeId| match self.model.outline.node(leaf).kind() {
            Kind::Condition => json!(true),
            _ if traits.may_run.contains(&leaf) => json!("RUNNING"),
            _ => json!("SUCCESS"),
        };
        let may_run = traits.may_run.iter().copied();
        let may_run = may_run.filter(|&it| !self.model.outline.node(it).manifest().is_asynchronous);
        let leaves = listed.map(|(leaf, _)| leaf.id).chain(may_run);
        leaves
            .map(|leaf| (self.selector(leaf), first_run(leaf)))
            .collect()
    }

    fn changes(&self) -> Vec<Json> {
        let mut runs: Vec<RunsByLeaf> = Vec::new();
        for step in &self.steps {
            runs.push(IndexMap::new());
            let tick = runs.len() - 1;
            for decision in &step.tick.decisions {
                match *decision {
                    Decision::Run {
                        run: (ENDLESS, _),
                        is_start: false,
                        leaf,
                    } if !runs[tick].contains_key(&leaf) && !self.decides_again(step, leaf) => {}
                    Decision::Run {
                        leaf,
                        run,
                        is_start,
                    } => runs[tick]
                        .entry(leaf)
                        .or_default()
                        .push(self.run(leaf, run, is_start)),
                    Decision::SlowCancel(leaf) => {
                        amend(&mut runs, leaf, "cancel_duration", json!(UNTIL_TOLD))
                    }
                    Decision::Outputs(leaf, stage, ref outputs) => {
                        let outputs = as_map(outputs);
                        let (key, value) = match stage {
                            Stage::Success | Stage::Failure => ("outputs", outputs),
                            Stage::Halt => ("halt_outputs", outputs),
                            _ => ("feedback", json!([{"after": 0, "outputs": outputs}])),
                        };
                        amend(&mut runs, leaf, key, value);
                    }
                }
            }
        }
        let ticks = self.steps.iter().zip(&self.times).zip(runs);
        let change = |((step, time), runs): ((&Step, &Duration), IndexMap<_, _>)| {
            let writes: Map<_, _> = self
                .writes(step)
                .map(|(key, it)| (key.clone(), json!(it)))
                .collect();
            let runs: Map<_, _> = runs
                .into_iter()
                .map(|(leaf, it)| (self.selector(leaf), json!(it)))
                .collect();
            let stopped = step
                .interval
                .stopped
                .iter()
                .flat_map(|&group| &self.model.groups.0[group].leaves);
            let stopped = stopped.filter(|&&leaf| self.is_ever_slow(leaf));
            let stopped: Vec<_> = stopped.map(|&leaf| self.selector(leaf)).collect();
            let mut change = json!({"at": time.as_secs_f64()});
            for (key, part) in [
                ("blackboard", json!(writes)),
                ("canceled", json!(stopped)),
                ("leaves", json!(runs)),
            ] {
                if part != json!({}) && part != json!([]) {
                    change[key] = part;
                }
            }
            change
        };
        ticks.map(change).collect()
    }

    /// Whether the leaf writes or takes another run in this tick, so that even going on needs its place.
    fn decides_again(&self, step: &Step, leaf: NodeId) -> bool {
        let is_own = |it: &&Decision| match it {
            Decision::Run { leaf: own, .. } | Decision::Outputs(own, ..) => *own == leaf,
            Decision::SlowCancel(_) => false,
        };
        step.tick.decisions.iter().filter(is_own).count() > 1
    }

    fn is_ever_slow(&self, leaf: NodeId) -> bool {
        let mut decisions = self.steps.iter().flat_map(|step| &step.tick.decisions);
        decisions.any(|it| matches!(it, Decision::SlowCancel(slow) if *slow == leaf))
    }

    fn run(&self, leaf: NodeId, run: (usize, usize), is_start: bool) -> Map<String, Json> {
        let run = self.model.substitutions.run(run);
        let mut keys = Map::from_iter([("outcome".into(), json!(run.outcome.status))]);
        if is_start && run.outcome.status.is_done() {
            keys.insert("duration".into(), json!(0));
        }
        if run.received().is_none() && self.model.substitutions.first_runs(leaf)[0].is_mapped() {
            keys.insert("mapped".into(), json!(true));
        }
        keys.extend((run.ending.as_ref()).map(|it| ("ending".into(), json!(it.value))));
        keys.extend((!run.outputs.0.is_empty()).then(|| ("outputs".into(), as_map(&run.outputs))));
        keys.extend(
            run.received()
                .map(|(key, it)| (key.into(), json!(it.value))),
        );
        keys
    }
}
