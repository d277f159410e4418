//! What lies between a ROS leaf and the blackboard.
//!
//! A leaf knows its protocol and nothing of ports. Its mapping knows the ports, whether they are
//! attributes such as `goal.pose` or those of a named leaf, and nothing of the protocol.

use std::{fmt::Display, sync::Arc, time::Duration};

use crate::engine::{Cx, Saveable, Stop, Tick};
use crate::ros::types::fit;
#[cfg(feature = "ros")]
use crate::value::Selection;
use crate::value::Value;

/// What a tree can choose about a run, besides the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    /// Of the action, the service or the topic.
    Name,
    ServerWait,
    GoalAck,
    Cancel,
    Response,
    MaxAge,
    Period,
    Queued,
    Resend,
    WaitForCancels,
    WaitForSubscribers,
}

impl Setting {
    /// Its attribute. That of the name differs from leaf to leaf.
    pub(crate) fn port(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::ServerWait => "server_wait_timeout",
            Self::GoalAck => "goal_ack_timeout",
            Self::Cancel => "cancel_timeout",
            Self::Response => "response_timeout",
            Self::MaxAge => "max_age",
            Self::Period => "period",
            Self::Queued => "queued",
            Self::Resend => "resend",
            Self::WaitForCancels => "wait_for_cancels",
            Self::WaitForSubscribers => "wait_for_subscribers",
        }
    }

    /// Whether `value` is of any use for it.
    pub(crate) fn check(self, value: &Value) -> Result<(), String> {
        match self {
            Self::Name => name(value).map(drop),
            Self::Resend | Self::WaitForCancels | Self::Queued => fit::flag(value, None).map(drop),
            Self::Period => period(value).map(drop),
            Self::WaitForSubscribers => count(value).map(drop),
            _ => seconds(value).map(drop),
        }
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The goal succeeded, the response came, or the message was sent or is there.
    Done,
    Aborted,
    /// By another client or by the server.
    Canceled,
    /// By one of the tree's own Cancel leaves, which counts as SUCCESS.
    CanceledByTree,
    Rejected,
    /// The peer is absent, was lost or did not answer.
    Unanswered,
    /// A topic has no message, or none that is new enough.
    Silent,
}

/// When in a run a leaf writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Start,
    Feedback,
    Success,
    Failure,
    Halt,
}

/// One way in which a leaf can write an output.
#[derive(Clone)]
pub(crate) struct Writing {
    /// A port, or `@key`.
    pub output: Box<str>,
    pub stage: Stage,
    /// Whether no run with a message passes that stage without it.
    pub is_sure: bool,
    /// Whether the value comes from the reason for a FAILURE, which no message tells.
    pub is_reason: bool,
}

/// What a proof has to know of a mapping, even one that it does not run.
#[derive(Clone, Default)]
pub(crate) struct Effects {
    pub writings: Vec<Writing>,
    /// Whether what feedback has left behind can change how a run goes on.
    pub heeds_feedback: bool,
    pub may_succeed_unanswered: bool,
}

/// A run is [`Self::start`], then [`Self::finish`] or [`Self::halt`]. An error is a fault.
/// No method allocates while the values that it handles stay the same.
pub(crate) trait Mapping: Saveable + Send + 'static {
    /// Begins a run, or resumes one after [`Self::pause`].
    fn start(&mut self, cx: &mut Cx) -> Result<(), Stop>;

    /// What the tree chose, if anything.
    fn setting(&mut self, setting: Setting, cx: &mut Cx) -> Result<Option<Value>, Stop>;

    /// Whether the tree chooses it, whatever the value will be.
    fn has(&self, setting: Setting) -> bool;

    /// What [`Self::finish`] reads of a message.
    #[cfg(feature = "ros")]
    fn selection(&self) -> Selection {
        Selection::Whole
    }

    /// Reads the inputs into [`Self::message`], and tells whether that changed it.
    fn update_message(&mut self, cx: &mut Cx) -> Result<bool, Stop>;

    /// The goal, request or message to send.
    fn message(&self) -> &Value;

    /// Writes the outputs for an action's feedback.
    fn feedback(&mut self, feedback: &Value, cx: &mut Cx) -> Result<(), Stop>;

    /// Writes the outputs for the result, response or message, and gives the leaf's status.
    /// `reason` is only read for a FAILURE.
    fn finish(
        &mut self,
        ending: Ending,
        received: Option<&Value>,
        reason: &dyn Display,
        cx: &mut Cx,
    ) -> Tick;

    fn halt(&mut self, _cx: &mut Cx) -> Result<(), Stop> {
        Ok(())
    }

    fn pause(&mut self) {}

    /// None if only its own code knows.
    fn effects(&self) -> Option<Effects> {
        None
    }

    /// The endpoint's name if it is known at load, so that discovery can begin then.
    fn fixed_name(&self) -> Option<&str>;
}

impl dyn Mapping {
    /// The name of the action, service or topic.
    pub(crate) fn name(&mut self, cx: &mut Cx) -> Result<Arc<str>, Stop> {
        let name = self.read(Setting::Name, cx, name)?;
        name.ok_or_else(|| Stop::fault("it has no name to connect to"))
    }

    pub(crate) fn seconds(&mut self, of: Setting, cx: &mut Cx) -> Result<Option<Duration>, Stop> {
        self.read(of, cx, seconds)
    }

    #[cfg(feature = "ros")]
    pub(crate) fn period(&mut self, cx: &mut Cx) -> Result<Duration, Stop> {
        let period = self.read(Setting::Period, cx, period)?;
        period.ok_or_else(|| Stop::fault("`period` has no value"))
    }

    /// False unless it is set.
    pub(crate) fn flag(&mut self, of: Setting, cx: &mut Cx) -> Result<bool, Stop> {
        Ok(self.read(of, cx, |value| fit::flag(value, None))? == Some(true))
    }

    #[cfg(feature = "ros")]
    pub(crate) fn count(&mut self, of: Setting, cx: &mut Cx) -> Result<Option<usize>, Stop> {
        self.read(of, cx, count)
    }

    fn read<T>(
        &mut self,
        setting: Setting,
        cx: &mut Cx,
        convert: fn(&Value) -> Result<T, String>,
    ) -> Result<Option<T>, Stop> {
        let converted = self.setting(setting, cx)?.as_ref().map(convert).transpose();
        converted.map_err(|why| Stop::fault(format!("`{}`: {why}", setting.port())))
    }
}

fn seconds(value: &Value) -> Result<Duration, String> {
    /// For ever, in effect, and still safe to add to any clock.
    const LONGEST: f64 = 1e9;
    match fit::float64(value, None) {
        Ok(seconds) if seconds >= 0.0 => Ok(Duration::from_secs_f64(seconds.abs().min(LONGEST))),
        _ => Err(format!(
            "expected seconds, 0 or more, not {}",
            value.describe()
        )),
    }
}

fn period(value: &Value) -> Result<Duration, String> {
    const SHORTEST: Duration = Duration::from_millis(1);
    let period = seconds(value).ok().filter(|period| *period >= SHORTEST);
    period.ok_or_else(|| format!("expected seconds, 0.001 or more, not {}", value.describe()))
}

fn count(value: &Value) -> Result<usize, String> {
    let kind = crate::ros::types::field::Integer {
        signed: false,
        bytes: 2,
    };
    fit::integer(value, kind, None).map(|count| count as usize)
}

/// rcl's rules, so that a check without ROS finds what rcl would refuse.
fn name(value: &Value) -> Result<Arc<str>, String> {
    let is_word = |word: &str| {
        word.starts_with(|c: char| !c.is_ascii_digit())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let is_valid = |name: &str| {
        let relative = name.strip_prefix("~/").or(name.strip_prefix('/'));
        name == "~" || relative.unwrap_or(name).split('/').all(is_word)
    };
    match value {
        Value::Text(name) if is_valid(name) => Ok(name.clone()),
        _ => Err(format!(
            "expected a ROS name such as `arm/grip`, `/arm/grip` or `~/grip`, made of ASCII \
             letters, digits and `_` with no digit first, not {}",
            value.describe()
        )),
    }
}
