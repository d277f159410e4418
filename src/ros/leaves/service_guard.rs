//! The leaf that asks a service again and again, and answers from its latest reply.

use std::time::Duration;

use super::endpoint::Endpoint;
use super::{Ending, Mapping, Setting, service};
use crate::engine::{
    Behavior, Cx, Deadline, Node, Saveable, State, StateVisitor, Status, Stop, Streak, Tick,
};
use crate::ros::{PendingCall, SharedClient};
use crate::state;
use crate::value::Value;

pub(super) fn leaf(client: Endpoint<SharedClient>, mapping: Box<dyn Mapping>) -> Box<dyn Behavior> {
    let service = Service {
        mapping,
        client,
        pending: None,
        latest: None,
    };
    let polling = Polling::default();
    Box::new(ServiceGuard {
        service,
        polling,
        is_missed: false,
    })
}

struct ServiceGuard {
    service: Service,
    polling: Polling,
    /// Whether it was guarding when the run was saved, and has not been ticked since.
    is_missed: bool,
}

struct Service {
    mapping: Box<dyn Mapping>,
    client: Endpoint<SharedClient>,
    pending: Option<PendingCall>,
    latest: Option<Result<Value, String>>,
}

impl Saveable for Service {
    state! { saved: mapping; settings: client; caches: pending, latest; }
}

impl Service {
    fn ask(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.pending = Some(service::call(&mut self.client, &mut *self.mapping, cx)?);
        Ok(())
    }

    /// Whether the request has just been answered, or given up.
    fn collect(&mut self, cx: &Cx) -> bool {
        let outcome = (self.pending.as_ref()).and_then(|it| it.take_outcome(cx.waker()));
        let has_come = outcome.is_some();
        if has_come {
            (self.pending, self.latest) = (None, outcome);
        }
        has_come
    }
}

impl Behavior for ServiceGuard {
    /// A restored guard asks anew, since nobody knows how old its reply has become.
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            service,
            polling,
            is_missed,
        } = self;
        service.visit_state(visitor);
        let mut is_guarding =
            *is_missed || (polling.streak.is_unbroken(visitor) && polling.expiry.is_set());
        is_guarding.visit_state(visitor);
        if visitor.is_restoring() {
            (*polling, *is_missed) = (Polling::default(), is_guarding);
        }
    }

    fn catch_up(&mut self, cx: &mut Cx) -> bool {
        let mut ask = || {
            let timing = Timing::of(&mut *self.service.mapping, cx)?;
            (self.polling).tick(State::Running, timing, &mut self.service, cx)
        };
        !self.is_missed || !matches!(ask(), Ok(Reply::Awaited))
    }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        self.is_missed = false;
        if was != State::Running {
            self.service.mapping.start(cx)?;
        }
        let timing = Timing::of(&mut *self.service.mapping, cx)?;
        let reply = self.polling.tick(was, timing, &mut self.service, cx)?;
        let mapping = &mut *self.service.mapping;
        match (reply, &self.service.latest) {
            (Reply::Awaited, _) | (_, None) => Ok(Status::Running),
            (_, Some(Err(reason))) => mapping.finish(Ending::Unanswered, None, reason, cx),
            (Reply::Fresh, Some(Ok(reply))) => mapping.finish(Ending::Done, Some(reply), &"", cx),
            (Reply::TooOld, _) => {
                let (name, seconds) = (mapping.name(cx)?, timing.max_age.as_secs_f64());
                let reason =
                    format_args!("the last reply of `{name}` is more than {seconds} s old");
                mapping.finish(Ending::Unanswered, None, &reason, cx)
            }
        }
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        (self.service.pending, self.polling) = (None, Polling::default());
        self.service.mapping.halt(cx)
    }

    fn pause(&mut self, _: &mut Cx) {
        self.service.pending = None;
    }
}

#[derive(Clone, Copy)]
struct Timing {
    period: Duration,
    max_age: Duration,
}

impl Timing {
    fn of(mapping: &mut dyn Mapping, cx: &mut Cx) -> Result<Self, Stop> {
        let period = mapping.period(cx)?;
        let usual = (3 * period).max(Duration::from_secs(1));
        let max_age = mapping.seconds(Setting::MaxAge, cx)?.unwrap_or(usual);
        Ok(Self { period, max_age })
    }
}

/// What a guard has to go by.
enum Reply {
    Awaited,
    Fresh,
    TooOld,
}

/// When the service is asked, and for how long its reply counts.
#[derive(Default)]
struct Polling {
    streak: Streak,
    next_request: Deadline,
    /// When the latest reply stops counting, if there is one.
    expiry: Deadline,
    /// The same for the reply that is on its way, if one is. It came after the last tick that
    /// found it missing, and how much after is not known: the process may have been stopped.
    next_expiry: Deadline,
    /// How often the tree had been paused at its last tick.
    pauses: u32,
}

impl Polling {
    fn tick(
        &mut self,
        was: State,
        timing: Timing,
        service: &mut Service,
        cx: &mut Cx,
    ) -> Result<Reply, Stop> {
        // The tree's time stands still in a pause, and the world does not.
        if self.pauses != cx.pause_count() {
            *self = Self::default();
            self.pauses = cx.pause_count();
        }
        let continues = self.streak.continues(was, cx);
        self.collect(service, cx);
        // A guard that nobody asked has not failed to keep up.
        if !continues && self.expiry.has_passed(cx) {
            self.expiry.clear();
            self.next_request.clear();
        }
        let is_due = !self.next_request.is_set() || self.next_request.has_passed(cx);
        if is_due && !self.next_expiry.is_set() {
            service.ask(cx)?;
            self.next_request = Deadline::after(timing.period, cx);
            self.next_expiry = Deadline::after(timing.max_age, cx);
            self.collect(service, cx);
        }
        if self.next_expiry.is_set() {
            self.next_expiry = Deadline::after(timing.max_age, cx);
            Deadline::after(timing.period, cx).wake(cx);
        } else {
            self.next_request.wake(cx);
        }
        Ok(match self.expiry {
            expiry if !expiry.is_set() => Reply::Awaited,
            expiry if expiry.has_passed(cx) => Reply::TooOld,
            expiry => {
                expiry.wake(cx);
                Reply::Fresh
            }
        })
    }

    fn collect(&mut self, service: &mut Service, cx: &Cx) {
        if self.next_expiry.is_set() && service.collect(cx) {
            self.expiry = std::mem::take(&mut self.next_expiry);
        }
    }
}
