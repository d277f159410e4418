//! TransformAvailable.

use std::sync::Arc;

use crate::{
    Cx, In, Node, State, Stop, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Feed, Robot},
    ports, state,
};

ports! {
    /// Succeeds for the rest of the run once a transform between two frames has been seen.
    struct Frames {
        /// One frame.
        child: In<Arc<str>> = "",
        /// The other.
        parent: In<Arc<str>> = "",
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "TransformAvailable",
            Kind::Condition,
            Feed::Transforms,
            |ports, robot, _| {
                Box::new(TransformAvailable {
                    ports,
                    robot,
                    was_seen: false,
                })
            },
        )
        .external()
}

struct TransformAvailable {
    ports: Frames,
    robot: Robot,
    was_seen: bool,
}

impl Behavior for TransformAvailable {
    state! { saved: was_seen; settings: ports, robot; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let (child, parent) = (cx.get(self.ports.child)?, cx.get(self.ports.parent)?);
        if child.is_empty() || parent.is_empty() {
            return Err(Stop::fault("`child` and `parent` must both name a frame"));
        }
        if !self.was_seen
            && let Err(why) = self.robot.look_up(&parent, &child, 0)
        {
            return cx.fail(why);
        }
        self.was_seen = true;
        Ok(true.into())
    }

    fn rewind(&mut self) {
        self.was_seen = false;
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    #[test]
    fn a_transform_once_seen_counts_for_the_rest_of_the_run() {
        let mut rig = Rig::new(r#"<TransformAvailable child="base_link" parent="map"/>"#);
        assert_eq!(rig.tick(), "FAILURE");
        assert_eq!(rig.move_to(0.0, 0.0).tick(), "SUCCESS");
        assert_eq!(
            rig.fix_frame("elsewhere", "base_link", [0.0; 3]).tick(),
            "SUCCESS"
        );
        assert_eq!(rig.end_run().tick(), "FAILURE");
    }

    #[test]
    fn a_frame_without_a_name_is_a_fault() {
        let mut rig = Rig::new(r#"<TransformAvailable child="base_link"/>"#);
        assert!(rig.tree.tick(Default::default()).is_err());
    }
}
