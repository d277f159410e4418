//! IsPathValid.
//!
//! It is RUNNING while its reply is due. But as a guard under a reactive parent, RUNNING would halt
//! what it guards, so there it repeats its last verdict and asks again in the background.

use std::{
    task::{Poll, Waker},
    time::Duration,
};

use crate::{
    engine::{Behavior, Cx, Kind, Node, NodeType, Optional, State, Status, Stop, Tick},
    nav2::{
        Feed, Path, Robot,
        memory::{Streak, Watched, after},
        robot::PathCheck,
    },
    ports,
};

/// How long a guard trusts a verdict before it sends the same path again.
const GUARD_PERIOD: Duration = Duration::from_millis(100);

ports! {
    /// Asks the planner server whether a path is still free of obstacles.
    struct Question {
        /// The path.
        path: Optional<Path>,
        /// Milliseconds to wait for the answer, if that is longer than the executor's own limit.
        server_timeout: Optional<f64>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "IsPathValid",
            Kind::Condition,
            Feed::PathChecks,
            |ports: Question, robot, build| {
                Box::new(IsPathValid {
                    robot,
                    path: Watched::new(ports.path),
                    timeout: ports.server_timeout,
                    is_guard: build.is_guard,
                    streak: Streak::default(),
                    check: None,
                    asked_at: Duration::ZERO,
                    is_outdated: false,
                    verdict: None,
                })
            },
        )
        .external()
}

struct IsPathValid {
    robot: Robot,
    path: Watched<Path>,
    timeout: Optional<f64>,
    is_guard: bool,
    streak: Streak,
    check: Option<Box<dyn PathCheck>>,
    asked_at: Duration,
    /// Whether the path has changed since it was last sent.
    is_outdated: bool,
    verdict: Option<Result<bool, String>>,
}

impl IsPathValid {
    fn ask(&mut self, cx: &Cx) -> Result<(), Stop> {
        let seconds = cx.get(self.timeout)?.unwrap_or(0.0) / 1000.0;
        let check = (self.robot).check_path(self.path.path(), after(Duration::ZERO, seconds));
        self.check = Some(check.ok_or_else(|| Stop::fault("it needs ROS"))?);
        (self.asked_at, self.is_outdated) = (cx.now(), false);
        Ok(())
    }

    fn collect(&mut self, waker: &Waker) {
        if let Some(check) = &mut self.check
            && let Poll::Ready(verdict) = check.poll(waker)
        {
            (self.check, self.verdict) = (None, Some(verdict));
        }
    }

    fn forget(&mut self) {
        (self.check, self.verdict) = (None, None);
    }
}

impl Behavior for IsPathValid {
    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        self.is_outdated |= self.path.refresh(cx)?;
        let is_guarding = self.streak.continues(State::Idle, cx) && self.is_guard;
        if self.path.path().poses().is_empty() {
            self.forget();
            return cx.fail("the path is empty");
        }
        if was != State::Running {
            self.collect(Waker::noop());
            // What was wrong with one path says nothing about the next.
            if !is_guarding || (self.is_outdated && self.verdict != Some(Ok(true))) {
                self.forget();
            }
        }
        let is_awaited = self.verdict.is_none();
        let is_due = self.is_outdated || cx.now().saturating_sub(self.asked_at) >= GUARD_PERIOD;
        if self.check.is_none() && (is_awaited || is_due) {
            self.ask(cx)?;
        }
        self.collect(if is_awaited {
            cx.waker()
        } else {
            Waker::noop()
        });
        match &self.verdict {
            None => Ok(Status::Running),
            Some(Ok(true)) => Ok(Status::Success),
            Some(Ok(false)) => cx.fail("the planner says that the path is blocked"),
            Some(Err(why)) => cx.fail(why),
        }
    }

    fn rewind(&mut self) {
        self.streak.end();
        self.forget();
    }

    fn pause(&mut self, _: &mut Cx) {
        self.forget();
    }
}
