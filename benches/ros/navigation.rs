//! `bt_navigator` with Nav2's default tree and parameters, in the tests' simulated stack. The bare
//! nodes run in the same graph at the same time, so all hear the same messages.

use std::{thread::sleep, time::Duration};

use serde_json::json;

use crate::{
    bare,
    figures::{Row, cpu_percent, peak_megabytes},
    stack::{CONTROLLER, Stack},
    start_role,
};

const WHAT: &str = "Nav2's default tree at 100 Hz on 5,000 poses";
/// The simulated planner puts a pose every 0.25 m, and the robot gets less than 5 m far.
const DISTANCE: f64 = 1255.0;
const SPEED: f64 = 0.1;
const WINDOW: Duration = Duration::from_secs(20);

pub fn run() {
    let Some(stack) = Stack::in_real_time(&[]) else {
        return Row::skipped(WHAT, "it needs Jazzy, and Nav2's files in ../shared").print();
    };
    // The bare nodes could not listen to an action's feedback.
    stack.set(json!({"speed": SPEED, "has_feedback": false}));
    // The simulated servers are in Python, and can take seconds over such a path.
    let navigator = stack.navigator(json!({"default_server_timeout": 30_000}));
    let goal = stack.go_to((DISTANCE, 0.0));
    stack.wait_until_busy(CONTROLLER);
    let [bare, lookalike] = [bare::LISTENER, bare::LOOKALIKE].map(|role| {
        let node = start_role(&stack.graph, role);
        node.wait_for_line("listening");
        node
    });
    let all = [&navigator, &bare, &lookalike];

    stack.take_requests();
    let cpu @ [ours, theirs, _] = cpu_percent(all, || sleep(WINDOW));
    let requests = stack.take_requests();
    let paths = requests.iter().filter(|it| it.starts_with(CONTROLLER));
    let paths = paths.count();
    assert!(paths > 0 && !goal.has_ended(), "it follows new paths");
    Row {
        what: format!("{WHAT}: CPU"),
        ours: format!("{ours:.2}% of a core, {paths} paths in {WINDOW:?}"),
        reference: format!("{theirs:.2}%, a bare rclrs node"),
        ratio: format!("{:.2}x", ours / theirs),
        target: "at most 1.5x",
        met: Some(ours / theirs <= 1.5),
    }
    .print();

    let memory @ [ours, theirs, _] = all.map(peak_megabytes);
    Row {
        what: format!("{WHAT}: peak memory"),
        ours: format!("{ours:.1} MB"),
        reference: format!("{theirs:.1} MB, a bare rclrs node"),
        ratio: format!("{:+.1} MB", ours - theirs),
        target: "at most +20 MB",
        met: Some(ours - theirs <= 20.0),
    }
    .print();

    let describe = |index: usize| format!("{:.2}%, {:.1} MB", cpu[index], memory[index]);
    Row {
        what: "The same, if the bare node has as many idle services and clients".into(),
        ours: describe(0),
        reference: describe(2),
        ratio: format!("{:.2}x, {:+.1} MB", cpu[0] / cpu[2], memory[0] - memory[2]),
        target: "none",
        met: None,
    }
    .print();
}
