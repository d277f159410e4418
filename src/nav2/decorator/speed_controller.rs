//! SpeedController.

use crate::{
    Cx, Deadline, Decorator, In, Mismatch, Node, PortValue, Ports, State, Status, Stop, Tick, Type,
    Value,
    extend::{Kind, NodeType, decorator},
    nav2::{
        Feed, Robot,
        memory::{GoalPorts, GoalWatch, span},
    },
    ports, state,
};

ports! {
    /// Runs its child at once for a new goal, and then the more often the faster the robot drives.
    struct Range {
        /// Runs per second at `min_speed` and below.
        min_rate: In<Rate> = 0.1,
        /// Runs per second at `max_speed` and above.
        max_rate: In<Rate> = 1.0,
        /// Metres per second.
        min_speed: In<f64> = 0.0,
        /// Metres per second.
        max_speed: In<f64> = 0.5,
    }
}

struct Rate(f64);

impl PortValue for Rate {
    const TYPE_NAME: &'static str = f64::TYPE_NAME;
    const TYPE: Type = f64::TYPE;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match f64::from_value(value)? {
            rate if rate > 0.0 => Ok(Self(rate)),
            _ => Err(Mismatch::new("expected a rate above zero")),
        }
    }

    fn into_value(self) -> Value {
        self.0.into_value()
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "SpeedController",
            Kind::Decorator,
            Feed::Odometry,
            |ports, robot, build| {
                decorator(SpeedController {
                    ports,
                    robot,
                    goal: GoalWatch::new(build.ports(), build),
                    due: Deadline::default(),
                })
            },
        )
        .with_more_ports(GoalPorts::declare())
}

struct SpeedController {
    ports: Range,
    robot: Robot,
    goal: GoalWatch,
    due: Deadline,
}

impl SpeedController {
    fn rate(&self, cx: &Cx) -> Result<f64, Stop> {
        let ports = &self.ports;
        let (Rate(lowest), Rate(highest)) = (cx.get(ports.min_rate)?, cx.get(ports.max_rate)?);
        let (slow, fast) = (cx.get(ports.min_speed)?, cx.get(ports.max_speed)?);
        let share = (self.robot.speed() - slow) / (fast - slow);
        Ok((lowest + share * (highest - lowest))
            .min(highest)
            .max(lowest))
    }
}

impl Decorator for SpeedController {
    state! { saved: goal, due; settings: ports, robot; }

    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if self.goal.has_changed(cx) || was == State::Idle || !self.due.is_set() {
            self.due = Deadline::after(span(1.0 / cx.get(self.ports.max_rate)?.0), cx);
        } else if self.due.has_passed(cx) {
            self.due = Deadline::after(span(1.0 / self.rate(cx)?), cx);
        } else if child.state() != State::Running {
            self.due.wake(cx);
            return Ok(Status::Running);
        }
        child.tick(cx)
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::*;

    const TREE: &str = r#"<SpeedController min_rate="0.5" max_rate="2" max_speed="3"><a gives="S"/></SpeedController>"#;

    #[test]
    fn the_rate_follows_the_speed_within_its_limits() {
        for (speed, period) in [(0.0, 2000), (1.0, 1000), (9.0, 500)] {
            let mut rig = Rig::kept(TREE);
            rig.senses
                .lock()
                .unwrap()
                .hear_odometry(&odometry(0, 0.0, speed));
            let times = [0, 499, 500, 499 + period, 500 + period];
            assert_eq!(rig.ticks_at(&times), "a+||a+||a+", "{speed} m/s");
        }
    }

    #[test]
    fn a_new_goal_runs_the_child_at_once() {
        let mut rig = Rig::kept(TREE);
        assert_eq!(rig.ticks(2), "a+|");
        assert_eq!(rig.set("goal", pose(1.0, 0.0)).ticks(2), "a+|");
    }

    #[test]
    fn a_rate_of_zero_is_refused_at_load() {
        let refusal = Rig::load(&TREE.replace("0.5", "0")).err().unwrap();
        assert!(refusal.contains("a rate above zero"), "{refusal}");
    }
}
