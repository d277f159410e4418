//! IsPathValid.

use std::fs;

use serde_json::json;

use super::{MEETING, OTHER_POSE, POSE, Stage, meeting, path};
use crate::support::shared;

const CHECKER: (&str, &str) = ("is_path_valid", "nav2_msgs/srv/IsPathValid");
const PLANNER: (&str, &str) = ("compute_path_to_pose", "nav2_msgs/action/ComputePathToPose");
const CONTROLLER: (&str, &str) = ("follow_path", "nav2_msgs/action/FollowPath");

impl Stage {
    #[track_caller]
    fn judge(&self, index: usize, path: serde_json::Value, is_valid: bool) -> &Self {
        self.expect(CHECKER.0, index, json!({"path": path}))
            .respond(CHECKER.0, json!({"is_valid": is_valid}))
    }
}

#[test]
fn each_use_gets_an_answer_of_its_own_and_an_empty_path_needs_none() {
    let steps = format!(
        r#"<Inverter><IsPathValid path="{{path}}"/></Inverter>
           <Script code="path := '0;map;{POSE}'"/>
           <Inverter><Repeat num_cycles="2"><IsPathValid path="{{path}}"/></Repeat></Inverter>"#
    );
    let stage = stage!(&[CHECKER], &steps);
    stage
        .judge(0, path(1, 2), true)
        .judge(1, path(1, 2), false)
        .succeeds();
}

#[test]
fn as_a_guard_it_lets_the_robot_drive_until_the_planner_objects() {
    let steps = format!(
        r#"<Script code="path := '0;map;{POSE}'"/>
           <Parallel>
             <Inverter><ReactiveSequence>
               <IsPathValid path="{{path}}"/><FollowPath path="{{path}}"/>
             </ReactiveSequence></Inverter>
             <Sequence>{}<Script code="path := '0;map;{OTHER_POSE}'"/></Sequence>
           </Parallel>"#,
        meeting()
    );
    let stage = stage!(&[CHECKER, CONTROLLER, MEETING], &steps);
    stage.expect(CHECKER.0, 0, json!({}));
    assert!(stage.requests(CONTROLLER.0).is_empty());
    stage
        .judge(0, path(1, 2), true)
        .expect(CONTROLLER.0, 0, json!({}));
    stage.expect(CHECKER.0, 1, json!({})).meet(0);
    stage.expect(CONTROLLER.0, 1, json!({"path": path(3, 4)}));
    stage
        .judge(1, path(1, 2), true)
        .expect(CHECKER.0, 2, json!({}));
    assert_eq!(stage.cancels(), 0);
    stage
        .end(CONTROLLER.0, "abort", json!({}))
        .judge(2, path(3, 4), false);
    stage.end(CONTROLLER.0, "canceled", json!({})).succeeds();
}

/// The tree replans only on a verdict of "blocked", and arrives while a reply is still due.
fn drives_on_while_a_reply_is_due(name: &str) {
    let Some(file) = shared(&format!("nav2/jazzy/trees/{name}.xml")) else {
        return;
    };
    // Without this a slow machine would see a replan for the path's age.
    let xml = fs::read_to_string(file)
        .unwrap()
        .replace(r#"seconds="10""#, r#"seconds="1000""#);
    let (_, body) = xml.split_once(r#"<BehaviorTree ID="MainTree">"#).unwrap();
    let (body, _) = body.split_once("</BehaviorTree>").unwrap();
    let steps = format!(r#"<Script code="goal := '{POSE}'"/>{body}"#);
    let stage = stage!(&[CHECKER, PLANNER, CONTROLLER], &steps);
    let plan = |index, x| {
        stage.expect(PLANNER.0, index, json!({})).end(
            PLANNER.0,
            "succeed",
            json!({"path": path(x, 0)}),
        );
        stage.expect(CONTROLLER.0, index, json!({"path": path(x, 0)}));
    };
    plan(0, 1);
    stage
        .judge(0, path(1, 0), true)
        .expect(CHECKER.0, 1, json!({}));
    assert_eq!(stage.requests(PLANNER.0).len(), 1);
    stage.judge(1, path(1, 0), false);
    plan(1, 2);
    stage.expect(CHECKER.0, 2, json!({"path": path(2, 0)}));
    stage
        .end(CONTROLLER.0, "abort", json!({}))
        .end(CONTROLLER.0, "succeed", json!({}))
        .succeeds();
    assert_eq!(
        (stage.requests(CONTROLLER.0).len(), stage.cancels()),
        (2, 0)
    );
}

#[test]
fn the_plain_tree_drives_on_while_a_reply_is_due() {
    drives_on_while_a_reply_is_due("navigate_w_replanning_only_if_path_becomes_invalid");
}

#[test]
fn the_tree_with_recoveries_drives_on_while_a_reply_is_due() {
    drives_on_while_a_reply_is_due(
        "navigate_w_recovery_and_replanning_only_if_path_becomes_invalid",
    );
}

#[test]
fn the_tree_with_consistent_replanning_drives_on_while_a_reply_is_due() {
    drives_on_while_a_reply_is_due(
        "nav_to_pose_with_consistent_replanning_and_if_path_becomes_invalid",
    );
}

#[test]
fn a_silent_or_absent_planner_is_a_failure() {
    let steps = format!(r#"{}<IsPathValid path="0;map;{POSE}"/>"#, meeting());
    for (offered, limit, reason) in [
        (
            &[MEETING, CHECKER][..],
            "goal_ack_timeout",
            "did not answer",
        ),
        (&[MEETING], "server_wait_timeout", "has no server"),
    ] {
        let stage = stage!(offered, &steps);
        stage.expect(MEETING.0, 0, json!({}));
        let change = json!({"node": "bt_executor", "name": limit, "value": 0.1});
        stage.servers.request("set_remote_parameter", change);
        assert_eq!(stage.meet(0).executor.wait(), 1);
        stage.executor.wait_for_line(reason);
    }
}
