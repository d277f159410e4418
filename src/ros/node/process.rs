//! The node of a program, from its start to the end of its last thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rclrs::{Context, Executor, ExecutorCommands, Node, RclrsError, SpinOptions};

use super::Ros;
use super::log::{LogWriter, keep_panics_from_blocking};
use super::runtime::Runtime;
use super::workers::{OwnedWorker, Workers, collect_endpoints};
use crate::ros::RosError;
use crate::ros::wire::logging::exit_at_once;

/// A user's own node may hold on to the ROS node, or block one of its threads, for good.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct NodeProcess {
    ros: Ros,
    executor: Executor,
    runtime: Runtime,
    log: LogWriter,
    /// The workers of what rclrs itself makes.
    own_workers: Vec<OwnedWorker>,
}

impl NodeProcess {
    /// No callback runs on the tick thread, and no parameter is served, until [`Self::spin`].
    pub(crate) fn start(
        context: &Context,
        create_node: &dyn Fn(&Executor) -> Result<Node, RclrsError>,
    ) -> Result<Self, RosError> {
        let workers = Workers::new(context);
        let tasks = workers.for_jobs("bt-tasks")?;
        let runtime = Runtime::new((*tasks).clone(), workers.panics.clone());
        let executor = context.create_executor(runtime.clone());
        let no_worker = || RosError::Middleware("the executor has no worker".into());
        let tick = runtime.tick_worker().ok_or_else(no_worker)?;
        let (hold, held) = std::sync::mpsc::channel::<()>();
        tick.defer(move || _ = held.recv());
        let tick = workers.start_with_wait_set("bt-tick", tick)?;

        // The graph's guard condition, /clock and the six parameter services each get a thread,
        // since a reply to a client that has left blocks.
        let (node, waitables) = collect_endpoints(|| create_node(&executor));
        let mut own_workers = vec![tasks];
        for waitable in waitables {
            let worker = workers.for_endpoints("bt-node")?;
            worker.set_paused(true);
            worker.add(waitable);
            own_workers.push(worker);
        }
        let paused: Vec<_> = own_workers.iter().map(|it| (**it).clone()).collect();
        let ros = Ros::with_workers(node?, workers, tick)?;
        runtime.on_first_spin(move || {
            paused.iter().for_each(|worker| worker.set_paused(false));
            drop(hold);
        });
        keep_panics_from_blocking();
        Ok(Self {
            log: LogWriter::start()?,
            ros,
            executor,
            runtime,
            own_workers,
        })
    }

    pub(crate) fn ros(&self) -> &Ros {
        &self.ros
    }

    pub(crate) fn commands(&self) -> &Arc<ExecutorCommands> {
        self.executor.commands()
    }

    /// Returns after `halt_spinning`.
    pub(crate) fn spin(&mut self) {
        self.executor.spin(SpinOptions::default());
    }

    /// Ends the tick thread, so that what its callbacks use can be dropped.
    pub(crate) fn stop_ticking(&self) {
        self.ros.0.tick.close();
        self.runtime.close();
        self.ros.workers().wait_for_closed(PATIENCE);
    }

    /// Ends the node before the process. Fast DDS frees its state at exit, and crashes now and then
    /// if a node's threads are still using it. With a blocked log, the process exits here.
    pub(crate) fn close(self, status: u8) {
        self.stop_ticking();
        let began = Instant::now();
        // This thread has to be the last holder, or the process could exit while another is at it.
        while !self.ros.wind_down() && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(1));
        }
        let (node, workers) = (self.ros.node().clone(), self.ros.workers().clone());
        drop((self.ros, self.own_workers));
        workers.wait_for_all(PATIENCE);
        workers.wait_for_closed(PATIENCE * 5);
        if !self.log.finish() {
            exit_at_once(status);
        }
        drop((node, self.executor));
    }
}
