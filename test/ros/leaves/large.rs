//! A message costs what is read from it.

use serde_json::json;

use super::*;
use crate::support::has_packages;

const GRID: &str = "nav_msgs/msg/OccupancyGrid";
const CELLS: usize = 4_000_000;

/// What the node's peak memory grows by, in bytes a cell, once `leaves` have read a map.
fn cost_of_a_map(leaves: &str) -> Option<usize> {
    let graph = has_packages(&["nav_msgs"]).then(Graph::new)?;
    let parameters = json!({"record_dir": graph.folder().join("runs")});
    let body = format!(
        "<Sequence>{}{}{}{FOR_EVER}</Sequence>",
        report("ready"),
        until(&format!("<Sequence>{leaves}</Sequence>")),
        report("read")
    );
    let (executor, probe) = (graph.executor(&body, parameters), graph.probe());
    let (map, reports) = (Talker::start(&graph, "/map", GRID), reports(&probe));
    wait_for_report(&reports, "ready");
    let before = executor.usage().peak_kb;
    map.picture(json!({"info": {"width": 2000}}), CELLS);
    reports.wait_for("the map", |report| report["data"] == "read");
    Some((executor.usage().peak_kb - before) * 1024 / CELLS)
}

#[test]
fn an_array_of_numbers_is_never_unpacked_to_be_read_copied_sent_or_recorded() {
    let leaves = format!(
        r#"<RosSubscribe topic_name="map" type="{GRID}" message="{{map}}" message.data="{{cells}}"/>
           <ScriptCondition code="len(cells) == {CELLS} &amp;&amp; cells[107] == 7 &amp;&amp; map.data[-1] == 99"/>
           <Script code="map.info.height = 1; same := map"/>
           <SetBlackboard output_key="copy" value="{{cells}}"/>
           <RosPublish topic_name="out" type="{GRID}" message.data="{{copy}}" wait_for_subscribers="0"/>"#
    );
    // One value for each cell would take 24 bytes.
    if let Some(bytes) = cost_of_a_map(&leaves) {
        assert!(bytes < 16, "{bytes} bytes a cell");
    }
}

#[test]
fn only_what_a_leaf_reads_is_converted_and_it_is_right() {
    let graph = Graph::new();
    let leaves = "version: 1
leaves:
  EndsAt:
    subscribe: geometry_msgs/msg/PoseArray
    name: poses
    inputs: {x: double}
    success_if: message.poses[-1].position.x == x && message.header.frame_id == 'map'
  Has:
    subscribe: geometry_msgs/msg/PoseArray
    name: poses
    inputs: {at: int, x: double}
    success_if: len(message.poses) == 3 && message.poses[at].position.x == x
";
    let body = format!(
        r#"<Sequence>{}<EndsAt x="3"/><Has at="1" x="2"/>
           <ScriptCondition code="first == 1 &amp;&amp; second.position.x == 2 &amp;&amp; stamp.sec == 9"/></Sequence>"#,
        until(
            r#"<RosSubscribe topic_name="poses" type="geometry_msgs/msg/PoseArray" message.header.stamp="{stamp}"
                 message.poses.0.position.x="{first}" message.poses.-2="{second}"/>"#
        )
    );
    let executor = graph.executor(
        &body,
        json!({"leaf_files": [graph.file("leaves.yaml", leaves)]}),
    );
    let poses = [1, 2, 3].map(|x| json!({"position": {"x": x}}));
    let talker = Talker::start(&graph, "/poses", "geometry_msgs/msg/PoseArray");
    talker.burst([json!({"header": {"frame_id": "map", "stamp": {"sec": 9}}, "poses": poses})]);
    assert_eq!(executor.wait(), 0);
}

#[test]
fn long_arrays_of_every_number_type_go_through_the_blackboard_unchanged() {
    if !has_packages(&["test_msgs"]) {
        return;
    }
    const TYPE: &str = "test_msgs/msg/UnboundedSequences";
    let graph = Graph::new();
    let each = |number: &dyn Fn(i64) -> Value| Value::from_iter((0..100).map(number));
    let sent = json!({
        "bool_values": each(&|n| (n % 3 == 0).into()),
        "int8_values": each(&|n| (n - 128).into()),
        "int16_values": each(&|n| (n * -300).into()),
        "uint16_values": each(&|n| (65_535 - n).into()),
        "int32_values": each(&|n| (n * -20_000_000).into()),
        "uint32_values": each(&|n| (4_294_967_295 - n).into()),
        "int64_values": each(&|n| (i64::MIN + n).into()),
        "uint64_values": each(&|n| (u64::MAX - n as u64).into()),
        "float32_values": each(&|n| (n as f64 / -4.0 - 1.0).into()),
        "float64_values": each(&|n| (n as f64 / 7.0).into()),
    });
    let body = format!(
        r#"<Sequence>{}<ScriptCondition code="m.int16_values[99] == -29700 &amp;&amp; m.float32_values[1] == -1.25"/>
           <RosPublish topic_name="out" type="{TYPE}" message="{{m}}" wait_for_subscribers="1"/>
           <RosPublish topic_name="out" type="{TYPE}" message.int64_values="{{small}}"/>{FOR_EVER}</Sequence>"#,
        until(&format!(
            r#"<RosSubscribe topic_name="in" type="{TYPE}" message="{{m}}" message.int8_values="{{small}}"/>"#
        ))
    );
    let (_executor, probe) = (graph.executor(&body, patient(json!({}))), graph.probe());
    let out = probe.subscribe("/out", TYPE);
    let talker = Talker::start(&graph, "/in", TYPE);
    talker.burst([sent.clone()]);
    let whole = out.wait_for("the whole message", |it| it["bool_values"] != json!([]));
    for (field, numbers) in sent.as_object().unwrap() {
        assert_eq!(&whole[field], numbers, "{field}");
    }
    let widened = out.wait_for("the wider numbers", |it| it["bool_values"] == json!([]));
    assert_eq!(widened["int64_values"], sent["int8_values"]);
}
