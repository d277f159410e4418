//! BehaviorTree.CPP nodes in the real host, under `btx`. Their source is in `test/hosts/cpp`.

mod corpus;
mod kinds;
mod loading;
mod tutorials;
mod values;

use serde_json::{Value, json};

use crate::{
    folder::{Folder, Run},
    support::Cpp,
};

/// Runs `btx` where it finds the host, and ROS's libraries for the messages.
fn btx(cpp: &Cpp, folder: &Folder, arguments: &[&str]) -> Run {
    let mut command = folder.command(arguments);
    command.env("PATH", cpp.search_path());
    Run::of(command.env("LD_LIBRARY_PATH", libraries()))
}

fn libraries() -> String {
    std::env::var("LD_LIBRARY_PATH").unwrap_or_default()
}

/// Simulates a tree with the tests' own plugin.
fn simulate(cpp: &Cpp, tree: &str, scenario: Value) -> Run {
    let folder = Folder::with_tree(tree).file("s.json", scenario.to_string());
    let plugin = format!("--plugin={}", cpp.file("libnodes.so"));
    let arguments = ["sim", "tree.xml", "--scenario=s.json", "--format=json"];
    btx(cpp, &folder, &[&arguments[..], &[&plugin]].concat())
}

/// The blackboard after a Sequence of `steps` has succeeded.
#[track_caller]
fn blackboard_after(cpp: &Cpp, steps: &str, before: Value) -> Value {
    let tree = format!("<Sequence>{steps}</Sequence>");
    let run = simulate(cpp, &tree, json!({"blackboard": before}));
    assert_eq!(run.code, 0, "{run:#?}");
    run.json()["blackboard"].take()
}

#[track_caller]
fn assert_says(run: &Run, code: i32, words: &[&str]) {
    let says = |word| run.stderr.contains(word) || run.stdout.contains(word);
    let is_right = run.code == code && words.iter().copied().all(says);
    assert!(is_right, "expected {code} and {words:?}: {run:#?}");
}
