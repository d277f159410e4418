//! In place of a scenario's fixed runs: every run that a leaf could take, one after another.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{latitude::Latitude, scenario::Run};
use crate::{engine::NodeId, ros::leaves::Stage, source::yaml::Entries, value::Value};

/// The script of a leaf that no scenario names: SUCCESS.
pub(crate) const UNNAMED: usize = 0;
/// SUCCESS, or FAILURE.
pub(crate) const EITHER: usize = 1;
/// A run that does not end by itself.
pub(crate) const ENDLESS: usize = 2;
/// [`Runs::unsent`](super::scenario::Runs::unsent).
const UNSENT: usize = 3;

/// The choices of one tick. Making the same tick again after each [`Self::advance`] makes them in
/// every possible way.
#[derive(Clone, Default)]
pub(crate) struct Choices {
    /// Each with the number of its options.
    made: Vec<(usize, usize)>,
    next: usize,
    /// The actions that can end in the tick that starts them.
    pub instant: HashSet<NodeId>,
    /// The actions whose cancelled goals can take time to end.
    pub slow_to_cancel: HashSet<NodeId>,
    pub latitudes: HashMap<NodeId, Arc<Latitude>>,
    pub log: Vec<Decision>,
}

#[derive(Clone)]
pub(crate) enum Decision {
    /// A leaf took this script and run, at a start or to take over from an endless one.
    Run {
        leaf: NodeId,
        run: (usize, usize),
        is_start: bool,
    },
    /// A leaf's goal was cancelled, and has not ended at once.
    SlowCancel(NodeId),
    /// At that stage, a leaf wrote these in place of what its run gives.
    Outputs(NodeId, Stage, Entries<Value>),
}

/// What a leaf can do when it is ticked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    Start {
        may_run: bool,
    },
    Running,
    /// Its goal waits for cancels to end, and may wait too long.
    Held,
}

impl Choices {
    /// One of `count` options.
    pub fn pick(&mut self, count: usize) -> usize {
        if count <= 1 {
            return 0;
        }
        if self.next == self.made.len() {
            self.made.push((0, count));
        }
        self.next += 1;
        self.made[self.next - 1].0
    }

    /// Moves on to the next way, if there is one. After the last it is at the first again.
    pub fn advance(&mut self) -> bool {
        self.next = 0;
        self.log.clear();
        while let Some((picked, count)) = self.made.pop() {
            if picked + 1 < count {
                self.made.push((picked + 1, count));
                return true;
            }
        }
        false
    }

    /// Goes back to the first way.
    pub fn reset(&mut self) {
        self.made.clear();
        self.advance();
    }

    /// The last of the script's `runs` are only for a goal that a Cancel leaf has called off.
    pub(super) fn run(
        &mut self,
        leaf: NodeId,
        (script, runs): (usize, &[Run]),
        is_called_off: bool,
        occasion: Occasion,
    ) -> (usize, usize) {
        const GOES_ON: (usize, usize) = (ENDLESS, 0);
        let usual = runs.partition_point(|run| !run.is_own_cancel());
        let count = if is_called_off { runs.len() } else { usual };
        let run = match occasion {
            Occasion::Start { may_run: false } => (script, self.pick(count)),
            Occasion::Start { .. } if !self.instant.contains(&leaf) => GOES_ON,
            Occasion::Held => {
                let mut ways = vec![GOES_ON];
                if runs[0].is_mapped() {
                    ways.push((UNSENT, 0));
                } else {
                    let latitude = self.latitudes.get(&leaf);
                    let is_forgiven = latitude.is_some_and(|it| it.may_succeed_unanswered);
                    ways.push((EITHER, 1));
                    ways.extend(is_forgiven.then_some((UNSENT, 1)));
                    ways.extend(is_called_off.then_some((UNSENT, 2)));
                }
                ways.extend((usual..count).map(|run| (script, run)));
                ways[self.pick(ways.len())]
            }
            _ => (self.pick(count + 1).checked_sub(1)).map_or(GOES_ON, |run| (script, run)),
        };
        let is_start = matches!(occasion, Occasion::Start { .. });
        self.log.push(Decision::Run {
            leaf,
            run,
            is_start,
        });
        run
    }

    /// Whether the run that the leaf has taken last in this tick was a start.
    pub(super) fn has_just_started(&self, leaf: NodeId) -> bool {
        let latest = self.log.iter().rev().find_map(|it| match *it {
            Decision::Run {
                leaf: own,
                is_start,
                ..
            } if own == leaf => Some(is_start),
            _ => None,
        });
        latest == Some(true)
    }

    /// Whether the goal that is being cancelled takes time to end.
    pub(super) fn is_slow_cancel(&mut self, leaf: NodeId) -> bool {
        let is_slow = self.slow_to_cancel.contains(&leaf) && self.pick(2) == 1;
        self.log
            .extend(is_slow.then_some(Decision::SlowCancel(leaf)));
        is_slow
    }
}
