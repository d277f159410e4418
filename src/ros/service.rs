//! Services: clients and servers for any type, and a call with its timeouts.

pub(super) mod endpoints;
pub(super) mod pending_call;
pub(super) mod renewing;
