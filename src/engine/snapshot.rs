//! The state of a run, apart from the tree that it belongs to.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::value::{Exact, from_message_pack_within};

/// All that a [`Tree`](crate::Tree) remembers between two ticks: its nodes, timers and blackboards.
/// Two that are equal lead to the same run. Large values are shared with the tree, not copied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Snapshot {
    /// Tells trees of different files apart.
    pub(super) fingerprint: u64,
    pub(crate) now: Duration,
    pub(crate) next_deadline: Option<Duration>,
    pub(crate) run: Fields,
    /// Which node is blamed, and why. It decides no later tick.
    pub(crate) blame: Fields,
}

/// Fields in the order in which they were visited, sorted by their kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Fields {
    /// Each in groups of seven bits, lowest first.
    pub numbers: Vec<u8>,
    pub values: Vec<Exact>,
    /// One for each [`Deadline`](crate::Deadline), set or not.
    pub deadlines: Vec<Option<Duration>>,
}

/// Why a run cannot be saved or restored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// It names a node whose type has not opted in, or a key that holds a Rust value.
    #[error("{0} cannot be saved")]
    Unsaveable(String),
    /// The snapshot is of a tree with other nodes or attributes.
    #[error("the saved run is of another tree")]
    OtherTree,
    /// The bytes are no snapshot, or do not fit the nodes.
    #[error("the saved run is damaged")]
    Damaged,
}

impl Snapshot {
    /// The tree's time. Go on from here with the times that you give to a restored tree.
    pub fn time(&self) -> Duration {
        self.now
    }

    /// The exact encoding. It is not promised to be readable by another release.
    pub fn to_bytes(&self) -> Result<Vec<u8>, SnapshotError> {
        rmp_serde::to_vec(self).map_err(|_| SnapshotError::Unsaveable("a Rust value".into()))
    }

    /// Reads what [`Self::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SnapshotError> {
        const DEEPEST: usize = 512;
        from_message_pack_within(bytes, DEEPEST).ok_or(SnapshotError::Damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_nest_more_than_512_levels_are_damaged() {
        let read = |depth| {
            let mut bytes = rmp_serde::to_vec_named(&Snapshot::default()).unwrap();
            // One more entry in the outermost map: a key that nobody reads, with nested lists.
            bytes[0] += 1;
            bytes.extend([&[0xa1, b'x'][..], &vec![0x91; depth], &[0]].concat());
            Snapshot::from_bytes(&bytes)
        };
        assert_eq!(read(511), Ok(Snapshot::default()));
        assert_eq!(read(512), Err(SnapshotError::Damaged));
    }
}
