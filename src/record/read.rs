//! Reads a recording back, as far as it is whole.

use std::{fs::File, io::Read, path::Path};

use serde::Deserialize;

use super::{Change, Line, Shape, VERSION, btlog, files::companion_of};
use crate::source::{Diagnostic, Diagnostics};

pub(super) const LARGEST_FILE: u64 = 256 << 20;

/// Every node and scope that its lines mention is in its shape.
pub(crate) struct Recording {
    pub shape: Shape,
    /// The first is the tree.
    pub lines: Vec<Line>,
    /// What the reader should know about what is missing.
    pub warnings: Diagnostics,
}

impl Recording {
    /// Takes the path of either file. A `.btlog` with nothing beside it gives transitions alone.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let companion = companion_of(path);
        if !companion.exists() {
            return Self::read_file(path);
        }
        Self::read_file(&companion).or_else(|problem| {
            let warning = Diagnostic::warning(problem.code(), problem.message());
            let mut recording = Self::read_file(path).map_err(|_| problem)?;
            recording.warnings.push(warning);
            Ok(recording)
        })
    }

    fn read_file(path: &Path) -> Result<Self, Diagnostic> {
        let name = path.display();
        let refusal = |reason: String| {
            Diagnostic::error(
                "unreadable-recording",
                format!("cannot read {name}: {reason}"),
            )
            .help("give a .btlog file from `record_dir` or `btx sim --record`")
        };
        let bytes = read_bytes(path).map_err(|error| refusal(error.to_string()))?;
        let btlog = bytes.strip_prefix(btlog::MAGIC);
        let (lines, is_cut) = btlog
            .map_or_else(|| read_lines(&bytes), btlog::read)
            .map_err(refusal)?;
        let Some(Line::Tree { shape, .. }) = lines.first() else {
            return Err(refusal(NO_TREE.into()));
        };
        let mut warnings = Diagnostics::default();
        if btlog.is_some() {
            let message = "a .btlog alone has no reasons, goals or blackboard";
            let help = format!("keep {} beside it", companion_of(path).display());
            warnings.push(Diagnostic::warning("no-reasons", message).help(help));
        }
        if is_cut {
            let message = format!("{name} is cut off or damaged, and was read up to that point");
            warnings.push(Diagnostic::warning("cut-recording", message));
        }
        Ok(Self {
            shape: shape.clone(),
            lines,
            warnings,
        })
    }
}

const NO_TREE: &str = "it is not a recording, or it ends before its tree is complete";

fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() > LARGEST_FILE
        || file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE
    {
        let message = format!("it is larger than the limit of {} MiB", LARGEST_FILE >> 20);
        return Err(std::io::Error::other(message));
    }
    Ok(bytes)
}

/// It also tells whether it had to stop before the end.
fn read_lines(bytes: &[u8]) -> Result<(Vec<Line>, bool), String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let stream = || serde_json::Deserializer::from_slice(bytes);
    let Versioned { version } = Versioned::deserialize(&mut stream()).map_err(|_| NO_TREE)?;
    if version != VERSION {
        return Err(format!(
            "it has version {version}, and this btx reads version {VERSION}"
        ));
    }
    let mut parsed = stream().into_iter::<Line>();
    let shape = match parsed.next() {
        Some(Ok(Line::Tree { shape, .. })) if is_tree(&shape) => shape,
        _ => return Err("its tree is damaged".into()),
    };
    let mut lines = Vec::new();
    let is_whole = parsed.all(|line| {
        let line = line.ok().filter(|line| fits(line, &shape));
        line.map(|line| lines.push(line)).is_some()
    });
    lines.insert(0, Line::Tree { version, shape });
    Ok((lines, !is_whole))
}

fn is_tree(Shape { nodes, scopes }: &Shape) -> bool {
    let mut callers = scopes.iter().filter_map(|scope| scope.caller);
    !nodes.is_empty()
        && callers.all(|caller| caller < nodes.len())
        && nodes.iter().enumerate().all(|(index, node)| {
            node.scope < scopes.len() && node.parent.map_or(index == 0, |parent| parent < index)
        })
}

fn fits(line: &Line, shape: &Shape) -> bool {
    let count = shape.nodes.len();
    let is_known = |change: &Change| match change {
        Change::Status { node, .. } | Change::Goal { node, .. } | Change::Fault { node, .. } => {
            *node < count
        }
        Change::Write { scope, .. } => *scope < shape.scopes.len(),
    };
    match line {
        Line::Tree { .. } => false,
        Line::Start { .. } | Line::Pause { .. } => true,
        Line::Tick { events, .. } => events.iter().all(is_known),
        Line::Sync {
            states, blackboard, ..
        } => states.len() == count && blackboard.iter().all(is_known),
        Line::End { node, .. } => node.is_none_or(|node| node < count),
    }
}
