//! UnsetBlackboard.

use std::sync::Arc;

use crate::{
    engine::{Behavior, Cx, In, Kind, Node, NodeType, ScopeId, State, Status, Tick},
    ports, state,
};

ports! {
    /// Removes a key from the blackboard of its own tree. It follows no remapping.
    struct Name {
        /// The name of the key, without braces.
        key: In<Arc<str>>,
    }
}

pub fn types() -> Vec<NodeType> {
    vec![NodeType::with_ports(
        "UnsetBlackboard",
        Kind::Action,
        |name, build| {
            let literal = build.literal("key");
            build.workshop.blackboard.expect_removal(literal);
            Ok(Box::new(Unset {
                name,
                scope: build.scope,
            }))
        },
    )]
}

struct Unset {
    name: Name,
    scope: ScopeId,
}

impl Behavior for Unset {
    state! { settings: name, scope; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        cx.unset(self.scope, &cx.get(self.name.key)?);
        Ok(Status::Success)
    }
}
