//! Feedback, `behavior_tree_log` and Groot2.

use serde_json::{Value, json};

use super::{assert_succeeds, cancel, move_robot};
use crate::stack::*;
use crate::support::{free_port_pair, program, wait_until};

fn seconds(time: &Value) -> f64 {
    time["sec"].as_f64().unwrap() + time["nanosec"].as_f64().unwrap() / 1e9
}

#[test]
fn feedback_tells_the_pose_the_time_the_recoveries_and_what_remains() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.set(json!({"speed": 0.0, "aborts": {CONTROLLER: [NO_PROGRESS]}}));
    let end = (20.0, 0.0);
    let goal = stack.go_to(end);
    stack.expect(&[&plan(end), &follow(end), CLEAR_LOCAL, &follow(end)]);
    let standing = goal.wait_for_feedback("a recovery", |it| it["number_of_recoveries"] == 1);
    assert_eq!(standing["current_pose"]["header"]["frame_id"], "map");
    assert_eq!(standing["distance_remaining"], 20.0);
    assert_eq!(seconds(&standing["estimated_time_remaining"]), 0.0);

    move_robot(&stack, &goal, (4.0, 0.0));
    goal.wait_for_feedback("less to go", |it| it["distance_remaining"] == 16.0);
    stack.skip_time(30.0);
    stack.expect(&[&plan(end), &follow(end)]);
    let later = goal.wait_for_feedback("time", |it| seconds(&it["navigation_time"]) > 29.0);
    assert!(seconds(&later["navigation_time"]) < 35.0);

    stack.set(json!({"speed": 0.5, "time_scale": 1.0}));
    goal.wait_for_feedback("an estimate at 0.5 m/s", |it| {
        let distance = it["distance_remaining"].as_f64().unwrap();
        let estimate = seconds(&it["estimated_time_remaining"]);
        distance > 1.0 && (estimate - distance / 0.5).abs() < 0.5
    });
    let newer = stack.go_to((0.0, 0.0));
    let restarted = newer.wait_for_feedback("feedback", |_| true);
    assert!(seconds(&restarted["navigation_time"]) < 20.0);
    assert_eq!(restarted["number_of_recoveries"], 0);
}

#[test]
fn feedback_keeps_its_period_but_tells_of_a_recovery_at_once() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({"feedback_period": 100}));
    stack.set(json!({"speed": 0.0}));
    let goal = stack.go_to((20.0, 0.0));
    stack.wait_until_busy(CONTROLLER);
    stack.set(json!({"aborts": {CONTROLLER: [NO_PROGRESS]}}));
    stack.skip_time(2.0);
    goal.wait_for_feedback("a recovery", |it| it["number_of_recoveries"] == 1);
    assert_eq!(goal.feedback().len(), 2);
    stack.skip_time(100.0);
    goal.wait_for_feedback("the next", |it| seconds(&it["navigation_time"]) > 100.0);
    assert_eq!(goal.feedback().len(), 3);
}

#[test]
fn the_tree_log_has_every_change_up_to_the_closing_halt() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let log = (stack.probe).subscribe("/behavior_tree_log", "nav2_msgs/msg/BehaviorTreeLog");
    let warm_up = stack.own_tree("<AlwaysSuccess name='warm up'/>");
    wait_until("the log to be connected", || {
        assert_succeeds(&stack.go_with(&warm_up, (0.0, 0.0)));
        !log.messages().is_empty()
    });
    let tree = stack.own_tree("<Sequence name='both'><Spin/><Wait name='rest'/></Sequence>");
    stack.hold(&["wait"]);
    let goal = stack.go_with(&tree, (0.0, 0.0));
    stack.wait_until_busy("wait");
    cancel(&goal);

    let changes = || {
        let messages = log.messages();
        let events = messages
            .iter()
            .flat_map(|it| it["event_log"].as_array().unwrap());
        let describe = |event: &Value| {
            let parts = ["uid", "node_name", "previous_status", "current_status"];
            parts
                .map(|part| event[part].to_string())
                .join(" ")
                .replace('"', "")
        };
        let own = events.filter(|event| event["node_name"] != "warm up");
        own.map(describe).collect::<Vec<_>>()
    };
    let expected = [
        "1 both IDLE RUNNING",
        "2 Spin IDLE RUNNING",
        "2 Spin RUNNING SUCCESS",
        "3 rest IDLE RUNNING",
        "1 both RUNNING IDLE",
        "2 Spin SUCCESS IDLE",
        "3 rest RUNNING IDLE",
    ];
    wait_until("the halt's changes", || changes().len() >= expected.len());
    assert_eq!(changes(), expected);
    let message = log.messages().pop().unwrap();
    assert!((1000.0..2000.0).contains(&seconds(&message["timestamp"])));
    assert!(seconds(&message["event_log"][0]["timestamp"]) > 1e9);
}

#[test]
fn groot2_sees_each_servers_tree_on_its_own_port_from_one_configuration_to_the_next() {
    let Some(stack) = Stack::new() else { return };
    // It brings pyzmq along.
    if program("btview").is_none() {
        return;
    }
    let ports = [(); 2].map(|()| free_port_pair().port());
    let groot = |port| json!({"enable_groot_monitoring": true, "groot_server_port": port});
    let parameters =
        json!({"navigate_to_pose": groot(ports[0]), "navigate_through_poses": groot(ports[1])});
    let _navigator = stack.navigator(parameters);
    assert!(stack.transition("deactivate") && stack.transition("cleanup"));
    stack.bring_up();
    let clients =
        ports.map(|port| (stack.graph).python("test/ros/groot2/client.py", &[&port.to_string()]));
    let shows = |client: usize, id: &str| {
        wait_until(id, || {
            let request = json!({"frames": ["\u{2}T1234"]});
            let reply = clients[client].request("send", request);
            let xml: Vec<u8> = serde_json::from_value(reply[1].clone()).unwrap();
            String::from_utf8(xml).unwrap().contains(id)
        });
    };
    shows(0, "ComputePathToPose");
    stack.hold(&["drive_on_heading"]);
    stack.go_with(&stack.tree("odometry_calibration"), (0.0, 0.0));
    shows(0, "DriveOnHeading");
    shows(1, "ComputePathThroughPoses");
}
