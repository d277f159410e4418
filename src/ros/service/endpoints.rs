//! Clients and servers for any service type.

use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Wake, Waker};

use crate::ros::node::WorkQueue;
use crate::ros::wire::erased::{self, Handle, Respond, Response};
use crate::ros::{Ros, RosError, ServiceType, lock};
use crate::value::Value;

/// Calls one service. Dropping it ends its calls, whose callbacks then never run.
pub struct ServiceClient {
    client: Box<dyn erased::Client>,
    work: Weak<WorkQueue>,
    /// Each request holds a clone until its response comes.
    unanswered: Arc<()>,
}

impl ServiceClient {
    pub(in crate::ros) fn unanswered(&self) -> usize {
        Arc::strong_count(&self.unanswered) - 1
    }

    /// A new client on the same node.
    pub(in crate::ros) fn another(
        &self,
        node: &rclrs::Node,
        name: &str,
        service: &'static ServiceType,
    ) -> Result<Self, RosError> {
        Ok(Self {
            client: erased::client(node, name, service)?,
            work: self.work.clone(),
            unanswered: Arc::default(),
        })
    }

    /// Whether a server is connected.
    pub fn is_ready(&self) -> bool {
        self.client.is_ready() == Ok(true)
    }

    /// The service's full name, after remapping.
    pub fn name(&self) -> String {
        self.client.name()
    }

    /// Sends a request and returns at once. `on_response` never runs inside this call.
    ///
    /// Call it from a tick or a callback. Other threads get there through [`Ros::defer`].
    pub fn call(
        &self,
        request: &Value,
        on_response: impl FnOnce(Value) + Send + 'static,
    ) -> Result<Call, RosError> {
        let pending = Arc::new(Pending {
            response: Mutex::new(Some((self.client.call(request)?, self.unanswered.clone()))),
            on_response: Mutex::new(Some(Box::new(on_response))),
            work: self.work.clone(),
        });
        if let (Some(response), Some(work)) = (pending.poll(), self.work.upgrade()) {
            let pending = pending.clone();
            work.defer(move || pending.deliver(response));
        }
        Ok(Call(pending))
    }
}

/// A request that was sent. Dropping it means that its callback will not run.
#[must_use = "dropping a call forgets its callback"]
pub struct Call(Arc<Pending>);

impl Drop for Call {
    fn drop(&mut self) {
        let forgotten = lock(&self.0.on_response).take();
        drop(forgotten);
    }
}

type OnResponse = Box<dyn FnOnce(Value) + Send>;

/// As its own waker it lives until the response comes, wanted or not, and so can free it.
struct Pending {
    response: Mutex<Option<(Response, Arc<()>)>>,
    on_response: Mutex<Option<OnResponse>>,
    work: Weak<WorkQueue>,
}

impl Pending {
    fn poll(self: &Arc<Self>) -> Option<Value> {
        let waker = Waker::from(self.clone());
        let mut future = lock(&self.response);
        let Poll::Ready(response) = future
            .as_mut()?
            .0
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
        else {
            return None;
        };
        *future = None;
        response
    }

    fn deliver(&self, response: Value) {
        let on_response = lock(&self.on_response).take();
        if let Some(on_response) = on_response {
            on_response(response);
        }
    }
}

impl Wake for Pending {
    /// rclrs holds the client's lock here, so the callback, which may call again, has to wait.
    fn wake(self: Arc<Self>) {
        if let Some(work) = self.work.upgrade() {
            work.defer(move || {
                if let Some(response) = self.poll() {
                    self.deliver(response);
                }
            });
        }
    }
}

/// Offers a service until it is dropped.
pub struct ServiceServer {
    _handle: Handle,
}

/// The answer to one request, which may be given later. Dropping it leaves the client unanswered.
pub struct Reply(Respond);

impl Reply {
    /// Answers, unless the value does not fit the response. An answer that the middleware cannot
    /// deliver is logged.
    pub fn send(self, response: &Value) -> Result<(), RosError> {
        Ok((self.0)(response)?)
    }
}

impl Ros {
    /// Creates a service client.
    pub fn service_client(
        &self,
        name: &str,
        service: &'static ServiceType,
    ) -> Result<ServiceClient, RosError> {
        let client = erased::client(self.node(), name, service)?;
        Ok(ServiceClient {
            client,
            work: Arc::downgrade(self.work()),
            unanswered: Arc::default(),
        })
    }

    /// Creates a service server.
    pub fn service_server(
        &self,
        name: &str,
        service: &'static ServiceType,
        mut on_request: impl FnMut(Value, Reply) + Send + 'static,
    ) -> Result<ServiceServer, RosError> {
        let guard = self.panic_guard();
        let on_request =
            Box::new(move |request, respond| _ = guard.run(|| on_request(request, Reply(respond))));
        Ok(ServiceServer {
            _handle: erased::server(self.node(), name, service, on_request)?,
        })
    }
}
