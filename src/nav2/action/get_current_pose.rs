//! GetCurrentPose.

use std::sync::Arc;

use crate::{
    Cx, Node, Optional, Out, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Feed, PoseStamped, Robot, robot::TfWait},
    ports, state,
};

ports! {
    /// Gives the robot's newest pose.
    struct Frames {
        /// The robot's frame, if not the navigator's.
        robot_base_frame: Optional<Arc<str>>,
        /// The frame to give it in, if not the navigator's.
        global_frame: Optional<Arc<str>>,
        /// The pose.
        current_pose: Out<PoseStamped>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "GetCurrentPose",
            Kind::Action,
            Feed::Transforms,
            |ports, robot, _| {
                Box::new(GetCurrentPose {
                    ports,
                    robot,
                    wait: TfWait::default(),
                    made: None,
                })
            },
        )
        .external()
}

struct GetCurrentPose {
    ports: Frames,
    robot: Robot,
    wait: TfWait,
    made: Option<PoseStamped>,
}

impl Behavior for GetCurrentPose {
    state! { saved: wait; settings: ports, robot; caches: made; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let global = cx.get(self.ports.global_frame)?;
        let base = cx.get(self.ports.robot_base_frame)?;
        let frame = self.robot.global_frame(global.as_deref());
        let found = match self.robot.locate(Some(frame), base.as_deref()) {
            Ok(found) => found,
            Err(why) => {
                let tolerance = self.robot.settings().transform_tolerance;
                return self.wait.or_fail(&why, tolerance, &self.robot, cx);
            }
        };
        self.wait.end();
        (self.made).take_if(|old| {
            (old.stamp(), old.pose, old.frame()) != (found.stamp, found.pose, frame)
        });
        let make = || PoseStamped::new(found.stamp, frame, found.pose);
        cx.set(
            self.ports.current_pose,
            self.made.get_or_insert_with(make).clone(),
        );
        Ok(Status::Success)
    }

    fn rewind(&mut self) {
        self.wait.end();
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::{PoseStamped, testing::*};

    #[test]
    fn it_gives_the_newest_pose_in_the_frames_of_its_ports() {
        let mut rig = Rig::new(
            r#"<GetCurrentPose global_frame="{frame}" robot_base_frame="nose" current_pose="{here}"/>"#,
        );
        assert_eq!(rig.ticks_at(&[0, 100]), "|FAILURE");
        rig.fix_frame("base_link", "nose", [0.5, 0.0, 0.0])
            .fix_frame("map", "room", [1.0, 0.0, 0.0]);
        rig.move_to(0.0, 0.0).move_to(3.0, 0.0);
        for (port, frame, x) in [("", "map", 3.5), ("room", "room", 2.5)] {
            assert_eq!(rig.set("frame", port.to_owned()).tick(), "SUCCESS");
            let here: PoseStamped = rig.get("here");
            assert_eq!(
                (here.frame(), here.stamp(), here.pose.position.x),
                (frame, 2_000_000_000, x)
            );
        }
    }
}
