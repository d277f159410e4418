//! DistanceTraveled.

use std::sync::Arc;

use crate::{
    Cx, In, Node, Optional, State, Streak, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Feed, Robot, geometry::Pose},
    ports, state,
};

ports! {
    /// Succeeds once each time the robot has moved a distance while it is being ticked.
    struct Spacing {
        /// Metres, in a straight line.
        distance: In<f64> = 1.0,
        /// The frame to measure in, if not the navigator's.
        global_frame: Optional<Arc<str>>,
        /// The robot's frame, if not the navigator's.
        robot_base_frame: Optional<Arc<str>>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "DistanceTraveled",
            Kind::Condition,
            Feed::Transforms,
            |ports, robot, _| {
                Box::new(DistanceTraveled {
                    ports,
                    robot,
                    streak: Streak::default(),
                    anchor: None,
                })
            },
        )
        .external()
}

struct DistanceTraveled {
    ports: Spacing,
    robot: Robot,
    streak: Streak,
    anchor: Option<Pose>,
}

impl Behavior for DistanceTraveled {
    state! { saved: streak, anchor; settings: ports, robot; }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        if !self.streak.continues(was, cx) {
            self.anchor = None;
        }
        let global = cx.get(self.ports.global_frame)?;
        let base = cx.get(self.ports.robot_base_frame)?;
        let here = match self.robot.locate(global.as_deref(), base.as_deref()) {
            Ok(found) => found.pose,
            Err(why) => return cx.fail(why),
        };
        let distance = cx.get(self.ports.distance)?;
        let is_far = (self.anchor).is_some_and(|anchor| anchor.distance(&here) >= distance);
        if is_far || self.anchor.is_none() {
            self.anchor = Some(here);
        }
        Ok(is_far.into())
    }

    fn rewind(&mut self) {
        self.streak.end();
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    #[test]
    fn it_succeeds_once_for_each_stretch() {
        let mut rig = Rig::kept(r#"<DistanceTraveled distance="2"/>"#);
        assert_eq!(rig.tick(), "-");
        assert_eq!(rig.ticks_along(&[5.0, 6.9, 7.5, 9.0, 9.5]), "-|-|+|-|+");
    }

    #[test]
    fn it_works_as_a_guard() {
        let mut rig =
            Rig::new(r#"<ReactiveFallback><DistanceTraveled/><a gives="R"/></ReactiveFallback>"#);
        assert_eq!(rig.ticks_along(&[0.0, 0.5, 1.0]), "a|a|A SUCCESS");
    }
}
