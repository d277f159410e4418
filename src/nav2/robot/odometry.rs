//! What the last moments of odometry say about the robot's motion.

use std::{collections::VecDeque, time::Duration};

use transforms::geometry::Vector3;

use crate::{
    Value,
    nav2::geometry::{coordinates, stamp_of},
};

pub(super) const USUAL_WINDOW: Duration = Duration::from_millis(300);
/// Bounds the window when stamps do not advance.
const MAX_SAMPLES: usize = 1000;

pub(super) struct Odometry {
    length: Duration,
    window: VecDeque<Sample>,
    received: u64,
    acceleration: f64,
    largest_velocity: f64,
}

struct Sample {
    stamp: u64,
    velocity: Vector3,
}

impl Default for Odometry {
    fn default() -> Self {
        Self::over(USUAL_WINDOW)
    }
}

impl Odometry {
    pub fn over(length: Duration) -> Self {
        Self {
            length,
            window: VecDeque::new(),
            received: 0,
            acceleration: 0.0,
            largest_velocity: 0.0,
        }
    }

    /// Takes in a `nav_msgs/msg/Odometry`.
    pub fn receive(&mut self, message: &Value) {
        let linear = || message.field("twist")?.field("twist")?.field("linear");
        let ([x, y, _], stamp) = (coordinates(linear()), stamp_of(message));
        let velocity = Vector3::new(x, y, 0.0);
        if !x.is_finite() || !y.is_finite() {
            return;
        }
        let angular = || message.field("twist")?.field("twist")?.field("angular");
        self.largest_velocity = x.abs().max(y.abs()).max(coordinates(angular())[2].abs());
        self.received += 1;
        match self.window.back() {
            Some(last) if stamp < last.stamp => {
                self.window.clear();
                self.acceleration = 0.0;
            }
            Some(last) if stamp > last.stamp && self.received > 2 => {
                self.acceleration = (x - last.velocity.x) / ((stamp - last.stamp) as f64 / 1e9);
            }
            _ => {}
        }
        self.window.push_back(Sample { stamp, velocity });
        while self.window.len() > MAX_SAMPLES
            || Duration::from_nanos(stamp - self.window[0].stamp) > self.length
        {
            self.window.pop_front();
        }
    }

    /// The speed over the floor, from the mean velocity in the window.
    pub fn speed(&self) -> f64 {
        let sum = (self.window.iter()).fold(Vector3::zero(), |sum, sample| sum + sample.velocity);
        sum.x.hypot(sum.y) / self.window.len().max(1) as f64
    }

    /// Of the last message: forwards, sideways or turning.
    pub fn largest_velocity(&self) -> f64 {
        self.largest_velocity
    }

    /// The forward acceleration between the last two messages, from the third message on.
    pub fn acceleration(&self) -> f64 {
        self.acceleration
    }
}

#[cfg(test)]
mod tests {
    use {super::*, crate::nav2::testing::odometry};

    fn speed_after(samples: &[(u32, f64)]) -> f64 {
        let mut smoothed = Odometry::default();
        for &(time, speed) in samples {
            smoothed.receive(&odometry(time, speed, 0.0));
        }
        smoothed.speed()
    }

    #[test]
    fn the_speed_is_the_mean_of_the_window() {
        assert_eq!(speed_after(&[]), 0.0);
        assert_eq!(speed_after(&[(0, 9.0), (100, -1.0), (400, -2.0)]), 1.5);
    }

    #[test]
    fn the_window_has_the_length_that_it_is_given() {
        let mut smoothed = Odometry::over(Duration::from_secs(1));
        for (time, speed) in [(0, 9.0), (500, 1.0), (1400, 2.0)] {
            smoothed.receive(&odometry(time, speed, 0.0));
        }
        assert_eq!(smoothed.speed(), 1.5);
    }

    #[test]
    fn the_window_survives_stamps_that_go_back_or_stand_still() {
        assert_eq!(speed_after(&[(9000, 9.0), (0, 1.0)]), 1.0);
        assert_eq!(
            speed_after(&[[(0, 9.0); MAX_SAMPLES], [(0, 1.0); MAX_SAMPLES]].concat()),
            1.0
        );
    }
}
