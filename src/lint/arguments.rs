//! Scripts that give a function a key which never holds what the function takes.

use foldhash::HashMap;

use super::{fields::Links, place_of, types::kinds_written};
use crate::{
    engine::{Access, Outline},
    script::Kinds,
    source::{Diagnostic, Diagnostics},
};

pub(super) fn check(outline: &Outline, links: &Links, problems: &mut Diagnostics) {
    if outline.fields.arguments.is_empty() {
        return;
    }
    let mut held = HashMap::default();
    for used in &outline.uses {
        if matches!(
            used.access,
            Access::Write | Access::Update | Access::ReadWrite
        ) {
            let kinds = kinds_written(outline, used, links);
            let (all, _) = held.entry(used.key).or_insert((Kinds::NONE, used));
            *all = all.or(kinds);
        }
    }
    for (used, function, position) in &outline.fields.arguments {
        if let Some(&(kinds, writer)) = held.get(&used.key)
            && kinds != Kinds::NONE
            && !kinds.overlaps(function.takes(*position))
            && !problems.is_full_of_warnings()
        {
            let name = outline.keys[used.key.index()].1.as_deref();
            let (name, written_at) = (name.unwrap_or_default(), place_of(outline, writer));
            problems.push(
                Diagnostic::warning("wrong-argument", function.refuses(*position, kinds))
                    .at(place_of(outline, used))
                    .help(format!("`{name}` becomes {kinds} at {written_at}")),
            );
        }
    }
}
