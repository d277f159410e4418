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
mod transcript;

#[cfg(feature = "ros")]
pub(crate) use {archive::Destination, recorder::Recorder, size::size_up_to};
#[cfg(feature = "groot2")]
pub(crate) use {bounded_json::bounded_json, files::transitions, line::unix_micros};
pub(crate) use {
    feed::{Feed, Tap, Update, feed},
    line::{Change, GoalChange, Guard, Line, StatusChange, VERSION, Verdict},
    mirror::Mirror,
    read::Recording,
    shape::Shape,
    summary::Summary,
    transcript::Transcript,
};
