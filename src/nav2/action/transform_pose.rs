//! TransformPose. It is no node of Nav2's, but shares their view of TF.

use std::sync::Arc;

use crate::{
    Cx, In, Node, Out, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Feed, PoseStamped, Robot, robot::TfWait},
    ports, state,
};

ports! {
    /// Gives a pose in another frame, by TF. It is RUNNING while it waits for a transform, and then
    /// fails.
    struct Change {
        /// The pose. With a stamp of zero, the newest transform is used.
        r#in: In<PoseStamped>,
        /// The frame to give it in.
        frame: In<Arc<str>>,
        /// How many seconds a missing transform is waited for.
        timeout: In<f64> = 1.0,
        /// The same pose in that frame.
        out: Out<PoseStamped>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    let make = |ports, robot| TransformPose {
        ports,
        robot,
        wait: TfWait::default(),
    };
    robot
        .node_type(
            "TransformPose",
            Kind::Action,
            Feed::Transforms,
            move |ports, robot, _| Box::new(make(ports, robot)),
        )
        .extension()
}

struct TransformPose {
    ports: Change,
    robot: Robot,
    wait: TfWait,
}

impl Behavior for TransformPose {
    state! { saved: wait; settings: ports, robot; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let (pose, frame) = (cx.get(self.ports.r#in)?, cx.get(self.ports.frame)?);
        match self.robot.to_frame(&pose, &frame) {
            Ok(moved) => {
                self.wait.end();
                cx.set(self.ports.out, moved);
                Ok(Status::Success)
            }
            Err(why) => (self.wait).or_fail(&why, cx.get(self.ports.timeout)?, &self.robot, cx),
        }
    }

    fn rewind(&mut self) {
        self.wait.end();
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::{PoseStamped, testing::*};

    #[test]
    fn it_waits_for_the_transform_and_then_applies_it() {
        let mut rig =
            Rig::new(r#"<TransformPose in="0;map;3;1;0;0;0;0;1" frame="room" out="{q}"/>"#);
        assert_eq!(rig.ticks_at(&[0, 999, 1000]), "||FAILURE");
        rig.fix_frame("map", "room", [1.0, 0.0, 0.0]);
        assert_eq!(rig.tick(), "SUCCESS");
        let moved: PoseStamped = rig.get("q");
        assert_eq!(
            (moved.frame(), moved.pose.numbers().0),
            ("room", [2.0, 1.0, 0.0])
        );
    }
}
