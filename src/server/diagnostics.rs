//! The node's entry on `/diagnostics`.

use std::time::Duration;

use rclrs::{QoSProfile, Timer, ToLogParams, log_error, log_warn};

use super::driver::{Driver, LoopHandle, Phase, Program};
use crate::{
    ros::{GoalReport, MessageType, Publisher, Ros, RosError, fields, stamp},
    runtime::Ending,
    value::{PortValue, Value},
};

const PERIOD: Duration = Duration::from_secs(1);
const NO_CLOCK: &str =
    "use_sim_time is on and nothing has come on /clock, so the tree's time stands still";
const OK: i64 = 0;
const WARN: i64 = 1;
const ERROR: i64 = 2;

pub(super) struct Health {
    pub last_ending: Option<Ending>,
    ticks: u64,
    overruns: u64,
    time_ticking: Duration,
    longest_tick: Duration,
    reported_overruns: u64,
    reported_phase: Phase,
    publisher: Publisher,
    _timer: Timer,
}

impl Health {
    pub fn new<H: Program>(ros: &Ros, loop_handle: &LoopHandle<H>) -> Result<Self, RosError> {
        let message_type = MessageType::load("diagnostic_msgs/msg/DiagnosticArray")?;
        let loop_handle = loop_handle.clone();
        let report = move || _ = loop_handle.with(|_, runs| runs.report_health());
        Ok(Self {
            last_ending: None,
            ticks: 0,
            overruns: 0,
            time_ticking: Duration::ZERO,
            longest_tick: Duration::ZERO,
            reported_overruns: 0,
            reported_phase: Phase::Idle,
            publisher: ros.publisher("/diagnostics", message_type, QoSProfile::topics_default())?,
            _timer: ros.node().create_timer_repeating(PERIOD, report)?,
        })
    }

    pub fn count_tick(&mut self, took: Duration, period: Duration) {
        self.ticks += 1;
        self.overruns += u64::from(took > period);
        self.time_ticking += took;
        self.longest_tick = self.longest_tick.max(took);
    }

    /// The level, and the worst news.
    fn summary(&self, phase: Phase, goals: &GoalReport) -> (i64, String) {
        if !goals.stuck_cancels.is_empty() {
            let stuck = goals.stuck_cancels.join("; ");
            return (ERROR, format!("a cancelled goal has not ended: {stuck}"));
        }
        if let (Phase::Idle | Phase::Stopping, Some(ending @ Ending::Faulted(_))) =
            (phase, &self.last_ending)
        {
            return (ERROR, format!("the tree ended with {ending}"));
        }
        if !goals.missing_servers.is_empty() {
            let missing = goals.missing_servers.join(", ");
            return (WARN, format!("servers are missing: {missing}"));
        }
        if self.overruns > self.reported_overruns {
            return (WARN, "a tick took longer than its period".into());
        }
        (OK, name_of(phase).into())
    }

    fn publish(&mut self, ros: &Ros, phase: Phase) -> Result<(), RosError> {
        let goals = ros.goals();
        let time = ros.node().get_clock().now().nsec;
        let (mut level, mut message) = self.summary(phase, &goals);
        let has_stayed = phase == self.reported_phase && level < ERROR;
        if time == 0 && phase == Phase::Running && has_stayed {
            (level, message) = (WARN, NO_CLOCK.into());
            log_warn!(ros.node().logger().throttle(PERIOD * 10), "{NO_CLOCK}");
        }
        (self.reported_overruns, self.reported_phase) = (self.overruns, phase);
        let mean_tick = self.time_ticking.as_secs_f64() * 1e3 / self.ticks.max(1) as f64;
        let longest_tick = format!("{:.3}", self.longest_tick.as_secs_f64() * 1e3);
        let last_ending = self.last_ending.as_ref().map(Ending::to_string);
        let values = [
            ("state", name_of(phase).into()),
            ("last_ending", last_ending.unwrap_or_default()),
            ("ticks", self.ticks.to_string()),
            ("tick_overruns", self.overruns.to_string()),
            ("mean_tick_ms", format!("{mean_tick:.4}")),
            ("longest_tick_ms", longest_tick),
            ("goals_in_flight", goals.in_flight.to_string()),
            ("goals_stopping", goals.stopping.to_string()),
            ("servers_missing", goals.missing_servers.join(", ")),
            ("stuck_cancels", goals.stuck_cancels.join("; ")),
        ]
        .map(|(key, value)| {
            fields([
                ("key", Value::Text(key.into())),
                ("value", value.into_value()),
            ])
        });
        let name = ros.node().fully_qualified_name();
        let status = fields([
            ("level", Value::Int(level)),
            ("name", name.clone().into_value()),
            ("message", message.into_value()),
            ("hardware_id", name.into_value()),
            ("values", Value::List(values.into())),
        ]);
        let now = stamp(time)?;
        self.publisher.publish(&fields([
            ("header", fields([("stamp", now)])),
            ("status", Value::List([status].into())),
        ]))
    }
}

impl<H: Program> Driver<H> {
    pub(super) fn report_new_phase(&mut self) {
        if self.phase() != self.health().reported_phase {
            self.report_health();
        }
    }

    fn report_health(&mut self) {
        let (ros, phase) = (self.ros().clone(), self.phase());
        if let Err(error) = self.health().publish(&ros, phase) {
            log_error!(self.logger().once(), "cannot publish diagnostics: {error}");
        }
    }
}

fn name_of(phase: Phase) -> &'static str {
    match phase {
        Phase::Idle => "idle",
        Phase::Running => "running",
        Phase::Paused => "paused",
        Phase::Stopping => "stopping",
    }
}
