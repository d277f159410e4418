//! Guard conditions. rclrs makes one only for an executor's worker, so this asks for an executor.

use std::pin::Pin;
use std::sync::{Arc, Mutex};

use rclrs::{
    Context, ExecutorChannel, ExecutorRuntime, ExecutorWorkerOptions, GuardCondition, PayloadTask,
    RclrsError, SpinConditions, Waitable, WeakActivityListener, WorkerChannel,
};

use crate::ros::RosError;
use crate::runtime::{BoxedFuture, lock};

/// A guard condition, and what a wait set takes of it.
pub(super) fn create(context: &Context) -> Result<(Arc<GuardCondition>, Waitable), RosError> {
    let collector = Collector::default();
    drop(context.create_executor(collector.clone()));
    let (guard, waitable) = std::mem::take(&mut *lock(&collector.0));
    (guard.zip(waitable)).ok_or_else(|| RosError::Middleware("no guard condition".into()))
}

type Parts = (Option<Arc<GuardCondition>>, Option<Waitable>);

/// An executor that never spins.
#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Parts>>);

pub(super) type Spun =
    Pin<Box<dyn Future<Output = (Box<dyn ExecutorRuntime>, Vec<RclrsError>)> + Send>>;

impl ExecutorRuntime for Collector {
    fn channel(&self) -> Arc<dyn ExecutorChannel> {
        Arc::new(self.clone())
    }

    fn spin(&mut self, _: SpinConditions) -> Vec<RclrsError> {
        Vec::new()
    }

    fn spin_async(self: Box<Self>, _: SpinConditions) -> Spun {
        Box::pin(std::future::ready((self as _, Vec::new())))
    }
}

impl ExecutorChannel for Collector {
    fn create_worker(&self, options: ExecutorWorkerOptions) -> Arc<dyn WorkerChannel> {
        lock(&self.0).0 = Some(options.guard_condition);
        Arc::new(self.clone())
    }

    fn wake_all_wait_sets(&self) {}
}

impl WorkerChannel for Collector {
    fn add_to_wait_set(&self, waitable: Waitable) {
        lock(&self.0).1 = Some(waitable);
    }

    fn add_async_task(&self, _: BoxedFuture) {}

    fn send_payload_task(&self, _: PayloadTask) {}

    fn add_activity_listener(&self, _: WeakActivityListener) {}
}
