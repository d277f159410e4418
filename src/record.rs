//! Carries what a tree does off the tick thread, writes it down, and reads it back.
//!
//! A [`Tap`] observes the runner and fills a [`Feed`] with [`Update`]s. A [`Mirror`] folds those
//! into the present state, and a [`Line`] is the JSON form of one.

#[cfg(feature = "ros")]
mod archive;
mod bounded_json;
mod btlog;
mod feed;
mod files;
pub(crate) mod groot;
mod inputs;
mod jsonl;
mod line;
mod mirror;
mod read;
#[cfg(feature = "ros")]
mod recorder;
#[cfg(feature = "ros")]
mod retention;
mod shape;
mod size;
mod summary;
mod tick_json;
mod transcript;

#[cfg(feature = "ros")]
pub(crate) use {
    archive::Destination,
    recorder::Recorder,
    size::address,
    tick_json::{TickJson, write_int, write_json, write_real},
};
pub(crate) use {
    bounded_json::{RUST_VALUE, bounded_json},
    feed::{Feed, Tap, Update, feed},
    inputs::{Call, InputReader, LeftOut, RecordedFile, Setup, Turn},
    line::{Change, GoalChange, Guard, Line, StatusChange, VERSION, Verdict},
    mirror::Mirror,
    read::Recording,
    shape::Shape,
    size::size_up_to,
    summary::Summary,
    transcript::Transcript,
};
#[cfg(feature = "groot2")]
pub(crate) use {files::transitions, line::unix_micros};
