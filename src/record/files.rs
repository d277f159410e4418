//! Writes one recording: a `.btlog` for Groot2, and beside it the lines that say why.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use super::{Line, Mirror, Update, btlog, groot};
use crate::engine::{Event, NodeId, State};

/// What is added to the name of a `.btlog` to name the file beside it.
pub(super) const COMPANION_SUFFIX: &str = ".jsonl";

pub(super) fn companion_of(btlog: &Path) -> PathBuf {
    let mut path = btlog.as_os_str().to_owned();
    path.push(COMPANION_SUFFIX);
    path.into()
}

/// Bytes for each of the two files.
#[derive(Default)]
pub(super) struct Chunk {
    btlog: Vec<u8>,
    lines: Vec<u8>,
}

impl Chunk {
    /// The start of a recording of the run that `mirror` is in, from its present state on.
    ///
    /// The text says why there can be no `.btlog`, if that is so.
    pub fn opening(mirror: &Mirror, is_continued: bool) -> (Self, Option<String>) {
        let (mut chunk, start) = (Self::default(), mirror.start.unwrap_or(UNIX_EPOCH));
        let Some(outline) = &mirror.outline else {
            return (chunk, None);
        };
        let xml = groot::tree_xml(outline).map(|xml| chunk.btlog = btlog::header(&xml, start));
        chunk.add(&Update::Tree(outline.clone()), &[]);
        chunk.add(&Update::Start(start), &[]);
        if is_continued {
            chunk.add(&mirror.sync(), &vec![State::Idle; mirror.states.len()]);
        }
        if xml.is_err() {
            chunk.btlog.clear();
        }
        (chunk, xml.err())
    }

    /// `before` holds the nodes' states before the update.
    pub fn of(update: &Update, before: &[State]) -> Self {
        let mut chunk = Self::default();
        chunk.add(update, before);
        chunk
    }

    pub fn size(&self) -> u64 {
        (self.btlog.len() + self.lines.len()) as u64
    }

    fn add(&mut self, update: &Update, before: &[State]) {
        self.add_line(&Line::from(update));
        if let Update::Tick { time, .. } | Update::Sync { time, .. } = update {
            self.add_transitions(*time, transitions(update, before));
        }
    }

    pub fn add_line(&mut self, line: &Line) {
        // A line has only text keys, and a vector takes any number of bytes.
        let _ = serde_json::to_writer(&mut self.lines, line);
        self.lines.push(b'\n');
    }

    fn add_transitions(&mut self, time: Duration, changes: Vec<(NodeId, State)>) {
        let records = changes.into_iter();
        self.btlog
            .extend(records.flat_map(|(node, state)| groot::transition(time, node, state)));
    }
}

/// The new states that an update gives to nodes which were in the states `before`.
pub(crate) fn transitions(update: &Update, before: &[State]) -> Vec<(NodeId, State)> {
    match update {
        Update::Tick { events, .. } => {
            let changes = events.iter().filter_map(|event| match event {
                Event::Transition { node, to, .. } => Some((*node, *to)),
                _ => None,
            });
            changes.collect()
        }
        Update::Sync { states, .. } => {
            let pairs = (0..).map(NodeId).zip(states.iter().zip(before));
            let changed = pairs.filter(|(_, (new, old))| new != old);
            changed.map(|(node, (new, _))| (node, *new)).collect()
        }
        _ => Vec::new(),
    }
}

/// The two open files. Both are only ever appended to, so that any cut leaves a readable start.
pub(super) struct Files {
    /// A tree that is too large for the format has none.
    btlog: Option<io::BufWriter<File>>,
    lines: io::BufWriter<File>,
    size: u64,
}

impl Files {
    /// Replaces any recording at `path`. If that fails, it leaves no useless file behind.
    pub fn create(path: &Path, opening: &Chunk) -> io::Result<Self> {
        let create = |path: &Path| File::create(path).map(io::BufWriter::new);
        let companion = companion_of(path);
        let btlog = (!opening.btlog.is_empty())
            .then(|| create(path))
            .transpose()?;
        let written = create(&companion).and_then(|lines| {
            let mut files = Self {
                btlog,
                lines,
                size: 0,
            };
            files.append(opening)?;
            files.flush()?;
            Ok(files)
        });
        for made in [path, &companion] {
            if written.is_err() && made.is_file() {
                // The first error is the one to report.
                let _ = fs::remove_file(made);
            }
        }
        written
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn append(&mut self, chunk: &Chunk) -> io::Result<()> {
        self.size += chunk.size();
        self.lines.write_all(&chunk.lines)?;
        self.btlog
            .iter_mut()
            .try_for_each(|btlog| btlog.write_all(&chunk.btlog))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.lines.flush()?;
        self.btlog.iter_mut().try_for_each(Write::flush)
    }
}
