//! The tokio runtime for everything that must stay off the tick thread.

use std::{io, pin::Pin, sync::LazyLock};

use tokio::runtime::{Builder, Runtime};

/// What is given to tokio, whose part is compiled for each type of future.
pub(crate) type BoxedFuture = Pin<Box<dyn Future<Output = ()> + Send>>;

/// The process's runtime, started on first use.
pub(crate) fn background() -> Result<&'static Runtime, &'static io::Error> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("bt-background")
            .enable_all()
            .build()
    });
    RUNTIME.as_ref()
}

/// Runs `job` on the runtime's pool. Start-up has failed already if there is no runtime.
#[cfg(feature = "ros")]
pub(crate) fn in_background(job: Box<dyn FnOnce() + Send>) {
    if let Ok(runtime) = background() {
        runtime.spawn_blocking(job);
    }
}
