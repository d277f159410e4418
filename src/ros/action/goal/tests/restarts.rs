//! Goals that wait for their run to be saved, and goals from before a restart.

use super::stories::{effects, hear, wait};
use super::{TIMEOUTS, id};
use crate::ros::action::goal::GoalStatus::*;
use crate::ros::action::goal::{
    Effect, GoalOptions, GoalStatus, GoalTracker, Heard, Presence, Progress, Verdict,
};

fn unfound(progress: Progress) -> GoalTracker {
    let mut tracker = GoalTracker::default();
    assert!(tracker.recover(id(0), GoalOptions::default(), progress));
    tracker
}

fn found(progress: Progress) -> GoalTracker {
    let mut tracker = unfound(progress);
    tracker.see_server(Presence::Ready);
    assert!(effects(&mut tracker).contains(&Effect::AskResult));
    tracker
}

fn verdict(effects: Vec<Effect>) -> Option<Verdict> {
    effects.into_iter().find_map(|effect| match effect {
        Effect::Finish(verdict) => Some(verdict),
        _ => None,
    })
}

fn result(tracker: &mut GoalTracker, status: GoalStatus) -> Option<Verdict> {
    verdict(hear(tracker, Heard::Result(status)))
}

fn is_cancel(effect: &Effect) -> bool {
    matches!(effect, Effect::Cancel { .. })
}

const LONG: u64 = 60_000;

#[test]
fn a_withheld_goal_is_sent_only_once_it_is_let_go_and_never_after_a_halt() {
    let mut tracker = GoalTracker::default();
    tracker.see_server(Presence::Ready);
    for goal in [id(0), id(1)] {
        tracker.submit(goal, GoalOptions::default());
        tracker.set_withheld(goal, true);
    }
    assert_eq!(wait(&mut tracker, LONG), []);
    tracker.release(id(0));
    assert_eq!(effects(&mut tracker), [Effect::Forget]);
    tracker.set_withheld(id(0), false);
    tracker.set_withheld(id(1), false);
    assert_eq!(tracker.next_effect(), Some((id(1), Effect::Send)));
    assert_eq!(effects(&mut tracker), []);
}

#[test]
fn how_it_ended_counts_whether_or_not_the_run_is_paused() {
    for is_paused in [false, true] {
        for (status, expected) in [
            (Succeeded, Verdict::Succeeded),
            (Aborted, Verdict::Aborted),
            (Canceled, Verdict::Interrupted),
        ] {
            let mut tracker = found(Progress::Requested);
            if is_paused {
                tracker.suspend(id(0));
            }
            assert_eq!(effects(&mut tracker).iter().any(is_cancel), is_paused);
            assert_eq!(result(&mut tracker, status), Some(expected));
            assert!(tracker.is_settled());
        }
    }
}

#[test]
fn a_pause_between_its_last_status_and_its_result_does_not_lose_that() {
    let mut tracker = found(Progress::Accepted);
    hear(&mut tracker, Heard::Status(Succeeded));
    tracker.suspend(id(0));
    assert_eq!(result(&mut tracker, Succeeded), Some(Verdict::Succeeded));
}

#[test]
fn one_that_the_guardian_is_cancelling_is_followed_to_its_end_however_long_that_takes() {
    for (status, expected) in [
        (Succeeded, Verdict::Succeeded),
        (Aborted, Verdict::Interrupted),
        (Canceled, Verdict::Interrupted),
    ] {
        let mut tracker = unfound(Progress::Accepted);
        tracker.rejoin(id(0));
        hear(&mut tracker, Heard::Status(Canceling));
        tracker.see_server(Presence::Ready);
        assert_eq!(verdict(wait(&mut tracker, LONG)), None);
        assert_eq!(result(&mut tracker, status), Some(expected));
    }
}

#[test]
fn an_adopted_goal_becomes_like_any_other() {
    let mut tracker = found(Progress::Requested);
    tracker.rejoin(id(0));
    let meanwhile = wait(&mut tracker, LONG);
    assert!(meanwhile.contains(&Effect::Accepted) && !meanwhile.iter().any(is_cancel));
    assert_eq!(
        result(&mut tracker.clone(), Canceled),
        Some(Verdict::Canceled)
    );
    assert_eq!(result(&mut tracker, Unknown), Some(Verdict::ServerLost));
}

#[test]
fn a_denial_is_believed_only_once_the_goal_can_no_longer_be_on_its_way() {
    let mut tracker = found(Progress::Requested);
    for _ in 0..TIMEOUTS.goal_ack.as_millis().max(400) / 100 {
        assert_eq!(result(&mut tracker, Unknown), None);
        wait(&mut tracker, 100);
    }
    assert_eq!(
        result(&mut tracker.clone(), Succeeded),
        Some(Verdict::Succeeded)
    );
    let denied = hear(&mut tracker, Heard::Result(Unknown));
    assert!(denied.iter().any(is_cancel), "in case it comes after all");
    assert_eq!(verdict(denied), Some(Verdict::Forgotten));
}

#[test]
fn a_status_that_has_outlasted_its_result_still_decides() {
    let mut tracker = found(Progress::Accepted);
    assert_eq!(result(&mut tracker, Unknown), None);
    let canceled = hear(&mut tracker.clone(), Heard::Status(Canceled));
    assert_eq!(verdict(canceled), Some(Verdict::Interrupted));
    hear(&mut tracker, Heard::Status(Succeeded));
    wait(&mut tracker, 500);
    assert_eq!(result(&mut tracker, Unknown), Some(Verdict::NoResult));
}

#[test]
fn its_server_may_be_absent_for_all_of_a_pause_but_not_after_it() {
    let mut tracker = unfound(Progress::Accepted);
    tracker.suspend(id(0));
    assert_eq!(verdict(wait(&mut tracker, LONG)), None);
    assert!(tracker.is_settled(), "an exit does not wait for ever");

    let mut late = tracker.clone();
    late.see_server(Presence::Ready);
    assert!(effects(&mut late).iter().any(is_cancel));
    assert_eq!(result(&mut late, Succeeded), Some(Verdict::Succeeded));

    tracker.rejoin(id(0));
    assert_eq!(verdict(wait(&mut tracker, LONG)), Some(Verdict::NoServer));
    tracker.see_server(Presence::Ready);
    assert!(effects(&mut tracker).iter().any(is_cancel));
}

#[test]
fn one_that_the_tree_cancels_is_not_sent_again() {
    let mut tracker = found(Progress::Accepted);
    tracker.cancel_all();
    assert_eq!(
        result(&mut tracker, Canceled),
        Some(Verdict::CanceledByTree)
    );
}
