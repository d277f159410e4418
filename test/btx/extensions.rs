//! A program outside the crate that adds run-time node types and an observer to `btx`.

use std::process::Command;

use bt_executor::{Registry, Status};

use crate::support::{binary, project};

const TREE: &str = "examples/extensions/trees/ready.xml";

fn example(arguments: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(binary("examples/extensions"));
    let output = command.args(arguments).current_dir(project(""));
    let output = output.output().expect("`cargo test` builds the examples");
    let text = String::from_utf8([output.stdout, output.stderr].concat());
    (output.status.code(), text.unwrap())
}

#[test]
fn its_nodes_run_in_a_simulation_that_its_observer_sees() {
    let (status, text) = example(&["sim", TREE]);
    assert_eq!(status, Some(1), "{text}");
    assert!(
        text.contains("observed at 500ms: TanksOk: oil is empty"),
        "{text}"
    );
}

#[test]
fn its_nodes_are_checked_and_listed() {
    assert_eq!(example(&["check", TREE]).0, Some(0));
    let (_, model) = example(&["nodes", "--format", "xml", "TanksOk"]);
    assert!(
        model.contains(r#"<input_port name="water" type="double">"#),
        "{model}"
    );
}

#[test]
fn an_unknown_set_of_nodes_is_refused_with_the_nearest() {
    let (status, text) = example(&["check", TREE, "--node-set", "nav"]);
    assert_eq!(status, Some(2));
    assert!(text.contains("`nav2`"), "{text}");
}

#[test]
fn a_registry_exports_the_nodes_that_were_added_to_it() {
    let mut nodes = Registry::new();
    nodes.action("Beep", |(), _| Ok(Status::Success));
    let model = nodes.tree_nodes_model();
    assert!(model.contains(r#"<Action ID="Beep">"#), "{model}");
    assert!(!model.contains("Sequence"), "{model}");
}
