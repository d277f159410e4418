//! The leaves that use any installed action, service or topic.

#[cfg(feature = "ros")]
mod action;
#[cfg(feature = "ros")]
mod action_target;
mod attributes;
#[cfg(feature = "ros")]
mod cancel;
#[cfg(feature = "ros")]
mod endpoint;
mod generic;
mod kind;
mod mapping;
mod outgoing;
#[cfg(feature = "ros")]
mod publish;
#[cfg(feature = "ros")]
mod service;
#[cfg(feature = "ros")]
mod subscribe;
#[cfg(feature = "ros")]
mod typed;

pub(crate) use generic::register;
#[cfg(feature = "ros")]
pub(super) use kind::connector;
pub(crate) use mapping::{Ending, Mapping, Setting};
#[cfg(feature = "ros")]
pub use typed::RosAction;
pub(super) use {
    attributes::bad_literal,
    kind::{Connector, LeafKind, Protocol, needs_ros},
    outgoing::Outgoing,
};
