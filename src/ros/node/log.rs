//! Keeps loggers from waiting for the console, `/rosout` or the disk.
//!
//! rclrs logs under the lock that it also creates endpoints and timers under, so one blocked line
//! would stop every thread. Here a line only joins a queue, which a thread of its own writes out.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::ros::RosError;
use crate::ros::wire::logging::{LogOutputs, LogRecord};
use crate::runtime::{lock, spawn_thread};

const MOST_BYTES: usize = 1 << 20;
/// What a line takes besides its text.
const OVERHEAD: usize = 256;
/// A line that takes this long to write is taken to be blocked.
const BLOCKED: Duration = Duration::from_millis(500);
const WARN: i32 = 30;

static QUEUE: Mutex<Queue> = Mutex::new(Queue::EMPTY);
static CHANGED: Condvar = Condvar::new();

struct Queue {
    lines: VecDeque<LogRecord>,
    bytes: usize,
    dropped: u64,
    /// How many of those the log has yet to tell of.
    untold: u64,
    writing_since: Option<Instant>,
    is_open: bool,
}

impl Queue {
    const EMPTY: Self = Self {
        lines: VecDeque::new(),
        bytes: 0,
        dropped: 0,
        untold: 0,
        writing_since: None,
        is_open: false,
    };

    /// The oldest lines make room: after a stall, the newest tell how things stand.
    fn push(&mut self, record: LogRecord) {
        self.bytes += record.text.len() + OVERHEAD;
        while self.bytes > MOST_BYTES && self.pop().is_some() {
            self.dropped += 1;
            self.untold += 1;
        }
        self.lines.push_back(record);
    }

    fn pop(&mut self) -> Option<LogRecord> {
        let record = self.lines.pop_front()?;
        self.bytes -= record.text.len() + OVERHEAD;
        Some(record)
    }

    /// The next line to write, which may be the count of those that are missing before it.
    fn next(&mut self) -> Option<LogRecord> {
        let oldest = self.lines.front()?;
        let count = std::mem::take(&mut self.untold);
        if count == 0 {
            return self.pop();
        }
        Some(LogRecord {
            severity: WARN,
            logger: oldest.logger.clone(),
            time: oldest.time,
            text: format!("dropped {count} log line(s): the log's output was blocked").into(),
            ..LogRecord::default()
        })
    }

    fn is_blocked(&self) -> bool {
        (self.writing_since).is_some_and(|since| since.elapsed() > BLOCKED)
    }
}

/// The thread that writes the process's log. There is one at a time.
pub(super) struct LogWriter(LogOutputs);

impl LogWriter {
    pub(super) fn start() -> Result<Self, RosError> {
        lock(&QUEUE).is_open = true;
        let outputs = LogOutputs::divert(enqueue);
        if let Err(why) = spawn_thread("bt-log", move || write_all(outputs)) {
            outputs.restore();
            return Err(RosError::Middleware(format!(
                "cannot start a thread: {why}"
            )));
        }
        Ok(Self(outputs))
    }

    /// Writes what is left, and lets loggers write for themselves again. False if an output is
    /// blocked, or too slow: the thread is then still using the node.
    pub(super) fn finish(self) -> bool {
        let began = Instant::now();
        let mut queue = lock(&QUEUE);
        while !queue.lines.is_empty() || queue.writing_since.is_some() {
            if queue.is_blocked() || began.elapsed() > BLOCKED * 4 {
                return false;
            }
            queue = wait(queue, Some(BLOCKED / 10));
        }
        queue.is_open = false;
        self.0.restore();
        CHANGED.notify_all();
        true
    }
}

/// How many lines have been dropped so far.
pub(crate) fn dropped_log_lines() -> u64 {
    lock(&QUEUE).dropped
}

/// Whether a line has been waiting for the console, `/rosout` or the disk.
pub(crate) fn is_log_blocked() -> bool {
    lock(&QUEUE).is_blocked()
}

/// A panic's message is printed before anything unwinds, and so before any goal is cancelled. While
/// the log is being written, which may never end, the message goes there instead.
pub(super) fn keep_panics_from_blocking() {
    const FATAL: i32 = 50;
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let queue = CHANGED.wait_timeout_while(lock(&QUEUE), BLOCKED / 10, |queue| {
            queue.writing_since.is_some()
        });
        if queue.is_ok_and(|(_, waited)| !waited.timed_out()) {
            return usual(panic);
        }
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        enqueue(LogRecord {
            severity: FATAL,
            time: now.as_nanos().try_into().unwrap_or_default(),
            text: panic.to_string().into(),
            ..LogRecord::default()
        });
    }));
}

fn enqueue(record: LogRecord) {
    lock(&QUEUE).push(record);
    CHANGED.notify_all();
}

fn write_all(outputs: LogOutputs) {
    let mut queue = lock(&QUEUE);
    while queue.is_open {
        let Some(record) = queue.next() else {
            queue.writing_since = None;
            CHANGED.notify_all();
            queue = wait(queue, None);
            continue;
        };
        queue.writing_since = Some(Instant::now());
        drop(queue);
        outputs.write(&record);
        queue = lock(&QUEUE);
    }
}

fn wait(queue: MutexGuard<Queue>, limit: Option<Duration>) -> MutexGuard<Queue> {
    let waited = CHANGED.wait_timeout(queue, limit.unwrap_or(Duration::MAX));
    waited.unwrap_or_else(PoisonError::into_inner).0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: String) -> LogRecord {
        LogRecord {
            text: text.into(),
            ..LogRecord::default()
        }
    }

    #[test]
    fn a_full_queue_drops_its_oldest_lines_and_says_how_many() {
        let mut queue = Queue::EMPTY;
        for number in 0..10_000 {
            queue.push(line(format!("{number:0>768}")));
            assert!(queue.bytes <= MOST_BYTES);
        }
        let written: Vec<_> = std::iter::from_fn(|| queue.next()).collect();
        assert!(written[0].text.starts_with(b"dropped 8976 log line(s)"));
        assert!(written[1].text.ends_with(b"8976") && written[1024].text.ends_with(b"9999"));
        assert_eq!((written.len(), queue.bytes, queue.dropped), (1025, 0, 8976));
    }
}
