//! RetryWithBackoff.

use std::time::Duration;

use crate::{
    engine::{Cx, Deadline, Decorator, In, Node, NodeType, State, Status, Stop, Tick},
    ports, state,
};

ports! {
    /// Runs its child again after each FAILURE, with a longer wait each time. It succeeds as soon as
    /// the child does, and does not wait after the last attempt.
    struct Backoff {
        /// How many times the child may run; -1 is for ever.
        num_attempts: In<i32>,
        /// The first wait, in milliseconds.
        delay_msec: In<u32> = 500_u32,
        /// Each further wait is this many times the one before.
        factor: In<f64> = 2.0,
        /// No wait grows past this.
        max_delay_msec: In<u32> = 3_600_000_u32,
    }
}

pub fn types() -> Vec<NodeType> {
    let retry = NodeType::decorator("RetryWithBackoff", |ports| Retry {
        ports,
        failures: 0,
        delay_msec: None,
        until: Deadline::default(),
    });
    vec![retry.extension()]
}

struct Retry {
    ports: Backoff,
    /// Not counted if there is no limit, so that the node has only so many states.
    failures: i32,
    /// The latest wait.
    delay_msec: Option<f64>,
    until: Deadline,
}

impl Retry {
    fn next_delay(&mut self, cx: &Cx) -> Result<Duration, Stop> {
        let factor = cx.get(self.ports.factor)?;
        if !(factor >= 0.0 && factor.is_finite()) {
            let why = format!("port `factor`: expected a number from 0 up, found {factor}");
            return Err(Stop::fault(why));
        }
        let msec = match self.delay_msec {
            Some(latest) => latest * factor,
            None => cx.get(self.ports.delay_msec)?.into(),
        };
        let msec = msec.min(cx.get(self.ports.max_delay_msec)?.into());
        self.delay_msec = Some(msec);
        Ok(Duration::from_micros((msec * 1e3) as u64))
    }
}

impl Decorator for Retry {
    state! { saved: failures, delay_msec, until; settings: ports; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if self.until.is_set() && !self.until.has_passed(cx) {
            self.until.wake(cx);
            return Ok(Status::Running);
        }
        self.until.clear();
        let limit = cx.get(self.ports.num_attempts)?;
        let has_more = |failures| limit == -1 || failures < limit;
        let status = match has_more(self.failures) {
            true => child.tick(cx)?,
            false => cx.fail_because("it has no attempt left")?,
        };
        if status == Status::Failure {
            self.failures = self.failures.saturating_add((limit != -1).into());
            if has_more(self.failures) {
                child.reset(cx)?;
                self.until = Deadline::after(self.next_delay(cx)?, cx);
                self.until.wake(cx);
                return Ok(Status::Running);
            }
        }
        if status != Status::Running {
            self.rewind();
        }
        Ok(status)
    }

    fn rewind(&mut self) {
        (self.failures, self.delay_msec) = (0, None);
        self.until.clear();
    }
}
