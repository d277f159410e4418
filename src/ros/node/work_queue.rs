//! Runs work on the node's wait-set thread. rclrs offers no way there but a timer.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rclrs::{Node, RclrsError, Timer};

use super::panic_guard::PanicGuard;
use crate::ros::lock;

const POLL_PERIOD: Duration = Duration::from_millis(10);

/// How often time passes for the goals, and the graph is checked for their servers.
const STEP_PERIOD: Duration = Duration::from_millis(20);

type Job = Box<dyn FnOnce() + Send>;
type Poll = Box<dyn FnMut() -> bool + Send>;

pub(in crate::ros) struct WorkQueue {
    jobs: Queue<Job>,
    polls: Queue<Poll>,
    steps: Queue<Poll>,
}

impl WorkQueue {
    pub(in crate::ros) fn new(node: &Node, guard: &PanicGuard) -> Result<Self, RclrsError> {
        let run_once = |job: Job| {
            job();
            None
        };
        let run_until_done = |mut poll: Poll| (!poll()).then_some(poll);
        Ok(Self {
            jobs: Queue::new(node, guard.clone(), Duration::ZERO, run_once)?,
            polls: Queue::new(node, guard.clone(), POLL_PERIOD, run_until_done)?,
            steps: Queue::new(node, guard.clone(), STEP_PERIOD, run_until_done)?,
        })
    }

    pub(in crate::ros) fn defer(&self, job: impl FnOnce() + Send + 'static) {
        self.jobs.push(Box::new(job));
    }

    /// Drops the work that is waiting.
    pub(in crate::ros) fn clear(&self) {
        let jobs = std::mem::take(&mut *lock(&self.jobs.waiting));
        let polls = std::mem::take(&mut *lock(&self.polls.waiting));
        drop((jobs, polls));
    }

    pub(in crate::ros) fn poll_until(&self, is_done: impl FnMut() -> bool + Send + 'static) {
        self.polls.push(Box::new(is_done));
    }

    /// Polls less often, for work that lasts. Each turn through a wait set costs more than a tick.
    pub(in crate::ros) fn step_until(&self, is_done: impl FnMut() -> bool + Send + 'static) {
        self.steps.push(Box::new(is_done));
    }
}

/// Work, and a steady timer that runs only while there is some.
struct Queue<Work> {
    waiting: Arc<Mutex<Vec<Work>>>,
    timer: Timer,
}

impl<Work: Send + 'static> Queue<Work> {
    /// `run` gives back the work that is to run again.
    fn new(
        node: &Node,
        guard: PanicGuard,
        period: Duration,
        run: fn(Work) -> Option<Work>,
    ) -> Result<Self, RclrsError> {
        let waiting = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::downgrade(&waiting);
        let (mut due, mut again) = (Vec::new(), Vec::new());
        let timer = node.create_timer_repeating(period, move |timer: &Timer| {
            let Some(waiting) = shared.upgrade() else {
                return;
            };
            due.append(&mut lock(&waiting));
            again.extend(due.drain(..).filter_map(|work| guard.run(|| run(work))?));
            let mut waiting = lock(&waiting);
            waiting.append(&mut again);
            if waiting.is_empty() {
                // Fails only for an invalid timer.
                let _ = timer.cancel();
            }
        })?;
        Ok(Self { waiting, timer })
    }

    fn push(&self, work: Work) {
        let mut waiting = lock(&self.waiting);
        waiting.push(work);
        // Resetting a running timer would put off the work that is already waiting.
        if self.timer.is_canceled() == Ok(true) {
            let _ = self.timer.reset();
        }
    }
}
