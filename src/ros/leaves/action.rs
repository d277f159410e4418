//! The run of an action leaf: it hands a goal to its client, and reads what comes back.

use serde::{Deserialize, Serialize};

use super::action_target::ActionTarget;
use super::mapping::{Mapping, Setting};
use crate::engine::{
    Behavior, Cx, GoalState, Node, Saveable, State, StateVisitor, Status, Stop, Tick,
};
use crate::ros::action::goal::{GoalOptions, Verdict, Wait};
use crate::ros::action::sender::{GoalSender, SentGoal};
use crate::ros::{GoalId, RosError};
use crate::value::Value;

pub(crate) fn leaf<C: GoalSender>(
    connect: impl Fn(&str) -> Result<C, RosError> + Send + 'static,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    let target = ActionTarget::new(connect, mapping)?;
    Ok(Box::new(ActionLeaf { target, run: None }))
}

struct ActionLeaf<C: GoalSender> {
    target: ActionTarget<C>,
    run: Option<Run<C>>,
}

/// Dropping it cancels the goal.
struct Run<C: GoalSender> {
    client: C,
    handle: C::Goal,
    options: GoalOptions,
    /// Whether changed inputs make a new goal.
    resends: bool,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    /// The client has the goal, and may still be waiting for a server.
    Requested,
    Accepted,
    /// A pause has cancelled the goal.
    Interrupted,
}

impl<C: GoalSender> ActionLeaf<C> {
    fn start(&mut self, cx: &mut Cx) -> Tick {
        let (client, options) = self.target.start(cx)?;
        let resends = self.target.mapping.flag(Setting::Resend, cx)?;
        self.target.mapping.update_message(cx)?;
        self.send(&client, options, resends, None, cx)
    }

    fn send(
        &mut self,
        client: &C,
        options: GoalOptions,
        resends: bool,
        in_place_of: Option<C::Goal>,
        cx: &mut Cx,
    ) -> Tick {
        let goal = self.target.mapping.message();
        let handle = client.send(goal.clone(), options, in_place_of, cx.waker());
        cx.user().into_iter().for_each(|user| handle.hold(user));
        cx.report_goal(handle.id(), GoalState::Requested, Some(goal));
        self.run = Some(Run {
            client: client.clone(),
            handle,
            options,
            resends,
            phase: Phase::Requested,
        });
        Ok(Status::Running)
    }

    /// `run` is out of `self` meanwhile, so that an error or a panic drops it.
    fn follow(&mut self, mut run: Run<C>, cx: &mut Cx) -> Tick {
        let (id, news) = (run.handle.id(), run.handle.collect());
        if news.is_accepted && run.phase == Phase::Requested {
            run.phase = Phase::Accepted;
            cx.report_goal(id, GoalState::Accepted, None);
        }
        if let Some(verdict) = news.verdict {
            if let Some(feedback) = news.feedback {
                self.show(&run, &feedback, cx)?;
            }
            return self.conclude(&run, verdict, news.result.as_ref(), cx);
        }
        if run.phase == Phase::Accepted && (self.inputs_changed(&run, cx)? || news.is_overlooked) {
            cx.report_goal(id, GoalState::Replaced, None);
            cx.follow_goal(id, || run.handle.end());
            return self.send(&run.client, run.options, run.resends, Some(run.handle), cx);
        }
        if let Some(feedback) = news.feedback {
            self.show(&run, &feedback, cx)?;
        }
        self.run = Some(run);
        Ok(Status::Running)
    }

    fn show(&mut self, run: &Run<C>, feedback: &Value, cx: &mut Cx) -> Result<(), Stop> {
        if run.phase == Phase::Interrupted {
            return Ok(());
        }
        cx.report_goal(run.handle.id(), GoalState::Executing, Some(feedback));
        self.target.mapping.feedback(feedback, cx)
    }

    fn conclude(
        &mut self,
        run: &Run<C>,
        verdict: Verdict,
        result: Option<&Value>,
        cx: &mut Cx,
    ) -> Tick {
        cx.report_goal(run.handle.id(), verdict.state(), result);
        let (client, mut options) = (&run.client, run.options);
        let goes_again = match verdict {
            // A success counts only for the inputs that the goal was made from.
            Verdict::Succeeded => self.inputs_changed(run, cx)?,
            _ if run.phase == Phase::Interrupted => {
                // The verdict may be a timeout, with the goal still being cancelled.
                options.wait = options.wait.max(Wait::OwnCancels);
                self.inputs_changed(run, cx)?;
                true
            }
            _ => false,
        };
        match goes_again {
            true => self.send(client, options, run.resends, None, cx),
            false => self.target.finish(client, options, verdict, result, cx),
        }
    }

    fn inputs_changed(&mut self, run: &Run<C>, cx: &mut Cx) -> Result<bool, Stop> {
        Ok(run.resends && self.target.mapping.update_message(cx)?)
    }
}

impl<C: GoalSender> Behavior for ActionLeaf<C> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self { target, run } = self;
        target.visit_state(visitor);
        let mut has_goal = run.is_some();
        has_goal.visit_state(visitor);
        let mut saved: Option<(GoalId, GoalOptions, bool, Phase)> = run
            .as_ref()
            .map(|run| (run.handle.id(), run.options, run.resends, run.phase));
        if has_goal {
            target.visit_name(visitor);
            visitor.serde(&mut saved);
        }
        if visitor.is_restoring() {
            *run = None;
            let saved = saved.filter(|_| has_goal).zip(target.client());
            *run = saved.and_then(|((id, options, resends, phase), client)| {
                Some(Run {
                    handle: client.follow(id)?,
                    client: client.clone(),
                    options,
                    resends,
                    phase,
                })
            });
        }
    }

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
            cx.report_goal(run.handle.id(), GoalState::Canceling, None);
            cx.follow_goal(run.handle.id(), || run.handle.end());
        }
        self.target.mapping.halt(cx)
    }

    /// The leaf keeps its handle: a goal that succeeds before the cancel reaches it is not repeated.
    fn pause(&mut self, cx: &mut Cx) {
        if let Some(run) = &mut self.run
            && run.handle.interrupt()
        {
            run.phase = Phase::Interrupted;
            cx.report_goal(run.handle.id(), GoalState::Canceling, None);
        }
    }
}
