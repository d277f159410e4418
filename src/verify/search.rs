//! Visits every state that a run can reach, nearest first.

use std::{
    ops::ControlFlow,
    rc::Rc,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use foldhash::HashMap;

use super::{
    fairness::{Edge, Graph, Lasso},
    model::{Doubt, Model, State, Step},
    zone::Zone,
};
use crate::{engine::Cause, sim::Query};

/// A state can be followed by very many ticks, so their number needs a bound of its own.
const TICKS_PER_STATE: u64 = 100;
const TICKS_PER_REPORT: u64 = 1 << 12;

/// When a search gives up, and whom it tells how it is going.
#[derive(Clone, Copy)]
pub(crate) struct Limits<'a> {
    pub states: usize,
    pub bytes: usize,
    pub interrupted: &'a AtomicBool,
    pub progress: &'a dyn Fn(Effort),
}

#[derive(Clone, Copy, Default, serde::Serialize)]
pub(crate) struct Effort {
    pub states: usize,
    pub ticks: u64,
    pub bytes: usize,
}

struct Visited {
    state: Rc<State>,
    zone: Zone,
    reached_by: Option<Edge>,
}

/// What the search looks for.
#[derive(Clone, Copy)]
pub(super) struct Goals {
    pub never: usize,
    pub possible: usize,
    pub always_ends: bool,
}

pub(super) enum End {
    /// Every state was visited, or nothing was left to look for.
    Complete,
    /// This `never` rule is true after these ticks.
    Broken(usize, Vec<Edge>),
    Endless(Lasso),
    Undecided(Doubt),
    Interrupted,
}

pub(super) struct Search {
    visited: Vec<Visited>,
    /// The places in `visited` of each state's zones.
    zones_of: HashMap<Rc<State>, Vec<usize>>,
    pub effort: Effort,
    /// By rule, whether it is true after some tick.
    pub were_true: Vec<bool>,
    /// By node, whether it starts in some run.
    pub have_started: Vec<bool>,
    pub fault: Option<Cause>,
}

impl Search {
    pub fn run(model: &mut Model, goals: Goals, limits: Limits) -> (Self, End) {
        let mut search = Self {
            visited: Vec::new(),
            zones_of: HashMap::default(),
            effort: Effort::default(),
            were_true: vec![false; goals.never + goals.possible],
            have_started: vec![false; model.outline.nodes.len()],
            fault: None,
        };
        let end = search.visit_all(model, goals, limits);
        (search, end.unwrap_or_else(End::Undecided))
    }

    fn visit_all(&mut self, model: &mut Model, goals: Goals, limits: Limits) -> Result<End, Doubt> {
        let mut graph = Graph::default();
        self.add(model.first_state(), None, goals);
        let mut from = 0;
        while let Some(Visited { state, zone, .. }) = self.visited.get(from) {
            let (state, zone, mut nth) = (state.clone(), zone.clone(), 0);
            let end = model.steps(&state, &zone, |mut step| {
                let edge = (from, nth);
                nth += 1;
                if let Some(rule) = self.note(&step, goals) {
                    return ControlFlow::Break(Some(End::Broken(rule, self.path_through(edge))));
                }
                if let Some(next) = step.next.take() {
                    let to = self.add(next, Some(edge), goals);
                    if goals.always_ends {
                        self.effort.bytes += graph.add(edge, to, &state, &step);
                    }
                }
                self.check(goals, limits)
            })?;
            match end {
                Some(Some(end)) => return Ok(end),
                Some(None) => return Err(self.too_large(model, limits)),
                None => from += 1,
            }
        }
        let lasso = graph.endless_run(|state| self.path_to(state));
        Ok(lasso.map_or(End::Complete, End::Endless))
    }

    /// Gives a `never` rule that the tick has broken.
    fn note(&mut self, step: &Step, goals: Goals) -> Option<usize> {
        self.effort.ticks += 1;
        for (was_true, is_true) in self.were_true.iter_mut().zip(&step.truths) {
            *was_true |= is_true;
        }
        for (leaf, _) in step.facts.iter().filter(|(_, it)| *it == Query::Started) {
            self.have_started[leaf.index()] = true;
        }
        if let (None, Err(fault)) = (&self.fault, &step.outcome) {
            self.fault = Some(fault.clone());
        }
        step.truths[..goals.never].iter().position(|&it| it)
    }

    /// Breaks with nothing at a limit.
    fn check(&self, goals: Goals, limits: Limits) -> ControlFlow<Option<End>> {
        let Effort {
            states,
            ticks,
            bytes,
        } = self.effort;
        if ticks.is_multiple_of(TICKS_PER_REPORT) {
            (limits.progress)(self.effort);
        }
        let most_ticks = TICKS_PER_STATE.saturating_mul(limits.states as u64);
        if goals.never == 0 && !goals.always_ends && !self.were_true.contains(&false) {
            ControlFlow::Break(Some(End::Complete))
        } else if limits.interrupted.load(Relaxed) {
            ControlFlow::Break(Some(End::Interrupted))
        } else if states > limits.states || bytes > limits.bytes || ticks > most_ticks {
            ControlFlow::Break(None)
        } else {
            ControlFlow::Continue(())
        }
    }

    /// A zone within a known one has nothing new. But the larger one may allow a loop that it does not.
    fn add(
        &mut self,
        (state, zone): (State, Zone),
        reached_by: Option<Edge>,
        goals: Goals,
    ) -> usize {
        const OVERHEAD: usize = 256;
        let state = match self.zones_of.get_key_value(&state) {
            Some((state, known)) => {
                let covers =
                    |known: &Zone| *known == zone || (!goals.always_ends && known.includes(&zone));
                if let Some(&found) = known.iter().rfind(|&&it| covers(&self.visited[it].zone)) {
                    return found;
                }
                state.clone()
            }
            None => {
                self.effort.bytes += state.bytes();
                Rc::new(state)
            }
        };
        self.zones_of
            .entry(state.clone())
            .or_default()
            .push(self.visited.len());
        self.effort.bytes += zone.bytes() + OVERHEAD;
        self.effort.states += 1;
        self.visited.push(Visited {
            state,
            zone,
            reached_by,
        });
        self.visited.len() - 1
    }

    fn path_to(&self, state: usize) -> Vec<Edge> {
        let last = self.visited[state].reached_by;
        last.map(|edge| self.path_through(edge)).unwrap_or_default()
    }

    fn path_through(&self, last: Edge) -> Vec<Edge> {
        let backwards =
            std::iter::successors(Some(last), |(from, _)| self.visited[*from].reached_by);
        let mut path: Vec<_> = backwards.collect();
        path.reverse();
        path
    }

    /// Makes the ticks of a path again, each with the state that it follows.
    pub fn steps_along(
        &self,
        path: &[Edge],
        model: &mut Model,
    ) -> Result<Vec<(Rc<State>, Step)>, Doubt> {
        let mut steps = Vec::new();
        for &(from, nth) in path {
            let (Visited { state, zone, .. }, mut count) = (&self.visited[from], 0..);
            let step = model.steps(state, zone, |step| match count.next() == Some(nth) {
                true => ControlFlow::Break(step),
                false => ControlFlow::Continue(()),
            })?;
            steps.extend(step.map(|step| (state.clone(), step)));
        }
        Ok(steps)
    }

    /// Names a key that seems to grow without end.
    fn too_large(&self, model: &mut Model, limits: Limits) -> Doubt {
        const SAMPLES: usize = 64;
        let mut values: HashMap<String, Vec<f64>> = HashMap::default();
        for visited in self
            .visited
            .iter()
            .step_by(self.visited.len().div_ceil(SAMPLES))
        {
            for (key, number) in model.numbers_in(&visited.state) {
                let seen = values.entry(key).or_default();
                seen.extend((!seen.contains(&number)).then_some(number));
            }
        }
        let limit = match self.effort {
            Effort { bytes, .. } if bytes > limits.bytes => format!("{} MB", limits.bytes >> 20),
            Effort { states, .. } if states > limits.states => format!("{} states", limits.states),
            Effort { ticks, .. } => format!("{} ticks", ticks - 1),
        };
        let most_varied = values.iter().max_by_key(|(key, seen)| (seen.len(), *key));
        match most_varied.filter(|(_, seen)| seen.len() > SAMPLES / 4) {
            Some((key, _)) => Doubt {
                cause: format!(
                    "the search reached its limit of {limit}, as `{key}` keeps taking new values"
                ),
                help: "bound that key, as in `n := min(n + 1, 3)`",
            },
            None => Doubt {
                cause: format!("the search reached its limit of {limit}"),
                help: "raise --max-states or --max-memory, list fewer values, or prove one subtree at a time",
            },
        }
    }
}
