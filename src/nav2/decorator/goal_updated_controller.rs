//! GoalUpdatedController.

use crate::{
    Cx, Decorator, Node, State, Status, Tick,
    extend::{Kind, NodeType, decorator},
    nav2::{Robot, memory::GoalWatch},
    state,
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("GoalUpdatedController", Kind::Decorator, |ports, build| {
        Ok(decorator(OnNewGoal {
            goal: GoalWatch::new(ports, build),
            is_owed: false,
        }))
    })
    .described("Runs its child at once, and again for each new goal. In between it is RUNNING.")
}

struct OnNewGoal {
    goal: GoalWatch,
    /// Whether there is a goal that the child has not been started for.
    is_owed: bool,
}

impl Decorator for OnNewGoal {
    state! { saved: goal, is_owed; }

    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        self.is_owed |= self.goal.has_changed(cx) || was == State::Idle;
        if child.state() != State::Running && !std::mem::take(&mut self.is_owed) {
            return Ok(Status::Running);
        }
        child.tick(cx)
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::*;

    fn controller(a: &str) -> Rig {
        Rig::kept(&format!(
            r#"<GoalUpdatedController><a gives="{a}"/></GoalUpdatedController>"#
        ))
    }

    #[test]
    fn the_child_runs_once_for_each_goal() {
        let mut rig = controller("RS");
        assert_eq!(rig.set("goal", pose(1.0, 0.0)).ticks(3), "a|a+|");
        assert_eq!(rig.set("goal", pose(1.0, 0.0)).tick(), "");
        assert_eq!(rig.set("goals", poses([(2.0, 0.0)])).ticks(2), "a+|");
    }

    #[test]
    fn a_goal_that_comes_while_the_child_runs_is_not_lost() {
        let mut rig = controller("RS");
        assert_eq!(rig.set("goal", pose(1.0, 0.0)).tick(), "a");
        assert_eq!(rig.set("goal", pose(2.0, 0.0)).ticks(3), "a+|a+|");
    }
}
