//! What a node can reach while it is ticked.

mod blame;
mod goals;
mod guard;
mod time_probe;
mod variables;

use std::{fmt::Display, sync::Arc, task::Waker, time::Duration};

pub(super) use blame::{Blame, Mark, in_full};
pub(crate) use time_probe::TimeProbe;

use super::{
    Blackboard, Input, Key, NodeId, Outline, Output, Resources, ScopeId, Setter, Status, Stop,
    Tick, User,
    event::{Event, Journal},
    inputs::InputLog,
    log::{LogLevel, LogLine, LogLines},
};
use crate::value::{PortValue, Type, Value};

/// A node's view of its tree: its ports, the time, and the way to ask for another tick.
pub struct Cx {
    pub(super) current: NodeId,
    pub(super) now: Duration,
    pub(super) clock: Option<Duration>,
    pub(super) deadline: Option<Duration>,
    /// How often loops have gone round in this tick without yielding.
    pub(super) cycles: u32,
    /// How often the tree has been ticked, this tick included.
    pub(super) ticks: u64,
    pub(super) pauses: u32,
    /// Whether a step of a kept run has ended since that was last asked.
    pub(super) has_stepped: bool,
    pub(super) waker: Waker,
    pub(super) blackboard: Blackboard,
    pub(super) journal: Journal,
    pub(super) inputs: InputLog,
    pub(super) blame: Blame,
    log: LogLines,
    pub(super) resources: Resources,
    pub(super) time_probe: Option<Box<TimeProbe>>,
    pub(super) outline: Arc<Outline>,
}

impl Cx {
    pub(super) fn new(
        blackboard: Blackboard,
        resources: Resources,
        outline: &Arc<Outline>,
    ) -> Self {
        Self {
            current: NodeId::ROOT,
            now: Duration::ZERO,
            clock: None,
            deadline: None,
            cycles: 0,
            ticks: 0,
            pauses: 0,
            has_stepped: false,
            waker: Waker::noop().clone(),
            blackboard,
            journal: Journal::default(),
            inputs: InputLog::default(),
            log: LogLines::default(),
            resources,
            time_probe: None,
            blame: Blame::new(outline.nodes.len()),
            outline: outline.clone(),
        }
    }

    /// Reads a port. A value that is missing or of the wrong type is a fault.
    #[inline(always)]
    pub fn get<P: Input>(&self, port: P) -> Result<P::Read, Stop> {
        let key = port.key();
        port.read(self.value(key), || self.blackboard.explain_missing(key))
    }

    /// Writes a port. Nothing happens if the tree does not connect it to a key.
    #[inline]
    pub fn set<P: Output>(&mut self, port: P, value: P::Written) {
        self.write_as(port.key(), value.into_value(), P::Written::TYPE);
    }

    /// The tree's time. It never runs backwards, and stands still while the tree is paused.
    #[inline]
    pub fn now(&self) -> Duration {
        if let Some(probe) = &self.time_probe {
            probe.note_reader(self.current);
        }
        self.now
    }

    /// As [`Self::now`], for what a proof need not know of.
    #[inline]
    pub(crate) fn now_unprobed(&self) -> Duration {
        self.now
    }

    /// The current leaf, if it uses resources.
    pub(crate) fn user(&self) -> Option<&Arc<User>> {
        self.resources.user(self.current)
    }

    /// How often the tree has been paused. Its time does not show that.
    pub(crate) fn pause_count(&self) -> u32 {
        self.pauses
    }

    /// Asks for a tick no later than `time`. The request lasts until the next tick.
    #[inline]
    pub fn wake_at(&mut self, time: Duration) {
        if let Some(probe) = &mut self.time_probe {
            probe.wakes.push(time);
        }
        self.deadline = Some(self.deadline.map_or(time, |earlier| earlier.min(time)));
    }

    /// Wakes the tree from any thread. Clone it to keep it.
    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    /// FAILURE with a reason, like [`fail`](crate::fail) but without allocating.
    pub fn fail(&mut self, reason: impl Display) -> Tick {
        self.blame.draft(&reason);
        Ok(Status::Failure)
    }

    /// FAILURE with a fixed reason, for failures that are routine and are not logged.
    #[inline]
    pub fn fail_because(&mut self, reason: &'static str) -> Tick {
        self.blame.draft_fixed(reason);
        Ok(Status::Failure)
    }

    /// RUNNING, with a request for the next tick at once. It lets guards above have their say.
    #[inline]
    pub fn yield_now(&mut self) -> Tick {
        self.wake_at(self.now);
        Ok(Status::Running)
    }

    pub(crate) fn log(&mut self, level: LogLevel, text: &str) {
        let line = LogLine::new(level, text);
        if self.is_observed() {
            let (node, line) = (self.current, line.clone());
            self.journal.push(Event::Log { node, line });
        }
        self.log.push(line);
    }

    pub(crate) fn take_log(&mut self) -> impl Iterator<Item = LogLine> {
        self.log.take()
    }

    /// Whether a loop that never yields by its own rules may go round once more in this tick.
    pub fn may_cycle(&mut self) -> bool {
        const CYCLES_PER_TICK: u32 = 1000;
        self.cycles = self.cycles.saturating_add(1);
        self.cycles <= CYCLES_PER_TICK
    }

    #[inline]
    pub(crate) fn blackboard(&self) -> &Blackboard {
        &self.blackboard
    }

    /// What a key holds.
    #[inline]
    pub fn value(&self, key: Key) -> Option<&Value> {
        self.blackboard.stored(key).map(Value::unpacked)
    }

    /// The fault of a port whose key has no value.
    pub(crate) fn missing(&self, port: &str, key: Key) -> Stop {
        super::ports::missing(port, self.blackboard.explain_missing(key))
    }

    /// Whether the key holds an equal value. If so it shares this copy from now on, so that asking
    /// again takes no time however large the value is.
    pub(crate) fn holds_already(&mut self, key: Key, value: &Value) -> bool {
        self.blackboard.share_if_equal(key, value)
    }

    /// Overwrites an entry, whatever it held.
    #[inline]
    pub fn write(&mut self, key: Key, value: Value) {
        self.write_as(key, value, Type::Untyped);
    }

    #[inline]
    pub(crate) fn write_as(&mut self, key: Key, value: Value, origin: Type) {
        if key != Key::UNBOUND {
            self.before_write(key);
            self.blackboard.overwrite(key, value, origin);
            self.note_write(key);
        }
    }

    /// Writes by the rules of `SetBlackboard` and the loops, which respect declared types.
    pub(crate) fn write_checked(
        &mut self,
        key: Key,
        value: Value,
        setter: Setter,
    ) -> Result<(), Stop> {
        if key != Key::UNBOUND {
            self.before_write(key);
            self.blackboard
                .set(key, value, setter)
                .map_err(Stop::fault)?;
            self.note_write(key);
        }
        Ok(())
    }

    /// Creates an entry without a value, unless it exists.
    pub(crate) fn declare(&mut self, key: Key, declared: Type) {
        self.blackboard.create(key, declared);
    }

    /// Removes an entry of this very scope.
    pub(crate) fn unset(&mut self, scope: ScopeId, name: &str) {
        if let Some(key) = self.blackboard.find(scope, name) {
            self.before_write(key);
        }
        if let Some(key) = self.blackboard.remove(scope, name)
            && self.is_observed()
        {
            self.report_entry(key);
        }
    }

    /// The key for a name that is only known at tick time.
    pub(crate) fn resolve(&mut self, scope: ScopeId, name: &str) -> Result<Key, Stop> {
        self.check_room()?;
        Ok(self.blackboard.resolve(scope, name))
    }

    /// Whether events are being collected. Work done only for an event can be skipped if not.
    #[inline]
    pub(crate) fn is_observed(&self) -> bool {
        self.journal.is_on
    }

    fn check_room(&self) -> Result<(), Stop> {
        match self.blackboard.is_full() {
            true => Err(Stop::fault(format!(
                "the blackboard has reached its limit of {} keys",
                Blackboard::LIMIT
            ))),
            false => Ok(()),
        }
    }

    #[inline]
    fn before_write(&mut self, key: Key) {
        if self.is_observed() {
            self.keep_for_guards(key);
        }
    }

    #[inline]
    fn note_write(&mut self, key: Key) {
        if self.is_observed() {
            self.report_entry(self.blackboard.live(key));
        }
    }

    #[inline(never)]
    fn report_entry(&mut self, key: Key) {
        self.note_input(key);
        if let Some(event) = self.blackboard.as_event(key) {
            self.journal.push(event);
        }
    }
}
