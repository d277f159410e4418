//! Lists, whichever way they are stored.

use std::{
    borrow::Cow,
    fmt,
    sync::{Arc, OnceLock},
};

use super::{NumberType, Value};

/// The items of any kind of list.
#[derive(Clone, Copy)]
pub(crate) enum Items<'a> {
    Values(&'a [Value]),
    Bytes(&'a [u8]),
    Numbers(NumberType, &'a [u8]),
    /// Every slot is filled.
    Slots(&'a [OnceLock<Value>]),
}

impl<'a> Items<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::Values(items) => items.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Numbers(number_type, bytes) => bytes.len() / number_type.size(),
            Self::Slots(slots) => slots.len(),
        }
    }

    /// It is only owned for an item that is stored compactly.
    #[inline]
    pub fn get(self, position: usize) -> Option<Cow<'a, Value>> {
        match self {
            Self::Values(items) => items.get(position).map(Cow::Borrowed),
            Self::Bytes(bytes) => Some(Cow::Owned(Value::Int((*bytes.get(position)?).into()))),
            Self::Numbers(number_type, bytes) => {
                let start = position.checked_mul(number_type.size())?;
                number_type.read(bytes.get(start..)?).map(Cow::Owned)
            }
            Self::Slots(slots) => slots.get(position)?.get().map(Cow::Borrowed),
        }
    }

    /// Where an index leads, if it is in range. A negative one counts from the end.
    pub fn position(self, index: i64) -> Option<usize> {
        let start = if index < 0 { self.len() } else { 0 };
        let position = start.checked_add_signed(index.try_into().ok()?)?;
        (position < self.len()).then_some(position)
    }

    pub fn iter(self) -> impl Iterator<Item = Cow<'a, Value>> {
        (0..self.len()).map_while(move |position| self.get(position))
    }

    /// A copy of each item.
    pub fn cloned(self) -> impl Iterator<Item = Value> {
        self.iter().map(Cow::into_owned)
    }
}

/// A list that a script is building item by item.
///
/// It shares its slots with the lists that it grew from, each of which sees only its own first
/// few. So adding an item copies nothing, even while an observer holds the shorter list.
/// Only keys, scripts and events hold one: everything else gets [`Value::plain`].
pub struct Appended {
    slots: Arc<[OnceLock<Value>]>,
    len: usize,
    /// What the script language has counted against its limit of size.
    pub(crate) bytes: usize,
    plain: OnceLock<Value>,
}

impl fmt::Debug for Appended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.items().iter()).finish()
    }
}

impl Appended {
    /// The items of `list`, and then `item`.
    pub(crate) fn new(list: &Value, item: Value, bytes: usize) -> Self {
        let items = list.items().unwrap_or(Items::Values(&[]));
        let mut item = item.into_plain();
        let with = |slots| Self {
            slots,
            len: items.len() + 1,
            bytes,
            plain: OnceLock::new(),
        };
        if let Value::Appended(shorter) = list
            && let Some(next) = shorter.slots.get(shorter.len)
        {
            match next.set(item) {
                Ok(()) => return with(shorter.slots.clone()),
                // Another list has grown from this one already.
                Err(refused) => item = refused,
            }
        }
        let filled = items.cloned().chain([item]).map(OnceLock::from);
        let spare = std::iter::repeat_with(OnceLock::new).take(items.len() / 2 + 4);
        with(filled.chain(spare).collect())
    }

    fn items(&self) -> Items<'_> {
        Items::Slots(&self.slots[..self.len])
    }

    #[cold]
    fn plain(&self) -> &Value {
        (self.plain).get_or_init(|| Value::List(self.items().cloned().collect()))
    }
}

impl Value {
    /// The items, if it is a list of any kind.
    #[inline]
    pub(crate) fn items(&self) -> Option<Items<'_>> {
        match self {
            Self::List(items) => Some(Items::Values(items)),
            Self::Bytes(bytes) => Some(Items::Bytes(bytes)),
            Self::Appended(list) => Some(list.items()),
            Self::Numbers(numbers) => Some(numbers.items()),
            _ => None,
        }
    }

    /// Itself as a user's node sees it, with no hidden variant. For a block of numbers that takes
    /// 24 bytes each, so the crate's own code reads [`Self::items`] instead.
    #[inline]
    pub(crate) fn unpacked(&self) -> &Self {
        match self {
            Self::Numbers(numbers) => numbers.plain(),
            other => other.plain(),
        }
    }

    /// Itself, but an [`Appended`] as a [`Value::List`].
    #[inline]
    pub(crate) fn plain(&self) -> &Self {
        match self {
            Self::Appended(list) => list.plain(),
            other => other,
        }
    }

    #[inline]
    pub(crate) fn into_plain(self) -> Self {
        match self {
            Self::Appended(list) => list.plain().clone(),
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn append(list: &Value, item: i64) -> Value {
        Value::Appended(Appended::new(list, Value::Int(item), 0).into())
    }

    #[test]
    fn two_lists_that_grow_from_one_keep_their_own_items() {
        let start = append(&Value::Bytes([1].into()), 2);
        let (left, right) = (append(&start, 3), append(&start, 4));
        assert_eq!(
            [&start, &left, &right].map(Value::to_string),
            ["[1,2]", "[1,2,3]", "[1,2,4]"]
        );
        assert_eq!(left, Value::Bytes([1, 2, 3].into()));
        assert!(matches!(left.plain(), Value::List(items) if items.len() == 3));
    }

    #[test]
    fn growing_copies_each_item_a_few_times_even_if_every_step_is_kept() {
        let mut steps = vec![Value::List([].into())];
        let counted = allocation_counter::measure(|| {
            (0..10_000).for_each(|item| steps.push(append(&steps[steps.len() - 1], item)));
        });
        assert!(counted.bytes_total < 10_000 * 1000, "{counted:?}");
    }
}
