//! The run of a leaf that cancels whatever a server is doing, for any client.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::action_target::ActionTarget;
use super::mapping::Mapping;
use crate::ros::action::clients::ClientHandle;
use crate::ros::action::goal::{GoalOptions, Patience, Verdict};
use crate::ros::{ActionType, Call, Ros, RosError};
use crate::{
    engine::{Behavior, Cx, Node, State, Status, Stop, Tick},
    state,
};

pub(super) fn leaf(
    ros: &Ros,
    action: &'static ActionType,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    let target = ActionTarget::new(ros.action_connector(action), mapping)?;
    Ok(Box::new(CancelLeaf {
        ros: ros.clone(),
        target,
        run: None,
    }))
}

struct CancelLeaf {
    ros: Ros,
    target: ActionTarget<ClientHandle>,
    /// A restored leaf asks again.
    run: Option<Run>,
}

struct Run {
    client: ClientHandle,
    options: GoalOptions,
    /// The request once it is sent, and whether it has been answered.
    request: Option<(Call, Arc<AtomicBool>)>,
    patience: Patience,
    last_look: Instant,
}

impl CancelLeaf {
    fn start(&mut self, cx: &mut Cx) -> Result<Run, Stop> {
        let (client, options) = self.target.start(cx)?;
        client.cancel_own_goals();
        Ok(Run {
            client,
            options,
            request: None,
            patience: Patience::FRESH,
            last_look: Instant::now(),
        })
    }

    fn look(&self, run: &mut Run, cx: &Cx) -> Option<Verdict> {
        let limits = run.options.over(&self.ros.timeouts());
        let step = std::mem::replace(&mut run.last_look, Instant::now()).elapsed();
        let (limit, verdict) = match &run.request {
            Some((_, answered)) if answered.load(Ordering::Relaxed) => {
                return Some(Verdict::Succeeded);
            }
            Some(_) => (limits.cancel, Verdict::Unacknowledged),
            None if run.client.is_ready() => return self.ask(run, cx).err(),
            None => (limits.server_wait, Verdict::NoServer),
        };
        run.patience.elapse(step, limit).then_some(verdict)
    }

    fn ask(&self, run: &mut Run, cx: &Cx) -> Result<(), Verdict> {
        /// As in Nav2, a goal that a sibling sends at the same moment is spared.
        const MARGIN_NANOSECONDS: i64 = 10_000_000;
        let now = self.ros.now();
        let answered = Arc::new(AtomicBool::new(false));
        let (flag, waker) = (answered.clone(), cx.waker().clone());
        let on_reply = move || {
            flag.store(true, Ordering::Relaxed);
            waker.wake();
        };
        let call = (run.client).cancel_until((now - MARGIN_NANOSECONDS).max(0), on_reply);
        run.request = Some((call.map_err(|_| Verdict::Unsendable)?, answered));
        run.patience = Patience::FRESH;
        Ok(())
    }
}

impl Behavior for CancelLeaf {
    state! { saved: target; settings: ros; caches: run; }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let mut run = match (self.run.take(), was) {
            (Some(run), _) => run,
            (None, State::Success) => return Ok(Status::Success),
            (None, State::Failure) => return Ok(Status::Failure),
            (None, _) => self.start(cx)?,
        };
        let Some(verdict) = self.look(&mut run, cx) else {
            self.run = Some(run);
            return Ok(Status::Running);
        };
        // The request's answer is what was waited for, as an acknowledgement is for a goal.
        run.options.goal_ack = Some(run.options.over(&self.ros.timeouts()).cancel);
        self.target
            .finish(&run.client, run.options, verdict, None, cx)
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        self.run = None;
        self.target.mapping.halt(cx)
    }

    fn pause(&mut self, _: &mut Cx) {
        self.run = None;
        self.target.mapping.pause();
    }
}
