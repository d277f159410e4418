//! Records one run to a chosen file on the caller's thread. A simulation can wait for the disk,
//! and so loses nothing however fast its clock runs.

use std::{io, path::PathBuf};

use super::{
    Feed, Mirror, Tap, Update, feed,
    files::{Chunk, Files},
    read::LARGEST_FILE,
};
use crate::{
    engine::Tree,
    runtime::{Ending, Moment, Observer},
    source::Diagnostic,
};

pub(crate) struct Transcript {
    path: PathBuf,
    tap: Tap,
    feed: Feed,
    mirror: Mirror,
    files: io::Result<Option<Files>>,
}

impl Transcript {
    pub fn new(path: PathBuf) -> Self {
        let (tap, feed) = feed();
        Self {
            path,
            tap,
            feed,
            mirror: Mirror::default(),
            files: Ok(None),
        }
    }

    /// Writes what is left, and tells of the first thing that went wrong.
    pub fn finish(self) -> Result<(), Diagnostic> {
        let flushed = self
            .files
            .and_then(|mut files| files.iter_mut().try_for_each(Files::flush));
        flushed.map_err(|error| {
            let message = format!("cannot record to {}: {error}", self.path.display());
            Diagnostic::error("unwritable-output", message)
                .help("choose a file in a folder that exists and has room")
        })
    }

    fn catch_up(&mut self) {
        for update in self.feed.take().unwrap_or_default() {
            if let Err(error) = self.write(&update) {
                self.files = Err(error);
            }
            self.mirror.apply(&update);
        }
    }

    fn write(&mut self, update: &Update) -> io::Result<()> {
        let files = match (&mut self.files, update) {
            (Err(_), _) | (_, Update::Tree(_) | Update::Start(_)) => return Ok(()),
            (Ok(Some(files)), _) => files,
            (Ok(unopened), _) => match Chunk::opening(&self.mirror, false) {
                (opening, None) => unopened.insert(Files::create(&self.path, &opening)?),
                (_, Some(reason)) => return Err(io::Error::other(reason)),
            },
        };
        let chunk = Chunk::of(update, &self.mirror.states);
        if files.size() + chunk.size() > LARGEST_FILE {
            let limit = LARGEST_FILE >> 20;
            return Err(io::Error::other(format!(
                "it stops at the limit of {limit} MiB"
            )));
        }
        files.append(&chunk)
    }
}

impl Observer for Transcript {
    fn is_watching(&self) -> bool {
        self.files.is_ok()
    }

    fn started(&mut self, tree: &Tree) {
        self.tap.started(tree);
        self.catch_up();
    }

    fn ticked(&mut self, moment: &Moment) {
        self.tap.ticked(moment);
        self.catch_up();
    }

    fn paused(&mut self, is_paused: bool) {
        self.tap.paused(is_paused);
    }

    fn ended(&mut self, ending: &Ending) {
        self.tap.ended(ending);
        self.catch_up();
    }
}
