//! SetBlackboard.

use std::sync::Arc;

use crate::{
    engine::{
        Access, Behavior, Build, Cx, Format, Handle, In, Key, Kind, Manifest, Node, NodeType,
        ScopeId, Setter, State, Status, Tick,
    },
    state,
    value::{Type, Value},
};

pub fn types() -> Vec<NodeType> {
    let ports = vec![
        In::<Value>::declare("value").described("A string, or `{key}` to copy that key's value."),
        In::<Value>::declare("output_key")
            .described("The name of the key to write, without braces."),
    ];
    let set = NodeType::new(
        Manifest::new("SetBlackboard", Kind::Action, ports),
        |build| {
            Ok(Box::new(Set {
                value: In::new("value", build.port("value")),
                target: Target::new(build),
            }))
        },
    );
    vec![set.described("Writes a key.")]
}

enum Target {
    Fixed(Key, Setter),
    /// The key's name is the value of another key.
    Computed(In<Arc<str>>, ScopeId),
}

impl Target {
    fn new(build: &mut Build) -> Self {
        // In format 3 the braces make no difference.
        let braced = build
            .key_name("output_key")
            .filter(|_| build.format == Format::Three);
        let Some(name) = braced.or(build.literal("output_key")) else {
            return Self::Computed(In::new("output_key", build.port("output_key")), build.scope);
        };
        let key = build.key(name, build.element.attribute("output_key"), Access::Write);
        Self::Fixed(key, Setter::copy(build.scope, name, Type::Untyped))
    }
}

struct Set {
    value: In<Value>,
    target: Target,
}

impl Behavior for Set {
    state! { settings: value, target; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        let (key, setter) = match self.target {
            Target::Fixed(key, setter) => (key, setter),
            Target::Computed(port, scope) => {
                let name = cx.get(port)?;
                (
                    cx.resolve(scope, &name)?,
                    Setter::copy(scope, &name, Type::Untyped),
                )
            }
        };
        let source = self.value.key();
        if cx.blackboard().exists(source) && !cx.blackboard().name(source).is_empty() {
            cx.declare(key, cx.blackboard().declared(source));
            if cx.blackboard().value(source).is_none() {
                return cx.fail_because("the key to copy has no value");
            }
        }
        let origin = cx.blackboard().origin(source);
        // Reading it as a port would unpack a block of numbers.
        let stored = cx.blackboard().value(source).cloned();
        let value = stored.map_or_else(|| cx.get(self.value), Ok)?;
        cx.write_checked(key, value, setter.with_origin(origin))?;
        Ok(Status::Success)
    }
}
