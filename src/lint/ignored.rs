//! What the loader passes over at the top of a file.

use crate::{
    load::Project,
    source::{Diagnostic, Diagnostics, nearest},
};

const ELEMENTS: [&str; 3] = ["BehaviorTree", "TreeNodesModel", "include"];
const ATTRIBUTES: [&str; 2] = ["BTCPP_format", "main_tree_to_execute"];

/// Editors keep data of their own here, so only near misses are reported.
pub(super) fn check(project: &Project, problems: &mut Diagnostics) {
    let slip = |name, known: &[&'static str]| {
        let meant = nearest(name, known).filter(|&&meant| meant != name)?;
        Some(format!("did you mean `{meant}`?"))
    };
    for root in project.own_roots().filter(|root| root.name() == "root") {
        let is_empty = !root.children().any(|part| ELEMENTS.contains(&part.name()));
        if is_empty {
            let problem = Diagnostic::warning("no-tree", "there is no tree in this file");
            let help = "put the nodes in a <BehaviorTree ID=\"Main\">";
            problems.push(problem.at(root.location()).help(help));
        }
        problems.extend(root.children().filter_map(|part| {
            let help = slip(part.name(), &ELEMENTS)?;
            let message = format!("<{}> has no effect", part.name());
            let problem = Diagnostic::warning("ignored-element", message);
            Some(problem.at(part.location()).help(help))
        }));
        problems.extend(root.attributes().filter_map(|attribute| {
            let help = slip(attribute.name(), &ATTRIBUTES)?;
            let message = format!("`{}` has no effect", attribute.name());
            let problem = Diagnostic::warning("ignored-attribute", message);
            Some(problem.at(attribute.location()).help(help))
        }));
    }
}
