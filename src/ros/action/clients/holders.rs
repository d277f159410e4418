//! The goals that keep resources taken, whatever has become of their leaves.

use std::{sync::Arc, task::Waker};

use super::{ActionClients, ClientId, State};
use crate::{
    engine::{ActiveGoals, User},
    ros::{GoalId, Ros, lock},
};

pub(super) struct Holder {
    pub client: ClientId,
    pub goal: GoalId,
    pub user: Arc<User>,
    pub waker: Waker,
}

impl State {
    /// Frees the resources of the goals that are over.
    pub(super) fn drop_ended_holders(&mut self) {
        let clients = &self.clients;
        let has_ended = |it: &mut Holder| {
            !(clients.get(&it.client)).is_some_and(|client| client.tracker.may_run(it.goal))
        };
        (self.holders.extract_if(.., has_ended)).for_each(|holder| holder.waker.wake());
    }
}

impl ActiveGoals for ActionClients {
    fn rival_of(&self, user: &User) -> Option<Arc<User>> {
        let mut state = lock(&self.state);
        state.drop_ended_holders();
        let mut users = state.holders.iter().map(|holder| &holder.user);
        users.find(|it| user.shared_with(it).is_some()).cloned()
    }
}

impl Ros {
    pub(crate) fn resource_holders(&self) -> Arc<dyn ActiveGoals> {
        self.action_clients().clone()
    }
}
