//! Values with named fields. ROS messages take this form, so that only the wire needs ROS.

use std::sync::Arc;

use super::Value;

/// A type's name and its field names, shared by all records of that type.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    type_name: Box<str>,
    fields: Box<[Box<str>]>,
}

impl Layout {
    /// `type_name` is like `geometry_msgs/msg/Point`, or empty if there is none.
    pub fn new<S: Into<Box<str>>>(
        type_name: &str,
        fields: impl IntoIterator<Item = S>,
    ) -> Arc<Self> {
        Arc::new(Self {
            type_name: type_name.into(),
            fields: fields.into_iter().map(Into::into).collect(),
        })
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| **field == *name)
    }

    pub(crate) fn fields(&self) -> &[Box<str>] {
        &self.fields
    }
}

/// Named fields with their values, such as a message.
#[derive(Clone, Debug)]
pub struct Record {
    layout: Arc<Layout>,
    values: Box<[Value]>,
}

impl Record {
    /// Pairs values with the layout's fields, in order. Fields left without a value are absent.
    pub(crate) fn new(layout: &Arc<Layout>, values: impl IntoIterator<Item = Value>) -> Self {
        let values = values.into_iter().take(layout.fields.len()).collect();
        Self {
            layout: layout.clone(),
            values,
        }
    }

    /// A record with a layout of its own.
    pub fn from_fields<S: Into<Box<str>>>(
        type_name: &str,
        fields: impl IntoIterator<Item = (S, Value)>,
    ) -> Self {
        let fields = fields.into_iter();
        let mut names = Vec::<Box<str>>::with_capacity(fields.size_hint().0);
        let mut values = Vec::with_capacity(names.capacity());
        for (name, value) in fields {
            names.push(name.into());
            values.push(value);
        }
        Self::new(&Layout::new(type_name, names), values)
    }

    /// The name of its type; empty if it has none.
    pub fn type_name(&self) -> &str {
        &self.layout.type_name
    }

    /// The named field.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.stored(name).map(Value::unpacked)
    }

    /// Each field's name and value, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        (self.stored_fields()).map(|(name, value)| (name, value.unpacked()))
    }

    /// As [`Self::get`], but a block of numbers stays one.
    pub(crate) fn stored(&self, name: &str) -> Option<&Value> {
        self.values.get(self.layout.position(name)?)
    }

    /// As [`Self::iter`], but a block of numbers stays one.
    pub(crate) fn stored_fields(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        let names = self.layout.fields.iter().map(|name| &**name);
        names.zip(&self.values)
    }

    /// A copy with one field replaced or added.
    pub fn with(&self, name: &str, value: Value) -> Self {
        match self
            .layout
            .position(name)
            .filter(|&index| index < self.values.len())
        {
            Some(index) => {
                let mut copy = self.clone();
                copy.values[index] = value;
                copy
            }
            None => {
                let kept = self
                    .stored_fields()
                    .map(|(name, value)| (name, value.clone()));
                Self::from_fields(self.type_name(), kept.chain([(name, value)]))
            }
        }
    }

    pub(crate) fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    pub(crate) fn values(&self) -> &[Value] {
        &self.values
    }

    pub(crate) fn values_mut(&mut self) -> &mut [Value] {
        &mut self.values
    }
}

/// Compares fields by name; the type's name and the order of fields do not count.
impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        if Arc::ptr_eq(&self.layout, &other.layout) || self.layout.fields == other.layout.fields {
            return self.values == other.values;
        }
        self.values.len() == other.values.len()
            && self
                .stored_fields()
                .all(|(name, value)| other.stored(name) == Some(value))
    }
}
