//! The real `ros2 launch`, `ros2 lifecycle` and `ros2 action`, wherever they exist.

use serde_json::json;

use super::assert_succeeds;
use crate::stack::*;
use crate::support::{Ros2, Signal};

const LAUNCH: &str = "launch bt_executor bt_navigator.launch.py";

#[test]
fn ros2_launches_it_brings_it_up_and_sends_it_a_goal() {
    let Some(stack) = Stack::in_real_time(&[]) else {
        return;
    };
    let Some(ros2) = Ros2::find(&stack.graph) else {
        return;
    };
    let ros2 = ros2.with_prefix(stack.prefix());
    let file = format!("params_file:={}", stack.parameter_file().display());
    let launch = ros2.start(LAUNCH, &[&file]);
    let answers = |words: &str, expected: &str| {
        let answer = ros2.ask_node(&format!("lifecycle {words}"));
        assert!(answer.contains(expected), "{answer}");
    };
    launch.wait_for_line("waiting for a lifecycle manager");
    answers("get /bt_navigator", "unconfigured [1]");
    answers("set /bt_navigator configure", "Transitioning successful");
    answers("list /bt_navigator", "- activate [3]");
    answers("set /bt_navigator activate", "Transitioning successful");
    answers("get /bt_navigator", "active [3]");

    stack.wait_until_heard();
    let goal = "{pose: {header: {frame_id: map}, pose: {position: {x: 2.0, y: 1.0}}}}";
    let client = ros2.start("action send_goal -f /navigate_to_pose", &[TO_POSE, goal]);
    assert_eq!(client.wait(), 0);
    client.wait_for_line("distance_remaining");
    client.wait_for_line("Goal finished with status: SUCCEEDED");
    stack.assert_stands_at((2.0, 1.0));

    answers("set /bt_navigator shutdown", "Transitioning successful");
    launch.signal(Signal::Int);
    assert_eq!(launch.wait(), 0);
    launch.wait_for_line("process has finished cleanly");
}

#[test]
fn the_launch_file_applies_the_stock_parameters_and_tf_in_a_namespace() {
    let Some(stack) = Stack::in_real_time(&["-r", "__ns:=/robot1"]) else {
        return;
    };
    let Some(ros2) = Ros2::find(&stack.graph) else {
        return;
    };
    let ros2 = ros2.with_prefix(stack.prefix());
    let file = format!("params_file:={}", stack.parameter_file().display());
    let launch = ros2.start(LAUNCH, &[&file, "namespace:=robot1"]);
    stack.bring_up();
    let odom_topic = (stack.probe).get_parameter("/robot1/bt_navigator", "odom_topic");
    assert_eq!(odom_topic, "/odom");
    launch.wait_for_line("waiting for a lifecycle manager");
    assert!(!launch.output().contains("has no section"));
    let goal = json!({"pose": pose((1.0, 0.0))});
    assert_succeeds(
        &stack
            .probe
            .send_goal("/robot1/navigate_to_pose", TO_POSE, goal),
    );
}
