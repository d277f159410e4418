//! AppendGoalPoseToGoals.

use crate::{
    Cx, In, Node, Optional, Out, PortValue, State, Status, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Distribution, Goals, PoseStamped, Robot},
    ports, state,
};

ports! {
    /// Adds a pose to the end of some goals.
    struct Append {
        /// The pose.
        goal_pose: In<PoseStamped>,
        /// The goals, in order.
        input_goals: Optional<Goals>,
        /// The goals and then the pose.
        output_goals: Out<Goals>,
    }
}

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::with_ports("AppendGoalPoseToGoals", Kind::Action, |ports, _| {
        Ok(Box::new(AppendGoalPoseToGoals(ports)))
    })
}

struct AppendGoalPoseToGoals(Append);

impl Behavior for AppendGoalPoseToGoals {
    state! { settings: 0; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let goals = cx.get(self.0.input_goals)?;
        let goals = goals.unwrap_or_else(|| Goals::none(Distribution::Kilted));
        let last = cx.get(self.0.goal_pose)?.into_value();
        let poses = goals.poses().iter().cloned().chain([last]);
        cx.set(self.0.output_goals, goals.with_poses(poses));
        Ok(Status::Success)
    }
}
