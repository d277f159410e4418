//! Kept runs that cannot be gone on with, and one that every later build must still go on with.

use std::fs;

use super::*;

fn keep_a_run(graph: &Graph, tree: &Path, parameters: Value) -> Vec<u8> {
    let executor = start(graph, tree, parameters);
    executor.wait_for_line("started");
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 130);
    fs::read(state_dir(graph).join("run.state")).unwrap()
}

#[track_caller]
fn assert_refused(graph: &Graph, tree: &Path, parameters: Value, words: &str) {
    let read = || fs::read(state_dir(graph).join("run.state")).unwrap();
    let (before, executor) = (read(), start(graph, tree, parameters));
    assert_eq!(executor.wait(), 2);
    let output = executor.output();
    assert!(
        output.contains(words) && output.contains("on_restart:=discard"),
        "{output}"
    );
    assert_eq!(read(), before);
}

#[test]
fn a_state_dir_that_is_a_file_is_refused_and_a_missing_one_gets_a_warning() {
    let graph = Graph::new();
    let refused = graph.executor(IDLE, json!({"state_dir": graph.file("file", "")}));
    refused.wait_for_line("file: not a directory");
    assert_eq!(refused.wait(), 2);
    let unkept = graph.executor(IDLE, resuming());
    unkept.wait_for_line("on_restart has no effect without state_dir");
}

#[test]
fn a_changed_tree_or_leaf_file_is_refused_until_the_run_is_discarded() {
    let graph = Graph::new();
    let leaves = |order| {
        let text = format!(
            "version: 1\nleaves:\n  Work:\n    action: {FIBONACCI}\n    name: work\n    goal: {{order: {order}}}\n"
        );
        json!({"leaf_files": [graph.file("leaves.yaml", text)], "cancel_timeout": 0.1})
    };
    let tree = graph.tree_file(&sequence(&[IDLE, "<Work/>"]));
    keep_a_run(&graph, &tree, leaves(1));
    assert_refused(&graph, &tree, leaves(2), "whose leaf files have changed");
    let edited = graph.tree_file(&sequence(&[&IDLE.replace("36", "37"), "<Work/>"]));
    assert_refused(&graph, &edited, leaves(1), "which has changed since");
    let xml = r#"<root BTCPP_format="4"><BehaviorTree ID="Other"><Work/></BehaviorTree></root>"#;
    assert_refused(
        &graph,
        &graph.file("other.xml", xml),
        leaves(1),
        "not among the files",
    );

    let moved = graph.tree_file(&sequence(&["<!-- a remark -->\r\n", IDLE, "<Work/>"]));
    start(&graph, &moved, leaves(1)).wait_for_line("waits for ~/resume");
    let mut discarding = leaves(1);
    discarding["on_restart"] = "discard".into();
    let executor = start(&graph, &edited, discarding);
    executor.wait_for_line("discarded the run");
    executor.wait_for_line("started");
}

/// The store's own test tries every byte. With `BT_SOAK_BYTES=1`, the node is started for each.
#[test]
fn a_cut_damaged_or_newer_file_is_refused() {
    let graph = Graph::new();
    let tree = graph.tree_file(IDLE);
    let whole = keep_a_run(&graph, &tree, json!({}));
    let put = |bytes: &[u8]| fs::write(state_dir(&graph).join("run.state"), bytes).unwrap();
    let step = std::env::var("BT_SOAK_BYTES").map_or(150, |it| it.parse().expect("a number"));
    for at in (0..whole.len()).step_by(step) {
        put(&whole[..at]);
        assert_refused(&graph, &tree, resuming(), "is damaged");
        put(&[&whole[..at], &[!whole[at]], &whole[at + 1..]].concat());
        assert_refused(&graph, &tree, resuming(), "is damaged");
    }
    println!(
        "{} starts on a file of {} bytes were refused",
        2 * whole.len().div_ceil(step),
        whole.len()
    );
    put(&[b"bt_executor state 2", &whole[19..]].concat());
    assert_refused(
        &graph,
        &tree,
        resuming(),
        "has format 2, and this release reads only format 1",
    );
    put(&whole);
    start(&graph, &tree, resuming()).wait_for_line("goes on");
}

#[test]
fn a_second_executor_on_the_folder_is_refused_even_if_it_would_discard() {
    let graph = Graph::new();
    let tree = graph.tree_file(IDLE);
    let first = start(&graph, &tree, json!({}));
    wait_until("a save", || is_kept(&graph));
    let second = start(&graph, &tree, json!({"on_restart": "discard"}));
    assert_eq!(second.wait(), 2);
    assert!(
        second
            .output()
            .contains("another executor is using the state_dir")
    );
    assert!(first.is_running() && is_kept(&graph));
}

/// `format_1/kept` was left by a kill during the goal 2 of that tree, and is never written again.
/// If this fails, what is saved has changed: raise the format's version, and go on reading this one.
#[test]
fn a_run_of_format_1_goes_on() {
    let (graph, stored) = (Graph::new(), project("test/ros/goals/restart/format_1"));
    fs::create_dir_all(state_dir(&graph)).unwrap();
    for file in fs::read_dir(stored.join("kept")).unwrap().flatten() {
        fs::copy(file.path(), state_dir(&graph).join(file.file_name())).unwrap();
    }
    let mock = second_goal(&graph, json!({}));
    let mut parameters = resuming();
    parameters["leaf_files"] = json!([stored.join("leaves.yaml")]);
    assert_eq!(
        start(&graph, &stored.join("tree.xml"), parameters).wait(),
        0
    );
    assert_eq!(orders(&mock, "received"), [2, 3]);
}
