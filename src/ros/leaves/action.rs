//! The run of an action leaf: it hands a goal to its client, and reads what comes back.

use serde::{Deserialize, Serialize};

use super::action_target::ActionTarget;
use super::mapping::{Mapping, Setting};
use crate::engine::{
    Behavior, Cx, GoalState, Node, Saveable, State, StateVisitor, Status, Stop, Tick,
};
use crate::ros::action::goal::{GoalOptions, Progress, Verdict, Wait};
use crate::ros::action::sender::{EarlierGoal, GoalSender, SentGoal};
use crate::ros::{GoalId, RosError};
use crate::value::Value;

pub(crate) fn leaf<C: GoalSender>(
    connect: impl Fn(&str) -> Result<C, RosError> + Send + 'static,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    let target = ActionTarget::new(connect, mapping)?;
    Ok(Box::new(ActionLeaf {
        target,
        run: None,
        latest: None,
        halted: None,
    }))
}

struct ActionLeaf<C: GoalSender> {
    target: ActionTarget<C>,
    run: Option<Run<C>>,
    /// Its latest goal, which may still be stopping when its run is over.
    latest: Option<(GoalId, GoalOptions)>,
    /// Such a goal from before a restart, until the first tick.
    halted: Option<C::Goal>,
}

/// What a snapshot holds of a leaf's goal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Saved {
    Nothing,
    Run,
    Halted,
}

/// Dropping it cancels the goal.
struct Run<C: GoalSender> {
    client: C,
    handle: C::Goal,
    options: GoalOptions,
    /// Whether changed inputs make a new goal.
    resends: bool,
    phase: Phase,
    /// Whether it is from before a restart, and has been neither ticked nor halted since.
    is_recovered: bool,
}

impl<C: GoalSender> Run<C> {
    fn rejoin(&mut self, cx: &Cx) {
        if std::mem::take(&mut self.is_recovered) {
            self.handle.rejoin(cx.waker());
            (cx.user().into_iter()).for_each(|user| self.handle.hold(user));
        }
    }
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
        self.latest = Some((handle.id(), options));
        self.run = Some(Run {
            client: client.clone(),
            handle,
            options,
            resends,
            phase: Phase::Requested,
            is_recovered: false,
        });
        Ok(Status::Running)
    }

    /// `run` is out of `self` meanwhile, so that an error or a panic drops it.
    fn follow(&mut self, mut run: Run<C>, cx: &mut Cx) -> Tick {
        run.rejoin(cx);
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
        let is_undone = matches!(verdict, Verdict::Interrupted | Verdict::Forgotten);
        let goes_again = match verdict {
            // A success counts only for the inputs that the goal was made from.
            Verdict::Succeeded => self.inputs_changed(run, cx)?,
            _ if is_undone || run.phase == Phase::Interrupted => {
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

    /// After a restart, a goal that was still stopping is cancelled again and followed to its end.
    fn visit_halted(&mut self, visitor: &mut StateVisitor) {
        self.target.visit_name(visitor);
        visitor.own_serde(&mut self.latest);
        if visitor.is_restoring() {
            let saved = self.latest.zip(self.target.client());
            self.halted = saved.and_then(|((id, options), client)| {
                client.recover(EarlierGoal {
                    id,
                    options,
                    progress: Progress::Canceling,
                    verdict: None,
                    result: None,
                })
            });
        }
    }
}

/// Saves or restores how a goal has ended since the leaf's last tick, as it may in a pause. The
/// server will not remember that for ever. An ending that proves nothing is left to be looked up.
fn visit_ending(
    goal: Option<&impl SentGoal>,
    visitor: &mut StateVisitor,
) -> (Option<Verdict>, Option<Value>) {
    const FINAL: [Option<Verdict>; 7] = [
        None,
        Some(Verdict::Succeeded),
        Some(Verdict::Aborted),
        Some(Verdict::Canceled),
        Some(Verdict::Rejected),
        Some(Verdict::Interrupted),
        Some(Verdict::NoResult),
    ];
    let (verdict, mut result) = goal.map(SentGoal::peek).unwrap_or_default();
    let mut verdict = match verdict {
        Some(Verdict::CanceledByTree | Verdict::Forgotten) => Some(Verdict::Interrupted),
        other => other.filter(|_| FINAL.contains(&other)),
    };
    visitor.one_of(&mut verdict, &FINAL);
    result.visit_state(visitor);
    (verdict, result)
}

impl<C: GoalSender> Behavior for ActionLeaf<C> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.target.visit_state(visitor);
        let may_run = |((id, _), client): (_, &C)| client.may_run(id);
        let latest = self.latest.filter(|_| visitor.is_for_restart());
        let mut held = match self.run {
            Some(_) => Saved::Run,
            None if latest.zip(self.target.client()).is_some_and(may_run) => Saved::Halted,
            None => Saved::Nothing,
        };
        visitor.one_of(&mut held, &[Saved::Nothing, Saved::Run, Saved::Halted]);
        if held == Saved::Halted {
            self.visit_halted(visitor);
        }
        let Self {
            target,
            run,
            latest,
            halted: _,
        } = self;
        let has_goal = held == Saved::Run;
        let mut saved: Option<(GoalId, GoalOptions, bool, Phase)> = run
            .as_ref()
            .map(|run| (run.handle.id(), run.options, run.resends, run.phase));
        if has_goal {
            target.visit_name(visitor);
            visitor.own_serde(&mut saved);
        }
        let is_recovered = has_goal && visitor.is_for_restart();
        let (verdict, result) = match is_recovered {
            true => visit_ending(run.as_ref().map(|run| &run.handle), visitor),
            false => (None, None),
        };
        if visitor.is_restoring() {
            *run = None;
            let saved = saved.filter(|_| has_goal).zip(target.client());
            *run = saved.and_then(|((id, options, resends, mut phase), client)| {
                *latest = Some((id, options));
                let progress = match phase {
                    Phase::Requested => Progress::Requested,
                    Phase::Accepted => Progress::Accepted,
                    Phase::Interrupted => Progress::Canceling,
                };
                // From here on it is the verdict that says whether another goal is due.
                if is_recovered && verdict.is_none() && phase == Phase::Interrupted {
                    phase = Phase::Requested;
                }
                let earlier = EarlierGoal {
                    id,
                    options,
                    progress,
                    verdict,
                    result,
                };
                Some(Run {
                    handle: match is_recovered {
                        true => client.recover(earlier)?,
                        false => client.follow(id)?,
                    },
                    client: client.clone(),
                    options,
                    resends,
                    phase,
                    is_recovered,
                })
            });
        }
    }

    /// Comes before any leaf's first tick, so none can take the resources of a halted goal.
    fn catch_up(&mut self, cx: &mut Cx) -> bool {
        if let Some(mut goal) = self.halted.take() {
            goal.rejoin(cx.waker());
            cx.user().into_iter().for_each(|user| goal.hold(user));
        }
        true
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
        if let Some(mut run) = self.run.take() {
            run.rejoin(cx);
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
