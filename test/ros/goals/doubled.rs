//! Two servers of one name, which both get every goal.

use serde_json::json;

use super::*;

const REPORT: &str = "2 servers are named /work";

/// Starts the tree only once the executor knows of both servers.
fn run_with_both(graph: &Graph, body: &str, on_finish: &str) -> Process {
    let parameters = patient(json!({"on_finish": on_finish, "blackboard.go": false}));
    let executor = graph.executor(&sequence(&[UNTIL_GO, body]), parameters);
    executor.wait_for_line(REPORT);
    set(&graph.probe(), "go", true);
    executor
}

#[test]
fn a_goal_that_one_server_rejects_or_aborts_is_cancelled_on_the_other_before_the_exit() {
    let graph = Graph::new();
    let worker = Mock::stock(&graph, json!([{"work": "never"}, {"work": "never"}]));
    let _twin = Mock::stock(&graph, json!([{"reject": true}, {"outcome": "aborted"}]));
    for order in 1..=2 {
        let halted = format!(r#"<Timeout msec="1000">{}</Timeout>"#, work(order, ""));
        let executor = run_with_both(&graph, &halted, "exit");
        assert_eq!(executor.wait(), 1);
        worker.wait_for("canceled", order);
    }
}

#[test]
fn a_goal_that_the_other_server_starts_long_after_its_end_is_cancelled_and_the_double_is_shown() {
    let graph = Graph::new();
    let worker = Mock::stock(&graph, json!([{"admit": "late", "work": "never"}]));
    let _twin = Mock::stock(&graph, json!([{"reject": true}]));
    let probe = graph.probe();
    let executor = run_with_both(&graph, &work(1, ""), "stay");
    assert_fails(
        &executor,
        "/work rejected the goal: 2 servers have this name",
    );
    let health = Health::of(&probe).wait_for("the goal to be forgotten", |health| {
        health["state"] == "idle" && health["goals_in_flight"] == "0"
    });
    assert_eq!(
        (&health["servers_doubled"], &health["level"]),
        (&json!("/work"), &json!(1))
    );
    worker.open("late");
    worker.wait_for("canceled", 1);
}
