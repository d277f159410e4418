//! The rules by which text becomes a value, and a value text.
//!
//! | Form | Reads | For |
//! |---|---|---|
//! | Strict: [`scalar`] | All of the text, or nothing | Fields of messages, and leaf files |
//! | Lenient: [`integer_prefix`], [`real_prefix`] | As much as is a number | Ports and scripts, as in BehaviorTree.CPP |
//! | [`whole_real`], [`whole_number`] | What the lenient form reads, if that is all of it | Where BehaviorTree.CPP asks whether text is a number |

use std::borrow::Cow;

use super::Value;

/// Two numbers this close count as equal.
pub(crate) const TOLERANCE: f64 = f32::EPSILON as f64;

/// The flag or number that all of `text` spells, with a `+` or `0x` if it likes.
pub(crate) fn scalar(text: &str) -> Option<Value> {
    let whole = match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse::<i128>().ok(),
    };
    if let Some(whole) = whole {
        let signed = i64::try_from(whole).map(Value::Int);
        if let Ok(value) = signed.or_else(|_| u64::try_from(whole).map(Value::UInt)) {
            return Some(value);
        }
    }
    // `1e999` parses, as infinity.
    let has_digits = text.bytes().any(|byte| byte.is_ascii_digit());
    let real = text
        .parse::<f64>()
        .ok()
        .filter(|real| real.is_finite() || !has_digits);
    real.map(Value::Real)
        .or_else(|| flag(text).map(Value::Bool))
}

fn digits(text: &str, from: usize) -> usize {
    from + text
        .bytes()
        .skip(from)
        .take_while(u8::is_ascii_digit)
        .count()
}

/// The integer that `text` starts with: `2x` is 2. No leading blank or `+`.
pub(crate) fn integer_prefix(text: &str) -> Option<i128> {
    text[..digits(text, usize::from(text.starts_with('-')))]
        .parse()
        .ok()
}

/// The real that `text` starts with.
pub(crate) fn real_prefix(text: &str) -> Option<f64> {
    let bytes = text.as_bytes();
    let sign = usize::from(text.starts_with('-'));
    let mut end = digits(text, sign);
    if bytes.get(end) == Some(&b'.') {
        end = digits(text, end + 1);
    }
    if end == sign {
        // Only `inf` and `nan` can still follow.
        let word = text.get(..sign + 3).filter(|word| !word.starts_with('+'))?;
        return word.parse().ok().filter(|real: &f64| !real.is_finite());
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        end = Some(digits(text, exponent))
            .filter(|&past| past > exponent)
            .unwrap_or(end);
    }
    text[..end]
        .parse()
        .ok()
        .filter(|real: &f64| real.is_finite())
}

/// The real that all of `text` spells.
pub(crate) fn whole_real(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// As [`whole_real`], but finite, and an integer if it is written as one.
pub(crate) fn whole_number(text: &str) -> Option<Value> {
    let real = whole_real(text).filter(|real| real.is_finite())?;
    Some(text.parse().map_or(Value::Real(real), Value::Int))
}

/// The same in every form.
pub(crate) fn flag(text: &str) -> Option<bool> {
    match text {
        "1" | "true" | "True" | "TRUE" => Some(true),
        "0" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// The items of a `;` list. A trailing `;` adds nothing, and nothing is trimmed.
pub(crate) fn list_items(text: &str) -> impl Iterator<Item = &str> {
    text.split_terminator(';')
}

/// A string, or a number as a string port sees it: reals have six decimals.
pub(crate) fn of(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Text(text) => Some(Cow::Borrowed(text)),
        Value::Real(real) => Some(format!("{real:.6}").to_lowercase().into()),
        other => other.as_integer().map(|whole| whole.to_string().into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scalar_is_the_whole_text() {
        assert_eq!(scalar("18446744073709551615"), Some(Value::UInt(u64::MAX)));
        assert_eq!(scalar("0xff"), Some(Value::Int(255)));
        assert_eq!(scalar("-inf"), Some(Value::Real(f64::NEG_INFINITY)));
        assert_eq!(scalar("True"), Some(Value::Bool(true)));
        assert_eq!(["2x", "1,5", "", "1e999"].map(scalar), [const { None }; 4]);
    }

    #[test]
    fn numbers_take_the_longest_valid_prefix() {
        let reals = ["2x", "-.5e1m", "1e", "3.", " 1", "+1", "-", "é", "1e999"].map(real_prefix);
        assert_eq!(reals[..4], [Some(2.0), Some(-5.0), Some(1.0), Some(3.0)]);
        assert_eq!(reals[4..], [None; 5]);
        assert_eq!(
            ["30.0", "-7;", "+1"].map(integer_prefix),
            [Some(30), Some(-7), None]
        );
    }

    #[test]
    fn a_list_forgives_one_trailing_separator() {
        let split = |text| list_items(text).collect::<Vec<_>>();
        assert_eq!(
            [split("a;;b;"), split(";"), split("")],
            [vec!["a", "", "b"], vec![""], vec![]]
        );
    }
}
