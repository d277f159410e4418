//! ExtractRouteNodesAsGoals.

use crate::{
    Cx, Mismatch, Node, Optional, Out, PortValue, State, Status, Tick, Value,
    extend::{Behavior, Kind, NodeType},
    nav2::{
        Goals, PoseStamped, Robot,
        geometry::{Pose, frame_of, header, stamp_of},
    },
    ports, state,
};

ports! {
    /// Gives a goal at each node of a route, and fails if it has none.
    struct Extract {
        /// The route.
        route: Optional<Route>,
        /// The places of its nodes, in order.
        goals: Out<Goals>,
    }
}

struct Route(Value);

impl PortValue for Route {
    const TYPE_NAME: &'static str = "nav2_msgs/msg/Route";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Record(_) => Ok(Self(value.clone())),
            _ => Err(Mismatch::new("expected a nav2_msgs/msg/Route")),
        }
    }

    fn into_value(self) -> Value {
        self.0
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("ExtractRouteNodesAsGoals", Kind::Action, |ports, _| {
        Ok(Box::new(ExtractRouteNodesAsGoals(ports)))
    })
}

struct ExtractRouteNodesAsGoals(Extract);

impl Behavior for ExtractRouteNodesAsGoals {
    state! { settings: 0; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let Some(Route(route)) = cx.get(self.0.route)? else {
            return cx.fail("`route` has no value");
        };
        let nodes = route.field("nodes").and_then(Value::as_list);
        let Some(nodes) = nodes.filter(|nodes| !nodes.is_empty()) else {
            return cx.fail("the route has no nodes");
        };
        let (stamp, frame) = (stamp_of(&route), frame_of(&route));
        let poses = nodes.iter().map(|node| {
            let mut pose = Pose::from_parts(node.field("position"), None);
            pose.position.z = 0.0;
            PoseStamped::new(stamp, frame, pose).into_value()
        });
        cx.set(self.0.goals, Goals::new(header(stamp, frame), poses));
        Ok(Status::Success)
    }
}
