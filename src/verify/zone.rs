//! Every timing of the running timers at once, as bounds on the differences between them.
//!
//! This is the difference bound matrix of timed automata, over the nanoseconds that each timer has
//! left. Row and column 0 stand for the constant zero.

const UNBOUNDED: i64 = i64::MAX;

/// `bound(a, b)` is the most by which `a` can exceed `b`. Each bound is as tight as the others allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Zone {
    size: usize,
    bounds: Box<[i64]>,
}

/// A timer of the next zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// The timer of this number, from 0, in the present zone.
    Kept(usize),
    /// One that has just been set to this many nanoseconds.
    Started(i64),
}

fn sum(a: i64, b: i64) -> i64 {
    if a == UNBOUNDED || b == UNBOUNDED {
        UNBOUNDED
    } else {
        a + b
    }
}

impl Zone {
    pub fn without_timers() -> Self {
        Self {
            size: 1,
            bounds: [0].into(),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.bounds)
    }

    fn bound(&self, a: usize, b: usize) -> i64 {
        self.bounds[a * self.size + b]
    }

    /// Any amount of time passes.
    pub fn let_time_pass(&mut self) {
        self.bounds[1..self.size].fill(UNBOUNDED);
    }

    /// The part in which `timer` has at least this much left, if there is such a part.
    pub fn with_at_least(&self, timer: usize, left: i64) -> Option<Self> {
        self.tightened(0, timer + 1, -left)
    }

    /// The part in which `timer` has run out, if there is such a part.
    pub fn with_expired(&self, timer: usize) -> Option<Self> {
        self.tightened(timer + 1, 0, 0)
    }

    fn tightened(&self, a: usize, b: usize, most: i64) -> Option<Self> {
        if sum(self.bound(b, a), most) < 0 {
            return None;
        }
        Some(Self::from_fn(self.size, |from, to| {
            let through = sum(sum(self.bound(from, a), most), self.bound(b, to));
            self.bound(from, to).min(through)
        }))
    }

    /// The zone of these timers, at the same moment.
    pub fn of(&self, timers: &[Origin]) -> Self {
        let source = |index: usize| match index.checked_sub(1).map(|timer| timers[timer]) {
            None => (0, 0),
            Some(Origin::Kept(timer)) => (timer + 1, 0),
            Some(Origin::Started(left)) => (0, left),
        };
        Self::from_fn(timers.len() + 1, |a, b| {
            let ((a, a_offset), (b, b_offset)) = (source(a), source(b));
            sum(self.bound(a, b), a_offset - b_offset)
        })
    }

    /// Whether it has every timing of `other`, which is a zone of the same timers.
    pub fn includes(&self, other: &Self) -> bool {
        self.bounds
            .iter()
            .zip(&other.bounds)
            .all(|(own, other)| own >= other)
    }

    fn from_fn(size: usize, bound: impl Fn(usize, usize) -> i64) -> Self {
        let bounds = (0..size * size).map(|index| bound(index / size, index % size));
        Self {
            size,
            bounds: bounds.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_timer_runs_out_first_only_if_it_had_enough_of_a_start() {
        let mut zone = Zone::without_timers().of(&[Origin::Started(100)]);
        zone.let_time_pass();
        let can_outlast = |left_at_start| {
            let zone = zone.with_at_least(0, left_at_start).unwrap();
            let mut both = zone.of(&[Origin::Kept(0), Origin::Started(30)]);
            both.let_time_pass();
            both.with_expired(0).unwrap().with_at_least(1, 1).is_some()
        };
        assert_eq!([29, 30].map(can_outlast), [true, false]);
    }
}
