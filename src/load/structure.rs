//! The checks that apply to every tree, called or not: known nodes, child counts and depth.

use std::ops::RangeInclusive;

use super::{
    Project, TreeDefinition,
    format::{new_name, written_id},
};
use crate::{
    engine::{Format, NodeType, Origin, Registry},
    source::{Diagnostic, Diagnostics, nearest},
    xml::Element,
};

const MAX_LEVELS: usize = 256;

/// What an element in a tree stands for.
#[derive(Clone, Copy)]
pub(crate) enum Meaning<'a> {
    Node(&'a NodeType),
    /// A call of the tree with this ID.
    Call(&'a str),
    /// No type has this ID.
    Unknown(&'a str),
    /// `<Action>` or one of its kin, without an `ID`.
    Nameless,
}

pub(crate) fn meaning<'a>(
    element: Element<'a>,
    format: Format,
    project: &Project,
    registry: &'a Registry,
) -> Meaning<'a> {
    let is_old = format == Format::Three;
    match written_id(element) {
        Some(id) if id == "SubTree" || (is_old && id == "SubTreePlus") => {
            element.get("ID").map_or(Meaning::Nameless, Meaning::Call)
        }
        Some(id) => match registry.get(id, format) {
            found if is_old && leaves_room(found) && project.find(id).is_some() => {
                Meaning::Call(id)
            }
            Some(node_type) => Meaning::Node(node_type),
            None => Meaning::Unknown(id),
        },
        None => Meaning::Nameless,
    }
}

/// Whether a tree may have the ID under which this was found.
fn leaves_room(found: Option<&NodeType>) -> bool {
    found.is_none_or(|node_type| node_type.manifest.origin == Origin::Extension)
}

impl Project {
    /// Whether the file's own trees, or any that they call, have a leaf that needs the robot.
    pub(crate) fn has_external_leaves(&self, registry: &Registry) -> bool {
        let mut waiting: Vec<usize> = self.own_trees().collect();
        let mut is_seen = vec![false; self.trees.len()];
        while let Some(next) = waiting.pop() {
            if std::mem::replace(&mut is_seen[next], true) {
                continue;
            }
            let tree = &self.trees[next];
            for element in self.element_of(tree).descendants() {
                match meaning(element, self.format_of(tree), self, registry) {
                    Meaning::Node(node_type) if node_type.manifest.is_external => return true,
                    Meaning::Call(id) => waiting.extend(self.find(id)),
                    _ => {}
                }
            }
        }
        false
    }
}

/// What one tree adds each time that it is called.
#[derive(Default)]
pub(super) struct Footprint<'a> {
    /// Whether checking gave up, so that it is not safe to build.
    pub is_unknown: bool,
    pub nodes: u64,
    pub attribute_bytes: u64,
    pub levels: usize,
    /// Each call of a known tree: the element, its level, and the tree's position in the project.
    pub calls: Vec<(Element<'a>, usize, usize)>,
}

pub(super) fn check<'a>(
    tree: &TreeDefinition,
    project: &'a Project,
    registry: &'a Registry,
    problems: &mut Diagnostics,
) -> Footprint<'a> {
    let (top, format) = (project.element_of(tree), project.format_of(tree));
    problems.extend(check_id(tree, format, registry).map(|problem| {
        problem.at(top
            .attribute("ID")
            .map_or(top.location(), |id| id.value_location()))
    }));
    if top.children().count() != 1 {
        problems.push(wrong_child_count(top, "a tree", &(1..=1)));
    }
    let mut footprint = Footprint::default();
    for (element, level) in top.descendants_with_depth() {
        if level > MAX_LEVELS {
            let message = format!("the tree nests deeper than the limit of {MAX_LEVELS} levels");
            problems.push(
                Diagnostic::error("too-deep", message)
                    .at(element.location())
                    .help("flatten it"),
            );
        }
        if level > MAX_LEVELS || problems.is_full() {
            return Footprint {
                is_unknown: true,
                ..Footprint::default()
            };
        }
        footprint.nodes += 1;
        footprint.levels = footprint.levels.max(level);
        footprint.attribute_bytes += element.attribute_bytes() as u64;
        match meaning(element, format, project, registry) {
            Meaning::Node(node_type) => problems.extend(check_children(element, node_type)),
            Meaning::Call(id) => {
                footprint.attribute_bytes += project.subtree_model_bytes(id) as u64;
                footprint
                    .calls
                    .extend(project.find(id).map(|called| (element, level, called)));
                problems.extend(
                    element
                        .children()
                        .next()
                        .map(|_| wrong_child_count(element, "a SubTree", &(0..=0))),
                );
            }
            Meaning::Unknown(id) => {
                problems.push(unknown_node(element, id, format, project, registry))
            }
            Meaning::Nameless => {
                let problem =
                    Diagnostic::error("missing-id", format!("<{}> has no ID", element.name()));
                problems.push(problem.at(element.location()).help("add ID=\"...\""));
            }
        }
    }
    footprint
}

fn check_id(tree: &TreeDefinition, format: Format, registry: &Registry) -> Option<Diagnostic> {
    let id = &*tree.id;
    let forbidden = id
        .chars()
        .find(|&letter| letter.is_control() || "<>&\"'/\\:*?|.".contains(letter));
    let message = match forbidden {
        _ if format == Format::Three => return None,
        Some(letter) => format!("a tree's ID may not hold `{letter}`"),
        None if !leaves_room(registry.get(id, format)) => {
            format!("`{id}` is already the ID of a node type")
        }
        None => return None,
    };
    Some(Diagnostic::error("bad-tree-id", message).help("rename the tree"))
}

fn check_children(element: Element, node_type: &NodeType) -> Option<Diagnostic> {
    let manifest = &node_type.manifest;
    if !manifest.children.contains(&element.children().count()) {
        return Some(wrong_child_count(
            element,
            &format!("`{}`", manifest.id),
            &manifest.children,
        ));
    }
    if manifest.origin != Origin::BuiltIn || manifest.id != "ReactiveSequence" {
        return None;
    }
    let second = element
        .children()
        .filter(|child| child.name() == "AsyncSequence")
        .nth(1)?;
    let problem = Diagnostic::error(
        "two-async-children",
        "a ReactiveSequence can have only one AsyncSequence as its child",
    );
    Some(
        problem.at(second.location()).help(
            "the first would keep restarting and halting this one; make the first a Sequence",
        ),
    )
}

pub(super) fn wrong_child_count(
    element: Element,
    what: &str,
    allowed: &RangeInclusive<usize>,
) -> Diagnostic {
    let count = element.children().count();
    let (wanted, help) = match (*allowed.start(), *allowed.end()) {
        (_, 0) => (
            "no children".into(),
            "end its tag with `/>`, and put the nodes after it in a <Sequence>",
        ),
        (1, 1) if count > 1 => (
            "exactly one child".into(),
            "wrap the children in a <Sequence>",
        ),
        (1, 1) => ("exactly one child".into(), "put a node inside it"),
        (1, usize::MAX) => ("at least one child".into(), "put a node inside it"),
        (least, usize::MAX) => (
            format!("at least {least} children"),
            "add the missing nodes",
        ),
        (least, most) if least == most => (
            format!("exactly {least} children"),
            "add or remove nodes, or group some in a <Sequence>",
        ),
        (least, most) => (
            format!("{least} to {most} children"),
            "add or remove nodes, or group some in a <Sequence>",
        ),
    };
    Diagnostic::error(
        "wrong-child-count",
        format!("{what} takes {wanted}, but has {count}"),
    )
    .at(element.location())
    .help(help)
}

fn unknown_node(
    element: Element,
    id: &str,
    format: Format,
    project: &Project,
    registry: &Registry,
) -> Diagnostic {
    let at = element
        .attribute("ID")
        .filter(|_| id != element.name())
        .map_or(element.location(), |id| id.value_location());
    if let Some(new) = new_name(id) {
        let help = format!(
            "format 4 has `{new}` for it; to keep the old meaning, declare BTCPP_format=\"3\""
        );
        return Diagnostic::error("format-3-name", format!("`{id}` only exists in format 3"))
            .at(at)
            .help(help);
    }
    let known = registry
        .ids()
        .filter(|known| registry.get(known, format).is_some());
    let help = match nearest(id, known) {
        _ if project.find(id).is_some() => {
            format!("to call that tree, write <SubTree ID=\"{id}\"/>")
        }
        Some(known) => format!("did you mean `{known}`?"),
        None => {
            "declare it in a leaf file or register it in Rust; Nav2's need --nav2 or node_sets; btx also takes --plugin, --python, --model or --assume-unknown"
                .into()
        }
    };
    Diagnostic::error("unknown-node", format!("there is no node `{id}`"))
        .about(id)
        .at(at)
        .help(help)
}
