//! The node types of a scenario's `stubs`, which return one item of a list on each tick.

use std::sync::Arc;

use super::{
    Scenario,
    journal::What,
    scenario::{Step, Stub, StubKind},
    world::ScriptedWorld,
};
use crate::{
    engine::{
        Behavior, Cx, Format, Kind, Manifest, Node, NodeId, NodeType, Origin, Registry, State,
        StatefulAction, Status, Tick, stateful,
    },
    source::Diagnostics,
    state,
};

pub fn register(
    scenario: &Scenario,
    world: &ScriptedWorld,
    registry: &mut Registry,
    problems: &mut Diagnostics,
) {
    for (id, stub) in &scenario.keys.stubs.0 {
        if stub.returns.is_empty() {
            let message = format!("the stub `{}` returns nothing", id.value);
            problems.push(scenario.problem(id, message, "write `returns: [SUCCESS]`"));
        }
        let mut returns = stub.returns.iter();
        if let Some(running) = returns.find(|outcome| outcome.value.status == Status::Running)
            && stub.kind == StubKind::Condition
        {
            let message = "a condition cannot return RUNNING";
            problems.push(scenario.problem(running, message, "write `kind: action`"));
        }
        let replaced = registry.get(&id.value, Format::Four);
        let replaced = replaced
            .filter(|known| !matches!(known.manifest.origin, Origin::BuiltIn | Origin::Extension));
        let ports = replaced.map_or_else(Vec::new, |known| known.manifest.ports.clone());
        registry.add(node_type(&id.value, stub, world).edited(|manifest| manifest.ports = ports));
    }
}

fn node_type(id: &str, stub: &Stub, world: &ScriptedWorld) -> NodeType {
    let returns: Arc<[_]> = stub.returns.iter().map(|item| item.value.status).collect();
    let (kind, world) = (stub.kind, world.clone());
    let manifest = match kind {
        StubKind::Action => Manifest::new(id, Kind::Action, Vec::new()),
        StubKind::Condition => Manifest::new(id, Kind::Condition, Vec::new()),
    };
    NodeType::new(manifest, move |build| {
        let cursor = Cursor {
            node: build.node,
            returns: returns.clone(),
            next: 0,
            world: world.clone(),
        };
        Ok(match kind {
            StubKind::Action => stateful(cursor, ()),
            StubKind::Condition => Box::new(cursor),
        })
    })
    .edited(|manifest| manifest.is_asynchronous = kind == StubKind::Action)
}

struct Cursor {
    node: NodeId,
    returns: Arc<[Status]>,
    next: usize,
    world: ScriptedWorld,
}

impl Cursor {
    fn advance(&mut self, step: Step) -> Tick {
        let status = self.returns[self.next];
        self.next = (self.next + 1) % self.returns.len();
        let journal = &mut self.world.lock().journal;
        for step in std::iter::once(step).chain(Step::ending(status)) {
            journal.note(What::Stub(self.node, step), None);
        }
        Ok(status)
    }
}

/// As a condition.
impl Behavior for Cursor {
    state! { saved: next; settings: node, returns, world; }

    fn tick(&mut self, _: State, _: &mut [Node], _: &mut Cx) -> Tick {
        self.advance(Step::Tick)
    }
}

impl StatefulAction for Cursor {
    state! { saved: next; settings: node, returns, world; }

    type Ports = ();

    fn on_start(&mut self, (): &(), _: &mut Cx) -> Tick {
        self.advance(Step::Start)
    }

    fn on_running(&mut self, (): &(), _: &mut Cx) -> Tick {
        self.advance(Step::Running)
    }

    fn on_halted(&mut self, (): &(), _: &mut Cx) {
        self.world
            .lock()
            .journal
            .note(What::Stub(self.node, Step::Halted), None);
    }
}
