//! Text with places for values, as `format` and the `Log` node take it.

use std::borrow::Cow;

use super::json;
use crate::{
    script::limits::{MAX_TEXT_BYTES, text_too_long},
    value::Value,
};

const MAX_DECIMALS: usize = 17;

pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// The name in the braces, which may be empty, and the number of decimals.
    Place(&'a str, Option<usize>),
}

pub(crate) fn pieces(mut rest: &str) -> impl Iterator<Item = Result<Piece<'_>, String>> {
    std::iter::from_fn(move || {
        let (piece, length) = match rest.find(['{', '}']) {
            None if rest.is_empty() => return None,
            None => (Ok(Piece::Text(rest)), rest.len()),
            Some(0) if rest.starts_with("{{") || rest.starts_with("}}") => {
                (Ok(Piece::Text(&rest[..1])), 2)
            }
            Some(0) => {
                let length = rest.find('}').map_or(rest.len(), |end| end + 1);
                (place(&rest[..length]), length)
            }
            Some(brace) => (Ok(Piece::Text(&rest[..brace])), brace),
        };
        rest = &rest[length..];
        Some(piece)
    })
}

fn place(written: &str) -> Result<Piece<'_>, String> {
    let read = || {
        let inside = written.strip_prefix('{')?.strip_suffix('}')?;
        let (name, decimals) = match inside.split_once(":.") {
            Some((name, decimals)) => (name, Some(decimals.parse().ok()?)),
            None => (inside, None),
        };
        let is_sound = decimals <= Some(MAX_DECIMALS) && !name.contains(['{', ':', '"']);
        is_sound.then_some(Piece::Place(name, decimals))
    };
    read().ok_or_else(|| not_a_place(written))
}

fn not_a_place(written: &str) -> String {
    format!("`{written:.40}` is neither `{{}}` nor `{{:.N}}` with up to {MAX_DECIMALS} decimals")
}

/// Checks that the text has a place for each of that many values.
pub(in crate::script) fn count_places(template: &str, values: usize) -> Result<(), String> {
    let mut places = 0;
    for piece in pieces(template) {
        match piece? {
            Piece::Text(_) => {}
            Piece::Place("", _) => places += 1,
            Piece::Place(name, _) => return Err(not_a_place(&format!("{{{name}}}"))),
        }
    }
    match places == values {
        true => Ok(()),
        false => Err(format!(
            "the text has places for {places} values, and is given {values}"
        )),
    }
}

pub(super) fn format(arguments: &[Value]) -> Result<Value, String> {
    let (template, values) = (arguments[0].as_str().unwrap_or_default(), &arguments[1..]);
    count_places(template, values.len())?;
    let (mut text, mut used) = (String::new(), 0);
    for piece in pieces(template) {
        let piece = match piece? {
            Piece::Text(piece) => Cow::Borrowed(piece),
            Piece::Place(_, decimals) => {
                used += 1;
                write_value(&values[used - 1], decimals, MAX_TEXT_BYTES)?
            }
        };
        if text.len() + piece.len() > MAX_TEXT_BYTES {
            return Err(text_too_long());
        }
        text.push_str(&piece);
    }
    Ok(text.as_str().into())
}

/// The text for a place. That of a list or a message stops soon after `most` bytes.
pub(crate) fn write_value(
    value: &Value,
    decimals: Option<usize>,
    most: usize,
) -> Result<Cow<'_, str>, String> {
    match (decimals, value.as_f64()) {
        (None, Some(real)) if !real.is_finite() => Ok(value.to_string().into()),
        (None, _) => Ok(value
            .as_str()
            .map_or_else(|| json::text_of(value, most).into(), Cow::Borrowed)),
        (Some(decimals), Some(real)) => Ok(format!("{real:.decimals$}").into()),
        (Some(decimals), None) => Err(format!(
            "`{{:.{decimals}}}` takes a number, not {}",
            value.describe()
        )),
    }
}
