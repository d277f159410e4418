//! Builds the recorded tree, or an edited one, with none of the recorded nodes' own code.

use std::{
    mem::take,
    path::Path,
    sync::{Arc, Mutex},
};

use foldhash::HashMap;

use crate::{
    engine::{
        Bound, Build, Direction, Faulty, Format, NodeId, NodeType, Origin, Registry, ScopeId, Tree,
    },
    load::Project,
    record::{Setup, Shape},
    runtime::lock,
    source::{Diagnostic, Diagnostics, did_you_mean},
};

pub(super) struct Built {
    pub tree: Tree,
    pub ports: HashMap<NodeId, Vec<BoundPort>>,
}

/// A port that the tree sets, or that has a default.
pub(super) struct BoundPort {
    pub name: String,
    pub direction: Direction,
    pub text: String,
    pub bound: Bound,
    /// The entry that it leads to.
    pub entry: Option<(ScopeId, Arc<str>)>,
}

/// The recorded files, and the ID of the tree that was run.
pub(super) fn project(setup: &Setup, shape: &Shape) -> Result<(Project, String), Diagnostic> {
    let mut project = Project::default();
    for file in &setup.files {
        project.add_recorded(file.source.clone())?;
    }
    // A tree without an ID is numbered among all that were loaded, and is alone in its file.
    let mut in_main_file =
        (project.trees.iter()).filter(|it| it.document as usize == setup.main_file);
    let id = match (in_main_file.next(), in_main_file.next()) {
        (Some(only), None) => only.id.to_string(),
        _ => shape.scopes[0].tree_id.clone(),
    };
    Ok((project, id))
}

pub(super) fn with_stand_ins(registry: &Registry, setup: &Setup) -> Registry {
    let mut registry = registry.clone();
    for manifest in &setup.types {
        registry.add(NodeType::new(manifest.clone(), |_| {
            Ok(Box::new(Faulty(String::new())))
        }));
    }
    for (name, value) in &setup.enums {
        registry.enum_value(name, *value);
    }
    registry
}

/// Its trees hide the recorded ones of the same IDs. So it may hold only a subtree.
pub(super) fn build_edited(
    mut project: Project,
    registry: Registry,
    file: &Path,
    recorded_id: &str,
) -> Result<Built, Diagnostics> {
    let recorded = project.clone();
    project.add_main_file(file);
    let project = project.unless_broken()?;
    let is_own = |id: &str| project.own_trees().any(|it| &*project.trees[it].id == id);
    let has_only_subtrees = (project.own_trees())
        .any(|it| recorded.find(&project.trees[it].id).is_some())
        && !project.own_roots().any(|root| {
            root.get("main_tree_to_execute")
                .is_some_and(|id| recorded.find(id).is_none())
        });
    let id = (is_own(recorded_id) || has_only_subtrees).then_some(recorded_id);
    build(project, registry, id)
}

pub(super) fn build(
    mut project: Project,
    mut registry: Registry,
    id: Option<&str>,
) -> Result<Built, Diagnostics> {
    if let Ok(built) = build_noting_ports(&project, &registry, id) {
        return Ok(built);
    }
    // The recording knows no types of the trees that were not called.
    project.declare_missing_nodes(&mut registry, false);
    let known = registry.clone();
    project.declare_missing_nodes(&mut registry, true);
    let built = build_noting_ports(&project, &registry, id)?;
    let origin = |id| known.get(id, Format::Four).map(|it| it.manifest.origin);
    for node in built.tree.outline().iter() {
        if node.manifest().origin == Origin::Declared
            && origin(node.type_id()) != Some(Origin::Declared)
        {
            let message = format!("there is no node `{}` that fits this", node.type_id());
            let problem = Diagnostic::error("unknown-node", message).at(node.location());
            return Err(problem
                .help(did_you_mean(node.type_id(), known.ids()))
                .into());
        }
    }
    Ok(built)
}

fn build_noting_ports(
    project: &Project,
    registry: &Registry,
    id: Option<&str>,
) -> Result<Built, Diagnostics> {
    let (ports, mut noting) = (Arc::new(Mutex::new(HashMap::default())), registry.clone());
    for NodeType { manifest, factory } in registry.types().into_iter().cloned() {
        let ports = ports.clone();
        let factory = Arc::new(move |build: &mut Build| {
            lock(&ports).insert(build.node, ports_of(build));
            factory(build)
        });
        noting.add(NodeType { manifest, factory });
    }
    let tree = project.build(&noting, id)?;
    let ports = take(&mut *lock(&ports));
    Ok(Built { tree, ports })
}

fn ports_of(build: &Build) -> Vec<BoundPort> {
    let mut ports = Vec::new();
    for binding in &build.bindings {
        let place = match binding.bound {
            Bound::Key(key) => Some(build.workshop.blackboard.place(key)),
            Bound::Literal(_) => None,
        };
        ports.push(BoundPort {
            name: binding.name().into(),
            direction: binding.port.direction,
            text: binding.text.into(),
            bound: binding.bound.clone(),
            entry: place.and_then(|(scope, name)| Some((scope, name?.clone()))),
        });
    }
    ports
}
