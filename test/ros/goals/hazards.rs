//! No log, client or reload holds up a tick or a cancel.

mod bad_day;
mod crowds;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use bt_executor::{Cx, Status};
use rclrs::log_info;
use serde_json::json;

use super::blocked_ticks::{Gate, be_gated_executor};
use super::*;
use crate::support::{Middleware, Signal, wait_until};

const SCRIPT: &str = "test/ros/goals/hazards.py";

/// Sends goal after goal, and halts each when `stop` says so.
fn guarded(work: &str) -> String {
    format!(
        r#"<KeepRunningUntilFailure><ForceSuccess><ReactiveSequence>
            <ForceSuccess>
                <RosSubscribe topic_name="stop" type="std_msgs/msg/Bool" message.data="{{stop}}"/>
            </ForceSuccess>
            <ScriptCondition code="!stop"/>
            {work}
        </ReactiveSequence></ForceSuccess></KeepRunningUntilFailure>"#
    )
}

/// Starts `command` with a full pipe for its standard error. Reading the file unblocks it.
pub fn spawn_with_blocked_log(graph: &Graph, command: &Command) -> (Process, PathBuf) {
    let pipe = graph.folder().join("stderr");
    let script = r#"mkfifo "$0" && exec 2<>"$0" &&
        { yes | dd of="$0" bs=2 oflag=nonblock 2>/dev/null; exec "$@"; }"#;
    let mut shell = graph.command("sh");
    shell.args(["-c", script]).arg(&pipe);
    shell.arg(command.get_program()).args(command.get_args());
    shell.envs((command.get_envs()).filter_map(|(name, value)| Some((name, value?))));
    (Process::spawn("bt_executor", &mut shell), pipe)
}

/// `Chatter` logs 20 kB in each tick.
fn be_chatty_executor() {
    be_custom_executor(|nodes, ros| {
        let logger = ros.node().logger().clone();
        nodes.action("Chatter", move |_: &(), _: &mut Cx| {
            log_info!(&logger, "100%s {}", "chatter ".repeat(2500));
            Ok(Status::Success)
        });
        nodes.action("Explode", |_: &(), _: &mut Cx| -> bt_executor::Tick {
            panic!("on purpose")
        });
    });
}

fn number(health: &Value, key: &str) -> u64 {
    health[key].as_str().unwrap().parse().unwrap()
}

#[test]
fn a_blocked_log_stops_no_guard_and_no_signal_and_its_dropped_lines_are_counted() {
    be_chatty_executor();
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let health = Health::of(&probe);
    let body = sequence(&[
        r#"<Script code="stop := false"/>"#,
        &guarded(&format!("<Chatter/>{}", work(1, ""))),
    ]);
    let (executor, _) = spawn_with_blocked_log(&graph, &custom_command(&graph, &body));
    mock.wait_for("started", 1);
    health.wait_for("dropped lines", |it| {
        number(it, "log_lines_dropped") > 0 && it["level"] == 1
    });

    let stop = probe.topic("/stop", "std_msgs/msg/Bool");
    stop.wait_for_subscriber();
    stop.publish_every(0.1, json!({"data": true}));
    mock.wait_for("canceled", 1);
    stop.publish_every(0.1, json!({"data": false}));
    mock.wait_for_nth(2, "started", 1);
    executor.signal(Signal::Int);
    assert_eq!((executor.wait(), mock.active()), (130, vec![]));
}

#[test]
fn a_log_that_is_unblocked_says_how_many_lines_it_lacks() {
    be_chatty_executor();
    let graph = Graph::new();
    let probe = graph.probe();
    let health = Health::of(&probe);
    let body = format!("<ReactiveSequence><Chatter/>{IDLE}</ReactiveSequence>");
    let (_executor, pipe) = spawn_with_blocked_log(&graph, &custom_command(&graph, &body));
    health.wait_for("dropped lines", |it| number(it, "log_lines_dropped") > 0);
    let lines = BufReader::new(std::fs::File::open(pipe).unwrap()).lines();
    let mut lines = lines
        .map(Result::unwrap)
        .filter(|line| line != "y")
        .take(100);
    assert!(lines.any(|line| line.contains("log line(s): the log's output was blocked")));
    assert!(lines.any(|line| line.contains("[bt_executor]: 100%s chatter")));
}

#[test]
fn a_panic_cancels_the_goals_though_its_message_cannot_be_printed() {
    be_chatty_executor();
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let trap = sequence(&[&until("stop", IDLE), "<Explode/>"]);
    let body = format!("<Parallel>{}{trap}</Parallel>", work(1, ""));
    let (executor, _) = spawn_with_blocked_log(&graph, &custom_command(&graph, &body));
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    assert_eq!((executor.wait(), mock.active()), (3, vec![]));
}

/// Fast DDS blocks each such reply for 0.1 s, so together they would outlast the test's patience.
#[test]
fn clients_that_left_without_their_replies_hold_up_no_tick_and_no_other_client() {
    be_gated_executor();
    let graph = Graph::new();
    let (probe, hazards, gate) = (graph.probe(), graph.python(SCRIPT, &[]), Gate::new(&graph));
    let health = Health::of(&probe);
    let executor = run_custom(&graph, &sequence(&[&gate.leaf(), IDLE]));
    executor.wait_for_line("at the gate");
    let arguments = json!({"service": "/bt_executor/resume", "calls": 1000, "linger": 1});
    hazards.request("call_and_leave", arguments);
    wait_until("the client to be gone", || {
        probe.endpoints("/hazards")["clients"] == json!([])
    });
    gate.open();
    if Middleware::chosen() == Middleware::FastDds {
        executor.wait_for_line("Error while sending service response");
    }

    probe.set_parameter(NODE, "tick_rate", 1000.into()).unwrap();
    health.wait_for("ticks", |it| number(it, "ticks") > 1000);
    assert_eq!(
        probe.trigger("/bt_executor/resume").unwrap(),
        "already running"
    );
    assert_eq!(probe.trigger("/bt_executor/halt").unwrap(), "halted");
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 0);
}

#[test]
fn of_many_reloads_at_once_one_runs_and_one_waits_and_all_are_answered() {
    let graph = Graph::new();
    let hazards = graph.python(SCRIPT, &[]);
    let body = sequence(&[IDLE, &"<AlwaysSuccess/>".repeat(20_000)]);
    let executor = run(&graph, &body);
    executor.wait_for_line("started");
    let arguments = json!({"service": "/bt_executor/reload", "calls": 100});
    assert_eq!(
        hazards.request("call_at_once", arguments),
        json!(vec![true; 100])
    );
    executor.signal(Signal::Int);
    executor.wait();
    // It is two if all the requests come during the first, as they do on an idle machine.
    let reloads = executor.output().matches("reloaded;").count();
    assert!((1..20).contains(&reloads), "{reloads} reloads");
}

#[test]
fn diagnostics_keep_a_bounded_rate_however_short_the_runs_are() {
    let graph = Graph::new();
    let probe = graph.probe();
    let health = Health::of(&probe);
    let began = Instant::now();
    let _executor = graph.executor(
        "<AlwaysSuccess/>",
        json!({"on_finish": "repeat", "tick_rate": 1000}),
    );
    health.wait_for("many runs", |it| number(it, "ticks") > 200);
    let reports = health.0.messages().len() as u64;
    assert!(
        reports <= 10 + 2 * began.elapsed().as_secs(),
        "{reports} reports"
    );
}

#[test]
fn diagnostics_warn_while_the_simulated_clock_is_stopped() {
    let graph = Graph::new();
    let probe = graph.probe();
    let (health, clock) = (
        Health::of(&probe),
        probe.topic("/clock", "rosgraph_msgs/msg/Clock"),
    );
    let _executor = graph.executor(IDLE, json!({"use_sim_time": true}));
    let mut seconds = 0;
    let mut run_until_well = || {
        health.wait_for("no warning", |it| {
            seconds += 1;
            clock.publish(json!({"clock": {"sec": seconds}}));
            it["level"] == 0 && number(it, "ticks") > 1
        })
    };
    run_until_well();
    health.wait_for("a warning", |it| {
        it["level"] == 1
            && it["message"]
                .as_str()
                .unwrap()
                .contains("/clock has stopped")
    });
    run_until_well();
}
