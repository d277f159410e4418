//! Which run a scripted leaf takes, and how far that has come.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use super::ScriptedLeaf;
use crate::{
    engine::{Cx, Status, Stop},
    sim::{
        choices::Occasion,
        scenario::{Run, Step},
    },
};

/// What a run has come to.
pub(super) enum Due {
    Nothing,
    /// The action leaf has feedback to collect.
    Feedback,
    End,
}

impl ScriptedLeaf {
    pub(super) fn start(&mut self, cx: &Cx) {
        self.note_missing_fields(cx);
        if !self.fixed.is_condition {
            let inputs = self.read_inputs(cx);
            self.note(Step::Start, inputs);
        }
        self.is_paused = false;
        self.call_off_goals();
        let may_run = self.fixed.may_run && !self.has_reply;
        self.take_next_run(cx, Occasion::Start { may_run });
        if self.has_reply {
            self.duration = Duration::ZERO;
        }
    }

    fn present_script(&self) -> usize {
        let world = self.world().lock();
        world
            .script_of
            .get(&self.fixed.node)
            .copied()
            .unwrap_or(self.fixed.scripts.usual)
    }

    fn take_next_run(&mut self, cx: &Cx, occasion: Occasion) {
        let (script, scripts) = (self.present_script(), self.fixed.scripts.clone());
        let (world, runs) = (&mut *scripts.world.lock(), &*scripts.runs[script].0);
        let mut usual_duration = Duration::ZERO;
        if let Some(choices) = &mut world.choices {
            let is_called_off = world.servers.is_called_off(self.goal);
            self.run = choices.run(self.fixed.node, (script, runs), is_called_off, occasion);
        } else {
            let taken = world.runs_taken.entry(script).or_default();
            self.run = (script, (*taken).min(runs.len() - 1));
            *taken += 1;
            if let Occasion::Start { .. } = occasion {
                usual_duration = self.fixed.usual_duration;
            }
        }
        let run = scripts.run(self.run);
        let duration = run.duration.as_ref();
        self.duration = duration.map_or(usual_duration, |given| given.value.0);
        (self.started, self.feedback_given) = (cx.now_unprobed(), 0);
        // A proof gives a run its messages only when it ends, but the mapping has to start with it.
        let is_mapped = match world.choices {
            Some(_) => runs[0].is_mapped(),
            None => run.is_mapped(),
        };
        self.fixed.is_mapped.store(is_mapped, Relaxed);
    }

    /// Leaves nothing of a run that is over, so that it makes no difference to a saved state.
    pub(super) fn forget_run(&mut self) {
        (self.run, self.feedback_given, self.is_paused) = ((0, 0), 0, false);
        (self.started, self.duration, self.goal) = Default::default();
        self.fixed.is_mapped.store(false, Relaxed);
    }

    /// A run without an end is there to be ended by a later change.
    pub(super) fn take_over_if_endless(&mut self, cx: &Cx, occasion: Occasion) -> bool {
        let is_endless = self.fixed.scripts.run(self.run).outcome.status == Status::Running;
        let takes_over = is_endless
            && (self.run.0 != self.present_script() || self.world().lock().choices.is_some());
        if takes_over {
            self.take_next_run(cx, occasion);
        }
        takes_over
    }

    /// Gives the feedback that is due, and asks for a tick when more is.
    pub(super) fn advance(&mut self, run: &Run, cx: &mut Cx) -> Result<Due, Stop> {
        while let Some(feedback) = run.feedback.get(self.feedback_given) {
            let due = self.started + feedback.after.value.0;
            if cx.now_unprobed() < due {
                cx.wake_at(due);
                break;
            }
            self.feedback_given += 1;
            self.note(Step::Feedback, self.write(&feedback.outputs, cx));
            if let Some(message) = &feedback.message {
                let message = self.as_received("feedback", message)?;
                self.world()
                    .lock()
                    .servers
                    .send_feedback(self.goal, message);
                return Ok(Due::Feedback);
            }
        }
        let end = self.started + self.duration;
        Ok(match run.outcome.status.is_done() {
            true if cx.now_unprobed() >= end => Due::End,
            true => {
                cx.wake_at(end);
                Due::Nothing
            }
            false => Due::Nothing,
        })
    }
}
