//! Carries what a tree does off the tick thread, writes it down, and reads it back.
//!
//! A [`Tap`] observes the runner and fills a [`Feed`] with [`Update`]s. A [`Mirror`] folds those
//! into the present state, and a [`Line`] is the JSON form of one.

mod archive;
mod brief;
mod btlog;
mod feed;
mod files;
pub(crate) mod groot;
mod line;
mod mirror;
mod read;
mod recorder;
mod shape;
mod shelf;
mod summary;
mod transcript;

pub(crate) use {
    archive::Destination,
    brief::brief,
    feed::{Feed, Tap, Update, feed},
    files::transitions,
    line::{Change, Line, VERSION, Verdict, unix_micros},
    mirror::Mirror,
    read::Recording,
    recorder::Recorder,
    shape::Shape,
    summary::Summary,
    transcript::Transcript,
};
