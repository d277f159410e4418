//! Actions: the life of a goal, and clients and servers for any action type.

#[cfg(feature = "ros")]
pub(super) mod clients;
pub(crate) mod goal;
#[cfg(feature = "ros")]
pub(super) mod protocol;
pub(crate) mod sender;
#[cfg(feature = "ros")]
pub(super) mod server;
