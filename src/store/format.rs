//! The bytes of a kept run: a line with the version, MessagePack, and the digest of both.
//!
//! A large value has a file of its own, named by its digest, so that it is written only once.

use std::{collections::BTreeSet, io, sync::Arc};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::{About, KeptRun};
use crate::{
    engine::Snapshot,
    record::{address, size_up_to},
    value::{Exact, Record, Value, from_message_pack},
};

const TITLE: &str = "bt_executor state ";
/// It has to rise with any change to what is saved, that of a built-in node included.
const VERSION: u32 = 1;

pub(super) const DIGEST_LENGTH: usize = 32;
/// From this many bytes on, a value is large.
const LARGE: usize = 4096;
/// A large message with no more fields than this is stored by field, since often only a header changes.
const MOST_FIELDS: usize = 64;

#[derive(Serialize, Deserialize)]
struct Body {
    about: About,
    /// Without its values.
    snapshot: Snapshot,
    values: Vec<Stored>,
}

#[derive(Serialize, Deserialize)]
enum Stored {
    Small(Exact),
    /// The digest of its file.
    Large(String),
    Fields(String, Vec<(String, Stored)>),
    /// It had a Rust value inside.
    Lost,
}

/// Why a run cannot be read, as the end of a sentence about it.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error("is damaged")]
    Damaged,
    #[error("has format {0}, and this release reads only format {VERSION}")]
    Version(u32),
    #[error("is damaged: its file {0} is missing or has changed")]
    Value(String),
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
}

/// XXH3 of 128 bits, in hex.
pub(crate) fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", XxHash3_128::oneshot(bytes))
}

/// Remembers the large values of the last run that it encoded, so as not to read them again.
#[derive(Default)]
pub(super) struct Encoder {
    /// By address. Holding the value keeps another from getting that address.
    known: HashMap<usize, (Value, String)>,
}

pub(super) struct Encoded {
    pub bytes: Vec<u8>,
    /// The digests of its large values.
    pub needs: BTreeSet<String>,
    /// Those of them that are not on disk, with their bytes.
    pub new_values: Vec<(String, Vec<u8>)>,
}

impl Encoder {
    pub fn encode(&mut self, run: KeptRun, on_disk: &BTreeSet<String>) -> io::Result<Encoded> {
        let KeptRun {
            about,
            mut snapshot,
        } = run;
        let mut pass = Pass {
            earlier: std::mem::take(&mut self.known),
            known: &mut self.known,
            on_disk,
            out: Encoded {
                bytes: format!("{TITLE}{VERSION}\n").into(),
                needs: BTreeSet::new(),
                new_values: Vec::new(),
            },
        };
        let values = std::mem::take(&mut snapshot.run.values);
        let values = values.iter().map(|value| pass.store(&value.0)).collect();
        let body = Body {
            about,
            snapshot,
            values,
        };
        let mut out = pass.out;
        rmp_serde::encode::write_named(&mut out.bytes, &body).map_err(io::Error::other)?;
        out.bytes.extend(digest(&out.bytes).bytes());
        Ok(out)
    }
}

struct Pass<'a> {
    earlier: HashMap<usize, (Value, String)>,
    known: &'a mut HashMap<usize, (Value, String)>,
    on_disk: &'a BTreeSet<String>,
    out: Encoded,
}

impl Pass<'_> {
    fn store(&mut self, value: &Value) -> Stored {
        let value = value.plain();
        let place = address(value).filter(|_| size_up_to(value, LARGE) > LARGE);
        match (place, value) {
            (None, _) if has_rust_value(value) => Stored::Lost,
            (None, _) => Stored::Small(Exact(value.clone())),
            (_, Value::Record(record)) if record.values().len() <= MOST_FIELDS => {
                let fields = record.stored_fields();
                let fields = fields.map(|(name, value)| (name.into(), self.store(value)));
                Stored::Fields(record.type_name().into(), fields.collect())
            }
            (Some(place), _) => self
                .store_large(place, value)
                .map_or(Stored::Lost, Stored::Large),
        }
    }

    fn store_large(&mut self, place: usize, value: &Value) -> Option<String> {
        let is_there = |name: &String| self.on_disk.contains(name) || self.out.needs.contains(name);
        let name = match self.known.get(&place).or(self.earlier.get(&place)) {
            Some((_, name)) if is_there(name) => name.clone(),
            _ => {
                let bytes = rmp_serde::to_vec(&Exact(value.clone())).ok()?;
                let name = digest(&bytes);
                if !is_there(&name) {
                    self.out.new_values.push((name.clone(), bytes));
                }
                name
            }
        };
        self.known.insert(place, (value.clone(), name.clone()));
        self.out.needs.insert(name.clone());
        Some(name)
    }
}

fn has_rust_value(value: &Value) -> bool {
    match value.plain() {
        Value::Opaque(_) => true,
        Value::List(items) => items.iter().any(has_rust_value),
        Value::Record(record) => record.values().iter().any(has_rust_value),
        _ => false,
    }
}

/// `read_large` gives the value that has a digest.
pub(super) fn decode(
    bytes: &[u8],
    read_large: &mut impl FnMut(&str) -> Result<Value, Unreadable>,
) -> Result<KeptRun, Unreadable> {
    let (version, start) = version_of(bytes).ok_or(Unreadable::Damaged)?;
    if version != VERSION {
        return Err(Unreadable::Version(version));
    }
    let end = bytes.len().saturating_sub(DIGEST_LENGTH).max(start);
    if digest(&bytes[..end]).as_bytes() != &bytes[end..] {
        return Err(Unreadable::Damaged);
    }
    let Body {
        about,
        mut snapshot,
        values,
    } = from_message_pack(&bytes[start..end]).ok_or(Unreadable::Damaged)?;
    let values = values
        .into_iter()
        .map(|it| rebuild(it, read_large).map(Exact));
    snapshot.run.values = values.collect::<Result<_, _>>()?;
    Ok(KeptRun { about, snapshot })
}

/// The value in a file, if that still has the digest `name`.
pub(super) fn decode_large(name: &str, bytes: &[u8]) -> Option<Value> {
    (digest(bytes) == name)
        .then(|| from_message_pack::<Exact>(bytes))?
        .map(|value| value.0)
}

/// The version, and where the rest begins.
fn version_of(bytes: &[u8]) -> Option<(u32, usize)> {
    let line = bytes.split_inclusive(|byte| *byte == b'\n').next()?;
    let number = str::from_utf8(line).ok()?.strip_prefix(TITLE)?;
    Some((number.strip_suffix('\n')?.parse().ok()?, line.len()))
}

fn rebuild(
    stored: Stored,
    read_large: &mut impl FnMut(&str) -> Result<Value, Unreadable>,
) -> Result<Value, Unreadable> {
    Ok(match stored {
        Stored::Small(value) => value.0,
        Stored::Large(name) => read_large(&name)?,
        Stored::Fields(type_name, fields) => {
            let field = |(name, value)| Ok((name, rebuild(value, read_large)?));
            let fields: Result<Vec<(String, _)>, Unreadable> =
                fields.into_iter().map(field).collect();
            Record::from_fields(&type_name, fields?).into()
        }
        // No port takes it, so whoever reads it has a fault and no wrong value.
        Stored::Lost => Value::Opaque(Arc::new(Stored::Lost)),
    })
}
