//! `bt_navigator` in a simulated Nav2 stack.

mod command_line;
mod default_tree;
mod distributions;
mod goals;
mod lifecycle;
mod outages;
mod preemption;
mod replay;
mod reports;
mod stock_trees;

use serde_json::Value;

use crate::support::{Goal, GoalStatus};

#[track_caller]
fn assert_succeeds(goal: &Goal) {
    let outcome = goal.outcome();
    assert_eq!(outcome.status, GoalStatus::Succeeded, "{}", outcome.result);
}

/// Returns the result.
#[track_caller]
fn assert_aborts(goal: &Goal, reason: &str) -> Value {
    let outcome = goal.outcome();
    assert_eq!(outcome.status, GoalStatus::Aborted);
    let message = outcome.result["error_msg"].as_str().unwrap();
    assert!(message.contains(reason), "{message}");
    outcome.result
}

#[track_caller]
fn cancel(goal: &Goal) {
    assert!(goal.cancel());
    assert_eq!(goal.outcome().status, GoalStatus::Canceled);
}

/// Waits until the navigator knows that the robot has been put there.
#[track_caller]
fn move_robot(stack: &crate::stack::Stack, goal: &Goal, (x, y): crate::stack::Place) {
    stack.set(serde_json::json!({"position": [x, y]}));
    goal.wait_for_feedback("the robot's new place", |feedback| {
        let position = &feedback["current_pose"]["pose"]["position"];
        (position["x"].as_f64(), position["y"].as_f64()) == (Some(x), Some(y))
    });
}
