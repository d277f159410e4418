//! The kinds of ROS leaf, and the way from a type's name to a leaf that runs.

use std::sync::Arc;

use super::{Mapping, Setting};
use crate::engine::Behavior;
#[cfg(feature = "ros")]
use crate::ros::Ros;
use crate::ros::topic::qos::Qos;
use crate::ros::types::index::{self, InterfaceKind};
use crate::ros::{ActionType, MessageType, RosError, ServiceType, TypeError};

/// What a leaf does with its endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LeafKind {
    Action,
    /// Cancels every client's goals.
    Cancel,
    Service,
    Publish,
    Subscribe,
    WaitMessage,
}

impl LeafKind {
    /// What the message that it sends is called.
    pub(crate) fn sends(self) -> Option<&'static str> {
        match self {
            Self::Action => Some("goal"),
            Self::Service => Some("request"),
            Self::Publish => Some("message"),
            Self::Cancel | Self::Subscribe | Self::WaitMessage => None,
        }
    }

    /// What the message that ends a run is called.
    pub(crate) fn receives(self) -> Option<&'static str> {
        match self {
            Self::Action => Some("result"),
            Self::Service => Some("response"),
            Self::Subscribe | Self::WaitMessage => Some("message"),
            Self::Cancel | Self::Publish => None,
        }
    }

    /// What it can be told, besides its name.
    pub(crate) fn settings(self) -> &'static [Setting] {
        use Setting::*;
        match self {
            Self::Action => &[ServerWait, GoalAck, Cancel, Resend, WaitForCancels],
            Self::Cancel => &[ServerWait, Cancel],
            Self::Service => &[ServerWait, Response, Period, MaxAge],
            Self::Publish => &[ServerWait, WaitForSubscribers],
            Self::Subscribe => &[MaxAge],
            Self::WaitMessage => &[Queued],
        }
    }

    pub(crate) fn has_qos(self) -> bool {
        self.kind() == InterfaceKind::Message
    }

    fn kind(self) -> InterfaceKind {
        match self {
            Self::Action | Self::Cancel => InterfaceKind::Action,
            Self::Service => InterfaceKind::Service,
            Self::Publish | Self::Subscribe | Self::WaitMessage => InterfaceKind::Message,
        }
    }

    /// The package of a well-formed type name.
    pub(crate) fn package(self, type_name: &str) -> Result<&str, TypeError> {
        index::split_name(type_name, self.kind()).map(|(package, _)| package)
    }

    /// Loads the type. With no ROS sourced there is none, and only the name's form is checked.
    pub(crate) fn load(self, type_name: &str) -> Result<Option<Protocol>, TypeError> {
        let loaded = match self {
            Self::Action => ActionType::load(type_name).map(Protocol::Action),
            Self::Cancel => ActionType::load(type_name).map(Protocol::Cancel),
            Self::Service => ServiceType::load(type_name).map(Protocol::Service),
            Self::Publish => MessageType::load(type_name).map(Protocol::Publish),
            Self::Subscribe => MessageType::load(type_name).map(Protocol::Subscribe),
            Self::WaitMessage => MessageType::load(type_name).map(Protocol::WaitMessage),
        };
        match loaded {
            Err(TypeError::NoRos) => Ok(None),
            other => other.map(Some),
        }
    }
}

/// A [`LeafKind`] with its installed type.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Protocol {
    Action(&'static ActionType),
    Cancel(&'static ActionType),
    Service(&'static ServiceType),
    Publish(&'static MessageType),
    Subscribe(&'static MessageType),
    WaitMessage(&'static MessageType),
}

impl Protocol {
    /// The type of its `goal`, `response` and so on.
    pub(crate) fn part(self, name: &str) -> Option<&'static MessageType> {
        match (self, name) {
            (Self::Action(action) | Self::Cancel(action), "goal") => Some(action.goal),
            (Self::Action(action), "feedback") => Some(action.feedback),
            (Self::Action(action), "result") => Some(action.result),
            (Self::Service(service), "request") => Some(service.request),
            (Self::Service(service), "response") => Some(service.response),
            (
                Self::Publish(message) | Self::Subscribe(message) | Self::WaitMessage(message),
                "message",
            ) => Some(message),
            _ => None,
        }
    }
}

/// Makes a leaf that runs on a node.
pub(crate) type Connector = Arc<
    dyn Fn(Protocol, Qos, Box<dyn Mapping>) -> Result<Box<dyn Behavior>, RosError> + Send + Sync,
>;

/// Reached only through a pointer that [`Ros::new`] stores. A program that makes no node thus
/// links no ROS library, although it registers the same leaves.
#[cfg(feature = "ros")]
pub(crate) fn connector(ros: &Ros) -> Connector {
    let ros = ros.clone();
    Arc::new(move |protocol, qos, mapping| match protocol {
        Protocol::Action(action) => super::action::leaf(ros.action_connector(action), mapping),
        Protocol::Cancel(action) => super::cancel::leaf(&ros, action, mapping),
        Protocol::Service(service) => super::service::leaf(&ros, service, mapping),
        Protocol::Publish(message) => super::publish::leaf(&ros, message, qos, mapping),
        Protocol::Subscribe(message) => super::subscribe::leaf(&ros, message, qos, mapping),
        Protocol::WaitMessage(message) => super::wait_message::leaf(&ros, message, qos, mapping),
    })
}
