//! Messages on their way from C structs to values.

use std::sync::Arc;

use bt_executor::{Value, ros::MessageType};

use crate::support::has_packages;

fn part<'a>(message: &'a Value, path: &str) -> &'a Value {
    (path.split('.')).fold(message, |value, name| value.field(name).unwrap())
}

#[test]
fn neighbours_in_a_list_share_only_what_is_identical() {
    if !has_packages(&["nav_msgs"]) {
        return;
    }
    let given = [
        ("map", 0.0_f64),
        ("map", -0.0),
        ("odom", -0.0),
        ("odom", 2.0),
    ];
    let pose = |(frame, y)| serde_json::json!({"header": {"frame_id": frame}, "pose": {"position": {"x": 1.0, "y": y}}});
    let text = format!("json:{}", serde_json::json!({"poses": given.map(pose)}));
    let path = MessageType::load("nav_msgs/msg/Path").unwrap();
    let path = path.conform(&text.as_str().into()).unwrap();
    let poses = part(&path, "poses").as_list().unwrap();

    for (pose, (frame, y)) in poses.iter().zip(given) {
        assert_eq!(part(pose, "header.frame_id").as_str(), Some(frame));
        let bits = |path| part(pose, path).as_f64().unwrap().to_bits();
        assert_eq!(bits("pose.position.x"), 1.0_f64.to_bits());
        assert_eq!(bits("pose.position.y"), y.to_bits());
    }
    let shared = |name| {
        let is_shared = |pair: &[Value]| match (part(&pair[0], name), part(&pair[1], name)) {
            (Value::Record(a), Value::Record(b)) => Arc::ptr_eq(a, b),
            _ => false,
        };
        Vec::from_iter(poses.windows(2).map(is_shared))
    };
    assert_eq!(shared("header"), [true, false, true]);
    assert_eq!(shared("pose"), [false, true, false]);
}
