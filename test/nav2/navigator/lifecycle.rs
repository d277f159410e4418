//! The lifecycle services and the bond.

use serde_json::{Value, json};

use super::{assert_aborts, assert_succeeds};
use crate::stack::*;
use crate::support::{Process, Signal, wait_for, wait_until};

const GOAL: Place = (0.5, 0.0);

#[test]
fn goals_are_taken_only_while_active() {
    let Some(stack) = Stack::new() else { return };
    let navigator = stack.start_navigator(json!({}));
    assert_eq!(stack.state(), "unconfigured");
    assert!(!stack.transition("activate"));
    assert!(stack.transition("configure"));
    assert_eq!(stack.state(), "inactive");
    assert!(!stack.go_to(GOAL).accepted);
    assert!(stack.transition("activate"));
    assert_eq!(stack.state(), "active");
    assert!(!stack.transition("cleanup"));
    stack.wait_until_heard();
    assert_succeeds(&stack.go_to(GOAL));
    assert!(stack.transition("deactivate"));
    assert!(!stack.go_to(GOAL).accepted);
    assert!(stack.transition("cleanup"));
    assert!(stack.transition("unconfigured_shutdown"));
    assert_eq!(stack.state(), "finalized");
    navigator.signal(Signal::Int);
    assert_eq!(navigator.wait(), 0);
}

#[test]
fn autostart_node_needs_no_manager_and_transitions_are_published() {
    let Some(stack) = Stack::new() else { return };
    let parameters = json!({"autostart_node": true, "bond_heartbeat_period": 0});
    let _navigator = stack.start_navigator(parameters);
    wait_until("the active state", || stack.state() == "active");
    let publishers = stack.probe.endpoints(NAVIGATOR)["publishers"].to_string();
    assert!(!publishers.contains("/bond"), "{publishers}");

    let event = "lifecycle_msgs/msg/TransitionEvent";
    let events = (stack.probe).subscribe("/bt_navigator/transition_event", event);
    let change = |label: &str| {
        let (service, request) = (
            "/bt_navigator/change_state",
            json!({"transition": {"label": label}}),
        );
        let answer = (stack.probe).call(service, "lifecycle_msgs/srv/ChangeState", request);
        assert_eq!(answer["success"], true);
    };
    wait_until("the events to be connected", || {
        change("deactivate");
        change("activate");
        !events.messages().is_empty()
    });
    change("shutdown");
    let last = events.wait_for("the end", |it| it["goal_state"]["label"] == "finalized");
    assert_eq!(last["start_state"]["label"], "shuttingdown");
    let first = events.wait_for("the request", |it| it["transition"]["label"] == "shutdown");
    assert_eq!(first["start_state"], json!({"id": 3, "label": "active"}));
}

#[test]
fn the_bond_is_formed_by_each_activation_and_broken_by_either_side() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.start_navigator(json!({}));
    let bond = stack.probe.subscribe("/bond", "bond/msg/Status");
    stack.bring_up();
    let is_navigators = |status: &Value| status["header"]["frame_id"] == "";
    let beat = bond.wait_for("a heartbeat", is_navigators);
    assert_eq!(beat["id"], "bt_navigator");
    assert_eq!(beat["heartbeat_timeout"], 4.0);
    assert!((beat["heartbeat_period"].as_f64().unwrap() - 0.1).abs() < 1e-6);
    assert!(stack.transition("deactivate") && stack.transition("activate"));
    bond.wait_for("another instance", |status| {
        is_navigators(status) && status["instance_id"] != beat["instance_id"]
    });
    let heartbeats = || stack.report()["heartbeats"].as_u64().unwrap();
    let before = heartbeats();
    wait_until("both sides to beat", || heartbeats() >= before + 5);
    stack.break_bond();
    wait_until("the answer", || stack.bonds().len() == 4);
    assert_eq!(stack.bonds(), ["formed", "broken", "formed", "broken"]);
}

#[test]
fn the_heartbeat_comes_from_a_thread_that_does_not_tick() {
    let Some(stack) = Stack::new() else { return };
    let navigator = stack.navigator(json!({"bt_loop_duration": 1_000_000}));
    let tasks = std::fs::read_dir(format!("/proc/{}/task", navigator.pid())).unwrap();
    let mut names =
        tasks.filter_map(|it| std::fs::read_to_string(it.ok()?.path().join("comm")).ok());
    assert!(names.any(|name| name.trim() == "bond"));
    stack.hold(&[CONTROLLER]);
    stack.go_to(GOAL);
    stack.wait_until_busy(CONTROLLER);
    let heartbeats = || stack.report()["heartbeats"].as_u64().unwrap();
    let before = heartbeats();
    wait_until("heartbeats with no tick", || heartbeats() >= before + 5);
}

#[test]
fn shutting_down_with_a_live_goal_stops_the_robot() {
    let Some(stack) = Stack::new() else { return };
    let navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    assert!(stack.transition("active_shutdown"));
    assert_eq!(stack.take_requests(), [STOP]);
    assert_eq!(stack.state(), "finalized");
    navigator.wait_for_line("was aborted: the navigator is no longer active");
    assert_aborts(&goal, "no longer active");
}

#[test]
fn ctrl_c_exits_even_if_the_whole_stack_is_frozen() {
    let Some(stack) = Stack::new() else { return };
    let navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    stack.signal(Signal::Stop);
    navigator.signal(Signal::Int);
    assert_eq!(navigator.wait(), 130);
    navigator.wait_for_line("may still be active");
}

#[test]
fn a_navigator_that_is_a_cpp_plugin_is_refused() {
    let Some(stack) = Stack::new() else { return };
    let parameters = json!({"navigators": ["coverage"], "coverage": {"plugin": "a::Coverage"}});
    let navigator = stack.start_navigator(parameters);
    assert_eq!(navigator.wait(), 2);
    let refusal = navigator.wait_for_line("coverage.plugin must be");
    assert!(refusal.contains("no C++ plugin"), "{refusal}");
}

#[test]
fn a_hundred_cycles_leak_no_memory_threads_files_or_endpoints() {
    let Some(stack) = Stack::new() else { return };
    let mut command = stack.navigator_command(json!({}));
    // Otherwise a background thread that starts late takes megabytes for an arena of its own.
    let navigator = Process::spawn("bt_navigator", command.env("MALLOC_ARENA_MAX", "1"));
    stack.hold(&[CONTROLLER]);
    let topic = (stack.probe).topic("/goal_pose", "geometry_msgs/msg/PoseStamped");
    let cycles = |count| {
        for cycle in 0..count {
            assert!(stack.transition("configure") && stack.transition("activate"));
            // Every fifth is brought down with a live goal.
            if cycle % 5 == 0 {
                stack.wait_until_heard();
                wait_until("the robot to drive", || {
                    topic.publish(pose(GOAL));
                    stack.report()["busy"].to_string().contains(CONTROLLER)
                });
            }
            assert!(stack.transition("deactivate") && stack.transition("cleanup"));
        }
        assert_eq!(stack.report()["busy"], json!([]));
    };
    cycles(20);
    let endpoints = wait_for("the endpoints to go", || {
        Some(stack.probe.endpoints(NAVIGATOR))
            .filter(|it| it["clients"] == json!([]) && it["subscriptions"] == json!(["/clock"]))
    });
    let before = navigator.usage();
    cycles(100);
    wait_until("the same endpoints", || {
        let now = stack.probe.endpoints(NAVIGATOR);
        let kinds = ["publishers", "subscriptions", "services", "clients"];
        let is_known = |kind: &str, name| endpoints[kind].as_array().unwrap().contains(name);
        let no_more = |kind: &str| {
            now[kind]
                .as_array()
                .unwrap()
                .iter()
                .all(|it| is_known(kind, it))
        };
        kinds.into_iter().all(no_more)
    });
    // The pool of background threads shrinks by itself.
    wait_until("no more threads", || {
        navigator.usage().threads <= before.threads
    });
    let after = navigator.usage();
    println!("{before:?} before, {after:?} after");
    assert!(after.open_files <= before.open_files);
    assert!(after.private_kb < before.private_kb + 4096);
}
