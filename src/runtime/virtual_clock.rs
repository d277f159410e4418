//! A clock that moves only when it is told to, and says when the next tick is due.

use std::{task::Waker, time::Duration};

use super::clock::{Clock, FirstTick};

/// After this many ticks in a row that ask for the next one at once, such ticks take a period
/// each. Otherwise time would stand still in a loop of instant leaves.
const FREE_YIELDS: u32 = 1000;

pub(crate) struct VirtualClock {
    pub now: Duration,
    period: Duration,
    /// There is none while the clock is stopped.
    next_periodic: Option<Duration>,
    woken: Option<Duration>,
    yields: u32,
}

impl VirtualClock {
    pub fn new(period: Duration) -> Self {
        Self {
            now: Duration::ZERO,
            period,
            next_periodic: None,
            woken: None,
            yields: 0,
        }
    }

    /// The next tick that comes of the tick rate alone.
    pub fn next_periodic(&self) -> Option<Duration> {
        self.next_periodic
    }

    /// The next tick, be it periodic or asked for by a node.
    pub fn next_tick(&self) -> Option<Duration> {
        Some(self.next_periodic?.min(self.woken.unwrap_or(Duration::MAX)))
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Option<Duration> {
        Some(self.now)
    }

    fn steady(&self) -> Duration {
        self.now
    }

    fn waker(&self) -> Waker {
        Waker::noop().clone()
    }

    fn start(&mut self, first_tick: FirstTick) {
        let wait = self.period * u32::from(first_tick == FirstTick::AfterOnePeriod);
        self.next_periodic = Some(self.now + wait);
    }

    fn stop(&mut self) {
        (self.next_periodic, self.woken) = (None, None);
    }

    fn wake_after(&mut self, wait: Option<Duration>) {
        if let Some(next) = self.next_periodic.as_mut().filter(|it| **it <= self.now) {
            *next += self.period;
        }
        self.yields = match wait {
            Some(Duration::ZERO) => self.yields + 1,
            _ => 0,
        };
        let wait = wait.filter(|_| self.yields <= FREE_YIELDS);
        self.woken = wait.map(|wait| self.now.saturating_add(wait));
    }
}
