//! GoalUpdater.

use crate::{
    engine::{Cx, Decorator, Kind, Node, NodeType, Optional, Out, State, Tick},
    nav2::{
        Feed, PoseStamped, Robot,
        geometry::Pose,
        memory::{Watched, lasting},
    },
    ports,
};

ports! {
    /// Replaces a goal by a later one from the topic `goal_update`, and then ticks its child.
    struct Goals {
        /// The goal until a later one comes.
        input_goal: Optional<PoseStamped>,
        /// Whichever has the later stamp.
        output_goal: Out<PoseStamped>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    robot.node_type(
        "GoalUpdater",
        Kind::Decorator,
        Feed::GoalUpdates,
        |ports: Goals, robot, _| {
            lasting(GoalUpdater {
                input: Watched::new(ports.input_goal),
                output: ports.output_goal,
                blank: PoseStamped::new(0, "", Pose::default()),
                outdated: robot.goal_update().0,
                has_started: false,
                robot,
            })
        },
    )
}

struct GoalUpdater {
    input: Watched<PoseStamped>,
    output: Out<PoseStamped>,
    blank: PoseStamped,
    robot: Robot,
    /// How many updates were meant for an earlier goal.
    outdated: u64,
    has_started: bool,
}

impl Decorator for GoalUpdater {
    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        let was_replaced = self.input.refresh(cx)? && self.has_started;
        self.has_started = true;
        let input = self.input.get().unwrap_or(&self.blank);
        let (count, update) = self.robot.goal_update();
        // A goal without a stamp would lose to every update, however old.
        if was_replaced && input.stamp() == 0 {
            self.outdated = count;
        }
        let update = update.filter(|new| count > self.outdated && new.stamp() > input.stamp());
        cx.set(self.output, update.unwrap_or_else(|| input.clone()));
        child.tick(cx)
    }

    fn rewind(&mut self) {
        (self.outdated, self.has_started) = (self.robot.goal_update().0, false);
    }
}
