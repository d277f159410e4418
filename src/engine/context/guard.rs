//! Tells observers which node caused a halt.

use std::sync::Arc;

use foldhash::HashSet;

use super::Cx;
use crate::{
    engine::{Access, Conditions, Event, HaltCause, Key, NodeId, State, event::Journal},
    value::Value,
};

/// A guard may be a whole subtree.
const MOST_VALUES: usize = 8;

impl Cx {
    /// The guard of a halt of `halted` that begins now, if it is a node's doing.
    pub(in crate::engine) fn guard_of(&self, halted: NodeId) -> Option<Arc<HaltCause>> {
        let guard = self.outline.node(self.journal.decider?);
        if let Some(known) = self.guard_under_way().filter(|it| it.node == guard.id) {
            return Some(known.clone());
        }
        let end = guard.info().end;
        // A parent that halts its child has decided that alone, and just now.
        let is_above = (guard.id..end).contains(&halted);
        let deciders = guard.id.0..if is_above { guard.id.0 + 1 } else { end.0 };
        let mut seen = HashSet::default();
        let read = deciders
            .flat_map(|id| self.outline.node(NodeId(id)).uses())
            .filter(|used| matches!(used.access, Access::Read | Access::Peek | Access::ReadWrite))
            .filter(|used| {
                let attribute = self.outline.node(used.node).attribute_of(used);
                !attribute.is_some_and(|it| Conditions::runs_afterwards(it.name()))
            })
            .filter(|used| seen.insert(self.blackboard.live(used.key)))
            .filter_map(|used| {
                let name = self.outline.keys.get(used.key.index())?.1.clone()?;
                let value = match is_above {
                    true => self.blackboard.value(used.key),
                    false => self.as_read_by(used.node, used.key),
                };
                Some((name, value?.clone()))
            });
        Some(Arc::new(HaltCause {
            node: guard.id,
            read: read.take(MOST_VALUES).collect(),
        }))
    }

    /// Notes the value that a write is about to replace.
    #[inline(never)]
    pub(super) fn keep_for_guards(&mut self, key: Key) {
        let journal = &mut self.journal;
        // A halt outside a tick has no guard.
        if journal.decider.is_some() && journal.replaced.len() < Journal::LIMIT {
            let value = self.blackboard.stored(key).cloned();
            journal.replaced.push((journal.events.len(), key, value));
        }
    }

    /// That of the halts since the last answer of any node. They may have written since.
    fn guard_under_way(&self) -> Option<&Arc<HaltCause>> {
        let events = self.journal.events.iter().rev();
        let mut since_answer = events.take_while(|event| answer_in(event).is_none());
        since_answer.find_map(|event| match event {
            Event::Transition { guard, .. } => guard.as_ref(),
            _ => None,
        })
    }

    /// What `key` held when `reader` had its turn in this tick, if it had one.
    fn as_read_by(&self, reader: NodeId, key: Key) -> Option<&Value> {
        let live = |key| self.blackboard.live(key);
        let replaced = self.journal.replaced.iter();
        let mut replaced = replaced.filter(|it| live(it.1) == live(key)).peekable();
        let turn = replaced.peek().and_then(|_| self.turn_of(reader));
        match turn.and_then(|turn| replaced.find(|(after, ..)| *after > turn)) {
            Some((.., value)) => value.as_ref().map(Value::plain),
            None => self.blackboard.value(key),
        }
    }

    /// The position of its last answer. A parent reads before its children run, so its start counts.
    fn turn_of(&self, node: NodeId) -> Option<usize> {
        let events = self.journal.events.iter().enumerate().rev();
        let mut own = events.filter_map(|(at, event)| {
            answer_in(event).and_then(|(of, state)| (of == node).then_some((at, state)))
        });
        let (last, state) = own.next()?;
        let is_parent = self.outline.node(node).info().end.0 > node.0 + 1;
        let before = (is_parent && state != State::Running).then(|| own.next());
        match before.flatten() {
            Some((start, State::Running)) => Some(start),
            _ => Some(last),
        }
    }
}

/// A node that has started, ended or been skipped, and its state after that.
fn answer_in(event: &Event) -> Option<(NodeId, State)> {
    match *event {
        Event::Transition {
            node, to, skipped, ..
        } => (skipped || to != State::Idle).then_some((node, to)),
        Event::Skipped { node } => Some((node, State::Idle)),
        _ => None,
    }
}
