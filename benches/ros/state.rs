//! What `state_dir` costs: a tick, a goal, and the bytes that reach the disk.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    figures::{Row, median},
    goals::goal,
    server::{self, Entry, REPORT, UNTIL_CANCELLED},
    start_role,
    support::{Graph, Process, wait_until},
    views::{busy_tree, describe, measure},
};

const GOALS: usize = 500;
/// A string of one byte is doubled so often.
const DOUBLINGS: u32 = 23;

pub fn run() {
    // Not in /tmp, which may be memory.
    let disk = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let kept = |name: &str| json!({"state_dir": disk.path().join(name)});
    let later = r#"<Sequence><Script code="n += 1"/><Sleep msec="1"/><AlwaysSuccess/></Sequence>"#;
    let mission = format!(
        r#"<ReactiveSequence><ScriptCondition code="n >= 0"/><Sequence>{}{}</Sequence></ReactiveSequence>"#,
        goal(UNTIL_CANCELLED),
        later.repeat(250)
    );
    tick("101 busy nodes", &busy_tree(), kept("busy"));
    tick(
        "1,004 nodes that wait for a goal",
        &mission,
        kept("mission"),
    );
    large_value(&disk.path().join("large"));
    let (off, on) = (
        milliseconds_per_goal(json!({})),
        milliseconds_per_goal(kept("goals")),
    );
    Row {
        what: format!("From one goal to the next with `state_dir`, median of {GOALS}"),
        ours: format!("{on:.2} ms"),
        reference: format!("without: {off:.2} ms"),
        ratio: format!("{:.1}x", on / off),
        target: "",
        met: None,
    }
    .print();
}

/// The snapshots are part of the ticks that take them, and the writing is part of the process.
fn tick(what: &str, body: &str, kept: Value) {
    let [off, on] = [json!({}), kept].map(|mut parameters| {
        let graph = Graph::new();
        let _server = start_role(&graph, server::ROLE);
        parameters["blackboard.n"] = 0.into();
        measure(&graph.executor(body, parameters), &graph.probe())
    });
    Row {
        what: format!("A tick of {what} at 100 Hz, with `state_dir`"),
        ours: describe(&on),
        reference: format!("without: {}", describe(&off)),
        ratio: format!(
            "{:.1}x, {:.1}x",
            on.tick_us / off.tick_us,
            on.cpu_percent / off.cpu_percent
        ),
        target: "a tick at most 2x",
        met: Some(on.tick_us <= 2.0 * off.tick_us),
    }
    .print();
}

fn large_value(folder: &Path) {
    let body = format!(
        r#"<Sequence><Script code="map := 'x'; n := 0"/>
             <Repeat num_cycles="{DOUBLINGS}"><Script code="map = map + map"/></Repeat>
             <KeepRunningUntilFailure><Script code="n += 1"/></KeepRunningUntilFailure></Sequence>"#
    );
    let (graph, size) = (Graph::new(), 1 << DOUBLINGS);
    let executor = graph.executor(&body, json!({"state_dir": folder}));
    let state = || fs::read(folder.join("run.state")).ok();
    let await_saves = |count| {
        for _ in 0..count {
            let before = state();
            wait_until("a save", || state() != before);
        }
    };
    wait_until("the large value", || bytes_written(&executor) > size);
    await_saves(2);
    const SAVES: u64 = 5;
    let before = bytes_written(&executor);
    await_saves(SAVES);
    let each = (bytes_written(&executor) - before) / SAVES;
    Row {
        what: "Written for each save, beside a value that stays the same".into(),
        ours: format!("{each} bytes"),
        reference: format!("the value: {:.1} MB", size as f64 / 1e6),
        ratio: String::new(),
        target: "the value is not written again",
        met: Some(each < size / 100),
    }
    .print();
}

/// By the kernel's count for the thread that writes the state.
fn bytes_written(executor: &Process) -> u64 {
    let threads = fs::read_dir(format!("/proc/{}/task", executor.pid())).unwrap();
    let written = |thread: fs::DirEntry| {
        let read = |name| fs::read_to_string(thread.path().join(name)).ok();
        read("comm").filter(|name| name == "bt-state\n")?;
        let figures = read("io")?;
        let line = figures
            .lines()
            .find_map(|line| line.strip_prefix("wchar: "));
        line?.parse().ok()
    };
    threads.flatten().find_map(written).unwrap_or(0)
}

fn milliseconds_per_goal(parameters: Value) -> f64 {
    let graph = Graph::new();
    let server = start_role(&graph, server::ROLE);
    let (step, last) = (goal(1), goal(REPORT));
    let body =
        format!(r#"<Sequence><Repeat num_cycles="{GOALS}">{step}</Repeat>{last}</Sequence>"#);
    let _executor = graph.executor(&body, parameters);
    let mut report = server.wait_for_event("the journal", |_| true);
    let journal: Vec<Entry> = serde_json::from_value(report["journal"].take()).unwrap();
    median(
        journal
            .windows(2)
            .map(|pair| 1e3 * (pair[1].sent - pair[0].sent)),
    )
}
