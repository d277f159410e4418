//! The states of a run, and every tick that can follow one. Each is a tick of the real run loop.

use std::{ops::ControlFlow, sync::Arc, time::Duration};

use super::{
    cancels::Groups,
    rules_file::RulesFile,
    timers::{self, NOW, Wakes},
    zone::{Origin, Zone},
};
use crate::{
    engine::{Cause, Fields, NodeId, Outline, Snapshot, Status, Tree},
    runtime::{FirstTick, RunLoop, VirtualClock},
    sim::{
        Choices, Decision, Entry, History, Leaves, Query, Rules, ScriptedWorld, Servers,
        Simulation, Substitutions, Transitions, check_keys,
    },
    source::Diagnostics,
    value::{Exact, Value},
};

/// All of a run between two ticks but the timing, which a [`Zone`] has.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct State {
    tree: Fields,
    servers: Servers,
    /// By group, whether a cancelled goal has yet to end.
    pub stopping: Vec<bool>,
    history: History,
    pub wakes: Wakes,
}

impl State {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        const OF_A_GOAL: usize = 4000;
        let Fields {
            numbers,
            values,
            deadlines,
        } = &self.tree;
        let fields = numbers.capacity()
            + values.capacity() * size_of::<Exact>()
            + deadlines.capacity() * size_of::<Duration>();
        size_of::<Self>() + fields + OF_A_GOAL * self.servers.goals().count()
    }

    pub fn timer_places(&self) -> impl Iterator<Item = usize> {
        timers::places(&self.tree.deadlines)
    }
}

/// One tick, with what came before it.
pub(super) struct Step {
    /// By timer, whether it had run out.
    pub have_expired: Vec<bool>,
    /// The groups whose cancelled goals ended.
    pub stopped: Vec<usize>,
    pub writes: Vec<(String, Value)>,
    pub decisions: Vec<Decision>,
    pub journal: Vec<Entry>,
    pub facts: Vec<(NodeId, Query)>,
    pub outcome: Result<Status, Cause>,
    /// By rule.
    pub truths: Vec<bool>,
    /// Where the timers of the next state come from.
    pub origins: Vec<Origin>,
    /// There is none once the run has ended.
    pub next: Option<(State, Zone)>,
}

/// Why the ticks that follow a state are not known.
pub(super) struct Doubt {
    pub cause: String,
    pub help: &'static str,
}

pub(super) struct Model {
    run_loop: RunLoop<VirtualClock, ScriptedWorld>,
    transitions: Transitions,
    choices: Choices,
    /// The tree before its first tick.
    blank: Snapshot,
    any_time: Vec<(String, Vec<Value>)>,
    pub outline: Arc<Outline>,
    pub substitutions: Substitutions,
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
        let groups = Groups::new(&real.goal_senders, &rules, &tree);
        let mut choices = Choices::default();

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
        let blank = match save(&mut tree) {
            Ok(blank) => blank,
            Err(doubt) => return Ok(Err(doubt)),
        };
        let transitions = Transitions::default();
        let mut run_loop = RunLoop::new(VirtualClock::new(NOW), world);
        run_loop.add_observer(Box::new(transitions.clone()));
        run_loop.start(tree, FirstTick::AtOnce);
        run_loop.clock.now = NOW;
        let any_time = keys
            .any_time
            .0
            .iter()
            .map(|(key, it)| (key.value.clone(), it.clone()));
        Ok(Ok(Self {
            run_loop,
            transitions,
            choices,
            blank,
            any_time: any_time.collect(),
            outline,
            substitutions,
            groups,
            rules,
        }))
    }

    pub fn first_state(&self) -> (State, Zone) {
        let state = State {
            tree: self.blank.run.clone(),
            servers: Servers::default(),
            stopping: vec![false; self.groups.0.len()],
            history: self.rules.blank_history(),
            wakes: Wakes::default(),
        };
        (state, Zone::without_timers())
    }

    /// Shows `visit` every tick that can follow, always in the same order.
    pub fn steps<B>(
        &mut self,
        state: &State,
        zone: &Zone,
        mut visit: impl FnMut(Step) -> ControlFlow<B>,
    ) -> Result<Option<B>, Doubt> {
        self.choices.reset();
        loop {
            if let ControlFlow::Break(found) = visit(self.step(state, zone.clone())?) {
                return Ok(Some(found));
            }
            if !self.choices.advance() {
                return Ok(None);
            }
        }
    }

    pub fn can_end_at_once(&self, leaf: NodeId) -> bool {
        self.choices.instant.contains(&leaf)
    }

    /// The main tree's numbers in a state.
    pub fn numbers_in(&mut self, state: &State) -> Vec<(String, f64)> {
        let snapshot = self.blank.with_run(state.tree.clone());
        let tree = self.run_loop.tree().into_iter();
        let entries = tree
            .filter_map(|tree| tree.restore(&snapshot).ok().map(|()| &*tree))
            .flat_map(Tree::entries);
        entries
            .filter_map(|(key, value)| Some((key.to_owned(), value?.as_f64()?)))
            .collect()
    }

    fn step(&mut self, state: &State, mut zone: Zone) -> Result<Step, Doubt> {
        let (world, choices) = (self.run_loop.world.clone(), &mut self.choices);
        let mut snapshot = self.blank.with_run(state.tree.clone());
        let have_expired = timers::pass_time(
            &mut zone,
            &state.wakes,
            &mut snapshot.run.deadlines,
            choices,
        );
        let tree = self.run_loop.tree().ok_or_else(lost_tree)?;
        tree.restore(&snapshot).map_err(|_| lost_tree())?;

        let (mut servers, mut stopped) = (state.servers.clone(), Vec::new());
        for group in (0..state.stopping.len()).filter(|&group| state.stopping[group]) {
            match choices.pick(2) {
                0 => self.groups.0[group].put_on(&mut servers),
                _ => stopped.push(group),
            }
        }
        servers.clear_held();
        let writes = self.any_time.iter().filter_map(|(key, values)| {
            let keeps = usize::from(tree.get(key).is_some());
            let present = tree
                .get(key)
                .filter(|_| !tree.is_watched(key))
                .cloned()
                .map(Exact);
            let values = values
                .iter()
                .filter(|it| present != Some(Exact((*it).clone())));
            let picked = choices
                .pick(keeps + values.clone().count())
                .checked_sub(keeps)?;
            let value = values.clone().nth(picked)?;
            tree.set(key, value.clone());
            Some((key.clone(), value.clone()))
        });
        let writes = writes.collect();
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
        let (facts, mut history) = (
            self.rules.facts(&journal, &self.transitions),
            state.history.clone(),
        );
        self.rules.note(&mut history, &facts);
        let truths = self.rules.test(tree, &servers, &history, 0.0).into_iter();
        let truths = truths.collect::<Result<_, _>>().map_err(|why| Doubt {
            cause: format!("a rule goes wrong in some run: {why}"),
            help: "make the rule fit every value that its keys can have",
        })?;
        let (mut origins, mut next) = (Vec::new(), None);
        if matches!(outcome, Ok(Status::Running)) {
            let wakes;
            let mut tree = save(self.run_loop.tree().ok_or_else(lost_tree)?)?.run;
            (origins, wakes) = timers::renumber(&mut tree.deadlines, &probe.wakes, &state.wakes);
            let stopping = self.groups.take_from(&mut servers);
            next = Some((
                State {
                    tree,
                    servers,
                    stopping,
                    history,
                    wakes,
                },
                zone.of(&origins),
            ));
        }
        let decisions = std::mem::take(&mut self.choices.log);
        Ok(Step {
            have_expired,
            stopped,
            writes,
            decisions,
            journal,
            facts,
            outcome,
            truths,
            origins,
            next,
        })
    }
}

fn save(tree: &mut Tree) -> Result<Snapshot, Doubt> {
    tree.save().map_err(|why| Doubt {
        cause: why.to_string(),
        help: "list such a leaf under `leaves`, or give its type a `state!`",
    })
}

fn lost_tree() -> Doubt {
    Doubt {
        cause: "a node could not restore the state that it had saved".into(),
        help: "check the `visit_state` of your own nodes",
    }
}
