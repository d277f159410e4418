//! `record_dir` on a running `bt_executor`, read back with `btx log`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{Graph, Process, Signal, binary, has_packages, skip, wait_for, wait_until};

const WAITS: &str = r#"<Sequence><Script code="x := 1"/><Sleep msec="3600000"/></Sequence>"#;

/// It counts to `ticks` in `n`, and then succeeds.
fn counter(ticks: u32) -> String {
    format!(
        r#"<Sequence><Script code="n := 0"/><Inverter><KeepRunningUntilFailure>
          <Sequence><Script code="n += 1"/><ScriptCondition code="n &lt; {ticks}"/></Sequence>
        </KeepRunningUntilFailure></Inverter></Sequence>"#
    )
}

/// Oldest first.
fn btlogs(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let mut found = Vec::from_iter(paths.filter(|path| path.extension() == Some("btlog".as_ref())));
    found.sort();
    found
}

/// Null while the file has no tree yet.
fn log(path: &Path) -> Value {
    let mut command = Command::new(binary("btx"));
    let output = command
        .args(["log", "--format", "json"])
        .arg(path)
        .output()
        .unwrap();
    match output.status.success() {
        true => serde_json::from_slice(&output.stdout).unwrap(),
        false => Value::Null,
    }
}

fn wait_until_recorded_asleep(folder: &Path) -> PathBuf {
    wait_for("a recording of the sleep", || {
        btlogs(folder)
            .pop()
            .filter(|path| log(path)["unfinished"] == json!([0, 2]))
    })
}

#[test]
fn the_ending_is_on_disk_when_the_process_exits() {
    let graph = Graph::new();
    let folder = graph.folder().join("new/runs");
    let body =
        r#"<Sequence><Sleep msec="50"/><ScriptCondition name="ready" code="1 > 2"/></Sequence>"#;
    assert_eq!(
        graph.executor(body, json!({"record_dir": folder})).wait(),
        1
    );
    let [path] = &btlogs(&folder)[..] else {
        panic!("{:?}", btlogs(&folder))
    };
    assert!(path.to_str().unwrap().ends_with("Z_Main.btlog"));
    let report = log(path);
    assert_eq!(
        (&report["ending"]["verdict"], &report["ending"]["node"]),
        (&json!("FAILURE"), &json!(2))
    );
    assert!(report["nodes"][1]["totals"]["seconds"].as_f64() >= Some(0.049));
}

#[test]
fn a_killed_run_reads_up_to_the_kill() {
    let graph = Graph::new();
    let folder = graph.folder().join("runs");
    let executor = graph.executor(WAITS, json!({"record_dir": folder}));
    let path = wait_until_recorded_asleep(&folder);
    executor.signal(Signal::Kill);
    assert_eq!(executor.wait(), -9);
    let report = log(&path);
    assert_eq!(
        (&report["ending"], &report["unfinished"]),
        (&Value::Null, &json!([0, 2]))
    );
}

#[test]
fn a_change_of_folder_counts_from_the_next_run() {
    let graph = Graph::new();
    let (first, second) = (graph.folder().join("first"), graph.folder().join("second"));
    let executor = graph.executor(WAITS, json!({"record_dir": first, "on_finish": "stay"}));
    let (probe, path) = (graph.probe(), wait_until_recorded_asleep(&first));
    probe
        .set_parameter("/bt_executor", "record_dir", json!(second))
        .unwrap();
    probe.trigger("/bt_executor/halt").unwrap();
    wait_until("the halt", || log(&path)["ending"]["verdict"] == "HALTED");
    assert!(!second.exists());

    probe.trigger("/bt_executor/start").unwrap();
    let path = wait_until_recorded_asleep(&second);
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 130);
    assert_eq!(log(&path)["ending"]["verdict"], "HALTED");
    assert_eq!(btlogs(&first).len(), 1);
}

#[test]
fn a_long_run_keeps_its_newest_parts_within_the_limit() {
    let graph = Graph::new();
    let folder = graph.folder().join("runs");
    let theirs = graph.file("runs/theirs.btlog", "");
    let parameters = json!({"record_dir": folder, "record_limit_mb": 0.1, "tick_rate": 1000});
    assert_eq!(graph.executor(&counter(600), parameters).wait(), 0);
    fs::remove_file(theirs).unwrap();
    let sizes = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().len());
    let total: u64 = sizes.sum();
    assert!((50_000..=100_000).contains(&total), "{total}");

    let parts = Vec::from_iter(btlogs(&folder).iter().map(|path| log(path)));
    assert_eq!(parts.last().unwrap()["ending"]["verdict"], "SUCCESS");
    assert!(parts[0]["timeline"][0]["blackboard"][0]["value"].as_f64() > Some(1.0));
    let mut together = Command::new(binary("btx"));
    together.args(["log", "--summary", "--format", "json"]);
    let together = together
        .args(btlogs(&folder).iter().rev())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8(together.stderr).unwrap(), "");
    let together: Value = serde_json::from_slice(&together.stdout).unwrap();
    assert_eq!(together["from"], parts[0]["from"]);
    assert_eq!(together["ending"]["verdict"], "SUCCESS");
    for pair in parts.windows(2) {
        assert_eq!(pair[0]["until"], pair[1]["from"]);
        assert_eq!(pair[0]["start_unix_us"], pair[1]["start_unix_us"]);
    }
}

#[test]
fn a_run_in_parts_replays_from_all_of_them_and_not_without_one() {
    let graph = Graph::new();
    let folder = graph.folder().join("runs");
    let parameters = json!({"record_dir": folder, "record_limit_mb": 1, "tick_rate": 1000});
    assert_eq!(graph.executor(&counter(600), parameters).wait(), 0);
    let parts = btlogs(&folder);
    assert!(parts.len() >= 3, "{parts:?}");
    for (left_out, code, words) in [
        (parts.len(), 0, "in 600 ticks"),
        (0, 2, "it lacks the run's first"),
        (1, 2, "some of the run is missing"),
        (parts.len() - 1, 2, "has further parts"),
    ] {
        let given = parts.iter().filter(|it| Some(*it) != parts.get(left_out));
        let mut btx = Command::new(binary("btx"));
        let output = btx.arg("replay").args(given).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.code() == Some(code) && text.contains(words),
            "{text}"
        );
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_reported_once() {
    let graph = Graph::new();
    let folder = graph.file("a-file", "").join("runs");
    let executor = graph.executor(&counter(20), json!({"record_dir": folder}));
    assert_eq!(executor.wait(), 0);
    assert_eq!(executor.output().matches("cannot record in").count(), 1);
}

#[test]
fn a_full_disk_does_not_harm_the_run_and_recording_resumes() {
    let graph = Graph::new();
    let folder = graph.folder().join("disk");
    fs::create_dir(&folder).unwrap();
    // A small disk that only the executor's own mount namespace has.
    let on_small_disk = || {
        let mut command = graph.command("unshare");
        let script = r#"mount -t tmpfs -o size=1m disk "$0" && head -c 1000000 /dev/zero >"$0/ballast" && exec "$@""#;
        command
            .args(["--map-root-user", "--mount", "sh", "-c", script])
            .arg(&folder);
        command
    };
    if !on_small_disk()
        .arg("true")
        .output()
        .is_ok_and(|output| output.status.success())
    {
        return skip("this user cannot mount a tmpfs in a namespace");
    }
    let parameters =
        json!({"record_dir": folder, "tree_file": graph.tree_file(&counter(u32::MAX))});
    let node = graph.node_command("bt_executor", &parameters);
    let mut command = on_small_disk();
    let executor = Process::spawn(
        "bt_executor",
        command.arg(node.get_program()).args(node.get_args()),
    );
    executor.wait_for_line("No space left on device");

    let disk = PathBuf::from(format!("/proc/{}/root{}", executor.pid(), folder.display()));
    let cut = log(&btlogs(&disk)[0])["until"].as_f64().unwrap();
    fs::remove_file(disk.join("ballast")).unwrap();
    wait_until("a later part", || {
        btlogs(&disk)
            .iter()
            .any(|part| log(part)["from"].as_f64() > Some(cut))
    });
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 130);
}

#[test]
fn a_goal_is_recorded_with_its_id_states_and_feedback() {
    if !has_packages(&["patrol_msgs"]) {
        return;
    }
    let graph = Graph::new();
    let _robot = graph.python("examples/patrol/robot.py", &[]);
    let body = r#"<RosAction action_name="drive" type="patrol_msgs/action/Drive" goal.place="near"
        goal.x="2" feedback="{progress}" server_wait_timeout="60" goal_ack_timeout="60"/>"#;
    let folder = graph.folder().join("runs");
    assert_eq!(
        graph.executor(body, json!({"record_dir": folder})).wait(),
        0
    );

    let path = &btlogs(&folder)[0];
    let report = log(path);
    let lines = report["timeline"].as_array().unwrap().iter();
    let events = lines.filter_map(|line| line["events"].as_array()).flatten();
    let goal = Vec::from_iter(events.filter(|event| event["event"] == "goal"));
    assert!(
        goal.iter()
            .any(|event| event["feedback"]["__type"] == "patrol_msgs/action/Drive_Feedback")
    );
    let text = Command::new(binary("btx"))
        .arg("log")
        .arg(path)
        .output()
        .unwrap()
        .stdout;
    let (text, id) = (
        String::from_utf8(text).unwrap(),
        goal[0]["id"].as_str().unwrap(),
    );
    let states = Vec::from_iter(
        text.lines()
            .filter_map(|row| Some(row.split_once(id)?.1.trim())),
    );
    assert_eq!(
        (states.first(), states.last()),
        (Some(&"requested"), Some(&"succeeded"))
    );
    assert!(states.len() <= 4, "feedback makes no rows: {states:?}");
}

#[test]
fn a_goal_is_recorded_as_sent_and_to_its_end_though_a_halt_has_ended_the_run() {
    if !has_packages(&["patrol_msgs"]) {
        return;
    }
    let graph = Graph::new();
    let robot = graph.python("examples/patrol/robot.py", &[]);
    let place = "far ".repeat(1000);
    let drive = |place: &str, x| {
        format!(
            r#"<RosAction action_name="drive" type="patrol_msgs/action/Drive" goal.place="{place}"
            goal.x="{x}" server_wait_timeout="60" goal_ack_timeout="60" cancel_timeout="60"/>"#
        )
    };
    let body = format!(
        "<Sequence>{}{}</Sequence>",
        drive("near", 1),
        drive(&place, 100_000)
    );
    let folder = graph.folder().join("runs");
    let executor = graph.executor(&body, json!({"record_dir": folder, "cancel_timeout": 60}));
    robot.wait_for_line("goal accepted: drive to the far");
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 130);

    let report = log(&btlogs(&folder)[0]);
    assert_eq!(report["ending"]["verdict"], "HALTED");
    assert_eq!(report["unfinished"], json!([0, 2]));
    let lines = report["timeline"].as_array().unwrap().iter();
    let events = lines.filter_map(|line| line["events"].as_array()).flatten();
    let goals = Vec::from_iter(events.filter(|event| event["event"] == "goal"));
    let last = |state: &str| *goals.iter().rfind(|event| event["state"] == state).unwrap();
    assert_eq!(last("succeeded")["result"]["distance_driven"], 1.0);
    assert_eq!(last("requested")["goal"]["place"], place);
    assert_eq!(last("canceled")["id"], last("requested")["id"]);
}

#[test]
fn a_tree_too_large_for_groot2_is_recorded_without_a_btlog() {
    let graph = Graph::new();
    let body = format!("<Fallback>{}</Fallback>", "<AlwaysSuccess/>".repeat(65_535));
    let folder = graph.folder().join("runs");
    let executor = graph.executor(&body, json!({"record_dir": folder, "on_finish": "stay"}));
    executor.wait_for_line("the tree has 65536 nodes, and Groot2's formats hold at most 65535");
    let first_file = || Some(fs::read_dir(&folder).ok()?.next()?.ok()?.path());
    let lines = wait_for("the file", first_file);
    wait_until("the ending", || {
        String::from_utf8_lossy(&fs::read(&lines).unwrap()).ends_with("\"verdict\":\"SUCCESS\"}\n")
    });
    assert_eq!(btlogs(&folder), [] as [PathBuf; 0]);
}
