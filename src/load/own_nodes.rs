//! BehaviorTree.CPP has no `Log` or `ForEach`, and its version 3 no `Sleep`, so a tree written for
//! it may have its own.

use super::{Meaning, Project, meaning};
use crate::{
    engine::{Format, Kind, Manifest, Need, Origin, Registry, pointer},
    xml::Element,
};

/// The built-in nodes that version 3 does not have.
const NEW_IN_4: [&str; 18] = [
    "AsyncFallback",
    "AsyncSequence",
    "LoopBool",
    "LoopDouble",
    "LoopInt",
    "LoopString",
    "ParallelAll",
    "Precondition",
    "RunOnce",
    "Script",
    "ScriptCondition",
    "SequenceWithMemory",
    "SkipUnlessUpdated",
    "Sleep",
    "TryCatch",
    "UnsetBlackboard",
    "WaitValueUpdate",
    "WasEntryUpdated",
];

/// Whether the BehaviorTree.CPP that a file was written for may lack the node.
fn is_only_ours(manifest: &Manifest, may_be_old: bool) -> bool {
    match manifest.origin {
        Origin::Extension => true,
        Origin::BuiltIn => may_be_old && NEW_IN_4.contains(&&*manifest.id),
        _ => false,
    }
}

impl Project {
    /// Makes unknown each such node that `is_theirs` says an element does not mean.
    /// It is also told whether the element could be ours.
    pub(crate) fn give_way(
        &self,
        registry: &mut Registry,
        is_theirs: impl Fn(Element, &Manifest, bool) -> bool,
    ) {
        for tree in &self.trees {
            let format = self.format_of(tree);
            // Version 3 wrote no format into its files.
            let root = self.documents[tree.document as usize].0.root();
            let may_be_old = format == Format::Three || root.attribute("BTCPP_format").is_none();
            for element in self.element_of(tree).descendants() {
                if let Meaning::Node(node_type) = meaning(element, format, self, registry)
                    && let ours = &node_type.manifest
                    && is_only_ours(ours, may_be_old)
                    && is_theirs(element, ours, fits(element, ours, format))
                {
                    registry.remove(&ours.id.clone());
                }
            }
        }
    }
}

/// Whether a model describes our extension itself, as one that `btx nodes` wrote does.
pub(super) fn describes(model: &Manifest, ours: &Manifest) -> bool {
    model.kind == ours.kind
        && model.ports.len() == ours.ports.len()
        && (model.ports.iter()).all(|port| ours.port(&port.name).is_some())
}

/// Whether an attribute of that name sets a port.
pub(super) fn is_port(name: &str) -> bool {
    !name.starts_with('_') && name != "name" && name != "ID"
}

fn fits(element: Element, manifest: &Manifest, format: Format) -> bool {
    let mut written = element.attributes().filter(|it| is_port(it.name()));
    let mut required = (manifest.ports.iter())
        .filter(|port| port.need != Need::Optional && port.default.is_none());
    Kind::from_tag(element.name()).is_none_or(|kind| kind == manifest.kind)
        && manifest.children.contains(&element.children().count())
        && required.all(|port| element.attribute(&port.name).is_some())
        && written.all(|attribute| {
            let (name, text) = (attribute.name(), attribute.value());
            manifest.port(name).is_some_and(|port| {
                pointer(text, name, format).is_some() || (port.read_literal)(&text.into()).is_ok()
            })
        })
}
