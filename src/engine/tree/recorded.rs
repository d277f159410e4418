//! Noting a run's inputs, and giving them to a tree again.

use std::time::Duration;

use super::Tree;
use crate::{
    engine::{Behavior, NodeId, RunInput, ScopeId, State, Step, Written},
    value::Value,
};

impl Tree {
    /// Notes the inputs from now on, beginning with what the blackboard holds.
    pub(crate) fn record_inputs(&mut self) {
        let is_fresh = self.cx.now.is_zero() && self.root.state == State::Idle;
        let (cx, nodes) = (&mut self.cx, self.outline.nodes.iter());
        cx.inputs.start(nodes.map(|it| it.is_recorded).collect());
        for key in cx.blackboard.keys_from(0) {
            if cx.blackboard.live(key) == key && cx.blackboard.stored(key).is_some() {
                cx.note_input(key);
            }
        }
        let step = if is_fresh {
            Step::Start
        } else {
            Step::Continue
        };
        cx.inputs.begin_step(step, Duration::ZERO, Duration::ZERO);
        cx.inputs.end_step();
    }

    /// Notes what the run loop is about to do, at the tree's time `now`.
    #[inline]
    pub(crate) fn begin_step(&mut self, step: Step, now: Duration) {
        let clock = self.cx.clock.unwrap_or_default();
        self.cx.inputs.begin_step(step, now, clock);
    }

    /// Ends the step, swaps the noted inputs into `inputs`, and tells how many did not fit.
    #[inline]
    pub(crate) fn take_inputs(&mut self, inputs: &mut Vec<RunInput>) -> u64 {
        inputs.clear();
        self.cx.inputs.end_step();
        std::mem::swap(inputs, &mut self.cx.inputs.entries);
        std::mem::take(&mut self.cx.inputs.lost)
    }

    /// Makes a noted write again, in the blackboard `scope`.
    pub(crate) fn repeat_write(&mut self, scope: ScopeId, written: &Written) {
        // Only a blackboard that is full refuses it, and a replay then shows the difference.
        let _ = self.cx.repeat_write(scope, written);
    }

    /// What a name holds in a blackboard, if it has been mentioned there.
    pub(crate) fn entry(&self, scope: ScopeId, name: &str) -> Option<Option<&Value>> {
        let blackboard = &self.cx.blackboard;
        Some(blackboard.stored(blackboard.find(scope, name)?))
    }

    /// Gives nodes other behaviors. Their conditions and children stay.
    pub(crate) fn replace_behaviors(
        &mut self,
        other: &mut dyn FnMut(NodeId) -> Option<Box<dyn Behavior>>,
    ) {
        let mut waiting = vec![&mut self.root];
        while let Some(node) = waiting.pop() {
            if let Some(behavior) = other(node.id) {
                node.behavior = behavior;
            }
            waiting.extend(node.children.iter_mut().rev());
        }
    }
}
