//! Message, service and action types that were loaded at run time.

use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::abi::{Assign, Fini, Init, Resize};
use super::codec::Owned;
use crate::ros::FitError;
use crate::ros::types::field::Field;
use crate::ros::types::index::Constant;
use crate::value::{Layout, Record, Value, text};

/// A ROS message type. Its messages are [`Value::Record`]s.
pub struct MessageType {
    pub(super) name: String,
    pub(super) layout: Arc<Layout>,
    pub(super) fields: Vec<Field>,
    pub(super) constants: Vec<(String, Constant)>,
    pub(super) default: OnceLock<Value>,
    /// Set once the type is loaded by name rather than met inside another.
    pub(super) topic: OnceLock<Support>,
    pub(super) native: Native,
}

/// How the type's C struct is laid out, made and freed.
pub(super) struct Native {
    pub size: usize,
    pub init: Init,
    pub fini: Fini,
    /// One for each of the type's fields.
    pub fields: Vec<NativeField>,
}

pub(super) struct NativeField {
    pub offset: usize,
    pub resize: Option<Resize>,
    pub assign: Option<Assign<u8>>,
    pub assign_wide: Option<Assign<u16>>,
    /// Whether it is a `uint8[]` with the flag `is_rosidl_buffer`, as from Lyrical on.
    pub may_be_buffer: bool,
}

/// A type support handle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Support(pub *const c_void);

// SAFETY: it points to a static in a library that stays loaded, and only rcl follows it.
unsafe impl Send for Support {}
// SAFETY: as above.
unsafe impl Sync for Support {}

impl MessageType {
    /// The full name, such as `std_msgs/msg/String`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The layout that all received messages of this type share.
    pub(crate) fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// The message in which every field has its default.
    pub fn default_value(&self) -> &Value {
        self.default.get_or_init(|| Owned::new(self).to_value())
    }

    /// The value of one of the type's constants.
    pub fn constant(&self, name: &str) -> Option<Value> {
        match &self.constants.iter().find(|(known, _)| known == name)?.1 {
            Constant::Text(text) => Some(text.as_str().into()),
            Constant::Scalar(text) => text::scalar(text),
        }
    }

    /// The message that sending `value` would deliver: every field is present and in range.
    pub fn conform(&self, value: &Value) -> Result<Value, FitError> {
        let mut message = Owned::new(self);
        message.fill(value)?;
        Ok(message.to_value())
    }

    /// A message with these fields and defaults for the rest. It is checked when it is sent.
    pub fn record<'a>(&self, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        let Value::Record(defaults) = self.default_value() else {
            return Record::from_fields(self.name(), fields).into();
        };
        let set = |record: Record, (name, value)| record.with(name, value);
        fields.into_iter().fold(Record::clone(defaults), set).into()
    }

    pub(crate) fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub(crate) fn constant_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.constants.iter().map(|(name, _)| name.as_str())
    }
}

impl fmt::Debug for MessageType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A ROS service type.
#[derive(Debug)]
pub struct ServiceType {
    /// What a client sends.
    pub request: &'static MessageType,
    /// What the server answers.
    pub response: &'static MessageType,
    pub(super) name: String,
    #[cfg_attr(not(feature = "ros"), expect(dead_code))]
    pub(super) support: Support,
}

impl ServiceType {
    /// The full name, such as `std_srvs/srv/SetBool`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A ROS action type.
#[derive(Debug)]
#[cfg_attr(not(feature = "ros"), expect(dead_code))]
pub struct ActionType {
    /// What a client asks for.
    pub goal: &'static MessageType,
    /// What the server answers at the end.
    pub result: &'static MessageType,
    /// What the server reports on the way.
    pub feedback: &'static MessageType,
    pub(super) name: String,
    pub(crate) send_goal: ServiceType,
    pub(crate) get_result: ServiceType,
    pub(crate) feedback_message: &'static MessageType,
}

impl ActionType {
    /// The full name, such as `nav2_msgs/action/Spin`.
    pub fn name(&self) -> &str {
        &self.name
    }
}
