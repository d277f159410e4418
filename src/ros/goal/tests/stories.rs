//! Rules that depend on how much time passes, or on many goals.

use std::time::Duration;

use super::{TIMEOUTS, id};
use crate::ros::goal::retry::WINDOW;
use crate::ros::goal::{
    Book, CancelAnswer, Effect, GoalStatus, Heard, Presence, Terms, Trouble, Verdict, Wait,
};

const ACCEPTED: Heard = Heard::Acknowledgement { accepted: true };
const EARLY_CANCEL: Effect = Effect::Cancel {
    once_accepted: false,
};
const CANCEL: Effect = Effect::Cancel {
    once_accepted: true,
};

fn effects(book: &mut Book) -> Vec<Effect> {
    std::iter::from_fn(|| book.next_effect())
        .map(|(_, effect)| effect)
        .collect()
}

fn hear(book: &mut Book, heard: Heard) -> Vec<Effect> {
    book.hear(id(0), heard);
    effects(book)
}

fn answer(book: &mut Book, answer: CancelAnswer, once_accepted: bool) {
    hear(
        book,
        Heard::CancelReply {
            answer,
            once_accepted,
        },
    );
}

/// Lets time pass in the ledger's steps.
fn wait(book: &mut Book, millis: u64) -> Vec<Effect> {
    let step = |_| {
        book.elapse(Duration::from_millis(100), &TIMEOUTS);
        effects(book)
    };
    (0..millis / 100).flat_map(step).collect()
}

fn count(effects: &[Effect], wanted: Effect) -> usize {
    effects.iter().filter(|effect| **effect == wanted).count()
}

fn sent() -> Book {
    let mut book = Book::default();
    book.see_server(Presence::Ready);
    book.submit(id(0), Terms::default());
    assert_eq!(effects(&mut book), [Effect::Send]);
    book
}

fn accepted() -> Book {
    let mut book = sent();
    assert_eq!(
        hear(&mut book, ACCEPTED),
        [Effect::Accepted, Effect::AskResult]
    );
    book
}

fn halted(mut book: Book) -> Book {
    book.release(id(0));
    assert!(matches!(effects(&mut book)[..], [Effect::Cancel { .. }]));
    book
}

#[test]
fn a_halt_before_the_acknowledgement_cancels_at_once_and_again_once_accepted() {
    let mut book = sent();
    book.release(id(0));
    assert_eq!(effects(&mut book), [EARLY_CANCEL]);
    assert_eq!(hear(&mut book, ACCEPTED), [CANCEL, Effect::AskResult]);
}

#[test]
fn an_acknowledgement_that_waited_while_we_were_descheduled_is_not_late() {
    let mut book = sent();
    book.elapse(Duration::from_secs(60), &TIMEOUTS);
    book.elapse(Duration::from_millis(1), &TIMEOUTS);
    assert_eq!(
        hear(&mut book, ACCEPTED),
        [Effect::Accepted, Effect::AskResult]
    );
}

#[test]
fn a_missing_acknowledgement_fails_the_leaf_on_time_and_cancels() {
    let mut book = sent();
    assert_eq!(wait(&mut book, 2000), []);
    assert_eq!(
        wait(&mut book, 100),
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
    let mut book = accepted();
    wait(&mut book, 600_000);
    book.recheck();
    assert_eq!(wait(&mut book, 100), [Effect::AskResult]);
    let denial = hear(&mut book, Heard::Result(GoalStatus::Unknown));
    assert_eq!(denial, [Effect::Finish(Verdict::ServerLost), CANCEL]);
}

#[test]
fn an_expired_result_is_not_a_lost_server() {
    let denial = hear(&mut accepted(), Heard::Result(GoalStatus::Unknown));
    assert_eq!(denial[0], Effect::Finish(Verdict::NoResult));
}

#[test]
fn a_result_that_never_follows_its_status_is_asked_for_and_then_given_up() {
    let mut book = accepted();
    hear(&mut book, Heard::Status(GoalStatus::Succeeded));
    assert_eq!(wait(&mut book, 200), [Effect::AskResult]);
    assert!(
        wait(&mut book, 10_000).ends_with(&[Effect::Finish(Verdict::NoResult), Effect::Forget])
    );
}

#[test]
fn a_refused_cancel_is_repeated_for_ever_and_reported_once() {
    let mut book = halted(accepted());
    answer(&mut book, CancelAnswer::Refused, true);
    assert_eq!(
        wait(&mut book, 200),
        [Effect::Warn(Trouble::Refused), CANCEL]
    );
    wait(&mut book, 600_000);
    let later = wait(&mut book, 30_000);
    assert_eq!(
        (
            count(&later, CANCEL),
            count(&later, Effect::Warn(Trouble::Refused))
        ),
        (10, 0)
    );
    assert_eq!(
        book.troubles().collect::<Vec<_>>(),
        [(id(0), Trouble::Refused)]
    );
}

#[test]
fn an_unanswered_or_slow_cancel_is_reported_after_the_cancel_timeout() {
    for (reply, trouble) in [
        (None, Trouble::Unanswered),
        (Some(CancelAnswer::Ending), Trouble::Slow),
    ] {
        let mut book = halted(accepted());
        if let Some(reply) = reply {
            answer(&mut book, reply, true);
        }
        let early = wait(&mut book, 4900);
        assert_eq!(count(&early, Effect::Warn(trouble)), 0);
        assert_eq!(count(&early, CANCEL) > 0, reply.is_none());
        assert_eq!(count(&wait(&mut book, 100), Effect::Warn(trouble)), 1);
    }
}

#[test]
fn a_goal_of_a_lost_server_is_cancelled_when_the_server_returns() {
    let mut book = accepted();
    book.see_server(Presence::Absent);
    let lost = [
        Effect::Finish(Verdict::ServerLost),
        CANCEL,
        Effect::Warn(Trouble::ServerLost),
    ];
    assert_eq!(effects(&mut book), lost);
    assert!(!book.is_settled());
    assert_eq!(wait(&mut book, 600_000), []);
    assert_eq!((book.in_flight(), book.stopping()), (1, 0));
    assert!(book.is_settled());
    book.see_server(Presence::Ready);
    assert_eq!(effects(&mut book), [CANCEL]);
}

#[test]
fn a_denied_goal_stops_costing_anything_but_is_cancelled_if_it_shows_up() {
    let mut book = halted(sent());
    answer(&mut book, CancelAnswer::UnknownGoal, false);
    answer(&mut book, CancelAnswer::UnknownGoal, false);
    wait(&mut book, 4900);
    assert_eq!(book.stopping(), 1, "it may still be on its way");
    wait(&mut book, 100);
    assert_eq!((book.open(), book.stopping()), (0, 0));
    assert_eq!(hear(&mut book, ACCEPTED), [CANCEL, Effect::AskResult]);
}

#[test]
fn only_so_many_denied_goals_are_remembered() {
    let mut book = Book::default();
    book.see_server(Presence::Ready);
    let mut forgotten = 0;
    for goal in (0..300).map(id) {
        book.submit(goal, Terms::default());
        effects(&mut book);
        book.hear(goal, ACCEPTED);
        book.release(goal);
        for _ in 0..2 {
            let answer = CancelAnswer::UnknownGoal;
            book.hear(
                goal,
                Heard::CancelReply {
                    answer,
                    once_accepted: true,
                },
            );
        }
        forgotten += count(&effects(&mut book), Effect::Forget);
    }
    assert_eq!((forgotten, book.open()), (300 - 256, 0));
}

#[test]
fn a_goal_waits_for_its_server_and_is_never_sent_after_giving_up() {
    let mut book = Book::default();
    book.submit(id(0), Terms::default());
    assert_eq!(wait(&mut book, 5000), []);
    book.submit(id(1), Terms::default());
    assert_eq!(
        wait(&mut book, 5100),
        [Effect::Finish(Verdict::NoServer), Effect::Forget]
    );
    book.see_server(Presence::Ready);
    assert_eq!(
        (book.next_effect(), book.next_effect()),
        (Some((id(1), Effect::Send)), None)
    );
}

#[test]
fn a_held_goal_goes_when_cleared_and_fails_if_it_never_is() {
    let terms = Terms {
        wait: Wait::AllCancels,
        ..Terms::default()
    };
    let mut book = accepted();
    book.submit(id(1), terms);
    book.clear_held(false);
    assert_eq!(effects(&mut book), []);
    book.clear_held(true);
    assert_eq!(effects(&mut book), [Effect::Send]);
    book.submit(id(2), terms);
    assert_eq!(
        count(&wait(&mut book, 5100), Effect::Finish(Verdict::Blocked)),
        1
    );
}

#[test]
fn a_resumed_goal_waits_for_its_own_servers_cancels_only() {
    let terms = Terms {
        wait: Wait::OwnCancels,
        ..Terms::default()
    };
    let mut book = halted(accepted());
    book.submit(id(1), terms);
    book.clear_held(true);
    assert_eq!(effects(&mut book), []);
    hear(&mut book, Heard::Status(GoalStatus::Canceled));
    book.clear_held(false);
    assert_eq!(effects(&mut book), [Effect::Send]);
}

#[test]
fn goals_and_repeated_cancels_never_overflow_the_servers_queue() {
    let mut book = Book::default();
    book.see_server(Presence::Ready);
    (0..100).for_each(|goal| book.submit(id(goal), Terms::default()));
    assert_eq!(effects(&mut book), [Effect::Send; WINDOW]);
    for goal in 0..100 {
        book.hear(id(goal), ACCEPTED);
        assert_eq!(
            count(&effects(&mut book), Effect::Send),
            usize::from(goal + WINDOW < 100)
        );
    }
    book.cancel_all();
    assert_eq!(effects(&mut book), [CANCEL; 100]);
    assert_eq!(wait(&mut book, 200), [CANCEL; WINDOW]);
    book.hear(
        id(0),
        Heard::CancelReply {
            answer: CancelAnswer::Ending,
            once_accepted: true,
        },
    );
    assert_eq!(book.next_effect(), Some((id(WINDOW), CANCEL)));
}

#[test]
fn a_cancel_leaf_is_told_from_another_clients_cancel() {
    let canceled = Heard::Result(GoalStatus::Canceled);
    assert_eq!(
        hear(&mut accepted(), canceled)[0],
        Effect::Finish(Verdict::Canceled)
    );
    let mut book = accepted();
    book.cancel_all();
    assert_eq!(
        hear(&mut book, Heard::Status(GoalStatus::Canceling)),
        [CANCEL]
    );
    assert_eq!(
        hear(&mut book, canceled)[0],
        Effect::Finish(Verdict::CanceledByTree)
    );
}

#[test]
fn results_that_are_due_come_before_new_goals_and_routine_questions() {
    let mut book = Book::default();
    book.see_server(Presence::Ready);
    for goal in 0..100 {
        book.submit(id(goal), Terms::default());
        effects(&mut book);
        book.hear(id(goal), ACCEPTED);
    }
    effects(&mut book);
    assert_eq!(wait(&mut book, 2100), [Effect::AskResult; WINDOW]);

    let ended = 50..50 + WINDOW;
    book.hear_statuses(ended.clone().map(|goal| (id(goal), GoalStatus::Succeeded)));
    book.submit(id(100), Terms::default());
    assert_eq!(effects(&mut book), []);
    book.elapse(Duration::from_millis(200), &TIMEOUTS);
    for goal in ended.rev() {
        assert_eq!(book.next_effect(), Some((id(goal), Effect::AskResult)));
    }
    book.hear(id(50), Heard::Result(GoalStatus::Succeeded));
    assert_eq!(count(&effects(&mut book), Effect::Send), 1);
}

#[test]
fn a_server_that_leaves_many_cancels_unanswered_gets_no_new_goal_until_it_answers() {
    let mut book = Book::default();
    book.see_server(Presence::Ready);
    for goal in 0..WINDOW {
        book.submit(id(goal), Terms::default());
        assert_eq!(effects(&mut book), [Effect::Send]);
        book.hear(id(goal), ACCEPTED);
        book.release(id(goal));
        effects(&mut book);
    }
    book.submit(id(100), Terms::default());
    let meanwhile = wait(&mut book, 5200);
    assert_eq!(count(&meanwhile, Effect::Send), 0);
    assert_eq!(count(&meanwhile, Effect::Finish(Verdict::Blocked)), 1);

    book.submit(id(101), Terms::default());
    book.hear(id(0), Heard::Status(GoalStatus::Canceling));
    assert_eq!(count(&effects(&mut book), Effect::Send), 1);
}

#[test]
fn an_unanswered_cancel_is_repeated_as_soon_as_another_gets_through() {
    let mut book = halted(accepted());
    while count(&wait(&mut book, 2000), CANCEL) > 0 {}
    let heard = Heard::CancelReply {
        answer: CancelAnswer::Ending,
        once_accepted: true,
    };
    book.hear(id(1), heard);
    book.elapse(Duration::from_millis(1), &TIMEOUTS);
    assert_eq!(count(&effects(&mut book), CANCEL), 1);
}
