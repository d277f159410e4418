//! `ros2 launch` and `ros2 param`, wherever the real `ros2` exists.

use serde_json::json;

use crate::support::{Graph, Probe, Ros2, Signal, Topic, wait_until};

const LAUNCH: &str = "launch bt_executor bt_executor.launch.py";
/// Publishes once in each tick, and never ends.
const METRONOME: &str = r#"
    <ReactiveSequence>
      <RosPublish topic_name="tick" type="std_msgs/msg/Empty"/>
      <Sleep msec="3600000"/>
    </ReactiveSequence>"#;

fn tree_argument(graph: &Graph, body: &str) -> String {
    format!("tree:={}", graph.tree_file(body).display())
}

/// How many ticks one second of simulated time holds, when it passes in steps of 10 ms.
fn ticks_in_a_second(probe: &Probe, ticks: &Topic, second: u32) -> usize {
    let clock = probe.topic("/clock", "rosgraph_msgs/msg/Clock");
    clock.wait_for_subscriber();
    let before = ticks.messages().len();
    for step in 0..100 {
        clock.publish(json!({"clock": {"sec": second, "nanosec": step * 10_000_000}}));
        probe.get_parameter("/bt_executor", "tick_rate");
    }
    ticks.messages().len() - before
}

#[test]
fn launch_runs_a_tree_to_its_end() {
    let graph = Graph::new();
    let Some(ros2) = Ros2::find(&graph) else {
        return;
    };
    let launch = ros2.start(LAUNCH, &[&tree_argument(&graph, "<AlwaysSuccess/>")]);
    assert_eq!(launch.wait(), 0);
    assert!(launch.output().contains("SUCCESS"));
    assert!(launch.output().contains("process has finished cleanly"));
}

#[test]
fn param_set_changes_the_measured_tick_rate() {
    let graph = Graph::new();
    let Some(ros2) = Ros2::find(&graph) else {
        return;
    };
    let probe = graph.probe();
    let ticks = probe.subscribe("/tick", "std_msgs/msg/Empty");
    let tree = tree_argument(&graph, METRONOME);
    let launch = ros2.start(LAUNCH, &[&tree, "tick_rate:=5", "use_sim_time:=true"]);
    let mut second = 0;
    // A loaded machine can merge ticks, but never adds any.
    let mut rate_reaches = |expected: std::ops::RangeInclusive<usize>| {
        wait_until(&format!("{expected:?} ticks in a second"), || {
            second += 1;
            expected.contains(&ticks_in_a_second(&probe, &ticks, second))
        });
    };
    rate_reaches(4..=6);
    let answer = ros2.ask_node("param set /bt_executor tick_rate 30");
    assert!(answer.contains("Set parameter successful"), "{answer}");
    rate_reaches(28..=32);
    let answer = ros2.ask_node("param set /bt_executor tick_rate 0");
    assert!(answer.contains("Setting parameter failed"), "{answer}");
    rate_reaches(28..=32);

    launch.signal(Signal::Int);
    launch.wait();
    assert!(launch.output().contains("exit code 130"));
}

#[test]
fn only_the_arguments_that_are_given_override_the_parameter_file() {
    for (namespace, node) in [("", "/bt_executor"), ("robot1", "/robot1/bt_executor")] {
        let graph = Graph::new();
        let Some(ros2) = Ros2::find(&graph) else {
            return;
        };
        let tree = graph.tree_file(METRONOME);
        let settings = json!({"tree_file": tree, "tick_rate": 7, "use_sim_time": true});
        let file = json!({node: {"ros__parameters": settings}});
        let file = graph.file("parameters.yaml", file.to_string());
        let file = format!("params_file:={}", file.display());
        let mut arguments = vec![file, "tick_rate:=12.5".into()];
        arguments.extend((!namespace.is_empty()).then(|| format!("namespace:={namespace}")));
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let _launch = ros2.start(LAUNCH, &arguments);

        let probe = graph.probe();
        probe
            .subscribe(&node.replace("bt_executor", "tick"), "std_msgs/msg/Empty")
            .wait_for_publisher();
        assert_eq!(probe.get_parameter(node, "tick_rate"), 12.5);
        assert_eq!(probe.get_parameter(node, "tree_file"), json!(tree));
        assert_eq!(probe.get_parameter(node, "use_sim_time"), true);
    }
}

#[test]
fn tf_follows_the_namespace() {
    let graph = Graph::new();
    let Some(ros2) = Ros2::find(&graph).filter(|_| crate::support::has_packages(&["tf2_msgs"]))
    else {
        return;
    };
    let waits = r#"<Sequence><Sleep msec="600000"/><GoalReached/></Sequence>"#;
    let file = json!({"/**": {"ros__parameters": {"node_sets": ["nav2"]}}});
    let file = graph.file("parameters.yaml", file.to_string());
    let file = format!("params_file:={}", file.display());
    let tree = tree_argument(&graph, waits);
    let _launch = ros2.start(LAUNCH, &[&tree, &file, "namespace:=a"]);
    let probe = graph.probe();
    let tf = probe.topic("/a/tf", "tf2_msgs/msg/TFMessage");
    tf.wait_for_subscriber();
}

#[test]
fn the_sections_of_nav2s_client_nodes_apply_in_a_namespace() {
    let graph = Graph::new();
    let Some(ros2) = Ros2::find(&graph) else {
        return;
    };
    let section = json!({"ros__parameters": {"goal_reached_tol": 0.05}});
    let file = json!({"bt_navigator_navigate_to_pose_rclcpp_node": section});
    let file = graph.file("nav2.yaml", file.to_string());
    let file = format!("params_file:={}", file.display());
    let _launch = ros2.start(
        "launch bt_executor bt_navigator.launch.py",
        &[&file, "namespace:=a"],
    );
    let tolerance = graph
        .probe()
        .get_parameter("/a/bt_navigator", "goal_reached_tol");
    assert_eq!(tolerance, 0.05);
}
