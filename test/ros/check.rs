//! What `btx check` finds only when ROS is sourced.

use std::process::Command;

use crate::support::{binary, tree_xml};

/// Each problem's code and fix.
fn check(after_subscribing: &str) -> Vec<String> {
    let tree = tree_xml(&format!(
        r#"<Sequence>
             <RosSubscribe topic_name="pose" type="geometry_msgs/msg/Pose"
                           message="{{pose}}" message.position="{{at}}" message.position.x="{{x}}"/>
             {after_subscribing}
           </Sequence>"#
    ));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, tree).unwrap();
    let output = Command::new(binary("btx"))
        .args(["check", "--format", "json", "--allow", "unread-key"])
        .arg(file.path())
        .output()
        .unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let brief = |found: &serde_json::Value| format!("{}: {}", found["code"], found["help"]);
    let found = report["diagnostics"].as_array().unwrap().iter();
    found.map(|found| brief(found).replace('"', "")).collect()
}

fn publish(type_name: &str, fields: &str) -> Vec<String> {
    check(&format!(
        r#"<RosPublish topic_name="out" type="{type_name}" {fields}/>"#
    ))
}

#[test]
fn the_fields_that_a_script_reads_must_exist() {
    assert_eq!(
        check("<ScriptCondition code='pose.position.x > at.y'/>"),
        [""; 0]
    );
    assert_eq!(
        check("<ScriptCondition code='pose.positon.x > 2'/>"),
        [
            "unknown-field: a geometry_msgs/msg/Pose has no field `positon`; did you mean `position`?"
        ]
    );
}

#[test]
fn fields_on_one_key_must_agree_on_its_type() {
    let twist = |fields| publish("geometry_msgs/msg/Twist", fields);
    assert_eq!(
        twist("message.linear='{at}' message.angular.z='{x}'"),
        [""; 0]
    );
    assert_eq!(
        publish("std_msgs/msg/Header", "message.stamp='{x}'"),
        [""; 0]
    );
    let conflict = ["key-type-conflict: use a key of its own for each type"];
    assert_eq!(twist("message.linear='{pose}'"), conflict);
    assert_eq!(twist("message.linear.x='{at}'"), conflict);
    assert_eq!(
        publish("std_msgs/msg/Int32", "message.data='{x}'"),
        conflict
    );
}
