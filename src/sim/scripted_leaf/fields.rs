//! A scripted leaf does not insist on its inputs, so a misspelt `{key.field}` would go unnoticed.

use super::ScriptedLeaf;
use crate::{
    engine::{Build, Cx, Key},
    source::{Diagnostic, Location, Severity, is_slip},
};

/// Those of the inputs that name a field, each with its place.
pub(super) fn among(inputs: &[(Box<str>, Key)], build: &Build) -> Vec<(Key, Location)> {
    let fields =
        (inputs.iter()).filter(|(_, key)| build.workshop.blackboard.field_input(*key).is_some());
    fields
        .map(|(port, key)| (*key, build.location(port)))
        .collect()
}

impl ScriptedLeaf {
    pub(super) fn note_missing_fields(&self, cx: &Cx) {
        for (key, place) in self
            .fixed
            .fields
            .iter()
            .filter(|it| cx.value(it.0).is_none())
        {
            let noted = &mut self.world().lock().journal.missing_fields;
            if !noted.contains_key(key) {
                noted.extend(missing_field(*key, cx).map(|it| (*key, it.at(place.clone()))));
            }
        }
    }
}

/// A scenario may leave fields out of a message, so it is an error only where that is not the cause.
fn missing_field(key: Key, cx: &Cx) -> Option<Diagnostic> {
    let blackboard = cx.blackboard();
    let input = blackboard.field_input(key)?;
    let holder = cx.value(input.holder)?;
    let (name, message) = input.path.missing_field(holder)?;
    let is_whole = !message.type_name().is_empty();
    let severity = match is_whole || message.iter().any(|(field, _)| is_slip(name, field)) {
        true => Severity::Error,
        false => Severity::Warning,
    };
    let text = format!(
        "this reads `{}`, which does not exist",
        blackboard.name(key)
    );
    let problem = Diagnostic::error("unknown-field", text).help(input.path.explain_miss(holder));
    Some(problem.with_severity(severity))
}
