//! A path such as `poses.0.pose.position.x`, resolved against a message type.

use std::sync::Arc;

use super::field::{Element, FieldType, Shape};
use super::fit;
use crate::ros::{FitError, MessageType};
use crate::source::{Diagnostic, did_you_mean};
use crate::value::{FieldPath, Record, Step, Value};

/// Setting an item makes all those before it, so a slip of the finger must not ask for millions.
const MAX_ITEMS: usize = 1024;

/// A field, or one item of a field that is a list.
#[derive(Clone, Copy, Debug)]
struct Hop {
    owner: &'static MessageType,
    field: usize,
    item: Option<i32>,
}

impl Hop {
    fn name(&self) -> &'static str {
        &self.owner.fields()[self.field].name
    }

    fn kind(&self) -> FieldType {
        let kind = self.owner.fields()[self.field].kind;
        let shape = self.item.map_or(kind.shape, |_| Shape::Single);
        FieldType { shape, ..kind }
    }

    fn index(&self) -> Option<usize> {
        self.item.and_then(|item| item.try_into().ok())
    }

    /// `value` as this place would hold it once sent.
    fn conform(&self, value: &Value) -> Result<Value, FitError> {
        let field = match self.index() {
            None => value.clone(),
            Some(index) => {
                let blank = self.owner.default_value().field(self.name());
                let mut items = self.items(blank.unwrap_or(value), index)?;
                items[index] = value.clone();
                Value::List(items.into())
            }
        };
        let alone = Record::from_fields("", [(self.name(), field)]);
        let whole = self.owner.conform(&alone.into())?;
        let field = whole.stored_field(self.name()).unwrap_or(value);
        match self.index() {
            None => Ok(field.clone()),
            Some(index) => Ok(self.items(field, index)?.swap_remove(index)),
        }
    }

    /// The items of `list`, with blank ones added so that there is one at `index`.
    fn items(&self, list: &Value, index: usize) -> Result<Vec<Value>, FitError> {
        let element = self.kind().element;
        let mut items = fit::items(list, element)?.to_vec();
        let blank = match element {
            Element::Message(message) => message.default_value().clone(),
            Element::String { .. } | Element::WideString { .. } => "".into(),
            _ => Value::Int(0),
        };
        items.resize(items.len().max(index + 1), blank);
        Ok(items)
    }
}

/// The way from a message to one of its parts. With no hops it is the message itself.
#[derive(Debug)]
pub(crate) struct TypedPath {
    message: &'static MessageType,
    hops: Box<[Hop]>,
}

impl TypedPath {
    /// Checks that messages of this type have such a part.
    pub(crate) fn to_read(
        message: &'static MessageType,
        path: &FieldPath,
    ) -> Result<Self, Diagnostic> {
        let mut hops: Vec<Hop> = Vec::new();
        for step in path.steps() {
            let whole = FieldType {
                element: Element::Message(message),
                shape: Shape::Single,
            };
            let kind = hops.last().map_or(whole, Hop::kind);
            let here = hops.last().map_or(message.name(), Hop::name);
            let problem = |text: String| Diagnostic::error("unknown-field", text);
            match (step, kind.shape, kind.element, hops.last_mut()) {
                (Step::Field { name, .. }, Shape::Single, Element::Message(owner), _) => {
                    let field = owner.layout().position(name).ok_or_else(|| {
                        problem(format!("{} has no field `{name}`", owner.name()))
                            .help(did_you_mean(name, owner.layout().fields()))
                    })?;
                    hops.push(Hop {
                        owner,
                        field,
                        item: None,
                    });
                }
                (Step::Field { name, .. }, Shape::Single, ..) => {
                    return Err(problem(format!(
                        "`{here}` is a {kind}, and has no field `{name}`"
                    ))
                    .help(format!("end the path at `{here}`")));
                }
                (Step::Field { name, .. }, ..) => {
                    return Err(
                        problem(format!("`{here}` is a list, and has no field `{name}`"))
                            .help(format!("pick an item first: `{here}.0.{name}`")),
                    );
                }
                (Step::Index(_), Shape::Single, ..) | (Step::Index(_), _, _, None) => {
                    return Err(problem(format!("`{here}` is a {kind}, not a list"))
                        .help("leave the number out"));
                }
                (&Step::Index(index), shape, _, Some(hop)) => {
                    let needed = if index < 0 {
                        index.unsigned_abs()
                    } else {
                        index as u32 + 1
                    };
                    if let Shape::Array(most) | Shape::Sequence { bound: Some(most) } = shape
                        && needed as usize > most
                    {
                        return Err(problem(format!("`{here}` holds at most {most} items"))
                            .help("items are counted from 0"));
                    }
                    hop.item = Some(index);
                }
            }
        }
        Ok(Self {
            message,
            hops: hops.into(),
        })
    }

    /// As [`Self::to_read`], for a part that is to be [set](Self::set).
    pub(crate) fn to_write(
        message: &'static MessageType,
        path: &FieldPath,
    ) -> Result<Self, Diagnostic> {
        let route = Self::to_read(message, path)?;
        let mut items = route.hops.iter().filter_map(|hop| hop.item);
        match items.find(|item| !(0..MAX_ITEMS as i32).contains(item)) {
            None => Ok(route),
            Some(item) => {
                Err(
                    Diagnostic::error("unknown-field", format!("item {item} cannot be set")).help(
                        format!("count from 0 to {}, or give the whole list", MAX_ITEMS - 1),
                    ),
                )
            }
        }
    }

    /// The name of the part's type, and its default value if it is a message.
    pub(crate) fn describe(&self) -> (String, Option<Value>) {
        let message = match self.hops.last().map(Hop::kind) {
            None => self.message,
            Some(FieldType {
                element: Element::Message(message),
                shape: Shape::Single,
            }) => message,
            Some(kind) => return (kind.to_string(), None),
        };
        (message.name().into(), Some(message.default_value().clone()))
    }

    /// How many fields and items lie on the way.
    pub(crate) fn depth(&self) -> usize {
        self.hops
            .iter()
            .map(|hop| 1 + usize::from(hop.item.is_some()))
            .sum()
    }

    /// `value` as the part would hold it once sent. A message of the right type is not copied.
    pub(crate) fn conform(&self, value: &Value) -> Result<Value, FitError> {
        let Some(last) = self.hops.last() else {
            return as_message(self.message, value);
        };
        let FieldType { element, shape } = last.kind();
        let owner = Some(last.owner);
        match (shape, element) {
            (Shape::Single, Element::Message(message)) => as_message(message, value),
            // Numbers can change at every tick, so they take a way that allocates nothing.
            (Shape::Single, Element::Bool) => Ok(Value::Bool(fit::flag(value, owner)?)),
            (Shape::Single, Element::Integer(kind)) => Ok(fit::whole(value, kind, owner)?),
            (Shape::Single, Element::Float32) => {
                Ok(Value::Real(fit::float32(value, owner)?.into()))
            }
            (Shape::Single, Element::Float64) => Ok(Value::Real(fit::float64(value, owner)?)),
            _ => last
                .conform(value)
                .map_err(|error| error.beneath(last.name())),
        }
    }

    /// Puts a [conforming](Self::conform) value into a conforming message.
    /// Only the levels on the way are copied, and only if they are shared.
    pub(crate) fn set(&self, message: &mut Value, value: Value) -> Result<(), FitError> {
        set(&self.hops, message, value)
    }
}

/// Reads the part of an attribute's name, or a leaf file's key, that is a path.
pub(crate) fn parse_path(text: &str) -> Result<FieldPath, Diagnostic> {
    FieldPath::parse(text)
        .filter(|_| text != ".")
        .ok_or_else(|| {
            Diagnostic::error(
                "unknown-field",
                format!("`{text}` is not a path to a field"),
            )
            .help("join names and item numbers with single dots, as in `poses.0.header`")
        })
}

fn as_message(message: &MessageType, value: &Value) -> Result<Value, FitError> {
    match value {
        Value::Record(record)
            if Arc::ptr_eq(record.layout(), message.layout())
                && record.values().len() == message.fields().len() =>
        {
            Ok(value.clone())
        }
        other => message.conform(other),
    }
}

fn set(hops: &[Hop], place: &mut Value, value: Value) -> Result<(), FitError> {
    let Some((hop, rest)) = hops.split_first() else {
        *place = value;
        return Ok(());
    };
    *place = as_message(hop.owner, &std::mem::replace(place, Value::Int(0)))?;
    let field = match place {
        Value::Record(record) => Arc::make_mut(record).values_mut().get_mut(hop.field),
        _ => None,
    };
    let field = field.ok_or_else(|| format!("there is no field `{}`", hop.name()))?;
    let Some(index) = hop.index() else {
        return set(rest, field, value);
    };
    let mut items = hop.items(field, index)?;
    set(rest, &mut items[index], value)?;
    *field = Value::List(items.into());
    Ok(())
}
