//! What the two kinds of action leaf share: the way to their server, and the words for an ending.

use std::fmt;
use std::sync::Arc;

use super::mapping::{Ending, Mapping, Setting};
use crate::engine::{Cx, Saveable, StateVisitor, Stop, Tick};
use crate::ros::action::goal::{GoalOptions, Verdict, Wait};
use crate::ros::action::sender::GoalSender;
use crate::ros::{RosError, Timeouts};
use crate::value::Value;

/// A leaf's ports and its server, whose name may change from run to run.
pub(super) struct ActionTarget<C> {
    pub mapping: Box<dyn Mapping>,
    connect: Connect<C>,
    /// The name as the tree gave it last.
    connected: Option<(Arc<str>, C)>,
}

type Connect<C> = Box<dyn Fn(&str) -> Result<C, RosError> + Send>;

impl<C: GoalSender> Saveable for ActionTarget<C> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.mapping.visit_state(visitor);
    }
}

impl<C: GoalSender> ActionTarget<C> {
    /// Saves which server a goal went to, or connects to that one again.
    pub(super) fn visit_name(&mut self, visitor: &mut StateVisitor) {
        let mut name = self.connected.as_ref().map(|(name, _)| name.clone());
        name.visit_state(visitor);
        if name.is_some_and(|name| self.client_named(name).is_err()) {
            visitor.refuse();
        }
    }

    /// A server whose name is known at load is looked for at once.
    pub(super) fn new(
        connect: impl Fn(&str) -> Result<C, RosError> + Send + 'static,
        mapping: Box<dyn Mapping>,
    ) -> Result<Self, RosError> {
        let named = |name: &str| connect(name).map(|client| (name.into(), client));
        Ok(Self {
            connected: mapping.fixed_name().map(named).transpose()?,
            connect: Box::new(connect),
            mapping,
        })
    }

    /// The client of the latest run.
    pub(super) fn client(&self) -> Option<&C> {
        self.connected.as_ref().map(|(_, client)| client)
    }

    fn client_named(&mut self, name: Arc<str>) -> Result<C, RosError> {
        let client = match self.connected.take() {
            Some((known, client)) if known == name => client,
            _ => (self.connect)(&name)?,
        };
        self.connected = Some((name, client.clone()));
        Ok(client)
    }

    /// Begins a run.
    pub(super) fn start(&mut self, cx: &mut Cx) -> Result<(C, GoalOptions), Stop> {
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
        let client = self
            .client_named(name.clone())
            .map_err(|error| Stop::fault(format!("cannot use the action `{name}`: {error}")))?;
        Ok((client, options))
    }

    /// Ends a run.
    pub(super) fn finish(
        &mut self,
        client: &C,
        options: GoalOptions,
        verdict: Verdict,
        result: Option<&Value>,
        cx: &mut Cx,
    ) -> Tick {
        let ending = match verdict {
            Verdict::Succeeded => Ending::Done,
            Verdict::Aborted => Ending::Aborted,
            Verdict::Canceled | Verdict::Interrupted => Ending::Canceled,
            Verdict::CanceledByTree => Ending::CanceledByTree,
            Verdict::Rejected => Ending::Rejected,
            Verdict::NoServer
            | Verdict::Blocked
            | Verdict::Unsendable
            | Verdict::Unacknowledged
            | Verdict::ServerLost
            | Verdict::NoResult
            | Verdict::Forgotten => Ending::Unanswered,
        };
        let reason = Reason {
            verdict,
            result,
            server: client.name(),
            hint: client.hint(verdict),
            limits: options.over(&client.timeouts()),
        };
        self.mapping.finish(ending, result, &reason, cx)
    }
}

struct Reason<'a> {
    verdict: Verdict,
    result: Option<&'a Value>,
    server: &'a str,
    hint: Option<String>,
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
            Verdict::Interrupted => write!(f, "the goal on {server} was interrupted"),
            Verdict::Forgotten => write!(f, "{server} does not know the goal"),
        }?;
        // By Nav2's convention, this field holds the server's own words.
        let message = self.result.and_then(|result| result.field("error_msg"));
        let details = [message.and_then(Value::as_str), self.hint.as_deref()];
        let mut details = details.into_iter().flatten().filter(|it| !it.is_empty());
        details.try_for_each(|detail| write!(f, ": {detail}"))
    }
}
