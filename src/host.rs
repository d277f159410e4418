//! Nodes that run in another process, a *host*. docs/host-protocol.md says what is spoken with it.

mod description;
mod frame;
mod mirror;
mod plugins;
mod process;
mod program;
mod proxy;
mod python;
mod session;

use std::{sync::Arc, time::Duration};

use indexmap::IndexMap;

use crate::{
    engine::{NodeType, Registry},
    source::{Diagnostic, Diagnostics},
    value::Value,
};
use program::{Launch, Program};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// The user's own code, as parameters or options name it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Code {
    pub plugins: Vec<String>,
    pub python_files: Vec<String>,
}

/// What every host is told, and how long it may take.
#[derive(Clone)]
pub(crate) struct Settings {
    /// Reads `host_timeout` as it is now.
    pub timeout: Arc<dyn Fn() -> Duration + Send + Sync>,
    /// None where no robot may be reached and time is virtual.
    pub ros: Option<RosSettings>,
}

#[derive(Clone)]
pub(crate) struct RosSettings {
    /// The executor's node name, without its namespace.
    pub node_name: String,
    /// `--ros-args` that give a node of any name the executor's namespace, remappings and
    /// parameters.
    pub arguments: Vec<String>,
    /// The parameters that a host's node declares, with their values.
    pub parameters: Vec<(String, Value)>,
}

impl Settings {
    pub fn offline() -> Self {
        Self {
            timeout: Arc::new(|| DEFAULT_TIMEOUT),
            ros: None,
        }
    }
}

/// The nodes of some [`Code`]. Its hosts live until this and all trees built from it are dropped.
#[derive(Clone, Default)]
pub(crate) struct HostedNodes {
    types: IndexMap<String, NodeType>,
    enums: Vec<(String, i32)>,
}

impl HostedNodes {
    /// Starts the hosts and asks them for their nodes.
    pub fn load(code: &Code, settings: &Settings) -> Result<Self, Diagnostics> {
        let mut nodes = Self::default();
        let python = python::launch(&code.python_files)?;
        for launch in plugins::launches(&code.plugins)?.into_iter().chain(python) {
            nodes.add_host(launch, settings)?;
        }
        Ok(nodes)
    }

    fn add_host(&mut self, launch: Launch, settings: &Settings) -> Result<(), Diagnostic> {
        let (program, description) = Program::start(launch, settings.clone())?;
        for manifest in description.manifests {
            let id = manifest.id.clone();
            let node_type = proxy::node_type(manifest, &program);
            if self.types.insert(id.clone(), node_type).is_some() {
                return Err(duplicate(&id, "two hosts"));
            }
        }
        self.enums.extend(description.enums);
        Ok(())
    }

    /// Adds the nodes, and then those of `add_leaf_files`, which must not have the same IDs.
    pub fn register(
        &self,
        registry: &mut Registry,
        add_leaf_files: impl FnOnce(&mut Registry) -> Result<(), Diagnostics>,
    ) -> Result<(), Diagnostics> {
        for node_type in self.types.values() {
            registry.add(node_type.clone());
        }
        for (name, value) in &self.enums {
            registry.enum_value(name, *value);
        }
        add_leaf_files(registry)?;
        for NodeType { manifest, .. } in registry.types() {
            let hosted = self.types.get(&manifest.id);
            if hosted.is_some_and(|hosted| !Arc::ptr_eq(&hosted.manifest, manifest)) {
                return Err(duplicate(&manifest.id, "your code and a leaf file").into());
            }
        }
        Ok(())
    }
}

impl Registry {
    /// Adds plugins and Python files as `btx` does, for the tests that tick a tree themselves.
    #[doc(hidden)]
    pub fn add_hosted(&mut self, files: &[&str]) -> Result<(), Diagnostics> {
        let files = files.iter().map(|&file| String::from(file));
        let (python_files, plugins) = files.partition(|file| file.ends_with(".py"));
        let code = Code {
            plugins,
            python_files,
        };
        HostedNodes::load(&code, &Settings::offline())?.register(self, |_| Ok(()))
    }
}

fn duplicate(id: &str, definers: &str) -> Diagnostic {
    Diagnostic::error("duplicate-node", format!("{definers} both define `{id}`"))
        .help("rename one of them, or leave it out")
}
