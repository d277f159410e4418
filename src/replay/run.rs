//! One tree in the run loop, on a recording's clock.

use std::{
    mem::take,
    sync::{Arc, Mutex},
    task::Waker,
    time::Duration,
};

use foldhash::{HashMap, HashSet};

use super::{
    load::{BoundPort, Built},
    pairing::Pairing,
    player::{Calls, Player},
};
use crate::{
    engine::{Access, Cause, Event, NodeId, Outline, ScopeId, Status, Step, Tree, Written},
    record::Turn,
    runtime::{Clock, Ending, FirstTick, Moment, Observer, RunLoop, lock},
    value::{Exact, Value},
};

pub(super) struct Run {
    pub outline: Arc<Outline>,
    pub pairing: Arc<Pairing>,
    /// Of each node that a player stands for.
    pub ports: HashMap<NodeId, Arc<[BoundPort]>>,
    /// Those of the latest turn.
    pub calls: Calls,
    pub events: Vec<Event>,
    /// The entries that nodes which really run may read.
    read: HashSet<(ScopeId, Arc<str>)>,
    unstarted: Option<Tree>,
    run_loop: RunLoop<RecordedClock, ()>,
    /// What a run that is kept open will end with.
    last_tick: Result<Status, Cause>,
    shared_calls: Arc<Mutex<Calls>>,
    heard: Heard,
}

impl Run {
    /// `is_recorded` goes by the nodes of `recorded`.
    pub fn new(built: Built, pairing: Pairing, recorded: &Outline, is_recorded: &[bool]) -> Self {
        let (mut tree, mut bound) = (built.tree, built.ports);
        let (outline, pairing) = (tree.outline().clone(), Arc::new(pairing));
        let (shared_calls, mut ports) = (Arc::<Mutex<Calls>>::default(), HashMap::default());
        tree.replace_behaviors(&mut |node| {
            let (info, twin) = (outline.node(node).info(), pairing.recorded[node.index()]);
            if !info.is_recorded && !twin.is_some_and(|twin| is_recorded[twin.index()]) {
                return None;
            }
            let own: Arc<[_]> = bound.remove(&node).unwrap_or_default().into();
            ports.insert(node, own.clone());
            let children = twin.iter().flat_map(|twin| recorded.node(*twin).children());
            Some(Box::new(Player {
                node,
                scope: info.scope,
                children: children.map(|child| child.id).collect(),
                ports: own,
                pairing: pairing.clone(),
                calls: shared_calls.clone(),
            }))
        });
        let mut read = HashSet::default();
        for used in &outline.uses {
            let attribute = outline.node(used.node).attribute_of(used);
            let is_condition = attribute.is_some_and(|it| it.name().starts_with('_'));
            if !matches!(used.access, Access::Write | Access::Remap)
                && (is_condition || !ports.contains_key(&used.node))
                && let Some((scope, Some(name))) = outline.keys.get(used.key.index())
            {
                read.insert((*scope, name.clone()));
            }
        }
        let (mut run_loop, heard) = (RunLoop::new(RecordedClock::default(), ()), Heard::default());
        run_loop.add_observer(Box::new(heard.clone()));
        Self {
            outline,
            pairing,
            ports,
            calls: Calls::default(),
            events: Vec::new(),
            read,
            unstarted: Some(tree),
            run_loop,
            last_tick: Ok(Status::Running),
            shared_calls,
            heard,
        }
    }

    /// Whether a node that really runs may read what was written.
    pub fn reads(&self, written: &Written) -> bool {
        let scope = self.pairing.scopes[written.scope.index()];
        scope.is_none_or(|scope| self.read.contains(&(scope, written.name.clone())))
    }

    /// Whether its files put this on the blackboard, before the start.
    pub fn starts_with(&self, written: &Written) -> bool {
        let held =
            (self.unstarted.as_ref()).and_then(|tree| tree.entry(written.scope, &written.name)?);
        held.is_some_and(|held| Some(Exact(held.clone())) == written.value.clone().map(Exact))
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.run_loop.ending()
    }

    /// What a name holds in one of its own blackboards, if it has been mentioned there.
    pub fn entry(&mut self, scope: ScopeId, name: &str) -> Option<Option<Value>> {
        Some(self.run_loop.tree()?.entry(scope, name)?.cloned())
    }

    pub fn take_turn(&mut self, turn: &Arc<Turn>, notes_inputs: bool) {
        *lock(&self.shared_calls) = Calls::of(turn, notes_inputs);
        self.write(turn);
        let run_loop = &mut self.run_loop;
        (run_loop.clock.now, run_loop.clock.stamp) = (turn.time, turn.clock);
        match turn.step {
            Some(Step::Start | Step::Continue) => {
                let tree = self.unstarted.take();
                tree.into_iter()
                    .for_each(|tree| run_loop.start(tree, FirstTick::AtOnce));
            }
            Some(Step::Tick) => run_loop.tick(),
            Some(Step::TickOnce) => {
                self.last_tick = run_loop.tick_once().unwrap_or(Ok(Status::Running));
            }
            Some(Step::HaltTree) => {
                if let Err(cause) = run_loop.halt_tree() {
                    self.last_tick = Err(cause);
                }
            }
            Some(Step::Pause) => run_loop.set_paused(true),
            Some(Step::Resume) => run_loop.set_paused(false),
            Some(Step::End) => run_loop.end_with(self.last_tick.clone()),
            None => run_loop.report(),
        }
        self.calls = take(&mut *lock(&self.shared_calls));
        self.events = take(&mut *lock(&self.heard.0));
    }

    fn write(&mut self, turn: &Turn) {
        let Some(tree) = self.unstarted.as_mut().or(self.run_loop.tree()) else {
            return;
        };
        for written in &turn.writes {
            if let Some(scope) = self.pairing.scopes[written.scope.index()] {
                tree.repeat_write(scope, written);
            }
        }
    }
}

/// It shows the tree's own time, so a pause takes none.
#[derive(Default)]
struct RecordedClock {
    now: Duration,
    stamp: Duration,
}

impl Clock for RecordedClock {
    fn now(&self) -> Option<Duration> {
        Some(self.now)
    }

    fn stamp(&self) -> Duration {
        self.stamp
    }

    fn steady(&self) -> Duration {
        self.now
    }

    fn waker(&self) -> Waker {
        Waker::noop().clone()
    }

    fn start(&mut self, _: FirstTick) {}

    fn stop(&mut self) {}

    fn wake_after(&mut self, _: Option<Duration>) {}
}

#[derive(Clone, Default)]
struct Heard(Arc<Mutex<Vec<Event>>>);

impl Observer for Heard {
    fn ticked(&mut self, moment: &Moment) {
        lock(&self.0).extend_from_slice(moment.events);
    }
}
