//! Lets a long command stop in good order.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::signal::unix::{SignalKind, signal};

use crate::runtime::{BoxedFuture, background};

/// From now on SIGINT and SIGTERM set this flag. If that cannot be had, they still end the program.
pub(super) fn interrupted() -> &'static AtomicBool {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    if let Ok(runtime) = background() {
        let _inside = runtime.enter();
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
        for mut signal in kinds.into_iter().flat_map(signal) {
            runtime.spawn(Box::pin(async move {
                signal.recv().await;
                INTERRUPTED.store(true, Relaxed);
            }) as BoxedFuture);
        }
    }
    &INTERRUPTED
}
