//! The run of an action leaf: it hands a goal to the ledger, and reads what comes back.

use super::line::Line;
use super::mapping::{Mapping, Setting};
use crate::engine::{Behavior, Cx, Node, State, Status, Stop, Tick};
use crate::ros::goal::{Terms, Verdict, Wait};
use crate::ros::ledger::{Client, Ticket};
use crate::ros::{ActionType, Ros, RosError};
use crate::value::Value;

pub(super) fn leaf(
    ros: &Ros,
    action: &'static ActionType,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    let line = Line::new(ros, action, mapping)?;
    Ok(Box::new(ActionLeaf { line, run: None }))
}

struct ActionLeaf {
    line: Line,
    run: Option<Run>,
}

/// Dropping it cancels the goal.
struct Run {
    ticket: Ticket,
    terms: Terms,
    /// Whether changed inputs make a new goal.
    resends: bool,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The ledger has the goal, and may still be waiting for a server.
    Requested,
    Accepted,
    /// A pause has cancelled the goal.
    Interrupted,
}

impl ActionLeaf {
    fn start(&mut self, cx: &mut Cx) -> Tick {
        let (client, terms) = self.line.start(cx)?;
        let resends = self.line.mapping.flag(Setting::Resend, cx)?;
        self.line.mapping.update_message(cx)?;
        self.send(&client, terms, resends, None, cx)
    }

    fn send(
        &mut self,
        client: &Client,
        terms: Terms,
        resends: bool,
        in_place_of: Option<Ticket>,
        cx: &mut Cx,
    ) -> Tick {
        let goal = self.line.mapping.message().clone();
        let ticket = client.send(goal, terms, in_place_of, cx.waker());
        cx.report_goal(ticket.id(), "requested", None);
        self.run = Some(Run {
            ticket,
            terms,
            resends,
            phase: Phase::Requested,
        });
        Ok(Status::Running)
    }

    /// `run` is out of `self` meanwhile, so that an error or a panic drops it.
    fn follow(&mut self, mut run: Run, cx: &mut Cx) -> Tick {
        let (id, news) = (run.ticket.id(), run.ticket.collect());
        if news.is_accepted && run.phase == Phase::Requested {
            run.phase = Phase::Accepted;
            cx.report_goal(id, "accepted", None);
        }
        if let Some(verdict) = news.verdict {
            if let Some(feedback) = news.feedback {
                self.show(&run, &feedback, cx)?;
            }
            return self.conclude(&run, verdict, news.result.as_ref(), cx);
        }
        if run.phase == Phase::Accepted && self.inputs_changed(&run, cx)? {
            cx.report_goal(id, "replaced", None);
            let client = run.ticket.client().clone();
            return self.send(&client, run.terms, run.resends, Some(run.ticket), cx);
        }
        if let Some(feedback) = news.feedback {
            self.show(&run, &feedback, cx)?;
        }
        self.run = Some(run);
        Ok(Status::Running)
    }

    fn show(&mut self, run: &Run, feedback: &Value, cx: &mut Cx) -> Result<(), Stop> {
        if run.phase == Phase::Interrupted {
            return Ok(());
        }
        cx.report_goal(run.ticket.id(), "executing", Some(feedback));
        self.line.mapping.feedback(feedback, cx)
    }

    fn conclude(
        &mut self,
        run: &Run,
        verdict: Verdict,
        result: Option<&Value>,
        cx: &mut Cx,
    ) -> Tick {
        cx.report_goal(run.ticket.id(), verdict.name(), None);
        let (client, mut terms) = (run.ticket.client(), run.terms);
        let goes_again = match verdict {
            // A success counts only for the inputs that the goal was made from.
            Verdict::Succeeded => self.inputs_changed(run, cx)?,
            _ if run.phase == Phase::Interrupted => {
                // The verdict may be a timeout, with the goal still being cancelled.
                terms.wait = terms.wait.max(Wait::OwnCancels);
                self.inputs_changed(run, cx)?;
                true
            }
            _ => false,
        };
        match goes_again {
            true => self.send(client, terms, run.resends, None, cx),
            false => self.line.finish(client, terms, verdict, result, cx),
        }
    }

    fn inputs_changed(&mut self, run: &Run, cx: &mut Cx) -> Result<bool, Stop> {
        Ok(run.resends && self.line.mapping.update_message(cx)?)
    }
}

impl Behavior for ActionLeaf {
    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        match (self.run.take(), was) {
            (Some(run), _) => self.follow(run, cx),
            (None, State::Success) => Ok(Status::Success),
            (None, State::Failure) => Ok(Status::Failure),
            (None, _) => self.start(cx),
        }
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        if let Some(run) = self.run.take() {
            cx.report_goal(run.ticket.id(), "canceling", None);
        }
        self.line.mapping.halt(cx)
    }

    /// The leaf keeps its ticket: a goal that succeeds before the cancel reaches it is not repeated.
    fn pause(&mut self, cx: &mut Cx) {
        if let Some(run) = &mut self.run
            && run.ticket.interrupt()
        {
            run.phase = Phase::Interrupted;
            cx.report_goal(run.ticket.id(), "canceling", None);
        }
    }
}
