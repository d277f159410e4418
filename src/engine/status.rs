//! What a tick returns, and what a node remembers of it.

use std::{any::Any, fmt};

use serde::{Deserialize, Serialize};

use super::{NodeId, Saveable, StateVisitor};
use crate::value::{Mismatch, PortValue, Value};

/// The result of ticking a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
// As wide as a `Stop`, so that a `Tick` is returned in registers.
#[repr(usize)]
pub enum Status {
    /// It needs another tick.
    Running = 1,
    /// It did its job.
    Success = 2,
    /// It could not do its job.
    Failure = 3,
    /// It did not run, and its parent should pass over it.
    Skipped = 4,
}

impl Status {
    /// Whether it is SUCCESS or FAILURE.
    #[inline]
    pub fn is_done(self) -> bool {
        matches!(self, Self::Success | Self::Failure)
    }

    /// Its name in capitals, as trees spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "RUNNING",
            Self::Success => "SUCCESS",
            Self::Failure => "FAILURE",
            Self::Skipped => "SKIPPED",
        }
    }
}

/// SUCCESS for true and FAILURE for false.
impl From<bool> for Status {
    #[inline]
    fn from(holds: bool) -> Self {
        if holds { Self::Success } else { Self::Failure }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl PortValue for Status {
    const TYPE_NAME: &'static str = "BT::NodeStatus";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        [Self::Failure, Self::Success, Self::Running, Self::Skipped]
            .into_iter()
            .find(|status| value.as_str() == Some(status.name()))
            .ok_or(Mismatch::new(
                "expected SUCCESS, FAILURE, RUNNING or SKIPPED",
            ))
    }

    fn into_value(self) -> Value {
        self.name().into()
    }
}

impl Saveable for Option<Status> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        use Status::*;
        visitor.one_of(
            self,
            &[
                None,
                Some(Running),
                Some(Success),
                Some(Failure),
                Some(Skipped),
            ],
        );
    }
}

/// What a node keeps between ticks. The numbers are BehaviorTree.CPP's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    /// It has not been ticked since it was last reset.
    #[default]
    Idle = 0,
    /// It has started and not ended.
    Running = 1,
    /// It succeeded, and its parent has not reset it yet.
    Success = 2,
    /// It failed, and its parent has not reset it yet.
    Failure = 3,
}

impl State {
    /// Whether it is SUCCESS or FAILURE.
    #[inline]
    pub fn is_done(self) -> bool {
        matches!(self, Self::Success | Self::Failure)
    }

    /// Its name in capitals.
    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "IDLE",
            Self::Running => Status::Running.name(),
            Self::Success => Status::Success.name(),
            Self::Failure => Status::Failure.name(),
        }
    }

    #[inline]
    pub(super) fn after(self, status: Status) -> Self {
        // A table, since a `match` becomes an indirect jump in a build for size.
        let skipped = if self.is_done() { self } else { Self::Idle };
        match status {
            Status::Skipped => skipped,
            _ => [Self::Idle, Self::Running, Self::Success, Self::Failure][status as usize],
        }
    }
}

/// A node's answer to a tick.
pub type Tick = Result<Status, Stop>;

/// Ends a node's tick early, as a FAILURE with a reason or as a fault.
///
/// `?` on an ordinary error gives a FAILURE. A fault is a mistake in the tree or in a node: it
/// halts the whole tree, so that no `Inverter` can turn it into a success.
#[derive(Debug)]
pub struct Stop(pub(super) Box<Stopped>);

#[derive(Debug)]
pub(super) struct Stopped {
    pub is_fault: bool,
    pub message: String,
    /// How many bytes at the end of the message are a trace, which one-line reports leave out.
    pub trace_bytes: usize,
    /// Filled in by the first node that it passes through.
    pub node: Option<NodeId>,
}

impl Stop {
    /// Fails the node.
    #[cold]
    pub fn failure(reason: impl Into<String>) -> Self {
        Self(Box::new(Stopped {
            is_fault: false,
            message: reason.into(),
            trace_bytes: 0,
            node: None,
        }))
    }

    /// Halts the tree.
    #[cold]
    pub fn fault(message: impl Into<String>) -> Self {
        Self(Box::new(Stopped {
            is_fault: true,
            message: message.into(),
            trace_bytes: 0,
            node: None,
        }))
    }

    /// Adds the lines that show how it came about, such as a traceback.
    pub(crate) fn with_trace(mut self, trace: &str) -> Self {
        if !trace.is_empty() {
            self.0.message.extend(["\n", trace]);
            self.0.trace_bytes += 1 + trace.len();
        }
        self
    }

    /// Names another node than the one that returns it.
    pub(crate) fn caused_by(mut self, node: Option<NodeId>) -> Self {
        self.0.node = node;
        self
    }
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::failure(error.to_string())
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// FAILURE, with a reason for the log and the viewer.
pub fn fail<T>(reason: impl Into<String>) -> Result<T, Stop> {
    Err(Stop::failure(reason))
}

/// Turns a missing value or an error into a FAILURE with a reason.
pub trait OrFail<T> {
    /// The value, or a FAILURE that gives `reason`.
    fn or_fail(self, reason: &str) -> Result<T, Stop>;
}

impl<T> OrFail<T> for Option<T> {
    fn or_fail(self, reason: &str) -> Result<T, Stop> {
        self.ok_or_else(|| Stop::failure(reason))
    }
}

impl<T, E: fmt::Display> OrFail<T> for Result<T, E> {
    fn or_fail(self, reason: &str) -> Result<T, Stop> {
        self.map_err(|error| Stop::failure(format!("{reason}: {error}")))
    }
}

/// Words for what `catch_unwind` caught.
pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> String {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or(payload.downcast_ref::<&str>().copied());
    format!("panicked: {}", text.unwrap_or("no message"))
}
