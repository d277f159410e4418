//! What Kilted and Lyrical add. The parameters work on every distribution.

use serde_json::{Value, json};

use super::{assert_aborts, assert_succeeds, move_robot};
use crate::stack::*;
use crate::support::{skip, tree_xml, wait_until};

const GOAL: Place = (1.0, 0.0);

#[test]
fn a_goal_that_cannot_begin_has_the_code_of_its_cause_where_the_action_has_one() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let code = |goal, reason| assert_aborts(&goal, reason)["error_code"].take();
    let nowhere = json!({"header": {"frame_id": "nowhere"}});
    let through = "nav2_msgs/action/NavigateThroughPoses";
    let send_through = |goal| (stack.probe).send_goal("navigate_through_poses", through, goal);
    let codes = [
        code(stack.go_with("absent.xml", GOAL), "absent.xml"),
        code(stack.send(json!({"pose": nowhere})), "nowhere"),
        code(
            send_through(json!({"behavior_tree": "absent.xml"})),
            "absent.xml",
        ),
        code(
            send_through(json!({"poses": goals(vec![nowhere])})),
            "nowhere",
        ),
    ];
    let expected = if is_kilted() {
        [9001, 9002, 9101, 9102]
    } else {
        [0; 4]
    };
    assert_eq!(codes, expected);
}

#[test]
fn the_text_beside_the_smallest_code_begins_the_error_message() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({"error_code_name_prefixes": ["lift", "door"]}));
    let tree = stack.own_tree(
        r#"<Sequence><Script code="lift_error_code := 9; lift_error_msg := 'full';
                                   door_error_code := 7; door_error_msg := 'locked'"/>
           <AlwaysFailure/></Sequence>"#,
    );
    let result = assert_aborts(&stack.go_with(&tree, GOAL), "AlwaysFailure");
    assert_eq!(result["error_code"], 7);
    assert!(
        result["error_msg"]
            .as_str()
            .unwrap()
            .starts_with("locked (")
    );
    let tree = "<Sequence><Script code='door_error_code := 7'/><AlwaysFailure/></Sequence>";
    let result = assert_aborts(&stack.go_with(&stack.own_tree(tree), GOAL), "AlwaysFailure");
    assert!(!result.to_string().contains("locked"), "{result}");
}

#[test]
fn on_kilted_every_pose_has_a_status_and_a_servers_words_reach_the_result() {
    const PENDING: u8 = 0;
    const COMPLETED: u8 = 1;
    const FAILED: u8 = 3;
    const INVALID_CONTROLLER: u16 = 101;
    if !is_kilted() {
        return skip("Kilted is not the sourced ROS 2");
    }
    let Some(stack) = Stack::new() else {
        return;
    };
    let statuses = |message: &Value| -> Vec<Value> {
        let all = message["waypoint_statuses"].as_array().unwrap().iter();
        all.map(|it| it["waypoint_status"].clone()).collect()
    };
    let _navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    let places = [GOAL, (2.0, 0.0), (2.0, 2.0)];
    let goal = stack.go_through(&places);
    goal.wait_for_feedback("three pending", |it| statuses(it) == [PENDING; 3]);
    stack.wait_until_busy(CONTROLLER);
    move_robot(&stack, &goal, GOAL);
    stack.skip_time(3.1);
    goal.wait_for_feedback("one passed", |it| {
        statuses(it) == [COMPLETED, PENDING, PENDING]
    });
    stack.set(json!({"aborts": {CONTROLLER: [INVALID_CONTROLLER]}}));
    let result = assert_aborts(&goal, "follow_path gave up");
    assert_eq!(result["error_code"], INVALID_CONTROLLER);
    assert_eq!(statuses(&result), [COMPLETED, FAILED, FAILED]);

    stack.hold(&[]);
    let goal = stack.go_through(&places[1..]);
    assert_succeeds(&goal);
    assert_eq!(statuses(&goal.outcome().result), [COMPLETED; 2]);
}

#[test]
fn a_goal_or_a_subtree_names_a_tree_of_the_search_directories_by_its_id() {
    let Some(stack) = Stack::new() else { return };
    let file = |name, id, body| (stack.graph).file(name, tree_xml(body).replace("Main", id));
    let turn = file("trees [1]/turn.xml", "Turn", "<Spin/>");
    file("trees [1]/z/turn.xml", "Turn", "<AlwaysFailure/>");
    let folders = json!([turn.parent(), stack.graph.folder().join("absent")]);
    let _navigator = stack.navigator(json!({"bt_search_directories": folders}));
    assert_succeeds(&stack.go_with("Turn", GOAL));
    assert_succeeds(&stack.go_with(&stack.own_tree("<SubTree ID='Turn'/>"), GOAL));
    assert_aborts(&stack.go_with("Tunr", GOAL), "Tunr");
    assert_eq!(stack.take_requests(), [SPIN, SPIN]);
}

#[test]
fn a_server_has_keys_of_its_own_and_the_log_can_leave_out_idle() {
    let Some(stack) = Stack::new() else { return };
    let own = json!({"goal_blackboard_id": "target", "path_blackboard_id": "way"});
    let parameters = json!({"navigate_to_pose": own, "bt_log_idle_transitions": false});
    let _navigator = stack.navigator(parameters);
    let log = (stack.probe).subscribe("/behavior_tree_log", "nav2_msgs/msg/BehaviorTreeLog");
    let tree = stack.own_tree(
        r#"<Sequence><ComputePathToPose goal="{target}" path="{way}"/>
           <FollowPath path="{way}"/></Sequence>"#,
    );
    stack.hold(&[CONTROLLER]);
    let goal = stack.go_with(&tree, GOAL);
    goal.wait_for_feedback("the way's length", |it| it["distance_remaining"] == 1.0);
    stack.hold(&[]);
    assert_succeeds(&goal);
    let has = |status| {
        let change = format!(r#""current_status":"{status}""#);
        (log.messages().iter()).any(|message| message.to_string().contains(&change))
    };
    wait_until("the log to be connected", || {
        assert_succeeds(&stack.go_with(&tree, GOAL));
        has("SUCCESS")
    });
    assert!(!has("IDLE"));
}
