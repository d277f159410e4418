//! Stands between a tree's deadlines and the zone.
//!
//! Every tick of a search happens at the same made-up time. A timer that is to have run out gets an
//! earlier deadline, and one that is not gets a far one that tells which timer it is. What the tick
//! leaves in the deadlines then shows which timers it kept, and which it started.

use std::time::Duration;

use super::zone::{Origin, Zone};
use crate::sim::Choices;

pub(super) const NOW: Duration = Duration::from_secs(1);
const FAR_SECONDS: u64 = u64::MAX / 2;
/// A longer timer counts as one that never runs out.
const LONGEST: Duration = Duration::from_secs(1_000_000_000);
/// After this many ticks in a row that asked for the next one at once, time may pass. Otherwise no
/// timer would ever end a loop of instant leaves.
pub(super) const FREE_YIELDS: u8 = 32;

/// What makes the next tick come.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Wakes {
    /// For each running timer, whether the tick comes no later than its end.
    pub by_timer: Vec<bool>,
    /// How many ticks in a row have asked for the next one at once.
    yields: u8,
}

impl Wakes {
    pub fn is_at_once(&self) -> bool {
        (1..=FREE_YIELDS).contains(&self.yields)
    }
}

fn far_time(timer: usize) -> Duration {
    Duration::new(FAR_SECONDS, timer as u32)
}

fn timer_in(deadline: Option<Duration>) -> Option<usize> {
    let far = deadline.filter(|time| time.as_secs() == FAR_SECONDS);
    far.map(|time| time.subsec_nanos() as usize)
}

/// The place of each running timer among the deadlines.
pub(super) fn places(deadlines: &[Option<Duration>]) -> impl Iterator<Item = usize> {
    (0..deadlines.len()).filter(|&place| timer_in(deadlines[place]).is_some())
}

/// Lets time pass until the next tick, and chooses for each timer whether it has run out by then.
pub(super) fn pass_time(zone: &mut Zone, wakes: &Wakes, choices: &mut Choices) -> Vec<bool> {
    if !wakes.is_at_once() {
        zone.let_time_pass();
    }
    let timers = 0..wakes.by_timer.len();
    for timer in timers.clone().filter(|&timer| wakes.by_timer[timer]) {
        // No time passing at all always fits.
        *zone = zone.with_at_least(timer, 0).unwrap_or_else(|| zone.clone());
    }
    let choose = |timer| {
        let (part, has_expired) = match (zone.with_at_least(timer, 1), zone.with_expired(timer)) {
            (Some(_), Some(expired)) if choices.pick(2) == 1 => (Some(expired), true),
            (None, expired) => (expired, true),
            (running, _) => (running, false),
        };
        part.into_iter().for_each(|part| *zone = part);
        has_expired
    };
    timers.map(choose).collect()
}

/// Marks the timers that have run out, and numbers the others from 0 again.
pub(super) fn expire(deadlines: &mut [Option<Duration>], have_expired: &[bool]) {
    let mut numbers = (0..).map(far_time);
    for deadline in deadlines {
        match timer_in(*deadline) {
            Some(timer) if have_expired[timer] => *deadline = Some(Duration::ZERO),
            Some(_) => *deadline = numbers.next(),
            None => {}
        }
    }
}

/// The timers that run after a tick.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Timers {
    /// A kept one has the number that [`expire`] gave it.
    origins: Vec<Origin>,
    wake: Vec<bool>,
    /// Whether the tick asked for the next one at once.
    has_yielded: bool,
}

impl Timers {
    /// Numbers those in `deadlines`. `asked` are the moments for which the tick asked for another.
    pub fn renumber(deadlines: &mut [Option<Duration>], asked: &[Duration]) -> Self {
        let mut timers = Self::default();
        for time in deadlines.iter_mut().flatten() {
            let origin = match timer_in(Some(*time)) {
                Some(timer) => Origin::Kept(timer),
                None if *time <= NOW => {
                    *time = Duration::ZERO;
                    continue;
                }
                None if *time - NOW > LONGEST => {
                    *time = Duration::MAX;
                    continue;
                }
                None => Origin::Started((*time - NOW).as_nanos() as i64),
            };
            timers.wake.push(asked.contains(time));
            *time = far_time(timers.origins.len());
            timers.origins.push(origin);
        }
        // Without a timer it makes no difference when the next tick comes.
        timers.has_yielded = !timers.origins.is_empty() && asked.iter().any(|&time| time <= NOW);
        timers
    }

    /// Where each comes from, by the numbers that the timers had before some of them ran out.
    pub fn origins(&self, have_expired: &[bool]) -> Vec<Origin> {
        let running = (0..have_expired.len()).filter(|&timer| !have_expired[timer]);
        let origin = |&origin| match origin {
            Origin::Kept(timer) => Origin::Kept(running.clone().nth(timer).unwrap_or(timer)),
            started => started,
        };
        self.origins.iter().map(origin).collect()
    }

    pub fn wakes(&self, before: &Wakes) -> Wakes {
        Wakes {
            by_timer: self.wake.clone(),
            yields: u8::from(self.has_yielded) * (before.yields + 1).min(FREE_YIELDS + 1),
        }
    }

    pub fn bytes_held(&self) -> usize {
        self.origins.capacity() * size_of::<Origin>() + self.wake.capacity()
    }
}
