//! Decides which leaves a scenario scripts, and builds the tree with them in place.

use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{
    Scenario,
    choices::{EITHER, UNNAMED},
    latitude::Profile,
    logged::Logged,
    outputs, real_side,
    scenario::{Run, Runs},
    scripted_leaf::ScriptedLeaf,
    scripts::Scripts,
    select::{Leaves, is_leaf, numbered},
    unscripted::Unscripted,
    world::ScriptedWorld,
};
use crate::{
    engine::{
        Behavior, Build, Faulty, Kind, Manifest, NodeId, NodeType, NodeView, Origin, Outline, Port,
        Registry, Status,
    },
    load::{Meaning, Project, meaning},
    ros::leaves::LeafKind,
    runtime::lock,
    sort::sort_by_key,
    source::{
        Diagnostic, Diagnostics,
        yaml::{Entries, Spanned},
    },
};

/// Adds a type for each unknown leaf that the scenario names. It takes any port.
pub fn declare_unknown_leaves(scenario: &Scenario, project: &Project, registry: &mut Registry) {
    let mut is_condition: HashMap<&str, bool> = HashMap::default();
    for (selector, runs) in scenario.leaf_maps().flat_map(|leaves| &leaves.0) {
        let selector = numbered(&selector.value).map_or(&*selector.value, |(rest, _)| rest);
        let word = selector.rsplit('/').next().unwrap_or_default();
        *is_condition.entry(word).or_default() |= runs.0.iter().any(|run| run.outcome.is_truth);
    }
    project.give_way(registry, |element, ours, fits| {
        let mut words = [element.get("name"), Some(&*ours.id)].into_iter().flatten();
        !fits && words.any(|word| is_condition.contains_key(word))
    });
    let mut kinds = IndexMap::new();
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

/// The leaves that a scenario scripts.
#[derive(Clone)]
pub struct Substitutions {
    scripts: Arc<Scripts>,
    /// For each, the scripts that it follows at some time.
    leaves: Arc<HashMap<NodeId, Vec<usize>>>,
    /// Which leaf takes up which script: at the start, and then at each change.
    handovers: Arc<[Vec<(NodeId, usize)>]>,
    traits: Arc<Mutex<Traits>>,
    /// Whether the scenario expects no start at all, or no halt.
    expects_none: bool,
}

/// What only building the scripted leaves shows.
#[derive(Clone, Default)]
pub struct Traits {
    pub goal_senders: Vec<NodeId>,
    pub may_run: Vec<NodeId>,
    /// Those that can be RUNNING, and can also end in the tick that starts them.
    pub instant: Vec<NodeId>,
    /// Whether any of them may hold its goal back until cancelled ones have ended.
    pub wait_for_cancels: bool,
    /// Only for a proof.
    pub profiles: IndexMap<NodeId, Profile>,
    /// The subscribers that run for real, and so get no message.
    pub unheard: Vec<NodeId>,
}

impl Substitutions {
    pub fn new(
        scenario: &Scenario,
        outline: &Outline,
        world: &ScriptedWorld,
        problems: &mut Diagnostics,
    ) -> Self {
        let (named_leaves, mut runs) = (
            Leaves::of(outline),
            vec![
                Runs::default(),
                Runs::either(),
                Runs::of(&[Status::Running]),
                Runs::unsent(),
            ],
        );
        let usual = if scenario.is_open { EITHER } else { UNNAMED };
        let handovers: Arc<[_]> = scenario
            .leaf_maps()
            .map(|named| assign(scenario, named, &named_leaves, &mut runs, problems))
            .collect();
        let cannot_run = |leaf: &NodeView| {
            let manifest = leaf.manifest();
            is_leaf(*leaf) && (manifest.is_external || manifest.origin == Origin::Declared)
        };
        let unscripted = outline.iter().filter(cannot_run);
        let mut leaves: HashMap<_, _> = unscripted.map(|leaf| (leaf.id, Vec::new())).collect();
        for &(leaf, script) in handovers.iter().flatten() {
            leaves.entry(leaf).or_default().push(script);
        }
        let (period, world) = (scenario.period(), world.clone());
        let substitutions = Self {
            scripts: Arc::new(Scripts {
                runs,
                period,
                world,
                usual,
            }),
            leaves: Arc::new(leaves),
            traits: Arc::default(),
            expects_none: (scenario.keys.expect.iter())
                .flat_map(|all| all.started.iter().chain(&all.halted))
                .any(|list| list.value.is_empty()),
            handovers,
        };
        substitutions.hand_over(0);
        substitutions
    }

    pub fn replaces(&self, node: NodeId) -> bool {
        self.leaves.contains_key(&node)
    }

    pub fn traits(&self) -> Traits {
        lock(&self.traits).clone()
    }

    pub fn run(&self, run: (usize, usize)) -> &Run {
        self.scripts.run(run)
    }

    /// The runs of a scripted leaf before any change.
    pub fn first_runs(&self, leaf: NodeId) -> &[Run] {
        let first = self.handovers[0].iter().rfind(|(own, _)| *own == leaf);
        &self.scripts.runs[first.map_or(self.scripts.usual, |(_, script)| *script)].0
    }

    /// Gives out the scripts of the scenario's nth map of leaves.
    pub fn hand_over(&self, nth: usize) {
        self.scripts
            .world
            .lock()
            .script_of
            .extend(self.handovers[nth].iter().copied());
    }

    /// Makes `registry` build scripted leaves. Their ports are still checked as before.
    pub fn install(&self, scenario: &Scenario, registry: &mut Registry) {
        let types: Vec<_> = registry.types().into_iter().cloned().collect();
        for NodeType { manifest, factory } in types {
            let (this, source) = (self.clone(), scenario.without_keys());
            let factory =
                Arc::new(move |build: &mut Build| this.substitute(factory(build)?, build, &source));
            registry.add(NodeType { manifest, factory });
        }
    }

    fn substitute(
        &self,
        real: Box<dyn Behavior>,
        build: &mut Build,
        source: &Scenario,
    ) -> Result<Box<dyn Behavior>, Diagnostic> {
        let Some(scripts) = self.leaves.get(&build.node) else {
            let (node, world) = (build.node, self.scripts.world.clone());
            if real_side::has_endpoint(&*real) {
                lock(&self.traits).unheard.push(node);
            }
            return Ok(match (&*build.manifest.id, build.manifest.origin) {
                ("Log", Origin::Extension) => Box::new(Logged { node, real, world }),
                (_, Origin::Added) if self.expects_none && build.manifest.kind == Kind::Action => {
                    Box::new(Unscripted { node, real, world })
                }
                _ => real,
            });
        };
        let runs = || {
            scripts
                .iter()
                .flat_map(|&it| self.scripts.runs[it].0.iter())
        };
        build.is_recorded = true;
        let (manifest, node) = (build.manifest, build.node);
        // A proof cannot know that a leaf which needs the robot is quick.
        let is_unknown = manifest.kind == Kind::Action
            && (manifest.is_external || manifest.origin == Origin::Declared);
        let may_run = manifest.is_asynchronous
            || runs().any(Run::takes_time)
            || (source.is_open && is_unknown);
        let waits_for_cancels = real_side::may_wait_for_cancels(&*real);
        let profile = source.is_open.then(|| real_side::profile(&*real, build));
        let leaf = ScriptedLeaf::new(
            real,
            build,
            &self.scripts,
            may_run,
            runs().any(Run::is_mapped),
        )?;
        let mut written = runs().filter(|run| is_as_written(source, run));
        written.try_for_each(|run| check_messages(source, run, leaf.kind()))?;
        let always_waits = manifest.is_asynchronous
            && !manifest.guard.applies_to(build.element)
            && (is_unknown
                && !matches!(leaf.kind(), Some(LeafKind::Publish | LeafKind::WaitMessage)));
        let mut traits = lock(&self.traits);
        traits
            .goal_senders
            .extend((leaf.kind() == Some(LeafKind::Action)).then_some(node));
        traits.profiles.extend(profile.map(|it| (node, it)));
        traits.wait_for_cancels |= waits_for_cancels;
        traits.may_run.extend(may_run.then_some(node));
        traits
            .instant
            .extend((may_run && !always_waits).then_some(node));
        Ok(Box::new(leaf))
    }
}

/// A proof adds runs for a Cancel leaf to every listed leaf, and takes them only where they fit.
fn is_as_written(scenario: &Scenario, run: &Run) -> bool {
    !(scenario.is_open && run.is_own_cancel())
}

/// Refuses what only another kind of ROS leaf could be given.
fn check_messages(source: &Scenario, run: &Run, kind: Option<LeafKind>) -> Result<(), Diagnostic> {
    let wanted = kind.and_then(LeafKind::receives);
    if let Some((key, message)) = run.all_received().find(|(key, _)| Some(*key) != wanted) {
        let help = wanted.map_or("give its `outputs` instead".into(), |it| {
            format!("write `{it}`")
        });
        return Err(source.problem(message, format!("this leaf receives no `{key}`"), help));
    }
    if let Some(ending) = (run.ending.as_ref()).filter(|_| kind != Some(LeafKind::Action)) {
        let help = "only a ROS action has an `ending`";
        return Err(source.problem(ending, "this leaf sends no goal", help));
    }
    let feedback = run.feedback.iter().find(|it| it.message.is_some());
    match run
        .cancel_duration
        .as_ref()
        .or(feedback.map(|it| &it.after))
    {
        Some(place) if kind != Some(LeafKind::Action) => {
            let help = "only a ROS action has a `cancel_duration`, or a feedback `message`";
            Err(source.problem(place, "this leaf sends no goal", help))
        }
        _ => Ok(()),
    }
}

/// Where several names pick one leaf, the narrowest wins.
fn assign(
    scenario: &Scenario,
    named: &Entries<Runs>,
    leaves: &Leaves,
    scripts: &mut Vec<Runs>,
    problems: &mut Diagnostics,
) -> Vec<(NodeId, usize)> {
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
        for run in runs.0.iter().filter(|run| is_as_written(scenario, run)) {
            check(scenario, selector, run, &written_once, problems);
        }
        let script = scripts.len();
        scripts.push(runs.clone());
        let picked = picked.into_iter();
        picks.extend(picked.map(|(leaf, precision)| (precision, leaf.id, script)));
    }
    sort_by_key(&mut picks, |(precision, ..)| *precision);
    let picks = picks.into_iter();
    picks.map(|(_, leaf, script)| (leaf, script)).collect()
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
    let is_condition = |leaf: &NodeView| {
        leaf.manifest().kind == Kind::Condition && !leaf.manifest().guard.applies_to(leaf.element())
    };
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
