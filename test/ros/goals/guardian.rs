//! What becomes of the goals of an executor that is killed.

use std::os::unix::process::CommandExt;

use super::*;
use crate::support::{Signal, send_signal, wait_until};

fn endless_goals(graph: &Graph) -> Mock {
    let endless = json!({"work": "never"});
    Mock::stock(graph, json!([endless, endless]))
}

fn guardian_of(executor: &Process) -> u32 {
    wait_for("a guardian", || executor.guardian())
}

#[test]
fn a_kill_cancels_our_goals_and_nobody_elses() {
    let graph = Graph::new();
    let (mock, probe) = (endless_goals(&graph), graph.probe());
    let _theirs = probe.send_goal("/work", FIBONACCI, json!({"order": 2}));
    let executor = run(&graph, &work(1, ""));
    mock.wait_for("started", 1);
    mock.wait_for("started", 2);
    executor.signal(Signal::Kill);
    // The output ends when the guardian does.
    executor.wait();
    mock.wait_for("canceled", 1);
    assert_eq!(mock.active(), [2]);
    assert!(executor.output().contains("cancelling its 1 goal(s)"));
}

#[test]
fn a_kill_of_the_whole_process_group_does_too() {
    let graph = Graph::new();
    let mock = endless_goals(&graph);
    let parameters = patient(json!({"tree_file": graph.tree_file(&work(1, ""))}));
    let mut command = graph.node_command("bt_executor", &parameters);
    let executor = Process::spawn("bt_executor", command.process_group(0));
    mock.wait_for("started", 1);
    send_signal(Signal::Kill, -i64::from(executor.pid()));
    mock.wait_for("canceled", 1);
    executor.wait();
}

#[test]
fn a_goal_that_is_accepted_only_after_the_kill_is_cancelled_then() {
    let graph = Graph::new();
    let mock = Mock::unruly(&graph, json!([{"admit": "admitted", "work": "never"}]));
    let executor = run(&graph, &work(1, ""));
    mock.wait_for("received", 1);
    executor.signal(Signal::Kill);
    executor.wait_for_line("the executor has died");
    mock.open("admitted");
    mock.wait_for("canceled", 1);
    executor.wait();
}

#[test]
fn the_goals_of_a_restarted_executor_are_left_alone() {
    let graph = Graph::new();
    let plans = json!([{"work": "never", "stop": "stopped"}, {"work": "never"}]);
    let mock = Mock::stock(&graph, plans);
    let first = run(&graph, &work(1, ""));
    mock.wait_for("started", 1);
    first.signal(Signal::Kill);
    mock.wait_for("cancel", 1);
    let _second = run(&graph, &work(2, ""));
    mock.wait_for("started", 2);
    mock.open("stopped");
    first.wait();
    assert_eq!(mock.active(), [2]);
}

#[test]
fn a_guardian_that_dies_is_started_again_and_knows_the_earlier_goals() {
    let graph = Graph::new();
    let mock = endless_goals(&graph);
    let executor = run(&graph, &work(1, ""));
    mock.wait_for("started", 1);
    let first = guardian_of(&executor);
    send_signal(Signal::Kill, first);
    executor.wait_for_line("the guardian ended");
    wait_until("another guardian", || {
        executor.guardian().is_some_and(|it| it != first)
    });
    executor.signal(Signal::Kill);
    mock.wait_for("canceled", 1);
    executor.wait();
}

#[test]
fn it_gives_up_at_the_cancel_timeout_and_names_what_may_still_run() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "cancel": "refuse"}]));
    let executor = graph.executor(&work(1, ""), patient(json!({"cancel_timeout": 0.5})));
    mock.wait_for("started", 1);
    executor.signal(Signal::Kill);
    executor.wait();
    assert!(executor.output().contains("on /work may still run"));
}

#[test]
fn an_orderly_exit_dismisses_it_without_a_word() {
    let graph = Graph::new();
    let mock = endless_goals(&graph);
    let executor = run(&graph, &work(1, ""));
    mock.wait_for("started", 1);
    guardian_of(&executor);
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 130);
    assert!(!executor.output().contains("guardian"));
}

#[test]
fn it_can_be_turned_off() {
    let graph = Graph::new();
    let mock = endless_goals(&graph);
    let executor = graph.executor(&work(1, ""), patient(json!({"guardian": false})));
    mock.wait_for("started", 1);
    executor.signal(Signal::Kill);
    executor.wait();
    assert_eq!(mock.active(), [1]);
}

/// Four leaves send and halt goals that only a cancel ends, so one that got away stays active.
#[test]
fn kills_at_random_moments_leave_no_goal_running() {
    let kills = std::env::var("BT_SOAK_KILLS").map_or(8, |it| it.parse().expect("a number"));
    let graph = Graph::with_lease(std::time::Duration::from_secs(5));
    let mock = Mock::new(&graph).offering("work", true);
    mock.write_to(&graph.folder().join("journal"));
    mock.draw_from(
        json!([{"work": "never", "admit": [0, 0.01], "stop": [0, 0.01]}]),
        15,
    );
    let tree = journal::lanes(&[3, 7, 11, 23]);
    // A goal that was noted and never sent keeps its guardian for the whole timeout.
    let mut dying = std::collections::VecDeque::new();
    for kill in 0..kills {
        let enough = mock.count("received") + 1 + kill * 7 % 20;
        let executor = graph.executor(&tree, patient(json!({"cancel_timeout": 5})));
        wait_until("some goals", || mock.count("received") >= enough);
        executor.signal(Signal::Kill);
        mock.wait_until_idle();
        dying.push_back(executor);
        if dying.len() > 8 {
            dying.pop_front().unwrap().wait();
        }
    }
    dying.iter().for_each(|executor| _ = executor.wait());
    println!("{kills} kills, {} goals", mock.count("started"));
    assert_eq!(mock.count("started"), mock.count("canceled"));
}
