//! IsStopped, which Lyrical calls CheckStopStatus.

use crate::{
    Cx, Deadline, In, Node, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Feed, Robot, memory::span},
    ports, state,
};

ports! {
    /// Succeeds once the robot has stood still for a while, and fails as soon as it moves.
    struct Stillness {
        /// Metres or radians per second below which it stands still.
        velocity_threshold: In<f64> = 0.01,
        /// Milliseconds for which it has to.
        duration_stopped: In<f64> = 1000.0,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    named("IsStopped", Kind::Condition, robot)
}

pub fn action_type(robot: &Robot) -> NodeType {
    named("CheckStopStatus", Kind::Action, robot)
}

fn named(id: &str, kind: Kind, robot: &Robot) -> NodeType {
    let node = robot.node_type(id, kind, Feed::Odometry, |ports: Stillness, robot, _| {
        let until = Deadline::default();
        Box::new(IsStopped {
            ports,
            robot,
            until,
        })
    });
    node.asynchronous().external()
}

struct IsStopped {
    ports: Stillness,
    robot: Robot,
    until: Deadline,
}

impl Behavior for IsStopped {
    state! { saved: until; settings: ports, robot; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        if self.robot.largest_velocity() >= cx.get(self.ports.velocity_threshold)? {
            self.until.clear();
            return cx.fail("the robot is moving");
        }
        if !self.until.is_set() {
            self.until = Deadline::after(span(cx.get(self.ports.duration_stopped)? / 1000.0), cx);
        }
        if self.until.has_passed(cx) {
            self.until.clear();
            return Ok(Status::Success);
        }
        self.until.wake(cx);
        Ok(Status::Running)
    }

    fn rewind(&mut self) {
        self.until.clear();
    }
}
