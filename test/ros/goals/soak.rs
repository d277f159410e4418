//! Very many goals under random trouble. `scripts/soak` runs the long form and shows the figures.

use std::time::{Duration, Instant};

use serde_json::json;

use super::journal::{Journal, lanes};
use super::*;
use crate::support::{Signal, Usage, wait_until};

const HALT_AFTER: [u32; 8] = [5, 11, 17, 23, 37, 53, 71, 97];

fn goals_to_send() -> u64 {
    std::env::var("BT_SOAK_GOALS").map_or(10_000, |count| count.parse().expect("a number of goals"))
}

/// Servers take turns at being rclpy's own and an unruly one.
fn start_server(graph: &Graph, life: usize) -> Mock {
    let mock = Mock::new(graph);
    mock.write_to(&graph.folder().join("journal"));
    let pool = json!([
        {},
        {"work": [0, 0.03], "feedback_rate": 100, "status": "late"},
        {"work": [0, 0.05], "admit": [0, 0.02], "stop": [0, 0.02]},
        {"work": [0, 0.02], "outcome": "aborted", "deliver": [0, 0.02]},
        {"work": [0.05, 0.3], "cancel": "refuse"},
        {"reject": true, "admit": [0, 0.02]},
        // Only a cancel ends these, so one that got away stays active for good.
        {"work": "never"},
        {"work": "never", "admit": [0, 0.1]},
        {"work": "never", "stop": [0, 0.1], "acknowledge": [0, 0.1], "status": "never"},
    ]);
    mock.draw_from(pool, life);
    mock.offering("work", life % 2 == 1)
}

/// Waits for as long as the server keeps getting goals.
fn wait_for_goals(mock: &Mock, executor: &Process, count: u64) {
    let mut received = mock.count("received");
    while received < count {
        std::thread::sleep(Duration::from_millis(200));
        wait_until("another goal", || {
            assert!(executor.is_running(), "the executor has ended");
            mock.count("received") > received
        });
        received = mock.count("received");
    }
}

#[test]
fn random_trouble_leaves_no_goal_active_runs_none_twice_and_grows_nothing() {
    let goals = goals_to_send();
    let lives = (goals / 5000).max(4);
    let graph = Graph::with_lease(Duration::from_secs(5));
    let probe = graph.probe();
    let health = Health::of(&probe);
    let executor = graph.executor(&lanes(&HALT_AFTER), json!({}));
    let began = Instant::now();
    let mut checkpoints: Vec<(Usage, Value)> = Vec::new();
    for life in 1..=lives {
        let mock = start_server(&graph, life as usize);
        wait_for_goals(&mock, &executor, goals.div_ceil(lives));
        // A kill would hide a goal that got away, so each server is first seen to come to rest.
        probe.trigger("/bt_executor/pause").unwrap();
        health.wait_for("every goal to end", |health| {
            health["state"] == "paused" && health["goals_in_flight"] == "0"
        });
        assert_eq!(mock.active(), [0; 0], "goals got away");
        let usage = executor.usage();
        println!("server {life} of {lives} is at rest: {usage:?}");
        checkpoints.push((usage, probe.endpoints(NODE)));
        probe.trigger("/bt_executor/resume").unwrap();
        health.wait_until("state", "running");
        wait_for_goals(&mock, &executor, mock.count("received") + 50);
        if life == lives {
            executor.signal(Signal::Int);
            assert_eq!(executor.wait(), 130);
            assert_eq!(mock.active(), [0; 0], "goals got away");
        }
    }

    let journal = Journal::read(&graph.folder().join("journal"));
    // The warm-up includes one restart.
    let ((warm, endpoints), later) = (&checkpoints[1], &checkpoints[2..]);
    let most = |of: fn(&Usage) -> usize| later.iter().map(|(usage, _)| of(usage)).max().unwrap();
    let (resident, threads) = (most(|it| it.resident_kb), most(|it| it.threads));
    println!("\n{journal}; 0 left active");
    println!("{} server restarts in {:.0?}", lives - 1, began.elapsed());
    println!(
        "memory: {} kB after warm-up, then at most {resident} kB",
        warm.resident_kb
    );
    println!(
        "threads: {} after warm-up, then at most {threads}",
        warm.threads
    );
    assert_eq!(journal.run_twice, 0);
    assert!(
        journal.sent_again <= HALT_AFTER.len() * lives as usize,
        "{journal:?}"
    );
    assert!(
        ["succeeded", "aborted", "canceled"]
            .iter()
            .all(|end| journal.count(end) > 0)
    );
    assert!(resident < warm.resident_kb + 5000 && threads <= warm.threads);
    assert!(later.iter().all(|(_, now)| now == endpoints));
}

/// The times are only reported: a test's machine may be too busy to judge them.
#[test]
fn ticks_go_on_through_slow_cancels_and_a_flood_of_feedback() {
    let ticks = (goals_to_send() / 50).max(500);
    let halted = |attributes| {
        format!(
            r#"<KeepRunningUntilFailure><Inverter><Timeout msec="2500">{}</Timeout></Inverter>
            </KeepRunningUntilFailure>"#,
            work(1, attributes)
        )
    };
    let slow = json!({"work": "never", "stop": 2});
    let flood = json!({"work": "never", "feedback_rate": 1000});
    for (case, plan, body) in [
        ("no goal, for comparison", json!({}), IDLE.to_owned()),
        ("2 s cancels", slow, halted("")),
        ("1 kHz feedback", flood, halted(r#"feedback="{news}""#)),
    ] {
        let graph = Graph::new();
        let (mock, probe) = (Mock::stock(&graph, json!([plan])), graph.probe());
        let health = Health::of(&probe);
        let _executor = run(&graph, &body);
        let last = health.wait_for("enough ticks", |health| {
            health["ticks"].as_str().unwrap().parse::<u64>().unwrap() >= ticks
        });
        let [ticks, longest, overruns] =
            ["ticks", "longest_tick_ms", "tick_overruns"].map(|key| last[key].as_str().unwrap());
        println!("\n{case}: longest of {ticks} ticks {longest} ms, {overruns} over one period");
        if body != IDLE {
            let sent = mock.wait_for("canceled", 1)["feedback_sent"].take();
            println!("  the first goal ran for 2.5 s and sent {sent} feedback messages");
        }
    }
}
