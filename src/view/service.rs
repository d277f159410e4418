//! A server's own thread, so that no client can hold up a tick or another server.

use std::{io, thread::JoinHandle};

use tokio::{
    runtime::{Builder, Runtime},
    sync::oneshot,
};

/// Serves until it is dropped.
pub(super) struct Service(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Service {
    /// Sockets are bound on this first, so that a port in use is the caller's error.
    pub fn runtime() -> io::Result<Runtime> {
        Builder::new_current_thread().enable_all().build()
    }

    /// `serve` gets the channel that closes when it is time to stop.
    pub fn spawn<Serving: Future<Output = ()>>(
        name: &str,
        runtime: Runtime,
        serve: impl FnOnce(oneshot::Receiver<()>) -> Serving + Send + 'static,
    ) -> io::Result<Self> {
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new()
            .name(name.into())
            .spawn(move || runtime.block_on(serve(stopped)))?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}
