//! The guardian: how soon it cancels after a kill, and what it holds meanwhile.

use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::{
    figures::{Row, median, quantile},
    goals::goal,
    server::{self, Entry, REPORT, UNTIL_CANCELLED},
    start_role,
    support::{Graph, Usage},
};

const KILLS: usize = 100;
/// For the goal to be sent, and the guardian to find the server, which can take two announcements.
const SETTLING: Duration = Duration::from_millis(1500);

pub fn run() {
    let graph = Graph::with_lease(Duration::from_secs(5));
    let server = start_role(&graph, server::ROLE);
    let (mut killed_at, mut usages) = (Vec::new(), Vec::new());
    for _ in 0..KILLS {
        let executor = graph.executor(&goal(UNTIL_CANCELLED), json!({}));
        executor.wait_for_line("started");
        std::thread::sleep(SETTLING);
        usages.push(Usage::of(executor.guardian().expect("a guardian")));
        killed_at.push(server::seconds(SystemTime::now()));
        executor.kill();
        executor.wait();
    }
    let _reporter = graph.executor(&goal(REPORT), json!({}));
    let mut report = server.wait_for_event("the journal", |_| true);
    let journal: Vec<Entry> = serde_json::from_value(report["journal"].take()).unwrap();
    // Now and then an executor has not found the server by the time of its kill.
    let goals = &journal[..journal.len() - 1];
    let delay = |goal: &Entry| {
        let killed = killed_at.iter().find(|time| **time > goal.sent).unwrap();
        1e3 * (goal.cancel_sent.expect("every goal is cancelled") - killed)
    };
    let delays = || goals.iter().map(delay);
    let megabytes =
        |size: fn(&Usage) -> usize| median(usages.iter().map(|it| size(it) as f64 * 1.024e-3));
    let worst = quantile(delays(), 0.99);
    Row {
        what: format!(
            "From SIGKILL to the guardian's cancel, p99 of {}",
            goals.len()
        ),
        ours: format!("{worst:.1} ms (median {:.1})", median(delays())),
        reference: format!(
            "it holds {:.1} MB of its own, {:.1} MB resident",
            megabytes(|it| it.private_kb),
            megabytes(|it| it.resident_kb)
        ),
        ratio: String::new(),
        target: "under 100 ms",
        met: Some(worst < 100.0),
    }
    .print();
}
