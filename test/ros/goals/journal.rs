//! A tree that sends goals without end, and the servers' own account of what they did with them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::*;

/// Parallel lanes that each send one goal after another and halt it after their own time in
/// milliseconds. Every goal has a new order. A result that is not the goal's own ends the tree.
pub fn lanes(halt_after: &[u32]) -> String {
    let lane = |(lane, msec)| {
        let leaf = work("{order}", &format!(r#"result.sequence.0="{{got{lane}}}""#));
        format!(
            r#"<KeepRunningUntilFailure><Sequence>
                <Script code="order += 1; sent{lane} := order"/>
                <Fallback><Inverter><Timeout msec="{msec}">{leaf}</Timeout></Inverter>{}</Fallback>
            </Sequence></KeepRunningUntilFailure>"#,
            check(&format!("got{lane} == sent{lane}"))
        )
    };
    let lanes: String = halt_after.iter().enumerate().map(lane).collect();
    format!(r#"<Sequence><Script code="order := 0"/><Parallel>{lanes}</Parallel></Sequence>"#)
}

#[derive(Debug, Default)]
pub struct Journal {
    counts: HashMap<String, usize>,
    /// Goals that began twice under one id, and orders that succeeded twice.
    pub run_twice: usize,
    /// Orders that were sent again, as resuming does.
    pub sent_again: usize,
    /// The orders that succeeded.
    pub succeeded: HashSet<i64>,
}

impl Journal {
    pub fn read(path: &Path) -> Self {
        #[derive(serde::Deserialize)]
        struct Line {
            event: String,
            order: i64,
            id: Option<String>,
        }
        let mut journal = Self::default();
        let (mut received, mut started) = (HashSet::new(), HashSet::new());
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let Line { event, order, id } = serde_json::from_str(line).unwrap();
            match &*event {
                "received" => journal.sent_again += usize::from(!received.insert(order)),
                "started" => journal.run_twice += usize::from(!started.insert(id)),
                "succeeded" => journal.run_twice += usize::from(!journal.succeeded.insert(order)),
                _ => {}
            }
            *journal.counts.entry(event).or_default() += 1;
        }
        journal
    }

    pub fn count(&self, event: &str) -> usize {
        self.counts.get(event).copied().unwrap_or(0)
    }
}

impl std::fmt::Display for Journal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [received, started, succeeded, aborted, canceled] =
            ["received", "started", "succeeded", "aborted", "canceled"].map(|it| self.count(it));
        write!(
            f,
            "{received} goals: {succeeded} succeeded, {canceled} canceled, {aborted} aborted, \
             {} rejected or not yet admitted at a kill, {} running at a kill; {} run twice",
            received - started,
            started - succeeded - aborted - canceled,
            self.run_twice
        )
    }
}
