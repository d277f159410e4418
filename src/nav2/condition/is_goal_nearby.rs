//! IsGoalNearby.

use std::sync::Arc;

use crate::{
    Cx, In, Node, Optional, State, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Feed, Path, Robot, action::truncate_path_local::count_within, geometry::frame_of,
        ignored_frame, memory::Watched,
    },
    ports, state,
};

ports! {
    /// Whether little of a path is left after the pose that is nearest to the robot.
    struct Nearness {
        /// The path.
        path: Optional<Path>,
        /// Metres that count as little.
        proximity_threshold: In<f64> = 1.0,
        /// Metres past the last match to search for the nearest pose, or less than 0 for all.
        max_robot_pose_search_dist: In<f64> = -1.0,
        /// The robot's frame, if not the navigator's.
        robot_base_frame: Optional<Arc<str>>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    let node = robot.node_type(
        "IsGoalNearby",
        Kind::Condition,
        Feed::Transforms,
        |ports: Nearness, robot, _| {
            let path = Watched::new(ports.path);
            Box::new(IsGoalNearby {
                ports,
                robot,
                path,
                nearest: 0,
            })
        },
    );
    node.with_more_ports([ignored_frame()]).external()
}

struct IsGoalNearby {
    ports: Nearness,
    robot: Robot,
    path: Watched<Path>,
    /// The index that the last search gave.
    nearest: usize,
}

impl Behavior for IsGoalNearby {
    state! { saved: path, nearest; settings: ports, robot; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let reach = cx.get(self.ports.max_robot_pose_search_dist)?;
        if self.path.refresh(cx)? || reach < 0.0 {
            self.nearest = 0;
        }
        let path = self.path.path();
        let waypoints = path.waypoints();
        if waypoints.is_empty() {
            return cx.fail("the path is empty");
        }
        let base = cx.get(self.ports.robot_base_frame)?;
        let base = self.robot.base_frame(base.as_deref());
        let here = match self.robot.look_up(frame_of(path.message()), base, 0) {
            Ok(found) => found.pose.point(),
            Err(why) => return cx.fail(why),
        };
        let gap = |index: &usize| waypoints[*index].point.distance_squared(here);
        let reach = if reach < 0.0 { f64::INFINITY } else { reach };
        let among =
            self.nearest..self.nearest + count_within(waypoints[self.nearest..].iter(), reach);
        let nearest = among.min_by(|a, b| gap(a).total_cmp(&gap(b)));
        self.nearest = nearest.unwrap_or(self.nearest);
        let steps = waypoints[self.nearest..].windows(2);
        let left: f64 = steps
            .map(|step| step[0].point.distance(step[1].point))
            .sum();
        Ok((left < cx.get(self.ports.proximity_threshold)?).into())
    }
}
