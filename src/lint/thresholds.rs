//! A parallel node that waits for more children than it has.

use super::{built_in, literal_number};
use crate::{
    engine::NodeView,
    source::{Diagnostic, Diagnostics},
};

pub(super) fn check(node: NodeView, problems: &mut Diagnostics) {
    if !matches!(built_in(node), Some("Parallel" | "ParallelAll")) {
        return;
    }
    let children = node.children().count() as i64;
    for port in &node.manifest().ports {
        for name in port.old_names.iter().copied().chain([&*port.name]) {
            let excess = literal_number(node, name).filter(|&count| count > children);
            if let (Some(count), Some(attribute)) = (excess, node.element().attribute(name)) {
                let message = format!("`{name}` is {count}, more than its {children} children");
                problems.push(
                    Diagnostic::warning("wrong-child-count", message)
                        .at(attribute.value_location())
                        .help("ticking it is a fault; lower the count, or write -1 for all"),
                );
            }
        }
    }
}
