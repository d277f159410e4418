//! How large a script's values may grow, and how long it may run.
//!
//! A loop that doubles a value must end in an error, not in exhausted memory or stack.

use crate::value::Value;

pub(super) const MAX_TEXT_BYTES: usize = 16 << 20;
/// A part that is shared counts each time, since comparing or sending it costs each time.
const MAX_VALUE_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 64;
/// What each item and field counts for, besides its contents.
pub(super) const ITEM_BYTES: usize = 24;
pub(super) const MAX_ITEMS: usize = MAX_VALUE_BYTES / ITEM_BYTES - 1;
/// For one run of a script. Only a function that takes an expression can repeat anything.
pub(super) const MAX_STEPS: usize = 10_000_000;

pub(super) fn text_too_long() -> String {
    format!("a string may not grow past {} MiB", MAX_TEXT_BYTES >> 20)
}

pub(super) fn too_large() -> String {
    let limit = MAX_VALUE_BYTES >> 20;
    format!("a list or a message may not grow past {limit} MiB, at {ITEM_BYTES} bytes an item")
}

/// The size of a value that is being built.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub bytes: usize,
}

impl Size {
    /// Takes no longer than the limit allows, however large the value is.
    pub fn of(value: &Value) -> Result<Self, String> {
        let mut size = Self::default();
        size.add(value, 0).map(|()| size)
    }

    /// Counts a value that lies inside `depth` lists and messages.
    pub fn add(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        let (own, inside) = match value {
            Value::Text(text) => (text.len(), &[][..]),
            Value::List(items) => (0, &items[..]),
            Value::Record(record) => (0, record.values()),
            Value::Appended(_) => return self.add(value.plain(), depth),
            Value::Numbers(numbers) => (numbers.bytes().len(), &[][..]),
            compact => (compact.items().map_or(0, |items| items.len()), &[][..]),
        };
        self.bytes += ITEM_BYTES + own;
        if self.bytes > MAX_VALUE_BYTES {
            return Err(too_large());
        }
        if depth > MAX_DEPTH {
            return Err(format!(
                "lists and messages may not nest deeper than {MAX_DEPTH} levels"
            ));
        }
        inside.iter().try_for_each(|item| self.add(item, depth + 1))
    }
}
