//! A route into a message, such as `poses[0].pose.position.x`.

use std::{
    borrow::Cow,
    fmt,
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use super::{Record, Value};
use crate::source::did_you_mean;

/// One step of a [`FieldPath`].
#[derive(Debug)]
pub(crate) enum Step {
    /// `position` remembers where the field was last found. A script's keys have no type at
    /// load, so it is checked on use and is only searched for when the layout changes.
    Field { name: Box<str>, position: AtomicU32 },
    /// A negative index counts from the end.
    Index(i32),
}

/// A parsed route through fields and list items. The empty path is the value itself.
#[derive(Debug, Default)]
pub(crate) struct FieldPath(Box<[Step]>);

impl FieldPath {
    /// Reads `a.b[0].c`. XML names cannot hold brackets, so `a.b.0.c` means the same.
    pub fn parse(text: &str) -> Option<Self> {
        let dotted = text.replace('[', ".").replace(']', "");
        let dotted = dotted.strip_prefix('.').unwrap_or(&dotted);
        if dotted.is_empty() {
            return Some(Self::default());
        }
        let step = |part: &str| match part.chars().next()? {
            '-' | '0'..='9' => part.parse().ok().map(Step::Index),
            _ => Some(Step::Field {
                name: part.into(),
                position: AtomicU32::new(0),
            }),
        };
        dotted.split('.').map(step).collect::<Option<_>>().map(Self)
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// The value at the end of the path. It is only owned for an item that is stored compactly.
    pub fn get<'a>(&self, root: &'a Value) -> Option<Cow<'a, Value>> {
        self.walk(root).ok()
    }

    /// Like [`Self::get`], for a caller that has nowhere to keep an owned item.
    pub fn get_in_place<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        static BYTES: LazyLock<[Value; 256]> =
            LazyLock::new(|| std::array::from_fn(|byte| Value::Int(byte as i64)));
        let mut value = root;
        for step in &self.0 {
            value = match (step, value) {
                (Step::Field { name, position }, Value::Record(record)) => {
                    field(record, name, position)?
                }
                (Step::Index(index), list) => {
                    let position = list.items()?.position((*index).into())?;
                    match (list, list.items()?.get(position)?) {
                        (_, Cow::Borrowed(item)) => item,
                        (Value::Bytes(bytes), _) => &BYTES[usize::from(bytes[position])],
                        _ => list.as_list()?.get(position)?,
                    }
                }
                _ => return None,
            };
        }
        Some(value)
    }

    /// Why [`Self::get`] finds nothing.
    pub fn explain_miss(&self, root: &Value) -> String {
        match self.walk(root) {
            Err((Step::Field { name, .. }, value)) => value.lacks_field(name),
            Err((Step::Index(index), value)) => value.lacks_item((*index).into()),
            Ok(_) => String::new(),
        }
    }

    /// The field at which [`Self::get`] stops, with the message that lacks it.
    pub fn missing_field<'a>(&'a self, root: &'a Value) -> Option<(&'a str, &'a Record)> {
        match self.walk(root) {
            Err((Step::Field { name, .. }, Value::Record(record))) => Some((name, record)),
            _ => None,
        }
    }

    fn walk<'p, 'a>(&'p self, root: &'a Value) -> Result<Cow<'a, Value>, (&'p Step, &'a Value)> {
        let mut value = root;
        for (taken, step) in self.0.iter().enumerate() {
            let next = match (step, value) {
                (Step::Field { name, position }, Value::Record(record)) => {
                    field(record, name, position)
                }
                (Step::Index(index), _) => match item(value, *index) {
                    Some(Cow::Borrowed(item)) => Some(item),
                    Some(number) if taken + 1 == self.0.len() => return Ok(number),
                    _ => None,
                },
                _ => None,
            };
            value = next.ok_or((step, value))?;
        }
        Ok(Cow::Borrowed(value))
    }
}

impl Value {
    /// The words by which [`Self::lacks_field`] can be told in a reason.
    pub(crate) const NO_FIELD: &str = "has no field";

    /// Says that it has no field of that name, and what it does have.
    pub(crate) fn lacks_field(&self, name: &str) -> String {
        let lack = format!("{} {} `{name:.80}`", self.describe(), Self::NO_FIELD);
        match self {
            Self::Record(record) => {
                format!("{lack}; {}", did_you_mean(name, record.layout().fields()))
            }
            _ => lack,
        }
    }

    /// Says that it has no item at that index, and how many it does have.
    pub(crate) fn lacks_item(&self, index: i64) -> String {
        let lack = format!("{} has no item {index}", self.describe());
        match self.items() {
            Some(items) => format!("{lack}; its length is {}", items.len()),
            None => lack,
        }
    }
}

fn field<'a>(record: &'a Record, name: &str, position: &AtomicU32) -> Option<&'a Value> {
    let mut index = position.load(Relaxed) as usize;
    if record
        .layout()
        .fields()
        .get(index)
        .is_none_or(|found| **found != *name)
    {
        index = record.layout().position(name)?;
        position.store(index as u32, Relaxed);
    }
    record.values().get(index)
}

fn item(list: &Value, index: i32) -> Option<Cow<'_, Value>> {
    let items = list.items()?;
    items.get(items.position(index.into())?)
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(taken, step)| match step {
                Step::Field { name, .. } if taken == 0 => f.write_str(name),
                Step::Field { name, .. } => write!(f, ".{name}"),
                Step::Index(index) => write!(f, "[{index}]"),
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_follows_fields_and_items_in_any_layout() {
        let path = FieldPath::parse("poses[-1].x").unwrap();
        for json in [
            r#"{"poses":[{"x":1},{"x":2}]}"#,
            r#"{"id":0,"poses":[{"y":0,"x":2}]}"#,
        ] {
            let value: Value = serde_json::from_str(json).unwrap();
            assert_eq!(path.get(&value).as_deref(), Some(&Value::Int(2)));
        }
    }

    #[test]
    fn a_miss_names_the_nearest_field() {
        let value: Value = serde_json::from_str(r#"{"pose":{}}"#).unwrap();
        let why = FieldPath::parse("pos.x").unwrap().explain_miss(&value);
        assert_eq!(why, "a message has no field `pos`; did you mean `pose`?");
    }
}
