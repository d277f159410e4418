//! Finds what loads, but will not do what was meant. One file for each rule.

mod arguments;
mod assignment;
mod busy_loop;
mod fields;
mod flow;
mod ignored;
mod keys;
mod power;
mod restart;
mod thresholds;
mod types;
mod unreachable;

use foldhash::HashSet;

use crate::{
    engine::{KeyUse, NodeView, Origin, Outline, Registry},
    load::{Checked, Project},
    sort::{distinct, sort_by_key},
    source::{Diagnostic, Diagnostics, Location, Severity},
};

/// Many trees can each call the same large one, so the work on one file has a bound of its own.
/// It is counted in nodes and mentions of keys.
const MAX_WORK: usize = 1_000_000;
/// Finding a fix compares a name with many others.
const WORK_PER_PROBLEM: usize = 200;

/// Which keys of a tree's own blackboard are also read and written from outside it.
#[derive(Clone, Copy)]
enum Outside<'a> {
    Only(&'a dyn Fn(&str) -> bool),
    /// The tree is a library's, and its callers are unknown.
    All,
}

impl Project {
    /// Every error and warning that `btx check` gives. `is_given` tells which keys of the main
    /// tree's blackboard are read or written from outside the tree.
    pub fn lint(&self, registry: &Registry, is_given: impl Fn(&str) -> bool) -> Diagnostics {
        self.lint_with_served(registry, is_given, &[])
    }

    /// `served` has the trees that clients run, each with the keys that they write and read.
    pub(crate) fn lint_with_served(
        &self,
        registry: &Registry,
        is_given: impl Fn(&str) -> bool,
        served: &[(usize, Vec<&str>)],
    ) -> Diagnostics {
        let mut problems = self.problems.clone();
        ignored::check(self, &mut problems);
        let mut survey = Survey {
            project: self,
            checked: self.check(registry, &mut problems),
            is_covered: vec![false; self.trees.len()],
            work: 0,
        };
        let main = match self.main_tree(None) {
            Ok(main) => Some(main),
            Err(problem) => {
                problems.extend((problem.code() == "unknown-tree").then_some(problem));
                None
            }
        };
        let tops = served.iter().map(|(tree, _)| *tree).chain(main);
        for top in distinct(tops.collect()) {
            let model = self.subtree_model(&self.trees[top].id);
            let ports = model.into_iter().flat_map(|model| model.children());
            let own = served.iter().filter(|(tree, _)| *tree == top);
            let served_keys = own.flat_map(|(_, keys)| keys.iter().copied());
            let ports: HashSet<_> = ports
                .filter_map(|port| port.get("name"))
                .chain(served_keys)
                .collect();
            let is_outside = |key: &str| is_given(key) || ports.contains(key);
            problems.extend(survey.check_tree(top, Outside::Only(&is_outside)));
        }
        survey.check_uncalled_trees(main, &mut problems);
        problems.sort();
        problems
    }
}

struct Survey<'a> {
    project: &'a Project,
    checked: Checked<'a>,
    /// By position in the project: whether the tree has been checked, itself or as a subtree.
    is_covered: Vec<bool>,
    work: usize,
}

impl Survey<'_> {
    fn check_tree(&mut self, tree: usize, outside: Outside) -> Diagnostics {
        let mut waiting = vec![tree];
        while let Some(next) = waiting.pop() {
            if !std::mem::replace(&mut self.is_covered[next], true) {
                waiting.extend(self.checked.called_by(next));
            }
        }
        let assembly = self.checked.assemble(tree, Diagnostics::default());
        let mut problems = match assembly.tree {
            Ok(tree) => tree.warnings().clone(),
            Err(problems) => problems,
        };
        self.work += match &assembly.outline {
            Some(outline) => {
                apply_rules(outline, outside, &mut problems);
                outline.nodes.len() + outline.uses.len()
            }
            None => self.checked.call_count(),
        };
        self.work += problems.iter().len() * WORK_PER_PROBLEM;
        problems
    }

    /// Beside a main tree these do not stop a run, so their errors are only warnings.
    fn check_uncalled_trees(&mut self, main: Option<usize>, problems: &mut Diagnostics) {
        let project = self.project;
        for tree in self.callers_first() {
            if self.is_covered[tree] {
                continue;
            }
            let definition = &project.trees[tree];
            let at = project.element_of(definition).location();
            if self.work > MAX_WORK {
                let message = "this file is too large to check in full; checking stops here";
                let problem = Diagnostic::warning("not-checked", message).at(at);
                return problems.push(problem.help("move the remaining trees to another file"));
            }
            if main.is_some_and(|main| project.trees[main].document == definition.document) {
                let message = format!("the main tree never calls `{}`", definition.id);
                let problem = Diagnostic::warning("unused-tree", message).at(at);
                problems.push(problem.help("call it, remove it, or move it to a library file"));
            }
            let found = self.check_tree(tree, Outside::All).into_iter();
            // A library may call the trees of those that it is loaded with.
            let is_mild = |problem: &Diagnostic| main.is_some() || problem.code() == "unknown-tree";
            problems.extend(found.map(|problem| match is_mild(&problem) {
                true => problem.with_severity(Severity::Warning),
                false => problem,
            }));
        }
    }

    /// The trees of the file and its includes. A subtree is best checked where it is called.
    fn callers_first(&self) -> Vec<usize> {
        let mut trees: Vec<usize> = self.project.own_trees().collect();
        let mut is_called = vec![false; self.is_covered.len()];
        for called in trees.iter().flat_map(|&tree| self.checked.called_by(tree)) {
            is_called[called] = true;
        }
        sort_by_key(&mut trees, |&tree| is_called[tree]);
        trees
    }
}

fn apply_rules(outline: &Outline, outside: Outside, problems: &mut Diagnostics) {
    keys::check(outline, outside, problems);
    let links = fields::Links::of(outline);
    fields::check(outline, &links, problems);
    types::check(outline, &links, problems);
    arguments::check(outline, &links, problems);
    let flows = flow::Flows::of(outline);
    for node in outline.iter() {
        if problems.is_full_of_warnings() {
            break;
        }
        assignment::check(node, problems);
        power::check(node, problems);
        thresholds::check(node, problems);
        unreachable::check(node, &flows, problems);
        restart::check(node, &flows, problems);
        busy_loop::check(node, &flows, problems);
    }
}

/// Its ID, if it is a built-in node. One that a user's node shadows is not.
fn built_in(node: NodeView<'_>) -> Option<&str> {
    let manifest = node.manifest();
    matches!(
        manifest.origin,
        Origin::BuiltIn | Origin::Extension | Origin::Format3
    )
    .then_some(&manifest.id)
}

/// The whole number that a port is set to, unless it comes from a key.
fn literal_number(node: NodeView, port: &str) -> Option<i64> {
    node.element().get(port)?.trim().parse().ok()
}

fn place_of(outline: &Outline, used: &KeyUse) -> Location {
    let node = outline.node(used.node);
    node.attribute_of(used)
        .map_or_else(|| node.location(), |attribute| attribute.value_location())
}
