//! Python leaves in the executor. Their source is `test/hosts/python/robot_leaves.py`.

use std::io::{BufRead, BufReader};

use super::*;
use crate::support::{has_py_trees, project};

fn start(graph: &Graph, body: &str, mut parameters: Value) -> Process {
    parameters["python_files"] = json!([project("test/hosts/python/robot_leaves.py")]);
    graph.executor(body, patient(parameters))
}

/// A signal from outside may find the host in either node.
const ODD: &str = r#"<ReactiveSequence><Misbehave name="odd" how="{how}"/><Linger name="odd"/></ReactiveSequence>"#;

#[test]
fn a_host_that_is_killed_hangs_or_crashes_is_a_fault_that_cancels_our_goal() {
    host_faults::kill_hang_and_crash(start, ODD);
}

#[test]
fn ctrl_c_cancels_our_goal_while_a_hosted_node_holds_the_tick() {
    host_faults::interrupt_a_held_tick(start, ODD);
}

#[test]
fn the_host_halts_its_nodes_and_ends_however_the_executor_does() {
    host_faults::end_the_executor(start, ODD);
}

#[test]
fn an_exception_in_an_action_or_a_callback_cancels_our_goal() {
    for leaf in ["RaiseInTask", "RaiseOnThread", "RaiseInCallback"] {
        let graph = Graph::new();
        let mock = Mock::stock(&graph, json!([{"work": "never"}]));
        let later = sequence(&[&until("go", IDLE), &format!("<{leaf}/>")]);
        let body = format!("<Parallel>{}{later}</Parallel>", work(1, ""));
        let executor = start(&graph, &body, json!({"on_finish": "stay"}));
        mock.wait_for("started", 1);
        set(&graph.probe(), "go", true);
        let ending = executor.wait_for_line("ended with");
        assert!(
            ending.contains(leaf) && ending.contains("no such shelf"),
            "{ending}"
        );
        executor.wait_for_line("robot_leaves.py\", line");
        mock.wait_for("canceled", 1);
    }
}

#[test]
fn an_action_that_ends_wakes_the_tree() {
    let graph = Graph::new();
    let body = sequence(&["<NapInTask/>", "<NapOnThread/>", "<NapInTask/>"]);
    assert_eq!(start(&graph, &body, json!({"tick_rate": 0.001})).wait(), 0);
}

#[test]
fn a_halt_cancels_a_task_and_signals_a_thread_before_the_tree_goes_on() {
    let graph = Graph::new();
    let both = until("stop", "<Parallel><Linger/><WaitForHalt/></Parallel>");
    let executor = start(&graph, &sequence(&[&both, "<Linger/>"]), json!({}));
    executor.wait_for_line("started in");
    set(&graph.probe(), "stop", true);
    executor.wait_for_line("the thread saw its halt");
    executor.wait_for_lines("started in", 2);
    let output = executor.output();
    assert!(output.find("halted odd").unwrap() < output.rfind("started in").unwrap());
}

#[test]
fn a_leaf_awaits_an_action_on_a_spinning_node_that_has_our_settings() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{}]));
    let body = sequence(&[
        r#"<SendGoal order="7" result="{status}"/><NodeName result="{node}"/>"#,
        &check("status == 4 && node == 'bt_executor_python_host'"),
    ]);
    let executor = start(&graph, &body, json!({}));
    assert_eq!(executor.wait(), 0, "{}", executor.output());
    mock.wait_for("started", 7);
}

#[test]
fn a_leaf_plans_on_a_message_and_our_leaf_sends_its_path() {
    let graph = Graph::new();
    let probe = graph.probe();
    let paths = probe.subscribe("/path", "nav_msgs/msg/Path");
    let body = r#"<KeepRunningUntilFailure><ForceSuccess><Sequence>
        <RosSubscribe topic_name="goal" type="geometry_msgs/msg/PoseStamped" message="{goal}"/>
        <Halfway goal="{goal}" result="{path}"/>
        <RosPublish topic_name="path" type="nav_msgs/msg/Path" message="{path}"/>
        </Sequence></ForceSuccess></KeepRunningUntilFailure>"#;
    let _executor = start(&graph, body, json!({"tick_rate": 20}));
    let goals = probe.topic("/goal", "geometry_msgs/msg/PoseStamped");
    let path = wait_for("a path", || {
        goals.publish(json!({"header": {"frame_id": "map"}, "pose": {"position": {"x": 3.0}}}));
        paths.messages().pop()
    });
    assert_eq!(path["header"]["frame_id"], "map");
    assert_eq!(path["poses"][0]["pose"]["position"]["x"], 1.5);
}

#[test]
fn a_behaviour_is_set_up_with_the_node_and_loses_its_subscription_with_its_tree() {
    if !has_py_trees() {
        return;
    }
    let graph = Graph::new();
    let probe = graph.probe();
    let parameters = json!({
        "python_files": [project("test/hosts/python/robot_behaviours.py")],
        "on_finish": "stay",
    });
    let body = sequence(&["<Listen/>", &check("heard == 'hello'")]);
    let executor = graph.executor(&body, parameters);
    let words = probe.topic("/words", "std_msgs/msg/String");
    words.publish_every(0.05, json!({"data": "hello"}));
    for run in 1..=3 {
        let ending = executor.wait_for_lines("ended with", run).pop().unwrap();
        assert!(ending.contains("SUCCESS"), "{ending}");
        wait_for("the next run", || probe.trigger("/bt_executor/start").ok());
    }
    // The next tree may be created before the last one is dropped.
    assert!(executor.output().contains("subscriptions: 1"));
    assert!(!executor.output().contains("subscriptions: 3"));
}

/// Runs `leaf` beside a goal once that has started, with standard error a full pipe.
fn with_blocked_console(graph: &Graph, mock: &Mock, leaf: &str) -> (Process, std::path::PathBuf) {
    let later = sequence(&[&until("go", IDLE), leaf]);
    let body = format!(
        r#"<Parallel success_count="1">{}{later}</Parallel>"#,
        work(1, "")
    );
    let parameters = patient(json!({
        "tree_file": graph.tree_file(&body),
        "python_files": [project("test/hosts/python/robot_leaves.py")],
        "host_timeout": 3600,
        "on_finish": "stay",
    }));
    let started =
        hazards::spawn_with_blocked_log(graph, &graph.node_command("bt_executor", &parameters));
    mock.wait_for("started", 1);
    set(&graph.probe(), "go", true);
    started
}

#[test]
fn no_traceback_waits_for_the_console() {
    for leaf in [
        "<RaiseInTask/>",
        "<RaiseInCallback/>",
        r#"<Misbehave how="crash"/>"#,
    ] {
        let graph = Graph::new();
        let mock = Mock::stock(&graph, json!([{"work": "never"}]));
        let _executor = with_blocked_console(&graph, &mock, leaf);
        mock.wait_for("canceled", 1);
    }
}

#[test]
fn a_leaf_prints_to_a_blocked_console_without_waiting_and_the_newest_lines_come_later() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never"}]));
    let (_executor, pipe) = with_blocked_console(&graph, &mock, "<Chatter/>");
    mock.wait_for("canceled", 1);
    let lines = BufReader::new(std::fs::File::open(pipe).unwrap()).lines();
    let lines = lines
        .map(Result::unwrap)
        .take_while(|line| !line.contains("last words"));
    let notes = lines.filter(|line| line.contains("bytes from Python were dropped"));
    assert_ne!(notes.count(), 0);
}
