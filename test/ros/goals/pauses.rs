//! A pause cancels the running goals, and resuming sends them again.

use serde_json::json;

use super::*;

fn pause(probe: &Probe) {
    probe.trigger("/bt_executor/pause").unwrap();
}

fn resume(probe: &Probe) {
    probe.trigger("/bt_executor/resume").unwrap();
}

#[test]
fn a_pause_cancels_and_resuming_sends_that_goal_again_once_the_first_has_stopped() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{}, {"work": "never", "stop": "braked"}]));
    let probe = graph.probe();
    let health = Health::of(&probe);
    let executor = run(
        &graph,
        &sequence(&[&work(1, ""), &work(2, ""), &work(3, "")]),
    );
    mock.wait_for("started", 2);
    pause(&probe);
    mock.wait_for("cancel", 2);
    mock.plan(2, json!({}));
    health.wait_until("state", "paused");
    resume(&probe);
    assert_eq!(health.wait_until("state", "running")["goals_stopping"], "1");
    mock.open("braked");
    assert_eq!(executor.wait(), 0);
    assert_eq!(mock.wait_for_nth(2, "started", 2)["beside"], 0);
    assert_eq!((mock.count("received"), mock.count("succeeded")), (4, 3));
}

#[test]
fn a_goal_that_succeeds_in_spite_of_the_pause_is_not_repeated() {
    let graph = Graph::new();
    let mock = Mock::unruly(&graph, json!([{"work": "done", "cancel": "ignore"}]));
    let probe = graph.probe();
    let leaf = work(1, r#"result.sequence.0="{got}""#);
    let executor = run(&graph, &sequence(&[&leaf, &check("got == 1")]));
    mock.wait_for("started", 1);
    pause(&probe);
    mock.open("done");
    resume(&probe);
    assert_eq!((executor.wait(), mock.count("received")), (0, 1));
}

#[test]
fn a_pause_before_the_acknowledgement_and_a_halt_while_paused_leave_no_goal() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"admit": "paused", "work": "never"}]));
    let probe = graph.probe();
    let _executor = run(&graph, &work(1, ""));
    mock.wait_for("received", 1);
    pause(&probe);
    mock.open("paused");
    mock.wait_for("canceled", 1);
    probe.trigger("/bt_executor/halt").unwrap();
    assert_eq!(
        Health::of(&probe).wait_until("state", "idle")["goals_in_flight"],
        "0"
    );
    assert_eq!(mock.count("received"), 1);
}
