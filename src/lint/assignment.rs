//! Conditions that assign with `=` where they were meant to compare.

use super::built_in;
use crate::{
    engine::NodeView,
    script::{Dialect, Script, Variable},
    source::{Diagnostic, Diagnostics},
};

pub(super) fn check(node: NodeView, problems: &mut Diagnostics) {
    for attribute in node.element().attributes() {
        let is_test = matches!(
            (built_in(node), attribute.name()),
            (_, "_failureIf" | "_successIf" | "_skipIf" | "_while")
                | (Some("ScriptCondition"), "code")
                | (Some("Precondition"), "if")
        );
        let parse = || Script::parse(attribute.value(), Dialect::Tree, &mut |_| Variable(0));
        if is_test && parse().is_ok_and(|script| script.tests_an_assignment()) {
            let message = "this condition assigns a value, and does not compare it";
            problems.push(
                Diagnostic::warning("assignment-in-condition", message)
                    .at(attribute.value_location())
                    .help("did you mean `==`? To assign on purpose, write `:=`"),
            );
        }
    }
}
