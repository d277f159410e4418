//! When a message arrived, and how many before it never did.
//!
//! The middleware stamps a message when one of its threads reads it. While the whole process is
//! stopped, those threads are too, so that afterwards an old message would pass for a new one.

use std::sync::{Mutex, Once};
use std::time::{Duration, Instant, SystemTime};

use rclrs::{MessageInfo, PublisherGid};

use crate::ros::lock;
use crate::runtime::spawn_thread;

/// How many publishers of a topic are remembered.
const PUBLISHERS: usize = 64;
/// How long after its first message a publisher may still be sending what it had kept.
const HISTORY_TIME: Duration = Duration::from_secs(1);

/// How often the process notes that it is running. Twice this without a note is a stall.
const BEAT: Duration = Duration::from_millis(100);
/// How long after a stall its messages may still be coming, since some have to be sent again.
const AFTERMATH: Duration = Duration::from_secs(5);

static STALLS: Mutex<Option<Stalls>> = Mutex::new(None);

struct Stalls {
    last_beat: Instant,
    /// From when until when.
    last_stall: Option<(Instant, Instant)>,
}

impl Stalls {
    fn beat(&mut self) {
        let now = Instant::now();
        self.last_stall.take_if(|(_, end)| now - *end > AFTERMATH);
        if now - self.last_beat > 2 * BEAT {
            let start = self.last_stall.map_or(self.last_beat, |(start, _)| start);
            self.last_stall = Some((start, now));
        }
        self.last_beat = now;
    }
}

/// Begins to look out for stalls, which only matter once something asks for a message's age.
pub(in crate::ros) fn watch_for_stalls() {
    static BEGUN: Once = Once::new();
    BEGUN.call_once(|| {
        // Without the thread, the middleware's stamps are taken as they are.
        let _ = spawn_thread("bt-stalls", || {
            *lock(&STALLS) = Some(Stalls {
                last_beat: Instant::now(),
                last_stall: None,
            });
            loop {
                std::thread::sleep(BEAT);
                time_since_stall_began();
            }
        });
    });
}

/// None unless the process has stalled just now.
fn time_since_stall_began() -> Option<Duration> {
    let mut stalls = lock(&STALLS);
    let stalls = stalls.as_mut()?;
    stalls.beat();
    stalls.last_stall.map(|(start, _)| start.elapsed())
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Arrival {
    /// How long ago it reached this machine.
    pub age: Duration,
    /// How many of its publisher's messages were dropped just before it.
    pub dropped: u64,
    /// Whether it was published before the subscription began.
    pub is_history: bool,
}

struct Publisher {
    gid: PublisherGid,
    sequence_number: u64,
    first_heard: SystemTime,
    /// From its clock at sending to ours at arrival, in nanoseconds. The two clocks may differ.
    transit: i128,
}

/// What has been heard from each publisher of a topic.
pub(super) struct Publishers {
    /// When the subscription began, if it is given earlier messages.
    history_until: Option<SystemTime>,
    known: Vec<Publisher>,
}

impl Publishers {
    pub(super) fn new(has_history: bool) -> Self {
        Self {
            history_until: has_history.then(SystemTime::now),
            known: Vec::new(),
        }
    }

    /// None for a message that has been heard before, as when a subscription is being replaced.
    pub(super) fn hear(&mut self, info: &MessageInfo) -> Option<Arrival> {
        self.hear_at(info, SystemTime::now(), time_since_stall_began())
    }

    fn hear_at(
        &mut self,
        info: &MessageInfo,
        now: SystemTime,
        stall: Option<Duration>,
    ) -> Option<Arrival> {
        let history_until = self.history_until;
        let publisher = self.publisher(&info.publisher_gid, now);
        let mut dropped = 0;
        // A middleware that does not count gives one of these.
        if !matches!(info.publication_sequence_number, 0 | u64::MAX) {
            let number = info.publication_sequence_number;
            let ahead = number.checked_sub(publisher.sequence_number + 1)?;
            dropped = if publisher.sequence_number == 0 {
                0
            } else {
                ahead
            };
            publisher.sequence_number = number;
        }
        let received = info.received_timestamp.unwrap_or(now);
        let sent = info.source_timestamp.unwrap_or(received);
        let is_history = history_until.is_some_and(|until| sent < until)
            && now < publisher.first_heard + HISTORY_TIME;
        let mut age = between(received, now).max(0);
        match stall {
            _ if is_history => {}
            // It came at some time in the stall, and its publisher's stamp tells when.
            Some(stall) => {
                let by_stamp = between(sent, now) - publisher.transit;
                age = age.max(by_stamp.min(stall.as_nanos() as i128));
            }
            None => publisher.transit = between(sent, received),
        }
        Some(Arrival {
            age: Duration::from_nanos(age.try_into().unwrap_or(u64::MAX)),
            dropped,
            is_history,
        })
    }

    fn publisher(&mut self, gid: &PublisherGid, now: SystemTime) -> &mut Publisher {
        // The one that was heard last is kept last.
        let known = self.known.iter().rposition(|it| it.gid.data == gid.data);
        let publisher = known.map(|index| self.known.remove(index));
        if self.known.len() == PUBLISHERS {
            self.known.remove(0);
        }
        let last = self.known.len();
        self.known.push(publisher.unwrap_or_else(|| Publisher {
            gid: gid.clone(),
            sequence_number: 0,
            first_heard: now,
            transit: 0,
        }));
        &mut self.known[last]
    }
}

/// In nanoseconds, and negative if `later` is not.
fn between(earlier: SystemTime, later: SystemTime) -> i128 {
    match later.duration_since(earlier) {
        Ok(span) => span.as_nanos() as i128,
        Err(error) => -(error.duration().as_nanos() as i128),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    fn info(number: u64, sent: u64, received: u64) -> MessageInfo {
        MessageInfo {
            source_timestamp: Some(at(sent)),
            received_timestamp: Some(at(received)),
            publication_sequence_number: number,
            reception_sequence_number: 0,
            publisher_gid: PublisherGid {
                data: Default::default(),
                implementation_identifier: std::ptr::null(),
            },
        }
    }

    #[test]
    fn a_publishers_wrong_clock_changes_no_age_with_or_without_a_stall() {
        for clock in [1000, 5000, 9000] {
            let mut publishers = Publishers::new(false);
            let mut age = |info, now, stall: Option<u64>| {
                let arrival = publishers.hear_at(&info, at(now), stall.map(Duration::from_secs));
                arrival.unwrap().age.as_secs()
            };
            assert_eq!(age(info(1, clock, 5000), 5001, None), 1);
            assert_eq!(age(info(2, clock + 4, 5010), 5010, Some(8)), 6);
        }
    }

    #[test]
    fn a_gap_in_a_publishers_numbers_is_counted_and_a_repeat_is_ignored() {
        let mut publishers = Publishers::new(false);
        let dropped = [7, 8, 8, 12].map(|number| {
            let arrival = publishers.hear_at(&info(number, 0, 0), at(0), None);
            arrival.map(|it| it.dropped)
        });
        assert_eq!(dropped, [Some(0), Some(0), None, Some(3)]);
    }
}
