//! What is refused at load, by the node and by `btx check` alike.

use serde_json::json;

use crate::support::{Graph, Process, binary, has_packages};

/// Each problem as `line:column message; fix`.
fn check(graph: &Graph, body: &str, leaves: &str) -> Vec<String> {
    let leaves = graph.file("leaves.yaml", format!("version: 1\nleaves:\n{leaves}"));
    let mut command = graph.command(binary("btx"));
    command
        .args(["check", "--format", "json", "--leaves"])
        .args([leaves, graph.tree_file(body)]);
    let output = command.output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let errors = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["severity"] == "error");
    let tell = |it: &serde_json::Value| {
        format!(
            "{}:{} {}; {}",
            it["line"], it["column"], it["message"], it["help"]
        )
        .replace('"', "")
    };
    errors.map(tell).collect()
}

#[track_caller]
fn assert_only(found: &[String], expected: &str) {
    assert!(
        found.len() == 1 && found[0].contains(expected),
        "{expected}: {found:?}"
    );
}

#[test]
fn a_wrong_type_field_or_literal_has_a_place_and_a_fix() {
    if !has_packages(&["test_msgs"]) {
        return;
    }
    let graph = Graph::new();
    for (name, attribute, expected) in [
        (
            "BasicType",
            "",
            "2:7 unknown type `test_msgs/msg/BasicType`; did you mean `test_msgs/msg/BasicTypes`?",
        ),
        (
            "BasicTypes",
            "message.int8_valeu='1'",
            "3:1 test_msgs/msg/BasicTypes has no field `int8_valeu`; did you mean `int8_value`?",
        ),
        (
            "BasicTypes",
            "mesage.int8_value='1'",
            "did you mean `message.int8_value`?",
        ),
        (
            "BasicTypes",
            "message.int8_value='128'",
            "3:21 the string '128' does not fit `message.int8_value`; expected a whole number from -128 to 127",
        ),
        ("BasicTypes", "message.uint8_value='-1'", "from 0 to 255"),
        ("BasicTypes", "message.int32_value='1.5'", "a whole number"),
        (
            "BasicTypes",
            "message.uint64_value='18446744073709551616'",
            "a whole number",
        ),
        (
            "BasicTypes",
            "message.float32_value='1e39'",
            "that a float32 holds",
        ),
        (
            "BasicTypes",
            "message.float64_value='1,5'",
            "that a float64 holds",
        ),
        (
            "BasicTypes",
            "message.float64_value='speed'",
            "to read a key, write {speed}",
        ),
        ("BasicTypes", "message.bool_value='2'", "true or false"),
        (
            "BasicTypes",
            "message.int8_value.x='1'",
            "end the path at `int8_value`",
        ),
        ("BasicTypes", "message..x='1'", "not a path"),
        (
            "BasicTypes",
            r#"message='json:{"int8_vale":1}'"#,
            "did you mean `int8_value`?",
        ),
        (
            "Strings",
            "message.bounded_string_value='twenty-three characters'",
            "the limit is 22",
        ),
        (
            "Arrays",
            "message.int8_values='1;2'",
            "expected 3 items, not 2",
        ),
        (
            "Arrays",
            "message.int8_values.3='1'",
            "holds at most 3 items",
        ),
        (
            "BoundedSequences",
            "message.int8_values='1;2;3;4'",
            "at most 3 items",
        ),
        (
            "UnboundedSequences",
            "message.int8_values.99999='1'",
            "give the whole list",
        ),
        (
            "UnboundedSequences",
            "message.basic_types_values.int8_value='1'",
            "pick an item first",
        ),
        (
            "Builtins",
            "message.duration_value='3e9'",
            "at most 2147483647 seconds",
        ),
        (
            "Empty",
            "qos.reliability='relaible'",
            "`reliable` or `best_effort`",
        ),
        ("Empty", "qos.depth='0'", "from 1 to 1000"),
        ("Empty", "qos.depth='{depth}'", "cannot come from a key"),
        (
            "Empty",
            "server_wait_timeout='-1'",
            "expected seconds, 0 or more",
        ),
    ] {
        let body =
            format!("<RosPublish topic_name='t'\ntype='test_msgs/msg/{name}'\n{attribute}/>");
        assert_only(&check(&graph, &body, ""), expected);
    }
}

#[test]
fn a_named_leaf_is_compared_with_its_installed_type() {
    let graph = Graph::new();
    let battery = "subscribe: sensor_msgs/msg/BatteryState, name: b";
    let duration = "publish: builtin_interfaces/Duration, name: d";
    for (leaf, expected) in [
        (
            "service: std_srvs/srv/SetBol, name: s".into(),
            "3:16 unknown type `std_srvs/srv/SetBol`; did you mean",
        ),
        (
            "inputs: {p: geometry_msgs/msg/Pos}".into(),
            "did you mean `geometry_msgs/msg/Pose`?",
        ),
        (
            format!("{duration}, message: {{secs: 1}}"),
            "did you mean `sec`?",
        ),
        (
            format!("{duration}, message: {{sec: 1.5}}"),
            "a whole number",
        ),
        (
            format!("{duration}, message: {{sec: 3 / 2}}"),
            "a whole number",
        ),
        (
            format!("{battery}, success_if: message.percentag > 0"),
            "did you mean `percentage`?",
        ),
        (
            format!("{battery}, success_if: POWER_SUPPLY_STATUS_CHARGIN"),
            "did you mean `POWER_SUPPLY_STATUS_CHARGING`?",
        ),
        (format!("{battery}, max_age: -1"), "expected seconds"),
    ] {
        assert_only(
            &check(&graph, "<AlwaysSuccess/>", &format!("  A: {{{leaf}}}")),
            expected,
        );
    }
    let leaves = format!("  A: {{{duration}, inputs: {{s: double}}, message: {{sec: s * 2}}}}");
    assert_eq!(check(&graph, "\n<A s='1.5'/>", &leaves), [""; 0]);
    assert_only(
        &check(&graph, "\n<A s='1.25'/>", &leaves),
        "2:7 the value does not fit `message.sec`",
    );
}

#[test]
fn a_leaf_whose_package_is_missing_is_only_refused_when_it_is_used() {
    let graph = Graph::new();
    let leaves = "  Grip: {action: absent_msgs/action/Grip, name: grip}";
    assert_eq!(check(&graph, "<AlwaysSuccess/>", leaves), [""; 0]);
    assert_only(
        &check(&graph, "\n<Grip/>", leaves),
        "2:2 `Grip` cannot be used",
    );
}

#[test]
fn without_nav2_msgs_the_node_refuses_a_nav2_leaf_by_name_and_runs_other_trees() {
    let graph = Graph::new();
    // A prefix that has every installed package but that one.
    let index = "share/ament_index/resource_index";
    let mut prefixes = Vec::new();
    let sourced = std::env::var_os("AMENT_PREFIX_PATH").unwrap();
    for (number, real) in std::env::split_paths(&sourced).enumerate() {
        let prefix = graph.folder().join(number.to_string());
        let mut folders = vec![std::path::PathBuf::new()];
        while let Some(folder) = folders.pop() {
            std::fs::create_dir_all(prefix.join(&folder)).unwrap();
            for entry in real
                .join(&folder)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
            {
                let path = folder.join(entry.file_name());
                if std::path::Path::new(index)
                    .join("rosidl_interfaces")
                    .starts_with(&path)
                {
                    folders.push(path);
                } else if entry.file_name() != "nav2_msgs" {
                    std::os::unix::fs::symlink(entry.path(), prefix.join(path)).unwrap();
                }
            }
        }
        prefixes.push(prefix);
    }
    let run = |body: &str| {
        let parameters = json!({"tree_file": graph.tree_file(body), "node_sets": ["nav2"]});
        let mut command = graph.node_command("bt_executor", &parameters);
        Process::spawn(
            "bt_executor",
            command.env(
                "AMENT_PREFIX_PATH",
                std::env::join_paths(&prefixes).unwrap(),
            ),
        )
    };
    assert_eq!(
        run("<WouldAPlannerRecoveryHelp error_code='208'/>").wait(),
        0
    );
    let refused = run("<Spin/>");
    assert_eq!(refused.wait(), 2);
    assert!(
        refused
            .wait_for_line("`Spin` cannot be used")
            .contains("`nav2_msgs` is not installed")
    );
}
