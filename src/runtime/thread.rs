//! Starts named threads.

use std::{
    io,
    thread::{Builder, JoinHandle},
};

/// The work is boxed, since the standard library's part is compiled for each type of it.
pub(crate) fn spawn_thread(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    let work: Box<dyn FnOnce() + Send> = Box::new(work);
    Builder::new().name(name.into()).spawn(work)
}
