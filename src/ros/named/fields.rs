//! The lines under `goal`, `result` and their kin, each of which sets one field of a message.

use std::sync::Arc;

use super::definition::{Code, Field, FieldSource};
use super::format::Fields;
use crate::ros::types::typed_path;
use crate::source::yaml::{self, Spanned};
use crate::source::{Diagnostic, Location, Source};

const LONGEST_PATH: usize = 1024;

/// Parses an expression, given its key, its text and its place.
type Parse<'a> = &'a mut dyn FnMut(&str, &str, Location) -> Result<Code, Diagnostic>;

/// Every field that is written under `part`, at any depth, or what is wrong with it.
pub(super) fn read(
    source: &Arc<Source>,
    part: &str,
    written: &Spanned<Fields>,
    parse: Parse,
) -> Vec<Result<Field, Diagnostic>> {
    let mut fields = Vec::new();
    // Each with `part` and the path so far.
    let mut waiting = vec![(part.to_owned(), yaml::locate(source, written), written)];
    while let Some((key, path_at, written)) = waiting.pop() {
        let path = match key.len() {
            ..=LONGEST_PATH => typed_path::parse_path(&key[part.len()..]),
            _ => {
                let problem = format!("a path may be {LONGEST_PATH} bytes long");
                Err(Diagnostic::error("bad-leaf", problem).help("check the names of the fields"))
            }
        };
        let at = yaml::locate(source, written);
        let (path, field_source) = match (path, &written.value) {
            (Err(problem), _) => {
                fields.push(Err(problem.at(path_at)));
                continue;
            }
            (_, Fields::Within(within)) => {
                waiting.extend(within.0.iter().rev().map(|(name, inner)| {
                    (
                        format!("{key}.{}", name.value),
                        yaml::locate(source, name),
                        inner,
                    )
                }));
                continue;
            }
            (Ok(path), Fields::Constant(value)) => {
                (path, Ok(FieldSource::Constant(value.clone(), at)))
            }
            (Ok(path), Fields::Expression(text)) => {
                (path, parse(&key, text, at).map(FieldSource::Code))
            }
        };
        fields.push(field_source.map(|source| Field {
            path,
            path_at,
            source,
        }));
    }
    fields
}
