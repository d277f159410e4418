//! One Rust type that stands for every ROS message in rclrs's generic code.
//!
//! rclrs gives rcl the address of the Rust value, so bytes that start with the C struct are a
//! message. It asks the Rust type for two things that only the ROS type knows. A blank message is
//! all zeros, which owns nothing and which every middleware can deserialize into. The type support
//! is needed only while an endpoint is created, and comes from a thread-local.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

use rclrs::MessageInfo;
use rosidl_runtime_rs::{Message, RmwMessage, Service};

use super::codec::{self, Owned};
use super::responses;
use super::types::{MessageType, Support};
use crate::ros::FitError;
use crate::value::{Selection, Value};

thread_local! {
    static CREATING: Cell<*const c_void> = const { Cell::new(std::ptr::null()) };
}

/// Runs `create` with `support` as the type support of every [`Buffer`] and [`Exchange`].
/// At any other time that is null, which rcl refuses.
pub(super) fn with_support<T>(support: Support, create: impl FnOnce() -> T) -> T {
    CREATING.set(support.0);
    let created = create();
    CREATING.set(std::ptr::null());
    created
}

/// Room for a C message of up to `N` bytes.
#[repr(C, align(16))]
#[derive(Debug)]
pub(super) struct Buffer<const N: usize> {
    bytes: [MaybeUninit<u8>; N],
    /// What the bytes are. While this is unknown they are neither read nor freed.
    holds: Option<&'static MessageType>,
}

impl<const N: usize> Buffer<N> {
    pub(super) fn encode(
        message_type: &'static MessageType,
        value: &Value,
    ) -> Result<Self, FitError> {
        if message_type.native.size > N {
            return Err(format!("{} does not fit {N} bytes", message_type.name()).into());
        }
        let mut buffer = Self {
            bytes: [MaybeUninit::new(0); N],
            holds: Some(message_type),
        };
        let memory = buffer.bytes.as_mut_ptr().cast();
        // SAFETY: the struct fits, and is initialized before it is written to.
        unsafe {
            codec::initialize(message_type, memory);
            codec::write(message_type, memory, value)?;
        }
        Ok(buffer)
    }

    /// Takes ownership of what the middleware wrote.
    ///
    /// # Safety
    /// The buffer was received from an endpoint of this type, whose struct fits it.
    pub(super) unsafe fn claim(mut self, message_type: &'static MessageType) -> Received {
        self.holds = None;
        // SAFETY: by the contract above. The buffer now `holds` nothing, so it frees nothing.
        let message = unsafe { Owned::take(message_type, self.bytes.as_ptr().cast()) };
        Received {
            message: Arc::new(message),
            info: None,
        }
    }
}

/// A received message, of which only the wanted parts need be copied out. Its clones share it.
#[derive(Clone)]
pub(crate) struct Received {
    message: Arc<Owned<'static>>,
    /// Of a topic's message.
    pub info: Option<MessageInfo>,
}

impl Received {
    pub(crate) fn to_value(&self) -> Value {
        self.message.to_value()
    }

    /// The message, with its defaults in place of what is not selected.
    pub(crate) fn select(&self, selection: &Selection) -> Value {
        self.message.select(selection)
    }

    pub(crate) fn field(&self, name: &str) -> Option<Value> {
        self.message.field(name)
    }
}

impl<const N: usize> Default for Buffer<N> {
    fn default() -> Self {
        Self {
            bytes: [MaybeUninit::new(0); N],
            // All zeros are a message of any type that fits.
            holds: responses::expected().filter(|response| response.native.size <= N),
        }
    }
}

impl<const N: usize> Clone for Buffer<N> {
    fn clone(&self) -> Self {
        let copy = |message_type| {
            // SAFETY: `holds` says what the bytes are.
            let value = unsafe { codec::read(message_type, self.bytes.as_ptr().cast()) };
            Self::encode(message_type, &value).ok()
        };
        self.holds.and_then(copy).unwrap_or_default()
    }
}

impl<const N: usize> Drop for Buffer<N> {
    fn drop(&mut self) {
        if let Some(message_type) = self.holds {
            // SAFETY: `holds` says what the bytes are, and nothing uses them again.
            unsafe { (message_type.native.fini)(self.bytes.as_mut_ptr().cast()) }
        }
    }
}

impl<const N: usize> Message for Buffer<N> {
    type RmwMsg = Self;

    fn into_rmw_message(message: Cow<'_, Self>) -> Cow<'_, Self> {
        message
    }

    fn from_rmw_message(message: Self) -> Self {
        message
    }
}

impl<const N: usize> RmwMessage for Buffer<N> {
    const TYPE_NAME: &'static str = "a type loaded at run time";

    fn get_type_support() -> *const c_void {
        CREATING.get()
    }
}

/// Any service whose request and response each fit `N` bytes.
pub(super) struct Exchange<const N: usize>;

impl<const N: usize> Service for Exchange<N> {
    type Request = Buffer<N>;
    type Response = Buffer<N>;

    fn get_type_support() -> *const c_void {
        CREATING.get()
    }
}
