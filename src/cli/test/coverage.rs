//! Which nodes the scenarios reached, and how they ended. A node counts as it is written, however
//! many trees and calls it is part of.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use foldhash::HashMap;

use crate::{
    engine::{Event, Kind, NodeView, Origin, Outline, State, Tree},
    runtime::{Ending, Moment, Observer, lock},
    sort::sort_by,
};

/// A file, a line and a column.
type Place = (PathBuf, usize, usize);

#[derive(Clone, Default)]
pub(super) struct Coverage(Arc<Mutex<HashMap<Place, Written>>>);

struct Written {
    name: String,
    /// A `Script` or a `Log` cannot fail, and nobody need be told.
    has_two_outcomes: bool,
    seen: Seen,
}

/// By [`State`].
type Seen = [bool; 4];

/// Watches one scenario.
pub(super) struct Watcher {
    coverage: Coverage,
    outline: Option<Arc<Outline>>,
    seen: Vec<Seen>,
}

impl Coverage {
    pub fn observer(&self) -> Watcher {
        Watcher {
            coverage: self.clone(),
            outline: None,
            seen: Vec::new(),
        }
    }
}

impl Observer for Watcher {
    fn started(&mut self, tree: &Tree) {
        self.seen = vec![Seen::default(); tree.outline().nodes.len()];
        self.outline = Some(tree.outline().clone());
    }

    fn ticked(&mut self, moment: &Moment) {
        for event in moment.events {
            if let Event::Transition { node, to, .. } = event {
                self.seen[node.index()][*to as usize] = true;
            }
        }
    }

    fn ended(&mut self, _: &Ending) {
        let (mut all, mut files) = (lock(&self.coverage.0), HashMap::default());
        for (node, seen) in self.outline.iter().flat_map(|it| it.iter()).zip(&self.seen) {
            let at = node.location();
            let file = files.entry(at.file().to_owned()).or_insert_with(|| {
                Path::new(at.file())
                    .canonicalize()
                    .unwrap_or_else(|_| at.file().into())
            });
            let written = all
                .entry((file.clone(), at.line(), at.column()))
                .or_insert_with(|| Written {
                    name: node.to_string(),
                    has_two_outcomes: has_two_outcomes(node),
                    seen: Seen::default(),
                });
            written
                .seen
                .iter_mut()
                .zip(seen)
                .for_each(|(all, own)| *all |= own);
        }
    }
}

fn has_two_outcomes(node: NodeView) -> bool {
    let manifest = node.manifest();
    let is_users = matches!(manifest.origin, Origin::Added | Origin::Declared);
    let depends_on_more = is_users || manifest.is_external || manifest.senses_robot;
    node.kind() == Kind::Condition || (node.kind() == Kind::Action && depends_on_more)
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = lock(&self.0);
        let mut all = Vec::from_iter(all.iter());
        sort_by(&mut all, |a, b| a.0.cmp(b.0));
        let (mut reached, mut outcomes, mut outcomes_seen) = (0, 0, 0);
        for (_, written) in &all {
            let Written {
                name,
                has_two_outcomes,
                seen,
            } = written;
            let (is_reached, ends) = (seen.contains(&true), [State::Success, State::Failure]);
            let wanted = if *has_two_outcomes { &ends[..] } else { &[] };
            let missed: Vec<_> = wanted
                .iter()
                .filter(|&&it| !seen[it as usize])
                .map(|it| it.name())
                .collect();
            reached += usize::from(is_reached);
            outcomes += wanted.len();
            outcomes_seen += wanted.len() - missed.len();
            if !is_reached {
                writeln!(f, "never reached: {name}")?;
            } else if !missed.is_empty() {
                writeln!(f, "never {}: {name}", missed.join(" or "))?;
            }
        }
        writeln!(
            f,
            "coverage: {reached} of {} nodes, and {outcomes_seen} of {outcomes} outcomes of leaves",
            all.len()
        )
    }
}
