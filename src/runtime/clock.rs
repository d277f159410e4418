//! A tree's own time.

use std::time::Duration;

/// Follows an outside clock, but starts at zero, never runs backwards and can be paused.
pub(super) struct TreeClock {
    elapsed: Duration,
    last_reading: Duration,
    pub is_paused: bool,
}

impl TreeClock {
    pub fn starting_at(reading: Duration) -> Self {
        Self {
            elapsed: Duration::ZERO,
            last_reading: reading,
            is_paused: false,
        }
    }

    /// The tree's time when the outside clock shows `reading`.
    pub fn advance(&mut self, reading: Duration) -> Duration {
        let previous = std::mem::replace(&mut self.last_reading, reading);
        // ROS time is zero until the first message on /clock, and that step is no time passing.
        if !self.is_paused && !previous.is_zero() {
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

    fn times(clock: &mut TreeClock, readings: &[u64]) -> Vec<u64> {
        readings
            .iter()
            .map(|&reading| clock.advance(Duration::from_secs(reading)).as_secs())
            .collect()
    }

    #[test]
    fn a_backward_jump_costs_no_time() {
        let mut clock = TreeClock::starting_at(Duration::from_secs(100));
        assert_eq!(times(&mut clock, &[103, 5, 7]), [3, 3, 5]);
    }

    #[test]
    fn the_first_simulated_reading_is_no_jump() {
        assert_eq!(
            times(&mut TreeClock::starting_at(Duration::ZERO), &[0, 900, 901]),
            [0, 0, 1]
        );
    }

    #[test]
    fn a_pause_is_left_out() {
        let mut clock = TreeClock::starting_at(Duration::from_secs(1));
        clock.is_paused = true;
        assert_eq!(times(&mut clock, &[60]), [0]);
        clock.is_paused = false;
        assert_eq!(times(&mut clock, &[62]), [2]);
    }
}
