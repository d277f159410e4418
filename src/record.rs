//! Carries what a tree does off the tick thread, writes it down, and reads it back.
//!
//! A [`Tap`] observes the runner and fills a [`Feed`] with [`Update`]s. A [`Mirror`] folds those
//! into the present state, and a [`Line`] is the JSON form of one.

mod archive;
mod bounded_json;
mod btlog;
mod feed;
mod files;
pub(crate) mod groot;
mod jsonl;
mod line;
mod mirror;
mod read;
mod recorder;
mod retention;
mod shape;
mod size;
mod summary;
mod transcript;

#[cfg(feature = "ros")]
pub(crate) use size::size_up_to;
pub(crate) use {
    archive::Destination,
    bounded_json::bounded_json,
    feed::{Feed, Tap, Update, feed},
    files::transitions,
    line::{Change, GoalChange, Guard, Line, StatusChange, VERSION, Verdict, unix_micros},
    mirror::Mirror,
    read::Recording,
    recorder::Recorder,
    shape::Shape,
    summary::Summary,
    transcript::Transcript,
};
