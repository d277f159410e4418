//! Looks for a run that goes on for ever although every leaf, cancel and timer ends.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::{model::Tick, situation::Situation, zone::Origin};
use crate::{
    engine::NodeId,
    sim::{Decision, ENDLESS, Entry, scenario::Step as LeafStep},
    sort::sort_by_key,
};

/// A tick: the state that it follows, which of the intervals from there comes before it, and which
/// of the ticks after that it is.
pub(super) type Edge = (usize, u64, u64);

/// The ticks to a state, and those that lead back to it.
pub(super) struct Lasso {
    pub start: Vec<Edge>,
    pub cycle: Vec<Edge>,
}

/// Something that is assumed to end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pending {
    Leaf(NodeId),
    Cancel(usize),
    /// By its place among the deadlines.
    Timer(usize),
}

struct Move {
    edge: Edge,
    to: usize,
    /// What could have ended in this tick, and did not.
    puts_off: Box<[Pending]>,
    ends: Box<[Pending]>,
}

#[derive(Default)]
pub(super) struct Graph(Vec<Move>);

/// What the leaves did in a tick.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct LeafEnds {
    puts_off: Vec<Pending>,
    ends: Vec<Pending>,
}

impl LeafEnds {
    pub fn of(tick: &Tick) -> Self {
        let going_on = tick
            .decisions
            .iter()
            .filter_map(|decision| match *decision {
                Decision::Run {
                    leaf,
                    run: (ENDLESS, _),
                    is_start: false,
                } => Some(Pending::Leaf(leaf)),
                _ => None,
            });
        let steps = tick.journal.iter().filter_map(Entry::step);
        let ended = steps.filter(|(_, it)| *it != LeafStep::Start);
        Self {
            puts_off: going_on.collect(),
            ends: ended.map(|(leaf, _)| Pending::Leaf(leaf)).collect(),
        }
    }

    pub fn bytes_held(&self) -> usize {
        (self.puts_off.capacity() + self.ends.capacity()) * size_of::<Pending>()
    }
}

impl Graph {
    /// `stopped` are the groups whose cancelled goals ended, and `origins` those of the timers
    /// after the tick. It gives about how many bytes that took.
    pub fn add(
        &mut self,
        (edge, to): (Edge, usize),
        before: &Situation,
        stopped: &[usize],
        origins: &[Origin],
        leaves: &LeafEnds,
    ) -> usize {
        let (mut puts_off, mut ends) = (leaves.puts_off.clone(), leaves.ends.clone());
        let cancels = (0..before.stopping.len()).filter(|&group| before.stopping[group]);
        let cancels = cancels.map(|group| (Pending::Cancel(group), stopped.contains(&group)));
        let timers = before.timer_places().enumerate();
        let timers = timers.map(|(timer, place)| {
            (
                Pending::Timer(place),
                !origins.contains(&Origin::Kept(timer)),
            )
        });
        for (pending, has_ended) in cancels.chain(timers) {
            if has_ended { &mut ends } else { &mut puts_off }.push(pending);
        }
        let bytes = 2 * size_of::<Move>() + (ends.len() + puts_off.len()) * size_of::<Pending>();
        self.0.push(Move {
            edge,
            to,
            puts_off: puts_off.into(),
            ends: ends.into(),
        });
        bytes
    }

    /// Takes away the ticks that put off what nothing in their loop ends, until a loop has none.
    pub fn endless_run(&self, path_to: impl Fn(usize) -> Vec<Edge>) -> Option<Lasso> {
        let mut waiting = VecDeque::from(loops(self.0.iter().collect()));
        while let Some(mut moves) = waiting.pop_front() {
            let ended: HashSet<_> = moves.iter().flat_map(|tick| &tick.ends).collect();
            let count = moves.len();
            moves.retain(|tick| tick.puts_off.iter().all(|it| ended.contains(it)));
            if moves.len() == count {
                let first = moves[0].edge.0;
                return Some(Lasso {
                    start: path_to(first),
                    cycle: fair_cycle(&moves, first),
                });
            }
            waiting.extend(loops(moves));
        }
        None
    }
}

fn by_state<'a>(moves: &[&'a Move], state: fn(&Move) -> usize) -> HashMap<usize, Vec<&'a Move>> {
    let mut map: HashMap<_, Vec<_>> = HashMap::default();
    moves
        .iter()
        .for_each(|&tick| map.entry(state(tick)).or_default().push(tick));
    map
}

/// The moves within each strongly connected component, by Kosaraju's algorithm, nearest first.
fn loops(moves: Vec<&Move>) -> Vec<Vec<&Move>> {
    let (leaving, entering) = (
        by_state(&moves, |it| it.edge.0),
        by_state(&moves, |it| it.to),
    );
    let (mut seen, mut finished) = (HashSet::default(), Vec::new());
    let mut stack: Vec<_> = moves.iter().map(|tick| (tick.edge.0, false)).collect();
    while let Some((state, is_finished)) = stack.pop() {
        if is_finished {
            finished.push(state);
        } else if seen.insert(state) {
            stack.push((state, true));
            stack.extend(
                leaving
                    .get(&state)
                    .into_iter()
                    .flatten()
                    .map(|tick| (tick.to, false)),
            );
        }
    }
    let mut component = HashMap::default();
    for root in finished.into_iter().rev() {
        let mut stack = vec![root];
        while let Some(state) = stack.pop() {
            if seen.remove(&state) {
                component.insert(state, root);
                stack.extend(
                    entering
                        .get(&state)
                        .into_iter()
                        .flatten()
                        .map(|tick| tick.edge.0),
                );
            }
        }
    }
    let mut inner: HashMap<_, Vec<_>> = HashMap::default();
    for tick in moves
        .into_iter()
        .filter(|tick| component[&tick.edge.0] == component[&tick.to])
    {
        inner.entry(component[&tick.to]).or_default().push(tick);
    }
    let mut loops: Vec<_> = inner.into_values().collect();
    sort_by_key(&mut loops, |moves| moves[0].edge);
    loops
}

/// A way round a component that ends whatever it puts off.
fn fair_cycle(moves: &[&Move], first: usize) -> Vec<Edge> {
    let (leaving, mut cycle) = (by_state(moves, |it| it.edge.0), Vec::<&Move>::new());
    loop {
        let here = cycle.last().map_or(first, |tick| tick.to);
        let mut put_off = cycle.iter().flat_map(|tick| &tick.puts_off);
        let owed = put_off
            .find(|it| !cycle.iter().any(|tick| tick.ends.contains(it)))
            .copied();
        if owed.is_none() && here == first && !cycle.is_empty() {
            return cycle.iter().map(|tick| tick.edge).collect();
        }
        let is_wanted = |tick: &Move| owed.map_or(tick.to == first, |it| tick.ends.contains(&it));
        cycle.extend(shortest_way(&leaving, here, is_wanted));
    }
}

/// In a component, there is a way to every move.
fn shortest_way<'a>(
    leaving: &HashMap<usize, Vec<&'a Move>>,
    from: usize,
    is_wanted: impl Fn(&Move) -> bool,
) -> Vec<&'a Move> {
    let (mut came_by, mut waiting) = (HashMap::default(), VecDeque::from([from]));
    came_by.insert(from, None);
    while let Some(state) = waiting.pop_front() {
        for &tick in leaving.get(&state).into_iter().flatten() {
            if is_wanted(tick) {
                let backwards = std::iter::successors(Some(tick), |tick| came_by[&tick.edge.0]);
                return backwards.collect::<Vec<_>>().into_iter().rev().collect();
            }
            came_by.entry(tick.to).or_insert_with(|| {
                waiting.push_back(tick.to);
                Some(tick)
            });
        }
    }
    Vec::new()
}
