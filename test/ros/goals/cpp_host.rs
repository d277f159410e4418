//! Whatever becomes of the C++ host, no goal is left and no host outlives the executor.

use std::{path::Path, process::Command};

use serde_json::json;

use super::*;
use crate::support::{Cpp, Signal, wait_until};

fn start(cpp: &Cpp, graph: &Graph, body: &str, mut parameters: Value) -> Process {
    parameters["tree_file"] = json!(graph.tree_file(body));
    parameters["plugins"] = json!([cpp.file("libnodes.so"), cpp.file("libros_plugin.so")]);
    let mut command = graph.node_command("bt_executor", &patient(parameters));
    Process::spawn("bt_executor", command.env("PATH", cpp.search_path()))
}

/// The process in which `Misbehave` has started for the nth time.
fn host(executor: &Process, nth: usize) -> String {
    let line = executor.wait_for_lines("started in ", nth).pop().unwrap();
    line.rsplit(' ').next().unwrap().into()
}

fn has_ended(pid: &str) -> bool {
    let status = std::fs::read_to_string(Path::new("/proc").join(pid).join("status"));
    status.map_or(true, |status| status.contains("State:\tZ"))
}

fn send(signal: &str, pid: &str) {
    let mut kill = Command::new("sh");
    kill.args(["-c", &format!("kill -s {signal} {pid}")]);
    assert!(kill.status().unwrap().success());
}

const ODD: &str = r#"<Misbehave name="odd" tick="{how}"/>"#;

#[test]
fn a_host_that_is_killed_hangs_or_crashes_is_a_fault_that_cancels_our_goal() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let body = format!("<Parallel>{}{ODD}</Parallel>", work(1, ""));
    let parameters = json!({"blackboard.how": "well", "on_finish": "stay"});
    let executor = start(cpp, &graph, &body, parameters);
    let mut hosts = Vec::new();
    for (nth, (how, words)) in (1..).zip([
        ("KILL", "SIGKILL"),
        ("crash", "SIGSEGV"),
        ("throw", "no such shelf"),
        ("hang", "within 2 s (host_timeout)"),
        ("STOP", "within 2 s (host_timeout)"),
    ]) {
        mock.wait_for_nth(nth, "started", 1);
        let host = host(&executor, nth);
        assert!(!hosts.contains(&host), "each run has a fresh host");
        assert!(hosts.iter().all(|earlier: &String| has_ended(earlier)));
        let timeout = |seconds: f64| probe.set_parameter(NODE, "host_timeout", seconds.into());
        if words.contains("host_timeout") {
            timeout(2.0).unwrap();
        }
        match how {
            "KILL" | "STOP" => send(how, &host),
            _ => set(&probe, "how", how),
        }
        let ending = executor.wait_for_lines("ended with", nth).pop().unwrap();
        assert!(
            ending.contains("\"odd\"") && ending.contains(words),
            "{ending}"
        );
        mock.wait_for_nth(nth, "canceled", 1);
        assert_eq!(mock.active(), [0; 0]);
        hosts.push(host);
        set(&probe, "how", "well");
        timeout(60.0).unwrap();
        wait_until("the next run", || {
            probe.trigger("/bt_executor/start").is_ok()
        });
    }
}

#[test]
fn ctrl_c_cancels_our_goal_while_a_hosted_node_holds_the_tick() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let body = format!("<Parallel>{}{ODD}</Parallel>", work(1, ""));
    let parameters = json!({"blackboard.how": "well", "host_timeout": 3600});
    let executor = start(cpp, &graph, &body, parameters);
    mock.wait_for("started", 1);
    set(&probe, "how", "hang");
    executor.wait_for_line("hanging");
    executor.signal(Signal::Int);
    mock.wait_for("canceled", 1);
}

#[test]
fn the_host_halts_its_nodes_and_ends_however_the_executor_does() {
    let Some(cpp) = Cpp::get() else { return };
    let graph = Graph::new();
    for (signal, how, last_words) in [
        (Signal::Int, "well", "halted odd"),
        (Signal::Kill, "well", "halted odd"),
        (Signal::Kill, "hang", "hanging"),
    ] {
        let executor = start(cpp, &graph, ODD, json!({"blackboard.how": how}));
        let host = host(&executor, 1);
        executor.signal(signal);
        // It waits for the end of the output, which the host writes to as well.
        executor.wait();
        wait_until("the host to end", || has_ended(&host));
        assert!(executor.output().contains(last_words));
    }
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
