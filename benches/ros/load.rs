//! What `bt_executor` pays for many actions, for clients that leave, and for many reloads.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    figures::{Row, cpu_percent, median, peak_megabytes},
    support::{Graph, Signal},
};

const IDLE: &str = r#"<Sleep msec="3600000"/>"#;
const HAZARDS: &str = "test/ros/goals/hazards.py";
const ROUNDS: usize = 3;

pub fn run() {
    many_actions();
    departing_clients();
    reloads();
}

/// Seconds to start, percent of a core while idle, and seconds to exit.
fn life_with_actions(count: usize) -> [f64; 3] {
    let graph = Graph::new();
    let action =
        |n| format!(r#"<RosAction action_name="a{n}" type="test_msgs/action/Fibonacci"/>"#);
    let actions: String = (0..count).map(action).collect();
    let began = Instant::now();
    let executor = graph.executor(&format!("<Sequence>{IDLE}{actions}</Sequence>"), json!({}));
    executor.wait_for_line("started");
    let start_up = began.elapsed();
    sleep(Duration::from_secs(2));
    let [idle] = cpu_percent([&executor], || sleep(Duration::from_secs(2)));
    let began = Instant::now();
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 130);
    [start_up.as_secs_f64(), idle, began.elapsed().as_secs_f64()]
}

fn many_actions() {
    let rounds = [(); ROUNDS].map(|()| [50, 500].map(life_with_actions));
    let figures = [
        ("start-up", "s"),
        ("idle CPU", "% of a core"),
        ("exit", "s"),
    ];
    for (index, (what, unit)) in figures.into_iter().enumerate() {
        let [few, many] = [0, 1].map(|size| median(rounds.map(|round| round[size][index])));
        Row {
            what: format!("10 times the actions in a tree: {what}"),
            ours: format!("500 actions: {many:.2} {unit}"),
            reference: format!("50 actions: {few:.2} {unit}"),
            ratio: format!("{:.1}x", many / few),
            target: "at most 12x",
            met: Some(many / few <= 12.0),
        }
        .print();
    }
}

fn departing_clients() {
    let graph = Graph::new();
    let (probe, hazards) = (graph.probe(), graph.python(HAZARDS, &[]));
    let reports = probe.subscribe("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray");
    let _executor = graph.executor(IDLE, json!({}));
    let next_report = || {
        let seen = reports.messages().len();
        let report =
            crate::support::wait_for("a report", || reports.messages().into_iter().nth(seen));
        let (stamp, values) = (&report["header"]["stamp"], &report["status"][0]["values"]);
        let ticks = values
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["key"] == "ticks")
            .unwrap();
        let time = stamp["sec"].as_f64().unwrap() + stamp["nanosec"].as_f64().unwrap() / 1e9;
        (
            ticks["value"].as_str().unwrap().parse::<f64>().unwrap(),
            time,
        )
    };
    let tick_rate = || {
        let first = next_report();
        sleep(Duration::from_secs(3));
        let last = next_report();
        (last.0 - first.0) / (last.1 - first.1)
    };
    let quiet = tick_rate();
    hazards.request(
        "keep_leaving",
        json!({"service": "/bt_executor/resume", "period": 0.1}),
    );
    let busy = tick_rate();
    Row {
        what: "Ticks a second while ten clients a second leave without their replies".into(),
        ours: format!("{busy:.1}"),
        reference: format!("{quiet:.1}, with no client"),
        ratio: format!("{:.2}x", busy / quiet),
        target: "at least 0.98x",
        met: Some(busy / quiet >= 0.98),
    }
    .print();
}

fn reloads() {
    let graph = Graph::new();
    let hazards = graph.python(HAZARDS, &[]);
    let body = format!(
        "<Sequence>{IDLE}{}</Sequence>",
        "<AlwaysSuccess/>".repeat(20_000)
    );
    let executor = graph.executor(&body, json!({}));
    let [one, many] = [1, 100].map(|calls| {
        hazards.request(
            "call_at_once",
            json!({"service": "/bt_executor/reload", "calls": calls}),
        );
        peak_megabytes(&executor)
    });
    Row {
        what: "100 reloads at once of 20,000 nodes: peak memory".into(),
        ours: format!("{many:.0} MB"),
        reference: format!("{one:.0} MB, after one reload"),
        ratio: format!("{:.2}x", many / one),
        target: "at most 2x",
        met: Some(many / one <= 2.0),
    }
    .print();
}
