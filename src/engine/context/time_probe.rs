//! What a tick made of the time, for a proof that tries every timing.

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use crate::engine::NodeId;

#[derive(Default)]
pub(crate) struct TimeProbe {
    /// Every moment for which a node asked for a tick.
    pub wakes: Vec<Duration>,
    /// One more than the ID of a node that read the time itself, and not through a deadline.
    reader: AtomicU32,
}

impl TimeProbe {
    pub(super) fn note_reader(&self, node: NodeId) {
        self.reader.store(node.0 + 1, Relaxed);
    }

    pub fn reader(&self) -> Option<NodeId> {
        self.reader.load(Relaxed).checked_sub(1).map(NodeId)
    }
}
