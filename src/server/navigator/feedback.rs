//! The feedback that follows a tick.

use std::time::Duration;

use super::{
    Navigator, Runs,
    goal::NavigatorKind,
    message::{self, fields, fields_of},
};
use crate::value::{PortValue, Value};

/// Below these, in metres and metres per second, there is no estimate of the time remaining.
const LEAST_DISTANCE: f64 = 0.1;
const LEAST_SPEED: f64 = 0.01;

impl Navigator {
    pub(super) fn send_feedback(&mut self, runs: &mut Runs) {
        if let Some((feedback, goal)) = self.feedback(runs).zip(self.running.as_ref()) {
            goal.handle.feedback(&feedback);
        }
    }

    /// There is none while the robot's pose is unknown, or the last is recent and counts the same.
    fn feedback(&mut self, runs: &mut Runs) -> Option<Value> {
        let now = message::now(runs.ros().node_clock());
        let (goal, setup, tree) = (self.running.as_mut()?, self.setup.as_ref()?, runs.tree()?);
        let blackboard = &setup.server(goal.kind)?.blackboard;
        let poses =
            (goal.kind == NavigatorKind::ThroughPoses).then(|| blackboard.poses_remaining(tree));
        let counts @ (recoveries, _) = (blackboard.recoveries(tree), poses);
        if let Some((sent, counted)) = goal.last_feedback
            && counted == counts
            && now
                .checked_sub(sent)
                .is_some_and(|age| age < setup.feedback_period)
        {
            return None;
        }
        if poses == Some(0) {
            goal.last_feedback = Some((now, counts));
            return Some(fields([]));
        }
        let pose = setup.robot.pose().ok()?;
        goal.last_feedback = Some((now, counts));
        goal.path = blackboard.path(tree, goal.path.take());
        let path = (goal.path.as_ref()).filter(|_| !self.preemption.has_old_path());
        let distance = path.map_or(0.0, |path| path.length_from_nearest(&pose));
        let time_left = time_to_drive(distance, setup.robot.speed());
        let common = [
            ("current_pose", pose.into_value()),
            (
                "navigation_time",
                message::time(now.saturating_sub(goal.began?)),
            ),
            ("estimated_time_remaining", message::time(time_left)),
            ("number_of_recoveries", int16(recoveries)),
            (
                "distance_remaining",
                Value::Real(distance.min(f32::MAX.into())),
            ),
        ];
        let poses = poses.map(|count| ("number_of_poses_remaining", int16(count)));
        goal.statuses = blackboard.statuses(goal, tree);
        let statuses = (goal.statuses.clone()).map(|it| ("waypoint_statuses", it.into_value()));
        let all = common.into_iter().chain(poses).chain(statuses);
        let feedback_type = setup.server(goal.kind)?.feedback_type;
        Some(fields_of(
            feedback_type,
            all.chain(blackboard.tracking_errors(tree)),
        ))
    }
}

fn int16(count: impl TryInto<i16>) -> Value {
    count.try_into().unwrap_or(i16::MAX).into_value()
}

fn time_to_drive(distance: f64, speed: f64) -> Duration {
    if distance > LEAST_DISTANCE && speed > LEAST_SPEED {
        Duration::try_from_secs_f64(distance / speed).unwrap_or(Duration::MAX)
    } else {
        Duration::ZERO
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_estimated_only_for_a_moving_robot_with_a_way_to_go() {
        assert_eq!(time_to_drive(3.0, 0.5), Duration::from_secs(6));
        for (distance, speed) in [(3.0, 0.01), (0.1, 0.5), (f64::NAN, 0.5), (3.0, f64::NAN)] {
            assert_eq!(time_to_drive(distance, speed), Duration::ZERO);
        }
        assert_eq!(time_to_drive(f64::INFINITY, 0.5), Duration::MAX);
    }
}
