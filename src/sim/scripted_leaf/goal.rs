//! The tick of a scripted action leaf, whose server plays the run.

use std::sync::atomic::Ordering::Relaxed;

use super::{ScriptedLeaf, runs::Due};
use crate::{
    engine::{Cx, State, Status, Stop, Tick},
    ros::action::goal::{GoalStatus, Verdict},
    sim::{
        choices::Occasion,
        real_side::RealSide,
        scenario::{GoalEnding, Run, Step},
        servers::Progress,
    },
};

impl ScriptedLeaf {
    /// Ticks the real action leaf, and plays its server until that has nothing more to say.
    pub(super) fn tick_goal(&mut self, mut was: State, cx: &mut Cx) -> Tick {
        let scripts = self.fixed.scripts.clone();
        let is_held = scripts.world.lock().servers.progress(self.goal) == Some(Progress::Unsent);
        let occasion = if is_held {
            Occasion::Held
        } else {
            Occasion::Running
        };
        let mut has_ended = false;
        if was == State::Idle {
            self.start(cx);
        } else if !self.is_paused && self.take_over_if_endless(cx, occasion) && is_held {
            let run = scripts.run(self.run);
            if let Some(verdict) = verdict_of(run) {
                let result = self.received(run)?;
                scripts
                    .world
                    .lock()
                    .servers
                    .tell(self.goal, verdict, result);
                has_ended = true;
            } else if let (Status::Failure, RealSide::Action(leaf)) =
                (run.outcome.status, &mut self.real)
            {
                // It stands for a goal that has waited too long for cancels to end.
                self.fixed.is_mapped.store(false, Relaxed);
                leaf.halt(&mut [], cx)?;
                return self.finish(run, None, cx);
            }
        }
        while let RealSide::Action(leaf) = &mut self.real {
            let status = leaf.tick(was, &mut [], cx)?;
            let run = scripts.run(self.run);
            if status.is_done() && has_ended {
                return self.finish(run, run.is_mapped().then_some(status), cx);
            } else if let Some(step) = Step::ending(status) {
                self.note(step, None);
                return Ok(status);
            }
            let goal = scripts.world.lock().servers.goal_of(self.fixed.node);
            let goal = goal.unwrap_or_default();
            if std::mem::replace(&mut self.goal, goal) != goal && was != State::Idle {
                self.start(cx);
            }
            was = State::Running;
            match self.serve(scripts.run(self.run), cx)? {
                Due::Nothing if self.takes_acceptance_at_once() => {}
                Due::Nothing => break,
                due => has_ended = matches!(due, Due::End),
            }
        }
        Ok(Status::Running)
    }

    /// A proof would otherwise keep a goal's first tick apart from its later ones, though only a
    /// recording can tell them apart. A mapping must not read its inputs once more for that.
    fn takes_acceptance_at_once(&self) -> bool {
        let world = self.world().lock();
        world.choices.is_some()
            && !self.fixed.is_mapped.load(Relaxed)
            && world.servers.has_unread_acceptance(self.goal)
    }

    fn serve(&mut self, run: &Run, cx: &mut Cx) -> Result<Due, Stop> {
        let scripts = self.fixed.scripts.clone();
        let mut world = scripts.world.lock();
        let servers = &mut world.servers;
        servers.set_cancel_duration(self.goal, run.cancel_duration());
        match servers.progress(self.goal) {
            Some(Progress::Executing { since }) => {
                let sent = cx.now_unprobed().saturating_sub(servers.now() - since);
                self.started = self.started.max(sent);
            }
            // With no cancel to wait for, it is sent as soon as this tick is over.
            Some(Progress::Unsent) if servers.next_end().is_none() => {
                let first = run.feedback.first().map(|it| it.after.value.0);
                let first = first.or(run.outcome.status.is_done().then_some(self.duration));
                first
                    .into_iter()
                    .for_each(|wait| cx.wake_at(cx.now_unprobed() + wait));
                return Ok(Due::Nothing);
            }
            _ => return Ok(Due::Nothing),
        }
        drop(world);
        let due = self.advance(run, cx)?;
        if let Due::End = due {
            let status = match run.outcome.status {
                Status::Success => GoalStatus::Succeeded,
                _ => GoalStatus::Aborted,
            };
            let result = self.received(run)?;
            let servers = &mut scripts.world.lock().servers;
            servers.end(self.goal, status, result.clone());
            if let Some(verdict) = verdict_of(run) {
                servers.tell(self.goal, verdict, result);
            }
        }
        Ok(due)
    }
}

/// That of a run with an `ending`.
fn verdict_of(run: &Run) -> Option<Verdict> {
    let ending = (run.ending.as_ref()).filter(|_| run.outcome.status.is_done())?;
    Some(match ending.value {
        GoalEnding::Reject => Verdict::Rejected,
        GoalEnding::Timeout => Verdict::NoServer,
        GoalEnding::Cancel => Verdict::Canceled,
        GoalEnding::OwnCancel => Verdict::CanceledByTree,
    })
}
