//! Functions of lists.

use std::sync::Arc;

use crate::{
    script::limits::{ITEM_BYTES, MAX_ITEMS, Size, too_large},
    value::{Appended, Items, Value, text},
};

/// A shorter list is simply copied.
const LONG: usize = 16;

fn items(list: &Value) -> Items<'_> {
    list.items().unwrap_or(Items::Values(&[]))
}

fn whole(number: &Value) -> Result<i128, String> {
    (number.as_integer()).ok_or_else(|| format!("{} is not a whole one", number.describe()))
}

pub(super) fn len(arguments: &[Value]) -> Result<Value, String> {
    let list = &arguments[0];
    let count = list.as_str().map_or_else(|| items(list).len(), str::len);
    Ok(Value::Real(count as f64))
}

pub(super) fn contains(arguments: &[Value]) -> Result<Value, String> {
    let (list, wanted) = (&arguments[0], &arguments[1]);
    let is_found = match (list.as_str(), wanted.as_f64()) {
        (Some(list), Some(number)) => {
            text::list_items(list).any(|item| text::whole_real(item.trim()) == Some(number))
        }
        (Some(list), None) => text::list_items(list).any(|item| wanted.as_str() == Some(item)),
        (None, _) => items(list).iter().any(|item| *item == *wanted),
    };
    Ok(Value::Real(is_found.into()))
}

pub(super) fn append(arguments: &[Value]) -> Result<Value, String> {
    let (list, item) = (&arguments[0], arguments[1].plain());
    let mut size = Size { bytes: ITEM_BYTES };
    match list {
        Value::Appended(list) => size.bytes = list.bytes,
        _ => items(list).iter().try_for_each(|item| size.add(&item, 1))?,
    }
    size.add(item, 1)?;
    let items = items(list);
    Ok(match items.len() < LONG {
        true => Value::List(items.cloned().chain([item.clone()]).collect()),
        false => Value::Appended(Arc::new(Appended::new(list, item.clone(), size.bytes))),
    })
}

pub(super) fn slice(arguments: &[Value]) -> Result<Value, String> {
    let items = items(&arguments[0]);
    let length = items.len() as i128;
    let position = |index: i128| (index + if index < 0 { length } else { 0 }).clamp(0, length);
    let kept = position(whole(&arguments[1])?) as usize..position(whole(&arguments[2])?) as usize;
    if kept.len() > MAX_ITEMS {
        return Err(too_large());
    }
    let kept = kept.filter_map(|position| items.get(position));
    Ok(Value::List(kept.map(|item| item.into_owned()).collect()))
}

pub(super) fn range(arguments: &[Value]) -> Result<Value, String> {
    match whole(&arguments[0])?.max(0) {
        count if count > MAX_ITEMS as i128 => Err(too_large()),
        count => Ok(Value::List((0..count as i64).map(Value::Int).collect())),
    }
}
