//! Every tick that can follow a situation. Each is a tick of the real run loop.

use std::{ops::ControlFlow, sync::Arc};

use super::{
    cancels::Groups,
    leaf_writes::LeafWrites,
    rules_file::RulesFile,
    situation::{Situation, SituationId, Situations},
    timers::{NOW, Timers},
};
use crate::{
    engine::{Cause, Fields, NodeId, Outline, SnapshotError, State, Status, Tree},
    runtime::{FirstTick, RunLoop, VirtualClock},
    sim::{
        Choices, Decision, Entry, Leaves, Query, Rules, ScriptedWorld, Servers, Simulation,
        Substitutions, Transitions, check_keys,
    },
    source::Diagnostics,
    value::{Exact, Value},
};

/// Of a watched key that may be removed. Each count is a state of its own.
const MOST_COUNTED_WRITES: u32 = 32;

pub(super) struct Tick {
    pub decisions: Vec<Decision>,
    pub journal: Vec<Entry>,
    pub transitions: Vec<(NodeId, State)>,
    pub facts: Vec<(NodeId, Query)>,
    pub outcome: Result<Status, Cause>,
    /// By rule.
    pub truths: Vec<bool>,
    /// There is none once the run has ended.
    pub next: Option<(SituationId, Timers)>,
    /// Why a run on a robot could go on all the same.
    pub doubt: Option<Doubt>,
}

/// Why the ticks that follow a state are not known.
#[derive(Clone)]
pub(super) struct Doubt {
    pub cause: String,
    pub help: &'static str,
}

pub(super) struct Model {
    run_loop: RunLoop<VirtualClock, ScriptedWorld>,
    transitions: Transitions,
    choices: Choices,
    pub situations: Situations,
    /// That before the first tick.
    pub first: SituationId,
    pub any_time: Vec<(String, Vec<Value>)>,
    pub outline: Arc<Outline>,
    pub substitutions: Substitutions,
    pub leaf_writes: LeafWrites,
    pub groups: Groups,
    pub rules: Rules,
}

impl Model {
    /// The `never` rules come first, and then the `possible` ones.
    pub fn new(
        file: &RulesFile,
        simulation: Simulation,
    ) -> Result<Result<Self, Doubt>, Diagnostics> {
        let (scenario, mut tree, substitutions, world) = simulation.into_parts();
        let (keys, mut problems) = (&file.keys, Diagnostics::default());
        let texts = keys.never.iter().chain(&keys.possible);
        let rules = Rules::new(texts, scenario, &tree, &substitutions, &mut problems);
        check_keys(
            scenario,
            &tree,
            keys.any_time.0.iter().map(|(key, _)| key),
            &mut problems,
        );
        if problems.has_errors() {
            problems.sort();
            return Err(problems);
        }
        for (key, value) in &keys.blackboard.0 {
            tree.set(&key.value, value.clone());
        }
        let (outline, real) = (tree.outline().clone(), substitutions.traits());
        let groups = Groups::new(&real, &rules, &tree);
        let mut choices = Choices::default();
        let grouped = groups.0.iter().flat_map(|group| &group.leaves);
        choices.slow_to_cancel.extend(grouped);
        choices.instant.extend(&real.instant);
        let leaves = Leaves::of(&outline);
        for (selector, _) in file.assumed_leaves().filter(|(_, it)| it.may_end_at_once) {
            choices.instant.extend(
                leaves
                    .select(&selector.value)
                    .iter()
                    .map(|(leaf, _)| leaf.id),
            );
        }
        let any_time = keys.any_time.0.iter();
        let any_time: Vec<_> = any_time
            .map(|(key, it)| (key.value.clone(), it.clone()))
            .collect();
        let leaf_writes = LeafWrites::new(&outline, &substitutions, &any_time);
        choices.latitudes = leaf_writes.latitudes.clone();
        let mut situations = Situations::new();
        let first = Situation {
            tree: match save(&mut tree, &Fields::default()) {
                Ok(fields) => fields,
                Err(doubt) => return Ok(Err(doubt)),
            },
            servers: situations.id_of_servers(Servers::default()),
            stopping: vec![false; groups.0.len()],
            history: rules.blank_history(),
        };
        let transitions = Transitions::default();
        let mut run_loop = RunLoop::new(VirtualClock::new(NOW), world);
        run_loop.add_observer(Box::new(transitions.clone()));
        run_loop.start(tree, FirstTick::AtOnce);
        run_loop.clock.now = NOW;
        Ok(Ok(Self {
            run_loop,
            transitions,
            choices,
            first: situations.id_of(first),
            situations,
            any_time,
            leaf_writes,
            outline,
            substitutions,
            groups,
            rules,
        }))
    }

    /// Shows `visit` every tick that can follow, always in the same order, and this model.
    pub fn ticks<B>(
        &mut self,
        from: SituationId,
        mut visit: impl FnMut(Tick, &Self) -> ControlFlow<B>,
    ) -> Result<Option<B>, Doubt> {
        let situation = self.situations[from].clone();
        let mut servers = self.situations.servers(situation.servers).clone();
        let groups = self.groups.0.iter().zip(&situation.stopping);
        for (group, _) in groups.filter(|(_, is_stopping)| **is_stopping) {
            group.put_on(&mut servers);
        }
        servers.clear_held();
        self.choices.reset();
        loop {
            let tick = self.tick(&situation, servers.clone())?;
            if let ControlFlow::Break(found) = visit(tick, self) {
                return Ok(Some(found));
            }
            if !self.choices.advance() {
                return Ok(None);
            }
        }
    }

    /// What comes of leaving the nth key of `any_time` alone, and of writing its nth value.
    /// Only before the first tick does it have to get a value.
    pub fn writes_of(
        &mut self,
        key: usize,
        from: SituationId,
        is_first: bool,
    ) -> Result<Vec<(Option<usize>, SituationId)>, Doubt> {
        let ((key, values), before) = (&self.any_time[key], self.situations[from].clone());
        let tree = restored(&mut self.run_loop, &before)?;
        let may_stay = !is_first || tree.get(key).is_some();
        let mut writes = Vec::from_iter(may_stay.then_some((None, from)));
        let present = tree.get(key).filter(|_| !tree.is_watched(key));
        let (present, mut is_written) = (present.cloned().map(Exact), false);
        for (nth, value) in values.iter().enumerate() {
            if present == Some(Exact(value.clone())) {
                continue;
            }
            if std::mem::replace(&mut is_written, true) {
                tree.restore_run(&before.tree).map_err(|_| lost_tree())?;
            }
            // No tick follows that would collect the event.
            tree.observe(false);
            tree.set(key, value.clone());
            let after = Situation {
                tree: save(tree, &before.tree)?,
                servers: before.servers,
                stopping: before.stopping.clone(),
                history: before.history.clone(),
            };
            writes.push((Some(nth), self.situations.id_of(after)));
        }
        Ok(writes)
    }

    pub fn can_end_at_once(&self, leaf: NodeId) -> bool {
        self.choices.instant.contains(&leaf)
    }

    /// The main tree's numbers in a situation.
    pub fn numbers_in(&mut self, situation: SituationId) -> Vec<(String, f64)> {
        let tree = restored(&mut self.run_loop, &self.situations[situation]);
        let entries = tree.into_iter().flat_map(|tree| Tree::entries(tree));
        entries
            .filter_map(|(key, value)| Some((key.to_owned(), value?.as_f64()?)))
            .collect()
    }

    fn tick(&mut self, before: &Situation, servers: Servers) -> Result<Tick, Doubt> {
        let (world, choices) = (self.run_loop.world.clone(), &mut self.choices);
        let tree = restored(&mut self.run_loop, before)?;
        tree.start_time_probe();
        let mut outside = world.lock();
        (outside.servers, outside.choices) = (servers, Some(std::mem::take(choices)));
        drop(outside);

        let outcome = self.run_loop.tick_once().ok_or_else(lost_tree)?;
        let tree = self.run_loop.tree().ok_or_else(lost_tree)?;
        let outcome = match outcome {
            Ok(Status::Running) => outcome,
            _ => {
                let halted = tree.halt();
                outcome.and_then(|status| halted.map(|()| status))
            }
        };
        self.run_loop.report();
        let mut outside = world.lock();
        self.choices = outside.choices.take().unwrap_or_default();
        let journal = std::mem::take(&mut outside.journal.entries);
        let mut servers = std::mem::take(&mut outside.servers);
        drop(outside);
        servers.clear_held();

        let tree = self.run_loop.tree().ok_or_else(lost_tree)?;
        let probe = tree.take_time_probe();
        if let Some(node) = probe.reader() {
            return Err(Doubt {
                cause: format!("{} reads the time itself", self.outline.node(node)),
                help: "wait with `Sleep` or `Timeout`, or list that leaf under `leaves` to let it end either way",
            });
        }
        let transitions = self.transitions.take();
        let (facts, mut history) = (
            self.rules.facts(&journal, &transitions),
            before.history.clone(),
        );
        self.rules.note(&mut history, &facts);
        let truths = self.rules.test(tree, &servers, &history, 0.0).into_iter();
        let truths = truths.collect::<Result<_, _>>().map_err(|why| Doubt {
            cause: format!("a rule goes wrong in some run: {why}"),
            help: "make the rule fit every value that its keys can have",
        })?;
        let (mut next, doubt) = (None, cut_short(&outcome, tree));
        if matches!(outcome, Ok(Status::Running)) && doubt.is_none() {
            let mut tree = save(tree, &before.tree)?;
            let timers = Timers::renumber(&mut tree.deadlines, &probe.wakes);
            let after = Situation {
                tree,
                stopping: self.groups.take_from(&mut servers),
                servers: self.situations.id_of_servers(servers),
                history,
            };
            next = Some((self.situations.id_of(after), timers));
        }
        let decisions = std::mem::take(&mut self.choices.log);
        Ok(Tick {
            decisions,
            journal,
            transitions,
            facts,
            outcome,
            truths,
            next,
            doubt,
        })
    }
}

/// Why the search stops at a tick at which a robot might not.
fn cut_short(outcome: &Result<Status, Cause>, tree: &Tree) -> Option<Doubt> {
    match outcome {
        Err(fault) if fault.reason().contains(Value::NO_FIELD) => Some(Doubt {
            cause: format!(
                "a listed value may lack a field, as some run ends in a fault in {fault}"
            ),
            help: "give each listed message every field that the tree reads",
        }),
        Ok(Status::Running) => tree.counted_beyond(MOST_COUNTED_WRITES).map(|key| Doubt {
            cause: format!(
                "the writes to `{key}` are counted beyond the limit of {MOST_COUNTED_WRITES}, \
                 as a node watches it and an `UnsetBlackboard` may remove a watched key"
            ),
            help: "write another value instead of removing the key",
        }),
        _ => None,
    }
}

fn restored<'a>(
    run_loop: &'a mut RunLoop<VirtualClock, ScriptedWorld>,
    situation: &Situation,
) -> Result<&'a mut Tree, Doubt> {
    let tree = run_loop.tree().ok_or_else(lost_tree)?;
    tree.restore_run(&situation.tree).map_err(|_| lost_tree())?;
    Ok(tree)
}

/// `earlier` tells how much room the fields are likely to need.
fn save(tree: &mut Tree, earlier: &Fields) -> Result<Fields, Doubt> {
    const SPARE: usize = 4;
    let mut fields = Fields {
        numbers: Vec::with_capacity(earlier.numbers.len() + 4 * SPARE),
        values: Vec::with_capacity(earlier.values.len() + SPARE),
        deadlines: Vec::with_capacity(earlier.deadlines.len()),
    };
    match tree.save_run(&mut fields) {
        Ok(()) => Ok(fields),
        Err(why) => Err(Doubt {
            cause: why.to_string(),
            help: how_to_save(&why, tree.outline()),
        }),
    }
}

fn how_to_save(why: &SnapshotError, outline: &Outline) -> &'static str {
    let mut nodes = outline.iter();
    let node = nodes.find(|node| *why == SnapshotError::Unsaveable(node.to_string()));
    match node.map(|node| (node.manifest().is_hosted, node.children().next().is_some())) {
        Some((true, false)) => "list each C++ and Python leaf under `leaves`, with what it may do",
        Some((true, true)) => {
            "use built-in or Rust nodes above the leaves, or prove a subtree below it"
        }
        Some((false, false)) => "list that leaf under `leaves`, or give its type a `state!`",
        Some((false, true)) => "give its type a `state!`",
        None => "list the leaf that writes it under `leaves`, or have it write a message",
    }
}

fn lost_tree() -> Doubt {
    Doubt {
        cause: "a node could not restore the state that it had saved".into(),
        help: "check the `visit_state` of your own nodes",
    }
}
