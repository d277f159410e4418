//! A bounded queue from the tick thread to one reader.
//!
//! The reader polls, so that a tick makes no system call, and the buffers go round, so that a
//! steady tick allocates nothing.

use std::{
    mem::{swap, take},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use crate::{
    engine::{Event, NodeId, Outline, State, Tree},
    runtime::{Ending, Moment, Observer, lock},
    value::Value,
};

/// How many plain events may wait. A tick is never split, so one more tick may be added to that.
const CAPACITY: usize = 1 << 17;
/// An event that holds a message keeps it alive, so far fewer of those may wait.
const MESSAGE_WEIGHT: usize = 32;
/// So may few trees.
const TREE_WEIGHT: usize = 256;

/// One step in the life of a tree. Times count from the start of the run.
#[derive(Clone)]
pub(crate) enum Update {
    /// There is a new tree, all IDLE and with an empty blackboard. It comes before every run.
    Tree(Arc<Outline>),
    /// A run begins. A [`Self::Sync`] follows.
    Start(SystemTime),
    /// What one tick changed. Ticks that changed nothing are left out.
    Tick {
        time: Duration,
        events: Vec<Event>,
    },
    /// The whole state, which replaces what the reader knew.
    Sync {
        time: Duration,
        /// How many events the reader has missed.
        lost: u64,
        states: Vec<State>,
        /// An [`Event::Write`] for each entry that has a value.
        blackboard: Vec<Event>,
    },
    Pause {
        time: Duration,
        is_paused: bool,
    },
    End {
        time: Duration,
        ending: Ending,
    },
}

/// Makes the two ends of a feed.
pub(crate) fn feed() -> (Tap, Feed) {
    let shared = Arc::new(Mutex::new(Queue::default()));
    let tap = Tap {
        shared: shared.clone(),
        unsent: Queue::default(),
        waiting: 0,
        lost: 0,
        time: Duration::ZERO,
    };
    let spare = Queue::default();
    (tap, Feed { shared, spare })
}

#[derive(Default)]
struct Queue {
    /// Each update, and how many of `events` belong to it.
    updates: Vec<(Update, usize)>,
    events: Vec<Event>,
    weight: usize,
}

impl Queue {
    fn push(&mut self, update: Update, weight: usize) {
        self.updates.push((update, 0));
        self.weight += weight;
    }

    fn append(&mut self, later: &mut Self) {
        self.updates.append(&mut later.updates);
        self.events.append(&mut later.events);
        self.weight += take(&mut later.weight);
    }
}

fn weight(event: &Event) -> usize {
    match event {
        Event::Write { value, .. }
        | Event::Goal {
            feedback: value, ..
        } => match value {
            Some(Value::Text(text)) if text.len() < 256 => 1,
            Some(value) if !value.is_number() => MESSAGE_WEIGHT,
            _ => 1,
        },
        _ => 1,
    }
}

/// The end that the tick thread holds.
pub(crate) struct Tap {
    shared: Arc<Mutex<Queue>>,
    /// What could not be handed over yet, because the reader held the lock.
    unsent: Queue,
    /// The weight of the shared queue when it was last seen.
    waiting: usize,
    lost: u64,
    time: Duration,
}

impl Tap {
    fn try_send(&mut self) {
        if let Ok(mut shared) = self.shared.try_lock() {
            shared.append(&mut self.unsent);
            self.waiting = shared.weight;
        }
    }

    /// For when no tick may follow. The reader only ever holds the lock to swap two buffers.
    fn send(&mut self) {
        if !self.is_watching() {
            self.unsent = Queue::default();
        }
        let mut shared = lock(&self.shared);
        shared.append(&mut self.unsent);
        self.waiting = shared.weight;
    }

    fn push_tree(&mut self, outline: &Arc<Outline>) {
        let mut shared = lock(&self.shared);
        // The reader has been away for many runs. A new tree makes those safe to forget.
        if shared.weight > 2 * CAPACITY {
            self.lost += take(&mut *shared).events.len() as u64;
        }
        self.time = Duration::ZERO;
        self.unsent.push(Update::Tree(outline.clone()), TREE_WEIGHT);
    }

    fn push_sync(&mut self, tree: &Tree) {
        let (states, blackboard) = (tree.states(), Vec::from_iter(tree.blackboard_as_events()));
        let total = 1 + states.len() / 16 + blackboard.iter().map(weight).sum::<usize>();
        let sync = Update::Sync {
            time: self.time,
            lost: take(&mut self.lost),
            states,
            blackboard,
        };
        self.unsent.push(sync, total);
    }
}

impl Observer for Tap {
    fn is_watching(&self) -> bool {
        Arc::strong_count(&self.shared) > 1
    }

    fn loaded(&mut self, outline: &Arc<Outline>) {
        self.push_tree(outline);
        self.send();
    }

    fn started(&mut self, tree: &Tree) {
        self.push_tree(tree.outline());
        self.unsent.push(Update::Start(SystemTime::now()), 1);
        self.push_sync(tree);
        self.send();
    }

    fn ticked(&mut self, moment: &Moment) {
        let Moment { time, events, .. } = *moment;
        self.time = time;
        if self.waiting >= CAPACITY {
            self.try_send();
        }
        let has_room = self.waiting + self.unsent.weight < CAPACITY;
        if !has_room || self.lost > 0 {
            self.lost += events.len() as u64;
        } else if !events.is_empty() {
            let tick = Update::Tick {
                time,
                events: Vec::new(),
            };
            self.unsent.updates.push((tick, events.len()));
            self.unsent.events.extend_from_slice(events);
            self.unsent.weight += events.iter().map(weight).sum::<usize>();
        }
        self.lost += moment.lost;
        // A run's final state is sent even if there is no room, since no later tick could.
        if self.lost > 0 && (has_room || events.iter().any(ends_the_run)) {
            self.push_sync(moment.tree);
        }
        if !self.unsent.updates.is_empty() {
            self.try_send();
        }
    }

    fn paused(&mut self, is_paused: bool) {
        let time = self.time;
        self.unsent.push(Update::Pause { time, is_paused }, 1);
        self.send();
    }

    fn ended(&mut self, ending: &Ending) {
        let (time, ending) = (self.time, ending.clone());
        self.unsent.push(Update::End { time, ending }, 1);
        self.send();
    }
}

fn ends_the_run(event: &Event) -> bool {
    matches!(
        event,
        Event::Transition {
            node: NodeId::ROOT,
            to: State::Idle,
            ..
        }
    )
}

/// The reader's end. Dropping it stops the [`Tap`] from watching.
pub(crate) struct Feed {
    shared: Arc<Mutex<Queue>>,
    spare: Queue,
}

impl Feed {
    /// How often a reader should call [`Self::take`].
    pub const PERIOD: Duration = Duration::from_millis(20);

    /// What has happened since the last call, or `None` once the tap is gone and all is read.
    pub fn take(&mut self) -> Option<Vec<Update>> {
        let is_open = Arc::strong_count(&self.shared) > 1;
        swap(&mut *lock(&self.shared), &mut self.spare);
        self.spare.weight = 0;
        let mut flat = self.spare.events.drain(..);
        let updates = self.spare.updates.drain(..).map(|(mut update, count)| {
            if let Update::Tick { events, .. } = &mut update {
                events.extend(flat.by_ref().take(count));
            }
            update
        });
        Some(Vec::from_iter(updates)).filter(|updates| is_open || !updates.is_empty())
    }
}
