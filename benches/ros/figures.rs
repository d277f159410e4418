//! Reading what a process uses, summing samples up, and printing a row.

use std::{fs, time::Duration};

use serde::Serialize;

use crate::support::Process;

#[derive(Serialize)]
pub struct Row {
    pub what: String,
    pub ours: String,
    pub reference: String,
    pub ratio: String,
    pub target: &'static str,
    /// `None` if there is no target, or no figure.
    pub met: Option<bool>,
}

impl Row {
    pub fn skipped(what: &str, reason: &str) -> Self {
        Self {
            what: what.into(),
            ours: format!("skipped: {reason}"),
            reference: String::new(),
            ratio: String::new(),
            target: "",
            met: None,
        }
    }

    pub fn print(self) {
        println!("{}", serde_json::to_string(&self).unwrap());
    }
}

/// The smallest sample that `share` of them do not exceed.
pub fn quantile(samples: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() as f64 * share).ceil() as usize).saturating_sub(1)]
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    quantile(samples, 0.5)
}

/// The share of one core that each process uses while `wait` runs, in percent.
pub fn cpu_percent<const N: usize>(processes: [&Process; N], wait: impl FnOnce()) -> [f64; N] {
    let (before, began) = (processes.map(cpu_time), std::time::Instant::now());
    wait();
    let (after, took) = (processes.map(cpu_time), began.elapsed());
    std::array::from_fn(|i| 100.0 * after[i].saturating_sub(before[i]).div_duration_f64(took))
}

/// Of its living threads, and its guardian's. The process's own total is too coarse: it counts in steps of 10 ms.
fn cpu_time(process: &Process) -> Duration {
    let pids = process.guardian().into_iter().chain([process.pid()]);
    let threads = pids.flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")).unwrap());
    let on_cpu = |thread: fs::DirEntry| {
        let figures = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        figures.split(' ').next()?.parse::<u64>().ok()
    };
    Duration::from_nanos(threads.flatten().filter_map(on_cpu).sum())
}

/// The most memory that it has had resident.
pub fn peak_megabytes(process: &Process) -> f64 {
    megabytes(process.usage().peak_kb)
}

/// Its resident memory without the mapped files, whose share varies from run to run.
pub fn private_megabytes(process: &Process) -> f64 {
    megabytes(process.usage().private_kb)
}

fn megabytes(kibibytes: usize) -> f64 {
    kibibytes as f64 * 1024.0 / 1e6
}
