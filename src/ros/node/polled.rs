//! A subscription's wait set that no thread waits on.

use std::cell::Cell;
use std::time::Duration;

use rclrs::{Node, WaitSet};

use super::graph;
use super::workers::collect_endpoints;
use crate::ros::RosError;
use crate::ros::wire::wait;

thread_local! {
    /// While this thread polls: whether a message was taken.
    static HAS_TAKEN: Cell<Option<bool>> = const { Cell::new(None) };
}

/// rclrs follows each take with a task, which for our subscriptions has nothing left to do. This
/// notes the take, and tells whether the task is such a one.
pub(super) fn is_end_of_polled_take() -> bool {
    HAS_TAKEN.replace(HAS_TAKEN.get().map(|_| true)).is_some()
}

pub(crate) struct PolledEndpoint(WaitSet);

impl PolledEndpoint {
    /// For the subscription that `create` makes.
    pub(crate) fn new<T>(
        node: &Node,
        create: impl FnOnce() -> Result<T, RosError>,
    ) -> Result<(T, Self), RosError> {
        let mut wait_set = WaitSet::new(node.commands().context())?;
        graph::give_way();
        let (created, waitables) = collect_endpoints(create);
        wait_set.add(waitables)?;
        Ok((created?, Self(wait_set)))
    }

    /// Takes the messages that wait, up to `most`.
    pub(crate) fn take(&mut self, most: u32) {
        wait::run_ready(&mut self.0, Some(Duration::ZERO), &|take_one| {
            for _ in 0..most {
                HAS_TAKEN.set(Some(false));
                take_one();
                if HAS_TAKEN.take() != Some(true) {
                    break;
                }
            }
        });
    }
}
