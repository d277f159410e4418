//! GoalUpdatedController.

use crate::{
    engine::{Cx, Decorator, Kind, Node, NodeType, State, Status, Tick, decorator},
    nav2::{
        Robot,
        memory::{GoalPorts, GoalWatch},
    },
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports(
        "GoalUpdatedController",
        Kind::Decorator,
        |_: GoalPorts, build| {
            Ok(decorator(OnNewGoal {
                goal: GoalWatch::new(build),
                is_owed: false,
            }))
        },
    )
    .described("Runs its child at once, and again for each new goal. In between it is RUNNING.")
}

struct OnNewGoal {
    goal: GoalWatch,
    /// Whether there is a goal that the child has not been started for.
    is_owed: bool,
}

impl Decorator for OnNewGoal {
    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        self.is_owed |= self.goal.has_changed(cx) || was == State::Idle;
        if child.state() != State::Running && !std::mem::take(&mut self.is_owed) {
            return Ok(Status::Running);
        }
        child.tick(cx)
    }
}
