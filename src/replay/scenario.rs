//! Turns a recorded run into a scenario: a change for each tick that matters, which gives the
//! leaves their next runs.

use std::{
    fmt::Write,
    mem::take,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use foldhash::HashSet;
use indexmap::IndexMap;
use serde_json::json;

use super::{compare::is_leaf, run::Run};
use crate::{
    engine::{
        Answer, Direction, Effect, Format, Kind, Method, NodeId, Outline, Registry, ScopeId, State,
        Status, Step, Written,
    },
    load::Project,
    record::{Call, Change, Turn, size_up_to},
    runtime::Ending,
    sim::{Leaves, Scenario, Simulation},
    source::{Diagnostics, Source},
    value::Value,
};

/// A larger output is left out unless the tree itself reads it, as a path usually is.
const SMALL: usize = 2048;
const GOES_ON: &str = "RUNNING";

/// A run, as far as it has been replayed.
pub(crate) struct Incident {
    outline: Arc<Outline>,
    /// The scripted leaves.
    leaves: IndexMap<NodeId, Leaf>,
    /// The keys of the main tree that it mentions.
    keys: HashSet<Arc<str>>,
    blackboard: String,
    steps: Vec<Tick>,
    /// The fields of the next change that are known already.
    writes: Vec<(String, String)>,
    resumes: bool,
    last_transitions: Vec<(usize, State)>,
    /// How each leaf that was RUNNING has ended.
    ends: Vec<(NodeId, &'static str)>,
}

struct Leaf {
    selector: String,
    is_condition: bool,
    /// The run that it repeats until it is given others.
    last_run: String,
    waits_for_resource: bool,
}

struct Tick {
    time: Duration,
    /// Those of its change, each after a comma.
    fields: Box<str>,
    /// Whether it only does what the tick before it did.
    is_repeat: bool,
}

impl Incident {
    pub(super) fn new(run: &Run) -> Self {
        let (outline, names) = (&run.outline, Leaves::of(&run.outline));
        let mut leaves = IndexMap::new();
        for node in outline
            .iter()
            .filter(|it| is_leaf(*it) && run.ports.contains_key(&it.id))
        {
            let leaf = Leaf {
                selector: names.selector_of(node.id),
                is_condition: node.kind() == Kind::Condition,
                last_run: String::new(),
                waits_for_resource: false,
            };
            leaves.insert(node.id, leaf);
        }
        let own = outline
            .keys
            .iter()
            .filter(|(scope, _)| *scope == ScopeId::ROOT);
        Self {
            outline: outline.clone(),
            leaves,
            keys: own.filter_map(|(_, name)| name.clone()).collect(),
            blackboard: "{}".into(),
            steps: Vec::new(),
            writes: Vec::new(),
            resumes: false,
            last_transitions: Vec::new(),
            ends: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, turn: &Turn, run: &Run, recorded: &[Change]) {
        for written in &turn.writes {
            self.add_write(written, run);
        }
        let runs = self.runs(turn, run);
        let transitions = self.note_ends(recorded);
        let command = match turn.step {
            Some(Step::Start) => return self.blackboard = map(&take(&mut self.writes)),
            Some(Step::Resume) => return self.resumes = true,
            None | Some(Step::Continue) => return,
            Some(Step::Tick | Step::TickOnce) => Some("resume").filter(|_| self.resumes),
            Some(Step::Pause) => Some("pause"),
            Some(Step::End | Step::HaltTree) => Some("halt"),
        };
        self.resumes = false;
        let mut fields = String::new();
        for (key, entries) in [("blackboard", take(&mut self.writes)), ("leaves", runs)] {
            if !entries.is_empty() {
                fields += &format!(", {key}: {}", map(&entries));
            }
        }
        fields.extend(command.map(|command| format!(", do: {command}")));
        let is_first = self.steps.is_empty();
        self.steps.push(Tick {
            time: turn.time,
            is_repeat: fields.is_empty() && transitions == self.last_transitions && !is_first,
            fields: fields.into(),
        });
        self.last_transitions = transitions;
    }

    fn add_write(&mut self, written: &Written, run: &Run) {
        if written.scope == ScopeId::ROOT
            && self.keys.contains(&written.name)
            && let Some(value) = worth_giving(written, run)
        {
            set(&mut self.writes, &written.name, yaml(value));
        }
    }

    /// The leaves that need new runs in this turn.
    fn runs(&mut self, turn: &Turn, run: &Run) -> Vec<(String, String)> {
        // Each with whether the leaf was RUNNING.
        let mut by_leaf = IndexMap::<NodeId, Vec<(String, bool)>>::new();
        for made in run.calls.made.iter().filter(|it| it.method == Method::Tick) {
            let (Some(leaf), Ok(position)) = (self.leaves.get(&made.node), made.call) else {
                continue;
            };
            let call = &turn.calls[position];
            let keeps_result = matches!(
                (made.was, &call.answer, &*call.effects),
                (State::Success, Answer::Status(Status::Success), [])
                    | (State::Failure, Answer::Status(Status::Failure), [])
            );
            if leaf.is_condition || !keeps_result {
                let text = self.run_of(call, leaf.is_condition, run);
                by_leaf
                    .entry(made.node)
                    .or_default()
                    .push((text, made.was == State::Running));
            }
        }
        let mut changed = Vec::new();
        for (node, runs) in by_leaf {
            let Some(leaf) = self.leaves.get_mut(&node) else {
                continue;
            };
            let is_known = |(text, was_running): &(String, bool)| match was_running {
                true => text == GOES_ON,
                false => *text == leaf.last_run,
            };
            if !runs.iter().all(is_known) {
                let texts = Vec::from_iter(runs.into_iter().map(|(text, _)| text));
                changed.push((leaf.selector.clone(), format!("[{}]", texts.join(", "))));
                leaf.last_run = texts.into_iter().next_back().unwrap_or_default();
            }
        }
        changed
    }

    fn run_of(&mut self, call: &Call, is_condition: bool, run: &Run) -> String {
        let (status, reason) = match &call.answer {
            Answer::Status(status) => (*status, None),
            Answer::Reason(text)
            | Answer::Stopped(text)
            | Answer::Fault(text, _)
            | Answer::Panic(text) => (Status::Failure, Some(&**text)),
        };
        let mut outputs = Vec::new();
        for effect in &call.effects {
            let Effect::Write(written) = effect else {
                continue;
            };
            if status == Status::Running && !run.reads(written) {
                continue;
            }
            let entry = Some((written.scope, written.name.clone()));
            let mut ports = run.ports[&call.node].iter();
            match ports.find(|it| it.direction != Direction::Input && it.entry == entry) {
                Some(port) => {
                    let value = worth_giving(written, run).into_iter();
                    value.for_each(|value| set(&mut outputs, &port.name, yaml(value)));
                }
                // The nearest that a scenario has to a script in a leaf file.
                None if run.reads(written) => self.add_write(written, run),
                None => {}
            }
        }
        let mut text = match (status, is_condition) {
            (Status::Running, _) if outputs.is_empty() => return GOES_ON.into(),
            (Status::Running, _) => {
                let outputs = map(&outputs);
                return format!(
                    "{{outcome: RUNNING, feedback: [{{after: 0, outputs: {outputs}}}]}}"
                );
            }
            (status, true) => format!("{{outcome: {}", status == Status::Success),
            (status, false) => format!("{{outcome: {status}, duration: 0"),
        };
        text.extend(reason.map(|reason| format!(", reason: {}", quoted(reason))));
        text.extend((!outputs.is_empty()).then(|| format!(", outputs: {}", map(&outputs))));
        text + "}"
    }

    /// Also gives the transitions.
    fn note_ends(&mut self, recorded: &[Change]) -> Vec<(usize, State)> {
        let mut transitions = Vec::new();
        for change in recorded {
            let node = NodeId(change.node().unwrap_or_default() as u32);
            match (change, self.leaves.get_mut(&node)) {
                (Change::Goal(goal), Some(leaf)) if goal.state.starts_with("wait") => {
                    leaf.waits_for_resource = goal.wait().is_some();
                }
                (Change::Status(change), leaf) => {
                    transitions.push((change.node, change.to));
                    let event = match change.to {
                        State::Success => "success",
                        State::Failure => "failure",
                        _ => "halted",
                    };
                    let has_run = leaf.is_some_and(|it| !it.is_condition && !it.waits_for_resource);
                    if has_run && change.from == State::Running && !change.skipped {
                        self.ends.push((node, event));
                    }
                }
                _ => {}
            }
        }
        transitions
    }

    /// The scenario after its `head`, and what is wrong with it if it does not give the run again.
    pub fn scenario(
        &self,
        head: &str,
        ending: Option<&Ending>,
        (project, id): (&Project, &str),
        registry: &Registry,
    ) -> (String, Option<Diagnostics>) {
        let try_it = |has_every_tick| {
            let text = head.to_owned() + &self.text(has_every_tick, ending, registry);
            let problems = unmet(&text, project, id, registry).unwrap_or_else(Some);
            (text, problems)
        };
        // Ticks that only repeat matter if something counts them.
        match try_it(false) {
            sparse @ (_, None) => sparse,
            sparse => Some(try_it(true))
                .filter(|it| it.1.is_none())
                .unwrap_or(sparse),
        }
    }

    fn text(&self, has_every_tick: bool, ending: Option<&Ending>, registry: &Registry) -> String {
        let end = self.steps.last().map_or(0, |last| last.time.as_secs()) + 1;
        let mut text = format!("tick_at_changes: true\ntime_limit: {end}\n");
        // Writing to a string cannot fail.
        let _ = writeln!(text, "blackboard: {}", self.blackboard);
        text += if self.leaves.is_empty() {
            ""
        } else {
            "leaves:\n"
        };
        for leaf in self.leaves.values() {
            let run = if leaf.is_condition { "true" } else { "SUCCESS" };
            let _ = writeln!(text, "  {}: {run}", quoted(&leaf.selector));
        }
        text += "changes:\n";
        for (step, number) in self.steps.iter().zip(1..) {
            if has_every_tick || !step.is_repeat || number == self.steps.len() {
                let _ = writeln!(
                    text,
                    "  - {{at: {}{}}}",
                    step.time.as_secs_f64(),
                    step.fields
                );
            }
        }
        let verdict = match ending {
            None => "RUNNING",
            Some(Ending::Succeeded) => "SUCCESS",
            Some(Ending::Failed(_)) => "FAILURE",
            Some(Ending::Skipped) => "SKIPPED",
            Some(Ending::Faulted(_)) => "ERROR",
            Some(Ending::Halted) => "HALTED",
        };
        let _ = writeln!(text, "expect:\n  verdict: {verdict}");
        let mut title = "  order:\n";
        for (node, event) in &self.ends {
            let view = self.outline.node(*node);
            let known = registry.get(view.type_id(), Format::Four);
            // A guard has events only when its answer changes.
            if !known.is_some_and(|it| it.manifest.guard.applies_to(view.element())) {
                let (title, leaf) = (take(&mut title), quoted(&self.leaves[node].selector));
                let _ = writeln!(text, "{title}    - {{leaf: {leaf}, event: {event}}}");
            }
        }
        text
    }
}

/// The error is a refusal.
fn unmet(
    text: &str,
    project: &Project,
    id: &str,
    registry: &Registry,
) -> Result<Option<Diagnostics>, Diagnostics> {
    let scenario = Scenario::parse(Source::new("the scenario", text)?)?;
    let simulation = Simulation::new(&scenario, project, registry.clone(), Some(id))?;
    let report = simulation.run(Vec::new(), &AtomicBool::new(false));
    Ok(report.unmet().filter(|it| it.has_errors()).cloned())
}

fn worth_giving<'a>(written: &'a Written, run: &Run) -> Option<&'a Value> {
    let value = written
        .value
        .as_ref()
        .filter(|it| !matches!(it, Value::Opaque(_)));
    value.filter(|value| run.reads(written) || size_up_to(value, SMALL) <= SMALL)
}

fn set(entries: &mut Vec<(String, String)>, name: &str, text: String) {
    entries.retain(|(known, _)| known != name);
    entries.push((name.into(), text));
}

fn map(entries: &[(String, String)]) -> String {
    let entries = entries
        .iter()
        .map(|(name, text)| format!("{}: {text}", quoted(name)));
    format!("{{{}}}", Vec::from_iter(entries).join(", "))
}

/// JSON is YAML too, except that it leaves some control characters as they are.
fn quoted(text: &str) -> String {
    let mut quoted = String::new();
    for character in json!(text).to_string().chars() {
        match character.is_control() {
            true => quoted += &format!("\\u{:04x}", u32::from(character)),
            false => quoted.push(character),
        }
    }
    quoted
}

fn yaml(value: &Value) -> String {
    match value {
        Value::Text(text) => quoted(text),
        Value::Real(real) if real.is_nan() => ".nan".into(),
        Value::Real(real) if real.is_infinite() => {
            if *real < 0.0 { "-.inf" } else { ".inf" }.into()
        }
        Value::Record(record) => {
            let type_name = Some(record.type_name()).filter(|name| !name.is_empty());
            let mut fields = Vec::from_iter(type_name.map(|it| ("__type".into(), quoted(it))));
            fields.extend(
                record
                    .stored_fields()
                    .map(|(name, it)| (name.into(), yaml(it))),
            );
            map(&fields)
        }
        other => match other.items() {
            Some(items) => format!(
                "[{}]",
                Vec::from_iter(items.iter().map(|it| yaml(&it))).join(", ")
            ),
            None => other.to_string(),
        },
    }
}
