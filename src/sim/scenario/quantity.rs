//! Times and counts, as people type them.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};

use super::shorthand::Mistake;
use crate::value::Value;

/// Seconds, or a number with a unit: `500ms`, `2 min`.
#[derive(Clone, Copy, Debug)]
pub struct Seconds(pub Duration);

impl Seconds {
    /// Far below the point where adding two of them overflows.
    const MOST: f64 = 1e10;

    pub fn of(value: &Value) -> Result<Self, Mistake> {
        let seconds = value.as_f64().or_else(|| with_unit(value.as_str()?));
        seconds
            .filter(|seconds| (0.0..=Self::MOST).contains(seconds))
            .map(|seconds| Self(Duration::from_secs_f64(seconds)))
            .ok_or_else(|| Mistake {
                message: format!("{} is not a time", value.describe()),
                help: "write seconds, such as 1.5, or add a unit: 500ms, 2min, 1h".into(),
            })
    }
}

fn with_unit(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let scale = match &text[number.len()..] {
        "ms" => 0.001,
        "" | "s" => 1.0,
        "min" => 60.0,
        "h" => 3600.0,
        _ => return None,
    };
    Some(number.trim().parse::<f64>().ok()? * scale)
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

/// A tick rate: `50` or `50 Hz`.
#[derive(Clone, Copy)]
pub struct Hertz(pub f64);

impl<'de> Deserialize<'de> for Hertz {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let typed = || value.as_str()?.trim_end_matches("Hz").trim().parse().ok();
        let rate = value.as_f64().or_else(typed);
        let usable = rate.filter(|rate| (1e-3..=1e6).contains(rate));
        usable.map(Self).ok_or_else(|| {
            D::Error::custom(Mistake {
                message: format!("{} is not a tick rate", value.describe()),
                help: "give it in hertz, from 0.001 to 1000000".into(),
            })
        })
    }
}

/// A whole number, which may be written `3.0`.
#[derive(Clone, Copy, Debug)]
pub struct Count(pub u64);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let whole = value.as_integer().or_else(|| value.as_str()?.parse().ok());
        let count = whole.and_then(|whole| whole.try_into().ok());
        count.map(Self).ok_or_else(|| {
            D::Error::custom(Mistake {
                message: format!("{} is not a count", value.describe()),
                help: "write a whole number that is not negative".into(),
            })
        })
    }
}
