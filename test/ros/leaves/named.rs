//! Named leaves on a node.

use serde_json::json;

use super::*;
use crate::support::{Signal, has_packages};

const LEAVES: &str = r#"
version: 1
leaves:
  Count:
    action: test_msgs/action/Fibonacci
    name: count
    name_port: server
    inputs:
      up_to: {type: int, default: -3, ignore_empty: true}
      lenient: {type: bool, default: false}
      server: {type: string, optional: true}
    outputs:
      story: {type: string, default: "{story}"}
      so_far: int
      result: {type: "int[]", as: numbers}
    memory: {told: ""}
    goal: {order: abs(up_to)}
    resend: true
    timeouts: {server_wait: "server == 'nobody' ? 0.1 : none"}
    on_start: told := 'start'
    on_feedback: so_far := feedback.sequence[0]
    on_result: told += ' result'; numbers := result.sequence
    on_abort: told += ' abort'; numbers := default.numbers
    on_cancel: told += ' cancel'
    on_reject: told += ' reject'
    on_timeout: told += ' timeout'
    on_halt: story := told + ' halt'
    on_success: story := told + ' success'
    on_failure: "story := told + ' failure: ' + reason"
    success_if: result.sequence[0] != 13
    success_despite: {abort: lenient}
  Ask:
    service: test_msgs/srv/BasicTypes
    kind: condition
    name: ask
    inputs: {n: int, note: {type: string, optional: true}}
    outputs: {twice: int}
    request:
      int32_value: n * 2
      uint64_value: 18446744073709551615
      string_value: note
      bool_value: has(note)
    on_response: twice := response.int32_value
    success_if: response.bool_value
  Go:
    publish: geometry_msgs/msg/PoseStamped
    name: go
    qos: {durability: transient_local}
    inputs: {x: double}
    message:
      header.frame_id: "'map'"
      pose: {position: {x: x}}
  IsCharging:
    subscribe: sensor_msgs/msg/BatteryState
    name: battery
    qos: {durability: transient_local}
    outputs: {volts: double}
    on_message: volts := message.voltage
    success_if: message.power_supply_status == POWER_SUPPLY_STATUS_CHARGING
"#;
const FIBONACCI: &str = "test_msgs/action/Fibonacci";

fn start(graph: &Graph, body: &str) -> Option<(Echo, Process, Probe)> {
    let echo = has_packages(&["test_msgs"]).then(|| Echo::start(graph))?;
    echo.serve("action", "count", FIBONACCI, json!({"hold": true}));
    let parameters =
        json!({"leaf_files": [graph.file("leaves.yaml", LEAVES)], "on_finish": "stay"});
    let executor = graph.executor(&format!("<Sequence>{body}</Sequence>"), patient(parameters));
    Some((echo, executor, graph.probe()))
}

#[test]
fn each_ending_of_a_goal_runs_its_scripts() {
    let graph = Graph::new();
    let runs = [
        (
            r#"<Count result="{all}"/><ScriptCondition code="all[2] == 3"/>"#,
            "start result success",
        ),
        (
            r#"<Count up_to="13"/>"#,
            "start result failure: its `success_if` is false",
        ),
        ("<Count/>", "start abort failure: "),
        (r#"<Count lenient="true"/>"#, "start abort success"),
        (r#"<Count lenient="true"/>"#, "start cancel failure: "),
        (r#"<Count server="never"/>"#, "start reject failure: "),
        (r#"<Count server="nobody"/>"#, "start timeout failure: "),
        (
            r#"<Timeout msec="1"><Count server="absent"/></Timeout>"#,
            "start halt",
        ),
    ];
    let run = |(leaf, _)| {
        format!(
            "<ForceSuccess><Sequence>{leaf}</Sequence></ForceSuccess>{}",
            report("{story}")
        )
    };
    let body = runs.map(run).concat() + r#"<ScriptCondition code="all[2] == 3"/>"# + &report("end");
    let Some((echo, _executor, probe)) = start(&graph, &body) else {
        return;
    };
    echo.serve("action", "never", FIBONACCI, json!({"reject": true}));
    for (number, verdict) in (1..).zip(["succeed", "succeed", "abort", "abort"]) {
        echo.release(number, verdict);
    }
    assert_eq!(echo.got(5), json!({"order": 3}));
    probe.call(
        "/count/_action/cancel_goal",
        "action_msgs/srv/CancelGoal",
        json!({}),
    );
    let reports = reports(&probe);
    reports.wait_for("the end", |report| report["data"] == "end");
    for (report, (_, story)) in reports.messages().iter().zip(runs) {
        assert!(
            report["data"].as_str().unwrap().starts_with(story),
            "{report} is not {story}"
        );
    }
}

#[test]
fn a_changed_input_is_sent_again_but_not_an_empty_one_nor_one_that_gives_the_same_goal() {
    let graph = Graph::new();
    let step = |seen: i32, next: &str| {
        let set = next
            .split(' ')
            .map(|n| format!(r#"<Script code="n := {n}"/><Sleep msec="30"/>"#));
        until(&format!(r#"<ScriptCondition code="seen == {seen}"/>"#)) + &set.collect::<String>()
    };
    let body = format!(
        r#"<Script code="n := 1; seen := 0"/>
           <Parallel success_count="2"><Count up_to="{{n}}" so_far="{{seen}}"/><Sequence>{}{}{}</Sequence></Parallel>"#,
        step(1, "0 -1 2"),
        step(2, "2"),
        report("followed"),
    );
    let Some((echo, executor, probe)) = start(&graph, &body) else {
        return;
    };
    wait_for_report(&reports(&probe), "followed");
    assert_eq!(
        json!([echo.got(1), echo.got(2), echo.count()]),
        json!([{"order": 1}, {"order": 2}, 2])
    );
    executor.signal(Signal::Int);
    assert_eq!([echo.ended(1), echo.ended(2)], ["canceled", "canceled"]);
}

#[test]
fn services_and_topics_have_named_leaves_too() {
    let graph = Graph::new();
    let body = format!(
        r#"<Inverter><Ask n="1"/></Inverter><Ask n="21" note="é" twice="{{twice}}"/>{}
           <Script code="x := twice + volts"/><Go x="{{x}}"/>"#,
        until(r#"<IsCharging volts="{volts}"/>"#)
    );
    let Some((echo, _executor, probe)) = start(&graph, &body) else {
        return;
    };
    echo.serve("service", "ask", "test_msgs/srv/BasicTypes", json!({}));
    let battery = latched(&probe, "/battery", "sensor_msgs/msg/BatteryState");
    battery.publish(json!({"voltage": 9.0, "power_supply_status": 2}));
    let seen = |got: Value| json!([got["int32_value"], got["string_value"], got["uint64_value"]]);
    assert_eq!(
        [1, 2].map(|n| seen(echo.got(n))),
        [json!([2, "", u64::MAX]), json!([42, "é", u64::MAX])]
    );
    battery.publish(json!({"voltage": 0.5, "power_supply_status": 1}));
    let pose = latched(&probe, "/go", "geometry_msgs/msg/PoseStamped")
        .subscribe()
        .wait_for("a pose", |_| true);
    assert_eq!(
        json!([pose["header"]["frame_id"], pose["pose"]["position"]["x"]]),
        json!(["map", 42.5])
    );
}

#[test]
fn the_nav2_leaves_fit_the_installed_types_and_read_the_same_from_a_windows_editor() {
    if !has_packages(&["nav2_msgs"]) {
        return;
    }
    let graph = Graph::new();
    let text = std::fs::read_to_string(crate::support::project("config/nav2_leaves.yaml")).unwrap();
    let nodes = |text: &str| {
        let mut command = graph.command(crate::support::binary("btx"));
        let output = command
            .args(["nodes", "--format", "xml", "--leaves"])
            .arg(graph.file("leaves.yaml", text))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    };
    let clean = nodes(&text);
    assert!(clean.contains("spin_dist"));
    assert_eq!(
        nodes(&format!("\u{feff}---\r\n{}", text.replace('\n', "\r\n"))),
        clean
    );
}
