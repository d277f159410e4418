//! How much memory a value keeps alive.

use crate::value::{Items, Value};

/// About how many bytes it takes. Counting stops once that is over `limit`.
pub(crate) fn size_up_to(value: &Value, limit: usize) -> usize {
    let contents = match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Numbers(numbers) => numbers.bytes().len(),
        Value::Record(record) => size_of_items(Items::Values(record.values()), limit),
        other => other.items().map_or(0, |items| size_of_items(items, limit)),
    };
    size_of::<Value>() + contents
}

fn size_of_items(items: Items, limit: usize) -> usize {
    let mut total = 0;
    for item in items.iter() {
        if total > limit {
            break;
        }
        total += size_up_to(&item, limit - total);
    }
    total
}

/// Where its contents are, which tells a value that is written again from a new one.
pub(crate) fn address(value: &Value) -> Option<usize> {
    match value {
        Value::Text(text) => Some(text.as_ptr().addr()),
        Value::Record(record) => Some(record.values().as_ptr().addr()),
        other => other.items().map(|items| match items {
            Items::Values(items) => items.as_ptr().addr(),
            Items::Bytes(bytes) | Items::Numbers(_, bytes) => bytes.as_ptr().addr(),
            Items::Slots(slots) => slots.as_ptr().addr(),
        }),
    }
}
