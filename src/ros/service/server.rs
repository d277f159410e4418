//! A server for any service type.
//!
//! A reply to a client that has left blocks in the middleware, for 0.1 s with Fast DDS. So each
//! server has a thread, on which requests come before replies.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::record::size_up_to;
use crate::ros::node::{Adopted, OwnedWorker, Worker};
use crate::ros::wire::erased::{self, Encode, Handle, Release};
use crate::ros::{Ros, RosError, ServiceType, lock};
use crate::value::Value;

/// Once a reply has waited this long, the newest go first: their clients are the likeliest to be there.
const BEHIND: Duration = Duration::from_millis(200);
/// A reply that has waited this long behind blocked ones is dropped.
const STALE: Duration = Duration::from_secs(5);
/// So many are kept at any age, since it may be this process that was held up.
const SPARED: usize = 16;
const MOST_BYTES: usize = 64 << 20;
/// What a waiting reply takes besides its contents, at most.
const OVERHEAD: usize = 16 << 10;

/// Offers a service until it is dropped.
pub struct ServiceServer {
    _endpoint: Adopted,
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
        let size = OVERHEAD + size_up_to(response, MOST_BYTES);
        self.outbox.push((self.encode)(response)?, size);
        Ok(())
    }
}

struct Outbox {
    waiting: Arc<Mutex<Waiting>>,
    worker: OwnedWorker,
}

#[derive(Default)]
struct Waiting {
    replies: VecDeque<Unsent>,
    bytes: usize,
    is_sending: bool,
}

struct Unsent {
    since: Instant,
    size: usize,
    release: Release,
}

impl Outbox {
    fn push(&self, release: Release, size: usize) {
        let mut waiting = lock(&self.waiting);
        let since = Instant::now();
        waiting.push(Unsent {
            since,
            size,
            release,
        });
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
    fn push(&mut self, reply: Unsent) {
        self.bytes += reply.size;
        while self.bytes > MOST_BYTES && self.take(VecDeque::pop_front).is_some() {}
        self.replies.push_back(reply);
    }

    fn take(&mut self, pop: fn(&mut VecDeque<Unsent>) -> Option<Unsent>) -> Option<Release> {
        let reply = pop(&mut self.replies)?;
        self.bytes -= reply.size;
        Some(reply.release)
    }

    fn next(&mut self, now: Instant) -> Option<Release> {
        let longest_wait = |it: &Self| Some(now.duration_since(it.replies.front()?.since));
        while self.replies.len() > SPARED && longest_wait(self)? > STALE {
            self.take(VecDeque::pop_front);
        }
        match longest_wait(self)? > BEHIND {
            true => self.take(VecDeque::pop_back),
            false => self.take(VecDeque::pop_front),
        }
    }
}

type OnRequest = Box<dyn FnMut(Value, Reply) + Send>;

impl Ros {
    /// Creates a service server.
    pub fn service_server(
        &self,
        name: &str,
        service: &'static ServiceType,
        on_request: impl FnMut(Value, Reply) + Send + 'static,
    ) -> Result<ServiceServer, RosError> {
        self.service_server_between_ticks(name, service, Box::new(on_request))
    }

    fn service_server_between_ticks(
        &self,
        name: &str,
        service: &'static ServiceType,
        mut on_request: OnRequest,
    ) -> Result<ServiceServer, RosError> {
        let (callback, call) =
            self.between_ticks(move |(request, reply)| on_request(request, reply));
        let on_request = move |request, reply| call((request, reply));
        Ok(ServiceServer {
            _callback: Some(callback),
            ..self.service_server_beside_ticks(name, service, Box::new(on_request))?
        })
    }

    /// Creates a service server whose callback runs on the server's own thread.
    pub(crate) fn service_server_beside_ticks(
        &self,
        name: &str,
        service: &'static ServiceType,
        mut on_request: OnRequest,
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
            _endpoint: outbox.worker.keep(outbox.worker.adopt(create)?),
            _callback: None,
            _outbox: outbox,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers of the replies that are sent, in order, if sending starts `after` the last came.
    fn sent(count: usize, size: usize, after: Duration) -> Vec<usize> {
        let (mut waiting, since) = (Waiting::default(), Instant::now());
        let (sender, numbers) = std::sync::mpsc::channel();
        for number in 0..count {
            let sender = sender.clone();
            let release = Box::new(move || sender.send(number).unwrap());
            waiting.push(Unsent {
                since,
                size,
                release,
            });
        }
        std::iter::from_fn(|| waiting.next(since + after)).for_each(|release| release());
        assert_eq!(waiting.bytes, 0);
        numbers.try_iter().collect()
    }

    #[test]
    fn replies_go_in_order_until_they_fall_behind_and_then_the_newest_go_first() {
        assert_eq!(sent(3, 1, Duration::ZERO), [0, 1, 2]);
        assert_eq!(sent(3, 1, BEHIND * 2), [2, 1, 0]);
        assert_eq!(
            sent(100, 1, STALE * 2),
            Vec::from_iter((100 - SPARED..100).rev())
        );
    }

    #[test]
    fn waiting_replies_are_bounded_in_bytes() {
        assert_eq!(sent(100, MOST_BYTES / 2, Duration::ZERO), [98, 99]);
        assert_eq!(sent(2, MOST_BYTES * 2, Duration::ZERO), [1]);
    }
}
