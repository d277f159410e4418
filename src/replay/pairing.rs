//! Finds the nodes of the recorded tree in an edited one.

use std::fmt::Write;

use foldhash::HashMap;

use crate::engine::{NodeId, NodeView, Outline, ScopeId};
use crate::sort::sort;

pub(super) struct Pairing {
    /// By the tree's own node.
    pub recorded: Vec<Option<NodeId>>,
    /// By recorded node.
    pub own: Vec<Option<NodeId>>,
    /// By recorded blackboard.
    pub scopes: Vec<Option<ScopeId>>,
}

/// What two nodes of one type must share, from the surest match to the loosest: their parent, their
/// tree, their name and their other attributes. Among equals, the order decides.
const LIKENESSES: [[bool; 4]; 7] = [
    [true, true, true, true],
    [false, true, true, true],
    [false, false, true, true],
    [true, true, true, false],
    [false, true, true, false],
    [false, false, true, false],
    [false, false, false, true],
];

impl Pairing {
    pub fn identity(outline: &Outline) -> Self {
        let nodes = Vec::from_iter(outline.iter().map(|node| Some(node.id)));
        Self {
            recorded: nodes.clone(),
            own: nodes,
            scopes: (0..outline.scopes.len() as u32)
                .map(|it| Some(ScopeId(it)))
                .collect(),
        }
    }

    pub fn of(recorded: &Outline, edited: &Outline) -> Self {
        let mut pairing = Self {
            recorded: vec![None; edited.nodes.len()],
            own: vec![None; recorded.nodes.len()],
            scopes: vec![Some(ScopeId::ROOT)],
        };
        for likeness in LIKENESSES {
            let mut free = HashMap::<String, Vec<NodeId>>::default();
            for node in recorded.iter().rev() {
                if pairing.own[node.id.index()].is_none() {
                    free.entry(traits(node, likeness))
                        .or_default()
                        .push(node.id);
                }
            }
            for node in edited.iter() {
                if pairing.recorded[node.id.index()].is_none()
                    && let Some(twin) = free.get_mut(&traits(node, likeness)).and_then(Vec::pop)
                {
                    pairing.recorded[node.id.index()] = Some(twin);
                    pairing.own[twin.index()] = Some(node.id);
                }
            }
        }
        for scope in &recorded.scopes[1..] {
            let caller = scope.caller.and_then(|caller| pairing.own[caller.index()]);
            let top = caller.and_then(|caller| edited.node(caller).children().next());
            pairing.scopes.push(top.map(|top| top.info().scope));
        }
        pairing
    }
}

fn traits(node: NodeView, [parent, tree, name, attributes]: [bool; 4]) -> String {
    let tree_id = &*node.outline().scopes[node.info().scope.index()].tree_id;
    let mut text = String::from(node.type_id());
    for (counts, word) in [
        (parent, node.parent().map_or("", NodeView::name)),
        (tree, tree_id),
        (name, node.name()),
    ] {
        text.extend(["\0", if counts { word } else { "" }]);
    }
    let all = node
        .element()
        .attributes()
        .filter(|it| attributes && it.name() != "name");
    let mut all = Vec::from_iter(all.map(|it| (it.name(), it.value())));
    sort(&mut all);
    // Writing to a string cannot fail.
    let _ = write!(text, "{all:?}");
    text
}
