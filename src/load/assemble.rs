//! Builds the nodes of one tree, with its subtrees expanded in place.

use std::sync::Arc;

use foldhash::HashSet;

use super::{
    Meaning, Project, bind, expansion, format, meaning, structure, structure::Footprint, subtree,
    uses,
};
use crate::{
    engine::{
        Behavior, Blackboard, Build, Faulty, Format, Kind, Manifest, Node, NodeId, NodeInfo,
        NodeType, Origin, Outline, Port, Registry, ScopeId, ScopeInfo, Tree, Workshop,
    },
    source::{Diagnostic, Diagnostics, Severity},
    xml::Element,
};

/// The result of building one tree.
pub(crate) struct Assembly {
    /// It is there even if the tree is refused, unless the tree is too large or has no end.
    pub outline: Option<Arc<Outline>>,
    /// The tree with its warnings, or else every problem.
    pub tree: Result<Tree, Diagnostics>,
}

/// A project whose trees have all been checked against a registry.
pub(crate) struct Checked<'a> {
    project: &'a Project,
    registry: &'a Registry,
    footprints: Vec<Footprint<'a>>,
    is_safe_to_build: bool,
}

impl Project {
    /// Builds the tree `id`, or with `None` the main tree. The error holds every problem.
    pub fn build(&self, registry: &Registry, id: Option<&str>) -> Result<Tree, Diagnostics> {
        let mut problems = self.problems.clone();
        let checked = self.check(registry, &mut problems);
        match self.main_tree(id) {
            Ok(main) => checked.assemble(main, problems).tree,
            Err(problem) => Err(refusal(problems, problem)),
        }
    }

    /// Runs the checks that apply to every tree, called or not.
    pub(crate) fn check<'a>(
        &'a self,
        registry: &'a Registry,
        problems: &mut Diagnostics,
    ) -> Checked<'a> {
        let footprints: Vec<_> = self
            .trees
            .iter()
            .map(|tree| structure::check(tree, self, registry, problems))
            .collect();
        Checked {
            project: self,
            registry,
            is_safe_to_build: !footprints.iter().any(|footprint| footprint.is_unknown),
            footprints,
        }
    }
}

fn refusal(mut problems: Diagnostics, last: Diagnostic) -> Diagnostics {
    problems.push(last);
    problems.sort();
    problems
}

impl<'a> Checked<'a> {
    /// The positions of the trees that the tree at position `tree` calls directly.
    pub fn called_by(&self, tree: usize) -> impl Iterator<Item = usize> {
        self.footprints[tree]
            .calls
            .iter()
            .map(|&(_, _, called)| called)
    }

    /// How many calls of known trees are written in the project.
    pub fn call_count(&self) -> usize {
        self.footprints.iter().map(|own| own.calls.len() + 1).sum()
    }

    /// Builds the tree at position `main`. Its problems join those found so far.
    pub fn assemble(&self, main: usize, mut problems: Diagnostics) -> Assembly {
        if !self.is_safe_to_build {
            problems.sort();
            return Assembly {
                outline: None,
                tree: Err(problems),
            };
        }
        let count = match expansion::count_nodes(main, &self.footprints, self.project) {
            Ok(count) => count,
            Err(problem) => {
                return Assembly {
                    outline: None,
                    tree: Err(refusal(problems, problem)),
                };
            }
        };
        let blackboard = Blackboard::new(self.registry.enums().clone());
        let mut assembler = Assembler {
            project: self.project,
            registry: self.registry,
            workshop: Workshop {
                blackboard,
                uses: Vec::new(),
                fields: Default::default(),
                problems,
                shared: Vec::new(),
                resources: Default::default(),
            },
            nodes: Vec::with_capacity(count),
            infos: Vec::with_capacity(count),
            scopes: vec![ScopeInfo {
                tree_id: self.project.trees[main].id.clone(),
                caller: None,
            }],
            waiting: Vec::new(),
            unknown_calls: HashSet::default(),
        };
        assembler.enter(main, NodeId::ROOT, ScopeId::ROOT, false);
        while let Some(next) = assembler.waiting.pop() {
            assembler.add(next);
        }
        assembler.finish()
    }
}

/// An element that is still to be built.
#[derive(Clone, Copy)]
struct Pending<'a> {
    element: Element<'a>,
    document: u32,
    parent: NodeId,
    scope: ScopeId,
    is_guard: bool,
}

/// Works from a stack of its own, since trees can be deep.
struct Assembler<'a> {
    project: &'a Project,
    registry: &'a Registry,
    workshop: Workshop,
    /// In depth-first order, and still without their children.
    nodes: Vec<Node>,
    infos: Vec<NodeInfo>,
    scopes: Vec<ScopeInfo>,
    waiting: Vec<Pending<'a>>,
    /// The document and element of each that has been reported. Looking for the fix is costly.
    unknown_calls: HashSet<(u32, u32)>,
}

impl<'a> Assembler<'a> {
    fn enter(&mut self, tree: usize, parent: NodeId, scope: ScopeId, is_guard: bool) {
        let definition = &self.project.trees[tree];
        let top = self.project.element_of(definition).children().next();
        self.waiting.extend(top.map(|element| Pending {
            element,
            document: definition.document,
            parent,
            scope,
            is_guard,
        }));
    }

    fn add(&mut self, pending: Pending<'a>) {
        let Pending {
            element,
            document,
            parent,
            scope,
            is_guard,
        } = pending;
        let (project, id) = (self.project, NodeId(self.nodes.len() as u32));
        let format = project.documents[document as usize].1;
        let meaning = meaning(element, format, project, self.registry);
        let stand_in;
        let node_type = match (meaning, self.registry.get("SubTree", Format::Four)) {
            (Meaning::Node(node_type), _) | (Meaning::Call(_), Some(node_type)) => node_type,
            _ => {
                stand_in = unknown_type(element);
                &stand_in
            }
        };
        let manifest = &node_type.manifest;
        let workshop = &mut self.workshop;
        let mut build = Build {
            element,
            manifest,
            format,
            node: id,
            scope,
            is_guard,
            is_recorded: manifest.is_recorded(),
            bindings: Vec::new(),
            workshop,
        };
        let is_call = matches!(meaning, Meaning::Call(_));
        let behavior = if is_call || bind::ports(&mut build) {
            make_behavior(node_type, &mut build)
        } else {
            None
        };
        let behavior = behavior.unwrap_or_else(|| Box::new(Faulty(String::new())));
        let behavior = uses::guarded(behavior, &mut build);
        self.nodes.push(Node::new(
            id,
            manifest.kind,
            behavior,
            bind::conditions(&mut build),
        ));
        let end = NodeId(id.0 + 1);
        self.infos.push(NodeInfo {
            manifest: manifest.clone(),
            document,
            element: element.index(),
            parent,
            end,
            scope,
            is_recorded: build.is_recorded,
        });

        let Meaning::Call(tree_id) = meaning else {
            let first = self.waiting.len();
            self.waiting
                .extend(element.children().map(|element| Pending {
                    element,
                    parent: id,
                    ..pending
                }));
            self.waiting[first..].reverse();
            if matches!(&*manifest.id, "ReactiveSequence" | "ReactiveFallback") {
                let all_but_last = self.waiting.iter_mut().skip(first + 1);
                all_but_last.for_each(|child| child.is_guard = true);
            }
            return;
        };
        let inner = subtree::open_scope(&mut build, tree_id, project);
        let called = project.find(tree_id);
        if inner != scope {
            self.scopes.push(ScopeInfo {
                tree_id: called.map_or_else(|| tree_id.into(), |at| project.trees[at].id.clone()),
                caller: Some(id),
            });
        }
        let Some(called) = called else {
            if build.workshop.problems.is_full()
                || !self.unknown_calls.insert((document, element.index()))
            {
                return;
            }
            let at = element
                .attribute("ID")
                .map_or(element.location(), |id| id.value_location());
            return build.report(project.unknown_tree(tree_id).at(at));
        };
        self.enter(called, id, inner, is_guard);
    }

    fn finish(mut self) -> Assembly {
        let root = link(self.nodes, &mut self.infos);
        let Workshop {
            mut blackboard,
            mut uses,
            fields,
            mut problems,
            resources,
            ..
        } = self.workshop;
        problems.sort();
        blackboard.shrink_to_fit();
        uses.shrink_to_fit();
        let keys = blackboard
            .names()
            .map(|(scope, name)| (scope, name.cloned()))
            .collect();
        let documents = self.project.documents.clone();
        let outline = Arc::new(Outline {
            documents,
            nodes: self.infos,
            scopes: self.scopes,
            keys,
            uses,
            fields,
            enums: self.registry.enums().clone(),
        });
        let tree = match root {
            Some(root) if !problems.has_errors() => Ok(Tree::new(
                root,
                blackboard,
                resources,
                outline.clone(),
                problems,
            )),
            _ => Err(problems),
        };
        Assembly {
            outline: Some(outline).filter(|outline| !outline.nodes.is_empty()),
            tree,
        }
    }
}

/// Hands each node to its parent, last node first, and gives the root.
fn link(nodes: Vec<Node>, infos: &mut [NodeInfo]) -> Option<Node> {
    let mut orphans: Vec<(NodeId, Node)> = Vec::new();
    for (index, node) in nodes.into_iter().enumerate().rev() {
        let own = orphans
            .iter()
            .rev()
            .take_while(|(parent, _)| parent.index() == index)
            .count();
        let children = orphans
            .drain(orphans.len() - own..)
            .rev()
            .map(|(_, child)| child)
            .collect();
        let NodeInfo { parent, end, .. } = infos[index];
        infos[parent.index()].end = infos[parent.index()].end.max(end);
        orphans.push((parent, node.with_children(children)));
    }
    orphans.pop().map(|(_, root)| root)
}

fn make_behavior(node_type: &NodeType, build: &mut Build) -> Option<Box<dyn Behavior>> {
    let behavior = (node_type.factory)(build)
        .map_err(|problem| build.report(problem))
        .ok()?;
    let (element, manifest) = (build.element, build.manifest);
    let count = element.children().count();
    if manifest.usable_children.contains(&count) || !manifest.children.contains(&count) {
        return Some(behavior);
    }
    let problem = structure::wrong_child_count(
        element,
        &format!("`{}`", manifest.id),
        &manifest.usable_children,
    );
    let faulty = Faulty(problem.message().into());
    build.report(problem.with_severity(Severity::Warning));
    Some(Box::new(faulty))
}

/// Takes the place of a node that has been reported as unknown, so that the rest is still checked.
fn unknown_type(element: Element) -> NodeType {
    let kind = if element.children().next().is_some() {
        Kind::Control
    } else {
        Kind::Action
    };
    let manifest = Manifest::new(
        format::written_id(element).unwrap_or(element.name()),
        kind,
        vec![Port::any()],
    );
    NodeType::new(manifest, |_| Ok(Box::new(Faulty(String::new()))))
        .edited(|manifest| manifest.origin = Origin::Declared)
}
