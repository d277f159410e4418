//! ROS 2 for trees: any installed type, loaded at run time, and the leaves that use it.
//!
//! Types, literals and the leaves' declarations work without the `ros` feature, so that trees can
//! be checked anywhere. Endpoints need it.

pub(crate) mod action;
pub(crate) mod arguments;
mod error;
pub(crate) mod leaves;
#[cfg(feature = "ros")]
pub(crate) mod log;
mod named;
#[cfg(feature = "ros")]
mod node;
pub(crate) mod policy;
#[cfg(feature = "ros")]
mod service;
mod topic;
mod types;
mod wire;
#[cfg(feature = "ros")]
mod write_ahead;

use crate::runtime::lock;

pub use action::goal::GoalId;
pub(crate) use action::goal::Timeouts;
#[cfg(feature = "ros")]
#[doc(hidden)]
pub use action::server::{ActionServer, GoalRequest, ServerGoal};
pub use error::{FitError, RosError, TypeError};
pub(crate) use leaves::register;
pub(crate) use named::{LeafFile, Served, add_leaf_file, add_leaves, served_in};
pub(crate) use types::{index::is_sourced, literal};
#[cfg(feature = "ros")]
pub(crate) use wire::logging::{log_from, logs_debug};
pub use wire::{ActionType, MessageType, ServiceType};
#[cfg(feature = "ros")]
pub(crate) use {
    action::clients::GoalReport,
    action::guardian::{Guardian, guard_if_asked},
    action::protocol::{fields, stamp},
    named::Filled,
    node::{NodeClock, NodeProcess, dropped_log_lines, is_log_blocked},
    service::pending_call::{CallTimeouts, PendingCall, SharedClient},
    topic::polled::PolledSubscription,
    wire::{
        built_for::check_distribution, erased::Received, redeclare::redeclare_flag,
        scheduling::ask_for_short_slices,
    },
    write_ahead::{Release, WriteAhead},
};
#[cfg(feature = "ros")]
pub use {
    leaves::RosAction,
    node::Ros,
    service::client::{Call, ServiceClient},
    service::server::{Reply, ServiceServer},
    topic::{endpoints::Subscription, publisher::Publisher},
    wire::{from_value, to_value},
};

/// Without the `ros` feature there is no node, so an `Option<&Ros>` is always `None`.
#[cfg(not(feature = "ros"))]
#[derive(Clone)]
pub enum Ros {}

#[cfg(not(feature = "ros"))]
impl Ros {
    fn connector(&self) -> leaves::Connector {
        match *self {}
    }

    fn live_timeouts(&self) -> named::LiveTimeouts {
        match *self {}
    }
}
