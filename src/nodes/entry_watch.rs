//! Notices writes to the key that an `entry` port names.

use crate::{
    engine::{Access, Bound, Build, Direction, Need, Port, Watch},
    source::Diagnostic,
    value::Value,
};

pub fn port() -> Port {
    Port::new::<Value>("entry", Direction::Input)
        .needed(Need::AtLoad)
        .described("The key to watch, with or without braces.")
}

pub fn bind(build: &mut Build) -> Result<Watch, Diagnostic> {
    let binding = build.binding("entry").cloned();
    let Some(binding) = binding.filter(|binding| !binding.text.is_empty()) else {
        return Err(
            Diagnostic::error("missing-port", "`entry` is empty").help("name the key to watch")
        );
    };
    let key = match binding.bound {
        Bound::Key(key) => key,
        Bound::Literal(_) => build.key(binding.text, binding.attribute, Access::Read),
    };
    Ok(build.workshop.blackboard.watch(key))
}
