//! Services: clients and servers for any type, and a call with its timeouts.

pub(super) mod client;
pub(super) mod pending_call;
pub(super) mod renewing;
pub(super) mod server;
