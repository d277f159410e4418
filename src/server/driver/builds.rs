//! Builds trees in the background, so that no number of requests makes more than two.

use std::sync::{Arc, Mutex};

use crate::runtime::{in_background, lock};

#[derive(Default)]
pub(super) struct Builds(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_running: bool,
    waiting: Option<Box<dyn FnOnce() + Send>>,
}

impl Builds {
    /// Runs `build` after the one that is running, unless a newer one comes first.
    pub fn push(&self, build: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.0);
        state.waiting = Some(Box::new(build));
        if !std::mem::replace(&mut state.is_running, true) {
            let state = self.0.clone();
            let next = move || {
                let mut state = lock(&state);
                state.is_running = state.waiting.is_some();
                state.waiting.take()
            };
            in_background(Box::new(|| {
                std::iter::from_fn(next).for_each(|build| build())
            }));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn of_the_builds_that_wait_only_the_newest_runs() {
        let (builds, (release, held), (report, reports)) =
            (Builds::default(), channel::<()>(), channel());
        let first = report.clone();
        builds.push(move || _ = (first.send(0), held.recv()));
        assert_eq!(reports.recv(), Ok(0));
        for number in 1..=100 {
            let report = report.clone();
            builds.push(move || _ = report.send(number));
        }
        drop((release, report));
        assert_eq!(Vec::from_iter(reports), [100]);
    }
}
