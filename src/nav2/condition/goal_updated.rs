//! GoalUpdated.

use crate::{
    engine::{Behavior, Cx, Kind, Node, NodeType, State, Tick},
    nav2::{
        Robot,
        memory::{GoalPorts, GoalWatch, Streak},
    },
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("GoalUpdated", Kind::Condition, |_: GoalPorts, build| {
        Ok(Box::new(GoalUpdated {
            goal: GoalWatch::new(build),
            streak: Streak::default(),
        }))
    })
    .described("Succeeds once for each new goal that comes while it is being ticked.")
}

struct GoalUpdated {
    goal: GoalWatch,
    streak: Streak,
}

impl Behavior for GoalUpdated {
    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let has_changed = self.goal.has_changed(cx);
        Ok((self.streak.continues(was, cx) && has_changed).into())
    }

    fn rewind(&mut self) {
        self.streak.end();
    }
}
