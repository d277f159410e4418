//! GlobalUpdatedGoal.

use crate::{
    Cx, Node, State, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Robot, memory::GoalWatch},
    state,
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("GlobalUpdatedGoal", Kind::Condition, |ports, build| {
        Ok(Box::new(GlobalUpdatedGoal {
            goal: GoalWatch::new(ports, build),
            is_first: true,
        }))
    })
    .described("Succeeds on its first tick of a run, and then once for each new goal.")
}

struct GlobalUpdatedGoal {
    goal: GoalWatch,
    is_first: bool,
}

impl Behavior for GlobalUpdatedGoal {
    state! { saved: goal, is_first; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let is_first = std::mem::take(&mut self.is_first);
        Ok((self.goal.has_changed(cx) || is_first).into())
    }

    fn rewind(&mut self) {
        self.is_first = true;
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::*;

    #[test]
    fn it_succeeds_first_in_each_run_and_then_for_each_change() {
        let mut rig = Rig::new("<GlobalUpdatedGoal/>");
        assert_eq!(rig.ticks(2), "SUCCESS|FAILURE");
        assert_eq!(rig.set("goal", pose(1.0, 0.0)).ticks(2), "SUCCESS|FAILURE");
        assert_eq!(rig.end_run().ticks(2), "SUCCESS|FAILURE");
    }
}
