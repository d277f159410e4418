//! What every kind of host must stand. `odd` is a RUNNING tree whose node of that name misbehaves as
//! the key `how` says.

use std::{path::Path, process::Command};

use super::*;
use crate::support::{Signal, wait_until};

/// Starts the executor and its host, with a tree's body and parameters.
pub trait Start: Fn(&Graph, &str, Value) -> Process {}

impl<T: Fn(&Graph, &str, Value) -> Process> Start for T {}

/// The process in which `odd` has started for the nth time.
fn host(executor: &Process, nth: usize) -> String {
    let line = executor.wait_for_lines("started in ", nth).pop().unwrap();
    line.rsplit(' ').next().unwrap().into()
}

fn has_ended(pid: &str) -> bool {
    let status = std::fs::read_to_string(Path::new("/proc").join(pid).join("status"));
    status.map_or(true, |status| status.contains("State:\tZ"))
}

fn send(signal: &str, pid: &str) {
    let mut kill = Command::new("sh");
    kill.args(["-c", &format!("kill -s {signal} {pid}")]);
    assert!(kill.status().unwrap().success());
}

pub fn kill_hang_and_crash(start: impl Start, odd: &str) {
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let body = format!("<Parallel>{}{odd}</Parallel>", work(1, ""));
    let parameters = json!({"blackboard.how": "well", "on_finish": "stay"});
    let executor = start(&graph, &body, parameters);
    let mut hosts = Vec::new();
    for (nth, (how, words)) in (1..).zip([
        ("KILL", "SIGKILL"),
        ("crash", "SIGSEGV"),
        ("throw", "no such shelf"),
        ("hang", "within 2 s (host_timeout)"),
        ("STOP", "within 2 s (host_timeout)"),
    ]) {
        mock.wait_for_nth(nth, "started", 1);
        let host = host(&executor, nth);
        assert!(!hosts.contains(&host), "each run has a fresh host");
        assert!(hosts.iter().all(|earlier: &String| has_ended(earlier)));
        let timeout = |seconds: f64| probe.set_parameter(NODE, "host_timeout", seconds.into());
        if words.contains("host_timeout") {
            timeout(2.0).unwrap();
            // It is answered between ticks, so no tick still waits by the old timeout.
            probe.trigger("/bt_executor/start").unwrap_err();
        }
        match how {
            "KILL" | "STOP" => send(how, &host),
            _ => set(&probe, "how", how),
        }
        let ending = executor.wait_for_lines("ended with", nth).pop().unwrap();
        assert!(
            ending.contains("\"odd\"") && ending.contains(words),
            "{ending}"
        );
        mock.wait_for_nth(nth, "canceled", 1);
        assert_eq!(mock.active(), [0; 0]);
        hosts.push(host);
        set(&probe, "how", "well");
        timeout(60.0).unwrap();
        wait_until("the next run", || {
            probe.trigger("/bt_executor/start").is_ok()
        });
    }
}

pub fn interrupt_a_held_tick(start: impl Start, odd: &str) {
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let body = format!("<Parallel>{}{odd}</Parallel>", work(1, ""));
    let parameters = json!({"blackboard.how": "well", "host_timeout": 3600});
    let executor = start(&graph, &body, parameters);
    mock.wait_for("started", 1);
    set(&probe, "how", "hang");
    executor.wait_for_line("hanging");
    executor.signal(Signal::Int);
    mock.wait_for("canceled", 1);
}

pub fn end_the_executor(start: impl Start, odd: &str) {
    let graph = Graph::new();
    for (signal, how, last_words) in [
        (Signal::Int, "well", "halted odd"),
        (Signal::Kill, "well", "halted odd"),
        (Signal::Kill, "hang", "hanging"),
    ] {
        let executor = start(&graph, odd, json!({"blackboard.how": how}));
        let host = host(&executor, 1);
        executor.signal(signal);
        // It waits for the end of the output, which the host writes to as well.
        executor.wait();
        wait_until("the host to end", || has_ended(&host));
        assert!(executor.output().contains(last_words));
    }
}
