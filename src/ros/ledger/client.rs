//! A leaf's side of the ledger.

use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::{DeskId, Ledger};
use crate::ros::action_protocol::ANY_GOAL;
use crate::ros::goal::{GoalId, Terms, Verdict, Wait};
use crate::ros::{ActionType, Call, Ros, RosError, lock};
use crate::value::Value;

/// A share in the one client that a node has for an action.
#[derive(Clone)]
pub(crate) struct Client {
    ledger: Arc<Ledger>,
    desk: DeskId,
    name: Arc<Arc<str>>,
}

impl Client {
    pub(crate) fn new(
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
    ) -> Result<Self, RosError> {
        let ledger = ros.ledger().clone();
        let (desk, name) = ledger.open(ros, name, action)?;
        Ok(Self { ledger, desk, name })
    }

    /// The action's full name, after remapping.
    pub(crate) fn name(&self) -> &Arc<str> {
        &self.name
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.ledger.visit(self.desk, |desk| desk.link.is_ready()) == Some(true)
    }

    /// Sends `goal` as soon as its terms and the server allow. The goal of `old` is left for the
    /// server to preempt. `waker` is woken by the verdict.
    pub(crate) fn send(
        &self,
        goal: Value,
        terms: Terms,
        old: Option<Ticket>,
        waker: &Waker,
    ) -> Ticket {
        let id = uuid::Uuid::new_v4().into_bytes();
        let mailbox = Arc::new(Mutex::new(Mailbox {
            news: News::default(),
            waker: waker.clone(),
        }));
        let replaced = old.map(|mut old| {
            old.is_open = false;
            old.id
        });
        self.ledger.visit(self.desk, |desk| {
            desk.submit(id, goal, terms, replaced, mailbox.clone());
        });
        if terms.wait != Wait::No {
            self.ledger.clear_held_soon();
        }
        Ticket {
            client: self.clone(),
            id,
            mailbox,
            is_open: true,
        }
    }

    /// Stops this node's goals. A leaf that waits for one hears that the tree cancelled it.
    pub(crate) fn cancel_own_goals(&self) {
        self.ledger.visit(self.desk, |desk| desk.book.cancel_all());
    }

    /// Asks the server, once, to cancel every client's goals up to a ROS time in nanoseconds.
    pub(crate) fn cancel_until(
        &self,
        time: i64,
        on_reply: impl FnOnce() + Send + 'static,
    ) -> Result<Call, RosError> {
        let sent = self.ledger.visit(self.desk, |desk| {
            desk.book.cancel_all();
            desk.link.cancel(ANY_GOAL, time, |_| on_reply())
        });
        sent.unwrap_or_else(|| Err(RosError::Middleware("the client is closed".into())))
    }
}

/// What has been heard of a goal.
#[derive(Default)]
pub(crate) struct News {
    pub is_accepted: bool,
    /// The newest, if it has not been collected.
    pub feedback: Option<Value>,
    pub verdict: Option<Verdict>,
    pub result: Option<Value>,
}

/// Each goal has its own, so that late news of one can never reach the next.
pub(super) struct Mailbox {
    pub news: News,
    pub waker: Waker,
}

/// A leaf's interest in one goal. Dropping it before the verdict cancels the goal.
pub(crate) struct Ticket {
    client: Client,
    id: GoalId,
    mailbox: Arc<Mutex<Mailbox>>,
    is_open: bool,
}

impl Ticket {
    pub(crate) fn id(&self) -> GoalId {
        self.id
    }

    pub(crate) fn client(&self) -> &Client {
        &self.client
    }

    /// Takes what has been heard since the last call.
    pub(crate) fn collect(&mut self) -> News {
        let mut mailbox = lock(&self.mailbox);
        self.is_open &= mailbox.news.verdict.is_none();
        std::mem::take(&mut mailbox.news)
    }

    /// Cancels the goal and goes on waiting for its verdict. False if that is already in.
    pub(crate) fn interrupt(&self) -> bool {
        let is_running = lock(&self.mailbox).news.verdict.is_none();
        let Client { ledger, desk, .. } = &self.client;
        ledger.visit(*desk, |desk| desk.book.interrupt(self.id));
        is_running
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.is_open {
            let Client { ledger, desk, .. } = &self.client;
            ledger.visit(*desk, |desk| desk.book.release(self.id));
        }
    }
}
