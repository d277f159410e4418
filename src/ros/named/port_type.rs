//! The types that a named leaf's ports can have. Converting to one needs no ROS.

use std::sync::Arc;

use crate::ros::types::field::Integer;
use crate::ros::types::index::{self, InterfaceKind};
use crate::ros::types::{fit, literal};
use crate::source::{Diagnostic, did_you_mean};
use crate::value::{PortValue, Type, Value, text};

#[derive(Clone, Debug, PartialEq)]
enum Item {
    Any,
    Bool,
    Integer(Integer),
    Real,
    Text,
    /// By its full name.
    Message(String),
}

const fn integer(signed: bool, bytes: u8) -> Item {
    Item::Integer(Integer { signed, bytes })
}

/// ROS's names, and those of C++ that node models use.
const NAMES: [(&str, Item); 16] = [
    ("any", Item::Any),
    ("bool", Item::Bool),
    ("string", Item::Text),
    ("double", Item::Real),
    ("int", integer(true, 4)),
    ("float", Item::Real),
    ("float32", Item::Real),
    ("float64", Item::Real),
    ("int8", integer(true, 1)),
    ("int16", integer(true, 2)),
    ("int32", integer(true, 4)),
    ("int64", integer(true, 8)),
    ("uint8", integer(false, 1)),
    ("uint16", integer(false, 2)),
    ("uint32", integer(false, 4)),
    ("uint64", integer(false, 8)),
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PortType {
    name: String,
    item: Item,
    is_list: bool,
}

impl PortType {
    pub(super) fn parse(name: &str) -> Result<Self, Diagnostic> {
        let unknown = |help| {
            Diagnostic::error("unknown-type", format!("`{name}` is not a port type")).help(help)
        };
        let single = name.strip_suffix("[]").unwrap_or(name);
        let brackets = &name[single.len()..];
        let (single, item) = match NAMES.into_iter().find(|(known, _)| *known == single) {
            Some((known, item)) => (known.to_owned(), item),
            None if single.contains(['/', ':']) => {
                let (package, message) = index::split_name(single, InterfaceKind::Message)
                    .map_err(|_| unknown("write a message type as `package/msg/Name`".into()))?;
                let full = format!("{package}/msg/{message}");
                (full.clone(), Item::Message(full))
            }
            None => return Err(unknown(did_you_mean(single, NAMES.map(|(known, _)| known)))),
        };
        Ok(Self {
            name: single + brackets,
            item,
            is_list: !brackets.is_empty(),
        })
    }

    pub(super) fn any() -> Self {
        Self {
            name: "any".into(),
            item: Item::Any,
            is_list: false,
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The message type that it is, or is a list of.
    pub(super) fn message(&self) -> Option<&str> {
        match &self.item {
            Item::Message(name) => Some(name),
            _ => None,
        }
    }

    pub(super) fn is_list(&self) -> bool {
        self.is_list
    }

    pub(super) fn is_text(&self) -> bool {
        self.declared() == Type::Text
    }

    /// What the port declares for its key.
    pub(super) fn declared(&self) -> Type {
        match self.item {
            _ if self.is_list => Type::Untyped,
            Item::Any | Item::Message(_) => Type::Untyped,
            Item::Bool => Type::Bool,
            Item::Integer(Integer { bytes: 8, .. }) => Type::Int64,
            Item::Integer(_) => Type::Int,
            Item::Real => Type::Real,
            Item::Text => Type::Text,
        }
    }

    /// The empty value, unless it is a message, whose type alone knows.
    pub(super) fn blank(&self) -> Option<Value> {
        Some(match self.item {
            _ if self.is_list => Value::List(Arc::default()),
            Item::Message(_) => return None,
            Item::Bool => Value::Bool(false),
            Item::Integer(_) => Value::Int(0),
            Item::Real => Value::Real(0.0),
            Item::Any | Item::Text => "".into(),
        })
    }

    /// Reads text as a literal. Messages and lists pass as they are: they are checked when sent.
    pub(super) fn convert(&self, value: &Value) -> Result<Value, String> {
        if !self.is_list {
            return self.convert_item(value);
        }
        let items: Vec<Value> = match value {
            _ if value.items().is_some() => return Ok(value.clone()),
            Value::Text(list) => match literal::parse(&self.name, list).transpose()? {
                Some(Value::List(items)) => items.to_vec(),
                Some(other) => return Err(self.mismatch(&other)),
                None => text::list_items(list).map(Value::from).collect(),
            },
            other => return Err(self.mismatch(other)),
        };
        let converted = items.iter().map(|item| self.convert_item(item));
        converted.collect::<Result<_, _>>().map(Value::List)
    }

    fn convert_item(&self, value: &Value) -> Result<Value, String> {
        match (&self.item, value) {
            (Item::Any, _) | (Item::Message(_), Value::Record(_)) => Ok(value.clone()),
            (Item::Bool, _) => fit::flag(value, None).map(Value::Bool),
            (Item::Integer(kind), _) => fit::whole(value, *kind, None),
            (Item::Real, _) => match literal::nanoseconds(value) {
                Some(time) => Ok(Value::Real(time as f64 / 1e9)),
                None => fit::float64(value, None).map(Value::Real),
            },
            (Item::Text, _) => Arc::from_value(value)
                .map(Value::Text)
                .map_err(|_| self.mismatch(value)),
            (Item::Message(name), Value::Text(text)) => {
                match literal::parse_geometry(name, text)? {
                    record @ Value::Record(_) => Ok(record),
                    other => Err(self.mismatch(&other)),
                }
            }
            (Item::Message(name), _) => match value.as_f64().filter(|_| literal::is_time(name)) {
                Some(seconds) => literal::time(seconds),
                None => Err(self.mismatch(value)),
            },
        }
    }

    fn mismatch(&self, value: &Value) -> String {
        format!("expected a {}, not {}", self.name, value.describe())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(type_name: &str, value: impl Into<Value>) -> Result<String, String> {
        let converted = PortType::parse(type_name).unwrap().convert(&value.into());
        converted.map(|value| value.to_string())
    }

    #[test]
    fn a_literal_is_read_whole_or_refused() {
        assert_eq!(convert("double", " 12").unwrap(), "12.0");
        assert_eq!(convert("uint16", "30.0").unwrap(), "30");
        assert_eq!(convert("int[]", "100; 104;").unwrap(), "[100,104]");
        for (type_name, text) in [
            ("double", "1,57"),
            ("uint8", "256"),
            ("int", "1.5"),
            ("bool", "2"),
        ] {
            assert!(convert(type_name, text).is_err(), "{text}");
        }
    }

    #[test]
    fn seconds_and_durations_convert_both_ways() {
        let duration = r#"{"sec":1,"nanosec":500000000}"#;
        assert_eq!(
            convert("builtin_interfaces/Duration", "1.5").unwrap(),
            duration
        );
        assert_eq!(
            convert("double", literal::time(1.5).unwrap()).unwrap(),
            "1.5"
        );
    }
}
