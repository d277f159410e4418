//! Topics: publishers and subscriptions for any type, their QoS, and how leaves hear them.

#[cfg(feature = "ros")]
pub(super) mod arrival;
#[cfg(feature = "ros")]
pub(super) mod endpoints;
#[cfg(feature = "ros")]
mod inbox;
#[cfg(feature = "ros")]
pub(super) mod listener;
#[cfg(feature = "ros")]
pub(super) mod polled;
#[cfg(feature = "ros")]
pub(super) mod publisher;
pub(super) mod qos;
#[cfg(feature = "ros")]
mod reader;
#[cfg(feature = "ros")]
pub(super) mod shared;
