//! Passes on what `Log` nodes write.

use rclrs::Logger;

use crate::engine::{LogLevel, LogLine};
use crate::ros::log::{log_debug, log_error, log_fatal, log_info, log_warn};

pub(super) fn log_line(logger: &Logger, LogLine { level, text }: &LogLine) {
    match level {
        LogLevel::Debug => log_debug!(logger, "{text}"),
        LogLevel::Info => log_info!(logger, "{text}"),
        LogLevel::Warn => log_warn!(logger, "{text}"),
        LogLevel::Error => log_error!(logger, "{text}"),
        LogLevel::Fatal => log_fatal!(logger, "{text}"),
    }
}
