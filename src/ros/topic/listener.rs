//! How a leaf hears a topic.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::inbox::Message;
pub(in crate::ros) use super::inbox::Wants;
use super::reader::Reader;
use super::shared::SharedSubscription;
use crate::value::{Selection, Value};

/// It hears messages from its first use until it is dropped.
pub(in crate::ros) struct Listener {
    subscription: Arc<SharedSubscription>,
    reader: Arc<Reader>,
}

/// What a guard sees in one tick.
pub(in crate::ros) struct Sight {
    pub message: Value,
    pub age: Duration,
    /// Whether newer messages are waiting, each for a tick of its own.
    pub is_behind: bool,
}

impl Listener {
    pub(in crate::ros) fn new(
        subscription: Arc<SharedSubscription>,
        selection: Selection,
        wants: Wants,
    ) -> Self {
        Self {
            reader: subscription.reader(selection, wants),
            subscription,
        }
    }

    pub(in crate::ros) fn is_of(&self, subscription: &Arc<SharedSubscription>) -> bool {
        Arc::ptr_eq(&self.subscription, subscription)
    }

    /// A guard's message for the tick at `now`. One that `continues` from the tick before sees
    /// each change in turn; any other sees the newest. The next message will wake `waker`.
    pub(in crate::ros) fn look(
        &self,
        continues: bool,
        max_age: Option<Duration>,
        now: Duration,
        waker: &Waker,
    ) -> Option<Sight> {
        self.attach(|_| true);
        let mut state = self.reader.state();
        state.waker = Some(waker.clone());
        if !continues {
            state.inbox.start_afresh();
        }
        let clock = self.subscription.now();
        // After the clock has jumped back, a message from the future is not to be trusted.
        let age = |message: &Message| {
            let age = u64::try_from(clock.saturating_sub(message.arrival));
            age.map_or(Duration::MAX, Duration::from_nanos)
        };
        let is_old = |message: &Message| max_age.is_some_and(|most| age(message) > most);
        let shown = state.inbox.show(now, is_old)?;
        let (message, age) = (shown.value.clone(), age(shown));
        self.reader.warn_of_losses(&mut state);
        Some(Sight {
            message,
            age,
            is_behind: state.inbox.waiting().len() > 0,
        })
    }

    /// Begins to hear. The newest message so far counts too, if `counts` says so of its number.
    pub(in crate::ros) fn attach(&self, counts: impl FnOnce(u64) -> bool) {
        if !std::mem::replace(&mut self.reader.state().is_attached, true)
            && let Some(newest) = self.subscription.attach(&self.reader)
            && counts(newest.number)
        {
            self.reader.catch_up(&newest);
        }
    }

    /// The oldest message that it has not taken, with its number. If there is none, the next one
    /// will wake `waker`.
    pub(in crate::ros) fn take(&self, waker: &Waker) -> Option<(Value, u64)> {
        let mut state = self.reader.state();
        self.reader.warn_of_losses(&mut state);
        let oldest = state.inbox.take_oldest();
        state.waker = oldest.is_none().then(|| waker.clone());
        oldest.map(|message| (message.value, message.number))
    }

    /// The messages that it has not taken, oldest first.
    pub(in crate::ros) fn waiting(&self) -> Vec<Value> {
        self.reader.waiting()
    }
}
