//! Each run sees its own result and feedback, and nobody else's.

use std::time::Duration;

use serde_json::json;

use super::*;

/// Runs one leaf twice: with order 1 until `stop`, and straight after that with order 2.
fn twice(attributes: &str, watcher: &str) -> String {
    format!(
        r#"<Sequence><Script code="order := 1; stop := false; got := 0"/>
        <Repeat num_cycles="2"><ReactiveFallback>
            <Sequence>{}<Script code="order := 2; got := 0"/></Sequence>
            <ReactiveSequence>{watcher}{}</ReactiveSequence>
        </ReactiveFallback></Repeat></Sequence>"#,
        check("stop && order == 1"),
        work("{order}", attributes)
    )
}

#[test]
fn a_late_result_does_not_reach_the_next_run() {
    let graph = Graph::new();
    let late = json!({"work": "never", "deliver": "restarted", "status": "late"});
    let (mock, probe) = (
        Mock::unruly(&graph, json!([late, {"work": "done"}])),
        graph.probe(),
    );
    let health = Health::of(&probe);
    let runs = twice(r#"result.sequence.0="{got}""#, &check("got == 0"));
    let executor = run(&graph, &sequence(&[&runs, &check("got == 2")]));
    mock.wait_for("asked", 1);
    set(&probe, "stop", true);
    mock.wait_for("asked", 2);
    health.wait_until("goals_in_flight", "2");
    mock.open("restarted");
    assert_eq!(
        health.wait_until("goals_in_flight", "1")["state"],
        "running"
    );
    mock.open("done");
    assert_eq!(executor.wait(), 0);
}

#[test]
fn feedback_of_a_halted_replaced_or_foreign_goal_changes_no_port() {
    let graph = Graph::new();
    let talking = json!({"work": "never", "feedback_rate": 200, "haunt": true});
    let plans = json!([talking, talking, {"work": "done", "preempt": 0}, talking]);
    let (mock, probe) = (Mock::unruly(&graph, plans), graph.probe());
    // Goal 1 is halted. Goal 2 is replaced by 3, which says nothing, once it has been heard.
    let watcher = sequence(&[
        &check("got == 0 || got == order"),
        r#"<Script code="order := got == 2 ? 3 : order; got := 0"/>"#,
    ]);
    let runs = twice(r#"resend="true" feedback.sequence.0="{got}""#, &watcher);
    let executor = run(&graph, &sequence(&[&runs, &check("got == 0")]));
    mock.wait_for("asked", 1);
    set(&probe, "stop", true);
    mock.wait_for("asked", 3);
    let foreign = probe.send_goal("/work", FIBONACCI, json!({"order": 4}));
    foreign.wait_for_feedback("much feedback", |it| it["sequence"][1].as_i64() > Some(50));
    mock.open("done");
    assert_eq!(executor.wait(), 0);
}

#[test]
fn ten_thousand_instant_goals_complete_in_any_order_and_without_status() {
    let graph = Graph::new();
    let mock = Mock::unruly(&graph, json!([]));
    mock.write_to(&graph.folder().join("journal"));
    let pool = json!([
        {},
        {"status": "late"},
        {"status": "never"},
        {"acknowledge": 0.001},
        {"acknowledge": 0.005},
        {"deliver": 0.001},
        // Enough of these are lost for the client to be replaced on the way.
        {"acknowledge": "never"},
    ]);
    mock.draw_from(pool, 10);
    let round = sequence(&[
        r#"<Script code="order += 1"/>"#,
        &work("{order}", r#"result.sequence.0="{got}""#),
        &check("got == order"),
    ]);
    let body = format!(r#"<Repeat num_cycles="10000">{round}</Repeat>"#);
    let executor = graph.executor(&body, patient(json!({"blackboard.order": 0})));
    assert_eq!(executor.wait_within(Duration::from_secs(900)), 0);
    assert_eq!((mock.count("succeeded"), mock.count("cancel")), (10_000, 0));
}

#[test]
fn the_result_is_asked_for_while_the_goal_runs_and_so_cannot_expire() {
    let graph = Graph::new();
    let mock = Mock::unruly(&graph, json!([{"work": "asked", "expire": true}]));
    let executor = run(&graph, &work(1, ""));
    mock.wait_for("asked", 1);
    mock.open("asked");
    assert_eq!(executor.wait(), 0);
}

#[test]
fn an_unknown_result_fails_only_that_leaf() {
    let graph = Graph::new();
    let _mock = Mock::unruly(&graph, json!([{"expire": true}]));
    let body = format!(
        "<Sequence><Inverter>{}</Inverter>{}{}</Sequence>",
        work(1, r#"error="{why}""#),
        check("why == '/work has no result for the goal'"),
        work(2, "")
    );
    assert_eq!(run(&graph, &body).wait(), 0);
}

const LEAVES: &str = "
version: 1
leaves:
  Work:
    action: test_msgs/action/Fibonacci
    name: work
    goal: {order: 1}
  CancelWork:
    cancel: test_msgs/action/Fibonacci
    name: work
";

fn run_with_leaves(graph: &Graph, body: &str, parameters: Value) -> Process {
    let mut parameters = patient(parameters);
    parameters["leaf_files"] = json!([graph.file("leaves.yaml", LEAVES)]);
    graph.executor(body, parameters)
}

#[test]
fn someone_elses_cancel_fails_the_leaf() {
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    for (number, leaf) in (1..).zip([&work(1, ""), "<Work/>"]) {
        let executor = run_with_leaves(&graph, leaf, json!({}));
        mock.wait_for_nth(number, "started", 1);
        probe.call(
            "/work/_action/cancel_goal",
            "action_msgs/srv/CancelGoal",
            json!({}),
        );
        assert_fails(&executor, "someone else canceled the goal on /work");
    }
}

#[test]
fn the_trees_own_cancel_leaf_stops_every_goal_and_keeps_success() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never"}, {"work": "never"}]));
    let probe = graph.probe();
    probe.send_goal("/work", FIBONACCI, json!({"order": 2}));
    let cancel = sequence(&[&until("stop", IDLE), "<CancelWork/>"]);
    let executor = run_with_leaves(
        &graph,
        &format!("<Parallel><Work/>{cancel}</Parallel>"),
        json!({}),
    );
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    assert_eq!(executor.wait(), 0);
    mock.wait_until_idle();
}

#[test]
fn a_motion_waits_for_another_clients_goal_that_a_cancel_leaf_stopped() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "stop": "braked"}]));
    let probe = graph.probe();
    probe.send_goal("/work", FIBONACCI, json!({"order": 1}));
    let waiting = work(2, r#"wait_for_cancels="true""#);
    let body = format!(
        "<Sequence><CancelWork/><Parallel>{waiting}{}</Parallel></Sequence>",
        work(3, "")
    );
    let executor = run_with_leaves(&graph, &body, json!({}));
    mock.wait_for("succeeded", 3);
    assert_eq!(mock.count("received"), 2);
    mock.open("braked");
    assert_eq!(executor.wait(), 0);
    assert_eq!(mock.wait_for("started", 2)["beside"], 0);
}

#[test]
fn a_cancel_leaf_fails_without_a_server() {
    let graph = Graph::new();
    let executor = run_with_leaves(&graph, "<CancelWork/>", json!({"server_wait_timeout": 0.2}));
    assert_fails(&executor, "no server for /work within 200ms");
}
