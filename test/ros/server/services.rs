//! Starting, halting, pausing and reloading.

use serde_json::json;

use super::{NODE, UNTIL_GO, assert_has, health, start, wait_for_state};
use crate::support::{Graph, Process, tree_xml};

const START: &str = "/bt_executor/start";
const HALT: &str = "/bt_executor/halt";
const RELOAD: &str = "/bt_executor/reload";

#[test]
fn each_service_says_what_it_did_or_why_it_could_not() {
    let graph = Graph::new();
    let probe = graph.probe();
    let executor = graph.executor(UNTIL_GO, json!({"blackboard.go": false}));
    wait_for_state(&probe, "running");
    assert_has(&probe.trigger(START).unwrap_err(), &["already running"]);
    assert_eq!(probe.trigger("/bt_executor/pause").unwrap(), "paused");
    wait_for_state(&probe, "paused");
    assert_eq!(probe.trigger("/bt_executor/resume").unwrap(), "resumed");
    wait_for_state(&probe, "running");
    assert_eq!(probe.trigger(HALT).unwrap(), "halted");
    assert_has(
        &probe.trigger("/bt_executor/pause").unwrap_err(),
        &["no tree"],
    );
    assert_eq!(probe.trigger(HALT).unwrap(), "no tree was running");
    probe.trigger(START).unwrap();
    executor.wait_for_lines("started", 2);
}

#[test]
fn a_reload_takes_an_edited_include_and_a_broken_edit_leaves_the_old_tree() {
    let graph = Graph::new();
    let probe = graph.probe();
    let edit = |body: &str| {
        let tree = format!(r#"<BehaviorTree ID="Part">{body}</BehaviorTree>"#);
        graph.file(
            "part.xml",
            format!("<root BTCPP_format=\"4\">\n{tree}\n</root>"),
        )
    };
    edit(r#"<AlwaysFailure name="first"/>"#);
    let main = r#"<root BTCPP_format="4"><include path="part.xml"/>
        <BehaviorTree ID="Main"><SubTree ID="Part"/></BehaviorTree></root>"#;
    let main = graph.file("main.xml", main);
    let executor = start(&graph, json!({"tree_file": main, "autostart": false}));
    executor.wait_for_line("ready");

    edit("<AlwaysFailur/>");
    assert_has(
        &probe.trigger(RELOAD).unwrap_err(),
        &["part.xml:2:", "AlwaysFailure"],
    );
    probe.trigger(START).unwrap();
    executor.wait_for_line(r#"FAILURE in AlwaysFailure "first""#);

    edit(r#"<AlwaysFailure name="second"/>"#);
    probe.trigger(RELOAD).unwrap();
    probe.trigger(START).unwrap();
    executor.wait_for_line(r#"FAILURE in AlwaysFailure "second""#);
}

#[test]
fn the_next_run_uses_a_changed_tree_file() {
    let graph = Graph::new();
    let probe = graph.probe();
    let executor = start(&graph, json!({}));
    assert_has(&probe.trigger(START).unwrap_err(), &["set tree_file"]);
    probe
        .set_parameter(NODE, "tree_file", json!("absent.xml"))
        .unwrap();
    assert_has(&probe.trigger(START).unwrap_err(), &["absent.xml"]);
    let file = graph.file("tree.xml", tree_xml("<AlwaysSuccess/>"));
    probe.set_parameter(NODE, "tree_file", json!(file)).unwrap();
    probe.trigger(START).unwrap();
    executor.wait_for_line("ended with SUCCESS");
}

#[test]
fn an_endless_repeat_does_not_starve_the_services() {
    let graph = Graph::new();
    let probe = graph.probe();
    let body = r#"<Repeat num_cycles="-1"><AlwaysSuccess/></Repeat>"#;
    let _executor = graph.executor(body, json!({}));
    wait_for_state(&probe, "running");
    assert_eq!(probe.trigger(HALT).unwrap(), "halted");
}

#[test]
fn two_executors_in_their_own_namespaces_do_not_disturb_each_other() {
    let graph = Graph::new();
    let probe = graph.probe();
    let parameters = json!({"tree_file": graph.tree_file(UNTIL_GO), "blackboard.go": false});
    let _executors = ["left", "right"].map(|side| {
        let mut command = graph.node_command("bt_executor", &parameters);
        Process::spawn(side, command.args(["-r", &format!("__ns:=/{side}")]))
    });
    assert_eq!(probe.trigger("/left/bt_executor/halt").unwrap(), "halted");
    for (node, state) in [
        ("/left/bt_executor", "idle"),
        ("/right/bt_executor", "running"),
    ] {
        health(&probe, node, state, |health| health["state"] == state);
    }
}

#[test]
fn diagnostics_count_the_ticks_that_overran() {
    let graph = Graph::new();
    let probe = graph.probe();
    let work = r#"<Script code="a := 1"/>"#.repeat(20_000);
    let body = format!("<ReactiveSequence>{work}<Sleep msec=\"3600000\"/></ReactiveSequence>");
    let _executor = graph.executor(&body, json!({"tick_rate": 100_000}));
    let health = health(&probe, NODE, "overruns", |health| {
        health["tick_overruns"] != "0"
    });
    assert_has(
        health["message"].as_str().unwrap(),
        &["longer than its period"],
    );
}

#[test]
fn a_reload_may_not_break_a_tree_that_only_a_client_can_call() {
    let graph = Graph::new();
    let probe = graph.probe();
    let edit = |wait: &str| {
        let trees = format!(
            r#"<root BTCPP_format="4"><BehaviorTree ID="Old"><Sleep msec="never"/></BehaviorTree>
            <BehaviorTree ID="Rest"><Sleep msec="{wait}"/></BehaviorTree></root>"#
        );
        graph.file("trees/all.xml", trees)
    };
    edit("1");
    let executor = start(&graph, json!({"tree_dirs": [graph.folder().join("trees")]}));
    executor.wait_for_line(r#"the tree "Old" cannot be run"#);
    edit("soon");
    assert_has(&probe.trigger(RELOAD).unwrap_err(), &["all.xml:2:", "soon"]);
    edit("2");
    probe.trigger(RELOAD).unwrap();
}

#[test]
fn a_reload_can_correct_the_types_of_endpoints() {
    let graph = Graph::new();
    let probe = graph.probe();
    let edit = |action: &str, message: &str| {
        let body = format!(
            r#"<Sequence><RosAction action_name="work" type="test_msgs/action/{action}"/>
            <RosSubscribe topic_name="news" type="std_msgs/msg/{message}"/></Sequence>"#
        );
        graph.file("tree.xml", tree_xml(&body))
    };
    let file = edit("NestedMessage", "Bool");
    let executor = start(&graph, json!({"tree_file": file, "autostart": false}));
    executor.wait_for_line("ready");
    edit("Fibonacci", "String");
    probe.trigger(RELOAD).unwrap();
}
