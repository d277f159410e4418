//! Actions: the life of a goal, and clients and servers for any action type.

#[cfg(feature = "ros")]
pub(super) mod clients;
pub(crate) mod goal;
#[cfg(feature = "ros")]
pub(super) mod protocol;
#[cfg(feature = "ros")]
pub(super) mod server;
