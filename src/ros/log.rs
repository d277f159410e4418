//! Logging as with rclrs's macros, each use of which would compile its own timers and filters.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use crate::runtime::lock;

/// When one place in the code last logged.
pub(crate) struct Throttle(Mutex<Option<Instant>>);

impl Throttle {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Without a period, a line neither waits nor makes another wait.
    pub fn admits(&self, period: Duration) -> bool {
        let mut last = lock(&self.0);
        let is_due = last.is_none_or(|last| last.elapsed() >= period);
        if is_due && !period.is_zero() {
            *last = Some(Instant::now());
        }
        is_due
    }
}

/// Runs one of the other macros at most once in each period.
macro_rules! throttled {
    ($period:expr, $log:expr) => {{
        static THROTTLE: $crate::ros::log::Throttle = $crate::ros::log::Throttle::new();
        if THROTTLE.admits($period) {
            $log
        }
    }};
}

macro_rules! log_at {
    ($severity:ident, $logger:expr, $($text:tt)+) => {
        $crate::ros::log_from(
            module_path!(),
            rclrs::ToLogParams::to_log_params($logger),
            rclrs::LogSeverity::$severity,
            format_args!($($text)+),
        )
    };
}

macro_rules! log_debug {
    ($($arguments:tt)+) => { $crate::ros::log::log_at!(Debug, $($arguments)+) };
}

macro_rules! log_info {
    ($($arguments:tt)+) => { $crate::ros::log::log_at!(Info, $($arguments)+) };
}

macro_rules! log_warn {
    ($($arguments:tt)+) => { $crate::ros::log::log_at!(Warn, $($arguments)+) };
}

macro_rules! log_error {
    ($($arguments:tt)+) => { $crate::ros::log::log_at!(Error, $($arguments)+) };
}

macro_rules! log_fatal {
    ($($arguments:tt)+) => { $crate::ros::log::log_at!(Fatal, $($arguments)+) };
}

pub(crate) use {log_at, log_debug, log_error, log_fatal, log_info, log_warn, throttled};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_waits_only_for_an_earlier_one_that_had_a_period() {
        let throttle = Throttle::new();
        let periods = [0, 3600, 3600, 0, 3600].map(Duration::from_secs);
        assert_eq!(
            periods.map(|it| throttle.admits(it)),
            [true, true, false, true, false]
        );
    }
}
