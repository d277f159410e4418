//! The leaves that use any installed action, service or topic.

mod action;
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
mod service_guard;
#[cfg(feature = "ros")]
mod subscribe;
#[cfg(feature = "ros")]
mod typed;
mod unconnected;
#[cfg(feature = "ros")]
mod wait_message;

pub(crate) use generic::register;
#[cfg(feature = "ros")]
pub(super) use kind::connector;
pub(crate) use mapping::{Effects, Ending, Mapping, Setting, Stage, Writing};
#[cfg(feature = "ros")]
pub use typed::RosAction;
pub(crate) use {
    action::leaf as action_leaf,
    kind::{LeafKind, Protocol},
    unconnected::Unconnected,
};
pub(super) use {attributes::bad_literal, kind::Connector, outgoing::Outgoing};
