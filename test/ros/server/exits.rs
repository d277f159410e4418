//! How the process ends.

use serde_json::json;

use super::{NODE, UNTIL_GO, assert_has, start, wait_for_state};
use crate::support::{Graph, Process, Signal, project};

#[test]
fn the_status_tells_how_the_tree_ended_and_the_log_tells_why() {
    let graph = Graph::new();
    for (body, status, words) in [
        ("<AlwaysSuccess/>", 0, "SUCCESS"),
        (
            r#"<ScriptCondition name="clear" code="1 > 2"/>"#,
            1,
            "clear",
        ),
        (r#"<AlwaysSuccess _skipIf="true"/>"#, 1, "SKIPPED"),
        (r#"<Script name="sum" code="a := b + 1"/>"#, 3, "sum"),
    ] {
        let executor = graph.executor(body, json!({}));
        assert_eq!(executor.wait(), status, "{body}");
        assert_has(&executor.wait_for_line("ended with"), &[words]);
    }
}

#[test]
fn bad_input_is_refused_with_its_place_and_a_suggestion() {
    let graph = Graph::new();
    for (body, words) in [
        ("<Sequense><AlwaysSuccess/></Sequense>", "`Sequence`"),
        (r#"<Sleep msecs="1"/>"#, "`msec`"),
        (r#"<Sleep msec="soon"/>"#, "soon"),
        ("<Sequence>", "Sequence"),
    ] {
        let executor = graph.executor(body, json!({}));
        assert_eq!(executor.wait(), 2, "{body}");
        assert_has(&executor.output(), &[words, ".xml:", "help"]);
    }
    let executor = start(&graph, json!({"tree_file": "absent.xml"}));
    assert_eq!(executor.wait(), 2);
    assert_has(&executor.output(), &["absent.xml"]);
}

#[test]
fn a_signal_gives_130_if_it_interrupts_a_tree_and_0_if_not() {
    let graph = Graph::new();
    for signal in [Signal::Int, Signal::Term] {
        for (autostart, line, status) in [(true, "started", 130), (false, "ready", 0)] {
            let parameters = json!({"autostart": autostart, "blackboard.go": false});
            let executor = graph.executor(UNTIL_GO, parameters);
            executor.wait_for_line(line);
            executor.signal(signal);
            assert_eq!(executor.wait(), status);
        }
    }
}

#[test]
fn on_finish_repeat_runs_a_fresh_tree_until_it_is_changed() {
    let graph = Graph::new();
    let probe = graph.probe();
    // A tree that kept its blackboard would fail its second run.
    let body =
        r#"<Sequence><Script code="runs += 1"/><ScriptCondition code="runs == 1"/></Sequence>"#;
    let executor = graph.executor(body, json!({"on_finish": "repeat", "blackboard.runs": 0}));
    executor.wait_for_lines("ended with SUCCESS", 2);
    probe
        .set_parameter(NODE, "on_finish", json!("stay"))
        .unwrap();
    wait_for_state(&probe, "idle");
    assert!(!executor.output().contains("FAILURE"));
}

#[test]
fn only_a_run_begun_by_autostart_exits() {
    let graph = Graph::new();
    let probe = graph.probe();
    let executor = graph.executor("<AlwaysSuccess/>", json!({"autostart": false}));
    for run in 1..=2 {
        probe.trigger("/bt_executor/start").unwrap();
        executor.wait_for_lines("ended with SUCCESS", run);
    }
    assert!(executor.is_running());
}

#[test]
fn the_example_crate_runs_its_own_leaves() {
    let graph = Graph::new();
    let parameters = json!({
        "tree_file": project("examples/custom_nodes/trees/read_aloud.xml"),
        "blackboard.file": graph.file("note.txt", "mind the step"),
    });
    let mut command = graph.node_command("examples/custom_nodes", &parameters);
    let node = Process::spawn("custom_nodes", &mut command);
    assert_eq!(node.wait(), 0);
    assert_has(&node.output(), &["mind the step"]);
}

#[test]
fn a_word_that_ros_would_ignore_is_refused_with_the_usage() {
    let graph = Graph::new();
    let mut command = graph.command(crate::support::binary("bt_executor"));
    let executor = Process::spawn("bt_executor", command.arg("tree.xml"));
    assert_eq!(executor.wait(), 2);
    assert_has(&executor.output(), &["tree_file:=FILE"]);
}
