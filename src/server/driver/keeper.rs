//! Decides when a run is saved, and lets goals and requests go once it has been.
//!
//! A snapshot costs several ticks, so a steady tick takes none.

use std::{
    collections::VecDeque,
    io,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use foldhash::HashSet;
use rclrs::Logger;

use crate::{
    engine::{Omission, Tree},
    ros::{
        Release, Ros, WriteAhead,
        log::{log_error, log_info, log_warn},
    },
    store::{About, Folder, KeptRun, Progress, Writer},
};

/// Timers and the blackboard are saved this often.
const PERIOD: Duration = Duration::from_secs(1);
/// The end of a step is saved at once, but no more often than this.
pub(super) const STEP_PERIOD: Duration = Duration::from_millis(100);
/// How many nodes or keys one warning names.
const MOST_NAMED: usize = 20;
/// How many are remembered as named.
const MOST_REMEMBERED: usize = 10_000;

pub(super) struct Keeper {
    writer: Writer,
    path: PathBuf,
    write_ahead: Arc<WriteAhead>,
    logger: Logger,
    /// Of the run that begins next.
    pub next: Option<About>,
    /// Of the run that is being kept.
    pub run: Option<About>,
    /// The number of the last order.
    given: u64,
    /// Each with the order that it waits for.
    waiting: VecDeque<(u64, Release)>,
    next_save: Instant,
    next_step_save: Instant,
    has_unsaved_step: bool,
    /// The most omissions that a snapshot of this run has had, and all that were warned of.
    omissions: usize,
    named: HashSet<String>,
    pub problem: Option<String>,
    pub is_polled: bool,
}

impl Keeper {
    pub fn new(folder: Folder, ros: &Ros, on_done: impl Fn() + Send + 'static) -> io::Result<Self> {
        Ok(Self {
            path: folder.path().into(),
            writer: Writer::start(folder, on_done)?,
            write_ahead: ros.write_ahead().clone(),
            logger: ros.node().logger().clone(),
            next: None,
            run: None,
            given: 0,
            waiting: VecDeque::new(),
            next_save: Instant::now(),
            next_step_save: Instant::now(),
            has_unsaved_step: false,
            omissions: 0,
            named: HashSet::default(),
            problem: None,
            is_polled: false,
        })
    }

    pub fn begin(&mut self, tree: &mut Tree) {
        tree.watch_steps();
        (self.run, self.has_unsaved_step, self.omissions) = (self.next.take(), true, 0);
        self.write_ahead.set_on(self.run.is_some());
    }

    /// Saves the run if that is due.
    #[inline]
    pub fn tend(&mut self, tree: &mut Tree, was_ticked: bool) {
        self.has_unsaved_step |= tree.take_step();
        let (now, releases) = (Instant::now(), self.write_ahead.take());
        if releases.is_empty() {
            if self.has_unsaved_step && now >= self.next_step_save {
                self.next_step_save = now + STEP_PERIOD;
            } else if now < self.next_save {
                return;
            }
        }
        self.save(tree, was_ticked);
        self.after_the_last_order(releases);
    }

    pub fn save(&mut self, tree: &mut Tree, was_ticked: bool) {
        let Some(about) = &mut self.run else {
            return;
        };
        if was_ticked {
            about.ticked = unix_time();
        }
        let about = about.clone();
        (self.next_save, self.has_unsaved_step) = (Instant::now() + PERIOD, false);
        match tree.save_for_restart() {
            Ok((snapshot, omissions)) => {
                self.given = self.writer.give(Some(KeptRun { about, snapshot }));
                if omissions.len() > self.omissions {
                    self.omissions = omissions.len();
                    self.warn_of(tree, &omissions);
                }
            }
            Err(why) => log_error!(&self.logger, "the run is not saved: {why}"),
        }
    }

    /// Stops saving. Unless the run `is_kept`, it is removed.
    pub fn end(&mut self, is_kept: bool) {
        if self.run.take().is_some() && !is_kept {
            self.given = self.writer.give(None);
        }
        self.write_ahead.set_on(false);
        self.after_the_last_order(self.write_ahead.take());
    }

    pub fn after_the_last_order(&mut self, releases: Vec<Release>) {
        if !releases.is_empty() {
            (self.waiting).extend(releases.into_iter().map(|release| (self.given, release)));
            self.collect();
        }
    }

    /// Whether an order is yet to reach a disk that works.
    pub fn is_behind(&self) -> bool {
        self.writer.progress().done < self.given
    }

    /// Acts on what the writer has done. A disk that fails holds nothing back.
    pub fn collect(&mut self) {
        let Progress { done, problem } = self.writer.progress();
        let ready = self.waiting.partition_point(|(order, _)| *order <= done);
        (self.waiting.drain(..ready)).for_each(|(_, release)| release());
        let path = self.path.display();
        let problem = problem.map(|why| format!("the run is not being saved in {path}: {why}"));
        match &problem {
            same if *same == self.problem => return,
            Some(problem) => log_error!(
                &self.logger,
                "{problem}. It goes on, and after a restart it would repeat what it does meanwhile"
            ),
            None => log_info!(&self.logger, "the run is being saved in {path} again"),
        }
        self.problem = problem;
    }

    /// Names each node and key once.
    pub fn warn_of(&mut self, tree: &Tree, omissions: &[Omission]) {
        if self.named.len() > MOST_REMEMBERED {
            self.named.clear();
        }
        let (mut nodes, mut keys) = (Vec::new(), Vec::new());
        for &omission in omissions {
            let name = tree.name_of(omission);
            match (self.named.insert(name.clone()), omission) {
                (false, _) => {}
                (true, Omission::Node(_)) => nodes.push(name),
                (true, Omission::Key(_)) => keys.push(name),
            }
        }
        let of_nodes =
            "these nodes cannot be saved, and after a restart start from their beginning";
        let of_keys = "these keys hold a Rust or C++ value, which a restart loses";
        for (words, names) in [(of_nodes, nodes), (of_keys, keys)] {
            if !names.is_empty() {
                log_warn!(&self.logger, "{words}: {}", listed(&names, MOST_NAMED));
            }
        }
    }
}

pub(in crate::server) fn unix_time() -> Duration {
    (SystemTime::now().duration_since(UNIX_EPOCH)).unwrap_or_default()
}

/// The first `most`, and a count of the others.
pub(super) fn listed(names: &[String], most: usize) -> String {
    let shown = names[..names.len().min(most)].join(", ");
    match names.len().saturating_sub(most) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
