//! How a node's state gets into a snapshot and back. One method does both, so the two cannot differ.

use std::{collections::VecDeque, slice::Iter, sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};

use super::{NodeId, Omission, snapshot::Fields};
use crate::value::{Exact, PortValue, Value, from_message_pack};

/// Implements `visit_state` by sorting every field of the struct into one of three groups, so that
/// a new field does not compile until it has been sorted.
///
/// `saved` fields are [`Saveable`]. `settings` never change once the node is built. `caches` only
/// save work, and get their default when a run is restored. Leave out a group that is empty.
///
/// ```
/// use bt_executor::{Cx, Decorator, In, Node, State, Status, Tick, state};
///
/// struct AtMost { limit: In<u32>, runs: u32 }
///
/// impl Decorator for AtMost {
///     state! { saved: runs; settings: limit; }
///
///     fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
///         self.runs += u32::from(was != State::Running);
///         if self.runs > cx.get(self.limit)? { Ok(Status::Failure) } else { child.tick(cx) }
///     }
/// }
/// ```
#[macro_export]
macro_rules! state {
    (
        $(saved: $($saved:ident),+;)?
        $(settings: $($setting:tt),+;)?
        $(caches: $($cache:ident),+;)?
    ) => {
        fn visit_state(&mut self, _visitor: &mut $crate::StateVisitor) {
            let Self { $($($saved,)+)? $($($setting: _,)+)? $($($cache,)+)? } = self;
            $($($crate::Saveable::visit_state($saved, _visitor);)+)?
            $(if _visitor.is_restoring() {
                $(*$cache = ::core::default::Default::default();)+
            })?
        }
    };
}

/// A field of a node that is part of its state. For a struct, implement it with [`state!`].
pub trait Saveable {
    /// Shows each part to `visitor`, which either reads it or replaces it.
    fn visit_state(&mut self, visitor: &mut StateVisitor);
}

/// Saves the fields that it is shown, or restores them in the same order.
pub struct StateVisitor<'a> {
    mode: Mode<'a>,
    /// Whether something could not be saved, or did not fit.
    pub(super) has_failed: bool,
    /// How often the tree has been ticked.
    pub(super) ticks: u64,
    /// The node that is being visited.
    pub(super) node: NodeId,
    /// What has been left out, if the run is to go on in another process.
    pub(super) omissions: Option<Vec<Omission>>,
    /// Whether the node that is being visited is sure to be IDLE before its next tick.
    pub(super) starts_anew: bool,
    /// By watch, how often its key has been written. It is empty if those counts are saved.
    pub(super) unsaved_writes: Vec<u32>,
}

/// Set in each byte of a number but its last.
const MORE: u8 = 0x80;

enum Mode<'a> {
    Saving(&'a mut Fields),
    Restoring {
        numbers: Iter<'a, u8>,
        values: Iter<'a, Exact>,
        deadlines: Iter<'a, Option<Duration>>,
    },
}

impl<'a> StateVisitor<'a> {
    pub(crate) fn saving(fields: &'a mut Fields) -> Self {
        Self::new(Mode::Saving(fields))
    }

    pub(crate) fn restoring(fields: &'a Fields) -> Self {
        Self::new(Mode::Restoring {
            numbers: fields.numbers.iter(),
            values: fields.values.iter(),
            deadlines: fields.deadlines.iter(),
        })
    }

    fn new(mode: Mode<'a>) -> Self {
        Self {
            mode,
            has_failed: false,
            ticks: 0,
            node: NodeId::ROOT,
            omissions: None,
            starts_anew: false,
            unsaved_writes: Vec::new(),
        }
    }

    /// Whether the run is to go on in another process, among the same servers.
    #[inline]
    pub(crate) fn is_for_restart(&self) -> bool {
        self.omissions.is_some()
    }

    /// Visits a part that a restart can do without, and tells whether it is there.
    #[inline]
    pub(super) fn if_possible(&mut self, part: Omission, visit: impl FnOnce(&mut Self)) -> bool {
        if !self.is_for_restart() {
            visit(self);
            return true;
        }
        let before = match &self.mode {
            Mode::Saving(it) => [it.numbers.len(), it.values.len(), it.deadlines.len()],
            Mode::Restoring { .. } => [0; 3],
        };
        let mut is_there = self.number(1) == 1;
        if is_there {
            visit(self);
        }
        if let (Mode::Saving(fields), true) = (&mut self.mode, self.has_failed) {
            fields.numbers.truncate(before[0]);
            fields.values.truncate(before[1]);
            fields.deadlines.truncate(before[2]);
            (self.has_failed, is_there) = (false, false);
            self.number(0);
        }
        if let (Some(omissions), false) = (&mut self.omissions, is_there) {
            omissions.push(part);
        }
        is_there
    }

    /// Whether the fields are being replaced.
    pub fn is_restoring(&self) -> bool {
        matches!(self.mode, Mode::Restoring { .. })
    }

    /// Says that this node cannot be saved, or that what was restored makes no sense.
    pub fn refuse(&mut self) {
        self.has_failed = true;
    }

    /// Visits a field of any type that serde can write and read.
    pub fn serde<T: Serialize + DeserializeOwned>(&mut self, field: &mut T) {
        self.encoded(field, |bytes| rmp_serde::from_slice(bytes).ok());
    }

    /// [`Self::serde`] for this crate's types, which all fit the smaller reader.
    pub(crate) fn own_serde<T: Serialize + DeserializeOwned>(&mut self, field: &mut T) {
        self.encoded(field, from_message_pack);
    }

    fn encoded<T: Serialize>(&mut self, field: &mut T, read: fn(&[u8]) -> Option<T>) {
        let bytes = rmp_serde::to_vec(field).map_err(|_| self.refuse());
        let mut value = Value::Bytes(bytes.unwrap_or_default().into());
        value.visit_state(self);
        match value {
            Value::Bytes(bytes) => self.put(field, || read(&bytes)),
            _ => self.refuse(),
        }
    }

    /// Visits a field that a port could carry.
    pub fn port_value<T: PortValue + Clone>(&mut self, field: &mut Option<T>) {
        let mut value = field.clone().map(T::into_value);
        value.visit_state(self);
        self.put(field, || value.as_ref().map(T::from_value).transpose().ok());
    }

    /// Visits a field that is one of a few constants.
    pub fn one_of<T: Copy + PartialEq>(&mut self, field: &mut T, choices: &[T]) {
        let index = choices.iter().position(|choice| choice == field);
        self.has_failed |= index.is_none();
        let index = self.number(index.unwrap_or(0) as u64);
        self.put(field, || choices.get(index as usize).copied());
    }

    /// Whether all went well, and nothing is left over.
    pub(crate) fn is_complete(&self) -> bool {
        !self.has_failed && self.fields_left() == 0
    }

    fn fields_left(&self) -> usize {
        match &self.mode {
            Mode::Saving(_) => 0,
            Mode::Restoring {
                numbers,
                values,
                deadlines,
            } => numbers.len() + values.len() + deadlines.len(),
        }
    }

    /// Saves `length`, or gives the saved one. Damage cannot ask for more items than there are fields.
    pub(super) fn length(&mut self, length: usize) -> usize {
        let length = self.number(length as u64) as usize;
        if self.is_restoring() && length > self.fields_left() {
            self.refuse();
            return 0;
        }
        length
    }

    /// Saves `number`, or gives the saved one. Nearly all fit in one byte.
    #[inline]
    fn number(&mut self, number: u64) -> u64 {
        match &mut self.mode {
            Mode::Saving(fields) if number < MORE.into() => {
                fields.numbers.push(number as u8);
                number
            }
            Mode::Restoring { numbers, .. } => match numbers.as_slice() {
                [byte @ ..MORE, rest @ ..] => {
                    *numbers = rest.iter();
                    (*byte).into()
                }
                _ => self.long_number(number),
            },
            Mode::Saving(_) => self.long_number(number),
        }
    }

    #[cold]
    fn long_number(&mut self, number: u64) -> u64 {
        match &mut self.mode {
            Mode::Saving(fields) => {
                let mut rest = number;
                while rest >= MORE.into() {
                    fields.numbers.push(rest as u8 | MORE);
                    rest >>= 7;
                }
                fields.numbers.push(rest as u8);
                number
            }
            Mode::Restoring { numbers, .. } => {
                let mut read = 0;
                for (shift, &byte) in (0..u64::BITS).step_by(7).zip(numbers) {
                    read |= u64::from(byte & !MORE) << shift;
                    if byte < MORE {
                        return read;
                    }
                }
                self.refuse();
                0
            }
        }
    }

    pub(super) fn deadline(&mut self, field: &mut Option<Duration>) {
        match &mut self.mode {
            Mode::Saving(fields) => fields.deadlines.push(*field),
            Mode::Restoring { deadlines, .. } => {
                let saved = deadlines.next().copied();
                self.put(field, || saved);
            }
        }
    }

    /// Replaces `field` if that is what is going on.
    fn put<T>(&mut self, field: &mut T, restored: impl FnOnce() -> Option<T>) {
        match self.is_restoring().then(restored) {
            Some(Some(value)) => *field = value,
            Some(None) => self.refuse(),
            None => {}
        }
    }
}

impl Saveable for Value {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        match &mut visitor.mode {
            Mode::Saving(_) if matches!(self, Self::Opaque(_)) => visitor.refuse(),
            Mode::Saving(fields) => fields.values.push(Exact(self.clone())),
            Mode::Restoring { values, .. } => {
                let saved = values.next().map(|saved| saved.0.clone());
                visitor.put(self, || saved);
            }
        }
    }
}

macro_rules! saveable_integers {
    ($($integer:ty)+) => {$(
        impl Saveable for $integer {
            fn visit_state(&mut self, visitor: &mut StateVisitor) {
                *self = visitor.number(*self as u64) as Self;
            }
        }
    )+};
}

saveable_integers!(u8 u16 u32 u64 usize i8 i16 i32 i64);

impl Saveable for bool {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        *self = visitor.number((*self).into()) != 0;
    }
}

impl Saveable for f64 {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        *self = Self::from_bits(visitor.number(self.to_bits()));
    }
}

/// A span. A moment is a [`Deadline`](crate::Deadline).
impl Saveable for Duration {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let seconds = Self::from_secs(visitor.number(self.as_secs()));
        *self =
            seconds.saturating_add(Self::from_nanos(visitor.number(self.subsec_nanos().into())));
    }
}

impl Saveable for Arc<str> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let mut value = Value::Text(self.clone());
        value.visit_state(visitor);
        visitor.put(self, || Self::from_value(&value).ok());
    }
}

impl Saveable for String {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let mut text = Arc::<str>::from(self.as_str());
        text.visit_state(visitor);
        visitor.put(self, || Some(text.to_string()));
    }
}

impl<T: Saveable + Default> Saveable for Option<T> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        match visitor.number(self.is_some().into()) {
            0 => *self = None,
            _ => self.get_or_insert_default().visit_state(visitor),
        }
    }
}

impl Saveable for Option<Value> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        match visitor.number(self.is_some().into()) {
            0 => *self = None,
            _ => self.get_or_insert(Value::Bool(false)).visit_state(visitor),
        }
    }
}

impl<T: Saveable + Default> Saveable for Vec<T> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.resize_with(visitor.length(self.len()), T::default);
        self.iter_mut().for_each(|item| item.visit_state(visitor));
    }
}

impl<T: Saveable + Default> Saveable for VecDeque<T> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.resize_with(visitor.length(self.len()), T::default);
        self.iter_mut().for_each(|item| item.visit_state(visitor));
    }
}

impl<T: Saveable, const N: usize> Saveable for [T; N] {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.iter_mut().for_each(|item| item.visit_state(visitor));
    }
}

impl<T: Saveable + ?Sized> Saveable for Box<T> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        T::visit_state(self, visitor);
    }
}

impl<A: Saveable, B: Saveable> Saveable for (A, B) {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.0.visit_state(visitor);
        self.1.visit_state(visitor);
    }
}
