//! ROS 2 for trees: any installed type, loaded at run time, and the leaves that use it.
//!
//! Types, literals and the leaves' declarations work without the `ros` feature, so that trees can
//! be checked anywhere. Endpoints need it.

mod error;
mod field;
mod fit;
mod goal;
mod index;
mod leaves;
pub(crate) mod literal;
mod named;
mod qos;
mod route;
mod wire;

#[cfg(feature = "ros")]
mod action_link;
#[cfg(feature = "ros")]
mod action_protocol;
#[cfg(feature = "ros")]
mod action_server;
#[cfg(feature = "ros")]
mod exchange;
#[cfg(feature = "ros")]
mod handle;
#[cfg(feature = "ros")]
mod inbox;
#[cfg(feature = "ros")]
mod ledger;
#[cfg(feature = "ros")]
mod pump;
#[cfg(feature = "ros")]
mod renewing;
#[cfg(feature = "ros")]
mod safety_net;
#[cfg(feature = "ros")]
mod service;
#[cfg(feature = "ros")]
mod topic;

use crate::runtime::lock;

#[cfg(feature = "ros")]
#[doc(hidden)]
pub use action_server::{ActionServer, GoalRequest, ServerGoal};
pub use error::{FitError, RosError, TypeError};
pub use goal::GoalId;
pub(crate) use goal::Timeouts;
pub(crate) use index::is_sourced;
pub(crate) use leaves::register;
pub(crate) use named::{add_leaf_file, add_nav2_leaves};
pub use wire::{ActionType, MessageType, ServiceType};
#[cfg(feature = "ros")]
pub(crate) use {
    action_protocol::{fields, stamp},
    exchange::{Caller, Exchange, Patience},
    ledger::GoalReport,
};
#[cfg(feature = "ros")]
pub use {
    handle::Ros,
    leaves::RosAction,
    service::{Call, Reply, ServiceClient, ServiceServer},
    topic::{Publisher, Subscription},
    wire::{from_value, to_value},
};

/// Without the `ros` feature there is no node, so an `Option<&Ros>` is always `None`.
#[cfg(not(feature = "ros"))]
#[derive(Clone)]
pub(crate) enum Ros {}

#[cfg(not(feature = "ros"))]
impl Ros {
    fn connector(&self) -> leaves::Connector {
        match *self {}
    }

    fn live_timeouts(&self) -> named::LiveTimeouts {
        match *self {}
    }
}
