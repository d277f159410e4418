//! The ROS graph: whose turn it is to ask, and who wants to know of changes.
//!
//! rclrs holds one lock of the node's while it creates or destroys an endpoint or asks the graph.
//! That lock is not fair, so a thread with a thousand such calls to make could keep it throughout.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rclrs::{Node, Promise};

use super::worker::Worker;
use crate::runtime::lock;

/// The least time between two looks at a graph that keeps changing.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
/// Looks take at most one part in this many of the monitor's time.
const PAUSE_PER_LOOK: u32 = 20;
/// Endpoints are matched some time after the graph lists them, so one more look follows a change.
const MATCHING: Duration = Duration::from_secs(1);

static URGENT: Mutex<()> = Mutex::new(());
static DESTROYING: Mutex<()> = Mutex::new(());

/// Asks the graph for a tick or a goal. It waits for one other call at most. It cannot be nested.
pub(crate) fn urgently<T>(ask: impl FnOnce() -> T) -> T {
    let _turn = lock(&URGENT);
    ask()
}

/// Lets an [urgent](urgently) call go first.
pub(crate) fn give_way() {
    drop(lock(&URGENT));
}

/// For destroying endpoints, which many workers may come to at once.
pub(super) fn one_at_a_time<T>(destroy: impl FnOnce() -> T) -> T {
    let _turn = lock(&DESTROYING);
    give_way();
    destroy()
}

/// Tells whether it is still wanted.
type Watcher = Box<dyn FnMut() -> bool + Send>;

/// Calls its watchers when the graph has changed. A quiet graph costs nothing.
pub(super) struct GraphWatch {
    state: Arc<State>,
    _listener: Promise<()>,
}

struct State {
    monitor: Worker,
    watchers: Mutex<Vec<Watcher>>,
    schedule: Mutex<Schedule>,
}

struct Schedule {
    not_before: Instant,
    last_change: Instant,
    is_look_due: bool,
    is_last_look_due: bool,
}

impl GraphWatch {
    pub(super) fn new(node: &Node, monitor: Worker) -> Self {
        const NEVER: Duration = Duration::from_secs(86_400);
        let now = Instant::now();
        let state = Arc::new(State {
            monitor,
            watchers: Mutex::default(),
            schedule: Mutex::new(Schedule {
                not_before: now,
                last_change: now,
                is_look_due: false,
                is_last_look_due: false,
            }),
        });
        let weak = Arc::downgrade(&state);
        let on_change = move || weak.upgrade().map(State::note_change).is_none();
        Self {
            _listener: node.notify_on_graph_change_with_period(NEVER, on_change),
            state,
        }
    }

    pub(super) fn add(&self, mut watcher: impl FnMut() -> bool + Send + 'static) {
        let state = self.state.clone();
        self.state.monitor.defer(move || {
            give_way();
            if watcher() {
                lock(&state.watchers).push(Box::new(watcher));
            }
        });
    }
}

impl State {
    fn note_change(self: Arc<Self>) {
        let mut schedule = lock(&self.schedule);
        schedule.last_change = Instant::now();
        if !std::mem::replace(&mut schedule.is_look_due, true) {
            let state = self.clone();
            self.monitor.at(schedule.not_before, move || {
                let mut schedule = lock(&state.schedule);
                // The change may have come during a look.
                if Instant::now() < schedule.not_before {
                    return Some(schedule.not_before);
                }
                schedule.is_look_due = false;
                drop(schedule);
                state.look();
                None
            });
        }
        if !std::mem::replace(&mut schedule.is_last_look_due, true) {
            let state = self.clone();
            self.monitor
                .at(schedule.last_change, move || state.look_once_quiet());
        }
    }

    /// Gives the time at which to try again.
    fn look_once_quiet(&self) -> Option<Instant> {
        let mut schedule = lock(&self.schedule);
        let time = schedule.not_before.max(schedule.last_change + MATCHING);
        if Instant::now() < time {
            return Some(time);
        }
        schedule.is_last_look_due = false;
        drop(schedule);
        self.look();
        None
    }

    fn look(&self) {
        let began = Instant::now();
        lock(&self.watchers).retain_mut(|watcher| {
            give_way();
            watcher()
        });
        let pause = LEAST_PAUSE.max(began.elapsed() * PAUSE_PER_LOOK);
        lock(&self.schedule).not_before = Instant::now() + pause;
    }
}
