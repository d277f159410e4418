//! TruncatePathLocal.

use std::{ops::Range, sync::Arc};

use crate::{
    Cx, In, Node, Optional, Out, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Distribution, Feed, Path, PoseStamped, Robot,
        geometry::{Pose, Waypoint, frame_of},
        memory::Watched,
        robot::TfWait,
    },
    ports, state,
};

ports! {
    /// Keeps the part of a path that is near the robot.
    struct Window {
        /// The whole path.
        input_path: Optional<Path>,
        /// Metres of it to keep ahead of the robot.
        distance_forward: In<f64> = 8.0,
        /// Metres of it to keep behind the robot.
        distance_backward: In<f64> = 4.0,
        /// The robot's frame.
        robot_frame: Optional<Arc<str>> = "base_link",
        /// The robot's frame, if not the navigator's.
        robot_base_frame: Optional<Arc<str>>,
        /// Seconds to wait for the robot's pose.
        transform_tolerance: In<f64> = 0.2,
        /// A pose to use instead of the robot's.
        pose: Optional<PoseStamped>,
        /// Metres that a radian of heading counts for in finding the nearest pose.
        angular_distance_weight: In<f64> = 0.0,
        /// Metres past the last match to search for the nearest pose.
        max_robot_pose_search_dist: In<f64> = f64::INFINITY,
        /// The part that is kept.
        output_path: Out<Path>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "TruncatePathLocal",
            Kind::Action,
            Feed::Transforms,
            |ports: Window, robot, _| {
                Box::new(TruncatePathLocal {
                    ports,
                    robot,
                    wait: TfWait::default(),
                    input: Watched::new(ports.input_path),
                    pose: Watched::new(ports.pose),
                    nearest: 0,
                    searched: None,
                    made: None,
                })
            },
        )
        .external()
}

struct TruncatePathLocal {
    ports: Window,
    robot: Robot,
    wait: TfWait,
    input: Watched<Path>,
    pose: Watched<PoseStamped>,
    /// The index that the last search gave.
    nearest: usize,
    searched: Option<Search>,
    /// The last result, and the poses that it holds.
    made: Option<(Range<usize>, Path)>,
}

#[derive(Clone, PartialEq)]
struct Search {
    among: Range<usize>,
    robot: Pose,
    weight: f64,
}

impl Search {
    /// The index of the nearest pose; of equally near ones, the last.
    fn run(&self, path: &Path) -> usize {
        let (waypoints, poses) = (path.waypoints(), path.poses());
        let gap = |index: usize| {
            let flat = waypoints[index].point.distance_squared(self.robot.point());
            if self.weight == 0.0 {
                return flat;
            }
            let angle = self.robot.angle_to(&Pose::of(&poses[index]));
            flat + (self.weight * angle).powi(2)
        };
        let gaps = self.among.clone().rev().map(|index| (gap(index), index));
        let nearest = gaps.min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.map_or(self.among.start, |(_, index)| index)
    }
}

/// How many of `waypoints` lie within `distance` along the path from the first, that one included.
pub(in crate::nav2) fn count_within<'a>(
    mut waypoints: impl Iterator<Item = &'a Waypoint>,
    distance: f64,
) -> usize {
    let Some(mut last) = waypoints.next() else {
        return 0;
    };
    let mut along = 0.0;
    let within = waypoints.take_while(|&next| {
        along += std::mem::replace(&mut last, next)
            .point
            .distance(next.point);
        along <= distance
    });
    1 + within.count()
}

impl Behavior for TruncatePathLocal {
    state! { saved: wait, input, pose, nearest; settings: ports, robot; caches: searched, made; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let ports = self.ports;
        if self.input.refresh(cx)? {
            (self.nearest, self.searched, self.made) = (0, None, None);
        }
        self.pose.refresh(cx)?;
        let path = self.input.path();
        let frame = frame_of(path.message());
        let base = cx
            .get(ports.robot_frame)?
            .or(cx.get(ports.robot_base_frame)?);
        let base = self.robot.base_frame(base.as_deref());
        let robot = match self.pose.get() {
            Some(given) => given.pose,
            None => match self.robot.look_up(frame, base, 0) {
                Ok(found) => found.pose,
                Err(why) => {
                    let tolerance = cx.get(ports.transform_tolerance)?;
                    return self.wait.or_fail(&why, tolerance, &self.robot, cx);
                }
            },
        };
        self.wait.end();
        let waypoints = path.waypoints();
        if waypoints.is_empty() {
            cx.set(ports.output_path, path.clone());
            return Ok(Status::Success);
        }

        let reach = cx.get(ports.max_robot_pose_search_dist)?;
        let among = if reach.is_finite() {
            let start = self.nearest;
            start..start + count_within(waypoints[start..].iter(), reach)
        } else {
            0..waypoints.len()
        };
        let weight = cx.get(ports.angular_distance_weight)?;
        let search = Search {
            among,
            robot,
            weight,
        };
        if self.searched.as_ref() != Some(&search) {
            self.nearest = self.searched.insert(search).run(path);
        }
        let nearest = self.nearest;

        let behind = waypoints[..=nearest].iter().rev();
        let behind = count_within(behind, cx.get(ports.distance_backward)?);
        let forward = match cx.get(ports.distance_forward)? {
            ..0.0 if self.robot.distribution >= Distribution::Lyrical => f64::INFINITY,
            metres => metres,
        };
        let ahead = count_within(waypoints[nearest..].iter(), forward);
        let kept = nearest + 1 - behind..nearest + ahead;
        self.made.take_if(|(old, _)| *old != kept);
        let make = || {
            (
                kept.clone(),
                path.with_poses(path.poses()[kept.clone()].iter().cloned()),
            )
        };
        cx.set(
            ports.output_path,
            self.made.get_or_insert_with(make).1.clone(),
        );
        Ok(Status::Success)
    }

    fn rewind(&mut self) {
        self.wait.end();
        (self.nearest, self.searched) = (0, None);
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::{Path, testing::*};

    fn window(ports: &str, input: Path) -> Rig {
        let mut rig = Rig::new(&format!(
            r#"<TruncatePathLocal input_path="{{in}}" output_path="{{out}}" {ports}/>"#
        ));
        rig.set("in", input);
        rig
    }

    fn kept(rig: &mut Rig) -> Vec<f64> {
        assert_eq!(rig.tick(), "SUCCESS");
        xs(rig.get::<Path>("out").poses())
    }

    const ONE: &str = r#"distance_forward="0" distance_backward="0""#;

    #[test]
    fn it_keeps_the_poses_within_both_distances() {
        let mut rig = window(
            r#"distance_forward="2" distance_backward="1.5""#,
            line(0..=9),
        );
        assert_eq!(rig.ticks_at(&[0, 199, 200]), "||FAILURE");
        assert_eq!(kept(rig.move_to(4.5, 1.0)), [4.0, 5.0, 6.0, 7.0]);
        assert_eq!(kept(rig.move_to(-3.0, 0.0)), [0.0, 1.0, 2.0]);
        assert_eq!(kept(rig.move_to(30.0, 0.0)), [8.0, 9.0]);
        assert_eq!(kept(rig.set("in", path([]))), [0.0; 0]);
    }

    #[test]
    fn a_limited_search_goes_on_from_the_last_match_until_the_path_changes() {
        let mut rig = window(
            &format!(r#"{ONE} max_robot_pose_search_dist="3""#),
            line(0..=9),
        );
        assert_eq!(kept(rig.move_to(7.0, 0.0)), [3.0]);
        assert_eq!(kept(&mut rig), [6.0]);
        assert_eq!(kept(rig.move_to(0.0, 0.0)), [6.0]);
        assert_eq!(kept(rig.set("in", line(0..=8))), [0.0]);
    }

    #[test]
    fn the_heading_tells_the_way_out_from_the_way_back() {
        let there_and_back = "0;map; 0;map;1;0;0;0;0;0;1; 0;map;2;0;0;0;0;1;0";
        for (weight, nearest) in [(0.0, 1.0), (1.0, 2.0)] {
            let ports =
                format!(r#"{ONE} pose="0;map;1;0;0;0;0;1;0" angular_distance_weight="{weight}""#);
            let mut rig = window(&ports, path([]));
            assert_eq!(kept(rig.set("in", there_and_back.to_owned())), [nearest]);
        }
    }
}
