//! Puts what a `Log` node writes into the timeline, at its place among the leaves' events.

use std::sync::Arc;

use super::{journal::What, world::ScriptedWorld};
use crate::{
    engine::{Behavior, Cx, Node, NodeId, State, Tick},
    source::clipped,
    state,
    value::Record,
};

/// A run can have millions of entries.
const LONGEST_LINE: usize = 200;

pub struct Logged {
    pub node: NodeId,
    pub real: Box<dyn Behavior>,
    pub world: ScriptedWorld,
}

impl Behavior for Logged {
    state! { settings: node, real, world; }

    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let status = self.real.tick(was, children, cx);
        for line in cx.take_log() {
            let text = clipped(&line.text, LONGEST_LINE);
            let values = Arc::new(Record::from_fields("", [("", text.as_str().into())]));
            let what = What::Log(self.node, line.level);
            self.world.lock().journal.note(what, Some(values));
        }
        status
    }
}
