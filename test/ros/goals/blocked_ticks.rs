//! What goes on while a tick blocks, and what never runs beside one.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;
use std::time::Duration;

use bt_executor::ros::{MessageType, ServiceType};
use bt_executor::{Cx, In, Status, ports};
use rclrs::QoSProfile;
use serde_json::json;

use super::*;
use crate::support::{GoalStatus, Signal, has_packages};

/// A leaf that holds its tick until a file exists.
pub struct Gate(PathBuf);

impl Gate {
    pub fn new(graph: &Graph) -> Self {
        Self(graph.folder().join("gate"))
    }

    pub fn leaf(&self) -> String {
        format!(r#"<Gate file="{}"/>"#, self.0.display())
    }

    pub fn open(&self) {
        std::fs::write(&self.0, "").unwrap();
    }
}

ports! { struct GatePorts { file: In<String> } }

pub fn be_gated_executor() {
    be_custom_executor(|nodes, _| {
        nodes.action("Gate", |ports: &GatePorts, cx| {
            println!("at the gate");
            let file = PathBuf::from(cx.get(ports.file)?);
            while !file.exists() {
                std::thread::sleep(Duration::from_millis(10));
            }
            Ok(Status::Success)
        });
    });
}

#[test]
fn cancels_are_repeated_and_diagnostics_go_on_while_a_tick_blocks() {
    be_gated_executor();
    let graph = Graph::new();
    let plans = json!([{"work": "never", "cancel": "ignore"}]);
    let (mock, probe, gate) = (
        Mock::unruly(&graph, plans),
        graph.probe(),
        Gate::new(&graph),
    );
    let health = Health::of(&probe);
    let executor = run_custom(
        &graph,
        &sequence(&[&until("stop", &work(1, "")), &gate.leaf()]),
    );
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    executor.wait_for_line("at the gate");
    mock.wait_for_nth(mock.count("cancel") as usize + 2, "cancel", 1);
    health.wait_for("the blocked tick", |it| {
        it["message"]
            .as_str()
            .unwrap()
            .starts_with("a tick has been running for")
    });
}

/// Has a goal run, blocks a tick beside it, and sees `halt` cancel the goal while that lasts.
fn halt_during_a_blocked_tick(graph: &Graph, halt: impl FnOnce(&Process)) -> Process {
    let (mock, probe) = (
        Mock::stock(graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let gate = Gate::new(graph);
    let blocker = sequence(&[&until("stop", IDLE), &gate.leaf(), IDLE]);
    let executor = run_custom(
        graph,
        &format!("<Parallel>{}{blocker}</Parallel>", work(1, "")),
    );
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    executor.wait_for_line("at the gate");
    halt(&executor);
    mock.wait_for("canceled", 1);
    gate.open();
    let ending = executor.wait_for_line("ended with");
    assert!(!ending.contains("FAILURE"), "{ending}");
    executor
}

#[test]
fn a_signal_cancels_the_goals_while_a_tick_blocks() {
    be_gated_executor();
    let graph = Graph::new();
    let executor = halt_during_a_blocked_tick(&graph, |executor| executor.signal(Signal::Int));
    assert_eq!(executor.wait(), 130);
}

#[test]
fn the_tick_that_held_up_a_halt_sends_no_further_goal() {
    be_gated_executor();
    let graph = Graph::new();
    let (mock, probe, gate) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
        Gate::new(&graph),
    );
    let blocker = sequence(&[&until("stop", IDLE), &gate.leaf(), &work(2, "")]);
    let body = format!("<Parallel>{}{blocker}</Parallel>", work(1, ""));
    let executor = run_custom(&graph, &body);
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    executor.wait_for_line("at the gate");
    executor.signal(Signal::Int);
    mock.wait_for("canceled", 1);
    gate.open();
    assert_eq!(executor.wait(), 130);
    assert_eq!(mock.count("received"), 1);
}

#[test]
fn a_goal_that_is_cancelled_ahead_of_a_halt_neither_succeeds_nor_fails_its_leaf() {
    be_gated_executor();
    let graph = Graph::new();
    let (mock, probe, gate) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
        Gate::new(&graph),
    );
    let health = Health::of(&probe);
    let guard = gate.leaf().replace("/>", r#" _successIf="!stop"/>"#);
    let body = format!(
        "<ReactiveSequence>{guard}{}</ReactiveSequence>",
        work(1, "")
    );
    let executor = run_custom(
        &graph,
        &sequence(&[r#"<Script code="stop := false"/>"#, &body]),
    );
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    executor.wait_for_line("at the gate");
    let in_flight = |it: &Value| it["goals_in_flight"] == "1";
    health.wait_for("the goal", in_flight);
    executor.signal(Signal::Int);
    let mut was_in_flight = false;
    health.wait_for("the goal's end", |it| {
        was_in_flight |= in_flight(it);
        was_in_flight && !in_flight(it)
    });
    gate.open();
    assert_eq!(executor.wait(), 130);
    assert_eq!(mock.count("received"), 1);
}

#[test]
fn a_call_of_halt_cancels_the_goals_while_a_tick_blocks() {
    be_gated_executor();
    let graph = Graph::new();
    let client = graph.probe();
    std::thread::scope(|scope| {
        let mut call = None;
        let _executor = halt_during_a_blocked_tick(&graph, |_| {
            call = Some(scope.spawn(|| client.trigger("/bt_executor/halt")));
        });
        assert_eq!(call.unwrap().join().unwrap().unwrap(), "halted");
    });
}

#[test]
fn a_cancel_of_the_trees_goal_cancels_its_goals_while_a_tick_blocks() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    be_gated_executor();
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let gate = Gate::new(&graph);
    let blocker = sequence(&[&until("stop", IDLE), &gate.leaf(), IDLE]);
    let mut command = custom_command(
        &graph,
        &format!("<Parallel>{}{blocker}</Parallel>", work(1, "")),
    );
    let executor = Process::spawn("custom executor", command.args(["-p", "autostart:=false"]));
    let goal = probe.send_goal("/bt_execution", EXECUTE_TREE, json!({}));
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    executor.wait_for_line("at the gate");
    assert!(goal.cancel());
    mock.wait_for("canceled", 1);
    gate.open();
    assert_eq!(goal.outcome().status, GoalStatus::Canceled);
}

#[test]
fn every_callback_given_to_ros_runs_on_the_thread_that_ticks() {
    const KINDS: usize = 7;
    be_custom_executor(|nodes, ros| {
        let seen = Arc::new(Mutex::new(
            std::collections::HashMap::<&str, ThreadId>::new(),
        ));
        let note = |kind| {
            let seen = seen.clone();
            move || {
                _ = seen
                    .lock()
                    .unwrap()
                    .insert(kind, std::thread::current().id())
            }
        };
        let [deferred, polled, heard, served, answered, timed, ticked] = [
            "defer", "poll", "message", "request", "response", "timer", "tick",
        ]
        .map(note);
        let empty = MessageType::load("std_msgs/msg/Empty").unwrap();
        let trigger = ServiceType::load("std_srvs/srv/Trigger").unwrap();
        let qos = QoSProfile::topics_default();
        ros.defer(deferred);
        let serve = move |_, reply: bt_executor::ros::Reply| {
            served();
            reply.send(&trigger.response.record([])).unwrap();
        };
        let endpoints = (
            ros.subscription("ping", empty, qos, move |_| heard())
                .unwrap(),
            ros.service_server("echo", trigger, serve).unwrap(),
            (ros.node()
                .create_timer_repeating(Duration::from_millis(10), timed))
            .unwrap(),
        );
        let publisher = ros.publisher("ping", empty, qos).unwrap();
        let (client, mut calls) = (ros.service_client("echo", trigger).unwrap(), Vec::new());
        ros.poll_until(move || {
            let (_alive, answered) = (&endpoints, answered.clone());
            polled();
            publisher.publish(&empty.record([])).unwrap();
            calls.push(client.call(&trigger.request.record([]), move |_| answered()));
            false
        });
        nodes.action("AllOnOneThread", move |_: &(), _: &mut Cx| {
            ticked();
            let seen = seen.lock().unwrap();
            assert!(
                seen.values().all(|thread| *thread == seen["tick"]),
                "{seen:?}"
            );
            Ok(if seen.len() == KINDS {
                Status::Success
            } else {
                Status::Failure
            })
        });
    });
    let graph = Graph::new();
    let body = r#"<RetryUntilSuccessful num_attempts="-1">
        <Delay delay_msec="10"><AllOnOneThread/></Delay>
    </RetryUntilSuccessful>"#;
    assert_eq!(run_custom(&graph, body).wait(), 0);
}

#[test]
fn rclrs_workers_and_tasks_of_a_users_own_run_and_a_panic_there_cancels_the_goals() {
    be_custom_executor(|nodes, ros| {
        let (node, worker) = (ros.node().clone(), ros.node().create_worker(41));
        nodes.action("Explode", move |_: &(), _: &mut Cx| {
            let sum = worker.run(|number| *number + 1);
            drop(
                node.commands()
                    .run(async { panic!("on purpose: {:?}", sum.await) }),
            );
            Ok(Status::Success)
        });
    });
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let trap = sequence(&[&until("stop", IDLE), "<Explode/>", IDLE]);
    let executor = run_custom(
        &graph,
        &format!("<Parallel>{}{trap}</Parallel>", work(1, "")),
    );
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    assert_eq!((executor.wait(), mock.active()), (3, vec![]));
    executor.wait_for_line("on purpose: Ok(42)");
}

#[test]
fn a_panic_in_a_timer_made_on_the_node_itself_cancels_the_goals() {
    be_custom_executor(|nodes, ros| {
        let node = ros.node().clone();
        nodes.action("Explode", move |_: &(), _: &mut Cx| {
            let explode = || assert!(std::env::var_os(CUSTOM).is_none(), "on purpose");
            std::mem::forget(node.create_timer_oneshot(Duration::ZERO, explode));
            Ok(Status::Success)
        });
    });
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let trap = sequence(&[&until("stop", IDLE), "<Explode/>", IDLE]);
    let executor = run_custom(
        &graph,
        &format!("<Parallel>{}{trap}</Parallel>", work(1, "")),
    );
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    assert_eq!((executor.wait(), mock.active()), (3, vec![]));
}
