//! The leaves that use any installed action, service or topic.

#[cfg(feature = "ros")]
mod action;
mod attributes;
#[cfg(feature = "ros")]
mod cancel;
#[cfg(feature = "ros")]
mod endpoint;
mod generic;
#[cfg(feature = "ros")]
mod line;
mod mapping;
mod outgoing;
#[cfg(feature = "ros")]
mod publish;
mod role;
#[cfg(feature = "ros")]
mod service;
#[cfg(feature = "ros")]
mod subscribe;
#[cfg(feature = "ros")]
mod typed;

pub(crate) use generic::register;
pub(crate) use mapping::{Ending, Mapping, Setting};
#[cfg(feature = "ros")]
pub(super) use role::connector;
#[cfg(feature = "ros")]
pub use typed::RosAction;
pub(super) use {
    attributes::bad_literal,
    outgoing::Outgoing,
    role::{Connector, Protocol, Role, needs_ros},
};
