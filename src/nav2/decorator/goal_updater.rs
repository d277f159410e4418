//! GoalUpdater.

use crate::{
    Cx, Decorator, Node, Optional, Out, PortValue, Saveable, State, Stop, Tick,
    extend::{Handle, Key, Kind, NodeType},
    nav2::{
        Distribution, Feed, Goals, PoseStamped, Robot,
        geometry::{Pose, stamp_of},
        memory::{Watched, lasting},
    },
    ports, state,
};

ports! {
    /// Replaces a goal by a later one from the topic `goal_update`, and then ticks its child.
    struct Updates {
        /// The goal until a later one comes.
        input_goal: Optional<PoseStamped>,
        /// Whichever has the later stamp.
        output_goal: Out<PoseStamped>,
        /// The goals until later ones come on `goals_update`.
        input_goals: Optional<Goals>,
        /// Whichever have the later stamp.
        output_goals: Out<Goals>,
    }
}

pub fn node_type(robot: &Robot) -> NodeType {
    const ID: &str = "GoalUpdater";
    let robot = robot.clone();
    NodeType::with_ports(ID, Kind::Decorator, move |ports: Updates, _| {
        robot.listen_for(ID, Feed::GoalUpdates)?;
        if ports.output_goals.key() != Key::UNBOUND {
            robot.listen_for(ID, Feed::GoalListUpdates)?;
        }
        let (no_goal, no_goals) = (
            PoseStamped::new(0, "", Pose::default()),
            Goals::none(robot.distribution),
        );
        let mut updater = GoalUpdater {
            goal: Updated::new(
                ports.input_goal,
                ports.output_goal,
                no_goal,
                PoseStamped::stamp,
            ),
            goals: Updated::new(ports.input_goals, ports.output_goals, no_goals, |goals| {
                stamp_of(goals.message())
            }),
            robot: robot.clone(),
        };
        updater.rewind();
        Ok(lasting(updater))
    })
    .senses_robot()
}

struct GoalUpdater {
    goal: Updated<PoseStamped>,
    goals: Updated<Goals>,
    robot: Robot,
}

struct Updated<T> {
    input: Watched<T>,
    output: Out<T>,
    blank: T,
    stamp: fn(&T) -> u64,
    /// How many updates were meant for an earlier goal.
    outdated: u64,
    has_started: bool,
}

impl<T: PortValue + Clone> Updated<T> {
    fn new(input: Optional<T>, output: Out<T>, blank: T, stamp: fn(&T) -> u64) -> Self {
        Self {
            input: Watched::new(input),
            output,
            blank,
            stamp,
            outdated: 0,
            has_started: false,
        }
    }

    fn write(
        &mut self,
        (count, update): (u64, Option<T>),
        wins_ties: bool,
        cx: &mut Cx,
    ) -> Result<(), Stop> {
        if self.output.key() == Key::UNBOUND {
            return Ok(());
        }
        let was_replaced = self.input.refresh(cx)? && self.has_started;
        self.has_started = true;
        let input = self.input.get().unwrap_or(&self.blank);
        let stamp = (self.stamp)(input);
        // A goal without a stamp would lose to every update, however old.
        if was_replaced && stamp == 0 {
            self.outdated = count;
        }
        let to_beat = stamp.saturating_sub(wins_ties.into());
        let update = update.filter(|new| count > self.outdated && (self.stamp)(new) > to_beat);
        cx.set(self.output, update.unwrap_or_else(|| input.clone()));
        Ok(())
    }
}

impl<T: PortValue> Saveable for Updated<T> {
    state! { saved: input, outdated, has_started; settings: output, blank, stamp; }
}

impl Decorator for GoalUpdater {
    state! { saved: goal, goals; settings: robot; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        let wins_ties = self.robot.distribution >= Distribution::Kilted;
        self.goal.write(self.robot.goal_update(), wins_ties, cx)?;
        self.goals.write(self.robot.goals_update(), wins_ties, cx)?;
        child.tick(cx)
    }

    fn rewind(&mut self) {
        (self.goal.outdated, self.goal.has_started) = (self.robot.goal_update().0, false);
        (self.goals.outdated, self.goals.has_started) = (self.robot.goals_update().0, false);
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
