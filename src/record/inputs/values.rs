//! Values as JSON that loses nothing, and names a message's fields only once.
//!
//! Flags, numbers and texts are themselves. All else is a list whose first item says what it is.
//! For a message that is its type and fields, or the count of those that came before them.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Value as Json, json};

use crate::{
    record::tick_json::{write_int, write_json, write_real, write_text},
    value::{Layout, NumberType, Record, Value},
};

/// JSON's reader stops at 128 levels.
const DEEPEST: usize = 100;
const MOST_LAYOUTS: usize = 4096;
pub(super) const LEFT_OUT: &[u8] = br#"["left_out"]"#;

/// Stands for a value that was too large to record.
pub(crate) struct LeftOut;

#[derive(Default)]
pub(super) struct ValueWriter {
    layouts: HashMap<Arc<Layout>, usize>,
}

impl ValueWriter {
    pub fn write(&mut self, value: &Value, depth: usize, out: &mut Vec<u8>) {
        match value {
            _ if depth > DEEPEST => out.extend_from_slice(LEFT_OUT),
            Value::Bool(flag) => write_json(&(*flag).into(), out),
            Value::Int(int) => write_int(*int, out),
            Value::UInt(int) => write_json(&(*int).into(), out),
            Value::Real(real) if real.is_finite() => write_real(*real, out),
            Value::Real(real) => write_json(&json!(["real", real.to_bits()]), out),
            Value::Text(text) => write_text(text, out),
            Value::Opaque(_) => out.extend_from_slice(br#"["rust"]"#),
            Value::Bytes(bytes) => write_block(NumberType::U8, bytes, out),
            Value::Numbers(block) => write_block(block.number_type(), block.bytes(), out),
            Value::Record(record) => {
                out.push(b'[');
                self.write_layout(record, out);
                self.write_rest(record.values(), depth, out);
            }
            Value::List(_) | Value::Appended(_) => {
                out.extend_from_slice(br#"["list""#);
                self.write_rest(value.as_list().unwrap_or_default(), depth, out);
            }
        }
    }

    fn write_rest(&mut self, items: &[Value], depth: usize, out: &mut Vec<u8>) {
        for item in items {
            out.push(b',');
            self.write(item, depth + 1, out);
        }
        out.push(b']');
    }

    fn write_layout(&mut self, record: &Record, out: &mut Vec<u8>) {
        if let Some(number) = self.layouts.get(record.layout()) {
            return write_int(*number as i64, out);
        }
        out.push(b'[');
        write_text(record.type_name(), out);
        for field in record.layout().fields() {
            out.push(b',');
            write_text(field, out);
        }
        out.push(b']');
        if self.layouts.len() < MOST_LAYOUTS {
            (self.layouts).insert(record.layout().clone(), self.layouts.len());
        }
    }
}

fn write_block(number_type: NumberType, bytes: &[u8], out: &mut Vec<u8>) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    out.extend_from_slice(br#"["block","#);
    write_json(&json!(number_type), out);
    out.extend_from_slice(b",\"");
    for byte in bytes {
        out.push(DIGITS[usize::from(byte >> 4)]);
        out.push(DIGITS[usize::from(byte & 15)]);
    }
    out.extend_from_slice(b"\"]");
}

#[derive(Default)]
pub(super) struct ValueReader {
    layouts: Vec<Arc<Layout>>,
    /// Whether anything was left out of what has been read since this was cleared.
    pub lacks_some: bool,
}

impl ValueReader {
    pub fn read(&mut self, json: &Json) -> Option<Value> {
        let (head, rest) = match json {
            Json::Bool(flag) => return Some(Value::Bool(*flag)),
            Json::String(text) => return Some(text.as_str().into()),
            Json::Number(real) if real.is_f64() => return real.as_f64().map(Value::Real),
            Json::Number(int) => {
                return (int.as_i64().map(Value::Int)).or(int.as_u64().map(Value::UInt));
            }
            other => other.as_array()?.split_first()?,
        };
        Some(match (head.as_str(), rest) {
            (Some("real"), [bits]) => Value::Real(f64::from_bits(bits.as_u64()?)),
            (Some("rust"), []) => Value::Opaque(Arc::new(())),
            (Some("left_out"), []) => {
                self.lacks_some = true;
                Value::Opaque(Arc::new(LeftOut))
            }
            (Some("block"), [number_type, Json::String(digits)]) => {
                let number_type: NumberType = serde_json::from_value(number_type.clone()).ok()?;
                let mut bytes = Vec::new();
                for pair in digits.as_bytes().chunks(2) {
                    bytes.push(u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()?);
                }
                number_type.list(&bytes)
            }
            (Some("list"), _) => Value::List(self.read_all(rest)?.into()),
            _ => Record::new(&self.read_layout(head)?, self.read_all(rest)?).into(),
        })
    }

    fn read_all(&mut self, items: &[Json]) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        for item in items {
            values.push(self.read(item)?);
        }
        Some(values)
    }

    fn read_layout(&mut self, head: &Json) -> Option<Arc<Layout>> {
        if let Some(number) = head.as_u64() {
            return self.layouts.get(number as usize).cloned();
        }
        let (type_name, fields) = head.as_array()?.split_first()?;
        let fields = fields.iter().map(|it| it.as_str().unwrap_or_default());
        let layout = Layout::new(type_name.as_str()?, fields);
        if self.layouts.len() < MOST_LAYOUTS {
            self.layouts.push(layout.clone());
        }
        Some(layout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Exact;

    #[test]
    fn values_come_back_bit_for_bit() {
        let point = |type_name, x| Value::from(Record::from_fields(type_name, [("x", x)]));
        let values = [
            Value::Bool(true),
            Value::Int(i64::MIN),
            Value::UInt(u64::MAX),
            Value::Real(1.0),
            Value::Real(-0.0),
            Value::Real(1e300),
            Value::Real(0.1 + 0.2),
            Value::Real(f64::NAN),
            "list\n".into(),
            Value::Bytes([0, 171].into()),
            Value::List([Value::Int(1), "list".into()].into()),
            NumberType::I8.list(&[200; 200]),
            point("", point("a/msg/B", Value::Int(1))),
            point("a/msg/B", point("", Value::Real(1.0))),
        ];
        let (mut writer, mut reader) = (ValueWriter::default(), ValueReader::default());
        for value in values {
            let mut out = Vec::new();
            writer.write(&value, 0, &mut out);
            let read = reader.read(&serde_json::from_slice(&out).unwrap());
            assert_eq!(read.map(Exact), Some(Exact(value)));
        }
    }
}
