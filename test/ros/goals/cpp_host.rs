//! Whatever becomes of the C++ host, no goal is left and no host outlives the executor.

use serde_json::json;

use super::*;
use crate::support::Cpp;

fn start(cpp: &Cpp, graph: &Graph, body: &str, mut parameters: Value) -> Process {
    parameters["tree_file"] = json!(graph.tree_file(body));
    parameters["plugins"] = json!([cpp.file("libnodes.so"), cpp.file("libros_plugin.so")]);
    let mut command = graph.node_command("bt_executor", &patient(parameters));
    Process::spawn("bt_executor", command.env("PATH", cpp.search_path()))
}

fn starter(cpp: &Cpp) -> impl host_faults::Start {
    move |graph: &Graph, body: &str, parameters| start(cpp, graph, body, parameters)
}

const ODD: &str = r#"<Misbehave name="odd" tick="{how}"/>"#;

#[test]
fn a_host_that_is_killed_hangs_or_crashes_is_a_fault_that_cancels_our_goal() {
    let Some(cpp) = Cpp::get() else { return };
    host_faults::kill_hang_and_crash(starter(cpp), ODD);
}

#[test]
fn ctrl_c_cancels_our_goal_while_a_hosted_node_holds_the_tick() {
    let Some(cpp) = Cpp::get() else { return };
    host_faults::interrupt_a_held_tick(starter(cpp), ODD);
}

#[test]
fn the_host_halts_its_nodes_and_ends_however_the_executor_does() {
    let Some(cpp) = Cpp::get() else { return };
    host_faults::end_the_executor(starter(cpp), ODD);
}

#[test]
fn a_slow_condition_delays_its_tick_and_a_thread_wakes_the_tree() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    let body = sequence(&[r#"<Slow msec="300"/>"#, "<Threaded/>"]);
    let executor = start(cpp, &graph, &body, json!({"tick_rate": 0.001}));
    assert_eq!(executor.wait(), 0);
    assert_eq!(executor.output().matches("thinking").count(), 1);
}

#[test]
fn a_plugin_of_behaviortree_ros2_gets_its_parameters() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    let parameters = json!({"ros_plugins_timeout": 250});
    let executor = start(cpp, &graph, "<MoveRobot/>", parameters);
    executor.wait_for_line("with a timeout of 250");
}

#[test]
fn a_constructor_sees_the_blackboard_parameters_and_can_refuse_the_tree() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    let body = sequence(&[IDLE, r#"<Misbehave name="odd" create="{how}"/>"#]);
    let executor = start(cpp, &graph, &body, json!({"blackboard.how": "throw"}));
    assert_eq!(executor.wait(), 2);
    executor.wait_for_line("no such shelf");
}

#[test]
fn a_hosted_node_plans_on_a_message_and_our_leaf_sends_its_path() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    let probe = graph.probe();
    let paths = probe.subscribe("/path", "nav_msgs/msg/Path");
    let body = r#"<KeepRunningUntilFailure><ForceSuccess><Sequence>
        <RosSubscribe topic_name="goal" type="geometry_msgs/msg/PoseStamped" message="{goal}"/>
        <Plan goal="{goal}" steps="2" path="{path}"/>
        <RosPublish topic_name="path" type="nav_msgs/msg/Path" message="{path}"/>
        </Sequence></ForceSuccess></KeepRunningUntilFailure>"#;
    let _executor = start(cpp, &graph, body, json!({"tick_rate": 20}));
    let goals = probe.topic("/goal", "geometry_msgs/msg/PoseStamped");
    let path = wait_for("a path", || {
        goals.publish(json!({"header": {"frame_id": "map"}, "pose": {"position": {"x": 3.0}}}));
        paths.messages().pop()
    });
    assert_eq!(path["header"]["frame_id"], "map");
    assert_eq!(path["poses"][0]["pose"]["position"]["x"], 1.5);
}

#[test]
fn a_blackboard_parameter_reaches_a_key_that_only_a_plugin_knows_of() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    let body = sequence(&[r#"<DoubleDirectly from="a" to="b"/>"#, &check("b == 6")]);
    let executor = start(cpp, &graph, &body, json!({"blackboard.a": 3}));
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_decorator_that_ticks_its_child_for_ever_runs_into_host_timeout() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    let body = format!("<SpinOnChild>{IDLE}</SpinOnChild>");
    let executor = start(cpp, &graph, &body, json!({"host_timeout": 2}));
    assert_eq!(executor.wait(), 3);
    let ending = executor.wait_for_line("fault in SpinOnChild");
    assert!(ending.contains("host_timeout"), "{ending}");
}
