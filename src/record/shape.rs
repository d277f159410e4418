//! The JSON form of an [`Outline`].

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::engine::{Direction, Kind, NodeView, Outline};
use crate::sort::distinct;

/// Nodes and scopes are known by their positions in these lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    /// Depth first, so a node's children are in order. A SubTree's child is the tree it calls.
    pub nodes: Vec<ShapeNode>,
    /// The blackboards. The first is the main tree's.
    pub scopes: Vec<ShapeScope>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ShapeNode {
    /// The root has none.
    pub parent: Option<usize>,
    #[serde(rename = "type")]
    pub type_id: String,
    pub kind: Kind,
    pub name: String,
    pub scope: usize,
    pub file: String,
    pub line: usize,
    /// That line of the file, cut short if it is long.
    pub source: String,
    /// Its attributes other than `name`, pre- and post-conditions included.
    pub ports: Vec<ShapePort>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ShapePort {
    pub name: String,
    /// As the tree writes it, or else the port's default.
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_default: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    /// The blackboard entries that it mentions, as the `key` of a write.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ShapeScope {
    pub tree_id: String,
    /// The SubTree node that made it.
    pub caller: Option<usize>,
}

impl Shape {
    pub fn of(outline: &Outline) -> Self {
        let nodes = outline.iter().map(|node| ShapeNode {
            parent: node.parent().map(|parent| parent.id.index()),
            type_id: node.manifest().id.clone(),
            kind: node.manifest().kind,
            name: node.name().into(),
            scope: node.info().scope.index(),
            file: node.location().file().into(),
            line: node.location().line(),
            source: node.location().line_in_brief(),
            ports: ports(outline, node),
        });
        let scopes = outline.scopes.iter().map(|scope| ShapeScope {
            tree_id: scope.tree_id.to_string(),
            caller: scope.caller.map(|caller| caller.index()),
        });
        Self {
            nodes: nodes.collect(),
            scopes: scopes.collect(),
        }
    }

    /// What each node is called. Calls that one tree makes under the same name are numbered.
    pub fn titles(&self) -> Vec<String> {
        let mut titles = Vec::from_iter(self.nodes.iter().map(|node| node.name.clone()));
        let mut namesakes = HashMap::<_, Vec<usize>>::default();
        for (index, node) in self.nodes.iter().enumerate() {
            if node.kind == Kind::SubTree {
                namesakes
                    .entry((node.scope, &node.name))
                    .or_default()
                    .push(index);
            }
        }
        for calls in namesakes.values().filter(|calls| calls.len() > 1) {
            for (&call, number) in calls.iter().zip(1..) {
                titles[call] += &format!(" #{number}");
            }
        }
        titles
    }
}

fn ports(outline: &Outline, node: NodeView) -> Vec<ShapePort> {
    let (element, manifest) = (node.element(), node.manifest());
    let port = |name: &str, text: &str| ShapePort {
        name: name.into(),
        text: text.into(),
        is_default: element.get(name).is_none(),
        direction: manifest.port(name).map(|port| port.direction),
        keys: Vec::new(),
    };
    let mut ports = Vec::from_iter(element.attributes().map(|at| port(at.name(), at.value())));
    let written = ports.len();
    let left_out = manifest
        .ports
        .iter()
        .filter(|known| element.get(&known.name).is_none());
    ports.extend(left_out.filter_map(|known| Some(port(&known.name, known.default.as_ref()?))));
    for used in node.uses() {
        let Some((_, Some(key_name))) = outline.keys.get(used.key.index()) else {
            continue;
        };
        let mentions_key = |port: &&mut ShapePort| port.text == format!("{{{key_name}}}");
        let user = match used.attribute {
            Some(index) => ports.get_mut(usize::from(index)),
            None => ports[written..].iter_mut().find(mentions_key),
        };
        if let Some(port) = user {
            port.keys.push(used.key.index());
        }
    }
    for port in &mut ports {
        port.keys = distinct(std::mem::take(&mut port.keys));
    }
    // In `<Action ID="Spin">` the ID is the node's type.
    let is_type = |port: &ShapePort| port.name == "ID" && port.text == manifest.id;
    ports.retain(|port| port.name != "name" && !is_type(port));
    ports
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Project, Registry};

    #[test]
    fn a_source_line_says_where_it_is_cut() {
        let long = "x".repeat(200);
        let xml = format!(
            r#"<root BTCPP_format="4"><BehaviorTree ID="Main">
              <Sequence>
                <AlwaysSuccess name="{long}"/><AlwaysFailure/>
              </Sequence></BehaviorTree></root>"#
        );
        let project = Project::parse("tree.xml", &xml).unwrap();
        let shape = Shape::of(project.build(&Registry::new(), None).unwrap().outline());
        let cuts = (shape.nodes.iter())
            .map(|node| [node.source.starts_with('…'), node.source.ends_with('…')]);
        let expected = [[false, false], [false, true], [true, false]];
        assert_eq!(Vec::from_iter(cuts), expected);
    }
}
