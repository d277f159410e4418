//! What happened during a tick. Every view and recording is fed from these.

use std::sync::Arc;

use super::{Key, NodeId, ScopeId, State};
use crate::value::Value;

/// One thing that happened. Its time is that of the tick.
#[derive(Clone, Debug)]
pub(crate) enum Event {
    /// A node changed state. From RUNNING to IDLE is a halt, unless it returned SKIPPED.
    Transition {
        node: NodeId,
        from: State,
        to: State,
        skipped: bool,
        reason: Option<Arc<str>>,
    },
    /// A blackboard entry was written, or removed if there is no value.
    Write {
        key: Key,
        scope: ScopeId,
        name: Arc<str>,
        value: Option<Value>,
    },
    /// A leaf's goal changed state, or sent feedback.
    Goal {
        node: NodeId,
        id: [u8; 16],
        state: &'static str,
        feedback: Option<Value>,
    },
    /// A node went wrong, and the tree is about to be halted.
    Fault { node: NodeId, message: Arc<str> },
}

/// The events that nobody has collected yet.
#[derive(Default)]
pub(super) struct Journal {
    pub is_on: bool,
    pub events: Vec<Event>,
    pub lost: u64,
}

impl Journal {
    /// Room for every node of the largest tree to start, end and be reset in one tick.
    const LIMIT: usize = 600_000;

    pub fn push(&mut self, event: Event) {
        if self.events.len() < Self::LIMIT {
            self.events.push(event);
        } else {
            self.lost += 1;
        }
    }
}
