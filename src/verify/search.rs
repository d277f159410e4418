//! Visits every state that a run can reach, nearest first.

use std::{
    ops::ControlFlow::{self, Break, Continue},
    rc::Rc,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use foldhash::HashMap;

use super::{
    counterexample::Step,
    fairness::{Edge, Graph, Lasso, LeafEnds},
    intervals::Intervals,
    model::{Doubt, Model, Tick},
    situation::{SituationId, State},
    timers::{Timers, Wakes},
    zone::Zone,
};
use crate::{
    engine::Cause,
    sim::{Choices, Query},
    sort::sort_by_key,
};

/// A state can be followed by very many ticks and intervals, so those need a bound of their own.
const STEPS_PER_STATE: u64 = 100;
const STEPS_PER_REPORT: u64 = 1 << 12;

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

/// What a tick makes of a situation. Of the ticks that do the same, only the first is followed.
#[derive(PartialEq, Eq, Hash)]
struct Move {
    to: SituationId,
    timers: Timers,
    /// Only for `always_ends`.
    leaves: LeafEnds,
}

/// Each with the number of its tick.
type Moves = Rc<[(Move, u64)]>;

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
    intervals: Intervals,
    moves: HashMap<SituationId, Moves>,
    /// How many ticks and intervals it has tried.
    steps: u64,
    /// About how much memory its states, moves and loops take.
    own_bytes: usize,
    pub effort: Effort,
    /// By rule, whether it is true after some tick.
    pub were_true: Vec<bool>,
    /// By node, whether it starts in some run.
    pub have_started: Vec<bool>,
    pub fault: Option<Cause>,
    /// Why some run was not followed to its end.
    doubt: Option<Doubt>,
}

impl Search {
    pub fn run(model: &mut Model, goals: Goals, limits: Limits) -> (Self, End) {
        let mut search = Self {
            visited: Vec::new(),
            zones_of: HashMap::default(),
            intervals: Intervals::default(),
            moves: HashMap::default(),
            steps: 0,
            own_bytes: 0,
            effort: Effort::default(),
            were_true: vec![false; goals.never + goals.possible],
            have_started: vec![false; model.outline.nodes.len()],
            fault: None,
            doubt: None,
        };
        let end = search.visit_all(model, goals, limits);
        (search, end.unwrap_or_else(End::Undecided))
    }

    fn visit_all(&mut self, model: &mut Model, goals: Goals, limits: Limits) -> Result<End, Doubt> {
        let (mut graph, mut from) = (Graph::default(), 0);
        let first = State {
            situation: model.first,
            wakes: Wakes::default(),
        };
        self.add((first, Zone::without_timers()), None, goals);
        while from < self.visited.len() {
            match self.visit(from, &mut graph, model, goals, limits)? {
                Break(Some(end)) => return Ok(end),
                Break(None) => return Err(self.too_large(model, limits)),
                Continue(()) => from += 1,
            }
        }
        let lasso = graph.endless_run(|state| self.path_to(state));
        let otherwise = self.doubt.take().map_or(End::Complete, End::Undecided);
        Ok(lasso.map_or(otherwise, End::Endless))
    }

    /// Adds the states that are one tick away.
    fn visit(
        &mut self,
        from: usize,
        graph: &mut Graph,
        model: &mut Model,
        goals: Goals,
        limits: Limits,
    ) -> Result<ControlFlow<Option<End>>, Doubt> {
        let Visited { state, zone, .. } = &self.visited[from];
        let (state, zone, mut choices) = (state.clone(), zone.clone(), Choices::default());
        for nth in 0.. {
            let interval = self.intervals.after((&state, &zone), model, &mut choices)?;
            let moves =
                match self.moves_from(interval.leads_to, (from, nth), model, goals, limits)? {
                    Continue(moves) => moves,
                    Break(end) => return Ok(Break(end)),
                };
            for (Move { to, timers, leaves }, tick) in &*moves {
                let (edge, origins) = ((from, nth, *tick), timers.origins(&interval.have_expired));
                let next = State {
                    situation: *to,
                    wakes: timers.wakes(&state.wakes),
                };
                let to = self.add((next, interval.zone.of(&origins)), Some(edge), goals);
                if goals.always_ends {
                    let before = &model.situations[state.situation];
                    self.own_bytes +=
                        graph.add((edge, to), before, &interval.stopped, &origins, leaves);
                }
            }
            let flow = self.check(model, goals, limits);
            if flow.is_break() || !choices.advance() {
                return Ok(flow);
            }
        }
        Ok(Continue(()))
    }

    /// Makes the ticks of a situation when it is first met, which is after the fewest ticks.
    fn moves_from(
        &mut self,
        situation: SituationId,
        (from, interval): (usize, u64),
        model: &mut Model,
        goals: Goals,
        limits: Limits,
    ) -> Result<ControlFlow<Option<End>, Moves>, Doubt> {
        const OVERHEAD: usize = 64;
        if let Some(known) = self.moves.get(&situation) {
            return Ok(Continue(known.clone()));
        }
        let (mut moves, mut nth) = (HashMap::default(), 0);
        let end = model.ticks(situation, |tick, model| {
            if let Some(rule) = self.note(&tick, goals) {
                return Break(Some(End::Broken(
                    rule,
                    self.path_through((from, interval, nth)),
                )));
            }
            let leaves = goals.always_ends.then(|| LeafEnds::of(&tick));
            if let Some((to, timers)) = tick.next {
                let leaves = leaves.unwrap_or_default();
                let bytes =
                    OVERHEAD + size_of::<Move>() + timers.bytes_held() + leaves.bytes_held();
                moves.entry(Move { to, timers, leaves }).or_insert_with(|| {
                    self.own_bytes += bytes;
                    nth
                });
            }
            nth += 1;
            self.check(model, goals, limits)
        })?;
        if let Some(end) = end {
            return Ok(Break(end));
        }
        let mut moves = Vec::from_iter(moves);
        sort_by_key(&mut moves, |(_, nth)| *nth);
        let moves = Moves::from(moves);
        self.moves.insert(situation, moves.clone());
        Ok(Continue(moves))
    }

    /// Gives a `never` rule that the tick has broken.
    fn note(&mut self, tick: &Tick, goals: Goals) -> Option<usize> {
        self.effort.ticks += 1;
        for (was_true, is_true) in self.were_true.iter_mut().zip(&tick.truths) {
            *was_true |= is_true;
        }
        for (leaf, _) in tick.facts.iter().filter(|(_, it)| *it == Query::Started) {
            self.have_started[leaf.index()] = true;
        }
        if let (None, Err(fault)) = (&self.fault, &tick.outcome) {
            self.fault = Some(fault.clone());
        }
        self.doubt = self.doubt.take().or_else(|| tick.doubt.clone());
        tick.truths[..goals.never].iter().position(|&it| it)
    }

    /// Counts a step. It breaks with nothing at a limit.
    fn check(&mut self, model: &Model, goals: Goals, limits: Limits) -> ControlFlow<Option<End>> {
        self.steps += 1;
        self.effort.bytes = self.own_bytes + self.intervals.bytes + model.situations.bytes();
        if self.steps.is_multiple_of(STEPS_PER_REPORT) {
            (limits.progress)(self.effort);
        }
        let Effort { states, bytes, .. } = self.effort;
        let most_steps = STEPS_PER_STATE.saturating_mul(limits.states as u64);
        if goals.never == 0 && !goals.always_ends && !self.were_true.contains(&false) {
            Break(Some(End::Complete))
        } else if limits.interrupted.load(Relaxed) {
            Break(Some(End::Interrupted))
        } else if states > limits.states || bytes > limits.bytes || self.steps > most_steps {
            Break(None)
        } else {
            Continue(())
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
            None => Rc::new(state),
        };
        self.zones_of
            .entry(state.clone())
            .or_default()
            .push(self.visited.len());
        self.own_bytes += zone.bytes() + OVERHEAD;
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
            std::iter::successors(Some(last), |(from, ..)| self.visited[*from].reached_by);
        let mut path: Vec<_> = backwards.collect();
        path.reverse();
        path
    }

    /// Makes the intervals and ticks of a path again.
    pub fn steps_along(&self, path: &[Edge], model: &mut Model) -> Result<Vec<Step>, Doubt> {
        let (mut steps, mut intervals) = (Vec::new(), Intervals::default());
        for &(from, nth_interval, nth_tick) in path {
            let (Visited { state, zone, .. }, mut choices) =
                (&self.visited[from], Choices::default());
            for _ in 0..nth_interval {
                intervals.after((state, zone), model, &mut choices)?;
                choices.advance();
            }
            let (interval, mut count) = (intervals.after((state, zone), model, &mut choices)?, 0..);
            let tick = model.ticks(interval.leads_to, |tick, _| {
                match count.next() == Some(nth_tick) {
                    true => Break(tick),
                    false => Continue(()),
                }
            })?;
            let wakes = state.wakes.clone();
            steps.extend(tick.map(|tick| Step {
                wakes,
                interval,
                tick,
            }));
        }
        Ok(steps)
    }

    /// Names a key that seems to grow without end.
    fn too_large(&self, model: &mut Model, limits: Limits) -> Doubt {
        const SAMPLES: usize = 64;
        if let Some(doubt) = &self.doubt {
            return doubt.clone();
        }
        let mut values: HashMap<String, Vec<f64>> = HashMap::default();
        for visited in self
            .visited
            .iter()
            .step_by(self.visited.len().div_ceil(SAMPLES))
        {
            for (key, number) in model.numbers_in(visited.state.situation) {
                let seen = values.entry(key).or_default();
                seen.extend((!seen.contains(&number)).then_some(number));
            }
        }
        let limit = match self.effort {
            Effort { bytes, .. } if bytes > limits.bytes => format!("{} MB", limits.bytes >> 20),
            Effort { states, .. } if states > limits.states => format!("{} states", limits.states),
            _ => format!("{} ticks", self.steps - 1),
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
