//! A leaf file as it is written. `check` decides whether it makes sense.

use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, Error, MapAccess, Visitor};

use crate::ros::topic::qos::Qos;
use crate::source::yaml::{Entries, Spanned};
use crate::value::Value;

pub(super) type Text = Spanned<String>;

/// Read on its own first, so that a newer file is refused for its version and not for a new key.
#[derive(Deserialize)]
pub(super) struct Versioned {
    pub version: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct File {
    #[serde(rename = "version")]
    _version: Value,
    #[serde(default)]
    pub(super) leaves: Entries<Leaf>,
    #[serde(default)]
    pub(super) serve: Entries<Served>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Served {
    pub action: Option<Text>,
    pub service: Option<Text>,
    pub tree: Text,
    pub feedback: Option<Spanned<Fields>>,
    pub result: Option<Spanned<Fields>>,
    pub response: Option<Spanned<Fields>>,
    #[serde(default)]
    pub preempt: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Leaf {
    pub description: Option<String>,
    pub kind: Option<Spanned<Kind>>,

    pub action: Option<Text>,
    pub cancel: Option<Text>,
    pub service: Option<Text>,
    pub publish: Option<Text>,
    pub subscribe: Option<Text>,
    pub wait_message: Option<Text>,
    pub name: Option<Text>,
    pub name_port: Option<Text>,

    pub inputs: Entries<PortOrType>,
    pub outputs: Entries<PortOrType>,
    pub memory: Entries<Value>,

    pub goal: Option<Spanned<Fields>>,
    pub request: Option<Spanned<Fields>>,
    pub message: Option<Spanned<Fields>>,

    pub timeouts: Timeouts,
    pub uses: Vec<String>,
    pub resend: Option<Text>,
    pub wait_for_cancels: Option<Text>,
    pub wait_for_subscribers: Option<Text>,
    pub max_age: Option<Text>,
    pub period: Option<Text>,
    pub queued: Option<Text>,
    pub qos: Option<Spanned<Qos>>,

    pub on_start: Option<Text>,
    pub on_feedback: Option<Text>,
    pub on_result: Option<Text>,
    pub on_response: Option<Text>,
    pub on_message: Option<Text>,
    pub on_abort: Option<Text>,
    pub on_cancel: Option<Text>,
    pub on_reject: Option<Text>,
    pub on_timeout: Option<Text>,
    pub on_silence: Option<Text>,
    pub on_halt: Option<Text>,
    pub on_success: Option<Text>,
    pub on_failure: Option<Text>,
    pub success_if: Option<Text>,
    pub success_despite: Despite,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Action,
    Condition,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Timeouts {
    pub server_wait: Option<Text>,
    pub goal_ack: Option<Text>,
    pub cancel: Option<Text>,
    pub response: Option<Text>,
}

/// Someone else's cancel is not here: the work was not done, and no leaf may say that it was.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Despite {
    pub abort: Option<Text>,
    pub reject: Option<Text>,
    pub timeout: Option<Text>,
    pub silence: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Port {
    #[serde(rename = "type")]
    pub type_name: Option<Text>,
    pub default: Option<Spanned<Value>>,
    /// What scripts call it.
    #[serde(rename = "as")]
    pub alias: Option<String>,
    pub optional: bool,
    pub ignore_empty: bool,
    pub description: Option<String>,
}

/// `speed: double` is short for `speed: {type: double}`.
pub(super) enum PortOrType {
    Port(Box<Port>),
    Type(String),
}

impl<'de> Deserialize<'de> for PortOrType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = PortOrType;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a type such as `double`, or `{type: double, default: 1}`")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<PortOrType, E> {
                Ok(PortOrType::Type(name.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<PortOrType, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(PortOrType::Port)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

/// What a field of the outgoing message is set to, or the fields within it.
pub(super) enum Fields {
    Expression(String),
    /// Kept as it is, since the script language would round the largest integers.
    Constant(Value),
    Within(Entries<Spanned<Fields>>),
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyFields)
    }
}

struct AnyFields;

impl<'de> Visitor<'de> for AnyFields {
    type Value = Fields;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an expression, in which a port is written without braces")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Fields, E> {
        Ok(Fields::Expression(text.into()))
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Fields, E> {
        Ok(Fields::Constant(Value::Bool(flag)))
    }

    fn visit_i64<E: Error>(self, int: i64) -> Result<Fields, E> {
        Ok(Fields::Constant(Value::Int(int)))
    }

    fn visit_u64<E: Error>(self, int: u64) -> Result<Fields, E> {
        Ok(Fields::Constant(crate::value::PortValue::into_value(int)))
    }

    fn visit_f64<E: Error>(self, real: f64) -> Result<Fields, E> {
        Ok(Fields::Constant(Value::Real(real)))
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(self, list: A) -> Result<Fields, A::Error> {
        Value::deserialize(serde::de::value::SeqAccessDeserializer::new(list)).map(Fields::Constant)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Fields, A::Error> {
        Entries::read(map).map(Fields::Within)
    }
}
