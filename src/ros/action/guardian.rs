//! A second process, which cancels the goals if this one is killed.
//!
//! Each goal is in a table in shared memory from before it is sent until it has ended. The guardian
//! reads that only once its standard input, a pipe from here, has closed. Until then the pipe names
//! the actions, so that their servers are discovered by the time they are needed.

mod process;
mod table;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rclrs::Logger;

pub(crate) use process::guard_if_asked;
use table::GoalTable;

use crate::ros::{GoalId, lock, log::log_warn};
use crate::runtime::spawn_thread;

/// So many names fit in a pipe, so that writing never blocks. Servers of further ones are looked for
/// only after a kill.
const MOST_NAMES: usize = 250;

const FIRST_RESTART_PAUSE: Duration = Duration::from_millis(50);
/// A guardian that has lived this long was not started in vain.
const LONGEST_RESTART_PAUSE: Duration = Duration::from_secs(30);
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

/// The executor's end. The process is started for the first action client.
pub(crate) struct Guardian {
    table: Mutex<GoalTable>,
    link: Mutex<Link>,
    logger: Logger,
}

#[derive(Default)]
struct Link {
    names: BTreeSet<String>,
    pipe: Option<ChildStdin>,
    /// Waits for the process, and starts it again.
    supervisor: Option<JoinHandle<()>>,
    is_dismissed: bool,
}

impl Guardian {
    pub(crate) fn new(logger: Logger) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            table: Mutex::new(GoalTable::create()?),
            link: Mutex::default(),
            logger,
        }))
    }

    pub(super) fn set_cancel_timeout(&self, timeout: Duration) {
        self.report(lock(&self.table).set_cancel_timeout(timeout));
    }

    /// Has the guardian get ready for the goals of an action, given by its full name.
    pub(super) fn prepare_for(self: &Arc<Self>, action: &str) {
        let mut link = lock(&self.link);
        if link.is_dismissed || link.names.len() >= MOST_NAMES || link.names.contains(action) {
            return;
        }
        link.names.insert(action.into());
        if link.supervisor.is_some() {
            return link.send(action);
        }
        // Not left to the thread, since the first goal may follow at once.
        let (child, guardian) = (self.start(&mut link), self.clone());
        link.supervisor = self.report(spawn_thread("bt-guardian", move || {
            guardian.supervise(child)
        }));
    }

    /// Call it before the goal is sent.
    pub(super) fn add_goal(self: &Arc<Self>, id: GoalId, action: &str) {
        self.prepare_for(action);
        self.report(lock(&self.table).insert(id, action));
    }

    pub(super) fn remove_goal(&self, id: GoalId) {
        self.report(lock(&self.table).remove(id));
    }

    /// For an orderly exit, which has done all that the guardian could. It does not wait.
    pub(crate) fn dismiss(&self) {
        self.report(lock(&self.table).clear());
        let mut link = lock(&self.link);
        (link.is_dismissed, link.pipe) = (true, None);
        link.supervisor.iter().for_each(|it| it.thread().unpark());
    }

    /// Waits a short while for a dismissed guardian, so that no process is left behind.
    pub(crate) fn wait_for_exit(&self) {
        let (supervisor, began) = (lock(&self.link).supervisor.take(), Instant::now());
        while supervisor.iter().any(|it| !it.is_finished()) && began.elapsed() < EXIT_PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// This very program is the guardian too, so there is nothing to install or to find.
    fn start(&self, link: &mut Link) -> Option<Child> {
        let table = lock(&self.table).path();
        let mut child = self.report(std::env::current_exe().and_then(|program| {
            Command::new(program)
                .arg0(process::NAME)
                .args(std::env::args_os().skip(1))
                .env(process::TABLE_VARIABLE, table)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                // Out of reach of Ctrl-C, and of a kill of our process group.
                .process_group(0)
                .spawn()
        }))?;
        link.pipe = child.stdin.take();
        link.names.iter().for_each(|name| link.send(name));
        Some(child)
    }

    fn supervise(&self, mut child: Option<Child>) {
        let mut pause = FIRST_RESTART_PAUSE;
        loop {
            let began = Instant::now();
            let ending = child.and_then(|mut child| child.wait().ok());
            if lock(&self.link).is_dismissed {
                return;
            }
            if let Some(ending) = ending {
                log_warn!(
                    &self.logger,
                    "the guardian ended ({ending}), and is started again"
                );
            }
            if began.elapsed() > LONGEST_RESTART_PAUSE {
                pause = FIRST_RESTART_PAUSE;
            }
            thread::park_timeout(pause);
            pause = LONGEST_RESTART_PAUSE.min(pause * 2);
            let mut link = lock(&self.link);
            child = (!link.is_dismissed)
                .then(|| self.start(&mut link))
                .flatten();
        }
    }

    fn report<T>(&self, outcome: io::Result<T>) -> Option<T> {
        let warn = |why: &_| log_warn!(&self.logger, "goals are not guarded against a kill: {why}");
        outcome.inspect_err(warn).ok()
    }
}

impl Link {
    /// It fails only if the guardian is dead, and the next one is sent every name.
    fn send(&self, action: &str) {
        if let Some(mut pipe) = self.pipe.as_ref() {
            let _ = pipe.write_all(format!("{action}\n").as_bytes());
        }
    }
}
