//! Values to and from JSON, within the limits of size.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, ser::Formatter};

use crate::{
    script::limits::{MAX_ITEMS, MAX_TEXT_BYTES, Size, text_too_long, too_large},
    value::{LARGEST_EXACT, Value},
};

/// Fields are found by going through them.
const MAX_FIELDS: usize = 10_000;

pub(super) fn read(arguments: &[Value]) -> Result<Value, String> {
    let text = arguments[0].as_str().unwrap_or_default();
    // Refused before it is parsed, which takes many times the text's memory.
    let signs = text.bytes().filter(|byte| b",[{".contains(byte));
    if text.len() > MAX_TEXT_BYTES || signs.count() > MAX_ITEMS {
        return Err(too_large());
    }
    let bad = |why| format!("cannot read {} as JSON: {why}", arguments[0].describe());
    let mut json = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(bad)?;
    drop_null_fields(&mut json)?;
    let value = Value::deserialize(json).map_err(bad)?;
    Size::of(&value).map(|_| value)
}

/// The parser has bounded the depth.
fn drop_null_fields(json: &mut Json) -> Result<(), String> {
    match json {
        Json::Object(fields) if fields.len() > MAX_FIELDS => {
            Err(format!("an object may have {MAX_FIELDS} fields"))
        }
        Json::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().try_for_each(drop_null_fields)
        }
        Json::Array(items) => items.iter_mut().try_for_each(drop_null_fields),
        _ => Ok(()),
    }
}

pub(super) fn write(arguments: &[Value]) -> Result<Value, String> {
    match text_of(&arguments[0], MAX_TEXT_BYTES) {
        text if text.len() > MAX_TEXT_BYTES => Err(text_too_long()),
        text => Ok(text.as_str().into()),
    }
}

/// It stops soon after `most` bytes.
pub(super) fn text_of(value: &Value, most: usize) -> String {
    let mut text = Bounded(Vec::new(), most);
    let mut writer = serde_json::Serializer::with_formatter(&mut text, WholeNumbers);
    // The only error is that of stopping.
    let _ = value.serialize(&mut writer);
    String::from_utf8_lossy(&text.0).into_owned()
}

/// Arithmetic is in reals, but whoever reads a count expects `3` and not `3.0`.
fn as_whole(real: f64) -> Option<i64> {
    (real.fract() == 0.0 && real.abs() <= LARGEST_EXACT as f64).then_some(real as i64)
}

struct WholeNumbers;

impl Formatter for WholeNumbers {
    fn write_f64<W: io::Write + ?Sized>(&mut self, writer: &mut W, real: f64) -> io::Result<()> {
        match as_whole(real) {
            Some(whole) => self.write_i64(writer, whole),
            None => write!(writer, "{real:?}"),
        }
    }
}

struct Bounded(Vec<u8>, usize);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.len() <= self.1 {
            true => self.0.write(bytes),
            false => Err(io::ErrorKind::OutOfMemory.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
