//! Keeps a callback's panic from ending a thread that ticks, or that cancels goals.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Default)]
pub(crate) struct PanicGuard {
    on_panic: Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>,
}

impl PanicGuard {
    pub(in crate::ros) fn on_panic(&self, react: impl Fn() + Send + Sync + 'static) {
        self.on_panic.get_or_init(|| Box::new(react));
    }

    /// `None` after a panic, whose message has been printed by then.
    pub(in crate::ros) fn run<T>(&self, callback: impl FnOnce() -> T) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(callback)).ok();
        if let (None, Some(react)) = (&outcome, self.on_panic.get()) {
            react();
        }
        outcome
    }
}
