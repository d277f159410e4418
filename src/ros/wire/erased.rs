//! Creates rclrs endpoints for types loaded at run time. Each is tied here to the one type whose
//! support it was created with, which is what makes its buffers safe to read.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;

use rclrs::{IntoPrimitiveOptions, MessageInfo, Node, Promise, QoSProfile, RclrsError};
use tokio::sync::oneshot;

pub(crate) use super::buffer::Received;
use super::buffer::{Buffer, Exchange, with_support};
use super::responses::{self, BURST};
use super::types::{MessageType, ServiceType, Support};
use crate::ros::{FitError, RosError, TypeError};
use crate::value::Value;

/// rclrs blanks a buffer for every endpoint each time it wakes, so most types get a small one.
const SMALL: usize = 1 << 10;
/// The largest C struct. Strings and sequences lie outside it; only fixed arrays make one big.
const LARGE: usize = 16 << 10;

/// Keeps an endpoint alive.
pub(crate) type Handle = Arc<dyn Any + Send + Sync>;
pub(crate) type OnMessage = Box<dyn FnMut(&Received) + Send>;
pub(crate) type OnRequest = Box<dyn FnMut(Value, Encode) + Send>;
/// Makes the response to one request.
pub(crate) type Encode = Box<dyn FnOnce(&Value) -> Result<Release, FitError> + Send + Sync>;
/// Lets the server's thread send a response.
pub(crate) type Release = Box<dyn FnOnce() + Send>;
/// Gives `None` if the client is dropped first.
pub(crate) type Response = Pin<Box<dyn Future<Output = Option<Value>> + Send>>;

/// Publishes a message that has been encoded.
pub(crate) type Outgoing = Box<dyn FnOnce() -> Result<(), RosError> + Send>;

pub(crate) trait Publisher: Send + Sync {
    fn publish(&self, message: &Value) -> Result<(), RosError>;
    /// For publishing later. It allocates.
    fn encode(&self, message: &Value) -> Result<Outgoing, FitError>;
    fn subscriber_count(&self) -> Result<usize, RclrsError>;
    fn name(&self) -> String;
}

pub(crate) trait Client: Send + Sync {
    fn call(&self, request: &Value) -> Result<Response, RosError>;
    fn is_ready(&self) -> Result<bool, RclrsError>;
    fn name(&self) -> String;
}

fn is_small(types: &[&MessageType]) -> Result<bool, TypeError> {
    match types.iter().find(|message| message.native.size > LARGE) {
        None => Ok(types.iter().all(|message| message.native.size <= SMALL)),
        Some(large) => Err(TypeError::Unusable {
            name: large.name().into(),
            problem: format!(
                "its fixed-size part has {} bytes, and the limit is {LARGE}",
                large.native.size
            ),
        }),
    }
}

fn topic_support(message_type: &MessageType) -> Result<Support, TypeError> {
    message_type
        .topic
        .get()
        .copied()
        .ok_or_else(|| TypeError::Unusable {
            name: message_type.name().into(),
            problem: "it was not loaded by name".into(),
        })
}

pub(crate) fn publisher(
    node: &Node,
    name: &str,
    message_type: &'static MessageType,
    qos: QoSProfile,
) -> Result<Box<dyn Publisher>, RosError> {
    let (small, options) = (is_small(&[message_type])?, name.qos(qos));
    with_support(topic_support(message_type)?, || {
        Ok(if small {
            Box::new(Typed(
                node.create_publisher::<Buffer<SMALL>>(options)?,
                message_type,
            )) as _
        } else {
            Box::new(Typed(
                node.create_publisher::<Buffer<LARGE>>(options)?,
                message_type,
            )) as _
        })
    })
}

pub(crate) fn client(
    node: &Node,
    name: &str,
    service: &'static ServiceType,
) -> Result<Box<dyn Client>, RosError> {
    let small = is_small(&[service.request, service.response])?;
    let options = name.keep_last(responses::depth_for(service.response));
    with_support(service.support, || {
        Ok(if small {
            Box::new(Typed(
                node.create_client::<Exchange<SMALL>>(options)?,
                service,
            )) as _
        } else {
            Box::new(Typed(
                node.create_client::<Exchange<LARGE>>(options)?,
                service,
            )) as _
        })
    })
}

struct Typed<Endpoint, Type: 'static>(Endpoint, &'static Type);

impl<const N: usize> Publisher for Typed<rclrs::Publisher<Buffer<N>>, MessageType> {
    fn publish(&self, message: &Value) -> Result<(), RosError> {
        Ok(self.0.publish(&Buffer::encode(self.1, message)?)?)
    }

    fn encode(&self, message: &Value) -> Result<Outgoing, FitError> {
        let (publisher, buffer) = (self.0.clone(), Buffer::encode(self.1, message)?);
        Ok(Box::new(move || Ok(publisher.publish(&buffer)?)))
    }

    fn subscriber_count(&self) -> Result<usize, RclrsError> {
        self.0.get_subscription_count()
    }

    fn name(&self) -> String {
        self.0.topic_name()
    }
}

impl<const N: usize> Client for Typed<rclrs::Client<Exchange<N>>, ServiceType> {
    fn call(&self, request: &Value) -> Result<Response, RosError> {
        let service = self.1;
        let promise: Promise<Buffer<N>> =
            self.0.call(&Buffer::encode(service.request, request)?)?;
        Ok(Box::pin(async move {
            let buffer = promise.await.ok()?;
            // SAFETY: `client` made this endpoint with the service's support, and checked the size.
            Some(unsafe { buffer.claim(service.response) }.to_value())
        }))
    }

    fn is_ready(&self) -> Result<bool, RclrsError> {
        self.0.service_is_ready()
    }

    fn name(&self) -> String {
        self.0.service_name()
    }
}

/// Also gives the topic's full name.
pub(crate) fn subscription(
    node: &Node,
    name: &str,
    message_type: &'static MessageType,
    qos: QoSProfile,
    on_message: OnMessage,
) -> Result<(Handle, String), RosError> {
    fn create<const N: usize>(
        node: &Node,
        options: rclrs::PrimitiveOptions,
        message_type: &'static MessageType,
        mut on_message: OnMessage,
    ) -> Result<(Handle, String), RosError> {
        // The body of an async callback runs straight after the take. A plain callback would wait
        // in a queue of tasks.
        let subscription = node.create_async_subscription(
            options,
            move |buffer: Buffer<N>, info: MessageInfo| {
                // SAFETY: the endpoint has this type's support, and the size was checked below.
                let mut received = unsafe { buffer.claim(message_type) };
                received.info = Some(info);
                on_message(&received);
                std::future::ready(())
            },
        )?;
        let name = subscription.topic_name();
        Ok((subscription, name))
    }
    let create = if is_small(&[message_type])? {
        create::<SMALL>
    } else {
        create::<LARGE>
    };
    with_support(topic_support(message_type)?, || {
        create(node, name.qos(qos), message_type, on_message)
    })
}

pub(crate) fn server(
    node: &Node,
    name: &str,
    service: &'static ServiceType,
    on_request: OnRequest,
) -> Result<Handle, RosError> {
    fn create<const N: usize>(
        node: &Node,
        name: &str,
        service: &'static ServiceType,
        mut on_request: OnRequest,
    ) -> Result<Handle, RosError> {
        let serve = move |buffer: Buffer<N>| {
            // SAFETY: the endpoint has this service's support, and the size was checked below.
            let request = unsafe { buffer.claim(service.request) }.to_value();
            let (sender, receiver) = oneshot::channel();
            let encode = move |response: &Value| {
                let response = Box::new(Buffer::<N>::encode(service.response, response)?);
                // The receiver is only gone once the server's thread is.
                Ok(Box::new(move || _ = sender.send(response)) as Release)
            };
            on_request(request, Box::new(encode));
            async move {
                match receiver.await {
                    Ok(response) => *response,
                    // Nothing can wake this, so the executor drops it and sends nothing.
                    Err(_) => std::future::pending().await,
                }
            }
        };
        Ok(node.create_async_service::<Exchange<N>, _>(name.keep_last(BURST), serve)?)
    }
    let small = is_small(&[service.request, service.response])?;
    let create = if small {
        create::<SMALL>
    } else {
        create::<LARGE>
    };
    with_support(service.support, || create(node, name, service, on_request))
}
