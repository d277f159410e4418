//! GoalUpdated.

use crate::{
    Cx, Node, Saveable, State, StateVisitor, Streak, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Robot, memory::GoalWatch},
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("GoalUpdated", Kind::Condition, |ports, build| {
        Ok(Box::new(GoalUpdated {
            goal: GoalWatch::new(ports, build),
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
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self { goal, streak } = self;
        streak.visit_state(visitor);
        // A first tick only takes note of the goal.
        if !streak.has_ended(visitor) {
            goal.visit_state(visitor);
        }
    }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let has_changed = self.goal.has_changed(cx);
        Ok((self.streak.continues(was, cx) && has_changed).into())
    }

    fn rewind(&mut self) {
        self.streak.end();
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::*;

    const RECOVERY: &str = r#"<ReactiveFallback><GoalUpdated/><a gives="R"/></ReactiveFallback>"#;

    #[test]
    fn it_succeeds_once_for_each_change_in_its_port() {
        let mut rig = Rig::kept(r#"<GoalUpdated goal="{target}"/>"#);
        assert_eq!(rig.set("target", pose(1.0, 0.0)).ticks(2), "-|-");
        assert_eq!(rig.set("goal", pose(2.0, 0.0)).tick(), "-");
        assert_eq!(rig.set("target", pose(2.0, 0.0)).ticks(2), "+|-");
    }

    #[test]
    fn a_new_goal_interrupts_a_recovery_even_in_a_subtree() {
        let mut rig = Rig::new(&format!(
            r#"<BehaviorTree ID="Main"><SubTree ID="Recover"/></BehaviorTree>
               <BehaviorTree ID="Recover">{RECOVERY}</BehaviorTree>"#
        ));
        assert_eq!(rig.set("goal", pose(1.0, 0.0)).ticks(2), "a|a");
        assert_eq!(rig.set("goal", pose(2.0, 0.0)).tick(), "A SUCCESS");
    }

    #[test]
    fn a_goal_from_before_the_recovery_does_not() {
        let recovery = RECOVERY.replace(r#""R""#, r#""SR""#);
        let mut rig = Rig::new(&format!(
            r#"<Sequence><b gives="SRS"/>{recovery}</Sequence>"#
        ));
        assert_eq!(rig.set("goal", pose(1.0, 0.0)).ticks(2), "ba SUCCESS|b");
        assert_eq!(rig.set("goal", pose(2.0, 0.0)).tick(), "ba");
        assert_eq!(rig.end_run().set("goal", pose(3.0, 0.0)).tick(), "ba");
    }
}
