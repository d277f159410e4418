//! Driving, replanning and recovering with Nav2's default tree.

use serde_json::json;

use super::{assert_aborts, assert_succeeds, cancel};
use crate::stack::*;
use crate::support::{Signal, wait_until};

const GOAL: Place = (2.0, 1.0);

#[test]
fn the_robot_reaches_the_goal() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let goal = stack.go_to(GOAL);
    assert_succeeds(&goal);
    assert_eq!(
        goal.outcome().result,
        json!({"error_code": 0, "error_msg": ""})
    );
    assert_eq!(stack.take_requests(), [plan(GOAL), follow(GOAL)]);
    stack.assert_stands_at(GOAL);
}

#[test]
fn it_replans_once_a_second_while_driving_and_cancels_nothing() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"speed": 0.0}));
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    for _ in 0..3 {
        stack.skip_time(0.7);
        stack.skip_time(0.0);
        stack.expect_no_more();
        stack.skip_time(0.3);
        stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    }
    // From here on the clock runs, and the robot needs more than two seconds.
    stack.set(json!({"speed": 0.8, "time_scale": 1.0}));
    assert_succeeds(&goal);
    let requests = stack.take_requests();
    assert!(requests.contains(&follow(GOAL)), "{requests:?}");
    assert!(!requests.iter().any(|it| it == STOP), "{requests:?}");
    stack.assert_stands_at(GOAL);
}

#[test]
fn it_recovers_by_clear_spin_wait_and_back_up_and_gives_up_after_six_retries() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"aborts": {CONTROLLER: vec![NO_PROGRESS; 20]}}));
    let goal = stack.go_to(GOAL);
    let attempt = [&*plan(GOAL), &follow(GOAL), CLEAR_LOCAL, &follow(GOAL)];
    let round: [&[&str]; 4] = [&[CLEAR_LOCAL, CLEAR_GLOBAL], &[SPIN], &[WAIT], &[BACK_UP]];
    for recovery in round.iter().cycle().take(6) {
        stack.expect(&attempt);
        stack.expect(recovery);
    }
    stack.expect(&attempt);
    assert_eq!(assert_aborts(&goal, "FAILURE")["error_code"], NO_PROGRESS);
    stack.expect_no_more();
    // Seven within the attempts, and eight between them.
    goal.wait_for_feedback("15 recoveries", |it| it["number_of_recoveries"] == 15);
}

#[test]
fn it_gives_up_at_once_on_an_error_that_no_recovery_helps() {
    const GOAL_OUTSIDE_MAP: u16 = 204;
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"aborts": {PLANNER: [NO_PATH, GOAL_OUTSIDE_MAP]}}));
    let result = assert_aborts(&stack.go_to(GOAL), "FAILURE");
    assert_eq!(result["error_code"], GOAL_OUTSIDE_MAP);
    assert_eq!(
        stack.take_requests(),
        [&plan(GOAL), CLEAR_GLOBAL, &plan(GOAL)]
    );
}

#[test]
fn a_cancel_stops_the_robot_and_is_reported_only_then() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"speed": 0.1, "slow_to_stop": [CONTROLLER]}));
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    assert!(goal.cancel());
    stack.expect(&[STOP]);
    stack.skip_time(0.0);
    assert!(!goal.has_ended());
    stack.set(json!({"slow_to_stop": []}));
    assert_eq!(goal.outcome().status, crate::support::GoalStatus::Canceled);
    assert_eq!(stack.report()["busy"], json!([]));
}

#[test]
fn a_cancel_works_while_the_simulation_is_paused() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"time_scale": 0.0}));
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    let heartbeats = || stack.report()["heartbeats"].as_u64().unwrap();
    let before = heartbeats();
    wait_until("more heartbeats", || heartbeats() >= before + 3);
    cancel(&goal);
    assert_eq!(stack.take_requests(), [STOP]);
}

#[test]
fn deactivating_stops_the_robot_before_it_answers() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"speed": 0.1}));
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    assert!(stack.transition("deactivate"));
    assert_eq!(stack.report()["busy"], json!([]));
    assert_eq!(stack.take_requests(), [STOP]);
    assert_aborts(&goal, "no longer active");
}

#[test]
fn ctrl_c_and_sigterm_stop_the_robot_and_break_the_bond() {
    for signal in [Signal::Int, Signal::Term] {
        let Some(stack) = Stack::new() else { return };
        let navigator = stack.navigator(json!({}));
        stack.set(json!({"speed": 0.1}));
        let goal = stack.go_to(GOAL);
        stack.expect(&[&plan(GOAL), &follow(GOAL)]);
        navigator.signal(signal);
        assert_eq!(navigator.wait(), 130);
        assert_eq!(stack.report()["busy"], json!([]));
        assert_eq!(stack.take_requests(), [STOP]);
        assert_aborts(&goal, "no longer active");
        wait_until("the bond's end", || stack.bonds().len() == 2);
        assert_eq!(stack.bonds(), ["formed", "broken"]);
    }
}

#[test]
fn a_controller_that_freezes_past_the_timeout_does_not_drive_on() {
    let Some(stack) = Stack::in_real_time(&[]) else {
        return;
    };
    let navigator = stack.navigator(json!({}));
    stack.set(json!({"held": [CONTROLLER]}));
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    stack.set(json!({"unanswered": [CONTROLLER]}));
    navigator.wait_for_line("FollowPath (");
    stack.set(json!({"unanswered": []}));
    assert_aborts(&goal, "FAILURE");
    wait_until("the robot to stop", || stack.report()["busy"] == json!([]));
    assert!(stack.take_requests().ends_with(&[STOP.into()]));
}

#[test]
fn someone_elses_cancel_of_the_controller_is_no_success() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    let service = "/follow_path/_action/cancel_goal";
    (stack.probe).call(service, "action_msgs/srv/CancelGoal", json!({}));
    assert_aborts(&goal, "FAILURE");
}

#[test]
fn with_acknowledgements_up_to_200_ms_late_100_navigations_of_100_succeed() {
    let Some(stack) = Stack::in_real_time(&[]) else {
        return;
    };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"ack_delay": 0.2}));
    for place in [(0.5, 0.0), (0.5, 0.5)].repeat(50) {
        assert_succeeds(&stack.go_to(place));
        assert_eq!(stack.report()["position"], json!([place.0, place.1]));
    }
    let is_recovery = |it: &String| ![PLANNER, CONTROLLER].iter().any(|name| it.contains(name));
    assert!(!stack.take_requests().iter().any(is_recovery));
}
