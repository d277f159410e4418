//! The node's entry on `/diagnostics`. It is published from the monitor's thread, so that it goes on
//! while a tick blocks.

use std::{
    fmt,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use rclrs::{ClockType, QoSProfile};

use super::driver::unix_time;
use crate::{
    engine::Wait,
    ros::{
        GoalReport, MessageType, Publisher, Ros, RosError, dropped_log_lines, fields,
        is_log_blocked,
        log::{log_error, log_warn, throttled},
        stamp,
    },
    runtime::{Ending, Phase, lock},
    value::{PortValue, Value},
};

const PERIOD: Duration = Duration::from_secs(1);
/// Changes of state are reported at once: this many in a burst, and then one in each `CHANGE_PERIOD`.
const BURST: u32 = 8;
const CHANGE_PERIOD: Duration = Duration::from_secs(1);
const NO_CLOCK: &str =
    "use_sim_time is on and nothing has come on /clock, so the tree's time stands still";
const CLOCK_STOPPED: &str = "use_sim_time is on and /clock has stopped, so the tree is not ticked";
const OK: i64 = 0;
const WARN: i64 = 1;
const ERROR: i64 = 2;

/// The tick thread's side. Dropping it reports a last change that is still unreported.
pub(super) struct Health {
    reporter: Arc<Reporter>,
    phase: Phase,
    /// When the changes so far will have been paid for.
    paid_until: Instant,
}

struct Reporter {
    ros: Ros,
    publisher: Publisher,
    run: Mutex<Run>,
    last: Mutex<LastReport>,
}

#[derive(Clone)]
struct Run {
    phase: Phase,
    /// How often the phase has changed.
    changes: u64,
    last_ending: Option<Ending>,
    ticks: u64,
    overruns: u64,
    time_ticking: Duration,
    longest_tick: Duration,
    ticking_since: Option<Instant>,
    /// The leaves that wait for a resource.
    waits: Vec<Wait>,
    waiting_run: Option<WaitingRun>,
    disk_problem: Option<String>,
}

/// A run from before a restart that has not been resumed.
#[derive(Clone)]
pub(super) struct WaitingRun {
    pub tree_id: String,
    /// Its running nodes.
    pub place: String,
    /// When it was last ticked, counted from 1970.
    pub ticked: Duration,
    pub is_outdated: bool,
}

impl WaitingRun {
    /// `None` if the clock has been set back, as it is on a computer that forgets the time.
    fn age(&self) -> Option<Duration> {
        let age = unix_time().checked_sub(self.ticked)?;
        Some(Duration::from_secs(age.as_secs()))
    }
}

impl fmt::Display for WaitingRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the kept run of {:?}, ", self.tree_id)?;
        match self.age() {
            Some(age) => write!(f, "saved {} ago", humantime::format_duration(age))?,
            None => f.write_str("saved at a time that this clock has not reached")?,
        }
        write!(f, " at {},", self.place)?;
        match self.is_outdated {
            true => f.write_str(" had got further when its disk failed, and"),
            false => Ok(()),
        }
    }
}

#[derive(Default)]
struct LastReport {
    changes: u64,
    overruns: u64,
    dropped_lines: u64,
    /// The node's time at the last periodic report.
    time: Option<i64>,
    clock_problem: Option<&'static str>,
}

impl Health {
    pub fn new(ros: &Ros) -> Result<Self, RosError> {
        let message_type = MessageType::load("diagnostic_msgs/msg/DiagnosticArray")?;
        let reporter = Arc::new(Reporter {
            ros: ros.clone(),
            publisher: ros.publisher("/diagnostics", message_type, QoSProfile::topics_default())?,
            run: Mutex::new(Run {
                phase: Phase::Idle,
                changes: 0,
                last_ending: None,
                ticks: 0,
                overruns: 0,
                time_ticking: Duration::ZERO,
                longest_tick: Duration::ZERO,
                ticking_since: None,
                waits: Vec::new(),
                waiting_run: None,
                disk_problem: None,
            }),
            last: Mutex::default(),
        });
        // Reports begin when the node spins.
        let weak = Arc::downgrade(&reporter);
        let monitor = ros.monitor().clone();
        ros.defer(move || monitor.at(Instant::now() + PERIOD, move || report_periodically(&weak)));
        Ok(Self {
            reporter,
            phase: Phase::Idle,
            paid_until: Instant::now(),
        })
    }

    pub fn note_ending(&self, ending: &Ending) {
        let mut run = lock(&self.reporter.run);
        run.last_ending = Some(ending.clone());
        run.waits.clear();
    }

    pub fn note_waits<'a>(&self, waits: impl Iterator<Item = &'a Wait>) {
        const MOST: usize = 20;
        let known = &mut lock(&self.reporter.run).waits;
        known.clear();
        known.extend(waits.take(MOST).cloned());
    }

    pub fn note_waiting_run(&self, run: Option<WaitingRun>) {
        lock(&self.reporter.run).waiting_run = run;
    }

    pub fn note_disk_problem(&self, problem: &Option<String>) {
        lock(&self.reporter.run).disk_problem.clone_from(problem);
    }

    pub fn begin_tick(&self) {
        lock(&self.reporter.run).ticking_since = Some(Instant::now());
    }

    /// For a halt or a pause, which a node can block as it can a tick.
    pub fn watch(&self, step: impl FnOnce()) {
        self.begin_tick();
        step();
        lock(&self.reporter.run).ticking_since = None;
    }

    /// Tells any thread why the run stands still, if it does.
    pub fn standstill(&self) -> impl Fn() -> Option<String> + Send + Sync + use<> {
        let reporter = Arc::downgrade(&self.reporter);
        move || reporter.upgrade()?.standstill()
    }

    pub fn end_tick(&self, period: Duration) {
        let mut run = lock(&self.reporter.run);
        let took = (run.ticking_since.take()).map_or(Duration::ZERO, |since| since.elapsed());
        run.ticks += 1;
        run.overruns += u64::from(took > period);
        run.time_ticking += took;
        run.longest_tick = run.longest_tick.max(took);
    }

    /// Past the burst, a change is left for the periodic report.
    pub fn note_phase(&mut self, phase: Phase) {
        if std::mem::replace(&mut self.phase, phase) == phase {
            return;
        }
        let mut run = lock(&self.reporter.run);
        (run.phase, run.changes) = (phase, run.changes + 1);
        let now = Instant::now();
        if self.paid_until < now + CHANGE_PERIOD * (BURST - 1) {
            self.paid_until = self.paid_until.max(now) + CHANGE_PERIOD;
            let (reporter, run) = (Arc::downgrade(&self.reporter), run.clone());
            let report = move || _ = reporter.upgrade().map(|it| it.report(&run));
            self.reporter.ros.monitor().defer(report);
        }
    }
}

impl Drop for Health {
    fn drop(&mut self) {
        let run = lock(&self.reporter.run).clone();
        if lock(&self.reporter.last).changes != run.changes {
            self.reporter.report(&run);
        }
    }
}

fn report_periodically(reporter: &Weak<Reporter>) -> Option<Instant> {
    let reporter = reporter.upgrade()?;
    let run = lock(&reporter.run).clone();
    reporter.check_clock(run.phase);
    reporter.report(&run);
    Some(Instant::now() + PERIOD)
}

impl Reporter {
    fn standstill(&self) -> Option<String> {
        let (phase, since) = {
            let run = lock(&self.run);
            (run.phase, run.ticking_since)
        };
        match since.map(|since| since.elapsed().as_secs()) {
            Some(seconds @ 2..) => Some(format!("a tick has been running for {seconds} s")),
            _ if phase == Phase::Running => lock(&self.last).clock_problem.map(Into::into),
            _ => None,
        }
    }

    fn check_clock(&self, phase: Phase) {
        let clock = self.ros.clock();
        let (time, mut last) = (clock.now().nsec, lock(&self.last));
        let is_still = last.time.replace(time) == Some(time);
        last.clock_problem = match clock.clock_type() {
            ClockType::RosTime if time == 0 => (phase == Phase::Running).then_some(NO_CLOCK),
            ClockType::RosTime if is_still => Some(CLOCK_STOPPED),
            _ => None,
        };
        if let (Some(problem), Phase::Running) = (last.clock_problem, phase) {
            throttled!(
                PERIOD * 10,
                log_warn!(self.ros.node().logger(), "{problem}")
            );
        }
    }

    fn report(&self, run: &Run) {
        let mut last = lock(&self.last);
        // The periodic report may have overtaken this one.
        if run.changes < last.changes {
            return;
        }
        let (goals, dropped_lines) = (self.ros.goals(), dropped_log_lines());
        let summary = summary(run, &goals, &last, dropped_lines);
        (last.changes, last.overruns) = (run.changes, run.overruns);
        last.dropped_lines = dropped_lines;
        if let Err(error) = self.publish(summary, values(run, &goals, dropped_lines)) {
            let logger = self.ros.node().logger();
            throttled!(
                Duration::MAX,
                log_error!(logger, "cannot publish diagnostics: {error}")
            );
        }
    }

    fn publish(&self, (level, message): (i64, String), values: Value) -> Result<(), RosError> {
        let name = self.ros.node().fully_qualified_name();
        let status = fields([
            ("level", Value::Int(level)),
            ("name", name.clone().into_value()),
            ("message", message.into_value()),
            ("hardware_id", name.into_value()),
            ("values", values),
        ]);
        let now = stamp(self.ros.now())?;
        self.publisher.publish(&fields([
            ("header", fields([("stamp", now)])),
            ("status", Value::List([status].into())),
        ]))
    }
}

/// The level, and the worst news.
fn summary(run: &Run, goals: &GoalReport, last: &LastReport, dropped_lines: u64) -> (i64, String) {
    if !goals.stuck_cancels.is_empty() {
        let stuck = goals.stuck_cancels.join("; ");
        return (ERROR, format!("a cancelled goal has not ended: {stuck}"));
    }
    if let (Phase::Idle | Phase::Stopping, Some(ending @ Ending::Faulted(_))) =
        (run.phase, &run.last_ending)
    {
        return (ERROR, format!("the tree ended with {ending}"));
    }
    if let Some(problem) = &run.disk_problem {
        return (ERROR, problem.clone());
    }
    let blocked_for = run.ticking_since.map(|since| since.elapsed());
    let warning = if let Some(waiting) = &run.waiting_run {
        format!("{waiting} waits for ~/resume")
    } else if let Some(problem) = last.clock_problem {
        problem.into()
    } else if let Some(time) = blocked_for.filter(|&time| time > PERIOD / 2) {
        format!("a tick has been running for {:.1} s", time.as_secs_f64())
    } else if !goals.missing_servers.is_empty() {
        format!("servers are missing: {}", goals.missing_servers.join(", "))
    } else if !goals.doubled_servers.is_empty() {
        format!("servers are doubled: {}", goals.doubled_servers.join(", "))
    } else if is_log_blocked() || dropped_lines > last.dropped_lines {
        "the log's output is blocked or too slow".into()
    } else if run.overruns > last.overruns {
        "a tick took longer than its period".into()
    } else {
        return (OK, name_of(run.phase).into());
    };
    (WARN, warning)
}

fn values(run: &Run, goals: &GoalReport, dropped_lines: u64) -> Value {
    let mean_tick = run.time_ticking.as_secs_f64() * 1e3 / run.ticks.max(1) as f64;
    let longest_tick = format!("{:.3}", run.longest_tick.as_secs_f64() * 1e3);
    let last_ending = run.last_ending.as_ref().map(Ending::to_string);
    let waits: Vec<_> = run.waits.iter().map(Wait::to_string).collect();
    let kept = run.waiting_run.as_ref();
    let age = kept.and_then(|it| Some(it.age()?.as_secs().to_string()));
    let pairs = [
        ("state", name_of(run.phase).into()),
        ("last_ending", last_ending.unwrap_or_default()),
        ("ticks", run.ticks.to_string()),
        ("tick_overruns", run.overruns.to_string()),
        ("mean_tick_ms", format!("{mean_tick:.4}")),
        ("longest_tick_ms", longest_tick),
        ("goals_in_flight", goals.in_flight.to_string()),
        ("goals_stopping", goals.stopping.to_string()),
        ("servers_missing", goals.missing_servers.join(", ")),
        ("servers_doubled", goals.doubled_servers.join(", ")),
        ("stuck_cancels", goals.stuck_cancels.join("; ")),
        ("waiting_for_resources", waits.join("; ")),
        ("log_lines_dropped", dropped_lines.to_string()),
        (
            "kept_run_place",
            kept.map(|it| it.place.clone()).unwrap_or_default(),
        ),
        ("kept_run_age_s", age.unwrap_or_default()),
        (
            "state_dir_problem",
            run.disk_problem.clone().unwrap_or_default(),
        ),
    ];
    let pair = |(key, value): (&str, String)| {
        fields([
            ("key", Value::Text(key.into())),
            ("value", value.into_value()),
        ])
    };
    Value::List(pairs.map(pair).into())
}

fn name_of(phase: Phase) -> &'static str {
    match phase {
        Phase::Idle => "idle",
        Phase::Running => "running",
        Phase::Paused => "paused",
        Phase::Stopping => "stopping",
    }
}
