//! ArePosesNear.

use std::sync::Arc;

use crate::{
    Cx, In, Node, Optional, State, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Feed, PoseStamped, Robot, TfError, memory::Watched},
    ports, state,
};

ports! {
    /// Whether two poses are within a distance of each other.
    struct Pair {
        /// One pose.
        ref_pose: Optional<PoseStamped>,
        /// The other.
        target_pose: Optional<PoseStamped>,
        /// Where poses in different frames are compared, if not in the navigator's frame.
        global_frame: Optional<Arc<str>>,
        /// The distance in metres.
        tolerance: In<f64> = 0.5,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "ArePosesNear",
            Kind::Condition,
            Feed::Transforms,
            |ports: Pair, robot, _| {
                let poses = [ports.ref_pose, ports.target_pose].map(Watched::new);
                Box::new(ArePosesNear {
                    ports,
                    robot,
                    poses,
                })
            },
        )
        .external()
}

struct ArePosesNear {
    ports: Pair,
    robot: Robot,
    poses: [Watched<PoseStamped>; 2],
}

impl ArePosesNear {
    fn distance(&self, a: &PoseStamped, b: &PoseStamped, frame: &str) -> Result<f64, TfError> {
        if a.frame() == b.frame() {
            return Ok(a.pose.distance(&b.pose));
        }
        let moved = |pose: &PoseStamped| {
            let found = self.robot.look_up(frame, pose.frame(), pose.stamp());
            found.map(|found| found.pose.then(&pose.pose))
        };
        Ok(moved(a)?.distance(&moved(b)?))
    }
}

impl Behavior for ArePosesNear {
    state! { saved: poses; settings: ports, robot; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        for pose in &mut self.poses {
            pose.refresh(cx)?;
        }
        let [Some(a), Some(b)] = self.poses.each_ref().map(Watched::get) else {
            return cx.fail("one of its poses has no value");
        };
        let frame = cx.get(self.ports.global_frame)?;
        match self.distance(a, b, self.robot.global_frame(frame.as_deref())) {
            Ok(distance) => Ok((distance <= cx.get(self.ports.tolerance)?).into()),
            Err(why) => cx.fail(why),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::*;

    const TREE: &str = r#"<ArePosesNear ref_pose="{a}" target_pose="{b}"/>"#;

    #[test]
    fn poses_in_one_frame_need_no_transform() {
        let mut rig = Rig::new(TREE);
        assert_eq!(rig.tick(), "FAILURE");
        rig.set("a", pose_in("room", 0, 1.0, 1.0));
        assert_eq!(rig.set("b", pose_in("room", 0, 1.0, 1.5)).tick(), "SUCCESS");
        assert_eq!(rig.set("b", pose_in("room", 0, 1.4, 1.4)).tick(), "FAILURE");
    }

    #[test]
    fn others_are_compared_in_the_global_frame() {
        let mut rig = Rig::new(TREE);
        rig.set("a", pose(5.0, 1.0))
            .set("b", pose_in("room", 0, 1.0, 0.0));
        assert_eq!(rig.tick(), "FAILURE");
        assert_eq!(
            rig.fix_frame("map", "room", [5.0, 0.0, 1.57]).tick(),
            "SUCCESS"
        );
    }
}
