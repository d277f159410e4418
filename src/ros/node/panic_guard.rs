//! Keeps a callback's panic from ending the wait-set thread, which alone can cancel the goals.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Default)]
pub(in crate::ros) struct PanicGuard {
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
