//! A guard trips again and again while every hazard is at work. `scripts/soak` runs the long form.
//!
//! The times are only reported: a test's machine may be too busy to judge them.

use serde_json::json;

use super::*;
use crate::support::Signal;

/// Memory is looked at after each.
const ROUNDS: usize = 10;
/// Five endpoints each.
const ACTIONS: usize = 60;
const TOPICS: usize = 200;
const MAP_SIDE: usize = 4000;

fn trips_per_round() -> usize {
    let trips =
        std::env::var("BT_SOAK_TRIPS").map_or(50, |it| it.parse().expect("a number of trips"));
    usize::div_ceil(trips, ROUNDS)
}

/// What the server saw of one executor.
struct Trips {
    server: Process,
    milliseconds: Vec<f64>,
}

impl Trips {
    fn new(graph: &Graph) -> Self {
        Self {
            server: graph.python("test/ros/goals/hazards/trips.py", &[]),
            milliseconds: Vec::new(),
        }
    }

    fn trip(&self, count: usize) -> Vec<f64> {
        let trip = |_| self.server.request("trip", json!({"count": 1}))[0].as_f64();
        (0..count)
            .map(trip)
            .map(|it| it.expect("no trip is missed"))
            .collect()
    }

    fn run_round(&mut self) {
        self.milliseconds.extend(self.trip(trips_per_round()));
    }

    /// Gives the median and the 99th percentile.
    fn finish(mut self, executor: &Process) -> [f64; 2] {
        let guardian = wait_for("a guardian", || executor.guardian());
        executor.signal(Signal::Int);
        assert_eq!(executor.wait(), 130);
        // A process that has ended has no program, even before it is reaped.
        let has_ended = || std::fs::read_link(format!("/proc/{guardian}/exe")).is_err();
        crate::support::wait_until("the guardian's end", has_ended);
        assert_eq!(
            self.server.request("active", json!({})),
            0,
            "a goal is left"
        );
        self.milliseconds.sort_by(f64::total_cmp);
        [50, 99]
            .map(|percent| self.milliseconds[(self.milliseconds.len() * percent).div_ceil(100) - 1])
    }
}

fn quiet_day() -> [f64; 2] {
    let graph = Graph::new();
    let mut trips = Trips::new(&graph);
    let parameters = patient(json!({"blackboard.stop": false}));
    let executor = graph.executor(&guarded(&work(1, "")), parameters);
    trips.trip(1);
    (0..ROUNDS).for_each(|_| trips.run_round());
    trips.finish(&executor)
}

fn crowded_tree() -> String {
    let action = |n| work(1, "").replace(r#""work""#, &format!(r#""unused{n}""#));
    let topic = |n| format!(r#"<RosSubscribe topic_name="silent{n}" type="std_msgs/msg/Bool"/>"#);
    let unused: String = (0..ACTIONS)
        .map(action)
        .chain((0..TOPICS).map(topic))
        .collect();
    format!(
        r#"<Parallel>
            {}
            <KeepRunningUntilFailure><ForceSuccess>
                <RosSubscribe topic_name="map" type="nav_msgs/msg/OccupancyGrid"
                    message.info.width="{{width}}"/>
            </ForceSuccess></KeepRunningUntilFailure>
            <Sequence>{IDLE}{unused}</Sequence>
        </Parallel>"#,
        guarded(&work(1, ""))
    )
}

#[test]
fn the_tick_thread_has_short_time_slices_and_the_background_has_not() {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version: Vec<u32> = release.split('.').take(2).flat_map(str::parse).collect();
    let slice_in = |figures: String| {
        let line = figures.lines().find(|line| line.starts_with("se.slice"))?;
        line.rsplit(' ').next()?.parse::<u64>().ok()
    };
    let own = std::fs::read_to_string("/proc/self/sched").ok();
    let Some(usual) = own.and_then(slice_in).filter(|_| version >= vec![6, 12]) else {
        return crate::support::skip("this Linux does not let a thread choose and show its slice");
    };
    let graph = Graph::new();
    let executor = run(&graph, IDLE);
    executor.wait_for_line("started");
    let slice_of = |name: &str| {
        let threads = std::fs::read_dir(format!("/proc/{}/task", executor.pid())).unwrap();
        let figures = threads.flat_map(|it| std::fs::read_to_string(it?.path().join("sched")));
        figures
            .filter(|it| it.starts_with(name))
            .flat_map(slice_in)
            .max()
    };
    assert_eq!(slice_of("bt-tick"), Some(100_000));
    assert_eq!(slice_of("bt-background"), Some(usual));
}

#[test]
fn no_trip_is_missed_and_no_goal_is_left_while_every_hazard_is_at_work() {
    let quiet = quiet_day();

    let graph = Graph::new();
    let (mut trips, probe) = (Trips::new(&graph), graph.probe());
    let (clients, maps) = (graph.python(SCRIPT, &[]), graph.python(SCRIPT, &[]));
    let parameters = patient(json!({
        "tree_file": graph.tree_file(&crowded_tree()),
        "blackboard.stop": false,
        "record_dir": graph.folder().join("recordings"),
        "cancel_timeout": 2,
    }));
    let mut command = graph.node_command("bt_executor", &parameters);
    stall_the_disk(&graph, &mut command);
    let (executor, _) = spawn_with_blocked_log(&graph, &command);
    trips.trip(1);
    maps.request(
        "keep_mapping",
        json!({"topic": "map", "side": MAP_SIDE, "period": 1.0}),
    );
    clients.request(
        "keep_leaving",
        json!({"service": "/bt_executor/resume", "period": 0.1}),
    );
    clients.request(
        "keep_reloading",
        json!({"service": "/bt_executor/reload", "period": 0.5}),
    );
    let count = |peer: &Process, what| peer.request("count", json!({}))[what].as_u64().unwrap();
    let counts = || {
        [
            count(&maps, "maps"),
            count(&clients, "departed"),
            count(&clients, "reloaded"),
        ]
    };
    crate::support::wait_until("every hazard", || counts().iter().all(|&count| count > 1));

    let megabytes = [(); ROUNDS].map(|()| {
        trips.run_round();
        executor.usage().private_kb / 1000
    });
    let health = Health::of(&probe).wait_until("state", "running");
    let [maps, departed, reloaded] = counts();
    let (total, bad) = (trips.milliseconds.len(), trips.finish(&executor));
    println!("\n{total} trips, 0 missed, 0 goals left");
    println!(
        "beside {maps} maps, {departed} departed clients, {reloaded} calls of reload and {} dropped log lines",
        health["log_lines_dropped"].as_str().unwrap()
    );
    println!("memory after each tenth: {megabytes:?} MB");
    for (index, what) in ["median", "p99"].into_iter().enumerate() {
        let (bad, quiet) = (bad[index], quiet[index]);
        println!(
            "guard to cancel, {what}: {bad:.2} ms, {:.1} times a quiet run's {quiet:.2} ms",
            bad / quiet
        );
    }
    // Maps come and go, and the queues of the log and the recorder fill up.
    const SLACK: usize = 6 * MAP_SIDE * MAP_SIDE / 1_000_000;
    let (early, late) = megabytes.split_at(ROUNDS / 2);
    assert!(late.iter().min().unwrap() <= &(early.iter().max().unwrap() + SLACK));
}
