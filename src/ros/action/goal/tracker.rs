//! The goals of one action server: their order, their pace, and which one replaced which.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use super::event::{Event, Output};
use super::machine::{Contact, Goal, Stage};
use super::retry::{Pacer, Patience, WINDOW};
use super::{
    Effect, GoalId, GoalOptions, GoalStatus, Heard, Presence, Progress, Timeouts, Trouble, Wait,
};

/// With this many goals that will not stop, a server gets no more of them.
const MOST_STOPPING: usize = 1000;

/// How many goals that the server denied are remembered, in case they show up after all.
const MOST_DISOWNED: usize = 256;

/// Every goal meant for one server, from its submission to the proof that it is over.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct GoalTracker {
    goals: BTreeMap<GoalId, Goal>,
    /// For a leaf's current goal, the earlier ones that may still be running.
    replaced: BTreeMap<GoalId, Vec<GoalId>>,
    server: Presence,
    is_doubled: bool,
    /// Runs from a goal or a cancel until anything at all is heard.
    silence: Option<Patience>,
    held_for_own: VecDeque<GoalId>,
    held_for_all: VecDeque<GoalId>,
    queued: VecDeque<GoalId>,
    /// Those that may not be sent before their run is saved.
    withheld: BTreeSet<GoalId>,
    disowned: VecDeque<GoalId>,
    in_window: usize,
    stopping: usize,
    unanswered_cancels: usize,
    in_flight: usize,
    unsettled: usize,
    cancels: Pacer,
    results: Pacer,
    effects: VecDeque<(GoalId, Effect)>,
}

impl GoalTracker {
    /// The next thing to do. Call it until it gives `None` after anything else that takes `&mut`.
    pub(crate) fn next_effect(&mut self) -> Option<(GoalId, Effect)> {
        while self.effects.is_empty() {
            if let Some(id) = self.cancels.next() {
                self.apply(id, Event::CancelTurn);
            } else if let Some(id) = self.results.next() {
                self.apply(id, Event::ResultTurn);
            } else if self.server == Presence::Ready && self.in_window < WINDOW && !self.is_jammed()
            {
                if self.withheld.contains(self.queued.front()?) {
                    return None;
                }
                let id = self.queued.pop_front()?;
                self.apply(id, Event::SendTurn);
            } else {
                return None;
            }
        }
        self.effects.pop_front()
    }

    /// Takes a new goal, which is sent as soon as its options and the server allow.
    pub(crate) fn submit(&mut self, id: GoalId, options: GoalOptions) {
        let (stage, line) = match options.wait {
            Wait::No if self.stopping < MOST_STOPPING => (Stage::Queued, &mut self.queued),
            Wait::No | Wait::OwnCancels => (Stage::Held, &mut self.held_for_own),
            Wait::AllCancels => (Stage::Held, &mut self.held_for_all),
        };
        line.push_back(id);
        self.unsettled += 1;
        self.goals
            .insert(id, Goal::new(options, stage, self.is_doubled));
    }

    /// Keeps a goal that was just submitted from being sent, or lets it go.
    pub(crate) fn set_withheld(&mut self, id: GoalId, is_withheld: bool) {
        match is_withheld {
            true => self.withheld.insert(id),
            false => self.withheld.remove(&id),
        };
    }

    /// Takes on a leaf's goal from before a restart, to find out what has become of it.
    /// Tells whether it did.
    pub(crate) fn recover(&mut self, id: GoalId, options: GoalOptions, progress: Progress) -> bool {
        if self.goals.contains_key(&id) {
            return false;
        }
        (self.goals).insert(id, Goal::recovered(options, progress, self.is_doubled));
        self.in_flight += 1;
        self.unsettled += 1;
        if progress == Progress::Canceling {
            self.suspend(id);
        }
        if self.server == Presence::Ready {
            self.apply(id, Event::ServerReady);
        }
        true
    }

    /// Stops a recovered goal if it still runs. How it had ended before still counts.
    pub(crate) fn suspend(&mut self, id: GoalId) {
        self.apply(id, Event::Suspended);
    }

    /// The leaf of a recovered goal is ticked again, so from now on its server has to appear in time.
    pub(crate) fn rejoin(&mut self, id: GoalId) {
        self.apply(id, Event::Rejoined);
    }

    /// The server may accept this goal and never run it. It is [`Effect::Overlooked`] if it shows no
    /// feedback or result within the limit for an acknowledgement plus `wait`.
    pub(crate) fn expect_activity(&mut self, id: GoalId, wait: Duration) {
        if let Some(goal) = self.goals.get_mut(&id) {
            goal.activity_wait = Some(wait);
        }
    }

    /// Takes on a goal that no leaf waits for, and that a server shows with `status`, until it has
    /// stopped: one that a Cancel leaf hit, or a forgotten one that a second server runs.
    /// Tells whether it did.
    pub(crate) fn follow(&mut self, id: GoalId, status: GoalStatus) -> bool {
        let is_running = matches!(status, GoalStatus::Active | GoalStatus::Canceling);
        let is_new = is_running && !self.goals.contains_key(&id) && self.stopping < MOST_STOPPING;
        if is_new {
            let goal = Goal::new(GoalOptions::default(), Stage::Accepted, self.is_doubled);
            self.goals.insert(id, goal);
            self.in_flight += 1;
            self.unsettled += 1;
            self.apply(id, Event::Found(status));
        }
        is_new
    }

    /// Submits `id` in place of `old`, which is left for the server to preempt. If it outlives
    /// the leaf's interest in `id`, it is cancelled then.
    pub(crate) fn replace(&mut self, old: GoalId, id: GoalId, options: GoalOptions) {
        let mut earlier = self.replaced.remove(&old).unwrap_or_default();
        self.apply(old, Event::Replaced);
        earlier.push(old);
        earlier.retain(|id| self.goals.contains_key(id));
        self.replaced.insert(id, earlier);
        self.submit(id, options);
    }

    /// The leaf lets go of the goal and of those it replaced. Doing so twice is harmless.
    pub(crate) fn release(&mut self, id: GoalId) {
        self.apply(id, Event::Released);
    }

    /// Stops the goal and those it replaced, while its leaf goes on waiting for the verdict.
    pub(crate) fn interrupt(&mut self, id: GoalId) {
        for earlier in self.replaced.remove(&id).unwrap_or_default() {
            self.release(earlier);
        }
        self.apply(id, Event::CanceledByTree);
    }

    /// Stops every goal. A leaf that still waits hears that the tree cancelled it.
    pub(crate) fn cancel_all(&mut self) {
        self.apply_to_all(Event::CanceledByTree);
    }

    /// Lets go the held goals that have nothing left to wait for. `all_stopped` tells that no
    /// other server has a cancelled goal still running.
    pub(crate) fn clear_held(&mut self, all_stopped: bool) {
        if self.stopping > 0 {
            return;
        }
        if all_stopped {
            self.held_for_own.append(&mut self.held_for_all);
        }
        while let Some(id) = self.held_for_own.pop_front() {
            self.apply(id, Event::Cleared);
            self.queued.push_back(id);
        }
    }

    pub(crate) fn send_failed(&mut self, id: GoalId) {
        self.apply(id, Event::SendFailed);
    }

    /// Takes news of a goal. News of other clients' goals, or of forgotten ones, is ignored.
    pub(crate) fn hear(&mut self, id: GoalId, heard: Heard) {
        self.silence = None;
        match heard {
            Heard::CancelReply { .. } => {
                self.cancels.answered();
                for goal in self.goals.values_mut() {
                    // Only hurries a countdown, so there is nothing to count.
                    goal.handle(Event::CancelsFlow, &mut Vec::new());
                }
            }
            Heard::Result(_) => self.results.answered(),
            _ => {}
        }
        self.apply(id, Event::Heard(heard));
    }

    /// Takes a status message, which lists every goal that the server knows.
    pub(crate) fn hear_statuses(&mut self, list: impl IntoIterator<Item = (GoalId, GoalStatus)>) {
        self.silence = None;
        let mut listed = BTreeSet::new();
        for (id, status) in list {
            if self.goals.contains_key(&id) {
                listed.insert(id);
                self.hear(id, Heard::Status(status));
            }
        }
        for (id, goal) in &mut self.goals {
            if !listed.contains(id) {
                // Only hurries a countdown, so there is nothing to count.
                goal.handle(Event::Unlisted, &mut Vec::new());
            }
        }
    }

    pub(crate) fn see_server(&mut self, presence: Presence) {
        if std::mem::replace(&mut self.server, presence) != presence {
            self.silence = None;
            match presence {
                Presence::Absent => self.apply_to_all(Event::ServerLost),
                Presence::Partial => {}
                Presence::Ready => self.apply_to_all(Event::ServerReady),
            }
        }
    }

    /// Says whether more than one server has this name.
    pub(crate) fn set_doubled(&mut self, is_doubled: bool) {
        if std::mem::replace(&mut self.is_doubled, is_doubled) != is_doubled {
            self.silence = None;
            self.apply_to_all(Event::Doubled(is_doubled));
        }
    }

    /// Asks about every goal again at the next step, as when the server may have been replaced.
    pub(crate) fn recheck(&mut self) {
        self.apply_to_all(Event::ServerChanged);
    }

    /// Lets steady time pass.
    pub(crate) fn elapse(&mut self, step: Duration, defaults: &Timeouts) {
        if let Some(silence) = &mut self.silence {
            silence.elapse(step, defaults.goal_ack);
        }
        self.cancels.elapse(step);
        self.results.elapse(step);
        self.apply_to_all(Event::Elapsed {
            step,
            defaults,
            server: self.server,
            is_jammed: self.is_jammed(),
        });
        // Goals that ended unsent would otherwise pile up in front of an absent server.
        for line in [
            &mut self.held_for_own,
            &mut self.held_for_all,
            &mut self.queued,
        ] {
            line.retain(|id| self.goals.contains_key(id));
        }
    }

    pub(crate) fn server(&self) -> Presence {
        self.server
    }

    /// Whether the server is gone, or has said nothing at all for as long as an acknowledgement may
    /// take, although it was sent a goal or a cancel.
    pub(crate) fn is_server_silent(&self) -> bool {
        self.server == Presence::Absent || self.silence.is_some_and(Patience::has_run_out)
    }

    /// Whether a leaf waits for the goal's verdict.
    pub(crate) fn is_awaited(&self, id: GoalId) -> bool {
        self.goals.get(&id).is_some_and(|goal| goal.awaited)
    }

    /// Whether the goal has yet to be sent, or may be running.
    pub(crate) fn may_run(&self, id: GoalId) -> bool {
        let is_unsent = |goal: &Goal| matches!(goal.stage, Stage::Held | Stage::Queued);
        (self.goals.get(&id)).is_some_and(|goal| is_unsent(goal) || goal.is_in_flight())
    }

    /// How many goals are followed. At zero, the passing of time changes nothing.
    pub(crate) fn open(&self) -> usize {
        self.goals.len() - self.disowned.len()
    }

    /// How many goals were told to stop and may still be running on a server within reach.
    pub(crate) fn stopping(&self) -> usize {
        self.stopping
    }

    /// How many goals were sent and are not known to have ended.
    pub(crate) fn in_flight(&self) -> usize {
        self.in_flight
    }

    /// Whether there is no goal whose end is worth waiting for.
    pub(crate) fn is_settled(&self) -> bool {
        self.unsettled == 0
    }

    /// The goals that should have stopped and may not have.
    pub(crate) fn troubles(&self) -> impl Iterator<Item = (GoalId, Trouble)> {
        self.goals
            .iter()
            .filter(|(_, goal)| goal.contact != Contact::Disowned)
            .filter_map(|(id, goal)| Some((*id, goal.stopping?.trouble()?)))
    }

    /// On a bad link, goals would otherwise start faster than they can be stopped.
    fn is_jammed(&self) -> bool {
        self.unanswered_cancels >= WINDOW
    }

    fn apply_to_all(&mut self, event: Event) {
        for id in self.goals.keys().copied().collect::<Vec<_>>() {
            self.apply(id, event);
        }
    }

    /// The one place where a goal changes, so that the counts and lines stay true.
    fn apply(&mut self, id: GoalId, event: Event) {
        let Some(goal) = self.goals.get_mut(&id) else {
            return;
        };
        let before = goal.clone();
        let mut outputs = Vec::new();
        goal.handle(event, &mut outputs);
        let after = goal.clone();

        self.in_window += usize::from(after.fills_window());
        self.in_window -= usize::from(before.fills_window());
        self.stopping += usize::from(after.is_stopping());
        self.stopping -= usize::from(before.is_stopping());
        self.unanswered_cancels += usize::from(after.awaits_cancel_reply());
        self.unanswered_cancels -= usize::from(before.awaits_cancel_reply());
        self.in_flight += usize::from(after.is_in_flight());
        self.in_flight -= usize::from(before.is_in_flight());
        self.unsettled += usize::from(after.is_unsettled());
        self.unsettled -= usize::from(before.is_unsettled());
        for output in outputs {
            self.record(id, output, event);
        }
        if after.stage == Stage::Closed {
            self.forget(id);
        }
        let is_disowned = after.contact == Contact::Disowned && after.stage != Stage::Closed;
        if is_disowned != (before.contact == Contact::Disowned) {
            self.note_disowned(id, is_disowned);
        }
        if before.awaited && !after.awaited {
            for earlier in self.replaced.remove(&id).unwrap_or_default() {
                self.release(earlier);
            }
        }
    }

    fn record(&mut self, id: GoalId, output: Output, cause: Event) {
        match output {
            Output::WantsCancelTurn => self.cancels.push(id, false),
            Output::WantsResultTurn { is_urgent } => self.results.push(id, is_urgent),
            Output::Effect(effect) => {
                match cause {
                    Event::CancelTurn => self.cancels.sent(),
                    Event::ResultTurn => self.results.sent(),
                    _ => {}
                }
                if matches!(effect, Effect::Send | Effect::Cancel { .. }) {
                    self.silence.get_or_insert(Patience::FRESH);
                }
                self.effects.push_back((id, effect));
            }
        }
    }

    fn note_disowned(&mut self, id: GoalId, is_disowned: bool) {
        if !is_disowned {
            self.disowned.retain(|other| *other != id);
            return;
        }
        self.disowned.push_back(id);
        if self.disowned.len() > MOST_DISOWNED
            && let Some(oldest) = self.disowned.pop_front()
        {
            self.forget(oldest);
        }
    }

    fn forget(&mut self, id: GoalId) {
        self.goals.remove(&id);
        self.withheld.remove(&id);
        self.effects.push_back((id, Effect::Forget));
    }
}
