//! BehaviorTree.ROS2's `ExecuteTree` action.

use serde_json::json;

use super::{assert_has, start};
use crate::support::{Goal, GoalStatus, Graph, Probe, Process, Signal, has_packages};

const TREES: &str = r#"<root BTCPP_format="4">
  <BehaviorTree ID="Greet"><ScriptCondition name="greeting" code="payload == 'hello'"/></BehaviorTree>
  <BehaviorTree ID="Wait"><Sleep name="long wait" msec="3600000"/></BehaviorTree>
  <BehaviorTree ID="Remember"><Script code="@kept := payload; local := 1"/></BehaviorTree>
  <BehaviorTree ID="Recall"><ScriptCondition code="@kept == payload"/></BehaviorTree>
  <BehaviorTree ID="Forgotten"><Script name="reader" code="copy := local"/></BehaviorTree>
</root>"#;

/// `None` if the action's package is missing.
fn serve(graph: &Graph) -> Option<(Probe, Process)> {
    has_packages(&["btcpp_ros2_interfaces"]).then(|| {
        graph.file("trees/more/all.xml", TREES);
        let parameters = json!({"tree_dirs": [graph.folder().join("trees")]});
        (graph.probe(), start(graph, parameters))
    })
}

pub(super) fn execute<'a>(probe: &'a Probe, tree: &str, payload: &str) -> Goal<'a> {
    let goal = json!({"target_tree": tree, "payload": payload});
    probe.send_goal(
        "/bt_execution",
        "btcpp_ros2_interfaces/action/ExecuteTree",
        goal,
    )
}

#[track_caller]
pub(super) fn assert_ends(goal: Goal, status: GoalStatus, node_status: u8, words: &[&str]) {
    let outcome = goal.outcome();
    assert_eq!(outcome.status, status, "{outcome:?}");
    assert_eq!(outcome.result["node_status"]["status"], node_status);
    assert_has(outcome.result["return_message"].as_str().unwrap(), words);
}

#[test]
fn the_result_gives_the_verdict_and_names_what_failed() {
    let graph = Graph::new();
    let Some((probe, _executor)) = serve(&graph) else {
        return;
    };
    assert_ends(
        execute(&probe, "Greet", "hello"),
        GoalStatus::Succeeded,
        2,
        &["SUCCESS"],
    );
    let blame = ["FAILURE", "greeting", "all.xml:2:"];
    assert_ends(
        execute(&probe, "Greet", "bye"),
        GoalStatus::Aborted,
        3,
        &blame,
    );
    assert_ends(
        execute(&probe, "Great", ""),
        GoalStatus::Aborted,
        0,
        &["`Greet`"],
    );
    let list = "btcpp_ros2_interfaces/srv/GetTrees";
    assert_eq!(
        probe.call("/get_loaded_trees", list, json!({}))["tree_ids"][1],
        "Wait"
    );
}

#[test]
fn a_second_goal_is_rejected_and_the_first_can_be_cancelled() {
    let graph = Graph::new();
    let Some((probe, _executor)) = serve(&graph) else {
        return;
    };
    let first = execute(&probe, "Wait", "");
    first.wait_for_feedback("the leaf", |news| news["message"] == "running: long wait");
    assert!(!execute(&probe, "Greet", "hello").accepted);
    assert!(first.cancel());
    assert_ends(first, GoalStatus::Canceled, 1, &["halt"]);
    assert_ends(
        execute(&probe, "Greet", "hello"),
        GoalStatus::Succeeded,
        2,
        &[],
    );
}

#[test]
fn global_keys_last_from_goal_to_goal_and_others_do_not() {
    let graph = Graph::new();
    let Some((probe, _executor)) = serve(&graph) else {
        return;
    };
    assert_ends(
        execute(&probe, "Remember", "shelf"),
        GoalStatus::Succeeded,
        2,
        &[],
    );
    assert_ends(
        execute(&probe, "Forgotten", ""),
        GoalStatus::Aborted,
        0,
        &["reader"],
    );
    assert_ends(
        execute(&probe, "Recall", "shelf"),
        GoalStatus::Succeeded,
        2,
        &[],
    );
}

#[test]
fn a_client_gets_its_result_when_the_node_is_interrupted() {
    let graph = Graph::new();
    let Some((probe, executor)) = serve(&graph) else {
        return;
    };
    let goal = execute(&probe, "Wait", "");
    goal.wait_for_feedback("any", |_| true);
    executor.signal(Signal::Int);
    assert_ends(goal, GoalStatus::Aborted, 1, &["halt"]);
    assert_eq!(executor.wait(), 130);
}

#[test]
fn the_result_does_not_name_a_failure_that_was_absorbed() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::new();
    let late = |name| format!(r#"<Timeout name="{name}" msec="10"><Sleep msec="9000"/></Timeout>"#);
    let (culprit, absorbed) = (late("culprit"), late("absorbed"));
    let body =
        format!("<TryCatch>{culprit}<Fallback>{absorbed}<AlwaysSuccess/></Fallback></TryCatch>");
    graph.file("trees/main.xml", crate::support::tree_xml(&body));
    let probe = graph.probe();
    let _executor = start(&graph, json!({"tree_dirs": [graph.folder().join("trees")]}));
    let message = execute(&probe, "Main", "").outcome().result["return_message"].to_string();
    assert!(
        message.contains("culprit") && !message.contains("absorbed"),
        "{message}"
    );
}
