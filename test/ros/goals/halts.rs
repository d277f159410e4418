//! A halt returns at once, and its goal ends all the same.

use serde_json::json;

use super::*;
use crate::support::{GoalStatus, has_packages, wait_until};

#[test]
fn a_halt_after_the_acknowledgement_cancels_the_goal() {
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let executor = run(&graph, &until("stop", &work(1, "")));
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    assert_eq!(executor.wait(), 0);
    assert_eq!((mock.active(), mock.count("canceled")), (vec![], 1));
}

#[test]
fn a_halt_before_the_acknowledgement_cancels_that_goal_and_no_other() {
    let graph = Graph::new();
    let delayed = |admit: Value| json!({"admit": admit, "work": "never"});
    let delays = [json!(0), json!(0.05), json!(2), json!("halted"), json!(0)];
    let mock = Mock::stock(&graph, delays.map(delayed).into_iter().collect());
    let probe = graph.probe();
    let foreign = probe.send_goal("/work", FIBONACCI, json!({"order": 5}));
    // The sibling succeeds in the very tick in which the goal is sent.
    let halted = |order| {
        let leaf = work(order, "");
        format!(r#"<Parallel success_count="1">{leaf}<AlwaysSuccess/></Parallel>"#)
    };
    let body = sequence(&[&work(0, ""), &(1..=4).map(halted).collect::<String>()]);
    let executor = run(&graph, &body);
    executor.wait_for_line("ended with SUCCESS");
    mock.open("halted");
    assert_eq!(executor.wait(), 0);
    assert_eq!((mock.active(), mock.count("canceled")), (vec![5], 4));
    assert!(!foreign.has_ended());
}

#[test]
fn the_tree_goes_on_while_a_cancel_is_slow() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "stop": "braked"}]));
    let probe = graph.probe();
    let executor = run(
        &graph,
        &sequence(&[&until("stop", &work(1, "")), &work(2, "")]),
    );
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    executor.wait_for_line("ended with SUCCESS");
    assert_eq!(mock.active(), [1]);
    mock.open("braked");
    assert_eq!(executor.wait(), 0);
}

#[test]
fn the_next_motion_can_wait_for_the_last_to_end_even_on_another_server() {
    let graph = Graph::new();
    let plans = json!([{"work": "never", "stop": "braked"}]);
    let (mock, probe) = (
        Mock::stock(&graph, plans).offering("arm", false),
        graph.probe(),
    );
    let arm = |order, more| work(order, more).replace(r#""work""#, r#""arm""#);
    let body = sequence(&[
        &until("stop", &work(1, "")),
        r#"<Parallel>"#,
        &arm(2, r#"wait_for_cancels="true""#),
        &arm(3, ""),
        "</Parallel>",
    ]);
    let executor = run(&graph, &body);
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    mock.wait_for("succeeded", 3);
    mock.open("braked");
    assert_eq!(executor.wait(), 0);
    assert_eq!(mock.wait_for("started", 2)["beside"], 0);
}

#[test]
fn a_guarded_motion_waits_for_the_one_that_its_own_start_halts() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "stop": 0.3}]));
    let probe = graph.probe();
    let urgent = sequence(&[&check("low"), &work(2, r#"wait_for_cancels="true""#)]);
    let body = format!(
        "<ReactiveFallback>{urgent}{}</ReactiveFallback>",
        work(1, "")
    );
    let executor = graph.executor(&body, patient(json!({"blackboard.low": false})));
    mock.wait_for("started", 1);
    set(&probe, "low", true);
    assert_eq!(executor.wait(), 0);
    assert_eq!(mock.wait_for("started", 2)["beside"], 0);
}

#[test]
fn a_motion_that_waits_in_vain_fails_and_is_never_sent() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "stop": "never"}]));
    let probe = graph.probe();
    let next = work(2, r#"wait_for_cancels="true" cancel_timeout="0.3""#);
    let executor = run(&graph, &sequence(&[&until("stop", &work(1, "")), &next]));
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    assert_fails(&executor, "an earlier one did not stop within 300ms");
    assert_eq!(mock.count("received"), 1);
}

#[test]
fn the_trees_own_goal_is_canceled_only_after_its_children_or_a_deadline() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "stop": "braked"}]));
    let probe = graph.probe();
    let health = Health::of(&probe);
    let _executor = graph.executor(&work(1, ""), patient(json!({"autostart": false})));
    let cancel_a_run = |number| {
        let goal = probe.send_goal(
            "/bt_execution",
            EXECUTE_TREE,
            json!({"target_tree": "Main"}),
        );
        mock.wait_for_nth(number, "started", 1);
        assert!(goal.cancel());
        goal
    };
    let goal = cancel_a_run(1);
    health.wait_until("goals_stopping", "1");
    assert!(!goal.has_ended());
    mock.open("braked");
    assert_eq!(goal.outcome().status, GoalStatus::Canceled);

    mock.plan(1, json!({"work": "never", "stop": "never"}));
    (probe.set_parameter(NODE, "cancel_timeout", json!(0.3))).unwrap();
    assert_eq!(cancel_a_run(2).outcome().status, GoalStatus::Canceled);
    assert_eq!(mock.active(), [1]);
}

#[test]
fn ten_thousand_halts_leave_no_goal_and_an_operators_cancel_is_always_canceled() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::new();
    let (mock, probe) = (Mock::unruly(&graph, json!([])), graph.probe());
    mock.write_to(&graph.folder().join("journal"));
    let racing = json!({"admit": [0, 0.01], "work": [0, 0.06], "stop": [0, 0.01]});
    let endless = json!({"admit": [0, 0.02], "work": "never"});
    mock.draw_from(json!([racing, endless, endless]), 8);
    // Both timeouts run out in the same tick or in neighbouring ones, which doubles some halts.
    let lane = |msec: u32| {
        format!(
            r#"<KeepRunningUntilFailure><ForceSuccess><Timeout msec="{}"><Timeout msec="{msec}">
            {}</Timeout></Timeout></ForceSuccess></KeepRunningUntilFailure>"#,
            msec + msec % 3,
            work(0, "")
        )
    };
    let lanes = [7, 13, 21, 34, 55].map(lane).concat();
    let body = format!("<Parallel>{lanes}</Parallel>");
    let executor = graph.executor(&body, patient(json!({"autostart": false})));
    let mut halts = 0;
    while halts < 10_000 {
        let goal = probe.send_goal(
            "/bt_execution",
            EXECUTE_TREE,
            json!({"target_tree": "Main"}),
        );
        wait_until("more halts", || mock.count("canceled") > halts + 250);
        assert!(goal.cancel());
        // Refused or not, a second halt must change nothing.
        drop(probe.trigger("/bt_executor/halt"));
        assert_eq!(goal.outcome().status, GoalStatus::Canceled);
        assert_eq!(mock.active(), [0; 0]);
        halts = mock.count("canceled");
    }
    assert!(executor.is_running() && !executor.output().contains("panicked"));
}

#[test]
fn a_refused_or_unanswered_cancel_is_repeated_logged_and_shown_until_the_goal_ends() {
    for (answer, words) in [("refuse", "refuses"), ("ignore", "does not answer")] {
        let graph = Graph::new();
        let mock = Mock::unruly(&graph, json!([{"work": "done", "cancel": answer}]));
        let probe = graph.probe();
        let health = Health::of(&probe);
        let leaf = work(1, r#"cancel_timeout="0.5""#);
        let executor = run(&graph, &sequence(&[&until("stop", &leaf), IDLE]));
        mock.wait_for("started", 1);
        set(&probe, "stop", true);
        mock.wait_for_nth(4, "cancel", 1);
        executor.wait_for_line(&format!("on /work may still run: the server {words}"));
        let shown = health.wait_for("the stuck cancel", |health| {
            health["stuck_cancels"].as_str().unwrap().contains(words)
        });
        assert_eq!(
            (&shown["level"], &shown["goals_in_flight"]),
            (&json!(2), &json!("1"))
        );
        mock.open("done");
        executor.wait_for_line("no longer runs");
        assert_eq!(
            health.wait_until("stuck_cancels", "")["goals_in_flight"],
            "0"
        );
    }
}

#[test]
fn rclpys_way_of_refusing_a_cancel_is_understood() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "cancel": "refuse"}]));
    let probe = graph.probe();
    let executor = run(&graph, &until("stop", &work(1, "")));
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    executor.wait_for_line("the server refuses to cancel");
}
