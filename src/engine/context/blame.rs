//! Remembers which node decided the latest failure, and why, without allocating.

use std::{
    fmt::{Display, Write},
    sync::Arc,
};

use crate::engine::{Kind, NodeId, Saveable, StateVisitor};

#[derive(Default)]
pub(in crate::engine) struct Blame {
    node: Option<NodeId>,
    /// The reason is this if it is not empty, and else `text`.
    fixed: &'static str,
    text: String,
    /// Whether the reason is a new one, which no node has claimed yet.
    has_draft: bool,
    /// Actions that failed with a reason of their own, until the log collects them.
    pub failures: Vec<(NodeId, String)>,
}

/// Between ticks there is no draft, and the failures belong to the log.
impl Saveable for Blame {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let mut latest = self
            .latest()
            .map(|(node, reason)| (node.0, String::from(reason)));
        latest.visit_state(visitor);
        if visitor.is_restoring() {
            let (node, text) = latest.unzip();
            *self = Self {
                node: node.map(NodeId),
                text: text.unwrap_or_default(),
                ..Self::default()
            };
        }
    }
}

impl Blame {
    const FAILURES_KEPT: usize = 16;

    #[inline]
    pub fn has_draft(&self) -> bool {
        self.has_draft
    }

    pub fn draft(&mut self, reason: &dyn Display) {
        self.draft_fixed("");
        // Writing to a string only fails if `reason` does, and then a part of it is still useful.
        let _ = write!(self.text, "{reason}");
    }

    #[inline]
    pub fn draft_fixed(&mut self, reason: &'static str) {
        self.fixed = reason;
        self.text.clear();
        self.has_draft = true;
    }

    /// Names the node that has just failed.
    #[inline]
    pub fn settle(&mut self, node: NodeId, kind: Kind) {
        if !self.has_draft {
            self.draft_fixed("");
        } else if !self.text.is_empty() && kind != Kind::Condition {
            self.keep(node);
        }
        self.node = Some(node);
        self.has_draft = false;
    }

    #[cold]
    fn keep(&mut self, node: NodeId) {
        if self.failures.len() < Self::FAILURES_KEPT {
            self.failures.push((node, self.text.clone()));
        }
    }

    pub fn latest(&self) -> Option<(NodeId, &str)> {
        Some((
            self.node?,
            if self.fixed.is_empty() {
                &self.text
            } else {
                self.fixed
            },
        ))
    }

    pub fn reason_of(&self, node: NodeId) -> Option<Arc<str>> {
        let (blamed, reason) = self.latest()?;
        (blamed == node && !reason.is_empty()).then(|| reason.into())
    }
}
