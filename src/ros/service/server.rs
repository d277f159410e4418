//! A server for any service type.
//!
//! A reply to a client that has left blocks in the middleware, for 0.1 s with Fast DDS. So each
//! server has a thread, on which requests come before replies.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::ros::node::{OwnedWorker, Worker};
use crate::ros::wire::erased::{self, Encode, Handle, Release};
use crate::ros::{Ros, RosError, ServiceType, lock};
use crate::value::Value;

/// Once a reply has waited this long, the newest go first: their clients are the likeliest to be there.
const BEHIND: Duration = Duration::from_millis(200);
/// A reply that has waited this long behind blocked ones is dropped.
const STALE: Duration = Duration::from_secs(5);
/// So many are kept at any age, since it may be this process that was held up.
const SPARED: usize = 16;
const MOST_WAITING: usize = 4096;

/// Offers a service until it is dropped.
pub struct ServiceServer {
    _handle: Handle,
    _callback: Option<Handle>,
    _outbox: Arc<Outbox>,
}

/// The answer to one request, which may be given later. Dropping it leaves the client unanswered.
pub struct Reply {
    encode: Encode,
    outbox: Arc<Outbox>,
}

impl Reply {
    /// Answers, unless the value does not fit the response. It never waits for the middleware.
    /// An answer that the middleware cannot deliver is logged.
    pub fn send(self, response: &Value) -> Result<(), RosError> {
        self.outbox.push((self.encode)(response)?);
        Ok(())
    }
}

struct Outbox {
    waiting: Arc<Mutex<Waiting>>,
    worker: OwnedWorker,
}

#[derive(Default)]
struct Waiting {
    replies: VecDeque<(Instant, Release)>,
    is_sending: bool,
}

impl Outbox {
    fn push(&self, reply: Release) {
        let mut waiting = lock(&self.waiting);
        if waiting.replies.len() == MOST_WAITING {
            waiting.replies.pop_front();
        }
        waiting.replies.push_back((Instant::now(), reply));
        if !std::mem::replace(&mut waiting.is_sending, true) {
            send_next((*self.worker).clone(), self.waiting.clone());
        }
    }
}

fn send_next(worker: Worker, shared: Arc<Mutex<Waiting>>) {
    worker.clone().when_idle(move || {
        let mut waiting = lock(&shared);
        let reply = waiting.next(Instant::now());
        waiting.is_sending = !waiting.replies.is_empty();
        if waiting.is_sending {
            send_next(worker, shared.clone());
        }
        drop(waiting);
        reply.into_iter().for_each(|release| release());
    });
}

impl Waiting {
    fn next(&mut self, now: Instant) -> Option<Release> {
        let is_older = |age, (since, _): &(Instant, _)| now.duration_since(*since) > age;
        let stale = (self.replies).partition_point(|reply| is_older(STALE, reply));
        self.replies
            .drain(..stale.min(self.replies.len().saturating_sub(SPARED)));
        let reply = match is_older(BEHIND, self.replies.front()?) {
            true => self.replies.pop_back(),
            false => self.replies.pop_front(),
        };
        reply.map(|(_, release)| release)
    }
}

impl Ros {
    /// Creates a service server.
    pub fn service_server(
        &self,
        name: &str,
        service: &'static ServiceType,
        mut on_request: impl FnMut(Value, Reply) + Send + 'static,
    ) -> Result<ServiceServer, RosError> {
        let (callback, call) =
            self.between_ticks(move |(request, reply)| on_request(request, reply));
        let on_request = move |request, reply| call((request, reply));
        Ok(ServiceServer {
            _callback: Some(callback),
            ..self.service_server_beside_ticks(name, service, on_request)?
        })
    }

    /// Creates a service server whose callback runs on the server's own thread.
    pub(crate) fn service_server_beside_ticks(
        &self,
        name: &str,
        service: &'static ServiceType,
        mut on_request: impl FnMut(Value, Reply) + Send + 'static,
    ) -> Result<ServiceServer, RosError> {
        let outbox = Arc::new(Outbox {
            waiting: Arc::default(),
            worker: self.workers().for_endpoints("bt-service")?,
        });
        let (weak, panics) = (Arc::downgrade(&outbox), self.workers().panics.clone());
        let on_request = Box::new(move |request, encode| {
            if let Some(outbox) = weak.upgrade() {
                panics.run(|| on_request(request, Reply { encode, outbox }));
            }
        });
        let create = || erased::server(self.node(), name, service, on_request);
        Ok(ServiceServer {
            _handle: outbox.worker.adopt(create)?,
            _callback: None,
            _outbox: outbox,
        })
    }
}
