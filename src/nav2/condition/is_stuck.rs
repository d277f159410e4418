//! IsStuck.

use crate::{
    Cx, Node, State, Tick,
    extend::{Behavior, Kind, NodeType},
    nav2::{Feed, Robot},
    state,
};

/// In m/s². No brake stops a robot this hard, but a wall does.
const HARDEST_BRAKING: f64 = -10.0;

pub fn node_type(robot: &Robot) -> NodeType {
    robot
        .node_type(
            "IsStuck",
            Kind::Condition,
            Feed::RawOdometry,
            |(), robot, _| Box::new(IsStuck(robot)),
        )
        .described("Whether the last two messages on `odom` show a stop harder than 10 m/s².")
        .external()
}

struct IsStuck(Robot);

impl Behavior for IsStuck {
    state! { settings: 0; }

    fn tick(&mut self, _: State, _: &mut [Node], _: &mut Cx) -> Tick {
        Ok((self.0.acceleration() < HARDEST_BRAKING).into())
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::*;

    #[test]
    fn a_hard_stop_counts_from_the_third_message_on() {
        let mut rig = Rig::kept("<IsStuck/>");
        let samples = [(0, 9.0), (100, 3.0), (200, 1.9), (300, 1.0), (300, 0.0)];
        let verdicts = samples.map(|(time, speed)| {
            rig.senses
                .lock()
                .unwrap()
                .hear_raw_odometry(&odometry(time, speed, 0.0));
            rig.tick()
        });
        assert_eq!(verdicts.concat(), "--+--");
    }
}
