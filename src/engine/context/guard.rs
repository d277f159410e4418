//! Tells observers which node caused a halt.

use std::sync::Arc;

use foldhash::HashSet;

use super::Cx;
use crate::engine::{Access, HaltCause, NodeId};

/// A guard may be a whole subtree.
const MOST_VALUES: usize = 8;

impl Cx {
    /// The guard of a halt of `halted` that begins now, if it is a node's doing.
    pub(in crate::engine) fn guard_of(&self, halted: NodeId) -> Option<Arc<HaltCause>> {
        let guard = self.outline.node(self.journal.decider?);
        let end = guard.info().end;
        // A parent that halts its child has decided that alone.
        let is_above = (guard.id..end).contains(&halted);
        let deciders = guard.id.0..if is_above { guard.id.0 + 1 } else { end.0 };
        let mut seen = HashSet::default();
        let read = deciders
            .flat_map(|id| self.outline.node(NodeId(id)).uses())
            .filter(|used| matches!(used.access, Access::Read | Access::Peek | Access::ReadWrite))
            .filter(|used| seen.insert(self.blackboard.live(used.key)))
            .filter_map(|used| {
                let name = self.outline.keys.get(used.key.index())?.1.clone()?;
                Some((name, self.blackboard.value(used.key)?.clone()))
            });
        Some(Arc::new(HaltCause {
            node: guard.id,
            read: read.take(MOST_VALUES).collect(),
        }))
    }
}
