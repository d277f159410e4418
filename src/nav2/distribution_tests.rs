//! The nodes that Kilted and Lyrical add or change.

use serde_json::json;

use super::{
    Distribution::{Jazzy, Kilted, Lyrical},
    Goals, Path, WaypointStatuses,
    geometry::header,
    testing::*,
};
use crate::{PortValue, Value, runtime::lock};

fn goals(stamp: u64, xs: &[f64]) -> Goals {
    Goals::new(
        header(stamp, "map"),
        xs.iter().map(|&x| pose(x, 0.0).into_value()),
    )
}

fn states(statuses: WaypointStatuses) -> Vec<f64> {
    let state = |status: &Value| status.field("waypoint_status").unwrap().as_f64().unwrap();
    statuses
        .into_value()
        .as_list()
        .unwrap()
        .iter()
        .map(state)
        .collect()
}

#[test]
fn passed_goals_are_marked_as_completed_and_the_rest_stay_a_message() {
    let mut rig = Rig::on(
        Kilted,
        r#"<RemovePassedGoals input_goals="{goals}" output_goals="{goals}"
             input_waypoint_statuses="{statuses}" output_waypoint_statuses="{statuses}"/>"#,
    );
    let tour = goals(7, &[1.0, 5.0, 1.0, 9.0]);
    rig.set("statuses", WaypointStatuses::all_pending(tour.poses()))
        .set("goals", tour);
    assert_eq!(rig.move_to(1.0, 0.0).tick(), "SUCCESS");
    assert_eq!(
        rig.get::<Value>("goals"),
        goals(7, &[5.0, 1.0, 9.0]).into_value()
    );
    assert_eq!(states(rig.get("statuses")), [1.0, 0.0, 0.0, 0.0]);
    rig.ticks_along(&[5.0, 1.0]);
    let statuses: WaypointStatuses = rig.get("statuses");
    assert_eq!(states(statuses.at_end(false)), [1.0, 1.0, 1.0, 3.0]);
    assert_eq!(states(statuses.at_end(true)), [1.0; 4]);
}

#[test]
fn a_route_becomes_goals_of_which_the_first_few_are_taken() {
    let mut rig = Rig::on(
        Kilted,
        r#"<Sequence><ExtractRouteNodesAsGoals route="{route}" goals="{all}"/>
             <AppendGoalPoseToGoals input_goals="{all}" goal_pose="{goal}" output_goals="{all}"/>
             <GetNextFewGoals input_goals="{all}" num_goals="2" output_goals="{few}"/></Sequence>"#,
    );
    assert_eq!(
        rig.set("route", value(json!({"nodes": []}))).tick(),
        "FAILURE"
    );
    let nodes = [1, 2].map(|x| json!({"position": {"x": x, "z": 4}}));
    rig.set(
        "route",
        value(json!({"header": {"frame_id": "map"}, "nodes": nodes})),
    );
    assert_eq!(rig.set("goal", pose(3.0, 0.0)).tick(), "SUCCESS");
    assert_eq!(
        rig.get::<Value>("all"),
        goals(0, &[1.0, 2.0, 3.0]).into_value()
    );
    assert_eq!(rig.get::<Value>("few"), goals(0, &[1.0, 2.0]).into_value());
}

#[test]
fn goals_are_updated_by_others_that_are_no_older() {
    let mut rig = Rig::on(
        Kilted,
        r#"<GoalUpdater input_goals="{goals}" output_goals="{out}"><a gives="R"/></GoalUpdater>"#,
    );
    rig.set("goals", goals(5, &[1.0]));
    for (stamp, update, expected) in [(4, &[2.0][..], 1.0), (6, &[], 1.0), (5, &[3.0], 3.0)] {
        lock(&rig.senses).hear_goals_update(&goals(stamp, update).into_value());
        assert_eq!(rig.tick(), "a");
        assert_eq!(xs(rig.get::<Goals>("out").poses()), [expected]);
    }
}

#[test]
fn a_robot_is_stopped_once_it_has_neither_moved_nor_turned_for_a_while() {
    for (distribution, id) in [(Kilted, "IsStopped"), (Lyrical, "CheckStopStatus")] {
        let mut rig = Rig::on(distribution, &format!("<{id}/>"));
        assert_eq!(rig.ticks_at(&[0, 999]), "|");
        lock(&rig.senses)
            .hear_odometry(&value(json!({"twist": {"twist": {"angular": {"z": -1}}}})));
        assert_eq!(rig.tick(), "FAILURE");
        lock(&rig.senses).hear_odometry(&odometry(0, 0.005, 0.0));
        assert_eq!(rig.ticks_at(&[1000, 1999, 2000]), "||SUCCESS");
    }
}

#[test]
fn a_goal_is_nearby_by_the_path_that_is_left() {
    let mut rig = Rig::on(
        Lyrical,
        r#"<IsGoalNearby path="{path}" proximity_threshold="2.5" max_robot_pose_search_dist="4"/>"#,
    );
    assert_eq!(rig.move_to(0.0, 0.0).tick(), "FAILURE");
    // Each search gets four metres further.
    let ticks = rig.set("path", line(0..=10)).ticks_along(&[9.0, 9.0]);
    assert_eq!(ticks, "FAILURE|SUCCESS");
}

#[test]
fn a_negative_distance_forward_keeps_the_whole_rest_from_lyrical_on() {
    let kept = |distribution| {
        let mut rig = Rig::on(
            distribution,
            r#"<TruncatePathLocal input_path="{path}" output_path="{rest}"
                 distance_forward="-1" distance_backward="0"/>"#,
        );
        assert_eq!(
            rig.set("path", line(0..=4)).move_to(2.0, 0.0).tick(),
            "SUCCESS"
        );
        xs(rig.get::<Path>("rest").poses())
    };
    assert_eq!(kept(Lyrical), [2.0, 3.0, 4.0]);
    assert!(kept(Jazzy).len() < 2);
}

#[test]
fn lyricals_round_robin_fails_after_its_last_child_unless_it_wraps() {
    for (ports, expected) in [
        ("", "a SUCCESS|b FAILURE|a SUCCESS"),
        ("wrap_around='true'", "a SUCCESS|b SUCCESS|a SUCCESS"),
    ] {
        let tree = format!("<RoundRobin {ports}><a gives='S'/><b gives='S'/></RoundRobin>");
        assert_eq!(Rig::on(Lyrical, &tree).ticks(3), expected);
    }
}

#[test]
fn a_nonblocking_sequence_ticks_past_a_running_child() {
    let tree = "<NonblockingSequence><a gives='RSR'/><b gives='SSF'/></NonblockingSequence>";
    assert_eq!(Rig::on(Lyrical, tree).ticks(3), "ab|ab SUCCESS|abA FAILURE");
}

#[test]
fn a_persistent_sequence_goes_on_after_a_halt() {
    let tree = "<PersistentSequence current_child_idx='{at}'>
        <a gives='S'/><b gives='RS'/></PersistentSequence>";
    let mut rig = Rig::on(Lyrical, tree);
    assert_eq!(rig.set("at", 0).tick(), "ab");
    assert_eq!(rig.end_run().ticks(2), "b SUCCESS|ab SUCCESS");
}

#[test]
fn a_pause_halts_the_first_child_and_runs_the_others_in_turn() {
    let tree = "<PauseResumeController pause_service_name='pause' resume_service_name='resume'>
        <a gives='R'/><b gives='S'/><c gives='RS'/></PauseResumeController>";
    let mut rig = Rig::on(Lyrical, tree);
    let ask = |rig: &Rig, pauses| lock(&rig.senses).hear_pause("pause", pauses);
    assert_eq!(rig.tick(), "a");
    assert!(!ask(&rig, false) && ask(&rig, true) && !ask(&rig, true));
    assert_eq!(rig.ticks(4), "Ac|c|b|b");
    assert!(ask(&rig, false));
    assert_eq!(rig.ticks(2), "|a");
    assert!(ask(&rig, true));
    assert_eq!(rig.tick(), "Ac");
    assert_eq!(rig.end_run().tick(), "a");
}
