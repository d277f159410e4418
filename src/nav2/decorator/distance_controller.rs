//! DistanceController.

use std::sync::Arc;

use crate::{
    engine::{Cx, Decorator, In, Kind, Node, NodeType, Optional, State, Status, Tick, decorator},
    nav2::{Feed, Robot, geometry::Pose, robot::TfWait},
    ports,
};

ports! {
    /// Runs its child at once, and again each time the robot has moved a distance. In between it is RUNNING.
    struct Spacing {
        /// Metres, in a straight line from where the child last succeeded.
        distance: In<f64> = 1.0,
        /// The frame to measure in, if not the navigator's.
        global_frame: Optional<Arc<str>>,
        /// The robot's frame, if not the navigator's.
        robot_base_frame: Optional<Arc<str>>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot.node_type(
        "DistanceController",
        Kind::Decorator,
        Feed::Transforms,
        |ports, robot, _| {
            decorator(DistanceController {
                ports,
                robot,
                wait: TfWait::default(),
                anchor: None,
            })
        },
    )
}

struct DistanceController {
    ports: Spacing,
    robot: Robot,
    wait: TfWait,
    anchor: Option<Pose>,
}

impl Decorator for DistanceController {
    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        if was == State::Idle {
            self.anchor = None;
            self.wait.end();
        }
        let global = cx.get(self.ports.global_frame)?;
        let base = cx.get(self.ports.robot_base_frame)?;
        let here = match self.robot.locate(global.as_deref(), base.as_deref()) {
            Ok(found) => found.pose,
            Err(why) => {
                let tolerance = self.robot.settings().transform_tolerance;
                let status = self.wait.or_fail(&why, tolerance, &self.robot, cx)?;
                if status == Status::Failure {
                    child.reset(cx)?;
                }
                return Ok(status);
            }
        };
        self.wait.end();
        let distance = cx.get(self.ports.distance)?;
        let is_due = (self.anchor).is_none_or(|anchor| anchor.distance(&here) >= distance);
        if !is_due && child.state() != State::Running {
            return Ok(Status::Running);
        }
        let status = child.tick(cx)?;
        if status == Status::Success || self.anchor.is_none() {
            self.anchor = Some(here);
        }
        Ok(status)
    }
}
