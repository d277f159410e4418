//! What scripted leaves and the scenario did, in order.

use std::{sync::Arc, time::Duration};

use indexmap::IndexMap;

use super::scenario::{Command, Step};
use crate::{
    engine::{Key, LogLevel, NodeId},
    source::Diagnostic,
    value::Record,
};

/// A run stops once it has this many entries.
pub const MAX_ENTRIES: usize = 3_000_000;

#[derive(Clone, Default)]
pub struct Journal {
    /// The scenario's time, which goes on while the tree is paused.
    pub now: Duration,
    pub entries: Vec<Entry>,
    /// The first start and the first halt of an action that ran for real, if they were looked for.
    pub unscripted: Vec<(NodeId, Step, Duration)>,
    /// By the input that named it, a field that a scripted leaf did not find.
    pub missing_fields: IndexMap<Key, Diagnostic>,
}

#[derive(Clone)]
pub struct Entry {
    pub time: Duration,
    pub what: What,
    /// A start's inputs, or else what was written.
    pub values: Option<Arc<Record>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum What {
    Leaf(NodeId, Step),
    /// A stub's step, which the trace lists under the stub's ID.
    Stub(NodeId, Step),
    /// A `Log` node wrote a line, which is the entry's only value.
    Log(NodeId, LogLevel),
    /// The scenario wrote to the blackboard.
    Set,
    Command(Command),
}

impl Journal {
    pub fn note(&mut self, what: What, values: Option<Arc<Record>>) {
        self.entries.push(Entry {
            time: self.now,
            what,
            values,
        });
    }
}

impl Entry {
    pub fn step(&self) -> Option<(NodeId, Step)> {
        match self.what {
            What::Leaf(node, step) | What::Stub(node, step) => Some((node, step)),
            What::Log(..) | What::Set | What::Command(_) => None,
        }
    }
}
