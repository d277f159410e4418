//! Rules that depend on how much time passes, or on many goals.

use std::time::Duration;

use super::{TIMEOUTS, id};
use crate::ros::action::goal::retry::WINDOW;
use crate::ros::action::goal::{
    CancelAnswer, Effect, GoalOptions, GoalStatus, GoalTracker, Heard, Presence, Trouble, Verdict,
    Wait,
};

const ACCEPTED: Heard = Heard::Acknowledgement { accepted: true };
const EARLY_CANCEL: Effect = Effect::Cancel {
    once_accepted: false,
};
const CANCEL: Effect = Effect::Cancel {
    once_accepted: true,
};

pub(super) fn effects(tracker: &mut GoalTracker) -> Vec<Effect> {
    std::iter::from_fn(|| tracker.next_effect())
        .map(|(_, effect)| effect)
        .collect()
}

pub(super) fn hear(tracker: &mut GoalTracker, heard: Heard) -> Vec<Effect> {
    tracker.hear(id(0), heard);
    effects(tracker)
}

fn answer(tracker: &mut GoalTracker, answer: CancelAnswer, once_accepted: bool) {
    hear(
        tracker,
        Heard::CancelReply {
            answer,
            once_accepted,
        },
    );
}

/// Lets time pass in short steps.
pub(super) fn wait(tracker: &mut GoalTracker, millis: u64) -> Vec<Effect> {
    let step = |_| {
        tracker.elapse(Duration::from_millis(100), &TIMEOUTS);
        effects(tracker)
    };
    (0..millis / 100).flat_map(step).collect()
}

fn count(effects: &[Effect], wanted: Effect) -> usize {
    effects.iter().filter(|effect| **effect == wanted).count()
}

fn sent() -> GoalTracker {
    let mut tracker = GoalTracker::default();
    tracker.see_server(Presence::Ready);
    tracker.submit(id(0), GoalOptions::default());
    assert_eq!(effects(&mut tracker), [Effect::Send]);
    tracker
}

fn accepted() -> GoalTracker {
    let mut tracker = sent();
    assert_eq!(
        hear(&mut tracker, ACCEPTED),
        [Effect::Accepted, Effect::AskResult]
    );
    tracker
}

fn halted(mut tracker: GoalTracker) -> GoalTracker {
    tracker.release(id(0));
    assert!(matches!(effects(&mut tracker)[..], [Effect::Cancel { .. }]));
    tracker
}

#[test]
fn a_halt_before_the_acknowledgement_cancels_at_once_and_again_once_accepted() {
    let mut tracker = sent();
    tracker.release(id(0));
    assert_eq!(effects(&mut tracker), [EARLY_CANCEL]);
    assert_eq!(hear(&mut tracker, ACCEPTED), [CANCEL, Effect::AskResult]);
}

#[test]
fn an_acknowledgement_that_waited_while_we_were_descheduled_is_not_late() {
    let mut tracker = sent();
    tracker.elapse(Duration::from_secs(60), &TIMEOUTS);
    tracker.elapse(Duration::from_millis(1), &TIMEOUTS);
    assert_eq!(
        hear(&mut tracker, ACCEPTED),
        [Effect::Accepted, Effect::AskResult]
    );
}

#[test]
fn a_missing_acknowledgement_fails_the_leaf_on_time_and_cancels() {
    let mut tracker = sent();
    assert_eq!(wait(&mut tracker, 2000), []);
    assert_eq!(
        wait(&mut tracker, 100),
        [Effect::Finish(Verdict::Unacknowledged), EARLY_CANCEL]
    );
}

#[test]
fn a_silent_server_is_not_lost_and_is_seldom_asked() {
    let asked = wait(&mut accepted(), 3_600_000);
    assert_eq!(count(&asked, Effect::AskResult), asked.len());
    assert!(asked.len() < 40, "{} requests in an hour", asked.len());
}

#[test]
fn a_restarted_server_is_asked_at_once_and_its_denial_means_lost() {
    let mut tracker = accepted();
    wait(&mut tracker, 600_000);
    tracker.recheck();
    assert_eq!(wait(&mut tracker, 100), [Effect::AskResult]);
    let denial = hear(&mut tracker, Heard::Result(GoalStatus::Unknown));
    assert_eq!(denial, [Effect::Finish(Verdict::ServerLost), CANCEL]);
}

#[test]
fn an_expired_result_is_not_a_lost_server() {
    let denial = hear(&mut accepted(), Heard::Result(GoalStatus::Unknown));
    assert_eq!(denial[0], Effect::Finish(Verdict::NoResult));
}

#[test]
fn a_result_that_never_follows_its_status_is_asked_for_and_then_given_up() {
    let mut tracker = accepted();
    hear(&mut tracker, Heard::Status(GoalStatus::Succeeded));
    assert_eq!(wait(&mut tracker, 200), [Effect::AskResult]);
    assert!(
        wait(&mut tracker, 10_000).ends_with(&[Effect::Finish(Verdict::NoResult), Effect::Forget])
    );
}

#[test]
fn a_refused_cancel_is_repeated_for_ever_and_reported_once() {
    let mut tracker = halted(accepted());
    answer(&mut tracker, CancelAnswer::Refused, true);
    assert_eq!(
        wait(&mut tracker, 200),
        [Effect::Warn(Trouble::Refused), CANCEL]
    );
    wait(&mut tracker, 600_000);
    let later = wait(&mut tracker, 30_000);
    assert_eq!(
        (
            count(&later, CANCEL),
            count(&later, Effect::Warn(Trouble::Refused))
        ),
        (10, 0)
    );
    assert_eq!(
        tracker.troubles().collect::<Vec<_>>(),
        [(id(0), Trouble::Refused)]
    );
}

#[test]
fn an_unanswered_or_slow_cancel_is_reported_after_the_cancel_timeout() {
    for (reply, trouble) in [
        (None, Trouble::Unanswered),
        (Some(CancelAnswer::Ending), Trouble::Slow),
    ] {
        let mut tracker = halted(accepted());
        if let Some(reply) = reply {
            answer(&mut tracker, reply, true);
        }
        let early = wait(&mut tracker, 4900);
        assert_eq!(count(&early, Effect::Warn(trouble)), 0);
        assert_eq!(count(&early, CANCEL) > 0, reply.is_none());
        assert_eq!(count(&wait(&mut tracker, 100), Effect::Warn(trouble)), 1);
    }
}

#[test]
fn a_goal_of_a_lost_server_is_cancelled_when_the_server_returns() {
    let mut tracker = accepted();
    tracker.see_server(Presence::Absent);
    let lost = [
        Effect::Finish(Verdict::ServerLost),
        CANCEL,
        Effect::Warn(Trouble::ServerLost),
    ];
    assert_eq!(effects(&mut tracker), lost);
    assert!(!tracker.is_settled());
    assert_eq!(wait(&mut tracker, 600_000), []);
    assert_eq!((tracker.in_flight(), tracker.stopping()), (1, 0));
    assert!(tracker.is_settled());
    tracker.see_server(Presence::Ready);
    assert_eq!(effects(&mut tracker), [CANCEL]);
}

#[test]
fn a_denied_goal_stops_costing_anything_but_is_cancelled_if_it_shows_up() {
    let mut tracker = halted(sent());
    answer(&mut tracker, CancelAnswer::UnknownGoal, false);
    answer(&mut tracker, CancelAnswer::UnknownGoal, false);
    wait(&mut tracker, 4900);
    assert_eq!(tracker.stopping(), 1, "it may still be on its way");
    wait(&mut tracker, 100);
    assert_eq!((tracker.open(), tracker.stopping()), (0, 0));
    assert_eq!(hear(&mut tracker, ACCEPTED), [CANCEL, Effect::AskResult]);
}

#[test]
fn only_so_many_denied_goals_are_remembered() {
    let mut tracker = GoalTracker::default();
    tracker.see_server(Presence::Ready);
    let mut forgotten = 0;
    for goal in (0..300).map(id) {
        tracker.submit(goal, GoalOptions::default());
        effects(&mut tracker);
        tracker.hear(goal, ACCEPTED);
        tracker.release(goal);
        for _ in 0..2 {
            let answer = CancelAnswer::UnknownGoal;
            tracker.hear(
                goal,
                Heard::CancelReply {
                    answer,
                    once_accepted: true,
                },
            );
        }
        forgotten += count(&effects(&mut tracker), Effect::Forget);
    }
    assert_eq!((forgotten, tracker.open()), (300 - 256, 0));
}

#[test]
fn a_goal_waits_for_its_server_and_is_never_sent_after_giving_up() {
    let mut tracker = GoalTracker::default();
    tracker.submit(id(0), GoalOptions::default());
    assert_eq!(wait(&mut tracker, 5000), []);
    tracker.submit(id(1), GoalOptions::default());
    assert_eq!(
        wait(&mut tracker, 5100),
        [Effect::Finish(Verdict::NoServer), Effect::Forget]
    );
    tracker.see_server(Presence::Ready);
    assert_eq!(
        (tracker.next_effect(), tracker.next_effect()),
        (Some((id(1), Effect::Send)), None)
    );
}

#[test]
fn a_held_goal_goes_when_cleared_and_fails_if_it_never_is() {
    let options = GoalOptions {
        wait: Wait::AllCancels,
        ..GoalOptions::default()
    };
    let mut tracker = accepted();
    tracker.submit(id(1), options);
    tracker.clear_held(false);
    assert_eq!(effects(&mut tracker), []);
    tracker.clear_held(true);
    assert_eq!(effects(&mut tracker), [Effect::Send]);
    tracker.submit(id(2), options);
    assert_eq!(
        count(&wait(&mut tracker, 5100), Effect::Finish(Verdict::Blocked)),
        1
    );
}

#[test]
fn a_resumed_goal_waits_for_its_own_servers_cancels_only() {
    let options = GoalOptions {
        wait: Wait::OwnCancels,
        ..GoalOptions::default()
    };
    let mut tracker = halted(accepted());
    tracker.submit(id(1), options);
    tracker.clear_held(true);
    assert_eq!(effects(&mut tracker), []);
    hear(&mut tracker, Heard::Status(GoalStatus::Canceled));
    tracker.clear_held(false);
    assert_eq!(effects(&mut tracker), [Effect::Send]);
}

#[test]
fn goals_and_repeated_cancels_never_overflow_the_servers_queue() {
    let mut tracker = GoalTracker::default();
    tracker.see_server(Presence::Ready);
    (0..100).for_each(|goal| tracker.submit(id(goal), GoalOptions::default()));
    assert_eq!(effects(&mut tracker), [Effect::Send; WINDOW]);
    for goal in 0..100 {
        tracker.hear(id(goal), ACCEPTED);
        assert_eq!(
            count(&effects(&mut tracker), Effect::Send),
            usize::from(goal + WINDOW < 100)
        );
    }
    tracker.cancel_all();
    assert_eq!(effects(&mut tracker), [CANCEL; 100]);
    assert_eq!(wait(&mut tracker, 200), [CANCEL; WINDOW]);
    tracker.hear(
        id(0),
        Heard::CancelReply {
            answer: CancelAnswer::Ending,
            once_accepted: true,
        },
    );
    assert_eq!(tracker.next_effect(), Some((id(WINDOW), CANCEL)));
}

#[test]
fn a_cancel_leaf_is_told_from_another_clients_cancel() {
    let canceled = Heard::Result(GoalStatus::Canceled);
    assert_eq!(
        hear(&mut accepted(), canceled)[0],
        Effect::Finish(Verdict::Canceled)
    );
    let mut tracker = accepted();
    tracker.cancel_all();
    assert_eq!(
        hear(&mut tracker, Heard::Status(GoalStatus::Canceling)),
        [CANCEL]
    );
    assert_eq!(
        hear(&mut tracker, canceled)[0],
        Effect::Finish(Verdict::CanceledByTree)
    );
}

#[test]
fn results_that_are_due_come_before_new_goals_and_routine_questions() {
    let mut tracker = GoalTracker::default();
    tracker.see_server(Presence::Ready);
    for goal in 0..100 {
        tracker.submit(id(goal), GoalOptions::default());
        effects(&mut tracker);
        tracker.hear(id(goal), ACCEPTED);
    }
    effects(&mut tracker);
    assert_eq!(wait(&mut tracker, 2100), [Effect::AskResult; WINDOW]);

    let ended = 50..50 + WINDOW;
    tracker.hear_statuses(ended.clone().map(|goal| (id(goal), GoalStatus::Succeeded)));
    tracker.submit(id(100), GoalOptions::default());
    assert_eq!(effects(&mut tracker), []);
    tracker.elapse(Duration::from_millis(200), &TIMEOUTS);
    for goal in ended.rev() {
        assert_eq!(tracker.next_effect(), Some((id(goal), Effect::AskResult)));
    }
    tracker.hear(id(50), Heard::Result(GoalStatus::Succeeded));
    assert_eq!(count(&effects(&mut tracker), Effect::Send), 1);
}

#[test]
fn a_server_that_leaves_many_cancels_unanswered_gets_no_new_goal_until_it_answers() {
    let mut tracker = GoalTracker::default();
    tracker.see_server(Presence::Ready);
    for goal in 0..WINDOW {
        tracker.submit(id(goal), GoalOptions::default());
        assert_eq!(effects(&mut tracker), [Effect::Send]);
        tracker.hear(id(goal), ACCEPTED);
        tracker.release(id(goal));
        effects(&mut tracker);
    }
    tracker.submit(id(100), GoalOptions::default());
    let meanwhile = wait(&mut tracker, 5200);
    assert_eq!(count(&meanwhile, Effect::Send), 0);
    assert_eq!(count(&meanwhile, Effect::Finish(Verdict::Blocked)), 1);

    tracker.submit(id(101), GoalOptions::default());
    tracker.hear(id(0), Heard::Status(GoalStatus::Canceling));
    assert_eq!(count(&effects(&mut tracker), Effect::Send), 1);
}

#[test]
fn an_unanswered_cancel_is_repeated_as_soon_as_another_gets_through() {
    let mut tracker = halted(accepted());
    while count(&wait(&mut tracker, 2000), CANCEL) > 0 {}
    let heard = Heard::CancelReply {
        answer: CancelAnswer::Ending,
        once_accepted: true,
    };
    tracker.hear(id(1), heard);
    tracker.elapse(Duration::from_millis(1), &TIMEOUTS);
    assert_eq!(count(&effects(&mut tracker), CANCEL), 1);
}

fn doubled(mut tracker: GoalTracker) -> GoalTracker {
    tracker.set_doubled(true);
    tracker
}

#[test]
fn a_goal_that_one_of_two_servers_ends_is_cancelled_on_the_other_and_then_forgotten() {
    let rejected = Heard::Acknowledgement { accepted: false };
    for (tracker, heard, verdict) in [
        (sent(), rejected, Verdict::Rejected),
        (
            accepted(),
            Heard::Result(GoalStatus::Aborted),
            Verdict::Aborted,
        ),
        (
            accepted(),
            Heard::Result(GoalStatus::Succeeded),
            Verdict::Succeeded,
        ),
    ] {
        let mut tracker = doubled(tracker);
        assert_eq!(
            hear(&mut tracker, heard),
            [Effect::Finish(verdict), EARLY_CANCEL]
        );
        answer(&mut tracker, CancelAnswer::Ending, false);
        assert!(!tracker.is_settled());
        assert_eq!(
            wait(&mut tracker, 800),
            [EARLY_CANCEL, EARLY_CANCEL, Effect::Forget]
        );
    }
}

#[test]
fn a_denial_is_not_believed_while_another_server_shows_the_goal_as_active() {
    let mut tracker = doubled(sent());
    hear(&mut tracker, Heard::Acknowledgement { accepted: false });
    assert_eq!(
        hear(&mut tracker, Heard::Status(GoalStatus::Active)),
        [CANCEL]
    );
    for _ in 0..5 {
        answer(&mut tracker, CancelAnswer::UnknownGoal, true);
        assert!(count(&wait(&mut tracker, 3000), CANCEL) > 0);
    }
    tracker.set_doubled(false);
    wait(&mut tracker, 100);
    assert!(tracker.is_settled(), "the server that is left denies it");
}

#[test]
fn a_followed_goal_holds_back_those_that_wait_for_cancels() {
    let mut tracker = GoalTracker::default();
    tracker.see_server(Presence::Ready);
    tracker.follow(id(0), GoalStatus::Canceling);
    let wait_for_cancels = GoalOptions {
        wait: Wait::AllCancels,
        ..GoalOptions::default()
    };
    tracker.submit(id(1), wait_for_cancels);
    tracker.clear_held(true);
    assert_eq!(wait(&mut tracker, 100), [Effect::AskResult]);
    assert_eq!(
        hear(&mut tracker, Heard::Result(GoalStatus::Canceled)),
        [Effect::Forget]
    );
    tracker.clear_held(true);
    assert_eq!(effects(&mut tracker), [Effect::Send]);
}

#[test]
fn only_a_goal_that_should_show_activity_and_does_not_is_overlooked_and_only_once() {
    let watched = || {
        let mut tracker = accepted();
        tracker.expect_activity(id(0), Duration::from_secs(1));
        tracker
    };
    let mut tracker = watched();
    assert_eq!(count(&wait(&mut tracker, 3000), Effect::Overlooked), 0);
    assert_eq!(count(&wait(&mut tracker, 100), Effect::Overlooked), 1);
    let mut talkative = watched();
    hear(&mut talkative, Heard::Feedback);
    let mut paused = watched();
    paused.interrupt(id(0));
    for mut tracker in [tracker, talkative, paused, halted(watched())] {
        assert_eq!(count(&wait(&mut tracker, 60_000), Effect::Overlooked), 0);
    }
}

#[test]
fn a_server_is_silent_from_an_unanswered_request_until_it_says_anything() {
    let mut busy = accepted();
    wait(&mut busy, 60_000);
    assert!(!busy.is_server_silent(), "a result may take any time");
    for mut tracker in [sent(), halted(busy)] {
        wait(&mut tracker, 2000);
        assert!(!tracker.is_server_silent());
        wait(&mut tracker, 100);
        assert!(tracker.is_server_silent() && !tracker.is_settled());
        tracker.hear_statuses([]);
        assert!(!tracker.is_server_silent());
    }
}
