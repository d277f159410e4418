//! Scripts about a run, such as `running('drive') && estop`, which are tested after every tick.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{
    Scenario,
    journal::Entry,
    scenario::Step,
    select::Leaves,
    servers::{Progress, Servers},
    substitutions::Substitutions,
    world::WorldState,
};
use crate::{
    engine::{Event, Kind, NodeId, State, Tree},
    runtime::{Moment, Observer, lock},
    script::{Dialect, Environment, Script, Variable},
    source::{
        Diagnostic, Diagnostics, did_you_mean,
        yaml::{Mistake, Spanned},
    },
    value::Value,
};

const QUERIES: [(&str, Query); 5] = [
    ("running", Query::Running),
    ("active", Query::Active),
    ("started", Query::Started),
    ("succeeded", Query::Succeeded),
    ("failed", Query::Failed),
];

const QUERY_NAMES: [&str; 5] = [
    QUERIES[0].0,
    QUERIES[1].0,
    QUERIES[2].0,
    QUERIES[3].0,
    QUERIES[4].0,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Query {
    Running,
    Active,
    Started,
    Succeeded,
    Failed,
}

/// A name in a rule.
pub(crate) struct Term {
    pub name: String,
    /// With the leaves that it picks, in order. Without it, the name is a key of the main tree.
    pub query: Option<(Query, Vec<NodeId>)>,
}

pub(crate) struct Rules {
    scripts: Vec<Script>,
    /// By [`Variable`].
    pub terms: Vec<Term>,
    /// By node: whether its starts are in the journal. A leaf that waits for its turn is RUNNING,
    /// and has not started.
    is_journaled: Vec<bool>,
}

/// For each term, whether it has come true in the run so far.
pub(crate) type History = Vec<bool>;

/// Collects the changes of state in a tick.
#[derive(Clone, Default)]
pub(crate) struct Transitions(Arc<Mutex<Vec<(NodeId, State)>>>);

impl Transitions {
    /// In order. That to IDLE is a halt.
    pub fn take(&self) -> Vec<(NodeId, State)> {
        lock(&self.0).drain(..).collect()
    }
}

impl Observer for Transitions {
    fn ticked(&mut self, moment: &Moment) {
        lock(&self.0).extend(moment.events.iter().filter_map(|event| match event {
            Event::Transition { node, from, to, .. }
                if *to != State::Idle || *from == State::Running =>
            {
                Some((*node, *to))
            }
            _ => None,
        }));
    }
}

impl Rules {
    /// A rule that has a problem is left out.
    pub fn new<'a>(
        texts: impl Iterator<Item = &'a Spanned<String>>,
        scenario: &Scenario,
        tree: &Tree,
        substitutions: &Substitutions,
        problems: &mut Diagnostics,
    ) -> Self {
        let (leaves, nodes) = (Leaves::of(tree.outline()), tree.outline().iter());
        let is_journaled =
            nodes.map(|it| substitutions.replaces(it.id) && it.kind() == Kind::Action);
        let mut rules = Self {
            scripts: Vec::new(),
            terms: Vec::new(),
            is_journaled: is_journaled.collect(),
        };
        for text in texts {
            match rules.parse(text, scenario, tree, &leaves) {
                Ok(script) => rules.scripts.push(script),
                Err(problem) => problems.push(problem),
            }
        }
        rules
    }

    fn parse(
        &mut self,
        text: &Spanned<String>,
        scenario: &Scenario,
        tree: &Tree,
        leaves: &Leaves,
    ) -> Result<Script, Diagnostic> {
        let mut mistake = None;
        let parsed = Script::parse(
            &text.value,
            Dialect::WithQueries(&QUERY_NAMES),
            &mut |name| {
                let known = self.terms.iter().position(|term| term.name == name);
                if known.is_none() && mistake.is_none() {
                    match term(name, tree, leaves) {
                        Ok(term) => self.terms.push(term),
                        Err(found) => mistake = Some(found),
                    }
                }
                Variable(known.unwrap_or(self.terms.len().saturating_sub(1)) as u32)
            },
        );
        let script = parsed.map_err(|error| scenario.problem(text, error.message, error.help))?;
        match mistake {
            Some(Mistake { message, help }) => Err(scenario.problem(text, message, help)),
            None if script.writes().next().is_some() || script.tests_an_assignment() => {
                Err(scenario.problem(text, "a rule cannot assign", "compare with `==`"))
            }
            None => Ok(script),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.scripts.is_empty()
    }

    pub fn script(&self, rule: usize) -> &Script {
        &self.scripts[rule]
    }

    pub fn blank_history(&self) -> History {
        vec![false; self.terms.len()]
    }

    /// What the leaves did in a tick, from its part of the journal and its transitions.
    pub fn facts(
        &self,
        entries: &[Entry],
        transitions: &[(NodeId, State)],
    ) -> Vec<(NodeId, Query)> {
        let starts = entries
            .iter()
            .filter_map(Entry::step)
            .filter(|(_, step)| *step == Step::Start);
        let mut facts: Vec<_> = starts.map(|(leaf, _)| (leaf, Query::Started)).collect();
        for &(node, to) in transitions.iter().filter(|(_, to)| *to != State::Idle) {
            facts.extend((!self.is_journaled[node.index()]).then_some((node, Query::Started)));
            facts.extend((to == State::Success).then_some((node, Query::Succeeded)));
            facts.extend((to == State::Failure).then_some((node, Query::Failed)));
        }
        facts
    }

    pub fn note(&self, history: &mut History, facts: &[(NodeId, Query)]) {
        for (term, has_happened) in self.terms.iter().zip(history) {
            *has_happened |= term.query.as_ref().is_some_and(|(query, leaves)| {
                let mut facts = facts.iter();
                facts.any(|(leaf, fact)| fact == query && leaves.binary_search(leaf).is_ok())
            });
        }
    }

    /// Whether each rule is true now. One that depends on a key without a value is not.
    pub fn test(
        &self,
        tree: &Tree,
        servers: &Servers,
        history: &History,
        time: f64,
    ) -> Vec<Result<bool, String>> {
        let states = tree.states();
        let is_running = |leaf: &NodeId| states[leaf.index()] == State::Running;
        let is_active = |leaf: &NodeId| {
            let mut goals = servers
                .goals()
                .filter(|(_, sender, _)| sender == leaf)
                .peekable();
            match goals.peek() {
                Some(_) => goals.any(|(.., progress)| progress != Progress::Unsent),
                None => is_running(leaf) && !tree.resources().is_waiting(*leaf),
            }
        };
        let values = self.terms.iter().zip(history).map(|(term, has_happened)| {
            Some(Value::Bool(match &term.query {
                None => return tree.get(&term.name).cloned(),
                Some((Query::Running, leaves)) => leaves.iter().any(is_running),
                Some((Query::Active, leaves)) => leaves.iter().any(is_active),
                Some(_) => *has_happened,
            }))
        });
        let mut now = Now {
            terms: &self.terms,
            values: values.collect(),
            time,
        };
        let test = |script: &Script| match script.test(&mut now) {
            Err(_) if script.reads().any(|read| now.value(read).is_none()) => {
                Ok(script.test_partly(&mut now) == Some(true))
            }
            outcome => outcome,
        };
        self.scripts.iter().map(test).collect()
    }
}

/// Tests a scenario's rules as its run goes on.
pub(super) struct RuleWatch {
    rules: Rules,
    transitions: Transitions,
    history: History,
    entries_seen: usize,
    /// By rule.
    pub broken: Vec<Option<(Duration, Option<String>)>>,
}

impl RuleWatch {
    pub fn new(rules: Rules, transitions: Transitions) -> Self {
        Self {
            history: rules.blank_history(),
            rules,
            transitions,
            entries_seen: 0,
            broken: Vec::new(),
        }
    }

    pub fn after_tick(&mut self, tree: &Tree, world: &WorldState, now: Duration) {
        if self.rules.is_empty() {
            return;
        }
        let entries = &world.journal.entries;
        let new = &entries[std::mem::replace(&mut self.entries_seen, entries.len())..];
        let facts = self.rules.facts(new, &self.transitions.take());
        self.rules.note(&mut self.history, &facts);
        let truths = self
            .rules
            .test(tree, &world.servers, &self.history, now.as_secs_f64());
        for (rule, truth) in truths
            .into_iter()
            .enumerate()
            .filter(|(_, it)| *it != Ok(false))
        {
            self.broken.resize(self.broken.len().max(rule + 1), None);
            self.broken[rule].get_or_insert((now, truth.err()));
        }
    }
}

fn term(name: &str, tree: &Tree, leaves: &Leaves) -> Result<Term, Mistake> {
    let query = QUERIES.iter().find_map(|(word, query)| {
        let selector = name.strip_prefix(word)?.strip_prefix("('")?;
        Some((*query, selector.strip_suffix("')")?))
    });
    let (name, keys) = (name.to_owned(), || tree.entries().map(|(key, _)| key));
    let Some((query, selector)) = query else {
        let key = name.trim_start_matches('@');
        return match keys().any(|known| known == key) {
            true => Ok(Term { name, query: None }),
            false => Err(Mistake {
                message: format!("the main tree never mentions a key `{key}`"),
                help: did_you_mean(key, keys().collect::<Vec<_>>()),
            }),
        };
    };
    let picked: Vec<_> = leaves
        .select(selector)
        .iter()
        .map(|(leaf, _)| leaf.id)
        .collect();
    if picked.is_empty() {
        let message = format!("the tree has no leaf `{selector}`");
        return Err(Mistake {
            message,
            help: leaves.suggest(selector),
        });
    }
    Ok(Term {
        name,
        query: Some((query, picked)),
    })
}

/// The terms' values after one tick. Rules cannot assign.
struct Now<'a> {
    terms: &'a [Term],
    values: Vec<Option<Value>>,
    time: f64,
}

impl Environment for Now<'_> {
    fn value(&self, variable: Variable) -> Option<&Value> {
        self.values[variable.0 as usize].as_ref()
    }

    fn exists(&self, variable: Variable) -> bool {
        self.value(variable).is_some()
    }

    fn name(&self, variable: Variable) -> &str {
        &self.terms[variable.0 as usize].name
    }

    fn enum_value(&self, _: &str) -> Option<f64> {
        None
    }

    fn now(&self) -> f64 {
        self.time
    }

    fn create(&mut self, _: Variable) {}

    fn assign(&mut self, _: Variable, _: Value, _: Option<Variable>) -> Result<(), String> {
        Err("a rule cannot assign".into())
    }

    fn replace_number(&mut self, _: Variable, _: f64) -> bool {
        false
    }
}
