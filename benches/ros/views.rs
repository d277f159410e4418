//! The cost of being watched, for a tree in which every node changes on every tick.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    thread::{scope, sleep, spawn},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    figures::{Row, cpu_percent},
    support::{Graph, Probe, Process, free_port_pair},
};

/// The median counts, since so small a load is measured differently from one time to the next.
const ROUNDS: usize = 5;
const STEPS: usize = 33;
/// How many reports on `/diagnostics`, which come once a second, a measurement spans.
const REPORTS: usize = 8;
const GROOT2_PERIOD: Duration = Duration::from_millis(25);

pub struct Cost {
    pub tick_us: f64,
    pub cpu_percent: f64,
}

pub fn run() {
    let mut rounds = [(); ROUNDS].map(|()| (unwatched(), watched()));
    let ratio = |(off, on): &(Cost, Cost)| on.cpu_percent / off.cpu_percent;
    rounds.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let [least, most] = [0, ROUNDS - 1].map(|round| ratio(&rounds[round]));
    let (off, on) = &rounds[ROUNDS / 2];
    Row {
        what: "A tick of 101 busy nodes at 100 Hz, all views on".into(),
        ours: describe(on),
        reference: format!("all off: {}", describe(off)),
        ratio: format!(
            "{:.1}x, {:.1}x (rounds: {least:.1}x to {most:.1}x)",
            on.tick_us / off.tick_us,
            on.cpu_percent / off.cpu_percent
        ),
        target: "the process at most 4x",
        met: Some(on.cpu_percent <= 4.0 * off.cpu_percent),
    }
    .print();
}

pub fn describe(cost: &Cost) -> String {
    let (tick, cpu) = (cost.tick_us, cost.cpu_percent);
    format!("{tick:.0} µs; the process {cpu:.1}% of a core")
}

/// Every node changes on every tick. The key `n` has to start as 0.
pub fn busy_tree() -> String {
    let step = r#"<Sequence><ScriptCondition code="n >= 0"/><Script code="n += 1"/></Sequence>"#;
    let steps = step.repeat(STEPS);
    let tree = "KeepRunningUntilFailure";
    format!("<{tree}><Sequence>{steps}</Sequence></{tree}>")
}

fn start(graph: &Graph, mut parameters: Value) -> Process {
    parameters["blackboard.n"] = 0.into();
    graph.executor(&busy_tree(), parameters)
}

fn unwatched() -> Cost {
    let graph = Graph::new();
    measure(&start(&graph, json!({})), &graph.probe())
}

fn watched() -> Cost {
    let graph = Graph::new();
    let [viewer_port, groot2_port] = [(); 2].map(|()| free_port_pair().port());
    let recordings = graph.folder().join("recordings");
    let executor = start(
        &graph,
        json!({"viewer_port": viewer_port, "groot2_port": groot2_port, "record_dir": recordings}),
    );
    executor.wait_for_line("the viewer is at");
    executor.wait_for_line("Groot2 can connect");
    read_updates(viewer_port);
    let probe = graph.probe();
    let events = probe.subscribe("/bt_executor/events", "std_msgs/msg/String");
    events.wait_for("an event", |_| true);
    let groot2 = graph.python("test/ros/groot2/client.py", &[&groot2_port.to_string()]);
    let ask_for_status = || groot2.request("send", json!({"frames": ["\u{2}S1234"]}));
    ask_for_status();

    let cost = scope(|scope| {
        let measuring = scope.spawn(|| measure(&executor, &probe));
        while !measuring.is_finished() {
            ask_for_status();
            sleep(GROOT2_PERIOD);
        }
        measuring.join().unwrap()
    });
    assert!(recordings.read_dir().unwrap().count() > 0, "it records");
    cost
}

/// Reads what the viewer's page would, until the node ends.
fn read_updates(port: u16) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let request = "GET /updates HTTP/1.1\r\nHost: localhost\r\n\r\n";
    stream.write_all(request.as_bytes()).unwrap();
    let mut status = *b"HTTP/1.1 ???";
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    spawn(move || io::copy(&mut stream, &mut io::sink()));
}

pub fn measure(executor: &Process, probe: &Probe) -> Cost {
    let reports = probe.subscribe("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray");
    // The count of ticks, and the time that they took together.
    let totals = |index: usize| {
        let mut indexes = 0..;
        let report = reports.wait_for("a report", |_| indexes.next() == Some(index));
        let values = report["status"][0]["values"].as_array().unwrap();
        let number = |key: &str| -> f64 {
            let entry = values.iter().find(|entry| entry["key"] == key).unwrap();
            entry["value"].as_str().unwrap().parse().unwrap()
        };
        (number("ticks"), number("ticks") * number("mean_tick_ms"))
    };
    let before = totals(1);
    let [cpu_percent] = cpu_percent([executor], || _ = totals(1 + REPORTS));
    let after = totals(1 + REPORTS);
    Cost {
        tick_us: 1e3 * (after.1 - before.1) / (after.0 - before.0),
        cpu_percent,
    }
}
