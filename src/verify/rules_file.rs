//! A rules file: what may happen around a tree, and what must hold all the same.

use std::{path::Path, sync::Arc};

use serde::Deserialize;

use crate::{
    engine::Status,
    sim::{
        Inputs, REASON_PORT,
        scenario::{Count, GoalEnding, Keys, Outcome, Run, Runs, Scenario},
        with_inputs,
    },
    source::{
        Diagnostic, Source,
        yaml::{self, Entries, Spanned},
    },
    value::{Record, Value},
};

const VERSION: u64 = 1;
/// Of one leaf: its outcomes, times the values of each of its outputs.
const MOST_ENDINGS: usize = 1024;

pub(crate) struct RulesFile {
    pub source: Arc<Source>,
    pub(super) keys: RuleKeys,
}

with_inputs! {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    pub(crate) struct RuleKeys {
        version: Option<Spanned<Count>>,
        pub(super) blackboard: Entries<Value>,
        pub(super) any_time: Entries<Vec<Value>>,
        pub(super) leaves: Entries<Option<LeafAssumptions>>,
        pub(super) never: Vec<Spanned<String>>,
        pub(super) possible: Vec<Spanned<String>>,
        pub(super) always_ends: Option<Spanned<bool>>,
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct LeafAssumptions {
    outcomes: Option<Vec<Outcome>>,
    outputs: Entries<Vec<Value>>,
    /// What a ROS leaf may receive, for its own mapping to make sense of.
    message: Vec<Spanned<Value>>,
    response: Vec<Spanned<Value>>,
    result: Vec<Spanned<Value>>,
    /// Whether an action can also end in the tick that starts it.
    pub may_end_at_once: bool,
}

impl RulesFile {
    /// Also gives what it says to load.
    pub fn read(path: &Path) -> Result<(Self, Inputs), Diagnostic> {
        let file = Self::parse(Source::read(path)?)?;
        let inputs = Inputs::from(&file.keys).beside(path);
        Ok((file, inputs))
    }

    pub fn parse(source: Arc<Source>) -> Result<Self, Diagnostic> {
        let keys = yaml::parse::<Option<RuleKeys>>(&source)?.unwrap_or_default();
        let file = Self { source, keys };
        let keys = &file.keys;
        if let Some(version) = keys.version.as_ref().filter(|it| it.value.0 != VERSION) {
            let message = format!("there is no version {} of rules files", version.value.0);
            return Err(file.problem(
                version,
                message,
                format!("this btx reads version {VERSION}"),
            ));
        }
        if let Some((key, _)) = keys.any_time.0.iter().find(|(_, values)| values.is_empty()) {
            return Err(file.problem(
                key,
                "this key has no values".into(),
                "list at least one".into(),
            ));
        }
        if keys.never.is_empty() && keys.possible.is_empty() && !file.asks_to_end() {
            let problem = Diagnostic::error("bad-rules", "there is no rule to prove");
            let problem = problem.help("add `never:`, `possible:` or `always_ends: true`");
            return Err(problem.at(file.source.locate(0..0)));
        }
        Ok(file)
    }

    pub(super) fn asks_to_end(&self) -> bool {
        self.keys.always_ends.as_ref().is_some_and(|it| it.value)
    }

    pub(super) fn assumed_leaves(
        &self,
    ) -> impl Iterator<Item = (&Spanned<String>, &LeafAssumptions)> {
        let leaves = self.keys.leaves.0.iter();
        leaves.filter_map(|(selector, assumed)| Some((selector, assumed.as_ref()?)))
    }

    /// A scenario whose runs are the ways in which each leaf can end. The leaves that `also_free`
    /// picks can end either way.
    pub(super) fn as_scenario(&self, also_free: &[String]) -> Result<Scenario, Diagnostic> {
        let usual = LeafAssumptions::default();
        let mut leaves = Vec::new();
        for (selector, assumed) in &self.keys.leaves.0 {
            let runs = assumed.as_ref().unwrap_or(&usual).endings();
            let runs = runs.ok_or_else(|| {
                let message = format!("a leaf must have from 1 to {MOST_ENDINGS} ways to end");
                self.problem(
                    selector,
                    message,
                    "each outcome counts with each value of each output".into(),
                )
            })?;
            leaves.push((selector.clone(), runs));
        }
        let free = also_free.iter().map(|it| yaml::unplaced(it.clone()));
        leaves.extend(free.zip(std::iter::repeat(Runs::either())));
        let mut keys = Keys::default();
        (keys.blackboard.0, keys.leaves.0) = (self.keys.blackboard.0.clone(), leaves);
        Ok(Scenario::of(self.source.clone(), keys))
    }

    fn problem<T>(&self, place: &Spanned<T>, message: String, help: String) -> Diagnostic {
        let problem = Diagnostic::error("bad-rules", message).help(help);
        problem.at(yaml::locate(&self.source, place))
    }
}

impl LeafAssumptions {
    fn has_messages(&self) -> bool {
        [&self.message, &self.response, &self.result]
            .iter()
            .any(|it| !it.is_empty())
    }

    /// None if there is none, or there are too many.
    fn endings(&self) -> Option<Runs> {
        let mut runs = match &self.outcomes {
            Some(outcomes) => outcomes.iter().map(|&it| Run::ending_in(it)).collect(),
            None => Runs::either().0.to_vec(),
        };
        for (port, values) in &self.outputs.0 {
            // A SUCCESS empties the reason, whichever are listed.
            let clears =
                |run: &&Run| port.value == REASON_PORT && run.outcome.status == Status::Success;
            let clearing = Vec::from_iter(runs.iter().filter(clears).cloned());
            runs = each_with(&runs, values, |run, value| {
                run.outputs.0.push((port.clone(), value))
            })?;
            runs.extend(clearing);
        }
        type Give = fn(&mut Run, Spanned<Value>);
        let messages: [(_, Give); 3] = [
            (&self.message, |run, it| run.message = Some(it)),
            (&self.response, |run, it| run.response = Some(it)),
            (&self.result, |run, it| run.result = Some(it)),
        ];
        for (values, give) in messages.into_iter().filter(|(it, _)| !it.is_empty()) {
            runs = each_with(&runs, values, give)?;
        }
        let (failures, cancels) = (self.other_failures(&runs), self.own_cancels(&runs));
        (!runs.is_empty()).then(|| Runs([runs, failures, cancels].concat().into()))
    }

    /// A goal that is rejected or lost brings no result. A mapping tells all such endings apart.
    fn other_failures(&self, listed: &[Run]) -> Vec<Run> {
        let mut failures = listed
            .iter()
            .filter(|it| it.outcome.status == Status::Failure);
        let Some(first) = failures.clone().next() else {
            return Vec::new();
        };
        let mut bare = Run::ending_in(first.outcome);
        bare.maps = self.has_messages();
        if self.result.is_empty() {
            return Vec::from_iter(failures.any(gives_values).then_some(bare));
        }
        let canceled = failures.map(|it| it.by(GoalEnding::Cancel));
        let unanswered = [GoalEnding::Reject, GoalEnding::Timeout].map(|it| bare.by(it));
        canceled.chain(unanswered).collect()
    }

    /// A goal that a Cancel leaf stops is a SUCCESS, and as a rule its result is empty.
    fn own_cancels(&self, listed: &[Run]) -> Vec<Run> {
        let succeeds = listed.iter().any(|it| it.outcome.status == Status::Success);
        let mut bare = Run::default();
        bare.maps = self.has_messages();
        let mut runs = Vec::new();
        if let Some(first) = listed.first().filter(|it| gives_values(it)) {
            let mut empty = first.clone();
            let outputs = empty.outputs.0.iter_mut().map(|(_, value)| value);
            for value in outputs.chain(empty.result.iter_mut().map(|it| &mut it.value)) {
                *value = emptied(value);
            }
            runs.extend([bare.clone(), empty]);
        }
        if bare.maps || !succeeds {
            let first = listed.first().map(|it| it.outcome.status);
            runs.extend(
                listed
                    .iter()
                    .filter(|it| Some(it.outcome.status) == first)
                    .cloned(),
            );
        }
        runs.iter_mut().for_each(|run| run.outcome = bare.outcome);
        runs.iter().map(|it| it.by(GoalEnding::OwnCancel)).collect()
    }
}

fn gives_values(run: &Run) -> bool {
    !run.outputs.0.is_empty() || run.is_mapped()
}

/// What a message has in its place when nothing is set.
fn emptied(value: &Value) -> Value {
    match value {
        Value::Bool(_) => Value::Bool(false),
        Value::Int(_) | Value::UInt(_) => Value::Int(0),
        Value::Real(_) => Value::Real(0.0),
        Value::Text(_) => "".into(),
        Value::Record(record) => {
            let fields = record.iter().map(|(name, it)| (name, emptied(it)));
            Record::from_fields("", fields).into()
        }
        _ => Value::List(Arc::new([])),
    }
}

fn each_with<T: Clone>(runs: &[Run], values: &[T], give: impl Fn(&mut Run, T)) -> Option<Vec<Run>> {
    let pairs = runs
        .iter()
        .flat_map(|run| values.iter().map(move |it| (run.clone(), it.clone())));
    let runs = pairs.map(|(mut run, value)| {
        give(&mut run, value);
        run
    });
    let runs: Vec<_> = runs.take(MOST_ENDINGS + 1).collect();
    (runs.len() <= MOST_ENDINGS).then_some(runs)
}
