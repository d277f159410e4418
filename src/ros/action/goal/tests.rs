//! `orders` tries every order of events against a model server; `stories` pins single rules.

mod orders;
mod restarts;
mod stories;
mod world;

use std::time::Duration;

use super::{GoalId, Timeouts};

const TIMEOUTS: Timeouts = Timeouts {
    server_wait: Duration::from_secs(10),
    goal_ack: Duration::from_secs(2),
    cancel: Duration::from_secs(5),
};

fn id(number: usize) -> GoalId {
    (number as u128 + 1).to_be_bytes()
}

fn number(id: GoalId) -> usize {
    u128::from_be_bytes(id) as usize - 1
}
