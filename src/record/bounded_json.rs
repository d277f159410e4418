//! Values as JSON of bounded size, so that a camera image costs no more to show than a pose.

use serde_json::{Map, Value as Json};

use super::size::size_up_to;
use crate::value::{Items, LARGEST_EXACT, Value};

const TEXT_BYTES: usize = 1024;
const LIST_ITEMS: usize = 40;
const DEPTH: usize = 12;
/// Roughly how many bytes one value may take in all.
const BUDGET: usize = 8192;
/// The same, for values that are rare and that someone will want all of.
const WHOLE_BUDGET: usize = 1 << 20;
/// A reason may be a traceback.
const REASON_BYTES: usize = 16 << 10;
/// All that can be shown of a [`Value::Opaque`].
pub(crate) const RUST_VALUE: &str = "(a Rust value)";

/// A value as JSON. What is cut off is replaced by a text that starts with `…` and says how much.
///
/// A message names its type in `__type`. Numbers that JavaScript cannot hold are texts.
pub(crate) fn bounded_json(value: &Value) -> Json {
    let mut writer = Writer {
        left: BUDGET,
        text_bytes: TEXT_BYTES,
        list_items: LIST_ITEMS,
    };
    writer.value(value, 0)
}

/// Room for writing values whole.
pub(super) struct Allowance(usize);

impl Default for Allowance {
    fn default() -> Self {
        Self(WHOLE_BUDGET)
    }
}

impl Allowance {
    /// All of a value if there is room for it, and else as much as [`bounded_json`] gives.
    pub fn whole_json(&mut self, value: &Value) -> Json {
        let Some(left) = self.0.checked_sub(size_up_to(value, self.0)) else {
            return bounded_json(value);
        };
        self.0 = left;
        let mut writer = Writer {
            left: 2 * WHOLE_BUDGET,
            text_bytes: usize::MAX,
            list_items: usize::MAX,
        };
        writer.value(value, 0)
    }
}

pub(super) fn bounded_reason(reason: &str) -> String {
    cut(reason, REASON_BYTES)
}

/// A text, cut short if it is long.
pub(super) fn bounded_text(text: &str) -> String {
    cut(text, TEXT_BYTES)
}

fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let end = (0..=bytes).rfind(|&at| text.is_char_boundary(at));
    let (kept, rest) = text.split_at(end.unwrap_or(0));
    format!("{kept}… {} more bytes", rest.len())
}

struct Writer {
    left: usize,
    text_bytes: usize,
    list_items: usize,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Json {
        self.left = self.left.saturating_sub(8);
        match value {
            Value::Bool(flag) => (*flag).into(),
            Value::Int(int) if (-LARGEST_EXACT..=LARGEST_EXACT).contains(int) => (*int).into(),
            Value::Real(real) if real.is_finite() => (*real).into(),
            Value::Int(_) | Value::UInt(_) | Value::Real(_) => value.to_string().into(),
            Value::Text(text) => self.text(text).into(),
            Value::Record(record) => {
                let mut fields = Map::new();
                if !record.type_name().is_empty() {
                    fields.insert("__type".into(), self.text(record.type_name()).into());
                }
                for (index, (name, field)) in record.stored_fields().enumerate() {
                    if self.is_spent(depth) {
                        fields.insert("…".into(), more(record.values().len() - index));
                        break;
                    }
                    fields.insert(self.text(name), self.value(field, depth + 1));
                }
                fields.into()
            }
            other => match other.items() {
                Some(items) => self.list(items, depth),
                None => RUST_VALUE.into(),
            },
        }
    }

    fn text(&mut self, text: &str) -> String {
        let text = cut(text, self.text_bytes);
        self.left = self.left.saturating_sub(text.len());
        text
    }

    fn list(&mut self, items: Items, depth: usize) -> Json {
        let mut shown = Vec::new();
        for (index, item) in items.iter().enumerate() {
            if index == self.list_items || self.is_spent(depth) {
                shown.push(more(items.len() - index));
                break;
            }
            shown.push(self.value(&item, depth + 1));
        }
        shown.into()
    }

    fn is_spent(&self, depth: usize) -> bool {
        self.left == 0 || depth == DEPTH
    }
}

fn more(count: usize) -> Json {
    format!("… {count} more").into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Record;

    #[test]
    fn a_small_message_is_whole_and_names_its_type() {
        let fields = [("x", Value::Real(1.5)), ("y", Value::Real(f64::NAN))];
        assert_eq!(
            bounded_json(&Record::from_fields("a/msg/Point", fields).into()),
            json!({"__type": "a/msg/Point", "x": 1.5, "y": "NaN"})
        );
        assert_eq!(
            bounded_json(&Value::Int(i64::MIN)),
            json!("-9223372036854775808")
        );
    }

    #[test]
    fn large_values_say_how_much_is_missing() {
        let image = bounded_json(&Value::Bytes(vec![7; 1_000_040].into()));
        assert_eq!(image[LIST_ITEMS], "… 1000000 more");
        let text = bounded_json(&format!("a{}", "é".repeat(1000)).as_str().into());
        assert!(text.as_str().unwrap().ends_with("é… 978 more bytes"));
    }

    #[test]
    fn nesting_cannot_multiply_the_size() {
        let mut value = Value::from("x".repeat(5000).as_str());
        for _ in 0..30 {
            value = Value::List(vec![value; 100].into());
        }
        assert!(bounded_json(&value).to_string().len() < 4 * BUDGET);
    }
}
