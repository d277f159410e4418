//! Trees that are offered as actions and services, and missions that run on real ROS.

use serde_json::{Value, json};

use super::{NODE, assert_has, start};
use crate::support::{Goal, GoalStatus, Graph, Probe, Process, has_packages, wait_until};

const FIBONACCI: &str = "test_msgs/action/Fibonacci";
const MOCK: &str = "test/ros/goals/server/main.py";

const TREES: &str = r#"<root BTCPP_format="4">
  <BehaviorTree ID="Count">
    <Sequence>
      <Script code="squares := []; xs := range(abs(goal.order))"/>
      <ForEach items="{xs}" item="{x}"><Script code="squares = append(squares, x * x)"/></ForEach>
      <ScriptCondition code="goal.order > 0"/>
      <Sleep msec="3600000" _skipIf="goal.order != 2"/>
      <Script code="squares = ['no&#10;number']" _skipIf="goal.order != 9"/>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Set"><ScriptCondition name="is on" code="request.data"/></BehaviorTree>
  <BehaviorTree ID="Work">
    <RosAction action_name="work" type="test_msgs/action/Fibonacci" goal.order="{goal.order}"/>
  </BehaviorTree>
</root>"#;

const SERVE: &str = "version: 1
serve:
  count: &count
    action: test_msgs/action/Fibonacci
    tree: Count
    feedback: {sequence: squares}
    result: {sequence: squares}
  work_tree: {action: test_msgs/action/Fibonacci, tree: Work, preempt: true}
  set:
    service: std_srvs/srv/SetBool
    tree: Set
    response: {success: succeeded, message: reason}
";

fn parameters(graph: &Graph, leaves: &str) -> Value {
    json!({
        "tree_file": graph.file("trees.xml", TREES),
        "leaf_files": [graph.file("leaves.yaml", leaves)],
        "server_wait_timeout": 100, "goal_ack_timeout": 100, "cancel_timeout": 100,
    })
}

fn send<'a>(probe: &'a Probe, action: &str, order: i32) -> Goal<'a> {
    probe.send_goal(action, FIBONACCI, json!({"order": order}))
}

#[track_caller]
fn assert_ends(goal: Goal, status: GoalStatus, sequence: Value) {
    let outcome = goal.outcome();
    assert_eq!(
        (outcome.status, &outcome.result["sequence"]),
        (status, &sequence)
    );
}

fn set(probe: &Probe, data: bool) -> Value {
    probe.call("/set", "std_srvs/srv/SetBool", json!({"data": data}))
}

/// An rclpy server whose goals run until they are cancelled, and then until `stopped` is opened.
fn servers(graph: &Graph, names: &[&str]) -> Process {
    let mock = graph.python(MOCK, &[]);
    let plan = json!({"work": "never", "stop": "stopped"});
    mock.request("draw_from", json!({"pool": [plan], "seed": 0}));
    for name in names {
        mock.request(
            "offer",
            json!({"name": name, "type_name": FIBONACCI, "unruly": false}),
        );
    }
    mock
}

#[track_caller]
fn wait_for_active(mock: &Process, orders: Value) {
    wait_until(&format!("the goals {orders}"), || {
        mock.request("active", json!({})) == orders
    });
}

#[test]
fn a_served_tree_takes_the_goal_and_gives_its_verdict_and_result() {
    let graph = Graph::new();
    let (probe, executor) = (graph.probe(), start(&graph, parameters(&graph, SERVE)));
    assert_ends(
        send(&probe, "/count", 4),
        GoalStatus::Succeeded,
        json!([0, 1, 4, 9]),
    );
    assert_ends(
        send(&probe, "/count", -2),
        GoalStatus::Aborted,
        json!([0, 1]),
    );
    assert_ends(send(&probe, "/count", 9), GoalStatus::Aborted, json!([]));
    assert_has(
        &executor.wait_for_line("in the result"),
        &["leaves.yaml:7:", r"no\nnumber"],
    );

    assert_eq!(set(&probe, true)["success"], true);
    let failed = set(&probe, false);
    assert_eq!(failed["success"], false);
    assert_has(failed["message"].as_str().unwrap(), &["FAILURE", "is on"]);
}

#[test]
fn a_busy_node_turns_others_away_and_a_cancel_gives_the_result_so_far() {
    let graph = Graph::new();
    let (probe, _executor) = (graph.probe(), start(&graph, parameters(&graph, SERVE)));
    let first = send(&probe, "/count", 2);
    first.wait_for_feedback("the squares", |news| news["sequence"] == json!([0, 1]));
    assert!(!send(&probe, "/count", 1).accepted && !send(&probe, "/work_tree", 1).accepted);
    assert_has(
        set(&probe, true)["message"].as_str().unwrap(),
        &["already running"],
    );
    assert!(first.cancel());
    assert_ends(first, GoalStatus::Canceled, json!([0, 1]));
    assert_ends(send(&probe, "/count", 1), GoalStatus::Succeeded, json!([0]));
}

#[test]
fn a_newer_goal_preempts_once_the_robot_has_stopped_but_not_in_a_pause() {
    let graph = Graph::new();
    let mock = servers(&graph, &["work"]);
    let (probe, _executor) = (graph.probe(), start(&graph, parameters(&graph, SERVE)));
    let first = send(&probe, "/work_tree", 1);
    wait_for_active(&mock, json!([1]));
    let second = send(&probe, "/work_tree", 2);
    mock.wait_for_event("the cancel", |it| it["event"] == "cancel");
    assert!(second.accepted && !first.has_ended());
    assert_eq!(mock.request("count", json!({"event": "received"})), 1);
    mock.request("open", json!({"gate": "stopped"}));
    assert_ends(first, GoalStatus::Aborted, json!([]));
    wait_for_active(&mock, json!([2]));

    probe.trigger(&format!("{NODE}/pause")).unwrap();
    wait_for_active(&mock, json!([]));
    assert!(!send(&probe, "/work_tree", 3).accepted && !second.has_ended());
    probe.trigger(&format!("{NODE}/resume")).unwrap();
    wait_for_active(&mock, json!([2]));
}

#[test]
fn a_reload_changes_what_is_served_unless_it_is_wrong() {
    let graph = Graph::new();
    let (probe, _executor) = (graph.probe(), start(&graph, parameters(&graph, SERVE)));
    let reload = |leaves: String| {
        graph.file("leaves.yaml", leaves);
        probe.trigger(&format!("{NODE}/reload"))
    };
    probe.wait_for_node(NODE);
    for (right, wrong, why) in [
        ("tree: Count", "tree: Cuont", "did you mean `Count`?"),
        (
            "result: {sequence: squares}",
            "result: {sequence: sqaures}",
            "did you mean `squares`?",
        ),
        (
            "result: {sequence:",
            "result: {sequnce:",
            "did you mean `sequence`?",
        ),
    ] {
        assert_has(
            &reload(SERVE.replace(right, wrong)).unwrap_err(),
            &["leaves.yaml:", why],
        );
    }
    reload(
        SERVE.replace("result: {sequence: squares}", "result: {sequence: xs}") + "  again: *count",
    )
    .unwrap();
    for action in ["/count", "/again"] {
        assert_ends(
            send(&probe, action, 3),
            GoalStatus::Succeeded,
            json!([0, 1, 2]),
        );
    }
}

#[test]
fn one_cancel_at_the_top_stops_three_robots_in_their_own_namespaces() {
    let graph = Graph::new();
    let mock = servers(&graph, &["/r1/work", "/r2/work", "/r3/work"]);
    let mut parameters = parameters(&graph, SERVE);
    let _robots = [1, 2, 3].map(|robot| {
        let mut command = graph.node_command("bt_executor", &parameters);
        Process::spawn("robot", command.args(["-r", &format!("__ns:=/r{robot}")]))
    });
    let fleet = [1, 2, 3].map(|robot| {
        format!(r#"<RosAction action_name="r{robot}/work_tree" type="{FIBONACCI}" goal.order="{robot}"/>"#)
    });
    let fleet = format!(
        r#"<root BTCPP_format="4"><BehaviorTree ID="Fleet"><Parallel>{}</Parallel></BehaviorTree></root>"#,
        fleet.concat()
    );
    let serve = format!("version: 1\nserve: {{fleet: {{action: {FIBONACCI}, tree: Fleet}}}}");
    parameters["tree_file"] = json!(graph.file("fleet.xml", fleet));
    parameters["leaf_files"] = json!([graph.file("fleet.yaml", serve)]);
    let (probe, _top) = (graph.probe(), start(&graph, parameters));

    let goal = send(&probe, "/fleet", 0);
    wait_for_active(&mock, json!([1, 2, 3]));
    assert!(goal.cancel());
    for order in 1..=3 {
        mock.wait_for_event("a cancel", |it| {
            it["event"] == "cancel" && it["order"] == order
        });
    }
    assert!(!goal.has_ended(), "the robots are still braking");
    mock.request("open", json!({"gate": "stopped"}));
    assert_eq!(goal.outcome().status, GoalStatus::Canceled);
    assert_eq!(mock.request("active", json!({})), json!([]));
    assert_eq!(mock.request("count", json!({"event": "canceled"})), 3);
}

#[test]
fn execute_tree_returns_the_message_that_the_tree_wrote() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::new();
    let tree = r#"<Sequence><Log level="warn" message="got {payload}"/>
                  <Script code="return_message := from_json(payload).n + 1"/></Sequence>"#;
    let (probe, executor) = (
        graph.probe(),
        graph.executor(tree, json!({"autostart": false})),
    );
    let execute = |payload| super::execute_tree::execute(&probe, "", payload).outcome();
    assert_eq!(execute("{\"n\":\n2}").result["return_message"], "3");
    assert_has(
        &executor.wait_for_line("got "),
        &["[WARN]", r#"got {"n":\n2}"#],
    );
    assert_has(
        execute("{").result["return_message"].as_str().unwrap(),
        &["as JSON"],
    );
}

#[test]
fn now_is_the_ros_time_in_a_script_and_in_a_stamp_and_json_is_sent_as_text() {
    let graph = Graph::new();
    let probe = graph.probe();
    let topic = probe.subscribe("/stamped", "geometry_msgs/msg/PointStamped");
    let tree = r#"<RosPublish topic_name="stamped" type="geometry_msgs/msg/PointStamped"
        wait_for_subscribers="1" message.header.stamp="now" message.point.x="{t}"
        message.header.frame_id='{"gain": 2}'/>"#;
    let tree = format!(
        r#"<KeepRunningUntilFailure><Sequence><Script code="t := now()"/>{tree}</Sequence></KeepRunningUntilFailure>"#
    );
    let clock = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let before = clock();
    let _executor = graph.executor(&tree, json!({"server_wait_timeout": 100, "tick_rate": 10}));
    let message = topic.wait_for("a message", |_| true);
    for time in [&message["header"]["stamp"]["sec"], &message["point"]["x"]] {
        assert!(
            (before..=clock()).contains(&(time.as_f64().unwrap() as u64)),
            "{message}"
        );
    }
    assert_eq!(message["header"]["frame_id"], r#"{"gain": 2}"#);
}
