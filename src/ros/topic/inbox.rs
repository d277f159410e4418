//! The messages that one leaf has yet to see. It knows no ROS and no clock.

use std::collections::VecDeque;
use std::time::Duration;

use crate::value::Value;

/// What may wait for a guard, as messages and as bytes. One message always fits.
const GUARD_ROOM: (usize, usize) = (256, 4 << 20);
/// The same for a leaf that counts every message.
pub(super) const QUEUE_ROOM: (usize, usize) = (10_000, 16 << 20);

/// How long a guard may go on showing messages that are no longer the newest.
const CATCHING_UP: Duration = Duration::from_millis(100);

/// A guard for which this much has been converted since its last tick is no longer being ticked.
const UNSEEN_BYTES: usize = 64 << 20;
/// What even the smallest message counts for there.
const LEAST_BYTES: usize = 16 << 10;

#[derive(Clone, Debug)]
pub(in crate::ros) struct Message {
    pub value: Value,
    /// Its place among the topic's messages, counting those that the middleware dropped.
    pub number: u64,
    /// On the node's clock, in nanoseconds.
    pub arrival: i64,
    pub bytes: usize,
}

/// Which messages a leaf wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ros) enum Wants {
    /// Each one that differs from the one before, for as long as it is ticked.
    Changes,
    Next,
    Every,
}

#[derive(Clone, Copy, Default)]
enum Lag {
    #[default]
    None,
    /// It has been showing older messages since this time of the tree's.
    Since(Duration),
    /// They come faster than the ticks.
    Overrun,
}

pub(super) struct Inbox {
    wants: Wants,
    /// What a guard showed last.
    shown: Option<Message>,
    waiting: VecDeque<Message>,
    bytes: usize,
    /// The number of the newest message that it was offered.
    newest: Option<u64>,
    unseen_bytes: usize,
    lag: Lag,
    /// How many messages the leaf will never see, and has not been told of.
    pub lost: u64,
}

impl Inbox {
    pub(super) fn new(wants: Wants) -> Self {
        Self {
            wants,
            shown: None,
            waiting: VecDeque::new(),
            bytes: 0,
            newest: None,
            unseen_bytes: 0,
            lag: Lag::None,
            lost: 0,
        }
    }

    /// Whether further messages are worth converting for it.
    pub(super) fn is_open(&self) -> bool {
        match self.wants {
            Wants::Changes => self.unseen_bytes < UNSEEN_BYTES,
            Wants::Next => self.newest.is_none(),
            Wants::Every => true,
        }
    }

    /// A message that `is_history` was published before the subscription began: it is no event.
    pub(super) fn offer(&mut self, message: Message, is_history: bool) {
        match self.newest {
            Some(newest) if message.number <= newest => return,
            Some(newest) => self.lost += message.number - newest - 1,
            None => {}
        }
        self.newest = Some(message.number);
        if self.wants != Wants::Changes {
            while self.lacks_room(&message, QUEUE_ROOM) && self.take_oldest().is_some() {
                self.lost += 1;
            }
            return self.push(message);
        }
        self.unseen_bytes += message.bytes.max(LEAST_BYTES);
        if is_history {
            self.skip_to(0);
        }
        if let Some(last) = self.waiting.back_mut().or(self.shown.as_mut())
            && last.value.is_same_copy(&message.value)
        {
            return last.arrival = message.arrival;
        }
        // The first change is the one that a guard must not miss.
        while self.lacks_room(&message, GUARD_ROOM)
            && let Some(dropped) = self.waiting.pop_back()
        {
            (self.bytes, self.lost) = (self.bytes - dropped.bytes, self.lost + 1);
        }
        self.push(message);
    }

    /// For a guard that has not been ticked for a while: only the newest message matters to it.
    pub(super) fn start_afresh(&mut self) {
        self.skip_to(1);
        (self.lost, self.lag) = (0, Lag::None);
    }

    /// What a guard shows in the tick at `now`: the oldest message that it has not shown, unless
    /// that is out of date, or the guard cannot catch up.
    pub(super) fn show(
        &mut self,
        now: Duration,
        is_old: impl Fn(&Message) -> bool,
    ) -> Option<&Message> {
        self.unseen_bytes = 0;
        let old = self.waiting.iter().take_while(|it| is_old(it)).count();
        self.lost += self.skip_to((self.waiting.len() - old).max(1));
        self.lag = match self.lag {
            _ if self.waiting.len() <= 1 => Lag::None,
            Lag::None => Lag::Since(now),
            Lag::Since(since) if now.saturating_sub(since) < CATCHING_UP => Lag::Since(since),
            _ => Lag::Overrun,
        };
        if matches!(self.lag, Lag::Overrun) {
            self.lost += self.skip_to(1);
        }
        if let Some(next) = self.take_oldest() {
            self.shown = Some(next);
        }
        self.shown.as_ref()
    }

    pub(super) fn take_oldest(&mut self) -> Option<Message> {
        let oldest = self.waiting.pop_front()?;
        self.bytes -= oldest.bytes;
        Some(oldest)
    }

    pub(super) fn waiting(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.waiting.iter().map(|message| &message.value)
    }

    /// Drops the oldest until `count` are left, and tells how many that were.
    fn skip_to(&mut self, count: usize) -> u64 {
        let skipped = self.waiting.len().saturating_sub(count);
        (0..skipped).for_each(|_| drop(self.take_oldest()));
        skipped as u64
    }

    fn lacks_room(&self, message: &Message, (count, bytes): (usize, usize)) -> bool {
        self.waiting.len() >= count || self.bytes + message.bytes > bytes
    }

    fn push(&mut self, message: Message) {
        self.bytes += message.bytes;
        self.waiting.push_back(message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each message arrives at the time of its number.
    fn offer(inbox: &mut Inbox, bytes: usize, values: impl IntoIterator<Item = i64>) {
        for value in values {
            let number = inbox.newest.map_or(0, |newest| newest + 1);
            let (value, arrival) = (Value::Int(value), number as i64);
            inbox.offer(
                Message {
                    value,
                    number,
                    arrival,
                    bytes,
                },
                false,
            );
        }
    }

    fn show(inbox: &mut Inbox, milliseconds: u64) -> i128 {
        let shown = inbox.show(Duration::from_millis(milliseconds), |_| false);
        shown.unwrap().value.as_integer().unwrap()
    }

    #[test]
    fn a_guard_sees_each_change_once_and_in_order() {
        let mut inbox = Inbox::new(Wants::Changes);
        offer(&mut inbox, 1, [0]);
        assert_eq!(show(&mut inbox, 0), 0);
        offer(&mut inbox, 1, [0, 0, 1, 1, 0, 2, 2]);
        assert_eq!([1, 2, 3, 4].map(|now| show(&mut inbox, now)), [1, 0, 2, 2]);
        assert_eq!((inbox.lost, inbox.shown.unwrap().arrival), (0, 7));
    }

    #[test]
    fn a_guard_that_was_not_ticked_sees_only_the_newest_and_has_missed_nothing() {
        let mut inbox = Inbox::new(Wants::Changes);
        offer(&mut inbox, 1, 0..1000);
        inbox.start_afresh();
        assert_eq!((show(&mut inbox, 0), inbox.lost), (999, 0));
    }

    #[test]
    fn a_guard_skips_what_is_out_of_date_and_counts_it() {
        let mut inbox = Inbox::new(Wants::Changes);
        offer(&mut inbox, 1, 0..5);
        let shown = inbox.show(Duration::ZERO, |message| message.arrival < 3);
        assert_eq!(shown.unwrap().arrival, 3);
        assert_eq!(inbox.lost, 3);
    }

    #[test]
    fn a_guard_that_cannot_catch_up_keeps_to_the_newest_until_the_rush_is_over() {
        let mut inbox = Inbox::new(Wants::Changes);
        let mut tick = |now: u64, values: std::ops::Range<i64>| {
            offer(&mut inbox, 1, values);
            show(&mut inbox, now)
        };
        assert_eq!([tick(0, 0..10), tick(50, 10..20)], [0, 1]);
        assert_eq!([tick(100, 20..30), tick(150, 30..40)], [29, 39]);
        assert_eq!([tick(200, 40..41), tick(250, 41..43)], [40, 41]);
        assert_eq!(inbox.lost, 27 + 9);
    }

    #[test]
    fn nothing_is_converted_for_long_for_a_guard_that_is_not_ticked() {
        let mut inbox = Inbox::new(Wants::Changes);
        offer(&mut inbox, 16 << 20, 0..4);
        assert_eq!((inbox.is_open(), inbox.waiting.len()), (false, 1));
        assert_eq!(show(&mut inbox, 0), 3);
        assert!(inbox.is_open());
    }

    #[test]
    fn a_queue_is_bounded_in_count_and_in_bytes_and_drops_the_oldest() {
        for (bytes, kept) in [(1, 10_000), (1 << 20, 16)] {
            let mut inbox = Inbox::new(Wants::Every);
            offer(&mut inbox, bytes, 0..10_500);
            assert_eq!(
                (inbox.waiting.len(), inbox.lost),
                (kept, 10_500 - kept as u64)
            );
            assert_eq!(inbox.take_oldest().unwrap().number, inbox.lost);
        }
    }
}
