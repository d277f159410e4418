//! GoalUpdater.

use crate::{
    Cx, Decorator, Node, Optional, Out, State, Tick,
    extend::{Kind, NodeType},
    nav2::{
        Feed, PoseStamped, Robot,
        geometry::Pose,
        memory::{Watched, lasting},
    },
    ports, state,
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
    state! { saved: input, outdated, has_started; settings: output, blank, robot; }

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

#[cfg(test)]
mod tests {
    use crate::{
        PortValue,
        nav2::{PoseStamped, testing::*},
    };

    fn updater(stamp: u64) -> Rig {
        let mut rig = Rig::new(
            r#"<GoalUpdater input_goal="{goal}" output_goal="{out}"><a gives="R"/></GoalUpdater>"#,
        );
        rig.set("goal", pose_in("map", stamp, 1.0, 0.0));
        rig
    }

    fn update(rig: &mut Rig, stamp: u64, x: f64) -> &mut Rig {
        let message = pose_in("map", stamp, x, 0.0).into_value();
        rig.senses.lock().unwrap().hear_goal_update(&message);
        rig
    }

    fn output(rig: &mut Rig) -> f64 {
        assert_eq!(rig.tick(), "a");
        rig.get::<PoseStamped>("out").pose.position.x
    }

    #[test]
    fn only_a_later_stamp_replaces_the_goal() {
        let mut rig = updater(5);
        assert_eq!(output(&mut rig), 1.0);
        assert_eq!(output(update(&mut rig, 5, 2.0)), 1.0);
        assert_eq!(output(update(&mut rig, 6, 3.0)), 3.0);
    }

    #[test]
    fn an_update_does_not_outlive_its_goal() {
        let mut rig = updater(0);
        assert_eq!(output(update(&mut rig, 6, 3.0)), 3.0);
        assert_eq!(output(rig.set("goal", pose(4.0, 0.0))), 4.0);
        assert_eq!(output(update(&mut rig, 7, 5.0)), 5.0);
        assert_eq!(output(rig.end_run()), 4.0);
    }

    #[test]
    fn an_update_outlives_a_halt_within_the_run() {
        let mut rig = Rig::kept(
            r#"<ReactiveSequence><b gives="SFS"/>
                 <GoalUpdater output_goal="{out}"><a gives="R"/></GoalUpdater>
               </ReactiveSequence>"#,
        );
        assert_eq!(update(&mut rig, 6, 3.0).ticks(3), "ba|bA-|ba");
        assert_eq!(rig.get::<PoseStamped>("out").pose.position.x, 3.0);
    }
}
