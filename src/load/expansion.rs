//! Works out how large a tree becomes with its subtrees, before anything is built.

use foldhash::HashMap;

use super::{Project, structure::Footprint};
use crate::source::Diagnostic;

const MAX_NODES: u64 = 200_000;
/// Ticking recurses once per level, so this bounds the stack.
const MAX_LEVELS: usize = 1024;
const MAX_ATTRIBUTE_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
enum Visit {
    Open,
    Done {
        nodes: u64,
        attribute_bytes: u64,
        levels: usize,
    },
}

/// The number of nodes that the tree at position `main` expands to. Each tree is visited once.
pub(super) fn count_nodes(
    main: usize,
    footprints: &[Footprint],
    project: &Project,
) -> Result<usize, Diagnostic> {
    let mut visits = HashMap::from_iter([(main, Visit::Open)]);
    let mut open = vec![(main, footprints[main].calls.iter())];
    let mut total = 0;
    while let Some((tree, calls)) = open.last_mut() {
        let Some(&(element, _, called)) = calls.next() else {
            let finished = *tree;
            let done;
            (done, total) = add_up(&footprints[finished], &visits).map_err(|problem| {
                problem.at(project.element_of(&project.trees[finished]).location())
            })?;
            visits.insert(finished, done);
            open.pop();
            continue;
        };
        match visits.get(&called) {
            None => {
                visits.insert(called, Visit::Open);
                open.push((called, footprints[called].calls.iter()));
            }
            Some(Visit::Open) => {
                let message = format!(
                    "the tree `{}` calls itself, directly or through others",
                    project.trees[called].id
                );
                return Err(Diagnostic::error("recursive-subtree", message)
                    .at(element.location())
                    .help("use Repeat or RetryUntilSuccessful to loop"));
            }
            Some(Visit::Done { .. }) => {}
        }
    }
    Ok(total)
}

fn add_up(own: &Footprint, visits: &HashMap<usize, Visit>) -> Result<(Visit, usize), Diagnostic> {
    let (mut all_nodes, mut all_bytes, mut deepest) = (own.nodes, own.attribute_bytes, own.levels);
    for &(_, level, called) in &own.calls {
        if let Visit::Done {
            nodes,
            attribute_bytes,
            levels,
        } = visits[&called]
        {
            all_nodes += nodes;
            all_bytes += attribute_bytes;
            deepest = deepest.max(level + levels);
        }
    }
    let (code, excess) = if deepest > MAX_LEVELS {
        (
            "too-deep",
            format!("nests deeper than the limit of {MAX_LEVELS} levels"),
        )
    } else if all_nodes > MAX_NODES {
        (
            "too-many-nodes",
            format!("has more than the limit of {MAX_NODES} nodes"),
        )
    } else if all_bytes > MAX_ATTRIBUTE_BYTES {
        (
            "too-many-nodes",
            format!(
                "has more than the limit of {} MiB of attributes",
                MAX_ATTRIBUTE_BYTES >> 20
            ),
        )
    } else {
        return Ok((
            Visit::Done {
                nodes: all_nodes,
                attribute_bytes: all_bytes,
                levels: deepest,
            },
            all_nodes as usize,
        ));
    };
    let help = "every call of a subtree is a copy of it; call fewer, or use a loop";
    Err(Diagnostic::error(code, format!("with its subtrees, this tree {excess}")).help(help))
}
