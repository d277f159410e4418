//! TransformAvailable.

use std::sync::Arc;

use crate::{
    engine::{Behavior, Cx, In, Kind, Node, NodeType, State, Stop, Tick},
    nav2::{Feed, Robot},
    ports,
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
