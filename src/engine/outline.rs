//! The fixed shape of a loaded tree, which other threads may read while it is ticked.

use std::{fmt, sync::Arc};

use foldhash::HashMap;

use super::{Format, Key, Kind, Manifest, ScopeId};
use crate::{
    script::{Function, Kinds},
    source::{Location, printable},
    value::Value,
    xml::{Attribute, Document, Element},
};

/// A node's position in depth-first order, with subtrees expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    /// That of the top node.
    pub const ROOT: Self = Self(0);

    /// The position, from 0.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The fixed shape of a loaded tree.
pub struct Outline {
    pub(crate) documents: Vec<(Arc<Document>, Format)>,
    /// By [`NodeId`]. A SubTree node's only child is the top of the tree that it calls.
    pub(crate) nodes: Vec<NodeInfo>,
    /// By [`ScopeId`].
    pub(crate) scopes: Vec<ScopeInfo>,
    /// The owning scope and name of each [`Key`] known at load. A literal has no name.
    pub(crate) keys: Vec<(ScopeId, Option<Arc<str>>)>,
    /// Ordered by node.
    pub(crate) uses: Vec<KeyUse>,
    pub(crate) fields: FieldNotes,
    pub(crate) enums: Arc<HashMap<String, f64>>,
}

/// What is known about the messages that keys hold.
#[derive(Default)]
pub(crate) struct FieldNotes {
    pub links: Vec<FieldLink>,
    /// For each input such as `{order.items}`, the keys `order.items` and `order`.
    pub inputs: Vec<(Key, Key)>,
    /// The field paths that scripts and inputs read.
    pub reads: Vec<(KeyUse, String)>,
    /// The keys that scripts pass to functions, each with its position there.
    pub arguments: Vec<(KeyUse, &'static Function, usize)>,
}

/// An attribute that connects a key to a field of a message.
pub(crate) struct FieldLink {
    pub node: NodeId,
    pub attribute: u16,
    pub type_name: String,
    /// The field's default value, if it is a message.
    pub blank: Option<Value>,
}

pub(crate) struct NodeInfo {
    pub manifest: Arc<Manifest>,
    pub document: u32,
    pub element: u32,
    /// The root is its own parent.
    pub parent: NodeId,
    /// The ID after that of its last descendant.
    pub end: NodeId,
    pub scope: ScopeId,
    /// Whether a recording holds what it does.
    pub is_recorded: bool,
}

pub(crate) struct ScopeInfo {
    pub tree_id: Arc<str>,
    /// The SubTree node that made it. The main tree has none.
    pub caller: Option<NodeId>,
}

/// One mention of a key by a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KeyUse {
    pub node: NodeId,
    pub key: Key,
    /// Which of the element's attributes mentions it. None for a default or an implied key.
    pub attribute: Option<u16>,
    pub access: Access,
    /// What a script's assignment can store. Anything, for any other mention.
    pub kinds: Kinds,
    /// Whether it is only the key of an input that names one of its fields.
    pub is_of_field: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// A read that copes with the key having no value.
    Peek,
    Write,
    /// A script's `=` or `+=`, which writes a key but cannot create it.
    Update,
    ReadWrite,
    /// A SubTree call hands it on.
    Remap,
}

impl Outline {
    /// The ID of the main tree.
    pub fn tree_id(&self) -> &str {
        &self.scopes[ScopeId::ROOT.index()].tree_id
    }

    /// The node at that place.
    pub fn node(&self, id: NodeId) -> NodeView<'_> {
        NodeView { outline: self, id }
    }

    /// Every node, parents before their children.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = NodeView<'_>> + ExactSizeIterator {
        (0..self.nodes.len() as u32).map(|id| self.node(NodeId(id)))
    }
}

/// One node of an [`Outline`]. `Display` names it for a log: `Dock "home" (tree.xml:12:6)`.
#[derive(Clone, Copy)]
pub struct NodeView<'a> {
    outline: &'a Outline,
    pub(crate) id: NodeId,
}

impl<'a> NodeView<'a> {
    pub(crate) fn outline(self) -> &'a Outline {
        self.outline
    }

    pub(crate) fn info(self) -> &'a NodeInfo {
        &self.outline.nodes[self.id.index()]
    }

    pub(crate) fn manifest(self) -> &'a Manifest {
        &self.info().manifest
    }

    pub(crate) fn element(self) -> Element<'a> {
        self.outline.documents[self.info().document as usize]
            .0
            .element(self.info().element)
    }

    pub(crate) fn format(self) -> Format {
        self.outline.documents[self.info().document as usize].1
    }

    /// Its place in the tree.
    pub fn id(self) -> NodeId {
        self.id
    }

    /// The ID of its type.
    pub fn type_id(self) -> &'a str {
        &self.manifest().id
    }

    /// The kind of its type.
    pub fn kind(self) -> Kind {
        self.manifest().kind
    }

    /// Where it is written.
    pub fn location(self) -> Location {
        self.element().location()
    }

    /// Its `name`, or else the ID of its type or of the tree that it calls.
    pub fn name(self) -> &'a str {
        let element = self.element();
        let given = element.get("name").filter(|name| !name.is_empty());
        given.or(element.get("ID")).unwrap_or(element.name())
    }

    /// The top node has none.
    pub fn parent(self) -> Option<Self> {
        (self.id != NodeId::ROOT).then(|| self.outline.node(self.info().parent))
    }

    /// From left to right.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let inside = move |id: NodeId| (id < self.info().end).then(|| self.outline.node(id));
        std::iter::successors(inside(NodeId(self.id.0 + 1)), move |child| {
            inside(child.info().end)
        })
    }

    /// The keys that it mentions.
    pub(crate) fn uses(self) -> &'a [KeyUse] {
        let uses = &self.outline.uses;
        &uses[uses.partition_point(|used| used.node < self.id)
            ..uses.partition_point(|used| used.node <= self.id)]
    }

    /// The attribute in which it mentions a key.
    pub(crate) fn attribute_of(self, used: &KeyUse) -> Option<Attribute<'a>> {
        self.element().attributes().nth(used.attribute?.into())
    }
}

impl fmt::Display for NodeView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (type_id, name) = (printable(&self.manifest().id), printable(self.name()));
        match type_id == name {
            true => write!(f, "{type_id} ({})", self.location()),
            false => write!(f, "{type_id} \"{name}\" ({})", self.location()),
        }
    }
}
