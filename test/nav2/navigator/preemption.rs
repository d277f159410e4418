//! A goal that comes while another is being worked on, or just after it.

use serde_json::json;

use super::{assert_aborts, assert_succeeds, cancel};
use crate::stack::*;
use crate::support::{Goal, Process};

const OLD: Place = (2.0, 0.0);
const NEW: Place = (0.0, 1.0);

/// The robot is on its way to `OLD`, and makes no progress.
fn set_off(stack: &Stack) -> (Process, Goal<'_>) {
    let navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    let goal = stack.go_to(OLD);
    stack.expect(&[&plan(OLD), &follow(OLD)]);
    (navigator, goal)
}

#[test]
fn a_newer_goal_takes_over_at_the_next_replan_and_the_robot_never_stops() {
    let Some(stack) = Stack::new() else { return };
    let (_navigator, old) = set_off(&stack);
    // The default tree by its name is the same tree.
    let tree = "package://nav2_bt_navigator/behavior_trees/";
    let new = stack.go_with(&format!("{tree}{DEFAULT_TREE}.xml"), NEW);
    assert_eq!(assert_aborts(&old, "preempted")["error_code"], 0);
    let first = new.wait_for_feedback("feedback", |_| true);
    assert_eq!(first["distance_remaining"], 0.0, "that of the old path");
    stack.skip_time(1.1);
    stack.expect(&[&plan(NEW), &follow(NEW)]);
    new.wait_for_feedback("the new distance", |it| it["distance_remaining"] == 1.0);
    stack.hold(&[]);
    assert_succeeds(&new);
    stack.expect_no_more();
    stack.assert_stands_at(NEW);
}

#[test]
fn the_end_of_the_old_path_is_no_success_for_the_newer_goal() {
    let Some(stack) = Stack::new() else { return };
    let (_navigator, old) = set_off(&stack);
    let new = stack.go_to(NEW);
    assert_aborts(&old, "preempted");
    stack.hold(&[]);
    assert_succeeds(&new);
    stack.assert_stands_at(NEW);
    assert_eq!(stack.take_requests(), [plan(NEW), follow(NEW)]);
}

#[test]
fn a_plan_that_was_asked_for_before_the_newer_goal_came_does_not_count_for_it() {
    let Some(stack) = Stack::new() else { return };
    let (_navigator, old) = set_off(&stack);
    stack.hold(&[CONTROLLER, PLANNER]);
    stack.skip_time(1.1);
    stack.expect(&[&plan(OLD)]);
    let new = stack.go_to(NEW);
    assert_aborts(&old, "preempted");
    stack.hold(&[CONTROLLER]);
    stack.expect(&[&follow(OLD)]);
    stack.hold(&[]);
    assert_succeeds(&new);
    stack.assert_stands_at(NEW);
}

#[test]
fn a_goal_that_lands_around_the_final_tick_succeeds_only_at_its_own_place() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    for round in 0..20 {
        stack.set(json!({"position": [0.0, 0.0]}));
        // The drive lasts from one to five steps, so the newer goal falls on both sides of its end.
        let near = (0.5 * f64::from(1 + round % 5), 0.0);
        stack.take_requests();
        stack.go_to(near);
        stack.expect(&[&plan(near), &follow(near)]);
        assert_succeeds(&stack.go_to(NEW));
        stack.assert_stands_at(NEW);
    }
}

#[test]
fn the_same_goal_again_needs_no_new_path() {
    let Some(stack) = Stack::new() else { return };
    let (_navigator, old) = set_off(&stack);
    let again = stack.go_to(OLD);
    assert_aborts(&old, "preempted");
    stack.hold(&[]);
    assert_succeeds(&again);
    stack.expect_no_more();
}

#[test]
fn a_newer_goal_interrupts_a_recovery_within_two_ticks() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"held": ["wait"], "aborts": {CONTROLLER: vec![NO_PROGRESS; 6]}}));
    stack.go_to(OLD);
    stack.wait_until_busy("wait");
    stack.take_requests();
    // With the clock stopped, the goal's arrival brings the only tick.
    stack.set(json!({"time_scale": 0.0, "held": [CONTROLLER]}));
    let new = stack.go_to(NEW);
    stack.wait_until_busy(CONTROLLER);
    let mut requests = stack.take_requests();
    requests.sort();
    assert_eq!(requests, ["cancel wait", &plan(NEW), &follow(NEW)]);
    stack.set(json!({"time_scale": 0.05, "held": []}));
    assert_succeeds(&new);
}

#[test]
fn a_goal_that_cannot_take_over_leaves_the_running_one_alone() {
    let Some(stack) = Stack::new() else { return };
    let (_navigator, old) = set_off(&stack);
    let other_tree = stack.tree("navigate_w_replanning_time");
    assert_aborts(&stack.go_with(&other_tree, NEW), "cancel its goal first");
    assert_aborts(&stack.go_through(&[NEW]), "navigate_to_pose is busy");
    let nowhere = json!({"pose": {"header": {"frame_id": "nowhere"}}});
    assert_aborts(&stack.send(nowhere), "nowhere");
    stack.hold(&[]);
    assert_succeeds(&old);
    stack.expect_no_more();
    stack.assert_stands_at(OLD);
}

#[test]
fn a_goal_after_a_cancel_waits_for_the_robot_to_stop() {
    let Some(stack) = Stack::new() else { return };
    let (_navigator, old) = set_off(&stack);
    stack.set(json!({"slow_to_stop": [CONTROLLER]}));
    assert!(old.cancel());
    stack.expect(&[STOP]);
    cancel(&stack.go_to((5.0, 5.0)));
    let displaced = stack.go_to((6.0, 6.0));
    let new = stack.go_to(NEW);
    assert_aborts(&displaced, "preempted");
    stack.expect_no_more();
    stack.set(json!({"slow_to_stop": [], "held": []}));
    assert_succeeds(&new);
    assert_eq!(stack.take_requests(), [plan(NEW), follow(NEW)]);
}

#[test]
fn a_newer_goal_does_not_report_the_error_code_of_the_one_it_preempted() {
    const GOAL_OCCUPIED: u16 = 206;
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let tree = "<Sequence><Script code='follow_path_error_code := 105'/><Wait/>\
        <Script code='compute_path_error_code := 206'/><AlwaysFailure/></Sequence>";
    let tree = stack.own_tree(tree);
    stack.hold(&["wait"]);
    let old = stack.go_with(&tree, OLD);
    stack.wait_until_busy("wait");
    let new = stack.go_with(&tree, NEW);
    assert_aborts(&old, "preempted");
    stack.hold(&[]);
    assert_eq!(assert_aborts(&new, "FAILURE")["error_code"], GOAL_OCCUPIED);
}
