//! The 12 trees that Jazzy and Kilted both ship, and the requests that the servers get from it.

use serde_json::json;

use super::{assert_succeeds, cancel, move_robot};
use crate::stack::*;
use crate::support::Goal;

const GOAL: Place = (2.0, 0.0);
const CHECK_PATH: &str = "is_path_valid";
const THROUGH_POSES: &str = "navigate_through_poses_w_replanning_and_recovery";

/// Lets `on_the_way` act while the robot follows its first path, and then lets the robot arrive.
fn drive_with(tree: &str, on_the_way: impl FnOnce(&Stack, &Goal)) {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    let goal = stack.go_with(&stack.tree(tree), GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    on_the_way(&stack, &goal);
    stack.hold(&[]);
    assert_succeeds(&goal);
    stack.expect_no_more();
    stack.assert_stands_at(GOAL);
}

#[track_caller]
fn replans_after(stack: &Stack, seconds: f64) {
    stack.skip_time(seconds);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
}

fn replans_for_an_invalid_path_alone(stack: &Stack) {
    stack.skip_time(1.1);
    stack.expect(&[CHECK_PATH]);
    stack.set(json!({"path_is_valid": false}));
    stack.skip_time(1.1);
    stack.expect(&[CHECK_PATH, &plan(GOAL), &follow(GOAL)]);
}

/// The controller fails twice, so the trees with recoveries clear one costmap and then both.
fn recovers_by_clearing(stack: &Stack, before_planning: &[&str]) {
    stack.set(json!({"aborts": {CONTROLLER: [NO_PROGRESS, NO_PROGRESS]}}));
    stack.expect(&[CLEAR_LOCAL, &follow(GOAL), CLEAR_LOCAL, CLEAR_GLOBAL]);
    stack.expect(before_planning);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
}

#[test]
fn navigate_to_pose_w_replanning_and_recovery() {
    drive_with(DEFAULT_TREE, |stack, _| {
        replans_after(stack, 1.1);
        recovers_by_clearing(stack, &[]);
    });
}

#[test]
fn navigate_w_replanning_time() {
    drive_with("navigate_w_replanning_time", |stack, _| {
        replans_after(stack, 1.1);
        replans_after(stack, 1.1);
    });
}

#[test]
fn navigate_w_replanning_distance() {
    drive_with("navigate_w_replanning_distance", |stack, goal| {
        stack.skip_time(5.0);
        move_robot(stack, goal, (0.75, 0.0));
        stack.expect_no_more();
        move_robot(stack, goal, (1.25, 0.0));
        stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    });
}

#[test]
fn navigate_w_replanning_speed() {
    drive_with("navigate_w_replanning_speed", |stack, _| {
        replans_after(stack, 1.1);
        // The robot stands still, which gives the lowest rate.
        stack.skip_time(5.0);
        stack.skip_time(0.0);
        stack.expect_no_more();
        replans_after(stack, 5.1);
    });
}

#[test]
fn navigate_w_replanning_only_if_goal_is_updated() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let tree = stack.tree("navigate_w_replanning_only_if_goal_is_updated");
    stack.hold(&[CONTROLLER]);
    stack.go_with(&tree, GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    stack.skip_time(60.0);
    let elsewhere = (0.0, 1.0);
    let goal = stack.go_with(&tree, elsewhere);
    stack.expect(&[&plan(elsewhere), &follow(elsewhere)]);
    stack.hold(&[]);
    assert_succeeds(&goal);
    stack.expect_no_more();
    stack.assert_stands_at(elsewhere);
}

#[test]
fn navigate_w_replanning_only_if_path_becomes_invalid() {
    let tree = "navigate_w_replanning_only_if_path_becomes_invalid";
    drive_with(tree, |stack, _| replans_for_an_invalid_path_alone(stack));
}

#[test]
fn navigate_w_recovery_and_replanning_only_if_path_becomes_invalid() {
    let tree = "navigate_w_recovery_and_replanning_only_if_path_becomes_invalid";
    drive_with(tree, |stack, _| {
        replans_for_an_invalid_path_alone(stack);
        recovers_by_clearing(stack, &[CHECK_PATH]);
    });
}

#[test]
fn nav_to_pose_with_consistent_replanning_and_if_path_becomes_invalid() {
    let tree = "nav_to_pose_with_consistent_replanning_and_if_path_becomes_invalid";
    drive_with(tree, |stack, _| {
        stack.skip_time(0.6);
        stack.expect(&[CHECK_PATH]);
        replans_after(stack, 10.1);
        replans_for_an_invalid_path_alone(stack);
        recovers_by_clearing(stack, &[CHECK_PATH]);
    });
}

#[test]
fn navigate_to_pose_w_replanning_goal_patience_and_recovery() {
    let tree = "navigate_to_pose_w_replanning_goal_patience_and_recovery";
    drive_with(tree, |stack, _| {
        replans_after(stack, 1.1);
        stack.set(json!({"detour": [[1.0, 3.0]]}));
        stack.skip_time(1.1);
        stack.expect(&[&plan(GOAL), STOP, WAIT, &follow(GOAL)]);
    });
}

#[test]
fn follow_point() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    let goal = stack.go_with(&stack.tree("follow_point"), (3.0, 0.0));
    stack.expect(&[&plan((3.0, 0.0)), &follow((2.0, 0.0))]);

    let updates = (stack.probe).topic("/goal_update", "geometry_msgs/msg/PoseStamped");
    updates.wait_for_subscriber();
    let mut moved = pose((0.0, 4.0));
    moved["header"]["stamp"] = json!({"sec": 1001});
    // The topic is best effort, and the clock's jump can overtake its message.
    for _ in 0..5 {
        updates.publish(moved.clone());
        stack.skip_time(1.1);
        if stack.peek_request() != plan((3.0, 0.0)) {
            break;
        }
        stack.expect(&[&plan((3.0, 0.0)), &follow((2.0, 0.0))]);
    }
    stack.expect(&[&plan((0.0, 4.0)), &follow((0.0, 3.0))]);
    // The tree never ends: at the end of its path it follows the path again.
    stack.hold(&[]);
    stack.expect(&[&follow((0.0, 3.0))]);
    cancel(&goal);
    assert_eq!(stack.report()["busy"], json!([]));
}

#[test]
fn navigate_through_poses_w_replanning_and_recovery() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    let end = (2.0, 2.0);
    let goal = stack.go_through(&[(1.0, 0.0), (2.0, 0.0), end]);
    let all = "compute_path_through_poses (1, 0) (2, 0) (2, 2) GridBased";
    stack.expect(&[all, &follow(end)]);
    move_robot(&stack, &goal, (1.0, 0.0));
    stack.skip_time(3.1);
    stack.expect(&[&all.replace(" (1, 0)", ""), &follow(end)]);
    let left = |count| move |it: &serde_json::Value| it["number_of_poses_remaining"] == count;
    goal.wait_for_feedback("three poses remaining", left(3));
    goal.wait_for_feedback("two poses remaining", left(2));
    stack.hold(&[]);
    assert_succeeds(&goal);
    stack.expect_no_more();
    stack.assert_stands_at(end);
}

#[test]
fn odometry_calibration() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let goal = stack.go_with(&stack.tree("odometry_calibration"), GOAL);
    stack.expect(&["drive_on_heading 2.00 at 0.20", SPIN].repeat(12));
    assert_succeeds(&goal);
    stack.expect_no_more();
    let counts_none = |feedback: &serde_json::Value| feedback["number_of_recoveries"] == 0;
    assert!(goal.feedback().iter().all(counts_none));
}

#[test]
fn after_a_cancel_anywhere_in_any_tree_the_next_goal_runs_as_on_a_new_navigator() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"speed": 5000.0}));
    let mut trees = stack.tree_names();
    // The stack has no route server.
    trees.retain(|name| !name.contains("_rout"));
    assert_eq!(trees.len(), 12);
    for tree in trees {
        let send = |place| match &*tree {
            THROUGH_POSES => stack.go_through(&[place]),
            _ => stack.go_with(&stack.tree(&tree), place),
        };
        // Failures show the retry counts and the place in the round of recoveries.
        let next_goal = || {
            let aborts = json!({CONTROLLER: [NO_PROGRESS, NO_PROGRESS], "spin": [701]});
            stack.set(json!({"held": [], "aborts": aborts, "position": [0.0, 0.0]}));
            let status = send((0.0, 2.0)).outcome().status;
            (stack.take_requests(), status)
        };
        let expected = next_goal();
        let mut cancel_points = match &*tree {
            "odometry_calibration" => vec!["drive_on_heading", "spin"],
            THROUGH_POSES => vec!["compute_path_through_poses", CONTROLLER],
            _ => vec![PLANNER, CONTROLLER],
        };
        if tree.contains("recovery") || tree.contains("consistent") {
            cancel_points.extend(["spin", "wait", "backup"]);
        }
        for server in cancel_points {
            let failures = vec![NO_PROGRESS; if server == CONTROLLER { 0 } else { 8 }];
            stack.set(json!({"held": [server], "aborts": {CONTROLLER: failures}}));
            let goal = send(GOAL);
            stack.wait_until_busy(server);
            cancel(&goal);
            stack.take_requests();
            assert_eq!(next_goal(), expected, "{tree}, cancelled in {server}");
        }
    }
}
