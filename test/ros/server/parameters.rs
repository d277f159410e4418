//! Parameters, from files and while running.

use serde_json::json;

use super::{NODE, UNTIL_GO, assert_has, start};
use crate::support::{Graph, Process, project, wait_for};

fn with_file(graph: &Graph, file: &std::path::Path) -> Process {
    let mut command = graph.node_command("bt_executor", &json!({}));
    Process::spawn("bt_executor", command.arg("--params-file").arg(file))
}

#[test]
fn a_bad_tick_rate_is_refused_and_the_old_one_stays() {
    let graph = Graph::new();
    let probe = graph.probe();
    let _executor = start(&graph, json!({"tick_rate": 20}));
    for bad in [json!(0), json!(-1.5), json!("fast"), json!(1e300)] {
        let reason = probe.set_parameter(NODE, "tick_rate", bad).unwrap_err();
        assert_has(&reason, &["tick_rate must be a number from"]);
        assert_eq!(probe.get_parameter(NODE, "tick_rate"), 20);
    }
    for good in [json!(30), json!(2.5)] {
        probe.set_parameter(NODE, "tick_rate", good).unwrap();
    }
}

#[test]
fn a_parameter_of_behaviortree_ros2_gets_a_warning_with_its_replacement() {
    let graph = Graph::new();
    let old = json!({"tick_frequency": 10, "behavior_trees": ["my_pkg/trees"]});
    let executor = start(&graph, old);
    executor.wait_for_line("tick_frequency is ignored");
    let log = executor.output();
    assert_has(&log, &["tick_frequency is ignored; set tick_rate"]);
    assert_has(&log, &["behavior_trees is ignored; set tree_dirs"]);
    assert!(!log.contains("plugins"), "{log}");
}

#[test]
fn a_bad_value_at_start_up_is_refused_by_name() {
    let graph = Graph::new();
    for (name, value) in [
        ("tick_rate", ".nan"),
        ("tick_rate", "0"),
        ("on_finish", "quit"),
        ("node_sets", "[nav3]"),
        ("cancel_timeout", "-1"),
        ("viewer_port", "70000"),
        ("monitor_address", "here"),
        ("use_sim_time", "1"),
    ] {
        let mut command = graph.node_command("bt_executor", &json!({}));
        command.args(["-p", &format!("{name}:={value}")]);
        let executor = Process::spawn("bt_executor", &mut command);
        assert_eq!(executor.wait(), 2, "{name}");
        assert_has(&executor.output(), &[&format!("{name} must be")]);
        assert!(!executor.output().contains("panicked"));
    }
}

#[test]
fn a_blackboard_parameter_reaches_the_running_tree() {
    let graph = Graph::new();
    let probe = graph.probe();
    let parameters = json!({"blackboard.go": false, "on_finish": "stay", "tick_rate": 0.001});
    let executor = graph.executor(UNTIL_GO, parameters);
    assert!(
        probe
            .set_parameter(NODE, "blackboard.og", json!(true))
            .is_err()
    );
    probe
        .set_parameter(NODE, "blackboard.go", json!(true))
        .unwrap();
    executor.wait_for_line("ended with SUCCESS");
}

#[test]
fn the_shipped_file_holds_every_parameter_at_its_default() {
    let graph = Graph::new();
    let probe = graph.probe();
    let described = || {
        let service = |name| format!("{NODE}/{name}_parameters");
        let listed = probe.call(
            &service("list"),
            "rcl_interfaces/srv/ListParameters",
            json!({}),
        );
        let names = json!({"names": listed["result"]["names"]});
        probe.call(
            &service("describe"),
            "rcl_interfaces/srv/DescribeParameters",
            names,
        )
    };
    let path = project("config/bt_executor.yaml");
    let text = std::fs::read_to_string(&path).unwrap();
    let _shipped = with_file(&graph, &path);
    let mut command = graph.node_command("bt_executor", &json!({}));
    let _plain = Process::spawn("plain", command.args(["-r", "__node:=plain"]));
    for descriptor in described()["descriptors"].as_array().unwrap() {
        let name = descriptor["name"].as_str().unwrap();
        if name == "use_sim_time" {
            continue;
        }
        assert_has(&text, &[&format!(" {name}: ")]);
        assert_ne!(descriptor["description"], "", "{name}");
        let [shipped, plain] = [NODE, "/plain"].map(|node| probe.get_parameter(node, name));
        let is_same = shipped == plain
            || (shipped == json!([""]) && plain == json!([]))
            || (shipped.is_number() && shipped.as_f64() == plain.as_f64());
        assert!(is_same, "{name}: {shipped} and {plain}");
    }
}

#[test]
fn a_namespaced_node_reads_the_shipped_file_and_a_later_argument_outranks_it() {
    let graph = Graph::new();
    let probe = graph.probe();
    let mut command = graph.node_command("bt_executor", &json!({}));
    command
        .arg("--params-file")
        .arg(project("config/bt_executor.yaml"));
    command.args([
        "-r",
        "__ns:=/robot",
        "-p",
        "cancel_timeout:=9.5",
        "-p",
        "tree_dirs:=[]",
    ]);
    let _executor = Process::spawn("bt_executor", &mut command);
    assert_eq!(probe.get_parameter("/robot/bt_executor", "tick_rate"), 100);
    assert_eq!(
        probe.get_parameter("/robot/bt_executor", "cancel_timeout"),
        9.5
    );
}

#[test]
fn a_parameter_file_as_people_save_it_works() {
    let graph = Graph::new();
    let tree = graph.file("arbre é.xml", crate::support::tree_xml("<AlwaysSuccess/>"));
    let text = format!(
        "\u{feff}# réglages\r\nbt_executor:\r\n  ros__parameters:\r\n    tree_file: {tree:?}\r\n    \
         tree_dirs: []\r\n    leaf_files: []\r\n    cancel_timeout: 3 # s\r\n    viewer_port: 0.0\r\n"
    );
    let executor = with_file(&graph, &graph.file("parameters.yaml", text));
    assert_eq!(executor.wait(), 0, "{}", executor.output());
}

#[test]
fn an_empty_list_can_be_typed_with_or_without_a_blank() {
    let graph = Graph::new();
    let tree_file = graph.tree_file("<AlwaysSuccess/>");
    let mut command = graph.node_command("bt_executor", &json!({"tree_file": tree_file}));
    command.args(["-p", "tree_dirs:=[]", "-p", "leaf_files:=[ ]"]);
    assert_eq!(Process::spawn("bt_executor", &mut command).wait(), 0);
}

#[test]
fn a_mistyped_argument_is_refused() {
    let graph = Graph::new();
    for (arguments, help) in [
        ("--params_file x.yaml", "did you mean --params-file?"),
        ("--params-file=x.yaml", "put a space after --params-file"),
        ("tick_rate:=5", "needs -p before it"),
        ("-- tick_rate:=5", "write --ros-args -p tick_rate:=5"),
        ("-- --params-file x.yaml", "with --ros-args"),
        ("-- -p on_finish:=stay", "with --ros-args"),
        (
            "-- autostart:=false",
            "write --ros-args -p autostart:=false",
        ),
        ("-p tick_rate=5", "write `NAME:=VALUE`"),
        ("-p", "trailing -p"),
    ] {
        let mut command = graph.node_command("bt_executor", &json!({}));
        let executor = Process::spawn("bt_executor", command.args(arguments.split(' ')));
        assert_eq!(executor.wait(), 2, "{arguments}");
        assert_has(&executor.output(), &[help]);
    }
}

#[test]
fn a_misspelt_parameter_in_the_nodes_own_section_gets_a_warning() {
    let graph = Graph::new();
    let sections = "bt_executor: {ros__parameters: {tick_rat: 5, wheel_base: 1}}\n\
                    /**: {ros__parameters: {tree_files: other}}";
    let executor = with_file(&graph, &graph.file("parameters.yaml", sections));
    executor.wait_for_line("no parameter tick_rat; did you mean tick_rate?");
    let unread = executor.wait_for_line("nothing reads these parameters");
    assert!(unread.ends_with(": wheel_base"), "{unread}");
    assert!(!executor.output().contains("tree_files"));
}

#[test]
fn a_file_with_no_section_for_the_node_gets_a_warning() {
    let graph = Graph::new();
    let sections = "bt_action_server: {ros__parameters: {tick_rate: 5}}";
    let executor = with_file(&graph, &graph.file("parameters.yaml", sections));
    let warning = executor.wait_for_line("parameters.yaml has no section for /bt_executor");
    assert!(warning.ends_with("bt_action_server"), "{warning}");
}

#[test]
fn a_misspelt_key_gets_a_warning_and_a_key_for_a_later_tree_gets_none() {
    let graph = Graph::new();
    let keys = json!({"blackboard.go": false, "blackboard.og": true, "blackboard.charger": 1});
    let executor = graph.executor(UNTIL_GO, keys);
    executor.wait_for_line("no parameter blackboard.og; did you mean blackboard.go?");
    graph.probe().trigger("/bt_executor/halt").unwrap();
    executor.wait_for_line("ended with");
    assert!(!executor.output().contains("charger"));
}

#[test]
fn a_later_value_that_ros_passes_over_gets_a_warning() {
    let graph = Graph::new();
    let mut command = graph.node_command("bt_executor", &json!({"tick_rate": 7}));
    let executor = Process::spawn("bt_executor", command.args(["-p", "tick_rate:=2.5"]));
    executor.wait_for_line("tick_rate is 7, as ROS prefers that to the later 2.5");
}

#[test]
fn a_file_that_ros_refuses_gets_its_line_and_a_fix() {
    let graph = Graph::new();
    let section = "bt_executor:\n  ros__parameters:\n    a: &a 1\n";
    for (text, place, fix) in [
        (
            "bt_executor:\n  ros_parameters:\n    a: 1".into(),
            ":3:5",
            "two underscores",
        ),
        (format!("{section}    b: [1, 2.5]"), ":4:5", "only reals"),
        (
            format!("{section}    b:\n    c: 1"),
            ":4:5",
            "give it a value",
        ),
        (format!("{section}    b: *a"), ":4:5", "write the value out"),
        (format!("{section}\n\n    b: c: d"), ":6:", "double quotes"),
    ] {
        let executor = with_file(&graph, &graph.file("mine.yaml", text));
        assert_eq!(executor.wait(), 2);
        assert_has(&executor.output(), &[&format!("mine.yaml{place}"), fix]);
    }
}

#[test]
fn declarations_and_changes_are_published_as_events() {
    let graph = Graph::new();
    let probe = graph.probe();
    let events = probe.subscribe("/parameter_events", "rcl_interfaces/msg/ParameterEvent");
    let parameters = json!({"blackboard.go": false, "blackboard.late": 3, "on_finish": "stay"});
    let _executor = graph.executor(UNTIL_GO, parameters);
    let told = |list: &str, name: &str| {
        let mut ours = events
            .messages()
            .into_iter()
            .filter(|it| it["node"] == NODE);
        let event = ours.rfind(|it| it[list][0]["name"] == name)?;
        Some(event[list][0]["value"].clone())
    };
    // The topic is volatile, so nothing arrives until the two ends have met.
    wait_for("a first event", || {
        probe.set_parameter(NODE, "tree_id", json!("")).unwrap();
        told("changed_parameters", "tree_id")
    });
    assert!(
        probe
            .set_parameter(NODE, "cancel_timeout", json!(-1))
            .is_err()
    );
    let tree = graph.tree_file(r#"<ScriptCondition code="late"/>"#);
    for (name, value, kind, field) in [
        ("tick_rate", json!(2.5), 3, "double_value"),
        ("tree_file", json!(tree), 4, "string_value"),
        ("blackboard.go", json!([1, 2]), 7, "integer_array_value"),
        ("use_sim_time", json!(true), 1, "bool_value"),
    ] {
        probe.set_parameter(NODE, name, value.clone()).unwrap();
        let seen = wait_for(name, || told("changed_parameters", name));
        assert_eq!((&seen["type"], &seen[field]), (&json!(kind), &value));
    }
    assert_eq!(told("changed_parameters", "cancel_timeout"), None);
    probe.trigger("/bt_executor/reload").unwrap();
    let new = wait_for("the new key", || told("new_parameters", "blackboard.late"));
    assert_eq!(new["integer_value"], 3);
}

#[test]
fn the_navigator_takes_the_sections_of_nav2s_client_nodes() {
    let graph = Graph::new();
    let sections = "\
bt_navigator_navigate_to_pose_rclcpp_node:
  ros__parameters: {goal_reached_tol: 0.05, use_sim_time: true}
bt_navigator_navigate_through_poses_rclcpp_node:
  ros__parameters: {robot_base_frame: chassis}
bt_navigator:
  ros__parameters: {goal_reached_tol: 0.5, global_frame: site}
";
    let mut command = graph.node_command("bt_navigator", &json!({}));
    command
        .arg("--params-file")
        .arg(graph.file("nav2.yaml", sections));
    let (_navigator, probe) = (Process::spawn("bt_navigator", &mut command), graph.probe());
    let values = [
        "goal_reached_tol",
        "robot_base_frame",
        "global_frame",
        "use_sim_time",
    ]
    .map(|name| probe.get_parameter("/bt_navigator", name));
    assert_eq!(json!(values), json!([0.05, "chassis", "site", false]));
}

#[test]
fn lyricals_pause_services_are_offered_with_its_set_of_nodes() {
    let graph = Graph::new();
    let probe = graph.probe();
    let tree = "<PauseResumeController pause_service_name='/hold' resume_service_name='/go_on'>
        <Sleep msec='600000'/></PauseResumeController>";
    let parameters = json!({"node_sets": ["nav2-lyrical"], "on_finish": "stay"});
    let _executor = graph.executor(tree, parameters);
    assert_eq!(probe.trigger("/go_on"), Err("it is not paused".into()));
    probe.trigger("/hold").unwrap();
    assert_eq!(probe.trigger("/hold"), Err("it is paused already".into()));
    probe.trigger("/go_on").unwrap();
}
