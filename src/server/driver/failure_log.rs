//! Logs why leaves fail, without flooding the log when one fails on every tick.

use std::time::Instant;

use foldhash::HashMap;
use rclrs::Logger;

use super::LOG_PERIOD;
use crate::engine::{Cause, NodeId};
use crate::ros::log::log_warn;

#[derive(Default)]
pub(super) struct FailureLog {
    last_logged: HashMap<NodeId, (Instant, Cause)>,
    pub latest: Option<Cause>,
}

impl FailureLog {
    pub fn has_told_of(&self, node: NodeId) -> bool {
        self.last_logged.contains_key(&node)
    }

    pub fn log(&mut self, logger: &Logger, failure: &Cause) {
        self.latest = Some(failure.clone());
        let is_repeat = self.last_logged.get(&failure.node).is_some_and(|last| {
            last.0.elapsed() < LOG_PERIOD && last.1.reason() == failure.reason()
        });
        if !is_repeat {
            log_warn!(logger, "FAILURE in {failure}");
            self.last_logged
                .insert(failure.node, (Instant::now(), failure.clone()));
        }
    }
}
