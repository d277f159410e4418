//! Decides whether a file is in format 3 or 4.

use foldhash::HashSet;

use super::subtree;
use crate::{
    engine::{Conditions, Format, Kind, pointer},
    source::{Diagnostic, Diagnostics},
    xml::{Attribute, Element},
};

/// The node type that an element names: `<X>` and `<Action ID="X">` both give X.
pub(super) fn written_id(element: Element<'_>) -> Option<&str> {
    match Kind::from_tag(element.name()) {
        None | Some(Kind::SubTree) => Some(element.name()),
        Some(_) => element.get("ID"),
    }
}

/// The node IDs that only format 3 has, each with what to write in format 4.
const OLD_NODES: [(&str, &str); 7] = [
    ("SequenceStar", "SequenceWithMemory"),
    ("RetryUntilSuccesful", "RetryUntilSuccessful"),
    ("SubTreePlus", "SubTree"),
    ("BlackboardCheckInt", "Precondition"),
    ("BlackboardCheckDouble", "Precondition"),
    ("BlackboardCheckString", "Precondition"),
    ("BlackboardCheckBool", "Precondition"),
];

pub(super) fn new_name(id: &str) -> Option<&'static str> {
    OLD_NODES
        .iter()
        .find(|(old, _)| *old == id)
        .map(|(_, new)| *new)
}

pub(super) fn detect(root: Element, problems: &mut Diagnostics) -> Format {
    let Some(declared) = root.attribute("BTCPP_format") else {
        return infer(root, problems);
    };
    match declared.value().trim().split('.').next() {
        Some("3") => Format::Three,
        Some("4") => Format::Four,
        _ => {
            let message = format!(
                "there is no format `{}`; the file is read as format 4",
                declared.value()
            );
            problems.push(
                Diagnostic::warning("unknown-format", message)
                    .at(declared.value_location())
                    .help("write 3 or 4"),
            );
            Format::Four
        }
    }
}

fn infer(root: Element, problems: &mut Diagnostics) -> Format {
    let trees = root
        .children()
        .filter(|child| child.name() == "BehaviorTree");
    let nodes = || trees.clone().flat_map(Element::descendants);
    if nodes().any(is_only_format_3) {
        return Format::Three;
    }
    if nodes().any(is_only_format_4) {
        return Format::Four;
    }
    let calls = nodes().filter(|node| node.name() == "SubTree");
    let bare: Vec<_> = calls
        .flat_map(subtree::arguments)
        .filter(|argument| could_name_a_key(argument.value()))
        .collect();
    let keys: HashSet<_> = nodes()
        .flat_map(Element::attributes)
        .filter_map(key_named_by)
        .collect();
    if bare.iter().any(|argument| keys.contains(argument.value())) {
        return Format::Three;
    }
    if let Some(argument) = bare.first() {
        let message = format!(
            "format 3 reads `{0}` as a key and format 4 as text; it is read as text, since nothing in the file decides",
            argument.value()
        );
        let help = "add BTCPP_format=\"3\" or BTCPP_format=\"4\" to <root>";
        problems.push(
            Diagnostic::warning("ambiguous-format", message)
                .at(argument.value_location())
                .help(help),
        );
    }
    Format::Four
}

fn is_only_format_3(node: Element) -> bool {
    let old_attributes: &[&str] = match written_id(node) {
        Some("SubTree") => &["__shared_blackboard", "__autoremap"],
        Some("Parallel") => &["success_threshold", "failure_threshold", "threshold"],
        id => return id.and_then(new_name).is_some(),
    };
    node.attributes()
        .any(|attribute| old_attributes.contains(&attribute.name()))
}

fn is_only_format_4(node: Element) -> bool {
    const NEW_NODES: [&str; 6] = [
        "Script",
        "ScriptCondition",
        "Precondition",
        "SequenceWithMemory",
        "RunOnce",
        "ParallelAll",
    ];
    const NEW_ATTRIBUTES: [&str; 3] = ["_autoremap", "success_count", "failure_count"];
    let is_new = |name| NEW_ATTRIBUTES.contains(&name) || Conditions::NAMES.contains(&name);
    let remaps_with_braces =
        || subtree::arguments(node).any(|argument| argument.value().starts_with('{'));
    NEW_NODES.contains(&node.name())
        || node.attributes().map(Attribute::name).any(is_new)
        || (node.name() == "SubTree" && remaps_with_braces())
}

fn could_name_a_key(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && text
            .chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_')
}

fn key_named_by(attribute: Attribute<'_>) -> Option<&str> {
    let braced = pointer(attribute.value(), attribute.name(), Format::Three);
    braced.or((attribute.name() == "output_key").then(|| attribute.value()))
}
