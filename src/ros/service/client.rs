//! A client for any service type.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use rclrs::Node;

use crate::ros::node::{Adopted, OwnedWorker, Worker};
use crate::ros::wire::erased::{self, Response};
use crate::ros::{Ros, RosError, ServiceType, lock};
use crate::value::Value;

/// Calls one service. Dropping it ends its calls, whose callbacks then never run.
pub struct ServiceClient {
    client: Arc<dyn erased::Client>,
    /// Its worker takes the responses.
    endpoint: Adopted,
    /// Runs the callbacks.
    callbacks: Worker,
    /// Each request holds a clone until its response comes.
    unanswered: Arc<()>,
}

impl ServiceClient {
    /// A client whose callbacks run on `worker`, beside the ticks.
    pub(in crate::ros) fn on(
        worker: &OwnedWorker,
        node: &Node,
        name: &str,
        service: &'static ServiceType,
    ) -> Result<Self, RosError> {
        let client: Arc<dyn erased::Client> =
            worker.adopt(|| erased::client(node, name, service))?.into();
        Ok(Self {
            endpoint: worker.keep(Arc::new(client.clone())),
            client,
            callbacks: (**worker).clone(),
            unanswered: Arc::default(),
        })
    }

    pub(in crate::ros) fn worker(&self) -> &OwnedWorker {
        &self.endpoint.worker
    }

    pub(in crate::ros) fn unanswered(&self) -> usize {
        Arc::strong_count(&self.unanswered) - 1
    }

    /// [`Self::is_ready`], for later and without a hold on whatever owns the client.
    pub(in crate::ros) fn readiness(&self) -> impl Fn() -> bool + use<> {
        let client = self.client.clone();
        move || client.is_ready() == Ok(true)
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
    /// It can be called from any thread.
    pub fn call(
        &self,
        request: &Value,
        on_response: impl FnOnce(Value) + Send + 'static,
    ) -> Result<Call, RosError> {
        self.send(request, Box::new(on_response))
    }

    fn send(&self, request: &Value, on_response: OnResponse) -> Result<Call, RosError> {
        let pending = Arc::new(Pending {
            response: Mutex::new(Some((self.client.call(request)?, self.unanswered.clone()))),
            on_response: Mutex::new(Some(on_response)),
            worker: (*self.endpoint.worker).clone(),
            callbacks: self.callbacks.clone(),
        });
        // A quick response may be in already, if it was taken before rclrs noted the request.
        if let Some(response) = pending.poll() {
            pending.clone().deliver_soon(response);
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

/// As its own waker it lives until the response comes, wanted or not, and so counts as unanswered.
struct Pending {
    response: Mutex<Option<(Response, Arc<()>)>>,
    on_response: Mutex<Option<OnResponse>>,
    worker: Worker,
    callbacks: Worker,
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

    fn deliver_soon(self: Arc<Self>, response: Value) {
        self.callbacks.clone().defer(move || self.deliver(response));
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
        self.worker.clone().defer(move || match self.poll() {
            Some(response) if self.callbacks.is_current() => self.deliver(response),
            Some(response) => self.deliver_soon(response),
            None => {}
        });
    }
}

impl Ros {
    /// Creates a service client.
    pub fn service_client(
        &self,
        name: &str,
        service: &'static ServiceType,
    ) -> Result<ServiceClient, RosError> {
        let worker = self.workers().for_endpoints("bt-client")?;
        Ok(ServiceClient {
            callbacks: self.tick_thread().clone(),
            ..ServiceClient::on(&worker, self.node(), name, service)?
        })
    }
}
