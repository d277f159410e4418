//! Saving a tree's run, and restoring it.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Tree;
use crate::engine::{Saveable, Snapshot, SnapshotError, State, StateVisitor, context::Mark};

impl Tree {
    /// The state of the run. It changes nothing; the `mut` is that of `visit_state`.
    pub fn save(&mut self) -> Result<Snapshot, SnapshotError> {
        let mut snapshot = Snapshot {
            fingerprint: self.fingerprint(),
            now: self.cx.now,
            next_deadline: self.cx.deadline,
            ..Snapshot::default()
        };
        self.visit_state(&mut StateVisitor::saving(&mut snapshot.run))
            .map_err(SnapshotError::Unsaveable)?;
        let mut visitor = StateVisitor::saving(&mut snapshot.blame);
        self.visit_blame(&mut visitor);
        Ok(snapshot)
    }

    /// Takes up a run that was saved from a tree of the same files. No node is halted first.
    /// After [`SnapshotError::Damaged`] the tree is half restored, and only fit to be dropped.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), SnapshotError> {
        if snapshot.fingerprint != self.fingerprint() {
            return Err(SnapshotError::OtherTree);
        }
        (self.cx.now, self.cx.deadline) = (snapshot.now, snapshot.next_deadline);
        let [mut run, mut blame] = [&snapshot.run, &snapshot.blame].map(StateVisitor::restoring);
        self.visit_state(&mut run)
            .map_err(|_| SnapshotError::Damaged)?;
        self.visit_blame(&mut blame);
        match run.is_complete() && blame.is_complete() {
            true => Ok(()),
            false => Err(SnapshotError::Damaged),
        }
    }

    /// The error names what could not be visited.
    fn visit_state(&mut self, visitor: &mut StateVisitor) -> Result<(), String> {
        visitor.ticks = self.cx.ticks;
        let blackboard = &mut self.cx.blackboard;
        (blackboard.visit_state(self.outline.keys.len(), visitor))
            .map_err(|key| format!("the Rust value in `{}`", blackboard.name(key)))?;
        self.cx.resources.visit_state(visitor);
        let mut waiting = vec![&mut self.root];
        while let Some(node) = waiting.pop() {
            node.visit_state(visitor);
            if visitor.has_failed {
                return Err(self.outline.node(node.id).to_string());
            }
            waiting.extend(node.children.iter_mut().rev());
        }
        Ok(())
    }

    /// A past failure still matters if a RUNNING parent may yet fail for it, or a leaf may repeat it.
    fn visit_blame(&mut self, visitor: &mut StateVisitor) {
        let (mut open, mut waiting) = (Vec::new(), vec![&self.root]);
        while let Some(parent) = waiting.pop() {
            for child in &parent.children {
                if parent.state == State::Running && child.mark.is_failure_since(parent.mark) {
                    open.push((child.mark, child.id));
                } else if child.state == State::Failure && child.children.is_empty() {
                    open.push((Mark::default(), child.id));
                }
                waiting.extend(Some(child).filter(|child| !child.children.is_empty()));
            }
        }
        self.cx.blame.visit_state(&mut open, visitor);
        if visitor.is_restoring() {
            open.sort_unstable_by_key(|(_, node)| *node);
            let mut waiting = vec![&mut self.root];
            while let Some(node) = waiting.pop() {
                let found = open.binary_search_by_key(&node.id, |(_, node)| *node);
                node.mark = found.map_or(Mark::default(), |at| open[at].0);
                waiting.extend(node.children.iter_mut());
            }
        }
    }

    fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            self.outline.keys.hash(&mut hasher);
            for node in self.outline.iter() {
                (&node.manifest().id, node.info().end).hash(&mut hasher);
                for attribute in node.element().attributes() {
                    (attribute.name(), attribute.value()).hash(&mut hasher);
                }
            }
            hasher.finish()
        })
    }
}
