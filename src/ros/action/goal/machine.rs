//! The state machine of one goal.
//!
//! A goal closes only on proof that it is over: it was never sent, it was rejected, or the server
//! named a terminal status. Until then, a goal that no leaf waits for is being cancelled.
//!
//! Two servers of one name both get the goal, and nothing tells their answers apart. Then there is
//! no such proof, and the goal is cancelled even after it has ended.

use std::time::Duration;

use super::event::{Event, Output};
use super::recovery::{Progress, Recovery};
use super::retry::{FIRST_RETRY, Patience, Retry};
use super::stopping::Stopping;
use super::{
    CancelAnswer, Effect, GoalOptions, GoalStatus, Heard, Presence, Timeouts, Trouble, Verdict,
};

/// A result request is repeated, ever more rarely, in case it was lost or the server replaced.
/// Each one stays pending on a healthy server, hence the long pauses.
const FIRST_RESULT_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_RESULT_PAUSE: Duration = Duration::from_secs(120);

/// How long a leaf waits for the result of a goal whose status says that it is over.
const RESULT_PATIENCE: Duration = Duration::from_secs(10);

/// How long an ended goal is cancelled in case another server has it: time for three requests.
const DOUBT: Duration = Duration::from_millis(650);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    /// Not sent: waits for earlier cancels to end.
    Held,
    /// Not sent: waits for the server.
    Queued,
    /// Sent, with no word from the server yet.
    Sent,
    Accepted,
    /// Over on the server; the leaf waits for the result.
    Ended,
    /// Over on one server; another of the same name may still run it.
    Doubted,
    Closed,
}

/// Whether the server of a sent goal can be asked about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Contact {
    Present,
    /// The goal is from before a restart, and its server has yet to be discovered.
    Unfound,
    /// The server left the graph. It may be alive behind a partition, still running the goal.
    Lost,
    /// The server denies knowing the goal. Nothing more is sent unless the goal shows up after all.
    Disowned,
}

type Out<'a> = &'a mut Vec<Output>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Goal {
    pub options: GoalOptions,
    pub stage: Stage,
    pub contact: Contact,
    /// Whether a leaf waits for the verdict.
    pub awaited: bool,
    pub stopping: Option<Stopping>,
    /// If the server may overlook the goal: how much longer than for the acknowledgement its first
    /// feedback or its result is waited for.
    pub activity_wait: Option<Duration>,
    /// The limit on the current stage.
    patience: Patience,
    result: Retry,
    /// Whether a status message has named the goal.
    listed: bool,
    /// Whether there are signs that the server is not the one that accepted the goal.
    suspect_restart: bool,
    is_doubled: bool,
    /// Whether one of several servers has shown the goal as running, so that a denial is another's.
    is_contested: bool,
    recovery: Option<Recovery>,
}

impl Goal {
    pub(super) fn new(options: GoalOptions, stage: Stage, is_doubled: bool) -> Self {
        Self {
            options,
            stage,
            contact: Contact::Present,
            awaited: true,
            stopping: None,
            activity_wait: None,
            patience: Patience::FRESH,
            result: Retry::after(FIRST_RESULT_PAUSE),
            listed: false,
            suspect_restart: false,
            is_doubled,
            is_contested: false,
            recovery: None,
        }
    }

    /// A goal from before a restart. It is taken to run until its server says otherwise.
    pub(super) fn recovered(options: GoalOptions, progress: Progress, is_doubled: bool) -> Self {
        Self {
            contact: Contact::Unfound,
            recovery: Some(Recovery::new(progress)),
            ..Self::new(options, Stage::Accepted, is_doubled)
        }
    }

    /// Whether the server may be running the goal.
    fn is_out(&self) -> bool {
        matches!(self.stage, Stage::Sent | Stage::Accepted | Stage::Doubted)
    }

    /// Whether the goal was told to stop, and its end can be waited for.
    pub(super) fn is_stopping(&self) -> bool {
        self.is_out() && self.stopping.is_some() && self.contact == Contact::Present
    }

    pub(super) fn awaits_cancel_reply(&self) -> bool {
        self.is_stopping() && !self.stopping.is_some_and(|stopping| stopping.is_answered())
    }

    pub(super) fn is_in_flight(&self) -> bool {
        self.is_out() && self.contact != Contact::Disowned
    }

    /// Whether the goal's end is worth waiting for. A lost server gets one cancel timeout to return.
    pub(super) fn is_unsettled(&self) -> bool {
        self.stage != Stage::Closed
            && match self.contact {
                Contact::Present => true,
                Contact::Lost | Contact::Unfound => {
                    !self.stopping.is_some_and(|stopping| stopping.is_overdue())
                }
                Contact::Disowned => false,
            }
    }

    /// Whether a request for the goal is presumably in the server's queue. Counting results that
    /// are due keeps new goals from pushing the requests for them off that queue.
    pub(super) fn fills_window(&self) -> bool {
        matches!(self.stage, Stage::Sent | Stage::Ended)
            && self.contact == Contact::Present
            && matches!(self.patience, Patience::Waited(_))
    }

    pub(super) fn handle(&mut self, event: Event, out: Out) {
        if self.recovery.is_some() && self.recover(event, out) {
            return;
        }
        match event {
            Event::Heard(heard) if self.is_out() || self.stage == Stage::Ended => {
                self.hear(heard, out);
            }
            Event::Elapsed {
                step,
                defaults,
                server,
                is_jammed,
            } => self.elapse(step, &self.options.over(defaults), server, is_jammed, out),
            Event::Cleared if self.stage == Stage::Held => self.enter(Stage::Queued),
            Event::SendTurn if self.stage == Stage::Queued => {
                self.enter(Stage::Sent);
                out.push(Output::Effect(Effect::Send));
            }
            Event::SendFailed if self.stage == Stage::Sent => {
                self.finish(Verdict::Unsendable, out);
                self.stage = Stage::Closed;
            }
            Event::CancelTurn if self.is_stopping() => self.repeat_cancel(out),
            Event::ResultTurn if self.contact == Contact::Present => self.repeat_question(out),
            Event::Released => {
                self.awaited = false;
                self.stop(out);
            }
            Event::Replaced => {
                self.awaited = false;
                if !self.is_out() {
                    self.retire(out);
                }
            }
            Event::CanceledByTree if self.is_out() => self.stop(out),
            Event::CanceledByTree if self.stage != Stage::Ended => {
                self.close(Verdict::CanceledByTree, out);
            }
            Event::ServerLost => self.lose_server(out),
            Event::ServerReady if self.contact == Contact::Lost => self.resume_stopping(out),
            Event::ServerChanged => self.suspect_restart(),
            Event::Doubled(is_doubled) => {
                self.is_doubled = is_doubled;
                self.is_contested &= is_doubled;
            }
            Event::Found(status) => {
                self.awaited = false;
                self.hear_status(status, out);
                self.stop(out);
                // Its end may have been announced already.
                self.result.hurry();
            }
            // A lossy link delivers in bursts that overflow the server's queue. The best moment to
            // ask again is right after one, and a goal that always asked before one would starve.
            Event::CancelsFlow => self
                .stopping
                .iter_mut()
                .for_each(Stopping::hurry_if_unheard),
            // Status messages come in order, so only a goal that was listed before is missed.
            Event::Unlisted if self.listed => {
                self.listed = false;
                self.result.hurry();
            }
            _ => {}
        }
    }

    /// Handles what differs for a goal from before a restart, and tells whether that is all.
    fn recover(&mut self, event: Event, out: Out) -> bool {
        use GoalStatus::*;
        let Some(recovery) = &mut self.recovery else {
            return false;
        };
        let is_found = self.contact != Contact::Unfound;
        let interrupted = recovery.unless_called_off(Verdict::Interrupted);
        match event {
            Event::Suspended if self.stage == Stage::Accepted => self.stop(out),
            Event::Rejoined => recovery.is_ticked = true,
            Event::CanceledByTree => {
                recovery.is_called_off = true;
                return false;
            }
            // Until all of the server is there, what is asked of it may be lost.
            Event::Heard(Heard::Status(status)) if !is_found => recovery.status = Some(status),
            Event::Heard(_) if !is_found => {}
            Event::ServerReady if !is_found => self.look_up(out),
            _ if !self.awaited => return false,
            Event::Heard(Heard::Status(Canceled) | Heard::Result(Canceled)) => {
                self.close(interrupted, out);
            }
            Event::Heard(Heard::Result(Aborted)) if recovery.is_canceling => {
                self.close(interrupted, out);
            }
            // It may yet succeed, and must not be done again then.
            Event::Heard(Heard::Status(Canceling)) => {
                recovery.is_canceling = true;
                (self.stopping.get_or_insert_with(Stopping::new)).hear(CancelAnswer::Ending);
            }
            Event::Heard(Heard::Status(Active) | Heard::Feedback) if !recovery.is_accepted => {
                recovery.is_accepted = true;
                out.push(Output::Effect(Effect::Accepted));
                return false;
            }
            Event::Heard(Heard::Result(Unknown)) if self.stage == Stage::Accepted => {
                if !recovery.believes_denial {
                    self.result = Retry::after(FIRST_RETRY);
                    return true;
                }
                let verdict = recovery.unless_called_off(Verdict::Forgotten);
                self.finish(verdict, out);
                return false;
            }
            Event::Elapsed { step, defaults, .. } if is_found => {
                let is_over = recovery.elapse(step, &self.options.over(defaults));
                if is_over && recovery.is_ticked && self.stopping.is_none() {
                    out.extend((!recovery.is_accepted).then_some(Output::Effect(Effect::Accepted)));
                    self.recovery = None;
                }
                return false;
            }
            _ => return false,
        }
        true
    }

    /// A request for the result tells all: it is answered at once unless the goal still runs.
    fn look_up(&mut self, out: Out) {
        self.contact = Contact::Present;
        self.enter(Stage::Accepted);
        self.result = Retry::after(FIRST_RETRY);
        out.push(Output::Effect(Effect::AskResult));
        if self.stopping.take().is_some() {
            self.stop(out);
        }
        if let Some(status) = self.recovery.and_then(|recovery| recovery.status) {
            self.handle(Event::Heard(Heard::Status(status)), out);
        }
    }

    fn hear(&mut self, heard: Heard, out: Out) {
        match heard {
            Heard::Acknowledgement { accepted: false } if self.stage == Stage::Sent => {
                self.close(Verdict::Rejected, out);
            }
            Heard::Acknowledgement { accepted: false } | Heard::Status(GoalStatus::Unknown) => {}
            Heard::Acknowledgement { accepted: true } => self.adopt(out),
            Heard::Feedback if self.stage == Stage::Doubted => self.enter(Stage::Doubted),
            Heard::Feedback => {
                self.activity_wait = None;
                self.adopt(out);
            }
            Heard::Status(status) => self.hear_status(status, out),
            Heard::Result(status) => self.hear_result(status, out),
            Heard::CancelReply {
                answer,
                once_accepted,
            } => self.hear_cancel_reply(answer, once_accepted, out),
        }
    }

    /// Takes any sign of the goal as its acceptance, since the acknowledgement may be lost.
    fn adopt(&mut self, out: Out) {
        if self.stage == Stage::Sent {
            self.enter(Stage::Accepted);
            self.contact = Contact::Present;
            if self.awaited {
                out.push(Output::Effect(Effect::Accepted));
            }
            // Goals and cancels travel apart, so an earlier cancel may have come before the goal.
            if let Some(stopping) = &mut self.stopping {
                stopping.start_over();
                self.cancel(out);
            }
            // At once, because some servers let a result expire as soon as the goal ends.
            out.push(Output::Effect(Effect::AskResult));
        } else if self.contact == Contact::Disowned {
            self.resume_stopping(out);
        }
    }

    fn hear_status(&mut self, status: GoalStatus, out: Out) {
        self.listed = true;
        if status.is_terminal() && !self.awaited {
            return self.retire(out);
        }
        self.is_contested |= self.is_doubled;
        if self.stage == Stage::Doubted {
            self.enter(Stage::Accepted);
            self.resume_stopping(out);
        }
        self.adopt(out);
        if self.stage != Stage::Accepted {
            return;
        }
        if status.is_terminal() {
            self.enter(Stage::Ended);
            self.result = Retry::after(FIRST_RETRY);
        } else if status == GoalStatus::Canceling {
            if self.stopping.is_none() {
                self.finish(Verdict::Canceled, out);
            }
            let stopping = self.stopping.get_or_insert_with(Stopping::new);
            stopping.hear(CancelAnswer::Ending);
        }
    }

    fn hear_result(&mut self, status: GoalStatus, out: Out) {
        let verdict = match status {
            GoalStatus::Succeeded => Verdict::Succeeded,
            GoalStatus::Aborted => Verdict::Aborted,
            // While a leaf waits, only a pause or a Cancel leaf can have asked for a stop.
            GoalStatus::Canceled if self.stopping.is_some() => Verdict::CanceledByTree,
            GoalStatus::Canceled => Verdict::Canceled,
            _ if self.stage == Stage::Ended => Verdict::NoResult,
            _ => {
                // This may be another server's answer, so it is no proof that the goal is over.
                let lost = self.suspect_restart;
                self.finish(
                    if lost {
                        Verdict::ServerLost
                    } else {
                        Verdict::NoResult
                    },
                    out,
                );
                match &mut self.stopping {
                    Some(stopping) if stopping.is_agreed() => stopping.start_over(),
                    _ => self.stop(out),
                }
                return;
            }
        };
        self.close(verdict, out);
    }

    fn hear_cancel_reply(&mut self, answer: CancelAnswer, once_accepted: bool, out: Out) {
        if answer == CancelAnswer::Ending {
            self.adopt(out);
        } else if self.stage == Stage::Accepted && !once_accepted {
            return;
        }
        if let Some(stopping) = &mut self.stopping {
            stopping.hear(answer);
        }
        self.disown_if_denied();
    }

    /// A goal that was never acknowledged may still be on its way, so it gets the whole timeout.
    fn disown_if_denied(&mut self) {
        let denied = self.stopping.is_some_and(|stopping| match self.stage {
            Stage::Sent => stopping.is_denied() && stopping.is_overdue(),
            Stage::Accepted => stopping.is_denied() && !self.is_contested,
            _ => false,
        });
        if denied && self.is_stopping() && !self.awaited {
            self.contact = Contact::Disowned;
        }
    }

    fn elapse(
        &mut self,
        step: Duration,
        limits: &Timeouts,
        server: Presence,
        is_jammed: bool,
        out: Out,
    ) {
        if server == Presence::Absent {
            // A message that was still in a queue may have made the server seem present.
            self.lose_server(out);
        }
        let limit = match self.stage {
            Stage::Held => Some((limits.cancel, Verdict::Blocked)),
            Stage::Queued if server != Presence::Ready => {
                Some((limits.server_wait, Verdict::NoServer))
            }
            Stage::Queued if is_jammed => Some((limits.cancel, Verdict::Blocked)),
            Stage::Sent => Some((limits.goal_ack, Verdict::Unacknowledged)),
            Stage::Accepted if self.contact == Contact::Unfound && self.awaited => {
                let is_ticked = self.recovery.is_some_and(|recovery| recovery.is_ticked);
                is_ticked.then_some((limits.server_wait, Verdict::NoServer))
            }
            Stage::Ended => Some((RESULT_PATIENCE, Verdict::NoResult)),
            _ => None,
        };
        self.elapse_requests(step, limits, out);
        if let Some((limit, verdict)) = limit
            && self.patience.elapse(step, limit)
        {
            self.finish(verdict, out);
            self.stop(out);
        } else if self.stage == Stage::Doubted && self.contact == Contact::Present {
            if self.patience.elapse(step, DOUBT) {
                self.stage = Stage::Closed;
            }
        } else if let (Stage::Accepted, Some(wait)) = (self.stage, self.activity_wait)
            && self.awaited
            && self.stopping.is_none()
            && (self.patience).elapse(step, limits.goal_ack.saturating_add(wait))
        {
            self.activity_wait = None;
            out.push(Output::Effect(Effect::Overlooked));
        }
    }

    fn elapse_requests(&mut self, step: Duration, limits: &Timeouts, out: Out) {
        if let Some(stopping) = &mut self.stopping {
            stopping.age(step, limits.cancel);
        }
        self.disown_if_denied();
        if self.contact != Contact::Present {
            return;
        }
        if self.is_out()
            && let Some(stopping) = &mut self.stopping
        {
            let due = stopping.retry.elapse(step);
            if due || stopping.is_overdue() {
                warn(stopping.review(), out);
            }
            if due && stopping.is_agreed() && !self.is_doubled {
                stopping.take_turn();
            } else if due {
                out.push(Output::WantsCancelTurn);
            }
        }
        if matches!(self.stage, Stage::Accepted | Stage::Ended) && self.result.elapse(step) {
            // The first request went unanswered, so whoever denies this one did not get that one.
            self.suspect_restart = true;
            let is_urgent = self.stage == Stage::Ended;
            out.push(Output::WantsResultTurn { is_urgent });
        }
    }

    fn suspect_restart(&mut self) {
        if matches!(self.stage, Stage::Accepted | Stage::Ended) {
            self.suspect_restart = true;
            self.result.hurry();
        }
        if let Some(stopping) = &mut self.stopping {
            stopping.retry.hurry();
        }
    }

    fn lose_server(&mut self, out: Out) {
        if self.stage == Stage::Ended {
            self.close(Verdict::ServerLost, out);
        }
        if self.is_out() && self.contact == Contact::Present {
            self.finish(Verdict::ServerLost, out);
            // It costs nothing to try: the link may be down in one direction only.
            self.stop(out);
            self.contact = Contact::Lost;
            let trouble = self
                .stopping
                .as_mut()
                .and_then(|s| s.report(Trouble::ServerLost));
            warn(trouble, out);
        }
    }

    fn resume_stopping(&mut self, out: Out) {
        self.contact = Contact::Present;
        self.result = Retry::after(FIRST_RETRY);
        self.stopping.get_or_insert_with(Stopping::new).start_over();
        self.cancel(out);
    }

    /// Makes sure that the goal will not run on.
    fn stop(&mut self, out: Out) {
        if !self.is_out() {
            self.retire(out);
        } else if self.stopping.is_none() {
            self.stopping = Some(Stopping::new());
            self.result = Retry::after(FIRST_RESULT_PAUSE / 2);
            self.cancel(out);
        }
    }

    fn repeat_cancel(&mut self, out: Out) {
        if self.stopping.as_mut().is_some_and(Stopping::take_turn) {
            self.cancel(out);
        }
    }

    fn repeat_question(&mut self, out: Out) {
        if self.result.take_turn(LONGEST_RESULT_PAUSE) {
            out.push(Output::Effect(Effect::AskResult));
        }
    }

    fn cancel(&self, out: Out) {
        let once_accepted = self.stage == Stage::Accepted;
        out.push(Output::Effect(Effect::Cancel { once_accepted }));
    }

    fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        self.patience = Patience::FRESH;
    }

    fn finish(&mut self, verdict: Verdict, out: Out) {
        if std::mem::take(&mut self.awaited) {
            out.push(Output::Effect(Effect::Finish(verdict)));
        }
    }

    fn close(&mut self, verdict: Verdict, out: Out) {
        self.finish(verdict, out);
        self.retire(out);
    }

    /// The goal was never sent, or a server says that it is over.
    fn retire(&mut self, out: Out) {
        match self.stage {
            Stage::Doubted if self.is_doubled => {}
            Stage::Sent | Stage::Accepted | Stage::Ended if self.is_doubled => {
                self.enter(Stage::Doubted);
                (self.contact, self.stopping) = (Contact::Present, Some(Stopping::new()));
                self.cancel(out);
            }
            _ => self.stage = Stage::Closed,
        }
    }
}

fn warn(trouble: Option<Trouble>, out: Out) {
    out.extend(trouble.map(|trouble| Output::Effect(Effect::Warn(trouble))));
}
