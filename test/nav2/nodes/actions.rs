//! The leaves that send or cancel goals.

use serde_json::{Value, json};

use super::{MEETING, OTHER_POSE, POSE, check, meeting, path, pose, until};
use crate::stack::{goals, is_kilted};

/// As a port's text. Kilted's list has a header of its own.
fn two_goals() -> String {
    let header = if is_kilted() { "0;map;" } else { "" };
    format!("{header}{POSE};{OTHER_POSE}")
}

/// One use of a leaf: what the server gets and answers, and what the tree then holds.
struct Case {
    ports: String,
    goal: Value,
    how: &'static str,
    result: Value,
    succeeds: bool,
    afterwards: &'static str,
}

fn sends(ports: impl Into<String>, goal: Value) -> Case {
    Case {
        ports: ports.into() + r#" error_code_id="{code}""#,
        goal,
        how: "succeed",
        result: json!({}),
        succeeds: true,
        afterwards: "code == 0",
    }
}

impl Case {
    fn getting(self, result: Value, afterwards: &'static str) -> Self {
        Self {
            result,
            afterwards,
            ..self
        }
    }

    fn aborted(self) -> Self {
        let case = self.getting(json!({"error_code": 42}), "code == 42");
        Self {
            how: "abort",
            succeeds: false,
            ..case
        }
    }

    fn then(self, afterwards: &'static str) -> Self {
        Self { afterwards, ..self }
    }
}

fn action_type(id: &str) -> String {
    format!("nav2_msgs/action/{id}")
}

#[track_caller]
fn run<const N: usize>(id: &str, server: &str, cases: [Case; N]) {
    let steps = cases.iter().map(|case| {
        let leaf = format!("<{id} {}/>", case.ports);
        let leaf = if case.succeeds {
            leaf
        } else {
            format!("<Inverter>{leaf}</Inverter>")
        };
        leaf + &check(case.afterwards)
    });
    let start = r#"<Script code="number_recoveries := 0"/>"#.to_owned();
    let stage = stage!(
        &[(server, &action_type(id))],
        &(start + &steps.collect::<String>())
    );
    for (index, case) in cases.into_iter().enumerate() {
        stage
            .expect(server, index, case.goal)
            .end(server, case.how, case.result);
    }
    stage.succeeds();
}

fn seconds(sec: i32, milliseconds: u32) -> Value {
    json!({"sec": sec, "nanosec": milliseconds * 1_000_000})
}

#[test]
fn compute_path_to_pose() {
    let ports = format!(r#"goal="{POSE}" path="{{path}}""#);
    let from = format!(r#"{ports} start="{OTHER_POSE}""#);
    run(
        "ComputePathToPose",
        "compute_path_to_pose",
        [
            sends(
                &ports,
                json!({"goal": pose(1, 2), "use_start": false, "planner_id": ""}),
            )
            .getting(
                json!({"path": path(7, 8)}),
                "path.poses[0].pose.position.x == 7",
            ),
            sends(
                format!(r#"{from} planner_id="Grid""#),
                json!({"start": pose(3, 4), "use_start": true, "planner_id": "Grid"}),
            )
            .aborted()
            .then("code == 42 && path.header.frame_id == ''"),
            sends(
                format!(r#"{from} use_start="false""#),
                json!({"use_start": false}),
            ),
        ],
    );
}

#[test]
fn compute_path_through_poses() {
    let ports = format!(r#"goals="{}" path="{{path}}""#, two_goals());
    run(
        "ComputePathThroughPoses",
        "compute_path_through_poses",
        [
            sends(
                &ports,
                json!({"goals": goals(vec![pose(1, 2), pose(3, 4)]), "use_start": false}),
            )
            .getting(
                json!({"path": path(7, 8)}),
                "path.poses[0].pose.position.x == 7",
            ),
            sends(
                format!(r#"{ports} start="{POSE}""#),
                json!({"start": pose(1, 2), "use_start": true}),
            )
            .aborted()
            .then("code == 42 && path.header.frame_id == ''"),
        ],
    );
}

#[test]
fn follow_path() {
    let ports = format!(
        r#"path="0;map;{POSE}" controller_id="A" goal_checker_id="B" progress_checker_id="C""#
    );
    let goal = json!({"path": path(1, 2), "controller_id": "A", "goal_checker_id": "B", "progress_checker_id": "C"});
    run(
        "FollowPath",
        "follow_path",
        [sends(&ports, goal.clone()).aborted(), sends(&ports, goal)],
    );
}

#[test]
fn follow_path_sends_a_new_path_without_a_cancel_but_not_an_empty_one() {
    let steps = format!(
        r#"<Parallel><Sequence>
             <Script code="path := '0;map;{POSE}'"/>{meet}
             <Inverter><ComputePathToPose goal="{POSE}" path="{{path}}"/></Inverter>{meet}
             <ComputePathToPose goal="{POSE}" path="{{path}}"/>
           </Sequence><FollowPath path="{{path}}"/></Parallel>"#,
        meet = meeting()
    );
    let (planner, controller) = ("compute_path_to_pose", "follow_path");
    let types = ["ComputePathToPose", "FollowPath"].map(action_type);
    let stage = stage!(
        &[(planner, &types[0]), (controller, &types[1]), MEETING],
        &steps
    );
    stage
        .expect(controller, 0, json!({"path": path(1, 2)}))
        .meet(0);
    stage
        .expect(planner, 0, json!({}))
        .end(planner, "abort", json!({}))
        .meet(1);
    stage
        .expect(planner, 1, json!({}))
        .end(planner, "succeed", json!({"path": path(3, 4)}));
    stage.expect(controller, 1, json!({"path": path(3, 4)}));
    stage
        .end(controller, "abort", json!({}))
        .end(controller, "succeed", json!({}))
        .succeeds();
    assert_eq!(stage.cancels(), 0);
}

#[test]
fn smooth_path() {
    let ports = format!(
        r#"unsmoothed_path="0;map;{POSE}" smoother_id="S" smoothed_path="{{path}}" smoothing_duration="{{took}}" was_completed="{{done}}""#
    );
    let goal = json!({"path": path(1, 2), "smoother_id": "S", "max_smoothing_duration": seconds(3, 0), "check_for_collisions": false});
    let result =
        json!({"path": path(7, 8), "smoothing_duration": seconds(1, 500), "was_completed": true});
    run(
        "SmoothPath",
        "smooth_path",
        [
            sends(&ports, goal).getting(
                result,
                "path.poses[0].pose.position.x == 7 && took == 1.5 && done",
            ),
            sends(
                format!(r#"{ports} check_for_collisions="true""#),
                json!({"check_for_collisions": true}),
            )
            .aborted(),
        ],
    );
}

#[test]
fn compute_route() {
    let ports = format!(
        r#"start_id="5" goal_id="6" start="{POSE}" goal="{OTHER_POSE}" route="{{route}}" path="{{path}}" planning_time="{{took}}""#
    );
    let result =
        json!({"route": {"route_cost": 9}, "path": path(7, 8), "planning_time": seconds(2, 0)});
    run("ComputeRoute", "compute_route", [
        sends(&ports, json!({"start_id": 5, "goal_id": 6, "use_poses": false, "goal": {"header": {"frame_id": ""}}}))
            .getting(result, "route.route_cost == 9 && path.poses[0].pose.position.x == 7 && took.sec == 2"),
        sends(
            format!(r#"{ports} use_poses="true" use_start="true""#),
            json!({"goal_id": 0, "use_poses": true, "use_start": true, "start": pose(1, 2), "goal": pose(3, 4)}),
        )
        .aborted()
        .then("code == 42 && route.route_cost == 0 && path.header.frame_id == ''"),
    ]);
}

#[test]
fn compute_and_track_route() {
    let progress = until(&check("next == 8 && rerouted"));
    let steps = format!(
        r#"<Script code="to := 6; next := 0; rerouted := false"/>
           <Parallel>
             <ComputeAndTrackRoute start_id="5" goal_id="{{to}}" next_node_id="{{next}}" rerouted="{{rerouted}}" execution_duration="{{took}}"/>
             <Sequence>{progress}<Script code="to := 7"/></Sequence>
           </Parallel>{}"#,
        check("took.sec == 3 && next == 0 && !rerouted")
    );
    let server = "compute_and_track_route";
    let stage = stage!(&[(server, &action_type("ComputeAndTrackRoute"))], &steps);
    stage.expect(server, 0, json!({"start_id": 5, "goal_id": 6}));
    stage.wait_for("a second goal", || {
        let feedback = json!({"next_node_id": 8, "rerouted": true});
        stage
            .servers
            .request("feed_back", json!({"name": server, "feedback": feedback}));
        (stage.requests(server).len() > 1).then_some(())
    });
    stage
        .expect(server, 1, json!({"goal_id": 7}))
        .end(server, "abort", json!({}));
    stage
        .end(
            server,
            "succeed",
            json!({"execution_duration": seconds(3, 0)}),
        )
        .succeeds();
}

#[test]
fn spin() {
    run(
        "Spin",
        "spin",
        [
            sends(
                "",
                json!({"target_yaw": 1.57, "time_allowance": seconds(10, 0)}),
            )
            .aborted(),
            sends(
                r#"spin_dist="-3" time_allowance="2.5" is_recovery="false""#,
                json!({"target_yaw": -3, "time_allowance": seconds(2, 500)}),
            )
            .then("code == 0 && number_recoveries == 1"),
        ],
    );
}

#[test]
fn back_up() {
    run(
        "BackUp",
        "backup",
        [
            sends(
                "",
                json!({"target": {"x": 0.15}, "speed": 0.025, "time_allowance": seconds(10, 0)}),
            )
            .aborted(),
            sends(
                r#"backup_dist="-0.3" backup_speed="0.1""#,
                json!({"target": {"x": -0.3}, "speed": 0.1}),
            )
            .then("code == 0 && number_recoveries == 2"),
        ],
    );
}

#[test]
fn drive_on_heading() {
    run(
        "DriveOnHeading",
        "drive_on_heading",
        [
            sends("", json!({"target": {"x": 0.15}, "speed": 0.025})).aborted(),
            sends(
                r#"dist_to_travel="2" speed="0.2" time_allowance="12""#,
                json!({"target": {"x": 2}, "speed": 0.2, "time_allowance": seconds(12, 0)}),
            )
            .then("code == 0 && number_recoveries == 0"),
        ],
    );
}

#[test]
fn wait() {
    let waits = |ports: &str, time| Case {
        ports: ports.into(),
        ..sends("", json!({"time": time}))
    };
    run(
        "Wait",
        "wait",
        [
            waits("", seconds(1, 0)).then("number_recoveries == 1"),
            waits(r#"wait_duration="-2.5""#, seconds(2, 500)).then("number_recoveries == 2"),
        ],
    );
}

#[test]
fn assisted_teleop() {
    let goal = || json!({"time_allowance": seconds(10, 0)});
    run(
        "AssistedTeleop",
        "assisted_teleop",
        [
            Case {
                succeeds: true,
                ..sends("", goal()).aborted()
            },
            sends(r#"is_recovery="true""#, goal())
                .aborted()
                .then("number_recoveries == 1"),
        ],
    );
}

#[test]
fn navigate_to_pose() {
    let ports = format!(r#"goal="{POSE}" behavior_tree="t.xml""#);
    let goal = || json!({"pose": pose(1, 2), "behavior_tree": "t.xml"});
    run(
        "NavigateToPose",
        "navigate_to_pose",
        [sends(&ports, goal()).aborted(), sends(&ports, goal())],
    );
}

#[test]
fn navigate_through_poses() {
    let ports = format!(r#"goals="{}""#, two_goals());
    let goal = || json!({"poses": goals(vec![pose(1, 2), pose(3, 4)]), "behavior_tree": ""});
    run(
        "NavigateThroughPoses",
        "navigate_through_poses",
        [sends(&ports, goal()).aborted(), sends(&ports, goal())],
    );
}

#[test]
fn dock_robot() {
    let ports = format!(
        r#"dock_id="home" dock_pose="{POSE}" dock_type="plug" max_staging_time="5" success="{{docked}}" num_retries="{{tries}}""#
    );
    run("DockRobot", "dock_robot", [
        sends(&ports, json!({"use_dock_id": true, "dock_id": "home", "dock_type": "", "navigate_to_staging_pose": true}))
            .getting(json!({"success": true, "num_retries": 1}), "docked && tries == 1"),
        sends(
            format!(r#"{ports} use_dock_id="false""#),
            json!({"use_dock_id": false, "dock_id": "", "dock_pose": pose(1, 2), "dock_type": "plug", "max_staging_time": 5}),
        )
        .aborted()
        .getting(json!({"success": false, "num_retries": 3, "error_code": 901}), "!docked && tries == 3 && code == 901"),
    ]);
}

#[test]
fn undock_robot() {
    let ports = r#"dock_type="plug" success="{free}""#;
    let goal = || json!({"dock_type": "plug", "max_undocking_time": 30});
    run(
        "UndockRobot",
        "undock_robot",
        [
            sends(ports, goal()).aborted().getting(
                json!({"success": false, "error_code": 902}),
                "!free && code == 902",
            ),
            sends(ports, goal()).then("free && code == 0"),
        ],
    );
}

/// Has `cancel` stop the goal of another client, and then one of the tree's own, which succeeds.
#[track_caller]
fn cancels(cancel: &str, id: &str, server: &str) {
    let steps = format!(
        "{meet}<{cancel}/><Parallel><{id}/><Sequence>{meet}<{cancel}/></Sequence></Parallel>",
        meet = meeting()
    );
    let stage = stage!(&[(server, &action_type(id)), MEETING], &steps);
    let foreign = json!({"action": server, "type_name": action_type(id), "goal": {}});
    stage.servers.request("send_goal", foreign);
    for index in 0..2 {
        stage
            .expect(server, index, json!({}))
            .meet(index)
            .end(server, "canceled", json!({}));
    }
    stage.succeeds();
}

#[test]
fn cancel_control() {
    cancels("CancelControl", "FollowPath", "follow_path");
}

#[test]
fn cancel_spin() {
    cancels("CancelSpin", "Spin", "spin");
}

#[test]
fn cancel_back_up() {
    cancels("CancelBackUp", "BackUp", "backup");
}

#[test]
fn cancel_drive_on_heading() {
    cancels("CancelDriveOnHeading", "DriveOnHeading", "drive_on_heading");
}

#[test]
fn cancel_wait() {
    cancels("CancelWait", "Wait", "wait");
}

#[test]
fn cancel_assisted_teleop() {
    cancels("CancelAssistedTeleop", "AssistedTeleop", "assisted_teleop");
}

#[test]
fn cancel_compute_and_track_route() {
    cancels(
        "CancelComputeAndTrackRoute",
        "ComputeAndTrackRoute",
        "compute_and_track_route",
    );
}

#[test]
fn a_cancel_by_someone_else_is_a_failure() {
    let steps = r#"<Inverter><Spin server_name="turn"/></Inverter>"#;
    let stage = stage!(&[("turn", &action_type("Spin"))], steps);
    let cancel_all = json!({"service": "turn/_action/cancel_goal", "type_name": "action_msgs/srv/CancelGoal", "request": {}});
    stage
        .expect("turn", 0, json!({}))
        .servers
        .request("call", cancel_all);
    stage.end("turn", "canceled", json!({})).succeeds();
}
