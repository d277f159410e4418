//! GetNextFewGoals.

use crate::{
    Cx, In, Node, Optional, Out, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Goals, Robot},
    ports, state,
};

ports! {
    /// Gives the first few of some goals, and fails if there are none.
    struct Few {
        /// How many to give at most.
        num_goals: In<i32>,
        /// The goals, in order.
        input_goals: Optional<Goals>,
        /// The first of them.
        output_goals: Out<Goals>,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("GetNextFewGoals", Kind::Action, |ports, _| {
        Ok(Box::new(GetNextFewGoals(ports)))
    })
}

struct GetNextFewGoals(Few);

impl Behavior for GetNextFewGoals {
    state! { settings: 0; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let goals = cx.get(self.0.input_goals)?;
        let Some(goals) = goals.filter(|goals| !goals.poses().is_empty()) else {
            return cx.fail("there are no goals");
        };
        let count = usize::try_from(cx.get(self.0.num_goals)?).unwrap_or(usize::MAX);
        let first = goals.poses().iter().take(count).cloned();
        cx.set(self.0.output_goals, goals.with_poses(first));
        Ok(Status::Success)
    }
}
