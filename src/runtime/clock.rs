//! What a run loop needs of time, and a tree's own time.

use std::{task::Waker, time::Duration};

/// When a run gets its first tick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FirstTick {
    AtOnce,
    AfterOnePeriod,
}

/// Tells the time, and has the run loop ticked: the node's timers, or a simulation's virtual ones.
pub(crate) trait Clock {
    /// It may jump. There is none until it has had a first reading, as with ROS's simulated time.
    fn now(&self) -> Option<Duration>;

    /// The time that messages are stamped with, which scripts get from `now()`.
    fn stamp(&self) -> Duration {
        self.now().unwrap_or_default()
    }

    /// A time that neither jumps nor stands still, for how long to wait for others.
    fn steady(&self) -> Duration;

    /// Brings a tick about, from any thread.
    fn waker(&self) -> Waker;

    /// Begins the periodic ticks.
    fn start(&mut self, first_tick: FirstTick);

    /// Ends the periodic ticks, and forgets [`Self::wake_after`].
    fn stop(&mut self);

    /// Follows each tick, with how soon a node wants the next one.
    fn wake_after(&mut self, wait: Option<Duration>);
}

/// Follows a [`Clock`], but starts at zero, never runs backwards and can be paused.
pub(super) struct TreeClock {
    elapsed: Duration,
    last_reading: Option<Duration>,
    pub is_paused: bool,
}

impl TreeClock {
    pub fn starting_at(reading: Option<Duration>) -> Self {
        Self {
            elapsed: Duration::ZERO,
            last_reading: reading,
            is_paused: false,
        }
    }

    /// The same, with this much time gone already.
    pub fn after(self, elapsed: Duration) -> Self {
        Self { elapsed, ..self }
    }

    /// The tree's time when the outside clock shows `reading`.
    pub fn advance(&mut self, reading: Option<Duration>) -> Duration {
        let previous = std::mem::replace(&mut self.last_reading, reading);
        if let Some((previous, reading)) = previous.zip(reading).filter(|_| !self.is_paused) {
            self.elapsed = self
                .elapsed
                .saturating_add(reading.saturating_sub(previous));
        }
        self.elapsed
    }

    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(reading: u64) -> Option<Duration> {
        (reading > 0).then(|| Duration::from_secs(reading))
    }

    fn times(clock: &mut TreeClock, readings: &[u64]) -> Vec<u64> {
        readings
            .iter()
            .map(|&reading| clock.advance(seconds(reading)).as_secs())
            .collect()
    }

    #[test]
    fn a_backward_jump_costs_no_time() {
        let mut clock = TreeClock::starting_at(seconds(100));
        assert_eq!(times(&mut clock, &[103, 5, 7]), [3, 3, 5]);
    }

    #[test]
    fn the_first_simulated_reading_is_no_jump() {
        assert_eq!(
            times(&mut TreeClock::starting_at(None), &[0, 900, 901]),
            [0, 0, 1]
        );
    }

    #[test]
    fn a_pause_is_left_out() {
        let mut clock = TreeClock::starting_at(seconds(1));
        clock.is_paused = true;
        assert_eq!(times(&mut clock, &[60]), [0]);
        clock.is_paused = false;
        assert_eq!(times(&mut clock, &[62]), [2]);
    }
}
