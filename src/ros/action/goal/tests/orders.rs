//! Visits every state that some order of events reaches. Each step is checked as it is made, and
//! from each state the goal must still come to a proper end.

use std::collections::HashSet;
use std::hash::BuildHasher;

use super::world::{Budget, Habits, Move, Packet, Twin, World};
use crate::ros::action::goal::{GoalStatus, Heard};

#[derive(Default)]
struct Search {
    seen: HashSet<u64>,
    /// The moves that led to the state being looked at.
    trail: Vec<Move>,
}

impl Drop for Search {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.trail.iter().for_each(|step| eprintln!("{step:?}"));
        }
    }
}

impl Search {
    fn is_new(&mut self, state: impl std::hash::Hash) -> bool {
        let hash = foldhash::quality::FixedState::default().hash_one(state);
        self.seen.insert(hash)
    }

    fn make(&mut self, world: &mut World, step: Move) {
        self.trail.push(step);
        world.make(step);
    }

    /// Tries whatever can happen next.
    fn explore(&mut self, world: World) {
        if !self.is_new(&world) {
            return;
        }
        for step in world.moves() {
            let mut next = world.clone();
            self.make(&mut next, step);
            self.explore(next);
            self.trail.pop();
        }
        if world.is_quiet() {
            world.check_ending();
        }
    }

    /// Tries each of the `events` next, until all have had their turn.
    fn permute(&mut self, world: World, events: &[usize]) {
        if !self.is_new((&world, events)) {
            return;
        }
        let depth = self.trail.len();
        for (index, &event) in events.iter().enumerate() {
            let mut next = world.clone();
            for wanted in EVENTS[event] {
                while let Some(step) = next.moves().into_iter().find(is_request) {
                    self.make(&mut next, step);
                }
                if let Some(step) = next.moves().into_iter().rfind(wanted) {
                    self.make(&mut next, step);
                }
            }
            self.permute(next, &[&events[..index], &events[index + 1..]].concat());
            self.trail.truncate(depth);
        }
        world.check_ending();
    }
}

fn is_request(step: &Move) -> bool {
    matches!(step, Move::Deliver(_, packet) if !matches!(packet, Packet::Reply(_)))
}

fn heard(step: &Move) -> Option<Heard> {
    match step {
        Move::Deliver(_, Packet::Reply(heard)) => Some(*heard),
        _ => None,
    }
}

type Fits = fn(&Move) -> bool;

/// The moves that make up each event.
const EVENTS: [&[Fits]; 8] = [
    &[|step| matches!(heard(step), Some(Heard::Acknowledgement { .. }))],
    &[|step| matches!(step, Move::Status(_))],
    &[
        |step| matches!(step, Move::Feedback(_)),
        |step| heard(step) == Some(Heard::Feedback),
    ],
    &[
        |step| matches!(step, Move::End(_, GoalStatus::Succeeded)),
        |step| matches!(heard(step), Some(Heard::Result(_))),
    ],
    &[|step| matches!(step, Move::Halt)],
    &[|step| matches!(step, Move::Resend)],
    &[|step| matches!(step, Move::Timeout)],
    &[|step| matches!(step, Move::Partition)],
];

const PLAIN: Habits = Habits {
    silent: false,
    preempts: false,
    twin: None,
};
const SILENT: Habits = Habits {
    silent: true,
    ..PLAIN
};
const PREEMPTING: Habits = Habits {
    preempts: true,
    ..PLAIN
};

/// One halt, and whatever `allow` adds.
fn budget(allow: impl FnOnce(&mut Budget)) -> Budget {
    let mut budget = Budget {
        halts: 1,
        ..Budget::default()
    };
    allow(&mut budget);
    budget
}

fn explore(habits: Habits, allow: impl FnOnce(&mut Budget)) {
    let mut search = Search::default();
    search.explore(World::new(budget(allow), habits));
    println!("{} states", search.seen.len());
    assert!(search.seen.len() > 1000, "the model is stuck");
}

#[test]
fn every_order_of_acknowledgement_status_feedback_result_halt_resend_timeout_and_server_loss() {
    let budget = budget(|b| (b.feedback, b.resends, b.timeouts, b.outages) = (1, 1, 1, 1));
    for habits in [PLAIN, SILENT, PREEMPTING] {
        let mut search = Search::default();
        search.permute(World::new(budget, habits), &[0, 1, 2, 3, 4, 5, 6, 7]);
        println!("{} states", search.seen.len());
        assert!(search.seen.len() > 1000, "the model is stuck");
    }
}

#[test]
fn every_interleaving_with_a_timeout_and_an_outage() {
    explore(PLAIN, |b| (b.timeouts, b.outages) = (1, 1));
}

#[test]
fn every_interleaving_with_feedback_and_an_outage() {
    explore(PLAIN, |b| (b.feedback, b.outages) = (1, 1));
}

#[test]
fn every_interleaving_with_a_resend_and_a_timeout() {
    explore(PREEMPTING, |b| (b.resends, b.timeouts) = (1, 1));
}

#[test]
fn every_interleaving_with_a_resend_and_an_outage() {
    explore(PREEMPTING, |b| (b.resends, b.outages) = (1, 1));
}

#[test]
fn every_interleaving_with_a_resend_to_a_server_that_runs_both_goals() {
    explore(PLAIN, |b| b.resends = 1);
}

#[test]
fn every_interleaving_with_lost_messages_and_a_refused_cancel() {
    explore(PLAIN, |b| (b.losses, b.refusals, b.timeouts) = (2, 1, 1));
}

#[test]
fn every_interleaving_without_any_status_message() {
    explore(SILENT, |b| (b.losses, b.timeouts, b.outages) = (1, 1, 1));
}

#[test]
fn every_interleaving_with_a_foreign_cancel_a_cancel_leaf_and_a_double_halt() {
    explore(PLAIN, |b| {
        (b.halts, b.foreign_cancels, b.cancel_leaves) = (2, 1, 1)
    });
}

#[test]
fn every_interleaving_with_a_pause_and_a_resend_or_a_lost_message() {
    explore(PLAIN, |b| (b.halts, b.pauses, b.resends) = (0, 1, 1));
    explore(PLAIN, |b| (b.pauses, b.losses, b.timeouts) = (1, 1, 1));
}

#[test]
fn every_interleaving_with_a_second_server_that_rejects_or_aborts_the_goal() {
    for twin in [Twin::Rejects, Twin::Aborts].map(Some) {
        explore(Habits { twin, ..PLAIN }, |b| {
            (b.timeouts, b.feedback) = (1, 1)
        });
    }
}
