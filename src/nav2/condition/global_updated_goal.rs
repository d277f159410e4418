//! GlobalUpdatedGoal.

use crate::{
    engine::{Behavior, Cx, Kind, Node, NodeType, State, Tick},
    nav2::{
        Robot,
        memory::{GoalPorts, GoalWatch},
    },
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports(
        "GlobalUpdatedGoal",
        Kind::Condition,
        |_: GoalPorts, build| {
            Ok(Box::new(GlobalUpdatedGoal {
                goal: GoalWatch::new(build),
                is_first: true,
            }))
        },
    )
    .described("Succeeds on its first tick of a run, and then once for each new goal.")
}

struct GlobalUpdatedGoal {
    goal: GoalWatch,
    is_first: bool,
}

impl Behavior for GlobalUpdatedGoal {
    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let is_first = std::mem::take(&mut self.is_first);
        Ok((self.goal.has_changed(cx) || is_first).into())
    }

    fn rewind(&mut self) {
        self.is_first = true;
    }
}
