//! What a host says of its nodes, as manifests.

use std::{collections::HashMap, sync::Arc};

use serde::Deserialize;

use crate::{
    engine::{Direction, Kind, Manifest, Need, Port},
    value::Value,
};

pub struct Description {
    pub manifests: Vec<Manifest>,
    pub enums: HashMap<String, i32>,
    /// Whether its nodes can reach keys other than through their ports.
    pub mirrors_all_keys: bool,
    pub checks_literals: bool,
}

#[derive(Deserialize)]
struct DescribedHost {
    nodes: Vec<DescribedNode>,
    #[serde(default)]
    enums: HashMap<String, i32>,
    #[serde(default)]
    all_keys: bool,
    #[serde(default)]
    checks_literals: bool,
}

#[derive(Deserialize)]
struct DescribedNode {
    id: String,
    kind: Kind,
    #[serde(default)]
    description: String,
    #[serde(default)]
    asynchronous: bool,
    #[serde(default)]
    needs_robot: bool,
    ports: Vec<DescribedPort>,
}

#[derive(Deserialize)]
struct DescribedPort {
    name: String,
    direction: Direction,
    /// As its own language spells it.
    type_name: String,
    #[serde(default)]
    scalar: String,
    #[serde(default)]
    description: String,
    default: Option<String>,
    #[serde(default)]
    required: bool,
}

impl Description {
    pub fn read(described: &Value) -> Result<Self, serde_json::Error> {
        let host: DescribedHost = serde_json::from_value(serde_json::to_value(described)?)?;
        Ok(Self {
            manifests: host.nodes.into_iter().map(manifest).collect(),
            enums: host.enums,
            mirrors_all_keys: host.all_keys,
            checks_literals: host.checks_literals,
        })
    }
}

fn manifest(node: DescribedNode) -> Manifest {
    let ports = node.ports.into_iter().map(port).collect();
    let mut manifest = Manifest::new(node.id, node.kind, ports);
    manifest.description = node.description.trim().into();
    manifest.is_asynchronous = node.asynchronous;
    manifest.is_external = node.needs_robot;
    manifest.is_hosted = true;
    manifest
}

fn port(described: DescribedPort) -> Port {
    let new: fn(String, Direction) -> Port = match &*described.scalar {
        "bool" => Port::new::<bool>,
        "int8" => Port::new::<i8>,
        "int16" => Port::new::<i16>,
        "int32" => Port::new::<i32>,
        "int64" => Port::new::<i64>,
        "uint8" => Port::new::<u8>,
        "uint16" => Port::new::<u16>,
        "uint32" => Port::new::<u32>,
        "uint64" => Port::new::<u64>,
        "real" => Port::new::<f64>,
        "text" => Port::new::<Arc<str>>,
        _ => Port::new::<Value>,
    };
    let mut port = new(described.name, described.direction).described(&described.description);
    port.type_name = described.type_name.into();
    if described.required {
        port.need = Need::AtLoad;
    }
    // The host applies a default that is no key, so one that we cannot read is only left unshown.
    let fits = |text: &String| {
        let is_literal = (port.read_literal)(&text.as_str().into()).is_ok();
        text.starts_with('{') || (port.direction != Direction::Output && is_literal)
    };
    port.default = described.default.filter(fits);
    port
}
