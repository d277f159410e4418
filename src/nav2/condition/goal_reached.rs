//! GoalReached.

use std::sync::Arc;

use crate::{
    Cx, Node, Optional, State, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Feed, PoseStamped, Robot, ignored_frame, memory::Watched},
    ports, state,
};

ports! {
    /// Whether the robot is within `goal_reached_tol` of a pose, whichever way it faces.
    struct Target {
        /// The pose.
        goal: Optional<PoseStamped>,
        /// The robot's frame, if not the navigator's.
        robot_base_frame: Optional<Arc<str>>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "GoalReached",
            Kind::Condition,
            Feed::Transforms,
            |ports: Target, robot, _| {
                let goal = Watched::new(ports.goal);
                Box::new(GoalReached { ports, robot, goal })
            },
        )
        .with_more_ports([ignored_frame()])
        .external()
}

struct GoalReached {
    ports: Target,
    robot: Robot,
    goal: Watched<PoseStamped>,
}

impl Behavior for GoalReached {
    state! { saved: goal; settings: ports, robot; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        self.goal.refresh(cx)?;
        let Some(goal) = self.goal.get() else {
            return cx.fail("`goal` has no value");
        };
        let (robot, base) = (&self.robot, cx.get(self.ports.robot_base_frame)?);
        let tolerance = robot.settings().goal_reached_tol;
        match robot.look_up(goal.frame(), robot.base_frame(base.as_deref()), 0) {
            Ok(here) => Ok((here.pose.distance(&goal.pose) <= tolerance).into()),
            Err(why) => cx.fail(why),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::*;

    #[test]
    fn the_distance_is_measured_in_the_goals_frame() {
        let mut rig = Rig::kept(r#"<GoalReached goal="0;room;1;0;7;0;0;1;0"/>"#);
        rig.fix_frame("map", "room", [10.0, 0.0, 0.0]);
        assert_eq!(rig.ticks_along(&[1.0, 10.74, 10.75, 11.3]), "-|-|+|-");
    }

    #[test]
    fn it_fails_without_a_goal_or_a_transform() {
        let mut rig = Rig::new(r#"<GoalReached goal="{goal}"/>"#);
        assert_eq!(rig.tick(), "FAILURE");
        assert_eq!(rig.set("goal", pose(0.0, 0.0)).tick(), "FAILURE");
        assert_eq!(rig.move_to(0.0, 0.0).tick(), "SUCCESS");
    }
}
