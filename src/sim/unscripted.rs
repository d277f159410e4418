//! Notices that a user's action runs for real, where a scenario expects that nothing starts.

use super::{scenario::Step, world::ScriptedWorld};
use crate::engine::{Behavior, Cx, Node, NodeId, State, StateVisitor, Stop, Tick};

pub struct Unscripted {
    pub node: NodeId,
    pub real: Box<dyn Behavior>,
    pub world: ScriptedWorld,
}

impl Unscripted {
    fn note(&self, step: Step) {
        let journal = &mut self.world.lock().journal;
        if journal
            .unscripted
            .iter()
            .all(|(_, known, _)| *known != step)
        {
            journal.unscripted.push((self.node, step, journal.now));
        }
    }
}

impl Behavior for Unscripted {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.real.visit_state(visitor);
    }

    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        self.note(Step::Start);
        self.real.tick(was, children, cx)
    }

    fn halt(&mut self, children: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        self.note(Step::Halted);
        self.real.halt(children, cx)
    }

    fn rewind(&mut self) {
        self.real.rewind();
    }

    fn pause(&mut self, cx: &mut Cx) {
        self.note(Step::Halted);
        self.real.pause(cx);
    }
}
