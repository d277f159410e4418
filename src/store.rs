//! Keeps a run on disk, so that another process can go on with it.
//!
//! A [`Folder`] holds at most one run, and replaces it in a way that a power cut cannot tear. A
//! [`Writer`] does that on a thread of its own.

mod folder;
mod format;
#[cfg(test)]
mod tests;
mod writer;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::Snapshot;

pub(crate) use {
    folder::Folder,
    format::digest,
    writer::{Progress, Writer},
};

/// A run as it is kept.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeptRun {
    pub about: About,
    pub snapshot: Snapshot,
}

/// What a snapshot does not say of its run. Its names are part of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct About {
    pub tree_id: String,
    /// The [`digest`] of the leaf files' text.
    pub leaf_files: String,
    pub starter: Starter,
    /// Why it has to wait for an operator, whatever `on_restart` says.
    pub hold: Option<Hold>,
    /// When it was last ticked, counted from 1970.
    pub ticked: Duration,
}

/// Who asked for a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Starter {
    Autostart,
    Service,
    Client,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hold {
    Paused,
    /// The run went on after this was saved, and later saves failed.
    Outdated,
}
