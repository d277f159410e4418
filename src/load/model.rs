//! Nodes that are known without an implementation: from a `TreeNodesModel`, or taken on trust.

use std::{path::Path, sync::Arc};

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{Meaning, Project, format::new_name, meaning, own_nodes};
use crate::{
    engine::{Direction, Faulty, Format, Kind, Manifest, NodeType, Origin, Port, Registry},
    source::{Diagnostic, Diagnostics, Severity, Source, nearest},
    value::{Type, Value},
    xml::{Document, Element},
};

/// Each port costs time at every use of its node.
const MAX_PORTS: usize = 256;

impl Registry {
    /// Adds the nodes that a file's `TreeNodesModel` describes. Ticking one is a fault.
    /// A known node stays if it has all the ports that the model gives it.
    pub(crate) fn read_model(&mut self, path: &Path) -> Result<(), Diagnostics> {
        let document = Document::parse(Source::read(path)?)?;
        let root = document.root();
        if models(root).next().is_none() {
            let problem = Diagnostic::error("bad-model", "there is no <TreeNodesModel> in here")
                .help("--model takes a file such as `btx nodes --format xml` writes");
            return Err(problem.at(root.location()).into());
        }
        let mut problems = Diagnostics::default();
        let ports = entries(root).flat_map(|(entry, _)| entry.children());
        let names = ports.filter_map(|port| port.get("name").map(str::to_owned));
        let model_ports = Arc::new(names.collect());
        let names_servers = entries(root).any(|(entry, _)| names_a_server(entry));
        for (entry, kind) in entries(root) {
            match describe(entry, kind, !names_servers || names_a_server(entry)) {
                Ok(manifest) if self.covers(&manifest) => {}
                Ok(mut manifest) => {
                    manifest.model_ports = Some(Arc::clone(&model_ports));
                    self.add(unimplemented(manifest));
                }
                Err(problem) => problems.push(problem),
            }
        }
        match problems.has_errors() {
            true => Err(problems),
            false => Ok(()),
        }
    }

    fn covers(&self, described: &Manifest) -> bool {
        self.get(&described.id, Format::Four).is_some_and(|known| {
            let mut ports = described.ports.iter();
            match known.manifest.origin {
                Origin::Extension => own_nodes::describes(described, &known.manifest),
                _ => ports.all(|port| known.manifest.port(&port.name).is_some()),
            }
        })
    }
}

impl Project {
    /// Adds to `registry` the unknown nodes that the project's own models describe, and with
    /// `on_trust` all others. Each gets a warning where it is first used.
    pub(crate) fn declare_missing_nodes(&mut self, registry: &mut Registry, on_trust: bool) {
        let roots = self.documents.iter().map(|(document, _)| document.root());
        let described: HashMap<_, _> = roots
            .flat_map(entries)
            .filter_map(|(entry, kind)| Some((entry.get("ID")?, (entry, kind))))
            .collect();
        self.give_way(registry, |_, ours, fits| match described.get(&*ours.id) {
            Some(&(entry, kind)) => {
                describe(entry, kind, true).is_ok_and(|model| !own_nodes::describes(&model, ours))
            }
            None => on_trust && !fits,
        });
        let (mut warnings, mut types) = (Diagnostics::default(), Vec::new());
        for (id, uses) in self.unknown_nodes(registry) {
            let found = match described.get(id.as_str()) {
                Some(&(entry, kind)) => describe(entry, kind, true)
                    .map_err(|problem| warnings.push(problem.with_severity(Severity::Warning)))
                    .ok(),
                None => None,
            };
            let (manifest, warning) = match found {
                Some(manifest) if on_trust => {
                    (widened(manifest, &uses, &mut warnings), only_described(&id))
                }
                Some(manifest) => (manifest, only_described(&id)),
                None if on_trust && new_name(&id).is_none() => {
                    let manifest = guess(&id, &uses);
                    let similar = (!warnings.is_full_of_warnings())
                        .then(|| nearest(&id, registry.ids()))
                        .flatten();
                    let warning = taken_on_trust(&manifest, similar);
                    (manifest, warning)
                }
                None => continue,
            };
            warnings.push(warning.at(uses[0].location()));
            types.push(unimplemented(manifest));
        }
        types.into_iter().for_each(|found| _ = registry.add(found));
        self.problems.extend(warnings);
    }

    /// The elements that use each unknown ID.
    fn unknown_nodes(&self, registry: &Registry) -> IndexMap<String, Vec<Element<'_>>> {
        let mut unknown: IndexMap<_, Vec<_>> = IndexMap::new();
        for tree in &self.trees {
            for element in self.element_of(tree).descendants() {
                if let Meaning::Unknown(id) = meaning(element, self.format_of(tree), self, registry)
                    && self.find(id).is_none()
                {
                    unknown.entry(id.into()).or_default().push(element);
                }
            }
        }
        unknown
    }
}

fn only_described(id: &str) -> Diagnostic {
    let message = format!("`{id}` is known only from the TreeNodesModel, which cannot run it");
    Diagnostic::warning("model-only-node", message)
        .help("to run it, declare it in a leaf file or register it in Rust")
}

fn taken_on_trust(manifest: &Manifest, similar: Option<&str>) -> Diagnostic {
    let (id, kind) = (&manifest.id, manifest.kind.name());
    let message = format!("there is no node `{id}`; it is taken on trust as a node of kind {kind}");
    Diagnostic::warning("assumed-node", message).help(match similar {
        Some(known) => format!("did you mean `{known}`?"),
        None => "describe it with --model or --leaves to have its ports checked".into(),
    })
}

fn models(root: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    let places = std::iter::once(root).chain(root.children());
    places.filter(|element| element.name() == "TreeNodesModel")
}

/// The node types in a file's models. Subtrees are described there too, but are no types.
fn entries(root: Element<'_>) -> impl Iterator<Item = (Element<'_>, Kind)> {
    models(root)
        .flat_map(Element::children)
        .filter_map(|entry| Some((entry, Kind::from_tag(entry.name())?)))
        .filter(|(_, kind)| *kind != Kind::SubTree)
}

/// A model does not say which actions take time. In one like Nav2's, those that have a server do.
fn names_a_server(entry: Element) -> bool {
    const PORTS: [&str; 3] = ["server_name", "server_timeout", "service_name"];
    let mut names = entry.children().filter_map(|port| port.get("name"));
    names.any(|name| PORTS.contains(&name))
}

fn describe(entry: Element, kind: Kind, takes_time: bool) -> Result<Manifest, Diagnostic> {
    if entry.children().nth(MAX_PORTS).is_some() {
        let message = format!("this node has more than the limit of {MAX_PORTS} ports");
        let problem = Diagnostic::error("bad-model", message).at(entry.location());
        return Err(problem.help("pass a whole message instead"));
    }
    let ports = entry.children().filter_map(|port| {
        let direction = match port.name() {
            "input_port" => Direction::Input,
            "output_port" => Direction::Output,
            // Nav2's models have the second spelling.
            "inout_port" | "bidirectional_port" => Direction::InOut,
            _ => return None,
        };
        Some(describe_port(port, direction))
    });
    let ports = ports.collect::<Result<_, _>>()?;
    let mut manifest = Manifest::new(required(entry, "ID")?, kind, ports);
    manifest.is_asynchronous = kind == Kind::Action && takes_time;
    let description = entry.children().find(|part| part.name() == "description");
    manifest.description = description.map(Element::text).unwrap_or_default();
    Ok(manifest)
}

/// Models are often written by hand, so what contradicts one is only ever a warning.
fn describe_port(element: Element, direction: Direction) -> Result<Port, Diagnostic> {
    let name = required(element, "name")?.to_owned();
    let type_name = element.get("type").unwrap_or_default().trim();
    let typed = match type_name.strip_suffix("_t").unwrap_or(type_name) {
        "bool" => Port::new::<bool>(name, direction),
        "double" | "float" => Port::new::<f64>(name, direction),
        "int" | "int32" => Port::new::<i32>(name, direction),
        "unsigned" | "unsigned int" | "uint32" => Port::new::<u32>(name, direction),
        "unsigned short" | "uint16" => Port::new::<u16>(name, direction),
        "long" | "int64" => Port::new::<i64>(name, direction),
        "unsigned long" | "uint64" | "size" => Port::new::<u64>(name, direction),
        _ => Port::new::<Value>(name, direction),
    };
    let mut port = typed.described(&element.text());
    if !type_name.is_empty() {
        port.type_name = type_name.to_owned().into();
    }
    port.declared = Type::Untyped;
    port.is_lenient = true;
    let default = element.get("default").filter(|text| !text.is_empty());
    let fits = |text: &&str| {
        text.starts_with('{')
            || (direction != Direction::Output && (port.read_literal)(&(*text).into()).is_ok())
    };
    port.default = default.filter(fits).map(Into::into);
    Ok(port)
}

fn required<'a>(element: Element<'a>, name: &str) -> Result<&'a str, Diagnostic> {
    element.get(name).ok_or_else(|| {
        Diagnostic::error("bad-model", format!("<{}> has no {name}", element.name()))
            .at(element.location())
            .help(format!("add {name}=\"...\""))
    })
}

/// BehaviorTree.CPP does not read a file's model, so the model may be older than the trees beside it.
fn widened(mut model: Manifest, uses: &[Element], warnings: &mut Diagnostics) -> Manifest {
    const HELP: &str = "correct this if it is a slip, or else bring the model up to date";
    let id = model.id.clone();
    let has_wrong_count = |it: &&Element| !model.children.contains(&it.children().count());
    if let Some(misfit) = uses.iter().find(has_wrong_count) {
        let kind = model.kind.name();
        let message =
            format!("these children do not fit the model, where `{id}` is of kind {kind}");
        let problem = Diagnostic::warning("wrong-child-count", message);
        warnings.push(problem.at(misfit.location()).help(HELP));
        model = Manifest {
            ports: model.ports,
            ..guess(&id, uses)
        };
    }
    let mut lacks_ports = false;
    for attribute in uses.iter().flat_map(|element| element.attributes()) {
        let name = attribute.name();
        if !own_nodes::is_port(name) || model.port(name).is_some() {
            continue;
        }
        lacks_ports = true;
        if warnings.is_full_of_warnings() {
            break;
        }
        let help = match nearest(name, model.ports.iter().map(|port| &*port.name)) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => HELP.into(),
        };
        let message = format!("the model gives `{id}` no port `{name}`");
        let problem = Diagnostic::warning("unknown-port", message);
        warnings.push(problem.at(attribute.location()).help(help));
    }
    model.ports.extend(lacks_ports.then(Port::any));
    model
}

/// A type that fits all these uses, and takes any port.
fn guess(id: &str, uses: &[Element]) -> Manifest {
    let counts = || uses.iter().map(|element| element.children().count());
    let (least, most) = (counts().min().unwrap_or(0), counts().max().unwrap_or(0));
    let is_written = |kind: Kind| uses.iter().any(|element| element.name() == kind.name());
    let kind = match (least, most) {
        (_, 0) if is_written(Kind::Condition) => Kind::Condition,
        (_, 0) => Kind::Action,
        (1, 1) if !is_written(Kind::Control) => Kind::Decorator,
        _ => Kind::Control,
    };
    Manifest {
        children: least..=most,
        usable_children: least..=most,
        is_asynchronous: kind == Kind::Action && is_written(Kind::Action),
        ..Manifest::new(id, kind, vec![Port::any()])
    }
}

fn unimplemented(manifest: Manifest) -> NodeType {
    let fault = format!("`{}` is declared, but has no implementation", manifest.id);
    let manifest = Manifest {
        origin: Origin::Declared,
        ..manifest
    };
    NodeType::new(manifest, move |_| Ok(Box::new(Faulty(fault.clone()))))
}
