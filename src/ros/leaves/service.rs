//! The leaf that calls a service. A request is sent once at most, and never after a halt.

use super::endpoint::Endpoint;
use super::{Ending, Mapping, Setting};
use crate::engine::{Behavior, Cx, Node, Saveable, State, StateVisitor, Status, Stop, Tick};
use crate::ros::{CallTimeouts, PendingCall, Ros, RosError, ServiceType, SharedClient};
use crate::value::Value;

pub(super) fn leaf(
    ros: &Ros,
    service: &'static ServiceType,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    let open = move |ros: &Ros, name: &str| SharedClient::new(ros, name, service);
    let client = Endpoint::new(ros, &*mapping, service.name().into(), open)?;
    if mapping.has(Setting::Period) {
        return Ok(super::service_guard::leaf(client, mapping));
    }
    Ok(Box::new(ServiceLeaf {
        mapping,
        client,
        pending: None,
        is_in_doubt: false,
        response: None,
    }))
}

struct ServiceLeaf {
    mapping: Box<dyn Mapping>,
    client: Endpoint<SharedClient>,
    pending: Option<PendingCall>,
    /// Whether it was restored after its request may have been sent.
    is_in_doubt: bool,
    /// The response, if that had come by then.
    response: Option<Value>,
}

/// Sends the mapping's request, as soon as there is a server.
pub(super) fn call(
    client: &mut Endpoint<SharedClient>,
    mapping: &mut dyn Mapping,
    cx: &mut Cx,
) -> Result<PendingCall, Stop> {
    mapping.update_message(cx)?;
    let usual = client.ros().timeouts().server_wait;
    let caller = client.get(mapping, cx)?;
    let timeouts = CallTimeouts {
        server: mapping.seconds(Setting::ServerWait, cx)?.unwrap_or(usual),
        response: mapping.seconds(Setting::Response, cx)?.unwrap_or(usual),
    };
    let request = mapping.message().clone();
    let start = match mapping.has(Setting::Period) {
        true => PendingCall::start,
        false => PendingCall::start_once_saved,
    };
    Ok(start(client.ros(), caller, request, timeouts))
}

impl Behavior for ServiceLeaf {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            mapping,
            pending,
            is_in_doubt,
            response,
            client: _,
        } = self;
        mapping.visit_state(visitor);
        let mut is_sent = *is_in_doubt || pending.as_ref().is_some_and(PendingCall::may_be_sent);
        is_sent.visit_state(visitor);
        let mut answer = (response.clone()).or_else(|| pending.as_ref()?.response());
        answer.visit_state(visitor);
        if visitor.is_restoring() {
            (*pending, *is_in_doubt, *response) = (None, is_sent, answer);
        }
    }

    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        match (was, &self.pending) {
            (State::Success, _) => return Ok(Status::Success),
            (State::Failure, _) => return Ok(Status::Failure),
            _ if std::mem::take(&mut self.is_in_doubt) => {
                if let Some(response) = self.response.take() {
                    return self.mapping.finish(Ending::Done, Some(&response), &"", cx);
                }
                let reason = "its request from before the restart may have been carried out, \
                              and is not sent again";
                return self.mapping.finish(Ending::Unanswered, None, &reason, cx);
            }
            (_, None) => {
                self.mapping.start(cx)?;
                self.pending = Some(call(&mut self.client, &mut *self.mapping, cx)?);
            }
            (_, Some(_)) => {}
        }
        let outcome = self
            .pending
            .as_ref()
            .and_then(|pending| pending.take_outcome(cx.waker()));
        let Some(outcome) = outcome else {
            return Ok(Status::Running);
        };
        self.pending = None;
        match outcome {
            Ok(response) => self.mapping.finish(Ending::Done, Some(&response), &"", cx),
            Err(reason) => self.mapping.finish(Ending::Unanswered, None, &reason, cx),
        }
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        (self.pending, self.is_in_doubt, self.response) = (None, false, None);
        self.mapping.halt(cx)
    }

    /// A request that has gone cannot be taken back, so its response is kept for the next tick.
    fn pause(&mut self, _: &mut Cx) {
        if self.pending.take_if(|pending| !pending.is_sent()).is_some() {
            self.mapping.pause();
        }
    }
}
