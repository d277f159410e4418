//! BehaviorTree.CPP has no `Log` or `ForEach`, so a tree written for it may have its own.

use super::{Meaning, Project, meaning};
use crate::{
    engine::{Format, Kind, Manifest, Need, Origin, Registry, pointer},
    xml::Element,
};

impl Project {
    /// Makes unknown each of our extensions that `is_theirs` says an element does not mean.
    /// It is also told whether the element could be ours.
    pub(crate) fn give_way(
        &self,
        registry: &mut Registry,
        is_theirs: impl Fn(Element, &Manifest, bool) -> bool,
    ) {
        for tree in &self.trees {
            let format = self.format_of(tree);
            for element in self.element_of(tree).descendants() {
                if let Meaning::Node(node_type) = meaning(element, format, self, registry)
                    && let ours = &node_type.manifest
                    && ours.origin == Origin::Extension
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

fn fits(element: Element, manifest: &Manifest, format: Format) -> bool {
    let is_port = |name: &str| !name.starts_with('_') && name != "name" && name != "ID";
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
