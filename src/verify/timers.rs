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

fn timer_in(deadline: Option<Duration>) -> Option<usize> {
    let far = deadline.filter(|time| time.as_secs() == FAR_SECONDS);
    far.map(|time| time.subsec_nanos() as usize)
}

/// The place of each running timer among the deadlines.
pub(super) fn places(deadlines: &[Option<Duration>]) -> impl Iterator<Item = usize> {
    (0..deadlines.len()).filter(|&place| timer_in(deadlines[place]).is_some())
}

/// Lets time pass until the next tick, and chooses which timers have run out by then. It marks
/// those in `deadlines`, and tells of each timer whether it is one.
pub(super) fn pass_time(
    zone: &mut Zone,
    wakes: &Wakes,
    deadlines: &mut [Option<Duration>],
    choices: &mut Choices,
) -> Vec<bool> {
    if !wakes.is_at_once() {
        zone.let_time_pass();
    }
    for timer in (0..wakes.by_timer.len()).filter(|&timer| wakes.by_timer[timer]) {
        // No time passing at all always fits.
        *zone = zone.with_at_least(timer, 0).unwrap_or_else(|| zone.clone());
    }
    let mut have_expired = Vec::new();
    for deadline in deadlines {
        let Some(timer) = timer_in(*deadline) else {
            continue;
        };
        let parts = [
            (zone.with_at_least(timer, 1), false),
            (zone.with_expired(timer), true),
        ];
        let mut parts: Vec<_> = parts
            .into_iter()
            .filter_map(|(part, it)| Some((part?, it)))
            .collect();
        let (part, has_expired) = parts.swap_remove(choices.pick(parts.len()));
        *zone = part;
        have_expired.push(has_expired);
        if has_expired {
            *deadline = Some(Duration::ZERO);
        }
    }
    have_expired
}

/// Numbers the timers that run after a tick, and tells where each comes from. `asked` are the
/// moments for which the tick asked for another.
pub(super) fn renumber(
    deadlines: &mut [Option<Duration>],
    asked: &[Duration],
    before: &Wakes,
) -> (Vec<Origin>, Wakes) {
    let (mut origins, mut wakes) = (Vec::new(), Wakes::default());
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
        wakes.by_timer.push(asked.contains(time));
        *time = Duration::new(FAR_SECONDS, origins.len() as u32);
        origins.push(origin);
    }
    // Without a timer it makes no difference when the next tick comes.
    if !origins.is_empty() && asked.iter().any(|&time| time <= NOW) {
        wakes.yields = (before.yields + 1).min(FREE_YIELDS + 1);
    }
    (origins, wakes)
}
