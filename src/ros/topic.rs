//! Topics: publishers and subscriptions for any type, their QoS, and a topic's latest message.

#[cfg(feature = "ros")]
pub(super) mod endpoints;
#[cfg(feature = "ros")]
pub(super) mod latest;
#[cfg(feature = "ros")]
pub(super) mod polled;
#[cfg(feature = "ros")]
pub(super) mod publisher;
pub(super) mod qos;
