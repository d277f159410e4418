//! Scripts that write a power with `^`, which is an exclusive or.

use super::built_in;
use crate::{
    engine::{Conditions, NodeView},
    script::find_power,
    source::{Diagnostic, Diagnostics},
};

pub(super) fn check(node: NodeView, problems: &mut Diagnostics) {
    for attribute in node.element().attributes() {
        let is_script = Conditions::NAMES.contains(&attribute.name())
            || matches!(
                (built_in(node), attribute.name()),
                (Some("Script" | "ScriptCondition"), "code") | (Some("Precondition"), "if")
            );
        if is_script && let Some(bytes) = find_power(attribute.value()) {
            let exponent = attribute.value()[bytes.start + 1..bytes.end].trim();
            problems.push(
                Diagnostic::warning("xor-as-power", "`^` is an exclusive or, not a power")
                    .at(attribute.locate(bytes))
                    .help(format!(
                        "write `pow(x, {exponent})`; to flip bits, write the mask like `0x2`"
                    )),
            );
        }
    }
}
