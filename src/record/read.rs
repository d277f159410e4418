//! Reads a recording back, line by line and as far as it is whole.

use std::{
    collections::VecDeque,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde_json::Value as Json;

use super::{Line, Shape, btlog, files::companion_of, jsonl};
use crate::sort::sort_by;
use crate::source::{Diagnostic, Diagnostics};

pub(super) const LARGEST_FILE: u64 = 256 << 20;

/// It gives the lines that follow the start. Every node and scope in them is in its shape.
pub(crate) struct Recording {
    pub shape: Shape,
    pub start_unix_us: Option<u64>,
    /// A [`Setup`](super::Setup), or null.
    pub replay: Json,
    /// The tree's time at the first line. It is not zero in the later parts of a long run.
    pub from: f64,
    /// Whether it begins with a saved state, so that what came before is another recording.
    pub is_restored: bool,
    /// Whether some of it comes from a `.btlog` alone.
    pub has_only_transitions: bool,
    /// What the reader should know about what is missing. It is complete after the last line.
    pub warnings: Diagnostics,
    parts: VecDeque<Part>,
    time: f64,
}

/// One file. A line is `None` where it is cut off or damaged.
struct Part {
    name: String,
    shape: Shape,
    start_unix_us: Option<u64>,
    replay: Json,
    from: f64,
    is_restored: bool,
    is_btlog: bool,
    lines: Box<dyn Iterator<Item = Option<Line>>>,
}

impl Recording {
    /// Takes the path of either file, for one or more parts of a run. A `.btlog` with nothing
    /// beside it gives transitions alone.
    pub fn open(paths: &[PathBuf]) -> Result<Self, Diagnostic> {
        let (mut parts, mut warnings) = (Vec::<Part>::new(), Diagnostics::default());
        for path in paths {
            let part = Part::open(path, &mut warnings)?;
            if let Some(first) = parts.first()
                && (first.start_unix_us != part.start_unix_us
                    || first.shape.nodes.len() != part.shape.nodes.len()
                    || first.shape.scopes.len() != part.shape.scopes.len())
            {
                let message = format!("{} and {} are not parts of one run", first.name, part.name);
                let help = match first.is_restored || part.is_restored {
                    true => {
                        "a run that goes on from a saved state is a recording of its own; give one at a time"
                    }
                    false => "give one run at a time",
                };
                return Err(Diagnostic::error("unreadable-recording", message).help(help));
            }
            // A pattern may name both files of a part.
            if parts.iter().all(|other| other.name != part.name) {
                parts.push(part);
            }
        }
        // A simulation's clock, or a simulated one, may not have moved during the first part.
        sort_by(&mut parts, |a, b| {
            a.from
                .total_cmp(&b.from)
                .then(a.replay.is_null().cmp(&b.replay.is_null()))
        });
        let first = parts.first().ok_or_else(|| refusal("it", jsonl::NO_TREE))?;
        Ok(Self {
            shape: first.shape.clone(),
            start_unix_us: first.start_unix_us,
            replay: first.replay.clone(),
            from: first.from,
            time: first.from,
            is_restored: first.is_restored,
            has_only_transitions: parts.iter().any(|part| part.is_btlog),
            warnings,
            parts: parts.into(),
        })
    }

    fn warn(&mut self, message: String) {
        self.warnings
            .push(Diagnostic::warning("cut-recording", message));
    }
}

impl Iterator for Recording {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        loop {
            let part = self.parts.front_mut()?;
            match part.lines.next() {
                Some(Some(line)) => {
                    self.time = line.time();
                    return Some(line);
                }
                Some(None) => {
                    let message = format!(
                        "{} is cut off or damaged, and was read up to that point, at {:.3} s",
                        part.name, self.time
                    );
                    self.warn(message);
                }
                None => {}
            }
            self.parts.pop_front();
            if let Some(next) = self.parts.front().filter(|next| next.from > self.time) {
                let (from, until) = (self.time, next.from);
                self.warn(format!("no part covers {from:.3} s to {until:.3} s"));
            }
        }
    }
}

impl Part {
    fn open(path: &Path, warnings: &mut Diagnostics) -> Result<Self, Diagnostic> {
        let companion = companion_of(path);
        let part = match companion.exists().then(|| Self::open_file(&companion)) {
            None => Self::open_file(path)?,
            Some(Ok(part)) => part,
            Some(Err(problem)) => {
                warnings.push(Diagnostic::warning(problem.code(), problem.message()));
                Self::open_file(path).map_err(|_| problem)?
            }
        };
        if part.is_btlog {
            let message = "a .btlog alone has no reasons, goals or blackboard";
            let help = format!("keep {} beside it", companion.display());
            warnings.push(Diagnostic::warning("no-reasons", message).help(help));
        }
        Ok(part)
    }

    fn open_file(path: &Path) -> Result<Self, Diagnostic> {
        let name = path.display().to_string();
        let (is_btlog, mut input) = input(path).map_err(|why| refusal(&name, &why.to_string()))?;
        let opened = if is_btlog {
            input.consume(btlog::MAGIC.len());
            btlog::read(input).map(|(shape, lines)| (shape, Box::new(lines) as Box<_>))
        } else {
            jsonl::read(input).map(|(shape, lines)| (shape, Box::new(lines) as Box<_>))
        };
        let (shape, lines): (_, Box<dyn Iterator<Item = _>>) =
            opened.map_err(|why| refusal(&name, &why))?;
        let mut lines = lines.peekable();
        let (start_unix_us, replay) =
            match lines.next_if(|line| matches!(line, Some(Line::Start { .. }))) {
                Some(Some(Line::Start { unix_us, replay })) => (Some(unix_us), replay),
                _ => (None, Json::Null),
            };
        // A first tick can come late, so only a full state tells where a recording begins.
        let sync = lines.next_if(|line| matches!(line, Some(Line::Sync { .. })));
        let from = sync.iter().flatten().next().map_or(0.0, Line::time);
        let is_restored = matches!(lines.peek(), Some(Some(Line::Restored { .. })));
        Ok(Self {
            name,
            shape,
            start_unix_us,
            replay,
            from,
            is_restored,
            is_btlog,
            lines: Box::new(sync.into_iter().chain(lines)),
        })
    }
}

fn refusal(name: &str, reason: &str) -> Diagnostic {
    let message = format!("cannot read {name}: {reason}");
    Diagnostic::error("unreadable-recording", message)
        .help("give a .btlog file from `record_dir` or `btx sim --record`")
}

/// It also tells whether the file is a `.btlog`.
fn input(path: &Path) -> std::io::Result<(bool, impl BufRead + use<>)> {
    let file = File::open(path)?;
    if file.metadata()?.len() > LARGEST_FILE {
        let message = format!("it is larger than the limit of {} MiB", LARGEST_FILE >> 20);
        return Err(std::io::Error::other(message));
    }
    let mut input = BufReader::with_capacity(1 << 16, file.take(LARGEST_FILE));
    Ok((input.fill_buf()?.starts_with(btlog::MAGIC), input))
}
