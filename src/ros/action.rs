//! Actions: the life of a goal, and clients and servers for any action type.

#[cfg(feature = "ros")]
pub(super) mod clients;
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "a simulated server uses only part of it")
)]
pub(crate) mod goal;
#[cfg(feature = "ros")]
pub(super) mod guardian;
#[cfg(feature = "ros")]
pub(super) mod protocol;
pub(crate) mod sender;
#[cfg(feature = "ros")]
pub(super) mod server;
