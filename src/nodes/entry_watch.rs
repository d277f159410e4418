//! Notices writes to the key that an `entry` port names.

use crate::{
    engine::{Access, Bound, Build, Cx, Direction, Key, Need, Port, Saveable},
    source::Diagnostic,
    state,
    value::Value,
};

pub struct EntryWatch {
    key: Key,
    writes_seen: u32,
}

impl Saveable for EntryWatch {
    state! { saved: writes_seen; settings: key; }
}

impl EntryWatch {
    pub fn port() -> Port {
        Port::new::<Value>("entry", Direction::Input)
            .needed(Need::AtLoad)
            .described("The key to watch, with or without braces.")
    }

    pub fn new(build: &mut Build) -> Result<Self, Diagnostic> {
        let key = match build
            .binding("entry")
            .cloned()
            .filter(|binding| !binding.text.is_empty())
        {
            Some(binding) => match binding.bound {
                Bound::Key(key) => key,
                Bound::Literal(_) => build.key(binding.text, binding.attribute, Access::Read),
            },
            None => {
                return Err(Diagnostic::error("missing-port", "`entry` is empty")
                    .help("name the key to watch"));
            }
        };
        build.workshop.blackboard.watch(key);
        Ok(Self {
            key,
            writes_seen: 0,
        })
    }

    /// Whether the key has been written since the last call.
    pub fn was_written(&mut self, cx: &Cx) -> bool {
        let writes = cx.blackboard().writes(self.key);
        writes.is_some_and(|writes| std::mem::replace(&mut self.writes_seen, writes) != writes)
    }
}
