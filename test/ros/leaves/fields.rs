//! Every kind of field makes the round trip to rclpy and back.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::support::{binary, has_packages, program, project, wait_within};

const MESSAGES: [&str; 13] = [
    "Arrays",
    "BasicTypes",
    "BoundedPlainSequences",
    "BoundedSequences",
    "Builtins",
    "Constants",
    "Defaults",
    "Empty",
    "MultiNested",
    "Nested",
    "Strings",
    "UnboundedSequences",
    "WStrings",
];
/// Enough for valgrind on a busy machine.
const SLOW: Duration = Duration::from_secs(900);
const LATCHED: &str = r#"qos.durability="transient_local""#;

fn samples(echo: &Echo, name: &str) -> Vec<Value> {
    let mut samples: Vec<Value> =
        serde_json::from_value(echo.0.request("samples", json!({"name": name}))).unwrap();
    if name == "BasicTypes" {
        let mut edge = samples[0].clone();
        (edge["float32_value"], edge["float64_value"]) = ("-inf".into(), "nan".into());
        (edge["int64_value"], edge["uint64_value"]) =
            ((i64::MIN + 1).into(), (u64::MAX - 1).into());
        samples.push(edge);
    }
    samples
}

/// As a person would write it: plainly where that is possible, and else as JSON.
fn literal(value: &Value) -> String {
    let plain = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(_) | Value::Object(_) => None,
        scalar => Some(scalar.to_string()),
    };
    let items = value.as_array().and_then(|items| {
        let item = |item| plain(item).filter(|text| !text.is_empty());
        items.iter().map(item).collect::<Option<Vec<_>>>()
    });
    let text = items.map(|items| items.join(";")).or_else(|| plain(value));
    let text = text.unwrap_or_else(|| format!("json:{value}"));
    text.replace('&', "&amp;")
        .replace('"', "&quot;")
        .replace('<', "&lt;")
}

fn attributes(part: &str, sample: &Value, text: impl Fn(&str, &Value) -> String) -> String {
    let fields = sample.as_object().unwrap().iter();
    fields
        .map(|(name, value)| format!(r#"{part}.{name}="{}" "#, text(name, value)))
        .collect()
}

/// Receives each sample, and sends it back whole, field by field, and written out in the tree.
/// Then the same for services and an action. `start` runs the tree.
fn round_trip(graph: &Graph, start: impl FnOnce(&str) -> Process) -> Process {
    let (echo, probe) = (Echo::start(graph), graph.probe());
    let (mut body, mut expected) = (String::new(), Vec::new());
    for name in MESSAGES {
        let type_name = format!("test_msgs/msg/{name}");
        for (number, sample) in samples(&echo, name).into_iter().enumerate() {
            let (topic, back) = (format!("/{name}{number}"), format!("/{name}{number}/back"));
            latched(&probe, &topic, &type_name).publish(sample.clone());
            let keys = attributes("message", &sample, |field, _| format!("{{{name}_{field}}}"));
            let leaf = |tag, topic, fields: &str| {
                format!(r#"<{tag} topic_name="{topic}" type="{type_name}" {LATCHED} {fields}/>"#)
            };
            let whole = format!(r#"message="{{{name}}}""#);
            body += &until(&leaf("RosSubscribe", &topic, &format!("{whole} {keys}")));
            for fields in [
                whole,
                keys,
                attributes("message", &sample, |_, value| literal(value)),
            ] {
                body += &leaf("RosPublish", &back, &fields);
            }
            expected.push((latched(&probe, &back, &type_name).subscribe(), sample));
        }
    }
    let (arrays, basic) = (
        samples(&echo, "Arrays").remove(0),
        samples(&echo, "BasicTypes").remove(1),
    );
    let mut request = arrays.clone();
    request.as_object_mut().unwrap().remove("alignment_check");
    let goal = json!({
        "nested_field_no_pkg": samples(&echo, "Builtins")[0],
        "nested_field": basic,
        "nested_different_pkg": {"sec": -5, "nanosec": 999_999_999},
    });
    let (service, action) = ("test_msgs/srv/Arrays", "test_msgs/action/NestedMessage");
    echo.serve("service", "service", service, json!({}));
    echo.serve("action", "action", action, json!({"hold": true}));
    let call = |fields: &str| {
        format!(
            r#"<RosService service_name="service" type="{service}" {fields} response="{{response}}"/>"#
        )
    };
    let send =
        |fields: &str| format!(r#"<RosAction action_name="action" type="{action}" {fields}/>"#);
    body += &call(&attributes("request", &request, |_, value| literal(value)));
    body += &call(r#"request="{response}""#);
    body += &format!(
        r#"<Script code="feedback := 0"/><Parallel success_count="2">{}<Sequence>{}{}</Sequence></Parallel>"#,
        send(
            &(attributes("goal", &goal, |_, value| literal(value))
                + r#"feedback="{all}" feedback.nested_field.bool_value="{feedback}" result="{result}""#)
        ),
        until(r#"<ScriptCondition code="feedback"/>"#),
        report("feedback"),
    );
    body += &(send(r#"goal="{all}""#) + &send(r#"goal="{result}""#));

    // Feedback for another client's goal, with a sequence in it, has to be freed unread.
    let counting = "test_msgs/action/Fibonacci";
    echo.serve("action", "counting", counting, json!({"hold": true}));
    body += &format!(
        r#"<Script code="first := 0"/><Parallel success_count="1">
             <RosAction action_name="counting" type="{counting}" goal.order="1" feedback.sequence.0="{{first}}"/>{}
           </Parallel><ScriptCondition code="first == 1"/>"#,
        format_args!(
            r#"<Sequence>{}{}</Sequence>"#,
            until(r#"<ScriptCondition code="first != 0"/>"#),
            cue("end")
        ),
    );
    let foreign = probe.send_goal("/counting", counting, json!({"order": 9}));
    assert_eq!(echo.got(1)["order"], 9);

    let executor = start(&format!("<Sequence>{body}</Sequence>"));
    wait_within(SLOW, "the first request", || {
        (echo.count() > 1 || !executor.is_running()).then_some(())
    });
    for (topic, sample) in &expected {
        let mut count = 0;
        topic.wait_for("three messages", |message| {
            assert_eq!(message, sample, "message {count}");
            count += 1;
            count == 3
        });
    }
    assert_eq!([echo.got(2), echo.got(3)], [request.clone(), request]);
    wait_for_report(&reports(&probe), "feedback");
    for number in 4..=6 {
        assert_eq!(echo.got(number), goal);
        echo.release(number, "succeed");
    }
    echo.got(7);
    let mut wanted = foreign.feedback().len() + 5;
    foreign.wait_for_feedback("more feedback", |_| {
        wanted -= 1;
        wanted == 0
    });
    give_cue(&probe, "/end");
    assert_eq!(executor.wait_within(SLOW), 0);
    assert!(!foreign.has_ended());
    assert!(!executor.output().contains("[ERROR]"));
    executor
}

#[test]
fn every_field_kind_makes_the_round_trip() {
    if has_packages(&["test_msgs"]) {
        let graph = Graph::new();
        round_trip(&graph, |body| {
            graph.executor(body, patient(json!({"cancel_timeout": 60})))
        });
    }
}

#[test]
fn the_round_trip_is_clean_under_valgrind() {
    let Some(valgrind) = program("valgrind").filter(|_| has_packages(&["test_msgs"])) else {
        return;
    };
    let graph = Graph::new();
    let executor = round_trip(&graph, |body| {
        let parameters =
            json!({"tree_file": graph.tree_file(body), "cancel_timeout": 60, "tick_rate": 10});
        let plain = graph.node_command("bt_executor", &patient(parameters));
        let mut command = graph.command(valgrind);
        command.arg(format!(
            "--suppressions={}",
            project("test/ros/leaves/libraries.supp").display()
        ));
        command.args([
            "--error-exitcode=99",
            "--fair-sched=yes",
            "--leak-check=full",
            "--num-callers=40",
        ]);
        command.args([
            "--show-leak-kinds=definite,indirect",
            "--errors-for-leak-kinds=definite,indirect",
        ]);
        Process::spawn(
            "valgrind",
            command.arg(binary("bt_executor")).args(plain.get_args()),
        )
    });
    executor.wait_for_line("ERROR SUMMARY: 0 errors");
    println!("{}", executor.output());
}

#[test]
fn paths_constants_seconds_and_refinements_build_one_message() {
    if !has_packages(&["test_msgs"]) {
        return;
    }
    let graph = Graph::new();
    let publish = |name, type_name, fields| {
        format!(r#"<RosPublish topic_name="{name}" type="{type_name}" {LATCHED} {fields}/>"#)
    };
    let body = format!(
        r#"<Sequence><Script code="x := 2.5; late := -0.25"/>{}{}{}</Sequence>"#,
        publish(
            "path",
            "nav_msgs/Path",
            r#"message.poses.1.pose.position.x="{x}" message.poses="0;map;1;1;0;0;0;0;1" message.header.stamp="1.5""#
        ),
        publish(
            "battery",
            "sensor_msgs/msg/BatteryState",
            r#"message.power_supply_status="POWER_SUPPLY_STATUS_FULL" message.voltage=" 12" message.location="é &lt;1&gt;""#
        ),
        publish(
            "times",
            "test_msgs/msg/Builtins",
            r#"message.duration_value="{late}" message.time_value.sec="30.0""#
        ),
    );
    let (_executor, probe) = (
        graph.executor(&body, json!({"on_finish": "stay"})),
        graph.probe(),
    );
    let heard = |name, type_name| {
        latched(&probe, name, type_name)
            .subscribe()
            .wait_for(name, |_| true)
    };
    let path = heard("/path", "nav_msgs/msg/Path");
    assert_eq!(
        path["header"]["stamp"],
        json!({"sec": 1, "nanosec": 500_000_000})
    );
    assert_eq!(path["poses"][0]["header"]["frame_id"], "map");
    let x = |item: usize| path["poses"][item]["pose"]["position"]["x"].as_f64();
    assert_eq!([x(0), x(1)], [Some(1.0), Some(2.5)]);
    let battery = heard("/battery", "sensor_msgs/msg/BatteryState");
    assert_eq!(
        json!([
            battery["power_supply_status"],
            battery["voltage"],
            battery["location"]
        ]),
        json!([4, 12.0, "é <1>"])
    );
    let expected = json!({"duration_value": {"sec": -1, "nanosec": 750_000_000}, "time_value": {"sec": 30, "nanosec": 0}});
    assert_eq!(heard("/times", "test_msgs/msg/Builtins"), expected);
}

/// `scripts/test-many-types` installs 64 more for it.
#[test]
fn one_process_drives_every_installed_action_type() {
    if !has_packages(&["test_msgs"]) {
        return;
    }
    let mut types = BTreeSet::new();
    for prefix in std::env::split_paths(&std::env::var_os("AMENT_PREFIX_PATH").unwrap()) {
        let index = prefix.join("share/ament_index/resource_index/rosidl_interfaces");
        for package in index.read_dir().into_iter().flatten().flatten() {
            let listing = std::fs::read_to_string(package.path()).unwrap();
            let actions = listing
                .lines()
                .filter_map(|line| line.strip_suffix(".action"));
            types.extend(
                actions.map(|action| format!("{}/{action}", package.file_name().display())),
            );
        }
    }
    assert!(types.len() >= 2, "{types:?}");
    let graph = Graph::new();
    let echo = Echo::start(&graph);
    let mut body = String::new();
    for (number, type_name) in types.iter().enumerate() {
        echo.serve("action", &format!("a{number}"), type_name, json!({}));
        body += &format!(r#"<RosAction action_name="a{number}" type="{type_name}"/>"#);
    }
    let executor = graph.executor(&format!("<Sequence>{body}</Sequence>"), patient(json!({})));
    assert_eq!(executor.wait_within(SLOW), 0);
    echo.ended(types.len());
    println!("{} action types", echo.count());
}
