//! What causes a tick, and on which clock. Simulated time makes the counts exact.

use serde_json::json;

use super::{NODE, health};
use crate::support::{Graph, Probe, Process};

const AN_HOUR: &str = r#"<Sleep msec="3600000"/>"#;

/// Holds `/clock` at a time.
fn set_clock(probe: &Probe, seconds: f64) {
    let clock = json!({"sec": seconds as i32, "nanosec": (seconds.fract() * 1e9).round() as u32});
    let topic = probe.topic("/clock", "rosgraph_msgs/msg/Clock");
    topic.publish_every(0.02, json!({"clock": clock}));
    let reports = super::reports(probe);
    let seen = reports.messages().len();
    crate::support::wait_until("the node to see the time", || {
        let fresh = &reports.messages()[seen..];
        fresh
            .iter()
            .any(|report| report["header"]["stamp"] == clock)
    });
}

fn ticks(probe: &Probe) -> u32 {
    let health = health(probe, NODE, "a report", |_| true);
    health["ticks"].as_str().unwrap().parse().unwrap()
}

fn simulated(graph: &Graph, probe: &Probe, body: &str, rate: f64) -> Process {
    let parameters =
        json!({"use_sim_time": true, "tick_rate": rate, "autostart": false, "on_finish": "stay"});
    let executor = graph.executor(body, parameters);
    set_clock(probe, 1000.0);
    probe.trigger("/bt_executor/start").unwrap();
    executor
}

#[test]
fn a_new_tick_rate_counts_at_once() {
    let graph = Graph::new();
    let probe = graph.probe();
    let _executor = simulated(&graph, &probe, AN_HOUR, 0.01);
    let ticks_in_three_seconds = |from: f64| {
        set_clock(&probe, from);
        let before = ticks(&probe);
        (1..=3).for_each(|second| set_clock(&probe, from + f64::from(second)));
        ticks(&probe) - before
    };
    assert_eq!(ticks_in_three_seconds(1000.0), 0);
    probe.set_parameter(NODE, "tick_rate", json!(1)).unwrap();
    assert_eq!(ticks_in_three_seconds(1003.0), 3);
}

#[test]
fn tree_timers_follow_the_simulated_clock_even_backwards() {
    let graph = Graph::new();
    let probe = graph.probe();
    let executor = simulated(&graph, &probe, AN_HOUR, 10.0);
    for seconds in [4000.0, 50.0, 51.0, 600.0] {
        set_clock(&probe, seconds);
    }
    assert!(!executor.output().contains("ended"));
    set_clock(&probe, 700.0);
    executor.wait_for_line("ended with SUCCESS");
}

#[test]
fn a_pause_freezes_the_tree_s_timers() {
    let graph = Graph::new();
    let probe = graph.probe();
    let executor = simulated(&graph, &probe, AN_HOUR, 10.0);
    set_clock(&probe, 4000.0);
    probe.trigger("/bt_executor/pause").unwrap();
    set_clock(&probe, 9000.0);
    probe.trigger("/bt_executor/resume").unwrap();
    set_clock(&probe, 9599.0);
    assert!(!executor.output().contains("ended"));
    set_clock(&probe, 9601.0);
    executor.wait_for_line("ended with SUCCESS");
}

#[test]
fn a_deadline_causes_a_tick_of_its_own() {
    let graph = Graph::new();
    let body = r#"<Repeat num_cycles="3"><Sleep msec="20"/></Repeat>"#;
    assert_eq!(graph.executor(body, json!({"tick_rate": 0.001})).wait(), 0);
}

#[test]
fn without_wake_on_events_a_deadline_waits_for_the_period() {
    let graph = Graph::new();
    let probe = graph.probe();
    let body = r#"<Sleep msec="1000"/>"#;
    let executor = simulated(&graph, &probe, body, 0.1);
    probe
        .set_parameter(NODE, "wake_on_events", json!(false))
        .unwrap();
    set_clock(&probe, 1009.0);
    assert!(!executor.output().contains("ended"));
    set_clock(&probe, 1010.0);
    executor.wait_for_line("ended with SUCCESS");
}

#[test]
fn simulated_time_with_no_clock_is_reported() {
    let graph = Graph::new();
    let executor = graph.executor(AN_HOUR, json!({"use_sim_time": true}));
    executor.wait_for_line("nothing has come on /clock");
}

#[test]
fn use_sim_time_can_be_set_in_mid_run_and_the_change_takes_no_time() {
    for at_start in [false, true] {
        let graph = Graph::new();
        let probe = graph.probe();
        let executor = graph.executor(
            AN_HOUR,
            json!({"use_sim_time": at_start, "on_finish": "stay"}),
        );
        let switch = |is_on: bool| {
            probe
                .set_parameter(NODE, "use_sim_time", json!(is_on))
                .unwrap();
            assert_eq!(probe.get_parameter(NODE, "use_sim_time"), is_on);
        };
        assert_eq!(probe.get_parameter(NODE, "use_sim_time"), at_start);
        assert!(probe.set_parameter(NODE, "use_sim_time", json!(1)).is_err());
        switch(true);
        set_clock(&probe, 1.0);
        switch(false);
        // Ticks go on while /clock stands still, and stamps are the system's again.
        let before = ticks(&probe);
        crate::support::wait_until("ticks on the steady clock", || ticks(&probe) > before + 20);
        let report = super::reports(&probe).messages().pop().unwrap();
        assert!(report["header"]["stamp"]["sec"].as_i64() > Some(1_000_000_000));
        // Far ahead of the steady clock, which counts from the machine's start.
        let (clock, far) = (probe.topic("/clock", "rosgraph_msgs/msg/Clock"), 9e8);
        clock.publish_every(0.02, json!({"clock": {"sec": far as i32}}));
        let before = ticks(&probe);
        crate::support::wait_until("a later report", || ticks(&probe) > before);
        switch(true);
        set_clock(&probe, far);
        set_clock(&probe, far + 3000.0);
        assert!(!executor.output().contains("ended"));
        set_clock(&probe, far + 3601.0);
        executor.wait_for_line("ended with SUCCESS");
    }
}
