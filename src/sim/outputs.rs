//! Takes the outputs that a scenario gives a leaf to the keys that the tree connects them to.

use std::sync::Arc;

use super::Scenario;
use crate::{
    engine::{Access, Bound, Build, Direction, Key, NodeView, ScopeId},
    sort::distinct,
    source::{Diagnostic, did_you_mean, yaml::Spanned},
    value::{FieldPath, Record, Type, Value},
};

/// The port that receives the reason for a FAILURE.
pub const REASON_PORT: &str = "error";

/// An output port that is connected to a key, or `@key` for one that a leaf's scripts write.
#[derive(Clone)]
pub struct Outlet {
    pub name: Box<str>,
    pub key: Key,
    pub declared: Type,
}

impl Outlet {
    pub fn all_of(build: &Build) -> Vec<Self> {
        let outputs = build
            .bindings
            .iter()
            .filter(|binding| binding.port.direction != Direction::Input);
        let ports = outputs.filter_map(|binding| match binding.bound {
            Bound::Key(key) => Some(Self {
                name: binding.name().into(),
                key,
                declared: binding.port.declared,
            }),
            Bound::Literal(_) => None,
        });
        let mut all: Vec<_> = ports.collect();
        let (blackboard, uses) = (&build.workshop.blackboard, build.workshop.uses.iter());
        for used in uses.rev().take_while(|it| it.node == build.node) {
            let attribute =
                (used.attribute).and_then(|it| build.element.attributes().nth(it.into()));
            let name: Box<str> = format!("@{}", blackboard.name(used.key)).into();
            if matches!(used.access, Access::Write | Access::Update)
                && !attribute.is_some_and(|it| it.name().starts_with('_'))
                && blackboard.find(ScopeId::ROOT, &name) == Some(used.key)
                && all.iter().all(|known| known.name != name)
            {
                let (key, declared) = (used.key, Type::Untyped);
                all.push(Self {
                    name,
                    key,
                    declared,
                });
            }
        }
        all
    }

    /// Its value among `outputs`, which may name it, a message around it, or fields inside it.
    pub fn value(&self, outputs: &[(Spanned<String>, Value)]) -> Option<Value> {
        let mut found = None;
        for (name, value) in outputs {
            if let Some(inside) = below(&name.value, &self.name) {
                found = Some(with_field(found, inside, value));
            } else if let Some(inside) = below(&self.name, &name.value) {
                let field = FieldPath::parse(inside).and_then(|path| path.get(value));
                found = field.map(|field| field.into_owned()).or(found);
            }
        }
        found.map(|value| self.declared.convert(&value).unwrap_or(value))
    }
}

/// The rest of `path`, if it is `outer` or leads into it.
pub fn below<'a>(path: &'a str, outer: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(outer)?;
    rest.strip_prefix('.').or(rest.is_empty().then_some(rest))
}

/// Whether the two name the same output, or one a part of the other.
pub fn overlaps(a: &str, b: &str) -> bool {
    below(a, b).or(below(b, a)).is_some()
}

fn with_field(message: Option<Value>, path: &str, value: &Value) -> Value {
    if path.is_empty() {
        return value.clone();
    }
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    let record = match message {
        Some(Value::Record(record)) => record,
        _ => Arc::new(Record::from_fields::<&str>("", [])),
    };
    let field = with_field(record.get(name).cloned(), rest, value);
    record.with(name, field).into()
}

/// Refuses an output that none of `leaves` has, or that does not fit its port.
pub fn check(
    scenario: &Scenario,
    (name, value): &(Spanned<String>, Value),
    leaves: &[NodeView],
) -> Result<(), Diagnostic> {
    const MAX_FIELD_DEPTH: usize = 32;
    let output = name.value.as_str();
    if output.matches('.').count() > MAX_FIELD_DEPTH {
        let message = format!("this path is deeper than the limit of {MAX_FIELD_DEPTH} fields");
        return Err(scenario.problem(name, message, "shorten it"));
    }
    let mut known = Vec::new();
    for leaf in leaves {
        let is_named = |key: Key| match &leaf.outline().keys[key.index()] {
            (ScopeId::ROOT, Some(name)) => output.strip_prefix('@') == Some(&**name),
            _ => false,
        };
        let mut uses = leaf.uses().iter();
        if uses.any(|it| matches!(it.access, Access::Write | Access::Update) && is_named(it.key)) {
            return Ok(());
        }
        let manifest = leaf.manifest();
        let ports = manifest.ports.iter();
        for port in ports.filter(|port| port.direction != Direction::Input && !port.is_family) {
            if port.name == output {
                return port.declared.convert(value).map(drop).map_err(|mismatch| {
                    let message = format!("{} does not fit `{output}`", value.describe());
                    scenario.problem(name, message, mismatch.to_string())
                });
            }
            known.push(&*port.name);
        }
        // A family takes any name, so the tree's attributes are all there is to go by.
        let written = leaf.element().attributes().map(|given| given.name());
        known.extend(written.filter(|name| {
            let port = manifest
                .port(name)
                .filter(|_| !["name", "ID"].contains(name));
            port.is_some_and(|port| port.direction != Direction::Input)
        }));
    }
    if known.iter().any(|other| overlaps(output, other)) {
        return Ok(());
    }
    let known = distinct(known);
    let message = format!("this leaf has no output `{output}` that the tree stores");
    Err(scenario.problem(name, message, did_you_mean(output, known)))
}
