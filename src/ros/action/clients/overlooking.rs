//! Which goals a server may accept and never run.
//!
//! Nav2's `SimpleActionServer` leaves a goal that comes while its work thread is ending for that
//! thread to run, which it no longer does. Only the next goal clears it, so one has to be sent.

use std::time::{Duration, Instant};

/// How long after a goal's end the thread that ran it may still be there.
const HANDOVER: Duration = Duration::from_millis(500);

/// Nav2's actions that move nothing, and so can be asked for twice.
const COMPUTATIONS: [&str; 4] = [
    "nav2_msgs/action/ComputePathThroughPoses",
    "nav2_msgs/action/ComputePathToPose",
    "nav2_msgs/action/ComputeRoute",
    "nav2_msgs/action/SmoothPath",
];

/// Nav2's actions whose servers send feedback from their first cycle on.
const MOTIONS: [&str; 6] = [
    "nav2_msgs/action/AssistedTeleop",
    "nav2_msgs/action/BackUp",
    "nav2_msgs/action/DriveOnHeading",
    "nav2_msgs/action/FollowPath",
    "nav2_msgs/action/Spin",
    "nav2_msgs/action/Wait",
];

/// What one server's earlier goals say about the next.
pub(super) struct Overlooking {
    is_computation: bool,
    /// A motion's server that has sent no feedback is not Nav2's, and its silence means nothing.
    has_sent_feedback: bool,
    /// When the latest goal ended, and how long it took.
    last_end: Option<(Instant, Duration)>,
}

impl Overlooking {
    /// `None` for an action that is not one of Nav2's.
    pub(super) fn of(action: &str) -> Option<Self> {
        let is_computation = COMPUTATIONS.contains(&action);
        (is_computation || MOTIONS.contains(&action)).then_some(Self {
            is_computation,
            has_sent_feedback: false,
            last_end: None,
        })
    }

    pub(super) fn note_feedback(&mut self) {
        self.has_sent_feedback = true;
    }

    pub(super) fn note_end(&mut self, now: Instant, took: Duration) {
        self.last_end = Some((now, took));
    }

    /// If a goal sent `now` may be overlooked, the time that it needs in any case to show activity.
    pub(super) fn risk(&self, now: Instant, has_other_goal: bool) -> Option<Duration> {
        let just_ended = self.last_end.filter(|(end, _)| now - *end < HANDOVER);
        if !has_other_goal && just_ended.is_none() {
            return None;
        }
        match self.is_computation {
            true => Some(self.last_end.map_or(Duration::ZERO, |(_, took)| 2 * took)),
            false => self.has_sent_feedback.then_some(Duration::ZERO),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn only_a_goal_of_nav2s_that_follows_another_closely_is_at_risk() {
        assert!(Overlooking::of("nav2_msgs/action/DockRobot").is_none());
        let (mut planner, now) = (Overlooking::of(COMPUTATIONS[1]).unwrap(), Instant::now());
        assert_eq!(planner.risk(now, false), None);
        planner.note_end(now, 3 * SECOND);
        assert_eq!(planner.risk(now, false), Some(6 * SECOND));
        assert_eq!(planner.risk(now + SECOND, false), None);
    }

    #[test]
    fn a_motion_is_never_repeated_on_a_server_that_sends_no_feedback() {
        let (mut spin, now) = (Overlooking::of(MOTIONS[4]).unwrap(), Instant::now());
        spin.note_end(now, SECOND);
        assert_eq!(spin.risk(now, true), None);
        spin.note_feedback();
        assert_eq!(spin.risk(now + SECOND, true), Some(Duration::ZERO));
    }
}
