//! Saving a tree's run, and restoring it.

use twox_hash::XxHash3_128;

use super::Tree;
use crate::engine::{
    Fields, Omission, Saveable, Snapshot, SnapshotError, State, StateVisitor, context::Mark,
};
use crate::sort::sort_by_key;

impl Tree {
    /// The state of the run. It changes nothing; the `mut` is that of `visit_state`.
    pub fn save(&mut self) -> Result<Snapshot, SnapshotError> {
        self.save_with(&mut None)
    }

    /// With a list for `omissions`, it is for a restart.
    pub(super) fn save_with(
        &mut self,
        omissions: &mut Option<Vec<Omission>>,
    ) -> Result<Snapshot, SnapshotError> {
        let mut snapshot = Snapshot {
            fingerprint: self.fingerprint(),
            now: self.cx.now,
            next_deadline: self.cx.deadline,
            ..Snapshot::default()
        };
        self.visit_state(&mut StateVisitor::saving(&mut snapshot.run), omissions)
            .map_err(SnapshotError::Unsaveable)?;
        let mut visitor = StateVisitor::saving(&mut snapshot.blame);
        self.visit_blame(&mut visitor);
        Ok(snapshot)
    }

    /// Takes up a run that was saved from a tree of the same files. No node is halted first.
    /// After [`SnapshotError::Damaged`] the tree is half restored, and only fit to be dropped.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), SnapshotError> {
        self.restore_with(snapshot, &mut None)
    }

    pub(super) fn restore_with(
        &mut self,
        snapshot: &Snapshot,
        omissions: &mut Option<Vec<Omission>>,
    ) -> Result<(), SnapshotError> {
        if snapshot.fingerprint != self.fingerprint() {
            return Err(SnapshotError::OtherTree);
        }
        (self.cx.now, self.cx.deadline) = (snapshot.now, snapshot.next_deadline);
        let [mut run, mut blame] = [&snapshot.run, &snapshot.blame].map(StateVisitor::restoring);
        self.visit_state(&mut run, omissions)
            .map_err(|_| SnapshotError::Damaged)?;
        self.visit_blame(&mut blame);
        match run.is_complete() && blame.is_complete() {
            true => Ok(()),
            false => Err(SnapshotError::Damaged),
        }
    }

    /// Like [`Self::save`], for only what decides the later ticks.
    pub(crate) fn save_run(&mut self, run: &mut Fields) -> Result<(), SnapshotError> {
        self.visit_state(&mut StateVisitor::saving(run), &mut None)
            .map_err(SnapshotError::Unsaveable)
    }

    /// Takes up what [`Self::save_run`] gave. The time, and who is blamed, stay as they are.
    pub(crate) fn restore_run(&mut self, run: &Fields) -> Result<(), SnapshotError> {
        let mut visitor = StateVisitor::restoring(run);
        let is_whole = self.visit_state(&mut visitor, &mut None).is_ok() && visitor.is_complete();
        is_whole.then_some(()).ok_or(SnapshotError::Damaged)
    }

    /// The error names what could not be visited.
    fn visit_state(
        &mut self,
        visitor: &mut StateVisitor,
        omissions: &mut Option<Vec<Omission>>,
    ) -> Result<(), String> {
        (visitor.ticks, visitor.omissions) = (self.cx.ticks, omissions.take());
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
        *omissions = visitor.omissions.take();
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
            sort_by_key(&mut open, |(_, node)| *node);
            let mut waiting = vec![&mut self.root];
            while let Some(node) = waiting.pop() {
                let found = open.binary_search_by_key(&node.id, |(_, node)| *node);
                node.mark = found.map_or(Mark::default(), |at| open[at].0);
                waiting.extend(node.children.iter_mut());
            }
        }
    }

    /// It is stored, so it must be the same in every build, which `Hash` does not promise.
    fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| {
            let mut bytes = Vec::new();
            let mut add = |number: usize, text: &str| {
                bytes.extend(
                    [number, text.len()]
                        .map(|it| (it as u32).to_le_bytes())
                        .as_flattened(),
                );
                bytes.extend(text.as_bytes());
            };
            for (scope, name) in &self.outline.keys {
                add(scope.index(), name.as_deref().unwrap_or_default());
            }
            for node in self.outline.iter() {
                add(node.info().end.index(), &node.manifest().id);
                for attribute in node.element().attributes() {
                    add(0, attribute.name());
                    add(0, attribute.value());
                }
            }
            XxHash3_128::oneshot(&bytes) as u64
        })
    }
}
