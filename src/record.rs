//! Carries what a tree does off the tick thread, and writes it down.
//!
//! A [`Tap`] observes the runner and fills a [`Feed`] with [`Update`]s. A [`Mirror`] folds those
//! into the present state, and a [`Line`] is the JSON form of one.

mod brief;
mod feed;
mod line;
mod mirror;
mod shape;

pub(crate) use {
    brief::brief,
    feed::{Feed, Tap, Update, feed},
    line::{Change, Line, VERSION, Verdict},
    mirror::Mirror,
    shape::Shape,
};
