//! Builds a tree with a scenario's leaves in place, and refuses a scenario that does not fit it.

use std::sync::atomic::AtomicBool;

use super::{
    Report, Scenario,
    driver::{Driver, set},
    expect::{Expectations, key_ends},
    rules::{RuleWatch, Rules, Transitions},
    select::Leaves,
    stub,
    substitutions::{self, Substitutions},
    world::ScriptedWorld,
};
use crate::{
    engine::{NodeId, Outline, Registry, Tree},
    load::Project,
    runtime::{FirstTick, Observer, RunLoop, VirtualClock},
    sort::distinct,
    source::{Diagnostics, did_you_mean, yaml::Spanned},
};

/// A tree with a scenario's leaves in place, ready to run.
pub(crate) struct Simulation<'a> {
    scenario: &'a Scenario,
    tree: Tree,
    substitutions: Substitutions,
    expectations: Expectations<'a>,
    rules: Rules,
    /// For each change, the leaves whose cancelled goals it ends.
    canceled: Vec<Vec<NodeId>>,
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
        let (world, mut problems) = (ScriptedWorld::new(), Diagnostics::default());
        stub::register(scenario, &world, &mut registry, &mut problems);
        substitutions::declare_unknown_leaves(scenario, project, &mut registry);
        // Names pick leaves by their place, which only a built tree shows.
        let draft = project.build(&registry, tree_id)?;
        let substitutions = Substitutions::new(scenario, draft.outline(), &world, &mut problems);
        let expectations =
            Expectations::new(scenario, draft.outline(), &substitutions, &mut problems);
        check_keys(
            scenario,
            &draft,
            keys_that_must_exist(scenario, &draft),
            &mut problems,
        );
        let never = scenario.keys.expect.iter().flat_map(|expect| &expect.never);
        let rules = Rules::new(never, scenario, &draft, &substitutions, &mut problems);
        let canceled = canceled_leaves(scenario, draft.outline(), &mut problems);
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
            rules,
            canceled,
            world,
        })
    }

    /// For a proof, which runs them itself.
    pub fn into_parts(self) -> (&'a Scenario, Tree, Substitutions, ScriptedWorld) {
        (self.scenario, self.tree, self.substitutions, self.world)
    }

    /// What the loader warned about.
    pub fn warnings(&self) -> &Diagnostics {
        self.tree.warnings()
    }

    /// Runs to the end, to a limit, or until `interrupted` is set.
    pub fn run(mut self, observers: Vec<Box<dyn Observer>>, interrupted: &AtomicBool) -> Report {
        let scenario = self.scenario;
        set(&mut self.tree, &scenario.keys.blackboard, &self.world);

        let mut run_loop = RunLoop::new(VirtualClock::new(scenario.period()), self.world.clone());
        observers
            .into_iter()
            .for_each(|it| run_loop.add_observer(it));
        let transitions = Transitions::default();
        if !self.rules.is_empty() {
            run_loop.add_observer(Box::new(transitions.clone()));
        }
        let outline = self.tree.outline().clone();
        run_loop.start(self.tree, FirstTick::AtOnce);
        let watch = RuleWatch::new(self.rules, transitions);
        let mut driver = Driver::new(scenario, self.substitutions, self.canceled, watch, run_loop);
        let cut_short = driver.play(interrupted);
        let mut report = driver.finish(outline, cut_short);
        report.judgement = self.expectations.judge(&report);
        let missing_fields = std::mem::take(&mut self.world.lock().journal.missing_fields);
        missing_fields
            .into_values()
            .for_each(|it| report.add_problem(it));
        report
    }
}

fn canceled_leaves(
    scenario: &Scenario,
    outline: &Outline,
    problems: &mut Diagnostics,
) -> Vec<Vec<NodeId>> {
    let leaves = Leaves::of(outline);
    let mut pick = |selector: &Spanned<String>| {
        let picked = leaves.select(&selector.value);
        if picked.is_empty() && !problems.is_full() {
            let message = format!("the tree has no leaf `{}`", selector.value);
            problems.push(scenario.problem(selector, message, leaves.suggest(&selector.value)));
        }
        picked.into_iter().map(|(leaf, _)| leaf.id)
    };
    let changes = scenario.changes().iter();
    changes
        .map(|change| change.canceled.iter().flat_map(&mut pick).collect())
        .collect()
}

fn keys_that_must_exist<'a>(
    scenario: &'a Scenario,
    tree: &Tree,
) -> impl Iterator<Item = &'a Spanned<String>> + use<'a> {
    let known = keys_of(tree);
    let later = scenario.changes().iter().map(|change| &change.blackboard);
    let is_known = |key: &str| is_among(&known, key);
    let written = later
        .chain([&scenario.keys.blackboard])
        .flat_map(|values| &values.0)
        .map(|(key, _)| key);
    // A misspelt key has no value either, so such an expectation could never fail.
    let expected = scenario
        .keys
        .expect
        .iter()
        .flat_map(|all| &all.blackboard.0);
    let unset = expected.filter_map(|(key, value)| value.is_none().then_some(key));
    let unset = unset.filter(|key| !key_ends(&key.value).any(|end| is_known(&key.value[..end])));
    written.chain(unset).collect::<Vec<_>>().into_iter()
}

/// Refuses those of `keys` that the main tree never mentions.
pub(crate) fn check_keys<'a>(
    scenario: &Scenario,
    tree: &Tree,
    keys: impl Iterator<Item = &'a Spanned<String>>,
    problems: &mut Diagnostics,
) {
    let known = keys_of(tree);
    for key in keys.filter(|key| !is_among(&known, &key.value)) {
        if problems.is_full() {
            break;
        }
        let message = format!("the main tree never mentions a key `{}`", key.value);
        problems.push(scenario.problem(key, message, did_you_mean(&key.value, &known)));
    }
}

/// `known` is from [`keys_of`].
fn is_among(known: &[&str], key: &str) -> bool {
    known.binary_search(&key.trim_start_matches('@')).is_ok()
}

fn keys_of(tree: &Tree) -> Vec<&str> {
    distinct(tree.entries().map(|(key, _)| key).collect())
}
