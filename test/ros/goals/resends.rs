//! A leaf whose inputs change sends a new goal, and leaves the old one for the server to preempt.

use serde_json::json;

use super::*;

fn start(graph: &Graph, body: impl FnOnce(&str) -> String) -> Process {
    let leaf = work("{order}", r#"resend="true" result.sequence.0="{got}""#);
    graph.executor(&body(&leaf), patient(json!({"blackboard.order": 1})))
}

#[test]
fn a_replaced_goals_abort_is_ignored_before_and_after_the_new_acknowledgement() {
    let graph = Graph::new();
    let plans = json!([
        {"work": "never"},
        {"work": "never", "preempt": 0, "acknowledge": "aborted"},
        {"work": "done", "preempt": "acknowledged"},
    ]);
    let (mock, probe) = (Mock::unruly(&graph, plans), graph.probe());
    let health = Health::of(&probe);
    let executor = start(&graph, |leaf| sequence(&[leaf, &check("got == 3")]));
    mock.wait_for("asked", 1);
    set(&probe, "order", 2);
    mock.wait_for("aborted", 1);
    mock.open("aborted");
    set(&probe, "order", 3);
    mock.wait_for("asked", 3);
    health.wait_until("goals_in_flight", "2");
    mock.open("acknowledged");
    health.wait_until("goals_in_flight", "1");
    mock.open("done");
    assert_eq!(executor.wait(), 0);
    assert_eq!((mock.count("aborted"), mock.count("cancel")), (2, 0));
}

#[test]
fn the_current_goals_abort_fails_the_leaf() {
    let graph = Graph::new();
    let plans = json!([{"work": "never"}, {"preempt": 0, "outcome": "aborted"}]);
    let (mock, probe) = (Mock::stock(&graph, plans), graph.probe());
    let executor = start(&graph, str::to_owned);
    mock.wait_for("started", 1);
    set(&probe, "order", 2);
    assert_fails(&executor, "/work aborted the goal");
}

#[test]
fn a_halt_during_a_resend_cancels_both_goals() {
    let graph = Graph::new();
    let plans = json!([{"work": "never"}, {"work": "never", "admit": "halted"}]);
    let (mock, probe) = (Mock::stock(&graph, plans), graph.probe());
    let executor = start(&graph, |leaf| until("stop", leaf));
    mock.wait_for("started", 1);
    set(&probe, "order", 2);
    mock.wait_for("received", 2);
    set(&probe, "stop", true);
    mock.wait_for("canceled", 1);
    mock.open("halted");
    assert_eq!(executor.wait(), 0);
    assert_eq!((mock.active(), mock.count("canceled")), (vec![], 2));
}

#[test]
fn a_rejected_resend_fails_the_leaf_and_stops_the_goal_that_it_was_to_replace() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never"}, {"reject": true}]));
    let probe = graph.probe();
    let executor = start(&graph, str::to_owned);
    mock.wait_for("started", 1);
    set(&probe, "order", 2);
    assert_fails(&executor, "rejected");
    mock.wait_for("canceled", 1);
}

#[test]
fn a_success_does_not_count_for_inputs_that_changed_in_its_tick() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([]));
    // At this rate the second tick is the one that the first result causes.
    let body = format!(
        r#"<ReactiveSequence><Script code="order := order == 0 ? 1 : 2"/>{}</ReactiveSequence>"#,
        work("{order}", r#"resend="true""#)
    );
    let parameters = patient(json!({"blackboard.order": 0, "tick_rate": 0.01}));
    assert_eq!(graph.executor(&body, parameters).wait(), 0);
    mock.wait_for("succeeded", 2);
}

#[test]
fn without_resend_a_changed_input_changes_nothing() {
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "done"}])),
        graph.probe(),
    );
    let executor = graph.executor(
        &work("{order}", ""),
        patient(json!({"blackboard.order": 1})),
    );
    mock.wait_for("started", 1);
    set(&probe, "order", 2);
    mock.open("done");
    assert_eq!((executor.wait(), mock.count("received")), (0, 1));
}
