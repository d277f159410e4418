//! The nodes that listen to a topic.

use serde_json::{Value, json};

use super::{MEETING, POSE, check, meeting, pose, until};

const OFTEN: f64 = 0.02;
const LATCHED: f64 = 0.0;

#[track_caller]
fn selects(id: &str, what: &str) {
    let selector = format!(r#"<{id} default_{what}="Usual" selected_{what}="{{choice}}"/>"#);
    let steps = [
        format!("<Inverter><{id}/></Inverter>"),
        selector.clone() + &check("choice == 'Usual'"),
        meeting(),
        until(&(selector + &check("choice == 'Asked'"))),
    ];
    let stage = stage!(&[MEETING], &steps.concat());
    let (topic, message) = (format!("{what}_selector"), json!({"data": "Asked"}));
    stage
        .meet(0)
        .publish(&topic, "std_msgs/msg/String", LATCHED, message)
        .succeeds();
}

#[test]
fn controller_selector() {
    selects("ControllerSelector", "controller");
}

#[test]
fn planner_selector() {
    selects("PlannerSelector", "planner");
}

#[test]
fn smoother_selector() {
    selects("SmootherSelector", "smoother");
}

#[test]
fn goal_checker_selector() {
    selects("GoalCheckerSelector", "goal_checker");
}

#[test]
fn progress_checker_selector() {
    selects("ProgressCheckerSelector", "progress_checker");
}

/// `condition` fails before any message, succeeds after `yes` and fails again after `no`.
#[track_caller]
fn follows_the_battery(condition: &str, yes: Value, no: Value) {
    let negated = format!("<Inverter>{condition}</Inverter>");
    let steps = [
        negated.clone(),
        meeting(),
        until(condition),
        meeting(),
        until(&negated),
    ];
    let stage = stage!(&[MEETING], &steps.concat());
    for (index, message) in [yes, no].into_iter().enumerate() {
        stage.meet(index).publish(
            "/battery_status",
            "sensor_msgs/msg/BatteryState",
            OFTEN,
            message,
        );
    }
    stage.succeeds();
}

#[test]
fn is_battery_low() {
    follows_the_battery(
        r#"<Sequence><IsBatteryLow min_battery="0.25"/><IsBatteryLow min_battery="11" is_voltage="true"/></Sequence>"#,
        json!({"percentage": 0.25, "voltage": 10}),
        json!({"percentage": 0.25, "voltage": 12}),
    );
}

#[test]
fn is_battery_charging() {
    let status = |status| json!({"power_supply_status": status});
    follows_the_battery("<IsBatteryCharging/>", status(1), status(2));
}

#[test]
fn poses_come_from_tf_and_tf_static_however_late_they_are_discovered() {
    let steps = [
        r#"<GetCurrentPose current_pose="{here}"/>"#,
        &check("here.pose.position.x == 11 && here.header.stamp.sec == 5"),
        r#"<GoalReached goal="0;odom;1.1;0;0;0;0;0;1"/>"#,
        r#"<ComputePathToPose goal="{here}"/>"#,
    ];
    let planner = "compute_path_to_pose";
    let stage = stage!(
        &[(planner, "nav2_msgs/action/ComputePathToPose")],
        &steps.concat()
    );
    for (topic, period, parent, child, x) in [
        ("/tf_static", LATCHED, "map", "odom", 10),
        ("/tf", OFTEN, "odom", "base_link", 1),
    ] {
        let header = json!({"frame_id": parent, "stamp": {"sec": 5}});
        let transform = json!({"header": header, "child_frame_id": child, "transform": {"translation": {"x": x}}});
        stage.publish(
            topic,
            "tf2_msgs/msg/TFMessage",
            period,
            json!({"transforms": [transform]}),
        );
    }
    stage
        .expect(planner, 0, json!({"goal": pose(11, 0)}))
        .end(planner, "succeed", json!({}))
        .succeeds();
}

#[test]
fn goal_updater_listens_on_goal_update() {
    let updated = check("goal.pose.position.x == 3");
    let steps = until(&format!(
        r#"<GoalUpdater input_goal="{POSE}" output_goal="{{goal}}">{updated}</GoalUpdater>"#
    ));
    let stage = stage!(&[], &steps);
    let mut update = pose(3, 4);
    update["header"]["stamp"] = json!({"sec": 1});
    stage
        .publish(
            "goal_update",
            "geometry_msgs/msg/PoseStamped",
            OFTEN,
            update,
        )
        .succeeds();
}

#[test]
fn is_stuck_listens_on_odom() {
    let stage = stage!(&[MEETING], &(until("<IsStuck/>") + &meeting()));
    let mut sec = 0;
    stage.wait_for("a hard stop", || {
        sec += 1;
        let message = json!({"header": {"stamp": {"sec": sec}}, "twist": {"twist": {"linear": {"x": -11 * sec}}}});
        stage.publish("odom", "nav_msgs/msg/Odometry", OFTEN, message);
        stage.requests(MEETING.0).pop()
    });
    stage.meet(0).succeeds();
}
