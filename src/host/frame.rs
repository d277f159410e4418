//! The bytes of a frame: a header, one value, and changes to the blackboard.

use std::sync::{Arc, Mutex};

use crate::{
    runtime::lock,
    value::{Layout, PortValue, Record, Value},
};

pub const MAX_BYTES: usize = 256 << 20;
const MAX_DEPTH: usize = 128;

/// What a frame asks or says. Capitals go to the host.
pub mod kind {
    pub const HELLO: u8 = b'H';
    pub const LOAD: u8 = b'L';
    pub const DESCRIBE: u8 = b'D';
    pub const CHECK_LITERAL: u8 = b'V';
    pub const OPEN: u8 = b'O';
    pub const CREATE: u8 = b'C';
    pub const TICK: u8 = b'T';
    pub const HALT: u8 = b'X';
    pub const REWIND: u8 = b'R';
    pub const CLOSE: u8 = b'Q';
    pub const CHILD_DONE: u8 = b'A';
    pub const CHILD_FAULT: u8 = b'F';

    pub const DONE: u8 = b'd';
    pub const ERROR: u8 = b'e';
    pub const TICK_CHILD: u8 = b't';
    pub const RESET_CHILD: u8 = b'r';
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub kind: u8,
    pub status: u8,
    pub state: u8,
    pub tree: u32,
    pub node: u32,
    /// Nanoseconds of the tree's time.
    pub time: u64,
}

impl Header {
    pub fn of(kind: u8) -> Self {
        Self {
            kind,
            ..Self::default()
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Change {
    Unset,
    /// It was written, with the value that it had.
    Rewritten,
    Set(Value),
}

/// The numbers of one host's objects that nothing refers to any more.
pub type Released = Arc<Mutex<Vec<u64>>>;

/// Stands on the blackboard for an object that only its host can read.
struct HostObject {
    number: u64,
    released: Released,
}

impl Drop for HostObject {
    fn drop(&mut self) {
        lock(&self.released).push(self.number);
    }
}

pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Record::from_fields("", fields).into()
}

pub struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    layouts: Vec<Arc<Layout>>,
    released: &'a Released,
}

impl<'a> Writer<'a> {
    pub fn new(
        bytes: &'a mut Vec<u8>,
        released: &'a Released,
        header: Header,
        detail: Option<&Value>,
    ) -> Self {
        bytes.clear();
        bytes.extend([0, 0, 0, 0, header.kind, header.status, header.state]);
        bytes.extend(header.tree.to_le_bytes());
        bytes.extend(header.node.to_le_bytes());
        bytes.extend(header.time.to_le_bytes());
        let mut writer = Self {
            bytes,
            layouts: Vec::new(),
            released,
        };
        match detail {
            Some(detail) => writer.value(detail),
            None => writer.bytes.push(b'n'),
        }
        writer
    }

    pub fn change(&mut self, scope: usize, name: &str, change: &Change) {
        self.count(scope);
        self.sized(name.as_bytes());
        match change {
            Change::Unset => self.bytes.push(b'n'),
            Change::Rewritten => self.bytes.push(b'='),
            Change::Set(value) => self.value(value),
        }
    }

    pub fn finish(self) -> Result<&'a [u8], String> {
        let length = checked_length(self.bytes.len() - 4)?;
        self.bytes[..4].copy_from_slice(&(length as u32).to_le_bytes());
        Ok(self.bytes)
    }

    fn count(&mut self, count: usize) {
        self.bytes.extend((count as u32).to_le_bytes());
    }

    fn sized(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        self.bytes.extend(bytes);
    }

    fn word(&mut self, tag: u8, word: [u8; 8]) {
        self.bytes.push(tag);
        self.bytes.extend(word);
    }

    fn value(&mut self, value: &Value) {
        // Lists can share their items, so a small value can spell out to any size.
        if self.bytes.len() > MAX_BYTES + 4 {
            return;
        }
        match value {
            Value::Bool(flag) => self.bytes.push(if *flag { b't' } else { b'f' }),
            Value::Int(int) => self.word(b'i', int.to_le_bytes()),
            Value::UInt(int) => self.word(b'u', int.to_le_bytes()),
            Value::Real(real) => self.word(b'd', real.to_le_bytes()),
            Value::Text(text) => {
                self.bytes.push(b's');
                self.sized(text.as_bytes());
            }
            Value::Bytes(bytes) => {
                self.bytes.push(b'b');
                self.sized(bytes);
            }
            Value::Record(record) => {
                self.bytes.push(b'r');
                self.layout(record);
                record.values().iter().for_each(|field| self.value(field));
            }
            Value::Opaque(object) => {
                let own = (object.downcast_ref::<HostObject>())
                    .filter(|object| Arc::ptr_eq(&object.released, self.released));
                self.word(b'o', own.map_or(0, |object| object.number).to_le_bytes());
            }
            list => {
                let items = list.items();
                self.bytes.push(b'l');
                self.count(items.map_or(0, |items| items.len()));
                let items = items.iter().flat_map(|items| items.iter());
                items.for_each(|item| self.value(&item));
            }
        }
    }

    fn layout(&mut self, record: &Record) {
        let is_whole = record.values().len() == record.layout().fields().len();
        // Looking a short way back keeps this linear where every record has a layout of its own.
        let mut recent = self.layouts.iter().enumerate().rev().take(32);
        if is_whole && let Some((index, _)) = recent.find(|(_, known)| *known == record.layout()) {
            return self.count(index);
        }
        self.count(self.layouts.len());
        self.sized(record.type_name().as_bytes());
        self.count(record.values().len());
        let names = || record.stored_fields().map(|(name, _)| name);
        names().for_each(|name| self.sized(name.as_bytes()));
        self.layouts.push(match is_whole {
            true => record.layout().clone(),
            false => Layout::new(record.type_name(), names()),
        });
    }
}

pub fn checked_length(length: usize) -> Result<usize, String> {
    let limit = MAX_BYTES >> 20;
    match length <= MAX_BYTES {
        true => Ok(length),
        false => Err(format!("was to pass more than {limit} MiB at once")),
    }
}

/// The bytes break the protocol.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed;

/// Reads a frame whose length has been taken off.
pub struct Reader<'a> {
    bytes: &'a [u8],
    layouts: Vec<Arc<Layout>>,
    released: &'a Released,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], released: &'a Released) -> Self {
        Self {
            bytes,
            layouts: Vec::new(),
            released,
        }
    }

    pub fn header(&mut self) -> Result<Header, Malformed> {
        let [kind, status, state] = self.take()?;
        Ok(Header {
            kind,
            status,
            state,
            tree: u32::from_le_bytes(self.take()?),
            node: u32::from_le_bytes(self.take()?),
            time: u64::from_le_bytes(self.take()?),
        })
    }

    pub fn detail(&mut self) -> Result<Option<Value>, Malformed> {
        match self.take()? {
            [b'n'] => Ok(None),
            [tag] => self.tagged(tag, 0).map(Some),
        }
    }

    /// The next change, with the scope and name of its entry.
    pub fn change(&mut self) -> Result<Option<(u32, &'a str, Change)>, Malformed> {
        if self.bytes.is_empty() {
            return Ok(None);
        }
        let (scope, name) = (u32::from_le_bytes(self.take()?), self.name()?);
        let change = match self.take()? {
            [b'n'] => Change::Unset,
            [b'='] => Change::Rewritten,
            [tag] => Change::Set(self.tagged(tag, 0)?),
        };
        Ok(Some((scope, name, change)))
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (first, rest) = self.bytes.split_first_chunk().ok_or(Malformed)?;
        self.bytes = rest;
        Ok(*first)
    }

    fn count(&mut self) -> Result<usize, Malformed> {
        Ok(u32::from_le_bytes(self.take()?) as usize)
    }

    fn sized(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.count()?;
        self.bytes.split_off(..length).ok_or(Malformed)
    }

    fn name(&mut self) -> Result<&'a str, Malformed> {
        str::from_utf8(self.sized()?).map_err(|_| Malformed)
    }

    fn values(&mut self, count: usize, depth: usize) -> Result<Vec<Value>, Malformed> {
        let mut values = Vec::with_capacity(count.min(1024));
        for _ in 0..count {
            let [tag] = self.take()?;
            values.push(self.tagged(tag, depth + 1)?);
        }
        Ok(values)
    }

    fn tagged(&mut self, tag: u8, depth: usize) -> Result<Value, Malformed> {
        Ok(match tag {
            _ if depth > MAX_DEPTH => return Err(Malformed),
            b't' | b'f' => Value::Bool(tag == b't'),
            b'i' => Value::Int(i64::from_le_bytes(self.take()?)),
            b'u' => u64::from_le_bytes(self.take()?).into_value(),
            b'd' => Value::Real(f64::from_le_bytes(self.take()?)),
            b's' => Value::Text(String::from_utf8_lossy(self.sized()?).into()),
            b'b' => Value::Bytes(self.sized()?.into()),
            b'l' => {
                let count = self.count()?;
                Value::List(self.values(count, depth)?.into())
            }
            b'r' => {
                let layout = self.layout()?;
                Record::new(&layout, self.values(layout.fields().len(), depth)?).into()
            }
            b'o' => Value::Opaque(Arc::new(HostObject {
                number: u64::from_le_bytes(self.take()?),
                released: self.released.clone(),
            })),
            _ => return Err(Malformed),
        })
    }

    fn layout(&mut self) -> Result<Arc<Layout>, Malformed> {
        let index = self.count()?;
        if index == self.layouts.len() {
            let type_name = self.name()?;
            let names: Result<Vec<_>, _> = (0..self.count()?).map(|_| self.name()).collect();
            self.layouts.push(Layout::new(type_name, names?));
        }
        self.layouts.get(index).cloned().ok_or(Malformed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(value: &Value, released: &Released) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes, released, Header::of(kind::TICK), None);
        writer.change(3, "key", &Change::Set(value.clone()));
        writer.finish().unwrap()[4..].to_vec()
    }

    fn read(bytes: &[u8], released: &Released) -> Result<Option<Change>, Malformed> {
        let mut reader = Reader::new(bytes, released);
        reader.header()?;
        reader.detail()?;
        Ok(reader.change()?.map(|(.., change)| change))
    }

    fn sample() -> Value {
        let text = r#"[true, -1, 18446744073709551615, 0.5, "é", {"a": {"b": []}}, {"a": 1}]"#;
        let rest = [Value::Real(f64::NAN), Value::Bytes([0, 255].into())];
        record([
            ("json", serde_json::from_str(text).unwrap()),
            ("rest", Value::List(rest.into())),
        ])
    }

    #[test]
    fn every_kind_of_value_comes_back_the_same() {
        let released = Released::default();
        let back = read(&written(&sample(), &released), &released);
        assert_eq!(back, Ok(Some(Change::Set(sample()))));
    }

    #[test]
    fn a_cut_or_damaged_frame_gives_no_value_and_no_panic() {
        let released = Released::default();
        let bytes = written(&sample(), &released);
        for place in 0..bytes.len() {
            assert!(!matches!(read(&bytes[..place], &released), Ok(Some(_))));
            let mut damaged = bytes.clone();
            damaged[place] = 0xff;
            let _ = read(&damaged, &released);
        }
        let deep = (0..=MAX_DEPTH).fold(Value::Int(1), |inner, _| Value::List([inner].into()));
        assert_eq!(read(&written(&deep, &released), &released), Err(Malformed));
    }

    #[test]
    fn an_object_has_its_number_only_for_its_own_host_and_is_released_with_its_last_copy() {
        let (own, other) = (Released::default(), Released::default());
        let object = Value::Opaque(Arc::new(HostObject {
            number: 7,
            released: own.clone(),
        }));
        assert!(written(&object, &own).ends_with(&7u64.to_le_bytes()));
        assert!(written(&object, &other).ends_with(&0u64.to_le_bytes()));
        let copy = object.clone();
        drop(object);
        assert!(lock(&own).is_empty());
        drop(copy);
        assert_eq!(*lock(&own), [7]);
    }
}
