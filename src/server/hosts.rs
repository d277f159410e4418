//! The parameters that name the user's own code, which both nodes have.

use std::{sync::Arc, time::Duration};

use rclrs::{Node, ParameterValue};

use super::{
    Refusal, arguments,
    parameter::{Live, declare, number_within, strings, texts},
};
use crate::{
    engine::Tree,
    host::{Code, DEFAULT_TIMEOUT, RosSettings, Settings},
    source::Diagnostic,
    value::Value,
};

pub(super) struct HostParameters {
    node_name: String,
    plugins: Live<Vec<String>>,
    python_files: Live<Vec<String>>,
    timeout: Arc<Live<Duration>>,
}

impl HostParameters {
    pub fn declare(node: &Node) -> Result<Self, Refusal> {
        let list = |name, about| declare(name, strings(&[]), texts, about).live(node);
        let timeout = declare(
            "host_timeout",
            DEFAULT_TIMEOUT.as_secs_f64(),
            timeout,
            "Seconds for which a hosted node may hold a tick before that is a fault",
        );
        Ok(Self {
            node_name: node.name(),
            plugins: list(
                "plugins",
                "BehaviorTree.CPP plugins: files, folders, package://PKG/PATH or PKG/FOLDER",
            )?,
            python_files: list(
                "python_files",
                "Python files or module names that define leaves",
            )?,
            timeout: Arc::new(timeout.live(node)?),
        })
    }

    pub fn code(&self) -> Code {
        Code {
            plugins: self.plugins.get(),
            python_files: self.python_files.get(),
        }
    }

    /// `parameters` are for a host's ROS node to declare.
    pub fn settings(&self, parameters: Vec<(String, Value)>) -> Settings {
        // A tree that outlives the node must not keep the parameter, and with it the node.
        let timeout = Arc::downgrade(&self.timeout);
        Settings {
            timeout: Arc::new(move || timeout.upgrade().map_or(DEFAULT_TIMEOUT, |it| it.get())),
            ros: Some(RosSettings {
                node_name: self.node_name.clone(),
                arguments: arguments::for_hosts(),
                parameters,
            }),
        }
    }
}

/// Has the hosts create a tree's nodes, whose constructors may refuse it.
pub(super) fn prepare(tree: &mut Tree) -> Result<(), Diagnostic> {
    tree.prepare().map_err(|cause| {
        let message = format!("`{}`: {}", cause.node_name(), cause.reason());
        Diagnostic::error("bad-plugin", message).at(cause.location())
    })
}

fn timeout(seconds: &ParameterValue) -> Result<Duration, String> {
    number_within(seconds, 0.001, 86_400.0, "seconds").map(Duration::from_secs_f64)
}
