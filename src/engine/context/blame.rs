//! Remembers which node decided each failure, and why, without allocating.
//!
//! A node that fails with a reason of its own is the cause. Any other parent takes the cause of the
//! child that failed last, among those that failed since the parent started and have not run since.

use std::{
    borrow::Cow,
    fmt::{Display, Write},
};

use crate::engine::{Kind, NodeId, Outline, Saveable, StateVisitor};
use crate::sort::sort;

/// Names the child in a decorator's reason that is only about that child's result. Doing so in the
/// tick would slow down every guard under an `Inverter`.
pub(in crate::engine) fn in_full<'a>(
    reason: &'a str,
    node: NodeId,
    outline: &Outline,
) -> Cow<'a, str> {
    let (view, child) = (outline.node(node), NodeId(node.0 + 1));
    if view.manifest().kind == Kind::Decorator
        && child < view.info().end
        && let Some((before, after @ ("succeeded" | "failed when it ran"))) =
            reason.split_once("its child ")
    {
        let name = outline.node(child).name();
        return format!("{before}its child \"{name}\" {after}").into();
    }
    reason.into()
}

/// When a node last started or failed, counted in failures of any node. A failure's mark is odd.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::engine) struct Mark(u64);

impl Mark {
    #[inline]
    pub fn is_failure_since(self, start: Self) -> bool {
        self.0 % 2 == 1 && self > start
    }
}

/// A node's last failure.
#[derive(Clone, Copy)]
struct Failure {
    cause: NodeId,
    /// Whether it said anything, when it was last the cause itself.
    has_reason: bool,
}

pub(in crate::engine) struct Blame {
    /// By node.
    by_node: Box<[Failure]>,
    /// By node, and apart, since most failures have none. A text's room is used again.
    reasons: Box<[Cow<'static, str>]>,
    /// The cause of the latest failure.
    latest: Option<NodeId>,
    now: Mark,
    /// The draft is this if it is not empty, and else `text`.
    fixed: &'static str,
    text: String,
    /// Whether there is a reason that no node has claimed yet.
    has_draft: bool,
    /// Actions that failed with a reason of their own, until the log collects them.
    pub failures: Vec<(NodeId, String)>,
}

impl Blame {
    const FAILURES_KEPT: usize = 16;

    pub fn new(node_count: usize) -> Self {
        let none = Failure {
            cause: NodeId::ROOT,
            has_reason: false,
        };
        Self {
            by_node: vec![none; node_count].into(),
            reasons: vec!["".into(); node_count].into(),
            latest: None,
            now: Mark::default(),
            fixed: "",
            text: String::new(),
            has_draft: false,
            failures: Vec::new(),
        }
    }

    /// The mark of a node that starts now.
    #[inline]
    pub fn start(&self) -> Mark {
        self.now
    }

    #[inline]
    pub fn has_draft(&self) -> bool {
        self.has_draft
    }

    /// The reason that no node has claimed yet.
    pub fn drafted(&self) -> &str {
        match self.text.is_empty() {
            true => self.fixed,
            false => &self.text,
        }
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

    /// Makes a node the cause of its own failure, with the draft as its reason.
    #[inline(always)]
    pub fn claim(&mut self, node: NodeId, kind: Kind) -> Mark {
        let has_reason = std::mem::take(&mut self.has_draft);
        self.by_node[node.index()].has_reason = has_reason;
        if has_reason {
            match self.text.is_empty() {
                true => self.reasons[node.index()] = self.fixed.into(),
                false => self.claim_text(node, kind),
            }
        }
        self.settle(node, node)
    }

    /// Gives a node's failure the cause that the last one of `decider` had.
    #[inline]
    pub fn pass_on(&mut self, node: NodeId, decider: NodeId) -> Mark {
        self.settle(node, self.cause_of(decider))
    }

    #[inline(always)]
    fn settle(&mut self, node: NodeId, cause: NodeId) -> Mark {
        self.by_node[node.index()].cause = cause;
        self.latest = Some(cause);
        self.now.0 += 2;
        Mark(self.now.0 - 1)
    }

    #[cold]
    fn claim_text(&mut self, node: NodeId, kind: Kind) {
        let reason = self.reasons[node.index()].to_mut();
        reason.clone_from(&self.text);
        if kind != Kind::Condition && self.failures.len() < Self::FAILURES_KEPT {
            self.failures.push((node, self.text.clone()));
        }
    }

    /// Of its last failure.
    #[inline]
    pub fn cause_of(&self, node: NodeId) -> NodeId {
        self.by_node[node.index()].cause
    }

    /// What a cause said. It is empty if it said nothing.
    pub fn reason_of(&self, cause: NodeId) -> &str {
        match self.by_node[cause.index()].has_reason {
            true => &self.reasons[cause.index()],
            false => "",
        }
    }

    pub fn latest(&self) -> Option<(NodeId, &str)> {
        self.latest.map(|cause| (cause, self.reason_of(cause)))
    }

    /// Saves or restores the latest failure, and those of the nodes in `open`. It gives these new
    /// marks in the same order, and a default mark stays one.
    pub fn visit_state(&mut self, open: &mut Vec<(Mark, NodeId)>, visitor: &mut StateVisitor) {
        sort(open);
        let describe = |&(mark, node): &(Mark, NodeId)| {
            let cause = self.cause_of(node);
            let reason = String::from(self.reason_of(cause));
            ((mark != Mark::default(), node.0), (cause.0, reason))
        };
        let mut saved = Vec::from_iter(open.iter().map(describe));
        let latest = self.latest();
        saved.extend(latest.map(|(cause, reason)| ((false, cause.0), (cause.0, reason.into()))));
        saved.visit_state(visitor);
        if !visitor.is_restoring() {
            return;
        }
        open.clear();
        (self.latest, self.has_draft) = (None, false);
        self.failures.clear();
        for ((has_mark, node), (cause, reason)) in saved {
            if node.max(cause) as usize >= self.by_node.len() {
                return visitor.refuse();
            }
            self.by_node[cause as usize].has_reason = true;
            self.reasons[cause as usize] = reason.into();
            let mark = self.settle(NodeId(node), NodeId(cause));
            open.push((if has_mark { mark } else { Mark::default() }, NodeId(node)));
        }
        // The last is the latest failure.
        open.pop();
    }
}
