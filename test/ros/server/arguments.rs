//! The same command lines and parameter files, given to our node and to an rclpy node.

use bt_executor::ros::{MessageType, Ros, ServiceType};
use rclrs::{ParameterValue, QoSProfile};
use serde_json::{Value, json};

use crate::support::{Graph, Process};

const REPORTER: &str = "BT_EXECUTOR_TEST_REPORTER";
const PARAMETERS: [&str; 4] = ["a", "b", "c.d", "c.e.f"];
const NAMES: [&str; 3] = ["scan", "/map", "~/own"];

/// What follows `--ros-args`, with `@` for each file in turn, and then those files. In a file, `$`
/// is `ros__parameters` and `OWN` begins the node's own section.
const ACCEPTED: &[(&str, &[&str])] = &[
    ("", &[]),
    // Values.
    ("-p a:=1 -p b:=1.0 -p c.d:=text -p c.e.f:=true", &[]),
    ("-p a:=010 -p b:=0x1F -p c.d:=1e3 -p c.e.f:=1_000", &[]),
    (
        "--param a:='1' -p b:=[1,2] -p c.d:=[x,z] -p c.e.f:=-.inf",
        &[],
    ),
    ("@", &["OWN{a: .inf, b: .nan, c: {d: -0.0, e: {f: 010}}}"]),
    ("@", &["OWN{a: y, b: Off, c.d: 'yes', c.e.f: tRue}"]),
    ("@", &["OWN{a: null, b: ~, c.d: '', c.e.f: 2024-01-01}"]),
    (
        "@",
        &["OWN{a: 9223372036854775807, b: 9223372036854775808, c.d: 1e-400, c.e.f: 09}"],
    ),
    ("@", &["OWN{a: 0o17, b: +5, c.d: 1., c.e.f: 1.2.3}"]),
    (
        "@",
        &["OWN{a: infinity, b: 0.1, c.d: 1.7976931348623157e308, c.e.f: 0x1p-2}"],
    ),
    (
        "@",
        &["OWN{a: [on, no], b: [1.5, .inf], c.d: ['1', x], c.e.f: ['']}"],
    ),
    (
        "@",
        &["OWN{a: \"\\t\\\\\\\"\\u0085\\u2028\\x7f é 🤖\", b: 'it''s #1: [x]'}"],
    ),
    (
        "@",
        &["OWN\n    a: |\n      one\n      two\n    b: >-\n      three\n      four\n"],
    ),
    (
        "@",
        &["OWN\n    a: !!python/tuple\n    - p\n    - q\n    b: !!str 5\n    c.d: !!float 2"],
    ),
    ("@", &["OWN{a: [[1, 2]], b: &unused 3}"]),
    (
        "@",
        &["\u{feff}# note\r\nbt_executor:\r\n  $:\r\n    a: 3 # s\r\n    b: x\r\n"],
    ),
    ("@", &["# nothing\n"]),
    ("@", &["OWN{}"]),
    // Which sections apply.
    ("@", &["/bt_executor: {$: {a: 1}}\nother: {$: {b: 2}}"]),
    (
        "@ -r __ns:=/r",
        &["OWN{a: 1}\nr: {bt_executor: {$: {b: 2}}}"],
    ),
    (
        "@ -r __ns:=/r/s",
        &["/**/bt_executor: {$: {a: 1}}\n/*/bt_executor: {$: {b: 2}}"],
    ),
    (
        "@ -r __ns:=/r/s",
        &["/r/*/bt_executor: {$: {a: 1}}\n/r/**: {$: {b: 2}}"],
    ),
    (
        "@",
        &["/*: {$: {a: 1}}\n/**/bt_executor: {$: {b: 2}}\n/*/*: {$: {c.d: 3}}"],
    ),
    ("@ -r __ns:=/r", &["/**:\n  bt_executor:\n    $: {a: 1}"]),
    ("@ -r __node:=main", &["OWN{a: 1}\nmain: {$: {b: 2}}"]),
    ("-p bt_executor:a:=1 -p other:b:=2", &[]),
    ("-r __ns:=/r -p bt_executor:a:=1", &[]),
    // Which value wins.
    ("@", &["OWN{a: 1, b: 1}\nOWN{a: 2}"]),
    ("@", &["OWN{a: 1, b: 1}\n/**: {$: {a: 2}}"]),
    ("@", &["/**: {$: {a: 1, b: 1}}\nOWN{a: 2}"]),
    ("@", &["/**: {$: {a: 1}}\nOWN{a: 2}\n/**: {$: {a: 3}}"]),
    ("@", &["---\nOWN{a: 1, b: 1}\n---\nOWN{a: 2}\n...\n"]),
    ("@", &["OWN{a: 1, a: 2, c: {d: 1}, c.d: 2}"]),
    ("@ @", &["OWN{a: 1, b: 1}", "OWN{a: 2}"]),
    ("@ @", &["OWN{a: 1, b: 1}", "/**: {$: {a: 2}}"]),
    ("@ -p a:=2", &["OWN{a: 1}"]),
    ("-p a:=2 @", &["OWN{a: 1}"]),
    ("-p b:=1 @ -p a:=2", &["OWN{a: 1}"]),
    (
        "-p a:=1 -p a:=2 -p b:=1 -p b:=2.5 -p c.d:=2.5 -p c.d:=1",
        &[],
    ),
    (
        "-p a:=1 -- mine --ros-args -p b:=2 --disable-rosout-logs --log-level warn",
        &[],
    ),
    // Names.
    ("-r __name:=x -r __node:=z -r __ns:=/r -r __ns:=/s", &[]),
    (
        "-r __node:=x -r bt_executor:__ns:=/r -r x:__ns:=/s @",
        &["/s/x: {$: {a: 1}}"],
    ),
    (
        "-r other:__node:=x -r other:scan:=no -r bt_executor:/map:=yes",
        &[],
    ),
    (
        "-r __ns:=/r -r scan:=laser -r /map:=map -r ~/own:=/shared",
        &[],
    ),
    (
        "-r scan:=one -r scan:=two -r one:=three --remap map:=~/map",
        &[],
    ),
    (
        "-r rostopic://scan:=topic -r rosservice:///map:=service",
        &[],
    ),
    ("-- scan:=old __ns:=/style", &[]),
];

/// rclpy logs an error and goes on, where rclcpp throws.
const NOT_A_FLAG: (&str, &[&str]) = ("@", &["OWN{use_sim_time: 1}"]);

const REFUSED: &[(&str, &[&str])] = &[
    ("--params_file x.yaml", &[]),
    ("--params-file missing.yaml", &[]),
    ("a:=5", &[]),
    ("-p a", &[]),
    ("-p a:=[1,x]", &[]),
    ("-r __ns:=relative", &[]),
    ("-r scan:=9", &[]),
    ("--log-level loud", &[]),
    ("@", &["OWN{a: [1, 2.5]}"]),
    ("@", &["OWN{a: &x 1, b: *x}"]),
    ("@", &["OWN\n    a:\n"]),
    ("@", &["OWN\n"]),
    ("@", &["bt_executor: {ros_parameters: {a: 1}}"]),
    ("@", &["$: {a: 1}"]),
    ("@", &["my-node: {$: {a: 1}}"]),
    ("@", &["OWN\n\ta: 1"]),
    NOT_A_FLAG,
];

fn exact(value: ParameterValue) -> Value {
    let real = |number: &f64| json!({"real": number.to_bits()});
    match value {
        ParameterValue::Bool(flag) => json!(flag),
        ParameterValue::Integer(number) => json!(number),
        ParameterValue::Double(number) => real(&number),
        ParameterValue::String(text) => json!(text),
        ParameterValue::ByteArray(items) => json!(items),
        ParameterValue::BoolArray(items) => json!(items),
        ParameterValue::IntegerArray(items) => json!(items),
        ParameterValue::DoubleArray(items) => items.iter().map(real).collect(),
        ParameterValue::StringArray(items) => json!(items),
    }
}

fn report(ros: &Ros) -> Value {
    let empty = MessageType::load("std_msgs/msg/Empty").unwrap();
    let trigger = ServiceType::load("std_srvs/srv/Trigger").unwrap();
    let declared = |name| ros.node().declare_parameter(name).optional().unwrap();
    let topic = |name| ros.publisher(name, empty, QoSProfile::default()).unwrap();
    json!({
        "node": ros.node().fully_qualified_name(),
        "values": PARAMETERS.map(|name| declared(name).get().map(exact)),
        "topics": NAMES.map(|name| topic(name).name()),
        "services": NAMES.map(|name| ros.service_client(name, trigger).unwrap().name().to_owned()),
    })
}

/// Runs the calling test again, as an executor that tells what it was given.
fn ours(graph: &Graph, words: &[String]) -> Value {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = graph.command(std::env::current_exe().unwrap());
    command.args(["--exact", &test, "--nocapture", "--"]);
    let node = Process::spawn("reporter", command.args(words).env(REPORTER, "1"));
    assert_eq!(node.wait(), 0, "{}", node.output());
    let reading = node.events(|event| event["reading"].is_object()).pop();
    reading.map_or(json!("refused"), |mut event| event["reading"].take())
}

#[test]
fn our_node_and_an_rclpy_node_read_their_arguments_alike() {
    if std::env::var_os(REPORTER).is_some() {
        bt_executor::run(|_, ros| {
            println!("\n{}", json!({"reading": report(ros)}));
            Err("that is all".into())
        });
        std::process::exit(0);
    }
    let graph = Graph::new();
    let rclpy = graph.python("test/ros/server/arguments.py", &[]);
    let mut differences = Vec::new();
    for case @ (line, files) in ACCEPTED.iter().chain(REFUSED) {
        let (mut words, mut files) = (vec!["--ros-args".to_owned()], files.iter());
        for word in line.split_whitespace() {
            if word == "@" {
                let text = files.next().unwrap().replace("OWN", "bt_executor:\n  $: ");
                let name = format!("{}.yaml", words.len());
                let file = graph.file(&name, text.replace('$', "ros__parameters"));
                words.extend(["--params-file".into(), file.display().to_string()]);
            } else {
                words.push(word.into());
            }
        }
        let request = json!({"arguments": words, "parameters": PARAMETERS, "names": NAMES});
        let (theirs, ours) = (rclpy.request("reading", request), ours(&graph, &words));
        if (ours != theirs && *case != NOT_A_FLAG) || (ours == "refused") != REFUSED.contains(case)
        {
            differences.push(format!("{case:?}\n   ours: {ours}\n  rclpy: {theirs}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
