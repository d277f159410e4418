//! DistanceController.

use std::sync::Arc;

use crate::{
    Cx, Decorator, In, Node, Optional, State, Status, Tick,
    extend::{Kind, NodeType, decorator},
    nav2::{Feed, Robot, geometry::Pose, robot::TfWait},
    ports, state,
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
    state! { saved: wait, anchor; settings: ports, robot; }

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

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    const TREE: &str = r#"<DistanceController distance="2"><a gives="RS"/></DistanceController>"#;

    #[test]
    fn the_distance_counts_from_where_the_child_succeeded() {
        assert_eq!(
            Rig::kept(TREE).ticks_along(&[0.0, 1.0, 2.9, 3.0, 4.0]),
            "a|a+||a+|"
        );
    }

    #[test]
    fn a_missing_transform_is_waited_for_and_then_fails_it() {
        let mut rig = Rig::new(TREE);
        assert_eq!(rig.ticks_at(&[0, 99, 100, 101]), "||FAILURE|");
        assert!(rig.failure().contains("from `base_link` to `map`"));
        assert_eq!(rig.move_to(0.0, 0.0).tick(), "a");
    }

    #[test]
    fn losing_the_transform_halts_a_running_child() {
        let mut rig = Rig::kept(r#"<DistanceController><a gives="R"/></DistanceController>"#);
        assert_eq!(rig.move_to(0.0, 0.0).tick(), "a");
        rig.fix_frame("elsewhere", "base_link", [0.0; 3]);
        assert_eq!(rig.ticks_at(&[0, 100]), "|A-");
    }
}
