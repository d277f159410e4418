//! A tracker between a model leaf and a model server, on a network that keeps no order.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{TIMEOUTS, id, number};
use crate::ros::action::goal::{
    CancelAnswer, Effect, GoalOptions, GoalStatus, GoalTracker, Heard, Presence, Verdict,
};

/// How often each disturbance may still happen.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Budget {
    pub halts: u8,
    pub resends: u8,
    pub timeouts: u8,
    pub feedback: u8,
    pub losses: u8,
    pub refusals: u8,
    pub foreign_cancels: u8,
    pub cancel_leaves: u8,
    pub pauses: u8,
    /// Partitions, and restarts with or without a gap in the graph.
    pub outages: u8,
}

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Habits {
    /// Publishes no status.
    pub silent: bool,
    /// Aborts its goal when it accepts another.
    pub preempts: bool,
    pub twin: Option<Twin>,
}

/// A second server of the same name, which runs no goal. Its answers always come first, and the
/// client takes only the first answer to a request.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Twin {
    Rejects,
    /// Accepts a goal and aborts it at once.
    Aborts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Packet {
    Goal,
    Cancel { once_accepted: bool },
    AskResult,
    Reply(Heard),
}

impl Packet {
    fn is_prompt(self) -> bool {
        matches!(self, Self::Cancel { .. } | Self::AskResult)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Move {
    Deliver(usize, Packet),
    /// The server rejects this goal or refuses this cancel.
    Decline(usize, Packet),
    Lose(usize, Packet),
    /// Delivers this status message; older ones have been overwritten.
    Status(usize),
    TwinStatus,
    End(usize, GoalStatus),
    Feedback(usize),
    ForeignCancel(usize),
    CancelLeaf,
    Pause,
    Halt,
    Resend,
    Timeout,
    Partition,
    Kill,
    Restart,
    Reconnect,
}

type Statuses = [Option<GoalStatus>; 2];

#[derive(Clone, Debug, Default, Hash)]
pub struct World {
    tracker: GoalTracker,
    budget: Budget,
    habits: Habits,
    network: BTreeSet<(usize, Packet)>,
    status_messages: Vec<Statuses>,
    /// The twin's status message, until it is delivered.
    twin_statuses: Option<Statuses>,
    link_down: bool,
    on_server: Statuses,
    result_asked: [bool; 2],
    /// How each goal really ended; unlike `on_server`, this survives a restart.
    truth: Statuses,
    sent: [bool; 2],
    forgotten: [bool; 2],
    current: usize,
    acknowledged: bool,
    /// Whether the leaf is RUNNING.
    waiting: bool,
    /// Whether anything has happened that may rightly cost the leaf its result.
    disturbed: bool,
    foreign_cancel: bool,
    tree_cancel: bool,
}

impl World {
    pub fn new(budget: Budget, habits: Habits) -> Self {
        let mut world = Self {
            budget,
            habits,
            waiting: true,
            ..Self::default()
        };
        world.tracker.see_server(Presence::Ready);
        world.tracker.set_doubled(habits.twin.is_some());
        world.tracker.submit(id(0), GoalOptions::default());
        world.carry_out();
        world
    }

    /// Everything that can happen next.
    pub fn moves(&self) -> Vec<Move> {
        let budget = self.budget;
        let mut moves = Vec::new();
        let mut offer = |possible: bool, step: Move| moves.extend(possible.then_some(step));
        for outage in [Move::Partition, Move::Kill, Move::Restart] {
            offer(budget.outages > 0 && !self.link_down, outage);
        }
        // To the tracker, a late cancel or result request looks like a prompt one with a late reply,
        // so those are dealt with first. Only the goal itself can be overtaken on its way.
        let prompt = self.network.iter().find(|(_, packet)| packet.is_prompt());
        for &(goal, packet) in &self.network {
            if prompt.is_some_and(|prompt| *prompt != (goal, packet)) {
                continue;
            }
            let is_cancel = matches!(packet, Packet::Cancel { .. });
            let refusable = is_cancel && budget.refusals > 0 && self.is_active(goal);
            offer(true, Move::Deliver(goal, packet));
            offer(
                packet == Packet::Goal || refusable,
                Move::Decline(goal, packet),
            );
            offer(budget.losses > 0, Move::Lose(goal, packet));
        }
        if prompt.is_some() {
            return moves;
        }
        for index in 0..self.status_messages.len() {
            offer(!self.link_down, Move::Status(index));
        }
        offer(
            self.twin_statuses.is_some() && !self.link_down,
            Move::TwinStatus,
        );
        for goal in 0..2 {
            let (running, active) = (self.is_running(goal), self.is_active(goal));
            offer(running, Move::End(goal, GoalStatus::Succeeded));
            offer(
                active && goal == self.current,
                Move::End(goal, GoalStatus::Aborted),
            );
            offer(running && !active, Move::End(goal, GoalStatus::Canceled));
            offer(running && budget.feedback > 0, Move::Feedback(goal));
            offer(
                active && budget.foreign_cancels > 0,
                Move::ForeignCancel(goal),
            );
        }
        offer(budget.halts > 0, Move::Halt);
        offer(
            budget.resends > 0 && self.waiting && self.acknowledged,
            Move::Resend,
        );
        offer(budget.cancel_leaves > 0, Move::CancelLeaf);
        offer(budget.pauses > 0 && self.waiting, Move::Pause);
        // The one gap: a goal that outlasts every timeout in transit and then runs without a word.
        let unseen = self.habits.silent && self.network.iter().any(|(_, p)| *p == Packet::Goal);
        offer(budget.timeouts > 0 && !unseen, Move::Timeout);
        offer(self.link_down, Move::Reconnect);
        moves
    }

    pub fn make(&mut self, step: Move) {
        match step {
            Move::Deliver(goal, packet) => self.deliver(goal, packet),
            Move::Decline(goal, packet) => {
                self.network.remove(&(goal, packet));
                if let Packet::Cancel { once_accepted } = packet {
                    self.budget.refusals -= 1;
                    self.answer_cancel(goal, CancelAnswer::Refused, once_accepted);
                } else {
                    self.reply(goal, Heard::Acknowledgement { accepted: false });
                }
            }
            Move::Lose(goal, packet) => {
                self.budget.losses -= 1;
                self.disturbed = true;
                self.network.remove(&(goal, packet));
            }
            Move::Status(index) => {
                let message = self.status_messages[index];
                self.status_messages.drain(..=index);
                self.hear_statuses(message);
            }
            Move::TwinStatus => {
                let message = self.twin_statuses.take().unwrap();
                self.hear_statuses(message);
            }
            Move::End(goal, status) => self.set_status(goal, status),
            Move::Feedback(goal) => {
                self.budget.feedback -= 1;
                self.reply(goal, Heard::Feedback);
            }
            Move::ForeignCancel(goal) => {
                self.budget.foreign_cancels -= 1;
                self.foreign_cancel = true;
                self.set_status(goal, GoalStatus::Canceling);
            }
            Move::CancelLeaf => {
                self.budget.cancel_leaves -= 1;
                self.tree_cancel = true;
                self.tracker.cancel_all();
            }
            Move::Pause => {
                self.budget.pauses -= 1;
                // A paused leaf sends nothing new until it has its verdict.
                (self.tree_cancel, self.budget.resends) = (true, 0);
                self.tracker.interrupt(id(self.current));
            }
            Move::Halt => {
                self.budget.halts -= 1;
                self.waiting = false;
                self.tracker.release(id(self.current));
            }
            Move::Resend => {
                self.budget.resends -= 1;
                self.tracker.replace(id(0), id(1), GoalOptions::default());
                (self.current, self.acknowledged) = (1, false);
            }
            Move::Timeout => {
                self.budget.timeouts -= 1;
                self.time_out();
            }
            Move::Partition | Move::Kill | Move::Restart => self.outage(step),
            Move::Reconnect => {
                self.link_down = false;
                self.tracker.see_server(Presence::Ready);
            }
        }
        self.carry_out();
        self.drop_what_cannot_matter();
    }

    fn hear_statuses(&mut self, message: Statuses) {
        let listed = || (0..2).filter_map(|goal| Some((id(goal), message[goal]?)));
        self.tracker.hear_statuses(listed());
        // As the client does, which remembers its latest goals.
        if self.habits.twin.is_some() {
            listed().for_each(|(id, status)| _ = self.tracker.follow(id, status));
        }
    }

    /// Makes states equal that differ only in their past.
    fn drop_what_cannot_matter(&mut self) {
        let is_alone = self.habits.twin.is_none();
        for goal in (0..2).filter(|&goal| self.forgotten[goal] && is_alone) {
            self.network.retain(|(other, _)| *other != goal);
            (self.on_server[goal], self.result_asked[goal]) = (None, false);
            self.status_messages.iter_mut().for_each(|m| m[goal] = None);
            self.status_messages.dedup();
        }
        if !self.waiting {
            (self.truth, self.budget.resends) = ([None; 2], 0);
            (self.acknowledged, self.disturbed) = (false, false);
            (self.foreign_cancel, self.tree_cancel) = (false, false);
        }
    }

    /// Whether nothing is on its way. Good behaviour leads from any state to such a one.
    pub fn is_quiet(&self) -> bool {
        !self.link_down && self.next_good_move().is_none()
    }

    /// Lets the network and the server behave from here on, and checks where that leads.
    pub fn check_ending(mut self) {
        self.settle();
        for goal in 0..2 {
            assert!(
                self.waiting || !self.is_running(goal),
                "goal {goal} got away"
            );
        }
        assert!(
            !self.waiting || !self.tree_cancel,
            "a stop was not carried out"
        );
        assert!(
            !self.waiting || self.is_running(self.current),
            "the leaf waits for nothing"
        );
        if self.waiting {
            self.make(Move::End(self.current, GoalStatus::Succeeded));
            self.settle();
        }
        assert!(!self.waiting, "the result was never seen");
        assert!(
            !self.is_running(0) && !self.is_running(1),
            "a replaced goal got away"
        );
        assert_eq!(
            (
                self.tracker.open(),
                self.tracker.in_flight(),
                self.tracker.is_settled()
            ),
            (0, 0, true),
            "the tracker never empties"
        );
    }

    fn settle(&mut self) {
        if self.link_down {
            self.make(Move::Reconnect);
        }
        for _ in 0..5 {
            while let Some(step) = self.next_good_move() {
                self.make(step);
            }
            if self.tracker.open() == 0 {
                return;
            }
            self.time_out();
            self.carry_out();
        }
    }

    fn next_good_move(&self) -> Option<Move> {
        let canceling = self
            .on_server
            .iter()
            .position(|s| *s == Some(GoalStatus::Canceling));
        let packet = self
            .network
            .first()
            .map(|&(goal, packet)| Move::Deliver(goal, packet));
        packet
            .or(canceling.map(|goal| Move::End(goal, GoalStatus::Canceled)))
            .or(self.status_messages.len().checked_sub(1).map(Move::Status))
            .or(self.twin_statuses.map(|_| Move::TwinStatus))
    }

    fn time_out(&mut self) {
        self.disturbed = true;
        for _ in 0..2 {
            self.tracker.elapse(Duration::from_secs(3600), &TIMEOUTS);
        }
    }

    fn outage(&mut self, kind: Move) {
        self.budget.outages -= 1;
        self.disturbed = true;
        if !matches!(kind, Move::Partition) {
            self.on_server = [None; 2];
            self.result_asked = [false; 2];
        }
        // What the old server had already sent still arrives.
        self.network
            .retain(|(_, packet)| matches!(packet, Packet::Reply(_)));
        if matches!(kind, Move::Restart) {
            self.tracker.recheck();
        } else {
            self.link_down = true;
            self.tracker.see_server(Presence::Absent);
        }
    }

    fn deliver(&mut self, goal: usize, packet: Packet) {
        self.network.remove(&(goal, packet));
        match (packet, self.on_server[goal]) {
            (Packet::Reply(heard), _) => self.tracker.hear(id(goal), heard),
            (Packet::Goal, _) => {
                if self.habits.preempts && self.is_active(1 - goal) {
                    self.set_status(1 - goal, GoalStatus::Aborted);
                }
                self.reply(goal, Heard::Acknowledgement { accepted: true });
                self.set_status(goal, GoalStatus::Active);
            }
            (Packet::Cancel { once_accepted }, None) => {
                self.answer_cancel(goal, CancelAnswer::UnknownGoal, once_accepted);
            }
            (Packet::Cancel { once_accepted }, Some(status)) => {
                self.answer_cancel(goal, CancelAnswer::Ending, once_accepted);
                if status == GoalStatus::Active {
                    self.set_status(goal, GoalStatus::Canceling);
                }
            }
            (Packet::AskResult, _) if self.is_running(goal) => self.result_asked[goal] = true,
            (Packet::AskResult, status) => {
                self.reply(goal, Heard::Result(status.unwrap_or(GoalStatus::Unknown)));
            }
        }
    }

    fn set_status(&mut self, goal: usize, status: GoalStatus) {
        self.on_server[goal] = Some(status);
        if !self.habits.silent {
            self.status_messages.push(self.on_server);
        }
        if status.is_terminal() {
            self.truth[goal] = Some(status);
            if std::mem::take(&mut self.result_asked[goal]) {
                self.reply(goal, Heard::Result(status));
            }
        }
    }

    fn answer_cancel(&mut self, goal: usize, answer: CancelAnswer, once_accepted: bool) {
        self.reply(
            goal,
            Heard::CancelReply {
                answer,
                once_accepted,
            },
        );
    }

    fn reply(&mut self, goal: usize, heard: Heard) {
        if self.habits.twin.is_none() || heard == Heard::Feedback {
            self.post(goal, Packet::Reply(heard));
        }
    }

    fn post(&mut self, goal: usize, packet: Packet) {
        if !self.link_down {
            self.network.insert((goal, packet));
            let answer = self.answer_as_twin(goal, packet);
            self.network
                .extend(answer.map(|heard| (goal, Packet::Reply(heard))));
        }
    }

    fn answer_as_twin(&mut self, goal: usize, request: Packet) -> Option<Heard> {
        let (accepted, answer, status) = match self.habits.twin? {
            Twin::Rejects => (false, CancelAnswer::UnknownGoal, GoalStatus::Unknown),
            Twin::Aborts => (true, CancelAnswer::Ending, GoalStatus::Aborted),
        };
        match request {
            Packet::Goal => {
                let listed = std::array::from_fn(|other| (other <= goal).then_some(status));
                self.twin_statuses = accepted.then_some(listed);
                Some(Heard::Acknowledgement { accepted })
            }
            Packet::Cancel { once_accepted } => Some(Heard::CancelReply {
                answer,
                once_accepted,
            }),
            Packet::AskResult => Some(Heard::Result(status)),
            Packet::Reply(_) => None,
        }
    }

    fn is_active(&self, goal: usize) -> bool {
        self.on_server[goal] == Some(GoalStatus::Active)
    }

    fn is_running(&self, goal: usize) -> bool {
        self.on_server[goal].is_some_and(|status| !status.is_terminal())
    }

    /// Carries out the tracker's effects, and checks each against what is really the case.
    fn carry_out(&mut self) {
        let mut cancelled = false;
        while let Some((goal, effect)) = self.tracker.next_effect() {
            let goal = number(goal);
            match effect {
                Effect::Send => {
                    assert!(!std::mem::replace(&mut self.sent[goal], true), "sent twice");
                    self.post(goal, Packet::Goal);
                }
                Effect::Cancel { once_accepted } => {
                    cancelled |= goal == self.current || !self.disturbed;
                    self.post(goal, Packet::Cancel { once_accepted });
                }
                Effect::AskResult => self.post(goal, Packet::AskResult),
                Effect::Accepted => {
                    assert!(self.waiting && goal == self.current, "news of an old goal");
                    self.acknowledged = true;
                }
                Effect::Finish(verdict) => {
                    assert!(
                        self.waiting && goal == self.current,
                        "verdict on an old goal"
                    );
                    assert!(self.is_fair(verdict), "{verdict:?} is not what happened");
                    self.waiting = false;
                }
                Effect::Warn(_) => {}
                Effect::Overlooked => panic!("no activity was expected"),
                Effect::Forget => {
                    let on_its_way = self.network.contains(&(goal, Packet::Goal));
                    let is_live = self.is_running(goal) || on_its_way;
                    // With a twin nothing proves an end, so only the ending of the story counts.
                    assert!(!is_live || self.habits.twin.is_some(), "forgot a live goal");
                    self.forgotten[goal] = true;
                }
            }
        }
        assert!(
            !cancelled || !self.waiting || self.tree_cancel,
            "cancelled under a waiting leaf"
        );
    }

    fn is_fair(&self, verdict: Verdict) -> bool {
        let truth = self.truth[self.current];
        match verdict {
            Verdict::Aborted if self.habits.twin == Some(Twin::Aborts) => true,
            Verdict::Rejected | Verdict::NoResult if self.habits.twin == Some(Twin::Rejects) => {
                true
            }
            Verdict::Succeeded => truth == Some(GoalStatus::Succeeded),
            Verdict::Aborted => truth == Some(GoalStatus::Aborted),
            Verdict::Canceled => self.foreign_cancel,
            Verdict::CanceledByTree => self.tree_cancel,
            Verdict::Rejected => self.on_server[self.current].is_none(),
            _ => self.disturbed,
        }
    }
}
