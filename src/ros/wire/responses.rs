//! Tells a blank response its type, so that whatever the middleware leaves in it is freed.
//!
//! Cyclone DDS hands each client the replies to every other client too. Its RMW deserializes one,
//! sees whose it is, and reports that nothing came; rclrs then drops the buffer. The buffer comes
//! from `Default`, and of the client that takes into it rclrs shows only the rcl handle. So a
//! client carries the number of its response type in the one setting that is ours to choose and
//! that rcl gives back: the depth of its queue.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use rclrs::{RclPrimitive, RclPrimitiveHandle, RclPrimitiveKind};

use super::types::MessageType;
use crate::ros::lock;

/// How many requests or replies may wait to be taken. The standard 10 loses some in a burst,
/// and keeping all would let a dead peer block the sender.
pub(super) const BURST: u32 = 1024;

/// It grows with the types that are loaded, which are never unloaded either.
static TYPES: Mutex<Vec<&'static MessageType>> = Mutex::new(Vec::new());

thread_local! {
    static TAKING: Cell<Option<&'static MessageType>> = const { Cell::new(None) };
}

/// The start of `rcl_client_options_t`, which is the same in every distribution.
#[repr(C)]
struct Options {
    history: c_int,
    depth: usize,
}

unsafe extern "C" {
    fn rcl_client_get_options(client: *const c_void) -> *const Options;
}

/// The depth that a client with this response must have.
pub(super) fn depth_for(response: &'static MessageType) -> u32 {
    let mut types = lock(&TYPES);
    let known = types.iter().position(|it| std::ptr::eq(*it, response));
    let number = known.unwrap_or_else(|| {
        types.push(response);
        types.len() - 1
    });
    BURST + number as u32
}

fn response_of(endpoint: &dyn RclPrimitive) -> Option<&'static MessageType> {
    if endpoint.kind() != RclPrimitiveKind::Client {
        return None;
    }
    let RclPrimitiveHandle::Client(client) = endpoint.handle() else {
        return None;
    };
    // SAFETY: the client is locked and alive, and so are its options. An invalid one gives null.
    let options = unsafe { rcl_client_get_options((&raw const *client).cast()).as_ref() }?;
    let number = options.depth.checked_sub(BURST as usize)?;
    lock(&TYPES).get(number).copied()
}

/// Called before each endpoint takes.
pub(super) fn prepare(endpoint: &dyn RclPrimitive) {
    TAKING.set(response_of(endpoint));
}

/// The type of the response that this thread is about to take. Only the first caller gets it.
pub(super) fn expected() -> Option<&'static MessageType> {
    TAKING.take()
}
