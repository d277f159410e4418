//! IsPathValid.
//!
//! It is RUNNING while its reply is due. But as a guard under a reactive parent, RUNNING would halt
//! what it guards, so there it repeats its last verdict and asks again in the background.

use std::{
    task::{Poll, Waker},
    time::Duration,
};

use crate::{
    Cx, Deadline, Node, Optional, PortValue, Record, Saveable, State, Status, Stop, Streak, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Feed, Path, Robot,
        memory::{Watched, span},
        robot::PathCheck,
    },
    ports, state,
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
        /// The cost from which a pose is blocked.
        max_cost: Optional<u32> = 253,
        /// Whether unknown space is an obstacle.
        consider_unknown_as_obstacle: Optional<bool> = false,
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
                    ports,
                    is_guard: build.is_guard(),
                    streak: Streak::default(),
                    check: None,
                    trusted_until: Deadline::default(),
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
    ports: Question,
    is_guard: bool,
    streak: Streak,
    /// A restored node asks again.
    check: Option<Box<dyn PathCheck>>,
    trusted_until: Deadline,
    /// Whether the path has changed since it was last sent.
    is_outdated: bool,
    verdict: Option<Verdict>,
}

#[derive(Default)]
struct Verdict {
    /// Empty if the path is valid.
    objection: String,
}

impl Verdict {
    fn of(answer: Result<bool, String>) -> Self {
        let objection = match answer {
            Ok(true) => String::new(),
            Ok(false) => "the planner says that the path is blocked".into(),
            Err(why) => why,
        };
        Self { objection }
    }

    fn is_valid(&self) -> bool {
        self.objection.is_empty()
    }
}

impl Saveable for Verdict {
    state! { saved: objection; }
}

impl IsPathValid {
    fn ask(&mut self, cx: &Cx) -> Result<(), Stop> {
        let seconds = cx.get(self.ports.server_timeout)?.unwrap_or(0.0) / 1000.0;
        let max_cost = cx.get(self.ports.max_cost)?;
        let avoids_unknown = cx.get(self.ports.consider_unknown_as_obstacle)?;
        let fields = [
            Some(("path", self.path.path().message().clone())),
            max_cost.map(|cost| ("max_cost", cost.into_value())),
            avoids_unknown.map(|flag| ("consider_unknown_as_obstacle", flag.into_value())),
        ];
        let request = Record::from_fields("", fields.into_iter().flatten());
        let check = self.robot.check_path(request.into(), span(seconds));
        self.check = Some(check.ok_or_else(|| Stop::fault("it needs ROS"))?);
        (self.trusted_until, self.is_outdated) = (Deadline::after(GUARD_PERIOD, cx), false);
        Ok(())
    }

    fn collect(&mut self, waker: &Waker) {
        if let Some(check) = &mut self.check
            && let Poll::Ready(verdict) = check.poll(waker)
        {
            (self.check, self.verdict) = (None, Some(Verdict::of(verdict)));
        }
    }

    fn forget(&mut self) {
        (self.check, self.verdict) = (None, None);
    }
}

impl Behavior for IsPathValid {
    state! { saved: path, streak, trusted_until, is_outdated, verdict; settings: robot, ports, is_guard; caches: check; }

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
            if !is_guarding
                || (self.is_outdated && !self.verdict.as_ref().is_some_and(Verdict::is_valid))
            {
                self.forget();
            }
        }
        let is_awaited = self.verdict.is_none();
        let is_due = self.is_outdated || self.trusted_until.has_passed(cx);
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
            Some(verdict) if verdict.is_valid() => Ok(Status::Success),
            Some(verdict) => cx.fail(&verdict.objection),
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
