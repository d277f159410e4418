//! Records one run to a chosen file on the caller's thread. A simulation can wait for the disk,
//! and so loses nothing however fast its clock runs.

use std::{io, path::PathBuf, time::Duration};

use super::{
    Feed, Line, Mirror, Tap, Update, feed,
    files::{Chunk, Encoder, Files},
    read::LARGEST_FILE,
};
use crate::{
    engine::{Event, Tree},
    runtime::{Ending, Moment, Observer},
    source::{Diagnostic, Diagnostics},
};

pub(crate) struct Transcript {
    path: PathBuf,
    tap: Tap,
    feed: Feed,
    mirror: Mirror,
    encoder: Encoder,
    files: io::Result<Option<Files>>,
    /// The lines from the end on, which wait for the run to be judged.
    ending: Vec<Line>,
}

impl Transcript {
    pub fn new(path: PathBuf) -> Self {
        let (tap, feed) = feed();
        Self {
            path,
            tap: tap.with_inputs(),
            feed,
            mirror: Mirror::default(),
            encoder: Encoder::default(),
            files: Ok(None),
            ending: Vec::new(),
        }
    }

    /// Writes the ending with the scenario's unmet expectations, and tells of the first thing that
    /// went wrong.
    pub fn finish(
        mut self,
        expectations: Option<&Diagnostics>,
        first_broken: Option<(f64, String)>,
    ) -> Result<(), Diagnostic> {
        if let Some(Line::End { unmet, broken, .. }) = self.ending.first_mut() {
            *broken = first_broken;
            let problems = expectations.into_iter().flat_map(Diagnostics::iter);
            unmet.extend(problems.map(|problem| problem.message().to_owned()));
        }
        let mut ending = Chunk::default();
        self.ending.iter().for_each(|line| ending.add_line(line));
        let close = |files: &mut Files| files.append(&ending).and_then(|()| files.flush());
        let flushed = (self.files).and_then(|mut files| files.iter_mut().try_for_each(close));
        flushed.map_err(|error| {
            let message = format!("cannot record to {}: {error}", self.path.display());
            Diagnostic::error("unwritable-output", message)
                .help("choose a file in a folder that exists and has room")
        })
    }

    fn catch_up(&mut self) {
        for update in self.feed.take().unwrap_or_default() {
            if self.ending.is_empty()
                && let Err(error) = self.write(&update)
            {
                self.files = Err(error);
            }
            if matches!(update, Update::End { .. }) || !self.ending.is_empty() {
                self.ending.push(Line::from(&update));
            }
            self.mirror.apply(&update);
        }
    }

    fn write(&mut self, update: &Update) -> io::Result<()> {
        self.encoder.encode(update, &self.mirror);
        let files = match (&mut self.files, update) {
            (Err(_), _) | (_, Update::Tree(_) | Update::Start(_)) => return Ok(()),
            (Ok(Some(files)), _) => files,
            (Ok(unopened), _) => match Chunk::opening(&self.mirror, false) {
                (opening, None) => unopened.insert(Files::create(&self.path, &opening)?),
                (_, Some(reason)) => return Err(io::Error::other(reason)),
            },
        };
        let chunk = &self.encoder.chunk;
        if files.size() + chunk.size() > LARGEST_FILE {
            let limit = LARGEST_FILE >> 20;
            return Err(io::Error::other(format!(
                "it stops at the limit of {limit} MiB"
            )));
        }
        files.append(chunk)
    }
}

impl Observer for Transcript {
    fn is_watching(&self) -> bool {
        self.files.is_ok()
    }

    fn needs_inputs(&self) -> bool {
        true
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

    fn goal_ended(&mut self, time: Duration, event: &Event) {
        self.tap.goal_ended(time, event);
        self.catch_up();
    }
}
