//! The three things that cause a tick: the period, an event, and a node's deadline.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Wake, Waker},
    time::{Duration, Instant},
};

use rclrs::{Clock, ClockType, IntoTimerOptions, RclrsError, Timer};

use super::{LoopHandle, Program};
use crate::ros::Ros;
use crate::runtime::{self, FirstTick};

const DEFAULT_PERIOD: Duration = Duration::from_millis(10);

// Cancelling or resetting a timer fails only if it is invalid, which one that we hold never is.
pub(super) struct Timers<H> {
    ros: Ros,
    loop_handle: LoopHandle<H>,
    clock: Clock,
    period: Duration,
    periodic: Timer,
    alarm: Arc<Alarm>,
    deadline: Option<Deadline>,
    made: Instant,
}

/// Dropping it calls its tick off.
enum Deadline {
    /// Needs no timer, whose making would wait for the endpoints that a reload is making.
    Steady(Arc<Instant>),
    Simulated(Timer),
}

/// A timer with no period, which ticks once each time it is reset. Each such tick takes a turn
/// through the wait set, so no number of them can starve the other callbacks.
struct Alarm {
    timer: Timer,
    is_on: AtomicBool,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.is_on.load(Relaxed) {
            let _ = self.timer.reset();
        }
    }
}

impl<H: Program> Timers<H> {
    pub fn new(ros: &Ros, loop_handle: &LoopHandle<H>) -> Result<Self, RclrsError> {
        let node = ros.node();
        let clock = tick_clock(ros);
        let timer = node.create_timer_repeating(Duration::ZERO, once(ticker(loop_handle)))?;
        timer.cancel()?;
        let periodic =
            node.create_timer_repeating(DEFAULT_PERIOD.clock(&clock), ticker(loop_handle))?;
        periodic.cancel()?;
        Ok(Self {
            ros: ros.clone(),
            loop_handle: loop_handle.clone(),
            clock,
            period: DEFAULT_PERIOD,
            periodic,
            alarm: Arc::new(Alarm {
                timer,
                is_on: true.into(),
            }),
            deadline: None,
            made: Instant::now(),
        })
    }

    pub fn period(&self) -> Duration {
        self.period
    }

    pub fn set_period(&mut self, period: Duration) -> Result<(), RclrsError> {
        if period == self.period {
            return Ok(());
        }
        self.replace_periodic(period)
    }

    /// For when the node has another clock.
    pub fn follow_clock(&mut self) -> Result<(), RclrsError> {
        (self.clock, self.deadline) = (tick_clock(&self.ros), None);
        self.replace_periodic(self.period)
    }

    /// rclrs can change neither a timer's period nor its clock.
    fn replace_periodic(&mut self, period: Duration) -> Result<(), RclrsError> {
        let options = period.clock(&self.clock);
        let periodic = self
            .ros
            .node()
            .create_timer_repeating(options, ticker(&self.loop_handle))?;
        if self.periodic.is_canceled()? {
            periodic.cancel()?;
        } else {
            // A deadline may now come before the next periodic tick.
            self.alarm.wake_by_ref();
        }
        self.period = period;
        std::mem::replace(&mut self.periodic, periodic).cancel()
    }

    pub fn set_wakes_on_events(&self, is_on: bool) {
        self.alarm.is_on.store(is_on, Relaxed);
    }
}

impl<H: Program> runtime::Clock for Timers<H> {
    /// ROS time is zero until the first message on /clock.
    fn now(&self) -> Option<Duration> {
        let nanoseconds = u64::try_from(self.clock.now().nsec).ok();
        nanoseconds.filter(|&it| it > 0).map(Duration::from_nanos)
    }

    fn stamp(&self) -> Duration {
        Duration::from_nanos(self.ros.now().max(0) as u64)
    }

    fn steady(&self) -> Duration {
        self.made.elapsed()
    }

    fn waker(&self) -> Waker {
        self.alarm.clone().into()
    }

    fn start(&mut self, first_tick: FirstTick) {
        let _ = self.periodic.reset();
        let _ = match first_tick {
            FirstTick::AtOnce => self.alarm.timer.reset(),
            FirstTick::AfterOnePeriod => self.alarm.timer.cancel(),
        };
    }

    fn stop(&mut self) {
        let _ = self.periodic.cancel();
        self.deadline = None;
    }

    /// A deadline is set only if no other tick comes sooner.
    fn wake_after(&mut self, wait: Option<Duration>) {
        let Some(wait) = wait.filter(|&wait| wait < self.period && self.alarm.is_on.load(Relaxed))
        else {
            return;
        };
        if wait.is_zero() {
            return self.alarm.wake_by_ref();
        }
        let comes_sooner = |timer: &Timer| {
            timer.is_canceled() == Ok(false)
                && timer.time_until_next_call().is_ok_and(|left| left <= wait)
        };
        let now = Instant::now();
        let is_covered = match &self.deadline {
            Some(Deadline::Steady(time)) => (now..=now + wait).contains(time),
            Some(Deadline::Simulated(timer)) => comes_sooner(timer),
            None => false,
        };
        if is_covered || comes_sooner(&self.periodic) {
            return;
        }
        let waker = self.waker();
        self.deadline = if matches!(self.clock.clock_type(), ClockType::RosTime) {
            let wake = once(move || waker.wake_by_ref());
            let timer = self
                .ros
                .node()
                .create_timer_repeating(wait.clock(&self.clock), wake);
            // Without it, the next periodic tick meets the deadline.
            timer.ok().map(Deadline::Simulated)
        } else {
            let time = Arc::new(now + wait);
            let wanted = Arc::downgrade(&time);
            self.ros.tick_thread().at(*time, move || {
                wanted.upgrade()?;
                waker.wake_by_ref();
                None
            });
            Some(Deadline::Steady(time))
        };
    }
}

/// The system clock may be stepped, as it is when a robot first reaches a time server.
fn tick_clock(ros: &Ros) -> Clock {
    Some(ros.clock())
        .filter(|clock| matches!(clock.clock_type(), ClockType::RosTime))
        .unwrap_or_else(Clock::steady)
}

/// rclrs's own one-shot timers go on running, with no callback.
fn once(action: impl Fn() + Send + 'static) -> impl Fn(&Timer) + Send + 'static {
    move |timer| {
        let _ = timer.cancel();
        action();
    }
}

fn ticker<H: Program>(loop_handle: &LoopHandle<H>) -> impl Fn() + Send + 'static {
    let loop_handle = loop_handle.clone();
    move || _ = loop_handle.with(|program, runs| runs.tick(program))
}
