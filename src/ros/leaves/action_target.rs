//! What the two kinds of action leaf share: the way to their server, and the words for an ending.

use std::fmt;
use std::sync::Arc;

use super::mapping::{Ending, Mapping, Setting};
use crate::engine::{Cx, Stop, Tick};
use crate::ros::action::clients::ClientHandle;
use crate::ros::action::goal::{GoalOptions, Verdict, Wait};
use crate::ros::{ActionType, Ros, RosError, Timeouts};
use crate::value::Value;

/// A leaf's ports and its server, whose name may change from run to run.
pub(super) struct ActionTarget {
    pub ros: Ros,
    pub mapping: Box<dyn Mapping>,
    action: &'static ActionType,
    /// The name as the tree gave it last.
    connected: Option<(Arc<str>, ClientHandle)>,
}

impl ActionTarget {
    /// A server whose name is known at load is looked for at once.
    pub(super) fn new(
        ros: &Ros,
        action: &'static ActionType,
        mapping: Box<dyn Mapping>,
    ) -> Result<Self, RosError> {
        let connect =
            |name: &str| ClientHandle::new(ros, name, action).map(|client| (name.into(), client));
        Ok(Self {
            ros: ros.clone(),
            connected: mapping.fixed_name().map(connect).transpose()?,
            mapping,
            action,
        })
    }

    /// Begins a run.
    pub(super) fn start(&mut self, cx: &mut Cx) -> Result<(ClientHandle, GoalOptions), Stop> {
        let mapping = &mut *self.mapping;
        mapping.start(cx)?;
        let options = GoalOptions {
            server_wait: mapping.seconds(Setting::ServerWait, cx)?,
            goal_ack: mapping.seconds(Setting::GoalAck, cx)?,
            cancel: mapping.seconds(Setting::Cancel, cx)?,
            wait: match mapping.flag(Setting::WaitForCancels, cx)? {
                true => Wait::AllCancels,
                false => Wait::No,
            },
        };
        let name = mapping.name(cx)?;
        let client = match self.connected.take() {
            Some((known, client)) if known == name => client,
            _ => ClientHandle::new(&self.ros, &name, self.action)
                .map_err(|error| Stop::fault(format!("cannot use the action `{name}`: {error}")))?,
        };
        self.connected = Some((name, client.clone()));
        Ok((client, options))
    }

    /// Ends a run.
    pub(super) fn finish(
        &mut self,
        client: &ClientHandle,
        options: GoalOptions,
        verdict: Verdict,
        result: Option<&Value>,
        cx: &mut Cx,
    ) -> Tick {
        let ending = match verdict {
            Verdict::Succeeded => Ending::Done,
            Verdict::Aborted => Ending::Aborted,
            Verdict::Canceled => Ending::Canceled,
            Verdict::CanceledByTree => Ending::CanceledByTree,
            Verdict::Rejected => Ending::Rejected,
            Verdict::NoServer
            | Verdict::Blocked
            | Verdict::Unsendable
            | Verdict::Unacknowledged
            | Verdict::ServerLost
            | Verdict::NoResult => Ending::Unanswered,
        };
        let reason = Reason {
            verdict,
            result,
            server: client.name(),
            limits: options.over(&self.ros.timeouts()),
        };
        self.mapping.finish(ending, result, &reason, cx)
    }
}

struct Reason<'a> {
    verdict: Verdict,
    result: Option<&'a Value>,
    server: &'a str,
    limits: Timeouts,
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = self.server;
        let Timeouts {
            server_wait,
            goal_ack,
            cancel,
        } = self.limits;
        match self.verdict {
            Verdict::Succeeded => write!(f, "{server} reached the goal"),
            Verdict::Aborted => write!(f, "{server} aborted the goal"),
            Verdict::Canceled => write!(f, "someone else canceled the goal on {server}"),
            Verdict::CanceledByTree => write!(f, "the tree canceled the goal on {server}"),
            Verdict::Rejected => write!(f, "{server} rejected the goal"),
            Verdict::NoServer => write!(f, "no server for {server} within {server_wait:?}"),
            Verdict::Blocked => write!(
                f,
                "no goal was sent to {server}: an earlier one did not stop within {cancel:?}"
            ),
            Verdict::Unsendable => write!(f, "the request could not be sent to {server}"),
            Verdict::Unacknowledged => write!(f, "{server} did not answer within {goal_ack:?}"),
            Verdict::ServerLost => write!(f, "server lost: {server}"),
            Verdict::NoResult => write!(f, "{server} has no result for the goal"),
        }?;
        // By Nav2's convention, this field holds the server's own words.
        let message = self.result.and_then(|result| result.field("error_msg"));
        match message.and_then(Value::as_str) {
            None | Some("") => Ok(()),
            Some(message) => write!(f, ": {message}"),
        }
    }
}
