//! SubTree. The loader gives it its child and its blackboard.

use crate::{
    engine::{Cx, Decorator, Kind, Manifest, Node, NodeType, State, Tick, decorator},
    state,
};

pub fn types() -> Vec<NodeType> {
    let manifest = Manifest::new("SubTree", Kind::SubTree, Vec::new());
    vec![NodeType::new(manifest, |_| Ok(decorator(SubTree))).described(
        "Runs the tree named by `ID` with a blackboard of its own. `p=\"{k}\"` shares the caller's key k as p, \
         `p=\"text\"` sets a constant, and `_autoremap=\"true\"` shares every key that does not start with `_`.",
    )]
}

struct SubTree;

impl Decorator for SubTree {
    state! {}

    #[inline]
    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        child.tick(cx)
    }
}
