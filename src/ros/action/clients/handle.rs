//! A leaf's hold on an action client, and on one goal.

use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::{ActionClients, ClientId, ClientRef, holders::Holder};
use crate::engine::{GoalEnd, GoalState, User};
use crate::ros::action::goal::{GoalId, GoalOptions, Timeouts, Verdict, Wait};
use crate::ros::action::sender::{EarlierGoal, GoalSender, News, SentGoal};
use crate::ros::node::graph;
use crate::ros::{ActionType, Call, Ros, RosError, lock};
use crate::value::Value;

/// A share in the one client that a node has for an action.
#[derive(Clone)]
pub(crate) struct ClientHandle {
    clients: Arc<ActionClients>,
    client: ClientId,
    name: Arc<Arc<str>>,
}

impl Ros {
    /// Makes the client of the server that has a given name.
    pub(crate) fn action_connector(
        &self,
        action: &'static ActionType,
    ) -> impl Fn(&str) -> Result<ClientHandle, RosError> + use<> {
        let ros = self.clone();
        move |name| ClientHandle::new(&ros, name, action)
    }
}

impl ClientHandle {
    pub(crate) fn new(
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
    ) -> Result<Self, RosError> {
        let clients = ros.action_clients().clone();
        let (client, name) = clients.open(ros, name, action)?;
        Ok(Self {
            clients,
            client,
            name,
        })
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.clients.visit(self.client, |client| {
            graph::urgently(|| client.endpoints.is_ready())
        }) == Some(true)
    }

    /// Stops this node's goals. A leaf that waits for one hears that the tree cancelled it.
    pub(crate) fn cancel_own_goals(&self) {
        self.clients
            .visit(self.client, |client| client.tracker.cancel_all());
    }

    /// Asks the server, once, to cancel every client's goals up to a ROS time in nanoseconds.
    pub(crate) fn cancel_until(
        &self,
        time: i64,
        on_reply: impl FnOnce() + Send + 'static,
    ) -> Result<Call, RosError> {
        let sent = self
            .clients
            .visit(self.client, |client| client.cancel_until(time, on_reply));
        sent.unwrap_or_else(|| Err(RosError::Middleware("the client is closed".into())))
    }
}

impl GoalSender for ClientHandle {
    type Goal = GoalHandle;

    fn name(&self) -> &str {
        &self.name
    }

    fn hint(&self, verdict: Verdict) -> Option<String> {
        (self.clients).visit(self.client, |client| client.servers.hint(verdict))?
    }

    fn may_run(&self, id: GoalId) -> bool {
        let state = lock(&self.clients.state);
        (state.clients.get(&self.client)).is_some_and(|client| client.tracker.may_run(id))
    }

    fn timeouts(&self) -> Timeouts {
        self.clients.timeouts()
    }

    fn send(
        &self,
        goal: Value,
        options: GoalOptions,
        old: Option<GoalHandle>,
        waker: &Waker,
    ) -> GoalHandle {
        let id = uuid::Uuid::new_v4().into_bytes();
        let updates = Arc::new(Mutex::new(GoalUpdates {
            news: News::default(),
            waker: waker.clone(),
            end: None,
        }));
        let replaced = old.map(|mut old| {
            old.is_open = false;
            old.id
        });
        if options.wait != Wait::No {
            self.clients.hold_until_after_tick();
        }
        let (clients, client) = (Arc::downgrade(&self.clients), self.client);
        let is_withheld = self.clients.write_ahead.withhold(move || {
            ClientRef { clients, client }.visit(|it| it.tracker.set_withheld(id, false));
        });
        self.clients.visit(self.client, |client| {
            client.submit(id, goal, options, replaced, updates.clone());
            client.tracker.set_withheld(id, is_withheld);
            if self.clients.halts.get().is_some_and(|it| it.is_overdue()) {
                client.interrupt_all();
            }
        });
        GoalHandle {
            client: self.clone(),
            id,
            updates,
            is_open: true,
            is_recovered: false,
        }
    }

    fn recover(&self, mut goal: EarlierGoal) -> Option<GoalHandle> {
        let updates = Arc::new(Mutex::new(GoalUpdates {
            news: News {
                verdict: goal.verdict,
                result: goal.result.take(),
                ..News::default()
            },
            waker: Waker::noop().clone(),
            end: goal.verdict.map(Verdict::state),
        }));
        let recover = |client: &mut super::ActionClient| client.recover(&goal, updates.clone());
        (goal.verdict.is_some() || self.clients.visit(self.client, recover)?).then(|| GoalHandle {
            client: self.clone(),
            id: goal.id,
            updates,
            is_open: true,
            is_recovered: true,
        })
    }
}

/// Each goal has its own, so that late news of one can never reach the next.
pub(super) struct GoalUpdates {
    pub news: News,
    pub waker: Waker,
    /// Set once it is no longer followed, whether or not a leaf still waits for it.
    pub end: Option<GoalState>,
}

pub(crate) struct GoalHandle {
    client: ClientHandle,
    id: GoalId,
    updates: Arc<Mutex<GoalUpdates>>,
    is_open: bool,
    /// Whether it is from before a restart, and its leaf has not been ticked since.
    is_recovered: bool,
}

impl SentGoal for GoalHandle {
    fn id(&self) -> GoalId {
        self.id
    }

    fn hold(&self, user: &Arc<User>) {
        let holder = Holder {
            client: self.client.client,
            goal: self.id,
            user: user.clone(),
            waker: lock(&self.updates).waker.clone(),
        };
        lock(&self.client.clients.state).holders.push(holder);
    }

    fn collect(&mut self) -> News {
        let mut updates = lock(&self.updates);
        self.is_open &= updates.news.verdict.is_none();
        std::mem::take(&mut updates.news)
    }

    fn peek(&self) -> (Option<Verdict>, Option<Value>) {
        let news = &lock(&self.updates).news;
        (news.verdict, news.result.clone())
    }

    fn rejoin(&mut self, waker: &Waker) {
        self.is_recovered = false;
        lock(&self.updates).waker.clone_from(waker);
        (self.client.clients).visit(self.client.client, |client| client.tracker.rejoin(self.id));
    }

    fn end(&self) -> GoalEnd {
        let updates = self.updates.clone();
        Box::new(move || lock(&updates).end)
    }

    fn interrupt(&self) -> bool {
        let is_running = lock(&self.updates).news.verdict.is_none();
        let ClientHandle {
            clients, client, ..
        } = &self.client;
        clients.visit(*client, |client| match self.is_recovered {
            true => client.tracker.suspend(self.id),
            false => client.tracker.interrupt(self.id),
        });
        // A recovered goal may have ended long ago, and the tracker tells that from a cancel.
        is_running && !self.is_recovered
    }
}

impl Drop for GoalHandle {
    fn drop(&mut self) {
        if self.is_open {
            let ClientHandle {
                clients, client, ..
            } = &self.client;
            clients.visit(*client, |client| client.tracker.release(self.id));
        }
    }
}
