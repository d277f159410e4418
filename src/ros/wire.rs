//! ROS types loaded at run time, and their messages as C structs. This is the crate's only
//! `unsafe` code; what it exports is safe to use in any way.

#![allow(unsafe_code)]

mod abi;
#[cfg(feature = "ros")]
mod buffer;
#[cfg(feature = "ros")]
pub(super) mod built_for;
mod codec;
#[cfg(feature = "ros")]
mod compiled;
#[cfg(feature = "ros")]
pub(super) mod erased;
mod library;
#[cfg(feature = "ros")]
pub(super) mod logging;
pub(super) mod rcl;
#[cfg(feature = "ros")]
pub(super) mod redeclare;
#[cfg(feature = "ros")]
mod responses;
#[cfg(feature = "ros")]
pub(super) mod scheduling;
mod types;
#[cfg(feature = "ros")]
pub(super) mod wait;

#[cfg(feature = "ros")]
pub use compiled::{from_value, to_value};
pub use types::{ActionType, MessageType, ServiceType};
