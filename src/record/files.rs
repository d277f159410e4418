//! Writes one recording: a `.btlog` for Groot2, and beside it the lines that say why.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use super::{
    Line, Mirror, Setup, Update, btlog, groot,
    inputs::InputWriter,
    line::unix_micros,
    tick_json::{TickJson, write_real},
};
use crate::{
    engine::{NodeId, State},
    runtime::Events,
};

/// What is added to the name of a `.btlog` to name the file beside it.
pub(super) const COMPANION_SUFFIX: &str = ".jsonl";
/// Room for what a busy tree gives between two flushes.
const BUFFER: usize = 256 << 10;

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
        chunk.add_line(&Line::from(&Update::Tree(outline.clone())));
        let unix_us = unix_micros(start);
        if is_continued {
            let sync = mirror.sync();
            chunk.add_line(&Line::start(unix_us));
            chunk.add_line(&Line::from(&sync));
            chunk.add_transitions(&sync, &vec![State::Idle; mirror.states.len()]);
        } else {
            let replay = Setup::json_of(outline);
            chunk.add_line(&Line::Start { unix_us, replay });
        }
        if xml.is_err() {
            chunk.btlog.clear();
        }
        (chunk, xml.err())
    }

    pub fn size(&self) -> u64 {
        (self.btlog.len() + self.lines.len()) as u64
    }

    pub fn add_line(&mut self, line: &Line) {
        // A line has only text keys, and a vector takes any number of bytes.
        let _ = serde_json::to_writer(&mut self.lines, line);
        self.lines.push(b'\n');
    }

    /// `before` holds the nodes' states before the update.
    fn add_transitions(&mut self, update: &Update, before: &[State]) {
        if let Update::Tick { time, .. } | Update::Sync { time, .. } = update {
            let mut record = groot::transition(*time, NodeId::ROOT, State::Idle);
            let mut records = Vec::with_capacity(4 * before.len().min(1000));
            transitions(update, before, &mut |node, state| {
                groot::set_change(&mut record, node, state);
                records.push(record);
            });
            self.btlog.extend_from_slice(records.as_flattened());
        }
    }
}

/// Turns the updates of run after run into bytes.
#[derive(Default)]
pub(super) struct Encoder {
    /// Those of the latest update. There may be none.
    pub chunk: Chunk,
    ticks: Option<TickJson>,
    pub inputs: InputWriter,
}

impl Encoder {
    /// `mirror` has the state before the update. The line of an end is left to the caller.
    pub fn encode(&mut self, update: &Update, mirror: &Mirror) {
        self.chunk.btlog.clear();
        self.chunk.lines.clear();
        self.chunk.add_transitions(update, &mirror.states);
        match update {
            Update::Tree(outline) => {
                (self.ticks, self.inputs) =
                    (Some(TickJson::new(outline, false)), InputWriter::default());
            }
            Update::Start(_) => {}
            Update::Tick {
                time,
                events,
                inputs,
            } => {
                self.inputs.add(inputs);
                if !events.order.is_empty() || self.inputs.is_full() {
                    self.add_tick(*time, events);
                }
            }
            Update::End { time, .. } if self.inputs.has_waiting() => {
                self.add_tick(*time, &Events::default())
            }
            Update::End { .. } => {}
            Update::Sync { .. } | Update::Restored { .. } | Update::Pause { .. } => {
                if matches!(update, Update::Sync { lost: 1.., .. }) {
                    self.inputs.stop();
                }
                self.chunk.add_line(&Line::from(update));
            }
        }
    }

    fn add_tick(&mut self, time: Duration, events: &Events) {
        let (Some(ticks), out) = (&mut self.ticks, &mut self.chunk.lines) else {
            return;
        };
        out.extend_from_slice(br#"{"type":"tick","time":"#);
        write_real(time.as_secs_f64(), out);
        out.push(b',');
        ticks.write(events, out);
        self.inputs.write(out);
        out.extend_from_slice(b"}\n");
    }
}

/// Tells of each new state that an update gives to nodes which were in the states `before`.
#[inline]
pub(crate) fn transitions(update: &Update, before: &[State], tell: &mut impl FnMut(NodeId, State)) {
    match update {
        Update::Tick { events, .. } => {
            for brief in &events.order {
                if brief.is_transition {
                    tell(brief.node, brief.to);
                }
            }
        }
        Update::Sync { states, .. } => {
            let pairs = (0..).map(NodeId).zip(states.iter().zip(before));
            let changed = pairs.filter(|(_, (new, old))| new != old);
            changed.for_each(|(node, (new, _))| tell(node, *new));
        }
        _ => {}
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
        let create =
            |path: &Path| File::create(path).map(|file| io::BufWriter::with_capacity(BUFFER, file));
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
