//! Copies between values and the C structs of messages.

use std::mem::MaybeUninit;
use std::sync::Arc;

use super::abi::{Assign, INITIALIZE_ALL, Sequence};
use super::types::{MessageType, NativeField};
use crate::ros::types::field::{Element, Field, Shape};
use crate::ros::{FitError, types::fit};
use crate::value::{NumberType, PortValue, Record, Selection, Value};

/// An initialized C message on the heap.
pub(super) struct Owned<'t> {
    message_type: &'t MessageType,
    /// No member of a message needs more alignment than a `u64`.
    words: Box<[MaybeUninit<u64>]>,
}

impl<'t> Owned<'t> {
    pub(super) fn new(message_type: &'t MessageType) -> Self {
        let mut words = Box::new_uninit_slice(message_type.native.size.div_ceil(8));
        // SAFETY: the memory has the struct's size and alignment.
        unsafe { initialize(message_type, words.as_mut_ptr().cast()) };
        Self {
            message_type,
            words,
        }
    }

    /// Moves a message here.
    ///
    /// # Safety
    /// `message` is as [`read`] needs it, and is neither used nor freed afterwards.
    #[cfg(feature = "ros")]
    pub(super) unsafe fn take(message_type: &'t MessageType, message: *const u8) -> Self {
        let size = message_type.native.size;
        let mut words = Box::new_uninit_slice(size.div_ceil(8));
        // SAFETY: both have room for the struct, and a C message may be moved bytewise.
        unsafe { message.copy_to_nonoverlapping(words.as_mut_ptr().cast(), size) };
        Self {
            message_type,
            words,
        }
    }

    #[cfg(feature = "ros")]
    pub(super) fn select(&self, selection: &Selection) -> Value {
        // SAFETY: the words are a message of this type.
        unsafe { read_parts(self.message_type, self.words.as_ptr().cast(), selection) }
    }

    #[cfg(feature = "ros")]
    pub(super) fn field(&self, name: &str) -> Option<Value> {
        let index = self.message_type.layout.position(name)?;
        let field = self.message_type.fields.get(index)?;
        let native = self.message_type.native.fields.get(index)?;
        // SAFETY: the words are a message of this type, and the field is one of its own.
        Some(unsafe { read_field(field, native, self.words.as_ptr().cast(), &Selection::Whole) })
    }

    pub(super) fn fill(&mut self, value: &Value) -> Result<(), FitError> {
        // SAFETY: `new` made the words a message of this type.
        unsafe { write(self.message_type, self.words.as_mut_ptr().cast(), value) }
    }

    pub(super) fn to_value(&self) -> Value {
        // SAFETY: `new` made the words a message of this type.
        unsafe { read(self.message_type, self.words.as_ptr().cast()) }
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` made the words a message of this type, and nothing uses them again.
        unsafe { (self.message_type.native.fini)(self.words.as_mut_ptr().cast()) }
    }
}

/// Makes `memory` a message with its defaults.
///
/// # Safety
/// `memory` has the size and alignment of the type's struct.
pub(super) unsafe fn initialize(message_type: &MessageType, memory: *mut u8) {
    // SAFETY: by the contract above. The init function skips fields whose default is zero.
    unsafe {
        memory.write_bytes(0, message_type.native.size);
        (message_type.native.init)(memory, INITIALIZE_ALL);
    }
}

/// The distance between two elements of an array.
fn stride(element: Element) -> usize {
    match element {
        Element::Bool => 1,
        Element::Integer(integer) => integer.bytes.into(),
        Element::Float32 => 4,
        Element::Float64 => 8,
        Element::String { .. } | Element::WideString { .. } => size_of::<Sequence>(),
        Element::Message(message) => message.native.size,
    }
}

/// # Safety
/// `message` is an initialized or all-zero struct of this type, or was deserialized into.
pub(super) unsafe fn read(message_type: &MessageType, message: *const u8) -> Value {
    // SAFETY: by the contract above.
    unsafe { read_parts(message_type, message, &Selection::Whole) }
}

/// What is not selected has its default, which is shared and so costs nothing.
///
/// # Safety
/// As for [`read`].
unsafe fn read_parts(
    message_type: &MessageType,
    message: *const u8,
    selection: &Selection,
) -> Value {
    let fields = message_type.fields.iter().zip(&message_type.native.fields);
    let values = fields.enumerate().map(|(index, (field, native))| {
        let selected = selection.field(&field.name);
        if selected.is_none()
            && let Value::Record(defaults) = message_type.default_value()
        {
            return defaults.values()[index].clone();
        }
        // SAFETY: by the contract above.
        unsafe {
            read_field(
                field,
                native,
                message,
                selected.unwrap_or(&Selection::Whole),
            )
        }
    });
    Record::new(&message_type.layout, values).into()
}

/// Shares the parts that are the same as in `earlier`. The items of a list often have much in
/// common, such as the header of every pose in a path.
///
/// # Safety
/// As for [`read`].
unsafe fn read_sharing(
    message_type: &MessageType,
    message: *const u8,
    earlier: &Arc<Record>,
) -> Value {
    let fields = message_type.fields.iter().zip(&message_type.native.fields);
    let mut values = fields.zip(earlier.values()).map(|((field, native), old)| {
        // SAFETY: by the contract above, and the description gives the field's offset and kind.
        unsafe {
            match field.kind.shape {
                Shape::Single => {
                    read_element(field.kind.element, message.add(native.offset), Some(old))
                }
                _ => read_field(field, native, message, &Selection::Whole),
            }
        }
    });
    for (index, old) in earlier.values().iter().enumerate() {
        if let Some(new) = values.next().filter(|new| !is_identical(new, old)) {
            let same = earlier.values()[..index].iter().cloned();
            return Record::new(&message_type.layout, same.chain([new]).chain(values)).into();
        }
    }
    Value::Record(earlier.clone())
}

/// Stricter than `==`, to which 0.0 and -0.0 are the same, and never looks inside.
fn is_identical(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Real(a), Value::Real(b)) => a.to_bits() == b.to_bits(),
        (Value::Int(a), Value::Int(b)) => a == b,
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Text(a), Value::Text(b)) => Arc::ptr_eq(a, b),
        (Value::Record(a), Value::Record(b)) => Arc::ptr_eq(a, b),
        _ => false,
    }
}

/// # Safety
/// As for [`read`], with a field of that message's type.
unsafe fn read_field(
    field: &Field,
    native: &NativeField,
    message: *const u8,
    selection: &Selection,
) -> Value {
    let element = field.kind.element;
    // SAFETY: the description gives the field's offset and kind, and a sequence holds `size`
    // elements.
    unsafe {
        let place = message.add(native.offset);
        let (first, count) = match field.kind.shape {
            Shape::Single => {
                return match element {
                    Element::Message(message_type) => read_parts(message_type, place, selection),
                    _ => read_element(element, place, None),
                };
            }
            Shape::Array(count) => (place, count),
            Shape::Sequence { .. } => {
                let sequence = Sequence::at(place, native.may_be_buffer);
                (sequence.data.cast_const(), sequence.size)
            }
        };
        if let Some(number_type) = element.number_type() {
            return number_type.list(slice(first, count * number_type.size()));
        }
        if let (Element::Message(message_type), Selection::Items(wanted)) = (element, selection) {
            let mut items = vec![message_type.default_value().clone(); count];
            for &index in wanted {
                let start = if index < 0 { count } else { 0 };
                let position = start.checked_add_signed(index as isize);
                if let Some(position) = position.filter(|&position| position < count) {
                    items[position] = read(message_type, first.add(position * stride(element)));
                }
            }
            return Value::List(items.into());
        }
        let mut earlier = None;
        let item = |index| {
            let item = read_element(
                element,
                first.add(index * stride(element)),
                earlier.as_ref(),
            );
            earlier.insert(item).clone()
        };
        Value::List((0..count).map(item).collect())
    }
}

/// `earlier` is another element of the same kind, with which to share what is the same.
///
/// # Safety
/// `place` holds an element of this kind.
unsafe fn read_element(element: Element, place: *const u8, earlier: Option<&Value>) -> Value {
    // SAFETY: by the contract above; a string holds `size` units.
    unsafe {
        match element {
            Element::String { .. } => {
                let Sequence { data, size, .. } = place.cast::<Sequence>().read();
                let bytes = slice(data, size);
                Value::Text(match earlier {
                    Some(Value::Text(text)) if text.as_bytes() == bytes => text.clone(),
                    _ => String::from_utf8_lossy(bytes).into(),
                })
            }
            Element::WideString { .. } => {
                let Sequence { data, size, .. } = place.cast::<Sequence>().read();
                String::from_utf16_lossy(slice(data.cast(), size)).into_value()
            }
            Element::Message(message_type) => match earlier {
                Some(Value::Record(earlier)) => read_sharing(message_type, place, earlier),
                _ => read(message_type, place),
            },
            number => (number.number_type())
                .and_then(|number_type| number_type.read(slice(place, number_type.size())))
                .unwrap_or(Value::Int(0)),
        }
    }
}

/// # Safety
/// `first` points to `count` elements that outlive the slice; it may be null if there are none.
unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        &[]
    } else {
        // SAFETY: by the contract above.
        unsafe { std::slice::from_raw_parts(first, count) }
    }
}

/// Sets the fields that `value` has. After an error the struct is still a valid message.
///
/// # Safety
/// `message` is an initialized struct of this type.
pub(super) unsafe fn write(
    message_type: &MessageType,
    message: *mut u8,
    value: &Value,
) -> Result<(), FitError> {
    let record = fit::record(value, message_type)?;
    let same_layout = Arc::ptr_eq(record.layout(), &message_type.layout);
    for (position, (name, value)) in record.stored_fields().enumerate() {
        let index = if same_layout {
            position
        } else {
            fit::field(name, message_type)?
        };
        let (field, native) = (
            &message_type.fields[index],
            &message_type.native.fields[index],
        );
        let writer = FieldWriter {
            owner: message_type,
            field,
            native,
        };
        // SAFETY: by the contract above, and the description gives the field's offset.
        unsafe { writer.write(message.add(native.offset), value) }
            .map_err(|error| error.within(name))?;
    }
    Ok(())
}

struct FieldWriter<'a> {
    /// The message that has the field, whose constants can be named.
    owner: &'a MessageType,
    field: &'a Field,
    native: &'a NativeField,
}

impl FieldWriter<'_> {
    /// # Safety
    /// `place` is this field, in an initialized message.
    unsafe fn write(&self, place: *mut u8, value: &Value) -> Result<(), FitError> {
        let element = self.field.kind.element;
        let block = match value {
            Value::Bytes(bytes) => Some((NumberType::U8, &**bytes)),
            Value::Numbers(block) => Some((block.number_type(), block.bytes())),
            _ => None,
        };
        // SAFETY: by the contract above, and `make_room` returns room for that many elements.
        unsafe {
            match (self.field.kind.shape, block) {
                (Shape::Single, _) => self.write_element(place, value)?,
                (_, Some((number_type, bytes))) if element.number_type() == Some(number_type) => {
                    let first = self.make_room(place, bytes.len() / number_type.size())?;
                    if !bytes.is_empty() {
                        first.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                    }
                }
                _ => {
                    let items = fit::items(value, element)?;
                    let first = self.make_room(place, items.len())?;
                    for (index, item) in items.iter().enumerate() {
                        self.write_element(first.add(index * stride(element)), item)
                            .map_err(|error| error.within(&format!("[{index}]")))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The first of `count` initialized elements.
    ///
    /// # Safety
    /// `place` is this field, in an initialized message, and the field is an array or a sequence.
    unsafe fn make_room(&self, place: *mut u8, count: usize) -> Result<*mut u8, String> {
        fit::length(count, self.field.kind.shape)?;
        if matches!(self.field.kind.shape, Shape::Array(_)) {
            return Ok(place);
        }
        // SAFETY: it is the field's own resize function, and leaves a valid sequence either way.
        unsafe {
            match self.native.resize {
                Some(resize) if resize(place, count) => Ok(place.cast::<Sequence>().read().data),
                _ => Err(format!("cannot allocate {count} items")),
            }
        }
    }

    /// # Safety
    /// `place` is an initialized element of this field.
    unsafe fn write_element(&self, place: *mut u8, value: &Value) -> Result<(), FitError> {
        let owner = Some(self.owner);
        // SAFETY: by the contract above.
        unsafe {
            match self.field.kind.element {
                Element::Bool => place.write(fit::flag(value, owner)?.into()),
                Element::Integer(integer) => {
                    // In range, so the low bytes are the number, whether it is signed or not.
                    let whole = fit::integer(value, integer, owner)?;
                    match integer.bytes {
                        1 => place.write(whole as u8),
                        2 => place.cast::<u16>().write(whole as u16),
                        4 => place.cast::<u32>().write(whole as u32),
                        _ => place.cast::<u64>().write(whole as u64),
                    }
                }
                Element::Float32 => place.cast::<f32>().write(fit::float32(value, owner)?),
                Element::Float64 => place.cast::<f64>().write(fit::float64(value, owner)?),
                Element::String { bound } => {
                    assign(
                        self.native.assign,
                        place,
                        fit::text(value)?.as_bytes(),
                        bound,
                    )?;
                }
                Element::WideString { bound } => {
                    let units: Vec<u16> = fit::text(value)?.encode_utf16().collect();
                    assign(self.native.assign_wide, place, &units, bound)?;
                }
                Element::Message(message_type) => write(message_type, place, value)?,
            }
        }
        Ok(())
    }
}

/// # Safety
/// `string` is an initialized string of the kind that `function` assigns.
unsafe fn assign<Unit>(
    function: Option<Assign<Unit>>,
    string: *mut u8,
    units: &[Unit],
    bound: Option<usize>,
) -> Result<(), String> {
    let length = units.len();
    if let Some(bound) = bound.filter(|bound| length > *bound) {
        return Err(format!(
            "the text has a length of {length}, and the limit is {bound}"
        ));
    }
    // SAFETY: by the contract above; the function copies `length` units.
    let done = function.is_some_and(|assign| unsafe { assign(string, units.as_ptr(), length) });
    if done {
        Ok(())
    } else {
        Err(format!("cannot allocate a string of length {length}"))
    }
}
