//! Servers that are late, slow, frozen or dead, and replies that are lost.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use super::*;
use crate::support::{Signal, has_packages, project, wait_until};

const LEASE: Duration = Duration::from_secs(4);

#[test]
fn goals_that_a_frozen_server_takes_late_are_cancelled() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never"}, {"work": "never"}]));
    let probe = graph.probe();
    let leaf = work("{order}", r#"resend="true" goal_ack_timeout="2""#);
    let parameters = patient(json!({"blackboard.order": 1, "on_finish": "stay"}));
    let executor = graph.executor(&leaf, parameters);
    mock.wait_for("started", 1);
    probe.wait_for_node(NODE);
    mock.process.signal(Signal::Stop);
    set(&probe, "order", 2);
    assert_fails(&executor, "/work did not answer within 2s");
    mock.process.signal(Signal::Cont);
    mock.wait_for("canceled", 1);
    mock.wait_for("canceled", 2);
    assert_eq!(mock.count("received"), 2);
}

#[test]
fn slow_acknowledgements_do_no_harm_with_the_stock_parameters() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([]));
    mock.draw_from(json!([{"admit": [0, 0.2]}, {"admit": 0.2}]), 3);
    let body = format!(r#"<Repeat num_cycles="100">{}</Repeat>"#, work(0, ""));
    let mut command = graph.node_command("bt_executor", &json!({}));
    command
        .arg("--params-file")
        .arg(project("config/bt_executor.yaml"))
        .arg("-p")
        .arg(format!("tree_file:={}", graph.tree_file(&body).display()));
    assert_eq!(Process::spawn("bt_executor", &mut command).wait(), 0);
    assert_eq!(mock.count("succeeded"), 100);
}

#[test]
fn an_acknowledgement_that_came_while_we_were_descheduled_is_not_late() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"admit": "frozen"}]));
    let executor = run(&graph, &work(1, r#"goal_ack_timeout="2""#));
    mock.wait_for("received", 1);
    executor.signal(Signal::Stop);
    mock.open("frozen");
    sleep(Duration::from_millis(2500));
    executor.signal(Signal::Cont);
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_killed_server_is_lost_with_or_without_an_instant_restart() {
    for restarts in [false, true] {
        // With the standard lease, a restart has to be noticed by other means.
        let graph = if restarts {
            Graph::new()
        } else {
            Graph::with_lease(LEASE)
        };
        let (mock, spare) = (
            Mock::stock(&graph, json!([{"work": "never"}])),
            Mock::new(&graph),
        );
        let executor = run(&graph, &work(1, ""));
        mock.wait_for("started", 1);
        Health::of(&graph.probe()).wait_until("goals_in_flight", "1");
        drop(mock);
        if restarts {
            spare.offer("work", FIBONACCI, false);
        }
        assert_fails(&executor, "server lost: /work");
        assert_eq!(spare.count("received"), 0);
    }
}

#[test]
fn a_live_but_silent_server_is_not_lost() {
    let graph = Graph::with_lease(LEASE);
    let mock = Mock::unruly(&graph, json!([{"work": "done", "status": "never"}]));
    let executor = run(&graph, &work(1, ""));
    mock.wait_for("started", 1);
    sleep(LEASE * 2);
    mock.open("done");
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_server_that_outlives_its_lease_gets_a_cancel_when_it_returns() {
    let graph = Graph::with_lease(LEASE);
    let mock = Mock::stock(&graph, json!([{"work": "never"}]));
    let executor = graph.executor(&work(1, ""), patient(json!({"on_finish": "stay"})));
    mock.wait_for("started", 1);
    mock.process.signal(Signal::Stop);
    assert_fails(&executor, "server lost");
    mock.process.signal(Signal::Cont);
    mock.wait_for("canceled", 1);
    executor.wait_for_line("no longer runs");
}

#[test]
fn a_server_that_appears_five_seconds_late_is_used() {
    let graph = Graph::new();
    let (mock, probe) = (Mock::new(&graph), graph.probe());
    let executor = run(&graph, &work(1, ""));
    Health::of(&probe).wait_until("servers_missing", "/work");
    sleep(Duration::from_secs(5));
    mock.offer("work", FIBONACCI, false);
    assert_eq!(executor.wait(), 0);
}

#[test]
fn an_absent_server_fails_only_the_leaf_that_is_ticked_by_name() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([]));
    let absent = |name| work(1, r#"server_wait_timeout="0.3""#).replace("work", name);
    let body = format!(
        "<Sequence><Fallback>{}{}</Fallback>{}</Sequence>",
        work(1, ""),
        absent("unused"),
        absent("arm/grip")
    );
    let executor = run(&graph, &body);
    assert_fails(&executor, "no server for /arm/grip within 300ms");
    assert_eq!((executor.wait(), mock.count("succeeded")), (1, 1));
}

#[test]
fn a_server_of_the_right_name_and_another_type_is_named_with_both_types() {
    let graph = Graph::new();
    let (mock, probe) = (Mock::new(&graph), graph.probe());
    mock.offer("work", "test_msgs/action/NestedMessage", false);
    let body = sequence(&[UNTIL_GO, &work(1, r#"server_wait_timeout="0.1""#)]);
    let executor = graph.executor(&body, json!({"blackboard.go": false}));
    let mismatch = format!("/work is a test_msgs/action/NestedMessage, not a {FIBONACCI}");
    executor.wait_for_line(&mismatch);
    set(&probe, "go", true);
    assert_fails(
        &executor,
        &format!("no server for /work within 100ms: {mismatch}"),
    );
}

#[test]
fn a_goal_that_was_halted_while_its_server_was_absent_is_never_sent() {
    let graph = Graph::new();
    let (mock, probe) = (Mock::new(&graph), graph.probe());
    let halted = format!(
        r#"<Inverter><Timeout msec="50">{}</Timeout></Inverter>"#,
        work(1, "")
    );
    let executor = run(&graph, &sequence(&[&halted, &work(2, "")]));
    executor.wait_for_line("started");
    Health::of(&probe).wait_for("the timeout", |health| {
        health["ticks"].as_str().unwrap().parse::<u32>().unwrap() > 20
    });
    mock.offer("work", FIBONACCI, false);
    assert_eq!((executor.wait(), mock.count("received")), (0, 1));
}

#[test]
fn a_goal_whose_acknowledgement_is_lost_is_adopted_or_cancelled_and_runs_once() {
    let graph = Graph::new();
    let silent = json!({"acknowledge": "never", "status": "never", "work": "never"});
    let mock = Mock::unruly(
        &graph,
        json!([{"acknowledge": "never", "work": 0.1}, silent]),
    );
    let body = sequence(&[&work(1, ""), &work(2, r#"goal_ack_timeout="0.5""#)]);
    let executor = run(&graph, &body);
    assert_fails(&executor, "did not answer within 500ms");
    assert_eq!(executor.wait(), 1);
    let counts = ["received", "succeeded", "canceled"].map(|event| mock.count(event));
    assert_eq!(counts, [2, 1, 1]);
}

#[test]
fn a_reply_that_cannot_be_sent_does_not_end_the_process() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::with_lease(LEASE);
    let mock = Mock::stock(&graph, json!([{"work": "client gone"}]));
    let executor = graph.executor(&work(1, ""), patient(json!({"autostart": false})));
    let (doomed, probe) = (graph.probe(), graph.probe());
    let order = json!({"target_tree": "Main"});
    let goal = doomed.send_goal("/bt_execution", EXECUTE_TREE, order.clone());
    goal.wait_for_feedback("feedback", |_| true);
    let probes = || {
        probe
            .nodes()
            .iter()
            .filter(|name| *name == "/probe")
            .count()
    };
    wait_until("both probes", || probes() == 2);
    drop(doomed);
    wait_until("the client to be dropped", || probes() == 1);
    mock.open("client gone");
    executor.wait_for_line("ended with SUCCESS");
    let outcome = probe
        .send_goal("/bt_execution", EXECUTE_TREE, order)
        .outcome();
    assert_eq!(outcome.status, crate::support::GoalStatus::Succeeded);
}
