//! However the process ends, short of SIGKILL, its goals end first.

use bt_executor::{Cx, Status, Tick};
use serde_json::json;

use super::*;
use crate::support::{GoalStatus, Signal, has_packages};

/// Starts one goal that runs and one that the server has yet to accept, lets `end` stop the
/// executor, and gives its exit status once neither goal is left.
fn end_with_goals_out(start: fn(&Graph, &str) -> Process, last: &str, end: End) -> i32 {
    let graph = Graph::new();
    let plans = json!([{"work": "never", "stop": 0.2}, {"work": "never", "admit": "ending"}]);
    let (mock, probe) = (Mock::stock(&graph, plans), graph.probe());
    let trap = sequence(&[&until("stop", IDLE), last]);
    let body = format!("<Parallel>{}{}{trap}</Parallel>", work(1, ""), work(2, ""));
    let executor = start(&graph, &body);
    mock.wait_for("started", 1);
    mock.wait_for("received", 2);
    match end {
        End::Signal(signal) => executor.signal(signal),
        End::LastLeaf => set(&probe, "stop", true),
    }
    mock.wait_for("canceled", 1);
    mock.open("ending");
    let status = executor.wait();
    assert_eq!((mock.active(), mock.count("canceled")), (vec![], 2));
    status
}

enum End {
    Signal(Signal),
    LastLeaf,
}

#[test]
fn ctrl_c_cancels_active_and_unacknowledged_goals() {
    assert_eq!(end_with_goals_out(run, IDLE, End::Signal(Signal::Int)), 130);
}

#[test]
fn sigterm_cancels_active_and_unacknowledged_goals() {
    assert_eq!(
        end_with_goals_out(run, IDLE, End::Signal(Signal::Term)),
        130
    );
}

#[test]
fn a_fault_cancels_active_and_unacknowledged_goals() {
    let faulty = r#"<Script code="a := unset + 1"/>"#;
    assert_eq!(end_with_goals_out(run, faulty, End::LastLeaf), 3);
}

#[test]
fn a_panicking_leaf_cancels_active_and_unacknowledged_goals() {
    let explode = |_: &(), _: &mut Cx| -> Tick { panic!("on purpose") };
    be_custom_executor(|nodes, _| _ = nodes.action("Explode", explode));
    assert_eq!(
        end_with_goals_out(run_custom, "<Explode/>", End::LastLeaf),
        3
    );
}

#[test]
fn a_panicking_callback_cancels_active_and_unacknowledged_goals() {
    be_custom_executor(|nodes, ros| {
        let ros = ros.clone();
        nodes.action("ExplodeLater", move |_: &(), _: &mut Cx| {
            ros.defer(|| panic!("on purpose"));
            Ok(Status::Success)
        });
    });
    assert_eq!(
        end_with_goals_out(run_custom, "<ExplodeLater/>", End::LastLeaf),
        3
    );
}

#[test]
fn the_exit_is_bounded_and_says_so_when_the_server_is_dead() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never"}]));
    let executor = graph.executor(&work(1, ""), patient(json!({"cancel_timeout": 0.5})));
    mock.wait_for("started", 1);
    drop(mock);
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 130);
    executor.wait_for_line("1 cancelled goal(s) did not end within cancel_timeout");
}

#[test]
fn a_fault_cancels_the_goals_and_is_published_and_named_in_the_result() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let faulty = r#"<Script name="sum" code="a := unset + 1"/>"#;
    let body = sequence(&[&until("stop", IDLE), faulty]);
    let body = format!("<Parallel>{}{body}</Parallel>", work(1, r#"name="drive""#));
    let _executor = graph.executor(&body, patient(json!({"autostart": false})));
    let events = probe.subscribe("/bt_executor/events", "std_msgs/msg/String");
    events.wait_for_publisher();
    let goal = probe.send_goal(
        "/bt_execution",
        EXECUTE_TREE,
        json!({"target_tree": "Main"}),
    );
    mock.wait_for("started", 1);
    set(&probe, "stop", true);

    let outcome = goal.outcome();
    assert_eq!(outcome.status, GoalStatus::Aborted);
    let message = outcome.result["return_message"].as_str().unwrap();
    assert!(message.contains(r#"fault in Script "sum""#), "{message}");
    mock.wait_for("canceled", 1);
    events.wait_for("the halt of the goal's leaf", |message| {
        let told: Value = serde_json::from_str(message["data"].as_str().unwrap()).unwrap();
        let mut changes = told["events"].as_array().unwrap().iter();
        changes.any(|change| change["name"] == "drive" && change["to"] == "IDLE")
    });
}
