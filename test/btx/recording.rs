//! `btx sim --record` and `btx log`.

use std::{
    fs,
    io::{Read, Write},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::{
    folder::{Folder, Run},
    support::PATIENCE,
};

const DELIVERY: &str = r#"<root BTCPP_format="4" main_tree_to_execute="Deliver">
  <BehaviorTree ID="Deliver">
    <ReactiveSequence>
      <ScriptCondition name="safe" code="true"/>
      <Sequence>
        <Script code="place := 'store'"/>
        <Fallback>
          <Timeout msec="1000"><Sleep name="drive" msec="5000"/></Timeout>
          <SubTree ID="Recover" name="recovery"/>
        </Fallback>
      </Sequence>
    </ReactiveSequence>
  </BehaviorTree>
  <BehaviorTree ID="Recover">
    <Sequence>
      <Sleep name="wait" msec="500"/>
      <AlwaysSuccess name="retry" _failureIf="true"/>
    </Sequence>
  </BehaviorTree>
</root>"#;

#[track_caller]
fn recorded(folder: Folder, code: i32, more: &[&str]) -> Folder {
    let run = folder.btx(&[&["sim", "tree.xml", "--record", "run.btlog"], more].concat());
    assert_eq!(run.code, code, "{run:#?}");
    folder
}

fn delivery() -> Folder {
    recorded(Folder::with_tree(DELIVERY), 1, &[])
}

fn log(folder: &Folder, more: &[&str]) -> Run {
    folder.btx(&[&["log", "run.btlog"], more].concat())
}

fn log_json(folder: &Folder) -> Value {
    log(folder, &["--format", "json"]).json()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn the_report_has_a_timeline_times_and_the_cause() {
    let run = log(&delivery(), &[]);
    assert_eq!((run.code, &*run.stderr), (0, ""));
    assert_has(
        &run.stdout,
        &[
            "Tree Deliver, started 2",
            "     0.000  set      place = \"store\"\n",
            "     1.000  halted   Sleep \"drive\" (tree.xml:8), by Timeout (tree.xml:8)\n",
            "     1.000  FAILURE  Timeout (tree.xml:8): ",
            "     1.000      1.000        0        0       1          Sleep \"drive\"",
            "     0.500      0.500        1        0       0            Sleep \"wait\"",
            "Ended with FAILURE after 1.500 s.
  Cause: AlwaysSuccess \"retry\" (tree.xml:17)
  Reason: its `_failureIf` is true
  Path: ReactiveSequence > Sequence > Fallback > recovery > Sequence > retry\n",
        ],
    );
}

#[test]
fn repeats_are_left_out_unless_asked_for() {
    let folder = delivery();
    let shown = |more| {
        log(&folder, more)
            .stdout
            .matches("SUCCESS  ScriptCondition")
            .count()
    };
    let ticks = log_json(&folder)["nodes"][1]["totals"]["successes"]
        .as_u64()
        .unwrap();
    assert!(ticks > 100);
    assert_eq!(
        [shown(&[]), shown(&["--all"]), shown(&["--summary"])],
        [1, ticks as usize, 0]
    );
}

#[test]
fn a_halt_and_a_fault_name_their_nodes() {
    let folder = Folder::with_tree(DELIVERY).file("s.yaml", "ticks: 3");
    let run = log(&recorded(folder, 1, &["--scenario", "s.yaml"]), &[]);
    assert!(
        run.stdout
            .ends_with("s.\n  Halted: Sleep \"drive\" (tree.xml:8)\n"),
        "{run:#?}"
    );

    let run = log(
        &recorded(
            Folder::with_tree(r#"<Script code="a := missing"/>"#),
            3,
            &[],
        ),
        &[],
    );
    assert_has(
        &run.stdout,
        &[
            "Ended with a fault",
            "Cause: Script (tree.xml:1)",
            "missing",
        ],
    );
}

#[test]
fn the_btlog_has_the_layout_that_groot2_reads() {
    let body = r#"<Inverter><Sleep msec="250"/></Inverter>"#;
    let folder = recorded(Folder::with_tree(body), 1, &[]);
    let bytes = fs::read(folder.path("run.btlog")).unwrap();
    assert_eq!(&bytes[..19], b"BTCPP4-FileLogger2\x01");
    let length = i32::from_le_bytes(bytes[19..23].try_into().unwrap()) as usize;
    assert_has(
        str::from_utf8(&bytes[23..23 + length]).unwrap(),
        &[
            r#"<root BTCPP_format="4"><BehaviorTree ID="Main" _fullpath=""><Inverter name="Inverter" _uid="1">"#,
            r#"<Sleep name="Sleep" _uid="2" msec="250">"#,
            r#"<Decorator ID="Inverter">"#,
            r#"<input_port name="msec""#,
        ],
    );
    let start = i64::from_le_bytes(bytes[23 + length..31 + length].try_into().unwrap());
    assert_eq!(log_json(&folder)["start_unix_us"], start);
    let records = bytes[31 + length..].chunks(9).map(|record| {
        let micros = u64::from_le_bytes([&record[..6], &[0, 0]].concat().try_into().unwrap());
        (
            micros,
            u16::from_le_bytes([record[6], record[7]]),
            record[8],
        )
    });
    let end = 250_000;
    assert_eq!(
        Vec::from_iter(records),
        [
            (0, 1, 1),
            (0, 2, 1),
            (end, 2, 2),
            (end, 2, 0),
            (end, 1, 3),
            (end, 1, 0)
        ]
    );
}

#[test]
fn a_btlog_alone_gives_the_same_times_without_reasons() {
    let folder = delivery();
    let fields = |report: Value| {
        let nodes = report["nodes"].as_array().unwrap().iter();
        Vec::from_iter(nodes.map(|node| {
            ["name", "type", "kind", "parent", "scope", "totals"].map(|field| node[field].clone())
        }))
    };
    let whole = fields(log_json(&folder));
    fs::remove_file(folder.path("run.btlog.jsonl")).unwrap();
    assert_eq!(fields(log_json(&folder)), whole);
    let run = log(&folder, &[]);
    assert_has(&run.stderr, &["a .btlog alone has no reasons"]);
    assert_has(
        &run.stdout,
        &["FAILURE after 1.500 s.\n  Last leaf to fail: AlwaysSuccess \"retry\"\n"],
    );
}

#[test]
fn a_cut_file_reads_up_to_the_cut() {
    let folder = delivery();
    for name in ["run.btlog", "run.btlog.jsonl"] {
        let bytes = fs::read(folder.path(name)).unwrap();
        let mut reached = Vec::new();
        for cut in (0..bytes.len()).step_by(bytes.len() / 20) {
            fs::write(folder.path("cut"), &bytes[..cut]).unwrap();
            let run = folder.btx(&["log", "cut", "--format", "json"]);
            match run.code {
                0 => reached.push(run.json()["until"].as_f64().unwrap()),
                code => {
                    assert_eq!((code, reached.len()), (2, 0), "{run:#?}");
                    assert_has(&run.stderr, &["ends before its tree is complete"]);
                }
            }
        }
        assert!(
            reached.is_sorted() && reached[0] < 0.5 && reached.last() > Some(&1.0),
            "{reached:?}"
        );
    }
    let lines = fs::read(folder.path("run.btlog.jsonl")).unwrap();
    let run = log(
        &folder.file("run.btlog.jsonl", &lines[..lines.len() / 3]),
        &[],
    );
    assert_has(&run.stderr, &["cut off or damaged"]);
    assert_has(
        &run.stdout,
        &["No ending is recorded", "Still running: Sleep \"drive\""],
    );
}

#[test]
fn damage_and_other_versions_are_named() {
    let folder = delivery();
    let lines = fs::read_to_string(folder.path("run.btlog.jsonl")).unwrap();
    for (old, new, code, expected) in [
        (
            "\"version\":1",
            "\"version\":2",
            2,
            "it has version 2, and this btx reads version 1",
        ),
        ("\"parent\":0", "\"parent\":7", 2, "its tree is damaged"),
        ("\"node\":8", "\"node\":800", 0, "cut off or damaged"),
        (
            "\"scope\":0,\"name\":\"place\"",
            "\"scope\":9,\"name\":\"place\"",
            0,
            "cut off or damaged",
        ),
        ("{", "<", 2, "it is not a recording"),
    ] {
        assert_has(&lines, &[old]);
        fs::write(folder.path("edited"), lines.replacen(old, new, 1)).unwrap();
        let run = folder.btx(&["log", "edited", "--html", "page.html"]);
        assert_eq!(run.code, code, "{run:#?}");
        assert_has(&run.stderr, &[expected]);
    }
    let resaved = format!("\u{feff}{}", lines.replace('\n', "\r\n"));
    let whole = log(&folder, &[]).stdout;
    let folder = folder.file("run.btlog.jsonl", resaved);
    assert_eq!(log(&folder, &[]).stdout, whole);

    let run = log(&folder.file("run.btlog.jsonl", ""), &[]);
    assert_has(&run.stderr, &["cannot read run.btlog.jsonl"]);
    assert_has(&run.stdout, &["Ended with FAILURE"]);
}

#[test]
fn a_file_that_is_missing_or_too_large_is_refused() {
    let folder = Folder::new();
    assert_eq!(log_json(&folder)["errors"], 1);
    fs::File::create(folder.path("run.btlog"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    assert_has(
        &log(&folder, &[]).stderr,
        &["larger than the limit of 256 MiB"],
    );
}

#[test]
fn json_is_written_while_the_recording_is_still_being_read() {
    let lines = fs::read(delivery().path("run.btlog.jsonl")).unwrap();
    let mut command = Folder::new().command(&["log", "/dev/stdin", "--format", "json"]);
    let command = command.current_dir("/").stdin(Stdio::piped());
    let mut btx = command.stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (btx.stdin.take().unwrap(), btx.stdout.take().unwrap());
    let (heard, has_heard) = std::sync::mpsc::channel();
    // The input stays open until some output has come.
    let writer = std::thread::spawn(move || {
        input.write_all(&lines).unwrap();
        has_heard.recv_timeout(PATIENCE)
    });
    let mut text = vec![0; 1000];
    output.read_exact(&mut text).unwrap();
    heard.send(()).unwrap();
    output.read_to_end(&mut text).unwrap();
    assert!(writer.join().unwrap().is_ok() && btx.wait().unwrap().success());
    let report: Value = serde_json::from_slice(&text).unwrap();
    assert_eq!(report["ending"]["verdict"], "FAILURE");
}

#[test]
fn what_a_run_starts_with_is_recorded_whole() {
    let (payload, stops) = ("p".repeat(50_000), Vec::from_iter(0..500));
    let scenario = json!({"blackboard": {"payload": payload, "stops": stops}});
    let tree = r#"<Script code="n := len(payload) + len(stops)"/>"#;
    let folder = Folder::with_tree(tree).file("s.yaml", scenario.to_string());
    let report = log_json(&recorded(folder, 0, &["--scenario", "s.yaml"])).to_string();
    assert!(report.contains(&payload) && report.contains(&json!(stops).to_string()));
}

#[test]
fn a_halt_names_the_node_that_caused_it() {
    let work = r#"<Sequence><Sleep name="work" msec="5000"/></Sequence>"#;
    let scenario = "{blackboard: {stop: false}, changes: [{at: 1, blackboard: {stop: true}}]}";
    for (tree, guard) in [
        (
            r#"<ReactiveSequence><Sequence><AlwaysSuccess/><ScriptCondition code="!stop"/></Sequence>WORK</ReactiveSequence>"#,
            "ScriptCondition (tree.xml:1) with stop = true",
        ),
        (
            r#"<ReactiveSequence><Inverter><ScriptCondition code="stop"/></Inverter>WORK</ReactiveSequence>"#,
            "Inverter (tree.xml:1) with stop = true",
        ),
        (
            r#"<ForceSuccess _while="!stop">WORK</ForceSuccess>"#,
            "ForceSuccess (tree.xml:1) with stop = true",
        ),
        (
            r#"<Parallel success_count="1">WORK<Sleep name="race" msec="10" _skipIf="stop"/></Parallel>"#,
            "Sleep \"race\" (tree.xml:1) with stop = false",
        ),
        (
            r#"<Timeout msec="10"><ForceSuccess _skipIf="stop">WORK</ForceSuccess></Timeout>"#,
            "Timeout (tree.xml:1)",
        ),
    ] {
        let folder = Folder::with_tree(&tree.replace("WORK", work)).file("s.yaml", scenario);
        folder.btx(&[
            "sim",
            "tree.xml",
            "--record",
            "run.btlog",
            "--scenario",
            "s.yaml",
        ]);
        let row = format!("halted   Sleep \"work\" (tree.xml:1), by {guard}\n");
        assert_has(&log(&folder, &[]).stdout, &[&row]);
    }
}

#[test]
fn unnamed_calls_of_one_subtree_are_told_apart() {
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><Sequence><SubTree ID="Visit"/><SubTree ID="Visit"/></Sequence></BehaviorTree>
        <BehaviorTree ID="Visit"><Script code="x := 1"/></BehaviorTree></root>"#;
    assert_has(
        &log(&recorded(Folder::with_tree(tree), 0, &[]), &[]).stdout,
        &[
            "set      Visit #1/x = 1",
            "set      Visit #2/x = 1",
            "SUCCESS  Script (tree.xml:3) in Visit #2\n",
            "SUCCESS  SubTree \"Visit #2\" (tree.xml:2)\n",
        ],
    );
}

#[test]
fn a_recording_that_cannot_be_written_is_an_error() {
    let run =
        Folder::with_tree(DELIVERY).btx(&["sim", "tree.xml", "--record", "nowhere/run.btlog"]);
    assert_eq!(run.code, 2);
    assert_has(&run.stderr, &["cannot record to nowhere/run.btlog"]);
}

#[test]
fn markup_and_escapes_stay_text_in_every_output() {
    let text = "</script><b a=\"'&]]>\u{1b}[2J\u{9b}\nforged";
    let written = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
        .replace('\n', "&#10;");
    let body = format!(
        r#"<Sequence><SetBlackboard output_key="{written}" value="{written}"/><AlwaysFailure name="{written}"/></Sequence>"#
    );
    let folder = recorded(Folder::with_tree(&body), 1, &[]);
    let report = log_json(&folder);
    assert_eq!(report["nodes"][2]["name"], text);
    assert_eq!(report["timeline"][1]["events"][1]["value"], text);

    let shown = log(&folder, &["--all", "--html", "page.html"]).stdout;
    assert!(
        !shown.contains(['\u{1b}', '\u{9b}']) && !shown.contains("\nforged"),
        "{shown:?}"
    );
    assert_has(&shown, &[r"\u{1b}[2J\u{9b}\nforged"]);
    let page = fs::read_to_string(folder.path("page.html")).unwrap();
    assert!(page.contains("forged") && !page.contains("</script><b"));

    fs::remove_file(folder.path("run.btlog.jsonl")).unwrap();
    let spelled_out = "</script><b a=\"'&]]>\\u{1b}[2J\\u{9b}\nforged";
    assert_eq!(log_json(&folder)["nodes"][2]["name"], json!(spelled_out));
}

#[test]
fn only_a_file_of_the_same_kind_is_replaced() {
    let folder = Folder::with_tree("<AlwaysSuccess/>");
    let tree = fs::read(folder.path("tree.xml")).unwrap();
    for (command, kind) in [
        (["sim", "tree.xml", "--record"], "btlog"),
        (["log", "run.btlog", "--html"], "html"),
    ] {
        let write_to = |file: &str| folder.btx(&[&command[..], &[file]].concat());
        let own = format!("run.{kind}");
        assert_eq!([write_to(&own).code, write_to(&own).code], [0, 0]);
        let run = write_to("tree.xml");
        assert_eq!(run.code, 2);
        assert_has(&run.stderr, &["tree.xml exists", &format!("tree.{kind}")]);
        assert_eq!(fs::read(folder.path("tree.xml")).unwrap(), tree);
    }
    assert!(!folder.path("tree.xml.jsonl").exists());
}

#[test]
fn a_skipped_parent_is_not_reported_as_halted() {
    let tree = r#"<ReactiveSequence><RunOnce><AlwaysSuccess/></RunOnce><Sleep msec="500"/>
        </ReactiveSequence>"#;
    let report = log(&recorded(Folder::with_tree(tree), 0, &[]), &[]).stdout;
    assert_eq!(report.matches("SKIPPED  RunOnce").count(), 1, "{report}");
    assert!(!report.contains("halted   RunOnce"), "{report}");
}

#[test]
fn the_lines_of_log_nodes_are_in_their_places() {
    let tree =
        r#"<Sequence><Script code="n := 2"/><Log level="warn" message="n is {n}"/></Sequence>"#;
    let folder = recorded(Folder::with_tree(tree), 0, &[]);
    let rows = "Script (tree.xml:1)\n     0.000  log      warn: n is 2\n     0.000  SUCCESS  Log";
    assert_has(&log(&folder, &[]).stdout, &[rows]);
}
