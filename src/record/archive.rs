//! Writes run after run into a folder, in parts of bounded size.

use std::{
    io,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use super::{
    Line, Mirror, Update,
    files::{Chunk, Encoder, Files},
    retention::Retention,
};
use crate::source::printable;

const LARGEST_PART: u64 = 64 << 20;
/// With this many parts to the limit, deleting one loses little of the past.
const PARTS: u64 = 8;
/// How long a run goes unrecorded after a write has failed.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// How often a lasting problem is reported again.
const REMINDER_PERIOD: Duration = Duration::from_secs(600);

/// Where recordings go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Destination {
    pub folder: PathBuf,
    /// How many bytes all recordings there may take.
    pub limit: u64,
}

/// Tells the operator of a problem.
pub(crate) type Warn = Arc<dyn Fn(&str) + Send + Sync>;

pub(super) struct Archive {
    retention: Retention,
    limit: u64,
    mirror: Mirror,
    encoder: Encoder,
    part: Option<Part>,
    /// How many parts the present run has had.
    parts: u32,
    failed: Option<Instant>,
    warn: Warn,
    /// The recent warnings, and when each was given.
    warned: Vec<(String, Instant)>,
}

struct Part {
    name: String,
    files: Files,
    /// The size at which it is full.
    capacity: u64,
}

impl Archive {
    pub fn new(destination: Destination, warn: Warn) -> Self {
        Self {
            retention: Retention::new(destination.folder),
            limit: destination.limit,
            mirror: Mirror::default(),
            encoder: Encoder::default(),
            part: None,
            parts: 0,
            failed: None,
            warn,
            warned: Vec::new(),
        }
    }

    /// Writes them, and hands them to the system, so that they outlive a kill.
    pub fn write(&mut self, updates: &[Update]) {
        for update in updates {
            let written = self.write_one(update);
            self.check(written);
            self.mirror.apply(update);
        }
        let flushed = self.flush();
        self.check(flushed);
    }

    fn write_one(&mut self, update: &Update) -> io::Result<()> {
        match update {
            Update::Tree(_) | Update::Start(_) => {
                (self.parts, self.failed) = (0, None);
                self.encoder.encode(update, &self.mirror);
                return self.close();
            }
            Update::Sync { lost: 1.., .. } => {
                self.report("recording cannot keep up with the tree, so it has gaps".into());
            }
            _ => {}
        }
        let is_end = matches!(update, Update::End { .. });
        if !is_end
            && self
                .failed
                .is_some_and(|failed| failed.elapsed() < RETRY_AFTER)
        {
            return Ok(());
        }
        self.encoder.encode(update, &self.mirror);
        if is_end {
            self.encoder.chunk.add_line(&Line::from(update));
        }
        let size = self.encoder.chunk.size();
        let fits = |part: &Part| part.files.size() + size <= part.capacity;
        if !self.part.as_ref().is_some_and(fits) {
            self.begin_part(size)?;
        }
        // It stays open after the end, for the goals that are still stopping.
        (self.part.iter_mut()).try_for_each(|part| part.files.append(&self.encoder.chunk))
    }

    fn begin_part(&mut self, first_chunk: u64) -> io::Result<()> {
        self.close()?;
        let is_continued = self.parts > 0 || self.failed.is_some();
        let (opening, no_btlog) = Chunk::opening(&self.mirror, is_continued);
        if let Some(reason) = no_btlog {
            self.report(format!("{reason}, so only the .jsonl file is recorded"));
        }
        let room = (self.limit / PARTS).min(LARGEST_PART).max(first_chunk);
        let capacity = opening.size() + room;
        let others = self.limit.checked_sub(capacity);
        let others =
            others.ok_or_else(|| io::Error::other("the size limit is too low for this tree"))?;
        self.retention.shrink_to(others)?;
        let time = self.mirror.start.filter(|_| !is_continued);
        let tree_id = self
            .mirror
            .outline
            .as_ref()
            .map_or("", |outline| outline.tree_id());
        let name = Retention::name(
            time.unwrap_or_else(SystemTime::now),
            tree_id,
            self.parts + 1,
        );
        let files = Files::create(&self.retention.folder().join(&name), &opening)?;
        self.parts += 1;
        self.part = Some(Part {
            name,
            files,
            capacity,
        });
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.part.iter_mut().try_for_each(|part| part.files.flush())
    }

    fn close(&mut self) -> io::Result<()> {
        let flushed = self.flush();
        if let Some(part) = self.part.take() {
            self.retention.add(part.name, part.files.size());
        }
        flushed
    }

    fn check(&mut self, outcome: io::Result<()>) {
        let Err(error) = outcome else { return };
        // It would fail in the same way.
        let _ = self.close();
        self.failed = Some(Instant::now());
        self.encoder.inputs.stop();
        let folder = self.retention.folder().display().to_string();
        self.report(format!(
            "cannot record in {}: {error}. The run goes on, and recording resumes when it can",
            printable(&folder)
        ));
    }

    fn report(&mut self, warning: String) {
        self.warned
            .retain(|(_, time)| time.elapsed() < REMINDER_PERIOD);
        if self.warned.iter().all(|(given, _)| *given != warning) {
            (self.warn)(&warning);
            self.warned.push((warning, Instant::now()));
        }
    }
}
