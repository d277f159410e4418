//! The leaves that use any installed service or topic, and what they share with action leaves.

mod attributes;
#[cfg(feature = "ros")]
mod endpoint;
mod generic;
mod mapping;
mod outgoing;
#[cfg(feature = "ros")]
mod publish;
mod role;
#[cfg(feature = "ros")]
mod service;
#[cfg(feature = "ros")]
mod subscribe;

pub(crate) use generic::register;
pub(crate) use mapping::{Ending, Mapping, Setting};
#[cfg(feature = "ros")]
pub(super) use role::connector;
pub(super) use {
    attributes::bad_literal,
    outgoing::Outgoing,
    role::{Connector, Protocol, Role, needs_ros},
};
