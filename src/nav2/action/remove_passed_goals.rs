//! RemovePassedGoals.

use std::sync::Arc;

use crate::{
    Cx, In, Node, Optional, Out, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Feed, Goals, Robot, WaypointStatuses,
        geometry::{Pose, frame_of},
        ignored_frame,
        memory::Watched,
        robot::TfWait,
    },
    ports, state,
};

ports! {
    /// Drops the leading goals that the robot is at, but never the last goal.
    struct Passing {
        /// Metres within which a goal counts as passed.
        radius: In<f64> = 0.5,
        /// The robot's frame, if not the navigator's.
        robot_base_frame: Optional<Arc<str>>,
        /// The goals, in order.
        input_goals: Optional<Goals>,
        /// Those that are left.
        output_goals: Out<Goals>,
        /// What has become of each goal so far.
        input_waypoint_statuses: Optional<WaypointStatuses>,
        /// The same with the passed goals marked as completed.
        output_waypoint_statuses: Out<WaypointStatuses>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "RemovePassedGoals",
            Kind::Action,
            Feed::Transforms,
            |ports: Passing, robot, _| {
                Box::new(RemovePassedGoals {
                    ports,
                    robot,
                    wait: TfWait::default(),
                    input: Watched::new(ports.input_goals),
                    left: None,
                })
            },
        )
        .with_more_ports([ignored_frame()])
        .external()
}

struct RemovePassedGoals {
    ports: Passing,
    robot: Robot,
    wait: TfWait,
    input: Watched<Goals>,
    /// The last result, which is an end of the input.
    left: Option<Goals>,
}

impl Behavior for RemovePassedGoals {
    state! { saved: wait, input; settings: ports, robot; caches: left; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let has_changed = self.input.refresh(cx)?;
        let goals = self.input.get().map_or(&[][..], Goals::poses);
        let mut passed = 0;
        if let Some((_, before_last)) = goals.split_last() {
            let (robot, base) = (&self.robot, cx.get(self.ports.robot_base_frame)?);
            let base = robot.base_frame(base.as_deref());
            let here = match robot.look_up(frame_of(&goals[0]), base, 0) {
                Ok(found) => found.pose,
                Err(why) => {
                    self.left = None;
                    let tolerance = robot.settings().transform_tolerance;
                    return self.wait.or_fail(&why, tolerance, robot, cx);
                }
            };
            let radius = cx.get(self.ports.radius)?;
            let is_passed = |goal: &_| Pose::of(goal).distance(&here) <= radius;
            passed = before_last
                .iter()
                .take_while(|goal| is_passed(goal))
                .count();
        }
        self.wait.end();
        let left = &goals[passed..];
        self.left
            .take_if(|old| has_changed || old.poses().len() != left.len());
        let left = self.left.get_or_insert_with(|| match self.input.get() {
            Some(input) => input.with_poses(left.iter().cloned()),
            None => Goals::none(self.robot.distribution),
        });
        cx.set(self.ports.output_goals, left.clone());
        if let Some(statuses) = cx.get(self.ports.input_waypoint_statuses)? {
            let statuses = statuses.after_passing(&goals[..passed]);
            cx.set(self.ports.output_waypoint_statuses, statuses);
        }
        Ok(Status::Success)
    }

    fn rewind(&mut self) {
        self.wait.end();
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::{geometry::Poses, testing::*};

    const TREE: &str =
        r#"<RemovePassedGoals input_goals="{goals}" output_goals="{goals}" radius="1"/>"#;

    #[test]
    fn only_leading_goals_go_and_never_the_last() {
        let mut rig = Rig::new(TREE);
        rig.set("goals", poses([1.0, 2.0, 5.0, 6.0].map(|x| (x, 0.0))));
        let mut left_at = |x| {
            assert_eq!(rig.move_to(x, 0.0).tick(), "SUCCESS");
            xs(&rig.get::<Poses>("goals").0)
        };
        assert_eq!(left_at(5.0), [1.0, 2.0, 5.0, 6.0]);
        assert_eq!(left_at(1.0), [5.0, 6.0]);
        assert_eq!(left_at(6.0), [6.0]);
    }

    #[test]
    fn only_an_empty_list_needs_no_transform() {
        let mut rig = Rig::new(TREE);
        assert_eq!(rig.tick(), "SUCCESS");
        assert_eq!(
            rig.set("goals", poses([(1.0, 0.0)])).ticks_at(&[0, 100]),
            "|FAILURE"
        );
    }
}
