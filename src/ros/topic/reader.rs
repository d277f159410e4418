//! One leaf's side of a shared subscription. Only what it reads of a message is converted, and
//! that on the subscription's thread, for as long as the leaf is being ticked.

use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;
use std::time::{Duration, Instant};

use rclrs::Logger;

use super::inbox::{Inbox, Message, QUEUE_ROOM, Wants};
use crate::record::size_up_to;
use crate::ros::lock;
use crate::ros::log::log_warn;
use crate::ros::wire::erased::Received;
use crate::value::{Exact, Selection, Value};

/// The least time between two warnings of one leaf.
const WARNING_PERIOD: Duration = Duration::from_secs(5);

/// A message as the middleware gave it.
#[derive(Clone)]
pub(super) struct Taken {
    pub received: Received,
    pub number: u64,
    pub arrival: i64,
    pub is_history: bool,
}

/// Converts each message once for all the leaves that read the same parts.
pub(super) struct Converter {
    pub selection: Selection,
    last: Mutex<Option<Message>>,
}

impl Converter {
    pub(super) fn new(selection: Selection) -> Self {
        Self {
            selection,
            last: Mutex::default(),
        }
    }

    /// If those parts have not changed it is the same copy, which no tick needs to look into.
    fn convert(&self, taken: &Taken) -> Message {
        let last = lock(&self.last).clone();
        if let Some(last) = last.as_ref().filter(|last| last.number == taken.number) {
            return last.clone();
        }
        let value = Exact(taken.received.select(&self.selection));
        let (value, bytes) = match last.as_ref().filter(|it| Exact(it.value.clone()) == value) {
            Some(same) => (same.value.clone(), same.bytes),
            None => (value.0.clone(), size_up_to(&value.0, QUEUE_ROOM.1)),
        };
        let message = Message {
            value,
            number: taken.number,
            arrival: taken.arrival,
            bytes,
        };
        *lock(&self.last) = Some(message.clone());
        message
    }
}

pub(super) struct Reader {
    pub converter: Arc<Converter>,
    wants: Wants,
    topic: Arc<str>,
    logger: Logger,
    state: Mutex<ReaderState>,
}

pub(super) struct ReaderState {
    pub inbox: Inbox,
    /// Whether the subscription knows of it.
    pub is_attached: bool,
    /// Set at each tick of the leaf. Other leaves need no tick for a message.
    pub waker: Option<Waker>,
    last_warning: Option<Instant>,
}

impl Reader {
    pub(super) fn new(
        converter: Arc<Converter>,
        wants: Wants,
        topic: Arc<str>,
        logger: Logger,
    ) -> Self {
        let state = ReaderState {
            inbox: Inbox::new(wants),
            is_attached: false,
            waker: None,
            last_warning: None,
        };
        Self {
            converter,
            wants,
            topic,
            logger,
            state: Mutex::new(state),
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, ReaderState> {
        lock(&self.state)
    }

    /// Gives it a message that came before it was attached.
    pub(super) fn catch_up(&self, taken: &Taken) {
        let message = self.converter.convert(taken);
        self.state().inbox.offer(message, taken.is_history);
    }

    /// Gives it a new message, and tells whether it wants more.
    pub(super) fn deliver(&self, taken: &Taken) -> bool {
        let message = self.converter.convert(taken);
        let mut state = self.state();
        state.inbox.offer(message, taken.is_history);
        // Only its next tick can tell whether a guard was still meant to see them.
        if self.wants == Wants::Every {
            self.warn_of_losses(&mut state);
        }
        let (is_open, waker) = (state.inbox.is_open(), state.waker.take());
        state.is_attached = is_open;
        drop(state);
        waker.into_iter().for_each(Waker::wake);
        is_open
    }

    pub(super) fn warn_of_losses(&self, state: &mut ReaderState) {
        let is_recent = |time: Instant| time.elapsed() < WARNING_PERIOD;
        if state.inbox.lost == 0 || state.last_warning.is_some_and(is_recent) {
            return;
        }
        let (topic, lost) = (&self.topic, std::mem::take(&mut state.inbox.lost));
        state.last_warning = Some(Instant::now());
        match self.wants {
            Wants::Changes => log_warn!(
                &self.logger,
                "a guard on `{topic}` fell behind, and missed {lost} message(s)"
            ),
            _ => log_warn!(
                &self.logger,
                "the queue of `{topic}` overflowed, and {lost} message(s) were dropped; it holds {} messages or {} MiB, and the middleware `qos.depth`",
                QUEUE_ROOM.0,
                QUEUE_ROOM.1 >> 20
            ),
        }
    }

    /// The messages that it has not taken, oldest first.
    pub(super) fn waiting(&self) -> Vec<Value> {
        self.state().inbox.waiting().cloned().collect()
    }
}
