//! Converts messages of compiled Rust types, whose RMW form is the same C struct.

use std::borrow::Cow;

use rosidl_runtime_rs::{Action, Message, RmwMessage};

use super::{ActionType, MessageType, codec};
use crate::ros::{RosError, TypeError};
use crate::value::Value;

impl MessageType {
    /// The installed type that `M` was generated from.
    pub fn of<M: Message>() -> Result<&'static Self, TypeError> {
        let name = M::RmwMsg::TYPE_NAME;
        let installed = Self::load_part(name)?;
        // The same handle means the same library, and so the same definition.
        let handle = installed.topic.get().map(|support| support.0);
        if handle == Some(M::RmwMsg::get_type_support())
            && installed.native.size == size_of::<M::RmwMsg>()
        {
            return Ok(installed);
        }
        let problem = "the installed definition is not the one this program was built with".into();
        Err(TypeError::Unusable {
            name: name.into(),
            problem,
        })
    }
}

impl ActionType {
    /// The installed type that `A` was generated from.
    pub fn of<A: Action>() -> Result<&'static Self, TypeError> {
        let goal = <A::Goal as Message>::RmwMsg::TYPE_NAME;
        Self::load(goal.strip_suffix("_Goal").unwrap_or(goal))
    }
}

/// A compiled message as a value for the blackboard.
pub fn to_value<M: Message>(message: M) -> Result<Value, RosError> {
    let message_type = MessageType::of::<M>()?;
    let native = M::into_rmw_message(Cow::Owned(message));
    // SAFETY: an `RmwMessage` is the C struct of its type support, as rclrs relies on too,
    // and `of` checked that this is the type support of `message_type`.
    Ok(unsafe { codec::read(message_type, std::ptr::from_ref(&*native).cast()) })
}

/// A value as a compiled message; the fields it lacks take their defaults.
pub fn from_value<M: Message>(value: &Value) -> Result<M, RosError> {
    let message_type = MessageType::of::<M>()?;
    let mut native = M::RmwMsg::default();
    // SAFETY: as in `to_value`; its strings and sequences use the C allocator.
    unsafe { codec::write(message_type, std::ptr::from_mut(&mut native).cast(), value) }?;
    Ok(M::from_rmw_message(native))
}
