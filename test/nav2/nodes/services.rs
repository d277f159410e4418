//! The leaves that call a service once.

use serde_json::{Value, json};

use super::{POSE, check, pose};
use crate::{stack::is_kilted, support::skip};

#[track_caller]
fn calls(id: &str, type_name: &str, ports: &str, request: Value, recoveries: u8) {
    let steps = format!(
        r#"<Script code="number_recoveries := 0"/><{id} service_name="serve" {ports}/>{}"#,
        check(&format!("number_recoveries == {recoveries}"))
    );
    let stage = stage!(&[("serve", type_name)], &steps);
    stage
        .expect("serve", 0, request)
        .respond("serve", json!({}))
        .succeeds();
}

#[track_caller]
fn clears(id: &str, ports: &str, request: Value) {
    calls(id, &format!("nav2_msgs/srv/{id}"), ports, request, 1);
}

#[test]
fn clear_entire_costmap() {
    clears("ClearEntireCostmap", "", json!({}));
}

#[test]
fn clear_costmap_except_region() {
    clears("ClearCostmapExceptRegion", "", json!({"reset_distance": 1}));
}

#[test]
fn clear_costmap_around_robot() {
    clears(
        "ClearCostmapAroundRobot",
        r#"reset_distance="2.5""#,
        json!({"reset_distance": 2.5}),
    );
}

#[test]
fn clear_costmap_around_pose() {
    if is_kilted() {
        return skip("Kilted has no such node");
    }
    let request = json!({"pose": pose(1, 2), "reset_distance": 1});
    clears(
        "ClearCostmapAroundPose",
        &format!(r#"pose="{POSE}""#),
        request,
    );
}

#[test]
fn reinitialize_global_localization() {
    calls(
        "ReinitializeGlobalLocalization",
        "std_srvs/srv/Empty",
        "",
        json!({}),
        0,
    );
}
