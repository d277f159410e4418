//! Logging as with rclrs's macros, for a plain logger. Each use of those compiles its own timers
//! and filters, so they are only used where a line is throttled.

macro_rules! log_at {
    ($severity:ident, $logger:expr, $($text:tt)+) => {
        $crate::ros::log_from(
            module_path!(),
            $logger,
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

pub(crate) use {log_at, log_debug, log_error, log_fatal, log_info, log_warn};
