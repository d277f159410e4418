//! The goals of an action server, by the rules of the ROS 2 action protocol.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::record::size_up_to;
use crate::ros::action::protocol::{ANY_GOAL, GoalId};
use crate::value::Value;

/// A client asks for the result once it has the acknowledgement, or at the latest once it sees the
/// end. These are the times for each, after which one that has not asked is not waited for.
const ASKS_AFTER_ACCEPTANCE: Duration = Duration::from_secs(1);
const ASKS_AFTER_END: Duration = Duration::from_millis(100);

const KEPT_RESULTS: usize = 1000;
const KEPT_BYTES: usize = 64 << 20;
/// How many requests may wait for one goal's result. The oldest is the likeliest to be given up.
const MOST_WAITING: usize = 256;
/// The status topic carries the whole list each time, so it names only the newest ended goals.
const LISTED_ENDED: usize = 16;

/// The values of `action_msgs/msg/GoalStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Unknown = 0,
    Executing = 2,
    Canceling = 3,
    Succeeded = 4,
    Canceled = 5,
    Aborted = 6,
}

/// The return codes of `action_msgs/srv/CancelGoal`.
const CANCEL_ACCEPTED: i8 = 0;
const CANCEL_UNKNOWN_GOAL: i8 = 2;
const CANCEL_GOAL_TERMINATED: i8 = 3;

/// `Waiter` is a client that waits for a result.
pub(super) struct Table<Waiter> {
    pub retention: Duration,
    live: Vec<Live<Waiter>>,
    ended: VecDeque<Ended>,
}

struct Live<Waiter> {
    id: GoalId,
    stamp: i64,
    status: Status,
    waiting: Vec<Waiter>,
    accepted: Instant,
}

struct Ended {
    id: GoalId,
    stamp: i64,
    status: Status,
    result: Value,
    size: usize,
    at: Instant,
    /// Until when a client may be about to ask for the result; `None` once one has.
    owed_until: Option<Instant>,
}

pub(super) struct Cancellation {
    pub code: i8,
    /// Each goal that begins canceling, with its stamp.
    pub canceling: Vec<(GoalId, i64)>,
}

impl<Waiter> Default for Table<Waiter> {
    fn default() -> Self {
        Self {
            retention: Duration::from_secs(900),
            live: Vec::new(),
            ended: VecDeque::new(),
        }
    }
}

impl<Waiter> Table<Waiter> {
    pub(super) fn knows(&self, id: GoalId) -> bool {
        self.live_status(id).is_some() || self.ended.iter().any(|goal| goal.id == id)
    }

    pub(super) fn live_status(&self, id: GoalId) -> Option<Status> {
        self.live
            .iter()
            .find(|goal| goal.id == id)
            .map(|goal| goal.status)
    }

    pub(super) fn live_ids(&self) -> Vec<GoalId> {
        self.live.iter().map(|goal| goal.id).collect()
    }

    pub(super) fn has_unclaimed_results(&self, now: Instant) -> bool {
        self.ended.iter().any(|goal| goal.owed_until > Some(now))
    }

    /// Ended goals come first: RViz shows the last entry as the current goal.
    pub(super) fn statuses(&self) -> impl Iterator<Item = (GoalId, i64, Status)> {
        let ended = self
            .ended
            .iter()
            .skip(self.ended.len().saturating_sub(LISTED_ENDED));
        let live = self
            .live
            .iter()
            .map(|goal| (goal.id, goal.stamp, goal.status));
        ended
            .map(|goal| (goal.id, goal.stamp, goal.status))
            .chain(live)
    }

    pub(super) fn accept(&mut self, id: GoalId, stamp: i64, now: Instant) {
        self.live.push(Live {
            id,
            stamp,
            status: Status::Executing,
            waiting: Vec::new(),
            accepted: now,
        });
    }

    /// Returns who waits for the result, or `None` if the goal is not live.
    pub(super) fn end(
        &mut self,
        id: GoalId,
        status: Status,
        result: &Value,
        now: Instant,
    ) -> Option<Vec<Waiter>> {
        let index = self.live.iter().position(|goal| goal.id == id)?;
        let Live {
            stamp,
            waiting,
            accepted,
            ..
        } = self.live.remove(index);
        self.expire(now);
        let size = size_up_to(result, KEPT_BYTES);
        let mut bytes = size;
        let fits = |goal: &&Ended| {
            bytes += goal.size;
            bytes <= KEPT_BYTES
        };
        let kept = self
            .ended
            .iter()
            .rev()
            .take(KEPT_RESULTS - 1)
            .take_while(fits)
            .count();
        self.ended.drain(..self.ended.len() - kept);
        let last_moment = (accepted + ASKS_AFTER_ACCEPTANCE).max(now + ASKS_AFTER_END);
        self.ended.push_back(Ended {
            id,
            stamp,
            status,
            result: result.clone(),
            size,
            at: now,
            owed_until: waiting.is_empty().then_some(last_moment),
        });
        Some(waiting)
    }

    /// Keeps `waiter` until the goal ends, or gives it back with the answer.
    pub(super) fn request_result(
        &mut self,
        id: GoalId,
        waiter: Waiter,
        now: Instant,
    ) -> Option<(Waiter, Status, Option<Value>)> {
        if let Some(goal) = self.live.iter_mut().find(|goal| goal.id == id) {
            if goal.waiting.len() == MOST_WAITING {
                goal.waiting.remove(0);
            }
            goal.waiting.push(waiter);
            return None;
        }
        self.expire(now);
        let Some(goal) = self.ended.iter_mut().rfind(|goal| goal.id == id) else {
            return Some((waiter, Status::Unknown, None));
        };
        goal.owed_until = None;
        Some((waiter, goal.status, Some(goal.result.clone())))
    }

    /// Cancels the goal `id` and those accepted up to `until`; every goal if both are zero.
    pub(super) fn cancel(&mut self, id: GoalId, until: i128) -> Cancellation {
        let is_meant = |goal: &Live<Waiter>| match until {
            0 => id == ANY_GOAL || goal.id == id,
            _ => i128::from(goal.stamp) <= until || goal.id == id,
        };
        let mut canceling = Vec::new();
        for goal in self.live.iter_mut().filter(|goal| is_meant(goal)) {
            if std::mem::replace(&mut goal.status, Status::Canceling) != Status::Canceling {
                canceling.push((goal.id, goal.stamp));
            }
        }
        // As in rcl_action, only a request for one goal can fail.
        let code = match id {
            _ if !canceling.is_empty() || id == ANY_GOAL || until != 0 => CANCEL_ACCEPTED,
            _ if self.knows(id) => CANCEL_GOAL_TERMINATED,
            _ => CANCEL_UNKNOWN_GOAL,
        };
        Cancellation { code, canceling }
    }

    /// Expiry counts from a goal's end, however long it ran.
    fn expire(&mut self, now: Instant) {
        let is_old = |goal: &Ended| now.duration_since(goal.at) > self.retention;
        let expired = self.ended.partition_point(is_old);
        self.ended.drain(..expired);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: GoalId = [1; 16];
    const B: GoalId = [2; 16];

    fn two_goals() -> Table<&'static str> {
        let mut table = Table::default();
        table.accept(A, 10, Instant::now());
        table.accept(B, 20, Instant::now());
        table
    }

    #[test]
    fn a_result_that_nobody_asks_for_is_owed_only_for_a_moment() {
        let (mut table, start) = (two_goals(), Instant::now());
        table.end(A, Status::Succeeded, &Value::Int(7), start);
        assert!(table.has_unclaimed_results(start + ASKS_AFTER_END));
        let later = start + ASKS_AFTER_ACCEPTANCE;
        assert!(!table.has_unclaimed_results(later));
        table.end(B, Status::Aborted, &Value::Int(7), later);
        assert!(table.has_unclaimed_results(later));
        assert!(!table.has_unclaimed_results(later + ASKS_AFTER_END));
    }

    #[test]
    fn a_result_expires_from_the_end_of_its_goal() {
        let mut table = two_goals();
        let end = Instant::now() + 2 * table.retention;
        assert!(table.request_result(A, "early", end).is_none());
        assert_eq!(
            table.end(A, Status::Succeeded, &Value::Int(7), end),
            Some(vec!["early"])
        );
        let last_moment = end + table.retention;
        let answer = table.request_result(A, "late", last_moment);
        assert_eq!(
            answer,
            Some(("late", Status::Succeeded, Some(Value::Int(7))))
        );
        let answer = table.request_result(A, "too late", last_moment + Duration::from_secs(1));
        assert_eq!(answer, Some(("too late", Status::Unknown, None)));
    }

    #[test]
    fn a_cancel_selects_by_id_by_stamp_or_everything() {
        for (id, until, expected) in [
            (B, 0, vec![B]),
            (ANY_GOAL, 10, vec![A]),
            (B, 10, vec![A, B]),
            (ANY_GOAL, 0, vec![A, B]),
            (ANY_GOAL, 5, vec![]),
        ] {
            let canceling = two_goals().cancel(id, until).canceling;
            assert_eq!(Vec::from_iter(canceling.iter().map(|it| it.0)), expected);
        }
    }

    #[test]
    fn a_cancel_tells_repeated_ended_and_unknown_goals_apart() {
        let mut table = two_goals();
        table.cancel(A, 0);
        let repeated = table.cancel(A, 0);
        assert_eq!(
            (repeated.code, repeated.canceling.len()),
            (CANCEL_GOAL_TERMINATED, 0)
        );
        table.end(A, Status::Canceled, &Value::Int(0), Instant::now());
        assert_eq!(table.cancel(A, 0).code, CANCEL_GOAL_TERMINATED);
        assert_eq!(table.cancel([3; 16], 0).code, CANCEL_UNKNOWN_GOAL);
    }

    #[test]
    fn results_are_bounded_in_bytes_and_so_are_those_who_wait_for_one() {
        let (mut table, now) = (Table::default(), Instant::now());
        let large = Value::Bytes(vec![0; KEPT_BYTES / 4].into());
        for id in (1..=10_u128).map(u128::to_le_bytes) {
            table.accept(id, 0, Instant::now());
            (0..1000).for_each(|waiter| assert!(table.request_result(id, waiter, now).is_none()));
            let waiting = table.end(id, Status::Aborted, &large, now);
            assert_eq!(waiting, Some((1000 - MOST_WAITING..1000).collect()));
        }
        assert_eq!(table.ended.len(), 3);
    }

    #[test]
    fn ended_goals_are_bounded() {
        let mut table = Table::<()>::default();
        for id in (1..=3000_u128).map(u128::to_le_bytes) {
            table.accept(id, 0, Instant::now());
            table.end(id, Status::Aborted, &Value::Int(0), Instant::now());
        }
        assert_eq!(
            (table.ended.len(), table.statuses().count()),
            (KEPT_RESULTS, LISTED_ENDED)
        );
    }
}
