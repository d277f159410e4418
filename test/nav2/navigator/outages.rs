//! Servers that stop answering, and goals that they overlook.

use serde_json::json;

use super::{assert_aborts, assert_succeeds};
use crate::stack::*;
use crate::support::{Signal, wait_until};

const GOAL: Place = (2.0, 1.0);

#[test]
fn the_result_does_not_wait_for_a_silent_server_whose_goals_are_cancelled_if_it_returns() {
    let Some(stack) = Stack::in_real_time(&[]) else {
        return;
    };
    let _navigator = stack.navigator(json!({"cancel_timeout": 3600}));
    stack.hold(&[CONTROLLER]);
    let goal = stack.go_to(GOAL);
    stack.wait_until_busy(CONTROLLER);
    stack.signal(Signal::Stop);
    assert_aborts(&goal, "may still be active");
    stack.signal(Signal::Cont);
    wait_until("the robot to stop", || stack.report()["busy"] == json!([]));
}

#[test]
fn users_can_choose_less_patience_than_the_default() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({"goal_ack_timeout": 0.25}));
    stack.set(json!({"unanswered": [PLANNER]}));
    assert_aborts(&stack.go_to(GOAL), "did not answer within 250ms");
}

#[test]
fn a_plan_that_the_planner_overlooks_is_asked_for_again() {
    let Some(stack) = Stack::new() else { return };
    let navigator = stack.navigator(json!({}));
    stack.set(json!({"overlooks": [PLANNER]}));
    let planning = r#"<ComputePathToPose goal="{goal}" path="{path}" planner_id="GridBased"/>"#;
    let tree = stack.own_tree(&format!(r#"<Repeat num_cycles="3">{planning}</Repeat>"#));
    let mut plans = 0;
    wait_until("a goal to come soon enough to be overlooked", || {
        assert_succeeds(&stack.go_with(&tree, GOAL));
        plans = stack.take_requests().len();
        plans != 3
    });
    assert_eq!(plans, 4);
    navigator.wait_for_line("/compute_path_to_pose accepted goal");
}

#[test]
fn a_new_path_that_the_controller_overlooks_is_sent_again() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"speed": 0.0}));
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    stack.set(json!({"overlooks": [CONTROLLER]}));
    stack.skip_time(1.0);
    stack.expect(&[&plan(GOAL), &follow(GOAL), &follow(GOAL)]);
    stack.set(json!({"speed": 500.0}));
    assert_succeeds(&goal);
}
