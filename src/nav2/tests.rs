//! What holds for Nav2's nodes as a set.

use super::{Path, testing::*};
use crate::PortValue;

#[test]
fn a_steady_tick_allocates_nothing_while_the_robot_moves() {
    let children = r#"
        <ControllerSelector default_controller="FollowPath" selected_controller="{controller}"/>
        <RateController hz="1"><AlwaysSuccess/></RateController>
        <DistanceController><AlwaysSuccess/></DistanceController>
        <SpeedController><AlwaysSuccess/></SpeedController>
        <GoalUpdatedController><AlwaysSuccess/></GoalUpdatedController>
        <GoalUpdater input_goal="{goal}" output_goal="{updated}"><AlwaysSuccess/></GoalUpdater>
        <PathLongerOnApproach path="{path}"><AlwaysFailure/></PathLongerOnApproach>
        <TruncatePath input_path="{path}" output_path="{short}"/>
        <TruncatePathLocal input_path="{path}" output_path="{local}"/>
        <ConcatenatePaths input_path1="{short}" input_path2="{local}" output_path="{joined}"/>
        <GetPoseFromPath path="{joined}" pose="{first}"/>
        <RemovePassedGoals input_goals="{goals}" output_goals="{goals}"/>
        <TransformAvailable child="base_link" parent="map"/>
        <Inverter><Fallback>
          <GoalUpdated/><GoalReached goal="{goal}"/><DistanceTraveled/><TimeExpired/><IsStuck/>
          <PathExpiringTimer path="{path}"/><ArePosesNear ref_pose="{goal}" target_pose="{first}"/>
          <WouldAPlannerRecoveryHelp error_code="{code}"/>
        </Fallback></Inverter>
        <RecoveryNode><RoundRobin><a gives="R"/></RoundRobin><AlwaysFailure/></RecoveryNode>"#;
    let mut rig = Rig::new(&format!("<PipelineSequence>{children}</PipelineSequence>"));
    rig.set("path", line(0..=5000))
        .set("goals", poses([(8.0, 0.0), (9.0, 0.0)]));
    rig.set("goal", "0;map;9;0;0;0;0;0;1".to_owned());
    assert_eq!(rig.ticks_along(&[0.0, 0.0]), "a|a");
    for step in 1..10 {
        rig.move_to(0.01 * f64::from(step), 0.0);
        let counted =
            allocation_counter::measure(|| assert_eq!(rig.status(), crate::Status::Running));
        assert_eq!(counted.count_total, 0);
    }
    assert_eq!(rig.tick(), "a".repeat(10));
}

#[test]
fn a_pose_is_written_as_nine_parts_or_as_json() {
    let json = r#"json:{"__type":"geometry_msgs::msg::PoseStamped","header":{"frame_id":"map"},"pose":{"position":{"x":1,"y":2.0}}}"#;
    let near = |literal: &str| {
        Rig::load(&format!(
            "<ArePosesNear ref_pose='0;map;1;2;0;0;0;0;1' target_pose='{literal}' tolerance='0'/>"
        ))
    };
    assert_eq!(near(json).unwrap().tick(), "SUCCESS");
    for (literal, help) in [
        ("1;2;0", "stamp;frame;x;y;z"),
        (&json.replace("position", "postion"), "`position`"),
    ] {
        let refusal = near(literal).err().unwrap();
        assert!(refusal.contains(help), "{refusal}");
    }
}

#[test]
fn a_path_where_a_pose_belongs_is_a_fault() {
    let mut rig = Rig::new(r#"<GoalReached goal="{path}"/>"#);
    let fault = rig
        .set("path", line(0..=1))
        .tree
        .tick(Default::default())
        .unwrap_err();
    assert!(
        fault.reason().contains("found a nav_msgs/msg/Path"),
        "{fault}"
    );
}

#[test]
fn a_goal_moves_to_the_global_frame_at_its_own_stamp() {
    let mut rig = Rig::new("<AlwaysSuccess/>");
    rig.move_to(10.0, 0.0).move_to(20.0, 0.0);
    for (stamp, x) in [(1_500_000_000, 16.0), (0, 21.0)] {
        let moved = rig
            .robot
            .to_global(&pose_in("base_link", stamp, 1.0, 0.0))
            .unwrap();
        assert_eq!((moved.frame(), moved.pose.position.x), ("map", x));
    }
    assert!(rig.robot.to_global(&pose_in("", 0, 1.0, 0.0)).is_err());
    assert_eq!(
        line(0..=25).length_from_nearest(&rig.robot.pose().unwrap()),
        5.0
    );
    assert_eq!(Path::default().length_from_nearest(&pose(0.0, 0.0)), 0.0);
}

#[test]
fn the_recovery_conditions_know_their_codes() {
    let conditions: [(&str, &[u16]); 4] = [
        ("WouldAControllerRecoveryHelp", &[100, 104, 105, 106]),
        ("WouldAPlannerRecoveryHelp", &[200, 207, 208, 300, 307, 308]),
        ("WouldASmootherRecoveryHelp", &[500, 502, 503, 504]),
        (
            r#"AreErrorCodesPresent error_codes_to_check="7;901""#,
            &[7, 901],
        ),
    ];
    for (condition, codes) in conditions {
        let mut rig = Rig::new(&format!(r#"<{condition} error_code="{{code}}"/>"#));
        assert_eq!(rig.tick(), "FAILURE", "{condition} before any code");
        let accepted: Vec<u16> = (0..1000)
            .filter(|&code| rig.set("code", code).tick() == "SUCCESS")
            .collect();
        assert_eq!(accepted, codes, "{condition}");
    }
}

#[test]
fn initial_pose_received_reads_its_port_or_else_the_key() {
    let mut rig = Rig::new(r#"<InitialPoseReceived initial_pose_received="{located}"/>"#);
    assert_eq!(rig.tick(), "FAILURE");
    assert_eq!(
        rig.set("initial_pose_received", true.into_value()).tick(),
        "SUCCESS"
    );
    assert_eq!(rig.set("located", false).tick(), "FAILURE");
}
