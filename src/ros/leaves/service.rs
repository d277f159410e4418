//! The leaf that calls a service. A request is sent once at most, and never after a halt.

use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;
use std::time::{Duration, Instant};

use super::endpoint::Endpoint;
use super::{Ending, Mapping, Setting};
use crate::engine::{Behavior, Cx, Node, State, Status, Stop, Tick};
use crate::ros::{Call, Ros, RosError, ServiceClient, ServiceType, lock};
use crate::value::Value;

/// A response that has arrived takes two turns of the wait set to reach the leaf. Giving up only
/// after this many polls means that it is never counted late because this process was held up.
const POLLS_OF_DOUBT: u8 = 4;

/// A server's queue holds 10 requests unless it chose otherwise, and drops the oldest after that.
const MOST_UNANSWERED: usize = 8;

/// The client that all leaves of one service share.
struct Shared {
    client: ServiceClient,
    /// Each unanswered request holds a clone.
    turns: Arc<()>,
}

pub(super) fn leaf(
    ros: &Ros,
    service: &'static ServiceType,
    mapping: Box<dyn Mapping>,
) -> Result<Box<dyn Behavior>, RosError> {
    let open = move |ros: &Ros, name: &str| {
        let client = ros.service_client(name, service)?;
        Ok(Shared {
            client,
            turns: Arc::default(),
        })
    };
    let client = Endpoint::new(ros, &*mapping, service.name().into(), open)?;
    Ok(Box::new(ServiceLeaf {
        mapping,
        client,
        exchange: None,
    }))
}

struct ServiceLeaf {
    mapping: Box<dyn Mapping>,
    client: Endpoint<Shared>,
    /// The only strong reference, so that dropping it calls the exchange off.
    exchange: Option<Arc<Mutex<Exchange>>>,
}

impl ServiceLeaf {
    fn start(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        let mapping = &mut *self.mapping;
        mapping.start(cx)?;
        mapping.update_message(cx)?;
        let usual = self.client.ros().timeouts().server_wait;
        let exchange = Arc::new(Mutex::new(Exchange {
            shared: self.client.get(mapping, cx)?,
            request: mapping.message().clone(),
            server_wait: mapping.seconds(Setting::ServerWait, cx)?.unwrap_or(usual),
            response_wait: mapping.seconds(Setting::Response, cx)?.unwrap_or(usual),
            since: Instant::now(),
            call: None,
            turn: None,
            doubts: 0,
            outcome: None,
            waker: cx.waker().clone(),
        }));
        let weak = Arc::downgrade(&exchange);
        Exchange::advance(&weak);
        self.client
            .ros()
            .poll_until(move || Exchange::advance(&weak));
        self.exchange = Some(exchange);
        Ok(())
    }
}

impl Behavior for ServiceLeaf {
    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        match (was, &self.exchange) {
            (State::Success, _) => return Ok(Status::Success),
            (State::Failure, _) => return Ok(Status::Failure),
            (_, None) => self.start(cx)?,
            (_, Some(_)) => {}
        }
        let outcome = self
            .exchange
            .as_ref()
            .and_then(|exchange| lock(exchange).outcome.take());
        let Some(outcome) = outcome else {
            return Ok(Status::Running);
        };
        self.exchange = None;
        match outcome {
            Ok(response) => self.mapping.finish(Ending::Done, Some(&response), &"", cx),
            Err(reason) => self.mapping.finish(Ending::Unanswered, None, &reason, cx),
        }
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        self.exchange = None;
        self.mapping.halt(cx)
    }

    /// A request that has gone cannot be taken back, so its response is kept for the next tick.
    fn pause(&mut self, _: &mut Cx) {
        if self
            .exchange
            .take_if(|exchange| lock(exchange).call.is_none())
            .is_some()
        {
            self.mapping.pause();
        }
    }
}

/// One request and its response. It is polled on the steady clock, whether or not the tree ticks.
struct Exchange {
    shared: Arc<Shared>,
    turn: Option<Arc<()>>,
    request: Value,
    server_wait: Duration,
    response_wait: Duration,
    /// When the wait for the server, or for its response, began.
    since: Instant,
    call: Option<Call>,
    doubts: u8,
    outcome: Option<Result<Value, String>>,
    waker: Waker,
}

impl Exchange {
    /// Returns true once there is nothing left to do.
    fn advance(this: &Weak<Mutex<Self>>) -> bool {
        let Some(exchange) = this.upgrade() else {
            return true;
        };
        let mut exchange = lock(&exchange);
        if exchange.outcome.is_none()
            && let Err(problem) = exchange.step(this)
        {
            let reason = format!("service `{}` {problem}", exchange.shared.client.name());
            exchange.end(Err(reason));
        }
        exchange.outcome.is_some()
    }

    fn step(&mut self, this: &Weak<Mutex<Self>>) -> Result<(), String> {
        let (is_ready, waited) = (self.shared.client.is_ready(), self.since.elapsed());
        match self.call {
            None if is_ready && Arc::strong_count(&self.shared.turns) > MOST_UNANSWERED => {
                self.since = Instant::now();
                Ok(())
            }
            None if is_ready => self
                .send(this.clone())
                .map_err(|why| format!("was not called: {why}")),
            None if waited < self.server_wait => Ok(()),
            None => Err(format!(
                "did not appear within {} s",
                self.server_wait.as_secs_f64()
            )),
            Some(_) if is_ready && waited < self.response_wait => {
                self.doubts = 0;
                Ok(())
            }
            Some(_) if self.doubts < POLLS_OF_DOUBT => {
                self.doubts += 1;
                Ok(())
            }
            Some(_) if is_ready => Err(format!(
                "did not answer within {} s",
                self.response_wait.as_secs_f64()
            )),
            Some(_) => Err("did not answer: server lost".into()),
        }
    }

    fn send(&mut self, this: Weak<Mutex<Self>>) -> Result<(), RosError> {
        self.call = Some(self.shared.client.call(&self.request, move |response| {
            if let Some(exchange) = this.upgrade() {
                lock(&exchange).end(Ok(response));
            }
        })?);
        self.turn = Some(self.shared.turns.clone());
        self.since = Instant::now();
        Ok(())
    }

    fn end(&mut self, outcome: Result<Value, String>) {
        self.turn = None;
        self.outcome.get_or_insert(outcome);
        self.waker.wake_by_ref();
    }
}
