//! What a YAML scalar stands for: YAML 1.2's core schema, with `1_000` and `0b11` as in 1.1.

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    /// A whole number beyond 64 bits, which must not be rounded without a word.
    Huge,
    Real(f64),
    Text,
    /// `<<`, which is text anywhere but as a key.
    Merge,
}

impl Meaning {
    /// Of a scalar without quotes or a tag.
    pub fn of_plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "<<" => Self::Merge,
            _ => (flag(text).map(Self::Bool))
                .or_else(|| integer(text))
                // NaN has no sign.
                .or_else(|| {
                    decimal(text)
                        .filter(|it| !it.is_nan() || text.starts_with('.'))
                        .map(Self::Real)
                })
                .unwrap_or(Self::Text),
        }
    }

    /// Of a scalar with one of YAML's own tags, such as `int` for `!!int`, if it fits.
    pub fn of_tagged(tag: &str, text: &str) -> Option<Self> {
        match (tag, Self::of_plain(text.trim_ascii())) {
            ("str" | "timestamp", _) => Some(Self::Text),
            ("merge", it @ Self::Merge) => Some(it),
            ("float", _) => real(text).map(Self::Real),
            ("null", it @ Self::Null)
            | ("bool", it @ Self::Bool(_))
            | ("int", it @ (Self::Int(_) | Self::UInt(_))) => Some(it),
            _ => None,
        }
    }
}

/// `yes` and `on` are words, since they are likely names of keys and states.
pub(super) fn flag(text: &str) -> Option<bool> {
    match text.trim_ascii() {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

pub(super) fn real(text: &str) -> Option<f64> {
    match Meaning::of_plain(text.trim_ascii()) {
        Meaning::Int(int) => Some(int as f64),
        Meaning::UInt(int) => Some(int as f64),
        _ => decimal(text.trim_ascii()),
    }
}

fn integer(text: &str) -> Option<Meaning> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') && unsigned != "0" => return None,
        _ => (10, unsigned),
    };
    let is_group = |group: &str| !group.is_empty() && group.chars().all(|it| it.is_digit(radix));
    if !digits.split('_').all(is_group) {
        return None;
    }
    let size = u128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    let fitting = u64::try_from(size)
        .ok()
        .and_then(|size| match text.starts_with('-') {
            true => 0_i64.checked_sub_unsigned(size).map(Meaning::Int),
            false => Some(Meaning::UInt(size)),
        });
    Some(fitting.unwrap_or(Meaning::Huge))
}

fn decimal(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    match unsigned {
        ".inf" | ".Inf" | ".INF" if text.starts_with('-') => Some(f64::NEG_INFINITY),
        ".inf" | ".Inf" | ".INF" => Some(f64::INFINITY),
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN),
        // Rust would also take the words `inf` and `nan`.
        _ if unsigned.starts_with(char::is_alphabetic) => None,
        _ => text.parse().ok(),
    }
}
