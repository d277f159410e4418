//! Warns of the values that a node was given and does not use, of which ROS says nothing.

use rclrs::{DeclarationError, Node, ParameterValue};

use super::DECLARED;
use crate::{ros::log::log_warn, runtime::lock, server::arguments::overrides, source::nearest};

/// Long names that differ by more letters than this are often both meant.
const MOST_SLIPS: usize = 3;

/// BehaviorTree.ROS2's parameters, each with ours and its form.
const REPLACED: [(&str, &str, &str); 2] = [
    ("tick_frequency", "tick_rate", ""),
    ("behavior_trees", "tree_dirs", ", as package://PKG/FOLDER"),
];

/// Call it once the node and its first tree have declared their parameters.
pub(in crate::server) fn warn_of_unread(node: &Node) {
    let (given, declared, logger) = (overrides(), lock(&DECLARED), node.logger());
    for sentence in &given.passed_over {
        log_warn!(logger, "{sentence}");
    }
    let has_hosts = ["plugins", "python_files", "plugin_lib_names"]
        .iter()
        .any(|name| !given.texts(name).is_empty());
    let mut unread = Vec::new();
    for name in given.values.keys().filter(|name| !is_declared(node, name)) {
        let is_replaced = |it: &&(&str, &str, _)| it.0 == name && declared.contains(it.1);
        let is_slip = |it: &&String| strsim::damerau_levenshtein(it, name) <= MOST_SLIPS;
        if let Some((_, new, form)) = REPLACED.iter().find(is_replaced) {
            log_warn!(logger, "the parameter {name} is ignored; set {new}{form}");
        } else if !given.own.contains(name) {
            // It may be for another node.
        } else if let Some(similar) = nearest(name, declared.iter()).filter(is_slip) {
            log_warn!(
                logger,
                "there is no parameter {name}; did you mean {similar}?"
            );
        } else if !has_hosts && !name.starts_with("blackboard.") {
            // A host's node or a later tree could read the others.
            unread.push(&**name);
        }
    }
    if !unread.is_empty() {
        log_warn!(
            logger,
            "nothing reads these parameters: {}",
            unread.join(", ")
        );
    }
}

/// Also by the user's own code. This declares nothing, since it offers no value.
fn is_declared(node: &Node, name: &str) -> bool {
    let attempt = node.declare_parameter::<ParameterValue>(name);
    attempt.discriminate(|_| None).mandatory().err() == Some(DeclarationError::AlreadyDeclared)
}
