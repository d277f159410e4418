//! The observer behind `record_dir`. All work with files is on a thread of its own.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::Duration,
};

use super::{
    Feed, Tap,
    archive::{Archive, Destination, Warn},
    feed,
};
use crate::{
    engine::{Event, Tree},
    runtime::{Ending, Moment, Observer, spawn_thread},
};

/// How long an exit waits for a disk that does not answer.
const PATIENCE: Duration = Duration::from_secs(5);

/// Records every run. Dropping it waits for what is still to be written.
pub(crate) struct Recorder {
    setting: Box<dyn Fn() -> Option<Destination> + Send>,
    warn: Warn,
    current: Option<(Destination, Tap)>,
    /// Each writer holds a sender and sends nothing, so the channel closes when all are done.
    writers: (Option<Sender<()>>, Receiver<()>),
}

impl Recorder {
    /// `setting` is asked at the start of each run, and gives `None` for no recording.
    pub fn new(setting: impl Fn() -> Option<Destination> + Send + 'static, warn: Warn) -> Self {
        let (sender, receiver) = mpsc::channel();
        Self {
            setting: Box::new(setting),
            warn,
            current: None,
            writers: (Some(sender), receiver),
        }
    }

    fn start_writer(&self, destination: Destination) -> Option<(Destination, Tap)> {
        let (tap, mut feed) = feed();
        let mut archive = Archive::new(destination.clone(), self.warn.clone());
        let busy = self.writers.0.clone();
        let writer = spawn_thread("recorder", move || {
            while let Some(updates) = feed.take() {
                archive.write(&updates);
                thread::sleep(Feed::PERIOD);
            }
            drop((archive, busy));
        });
        let warn = |error: &_| (self.warn)(&format!("cannot start recording: {error}"));
        writer
            .inspect_err(warn)
            .ok()
            .map(|_| (destination, tap.with_inputs()))
    }

    fn with_tap(&mut self, tell: impl FnOnce(&mut Tap)) {
        if let Some((_, tap)) = &mut self.current {
            tell(tap);
        }
    }
}

impl Observer for Recorder {
    fn is_watching(&self) -> bool {
        self.current.is_some()
    }

    fn needs_inputs(&self) -> bool {
        self.is_watching()
    }

    fn started(&mut self, tree: &Tree) {
        let wanted = (self.setting)();
        if wanted.as_ref() != self.current.as_ref().map(|(destination, _)| destination) {
            self.current = wanted.and_then(|destination| self.start_writer(destination));
        }
        self.with_tap(|tap| tap.started(tree));
    }

    fn ticked(&mut self, moment: &Moment) {
        self.with_tap(|tap| tap.ticked(moment));
    }

    fn paused(&mut self, is_paused: bool) {
        self.with_tap(|tap| tap.paused(is_paused));
    }

    fn ended(&mut self, ending: &Ending) {
        self.with_tap(|tap| tap.ended(ending));
    }

    fn goal_ended(&mut self, time: Duration, event: &Event) {
        self.with_tap(|tap| tap.goal_ended(time, event));
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        (self.current, self.writers.0) = (None, None);
        if self.writers.1.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            (self.warn)("the disk is too slow, so the end of the recording is missing");
        }
    }
}
