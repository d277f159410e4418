//! Finds a file's schema by asking its own reader what it takes at each place, so that the two
//! cannot drift apart.

use serde_json::{Map, Value, json};

use crate::source::yaml::Reading;

/// A key that no format has.
const STRANGER: &str = "?";
/// Between them, these fit every place that takes a word.
const WORDS: [&str; 3] = ["1", "SUCCESS", "start"];

type Reader = fn(&str) -> Reading;

pub(super) fn schema(title: &str, read: Reader) -> Value {
    let mut schema = Place {
        read,
        path: Vec::new(),
    }
    .schema();
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = format!("bt_executor {title}").into();
    schema
}

struct Place {
    read: Reader,
    /// Keys, and `None` for the item of a list.
    path: Vec<Option<&'static str>>,
}

impl Place {
    fn inner(&self, step: Option<&'static str>) -> Self {
        let path = self.path.iter().copied().chain([step]).collect();
        Self { path, ..*self }
    }

    fn read(&self, value: Value) -> Reading {
        let wrap = |inner, step: &Option<&str>| match *step {
            Some(key) => json!({key: inner}),
            None => json!([inner]),
        };
        (self.read)(&self.path.iter().rfold(value, wrap).to_string())
    }

    fn takes(&self, value: Value) -> bool {
        matches!(self.read(value), Reading::Accepted)
    }

    fn schema(&self) -> Value {
        let nested = (0..4).fold(json!(1), |inner, _| json!({STRANGER: inner}));
        if self.takes(json!(1)) && self.takes(nested) {
            return json!({});
        }
        if let Reading::UnknownWord(words) = self.read(STRANGER.into()) {
            return json!({"enum": words});
        }
        let scalars = [
            ("null", Value::Null),
            ("boolean", json!(true)),
            ("number", json!(1)),
        ];
        let scalars = scalars
            .into_iter()
            .chain(WORDS.map(|word| ("string", json!(word))));
        let mut types: Vec<_> = scalars
            .filter(|(_, it)| self.takes(it.clone()))
            .map(|(name, _)| name)
            .collect();
        types.dedup();
        let mut schema = Map::new();
        if self.takes(json!([])) || self.takes(json!([{}])) {
            types.push("array");
            schema.insert("items".into(), self.inner(None).schema());
        }
        if let Reading::UnknownWord(keys) = self.read(json!({STRANGER: null})) {
            types.push("object");
            let properties = keys
                .into_iter()
                .map(|key| (key.to_owned(), self.inner(Some(key)).schema()));
            schema.insert("properties".into(), properties.collect());
            schema.insert("additionalProperties".into(), false.into());
        } else if self.takes(json!({})) {
            types.push("object");
            schema.insert(
                "additionalProperties".into(),
                self.inner(Some("name")).schema(),
            );
        }
        schema.insert("type".into(), json!(types));
        schema.into()
    }
}
