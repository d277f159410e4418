//! Decides which leaves a scenario plays, and builds the tree with them in place.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use foldhash::{HashMap, HashSet};

use super::{
    Scenario,
    actor::{Actor, Part, Role},
    journal::SharedJournal,
    outputs,
    scenario::{Run, Runs},
    select::{Leaves, is_leaf},
};
use crate::{
    engine::{Faulty, Kind, Manifest, NodeId, NodeType, NodeView, Origin, Outline, Port, Registry},
    load::{Meaning, Project, meaning},
    runtime::lock,
    source::{
        Diagnostics,
        yaml::{Entries, Spanned},
    },
};

/// Adds a type for each unknown leaf that the scenario names. It takes any port.
pub fn declare_unknown_leaves(scenario: &Scenario, project: &Project, registry: &mut Registry) {
    let mut is_condition: HashMap<&str, bool> = HashMap::default();
    for (selector, runs) in scenario.leaf_maps().flat_map(|leaves| &leaves.0) {
        let word = selector.value.rsplit('/').next().unwrap_or_default();
        *is_condition.entry(word).or_default() |= runs.0.iter().any(|run| run.outcome.is_truth);
    }
    let mut kinds = BTreeMap::new();
    for tree in &project.trees {
        for element in project.element_of(tree).descendants() {
            let format = project.format_of(tree);
            if let Meaning::Unknown(id) = meaning(element, format, project, registry)
                && element.children().next().is_none()
                && project.find(id).is_none()
                && let Some(&is_condition) = [element.get("name"), Some(id)]
                    .into_iter()
                    .find_map(|word| is_condition.get(word?))
            {
                let kind = kinds.entry(id.to_owned()).or_insert(Kind::Action);
                if is_condition || element.name() == Kind::Condition.name() {
                    *kind = Kind::Condition;
                }
            }
        }
    }
    for (id, kind) in kinds {
        let manifest = Manifest::new(id, kind, vec![Port::any()]);
        registry.add(NodeType::new(manifest, |_| Ok(Box::new(Faulty(String::new())))).external());
    }
}

/// The leaves that a scenario plays.
pub struct Cast {
    members: HashMap<NodeId, Member>,
    /// Who takes up which part: at the start, and then at each change.
    handovers: Vec<Vec<(NodeId, Arc<Part>)>>,
}

#[derive(Clone)]
struct Member {
    role: Role,
    may_run: bool,
}

impl Cast {
    pub fn new(scenario: &Scenario, outline: &Outline, problems: &mut Diagnostics) -> Self {
        let leaves = Leaves::of(outline);
        let handovers: Vec<_> = scenario
            .leaf_maps()
            .map(|named| assign(scenario, named, &leaves, problems))
            .collect();
        let member = |leaf: NodeView| Member {
            role: Arc::new(Mutex::default()),
            may_run: leaf.manifest().is_asynchronous,
        };
        let cannot_run = |leaf: &NodeView| {
            let manifest = leaf.manifest();
            is_leaf(*leaf) && (manifest.is_external || manifest.origin == Origin::Declared)
        };
        let unscripted = outline.iter().filter(cannot_run);
        let mut members: HashMap<_, _> = unscripted.map(|leaf| (leaf.id, member(leaf))).collect();
        for (leaf, part) in handovers.iter().flatten() {
            let entry = members.entry(*leaf);
            entry.or_insert_with(|| member(outline.node(*leaf))).may_run |= part.takes_time;
        }
        let cast = Self { members, handovers };
        cast.hand_over(0);
        cast
    }

    pub fn plays(&self, node: NodeId) -> bool {
        self.members.contains_key(&node)
    }

    /// Gives out the parts of the scenario's nth map of leaves.
    pub fn hand_over(&self, nth: usize) {
        for (leaf, part) in &self.handovers[nth] {
            *lock(&self.members[leaf].role) = part.clone();
        }
    }

    /// Makes `registry` build actors for the members. Their ports are still checked as before.
    pub fn enter(&self, scenario: &Scenario, journal: &SharedJournal, registry: &mut Registry) {
        let (members, period) = (Arc::new(self.members.clone()), scenario.period());
        let types: Vec<_> = registry.types().into_iter().cloned().collect();
        for NodeType { manifest, factory } in types {
            let (members, journal) = (members.clone(), journal.clone());
            registry.add(NodeType {
                manifest,
                factory: Arc::new(move |build| {
                    let real = factory(build)?;
                    Ok(members.get(&build.node).map_or(real, |member| {
                        let role = member.role.clone();
                        Actor::behavior(build, role, member.may_run, period, journal.clone())
                    }))
                }),
            });
        }
    }
}

/// Where several names pick one leaf, the narrowest wins.
fn assign(
    scenario: &Scenario,
    named: &Entries<Runs>,
    leaves: &Leaves,
    problems: &mut Diagnostics,
) -> Vec<(NodeId, Arc<Part>)> {
    let mut picks = Vec::new();
    for (selector, runs) in &named.0 {
        if problems.is_full() {
            break;
        }
        let picked = leaves.select(&selector.value);
        if picked.is_empty() {
            let message = format!("the tree has no leaf `{}`", selector.value);
            problems.push(scenario.problem(selector, message, leaves.suggest(&selector.value)));
            continue;
        }
        let mut seen = HashSet::default();
        let written_once: Vec<_> = picked
            .iter()
            .map(|(leaf, _)| *leaf)
            .filter(|leaf| seen.insert((leaf.info().document, leaf.info().element)))
            .collect();
        for run in runs.0.iter() {
            check(scenario, selector, run, &written_once, problems);
        }
        let part = Part::new(runs);
        let picked = picked.into_iter();
        picks.extend(picked.map(|(leaf, precision)| (precision, leaf.id, part.clone())));
    }
    picks.sort_by_key(|(precision, ..)| *precision);
    let picks = picks.into_iter();
    picks.map(|(_, leaf, part)| (leaf, part)).collect()
}

fn check(
    scenario: &Scenario,
    selector: &Spanned<String>,
    run: &Run,
    leaves: &[NodeView],
    problems: &mut Diagnostics,
) {
    for output in run.all_outputs() {
        problems.extend(outputs::check(scenario, output, leaves).err());
    }
    let is_condition = |leaf: &NodeView| leaf.manifest().kind == Kind::Condition;
    if run.takes_time() && leaves.iter().any(is_condition) {
        let message = format!("`{}` is a condition, so it answers at once", selector.value);
        let help = "leave out `duration` and RUNNING; to change its answer later, use `changes`";
        problems.push(scenario.problem(selector, message, help));
    }
    let duration = run.duration.as_ref().map(|duration| duration.value.0);
    if let Some(last) = run.feedback.last()
        && run.outcome.status.is_done()
        && last.after.value.0 > duration.unwrap_or_default()
    {
        let message = "the run has ended by this time";
        problems.push(scenario.problem(&last.after, message, "give it a longer `duration`"));
    }
}
