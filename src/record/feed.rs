//! A bounded queue from the tick thread to one reader.
//!
//! The reader polls, so that a tick makes no system call, and the buffers go round, so that a
//! steady tick allocates nothing.

use std::{
    mem::{swap, take},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use foldhash::HashMap;

use super::size::{address, size_up_to};
use crate::{
    engine::{Event, Key, NodeId, Outline, Restart, RunInput, State, Tree},
    runtime::{Ending, EventPool, Moment, Observer, SharedEvents, lock},
    value::Value,
};

/// How many plain events may wait. A tick is never split, so one more tick may be added to that.
const CAPACITY: usize = 1 << 17;
/// What an event holds counts as one more event for each so many bytes, so 32 MiB may wait.
const BYTES_PER_EVENT: usize = 256;
/// An outline is kept alive too.
const TREE_WEIGHT: usize = 256;

/// One step in the life of a tree. Times count from the start of the run.
#[derive(Clone)]
pub(crate) enum Update {
    /// There is a new tree, all IDLE and with an empty blackboard. It comes before every run.
    Tree(Arc<Outline>),
    /// A run begins. A [`Self::Sync`] follows.
    Start(SystemTime),
    /// What one tick changed. Ticks that changed nothing are left out, except for a recording.
    Tick {
        time: Duration,
        events: SharedEvents,
        /// Only a recording gets these.
        inputs: Vec<RunInput>,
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
    /// The run that has just begun goes on from before a restart.
    Restored {
        time: Duration,
        restart: Restart,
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
        scales: Scales::default(),
        keeps_inputs: false,
        waiting: 0,
        lost: 0,
        owes_sync: false,
        time: Duration::ZERO,
    };
    let spare = Queue::default();
    (tap, Feed { shared, spare })
}

#[derive(Default)]
struct Queue {
    /// Each update, and how many of the inputs belong to it.
    updates: Vec<(Update, usize)>,
    inputs: Vec<RunInput>,
    weight: usize,
}

impl Queue {
    fn push(&mut self, update: Update, weight: usize) {
        self.updates.push((update, 0));
        self.weight += weight;
    }

    fn push_tick(
        &mut self,
        time: Duration,
        events: SharedEvents,
        inputs: &[RunInput],
        scales: &mut Scales,
    ) {
        let (order, details) = (&events.order, &events.details);
        // An input's value is that of an event, and has been weighed with it.
        self.weight += order.len() - details.len() + scales.total(details) + inputs.len();
        self.inputs.extend_from_slice(inputs);
        let tick = Update::Tick {
            time,
            events,
            inputs: Vec::new(),
        };
        self.updates.push((tick, inputs.len()));
    }

    fn append(&mut self, later: &mut Self) {
        self.updates.append(&mut later.updates);
        self.inputs.append(&mut later.inputs);
        self.weight += take(&mut later.weight);
    }
}

/// Tells how much of the capacity events take.
#[derive(Default)]
struct Scales {
    /// Where each key's latest value is. Writing that one again takes no more memory, or time here.
    weighed: HashMap<Key, usize>,
}

impl Scales {
    fn total(&mut self, events: &[Event]) -> usize {
        let weights = events
            .iter()
            .map(|event| self.bytes(event) / BYTES_PER_EVENT);
        events.len() + weights.sum::<usize>()
    }

    fn bytes(&mut self, event: &Event) -> usize {
        let size = |value: &Value| size_up_to(value, CAPACITY * BYTES_PER_EVENT);
        match event {
            Event::Write { key, value, .. } => {
                let is_new = |value: &&Value| {
                    address(value).is_some_and(|at| self.weighed.insert(*key, at) != Some(at))
                };
                value.iter().find(is_new).map_or(0, size)
            }
            Event::Goal {
                feedback,
                goal,
                result,
                ..
            } => [feedback, goal, result]
                .into_iter()
                .flatten()
                .map(size)
                .sum(),
            Event::Transition {
                guard: Some(guard), ..
            } => guard.read.iter().map(|(_, value)| size(value)).sum(),
            Event::Transition { reason, .. } => reason.as_deref().map_or(0, str::len),
            Event::Skipped { .. } => 0,
            Event::Log { line, .. } => line.text.len(),
            Event::Fault { message, .. } => message.len(),
        }
    }
}

/// The end that the tick thread holds.
pub(crate) struct Tap {
    shared: Arc<Mutex<Queue>>,
    /// What could not be handed over yet, because the reader held the lock.
    unsent: Queue,
    scales: Scales,
    keeps_inputs: bool,
    /// The weight of the shared queue when it was last seen.
    waiting: usize,
    lost: u64,
    owes_sync: bool,
    time: Duration,
}

impl Tap {
    /// Makes it pass on what a replay needs too.
    pub(super) fn with_inputs(self) -> Self {
        Self {
            keeps_inputs: true,
            ..self
        }
    }

    /// Makes it send the whole state after a tick, as it does when events were lost.
    #[cfg(feature = "ros")]
    pub fn ask_for_sync(&mut self) {
        self.owes_sync = true;
    }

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
            for (update, _) in take(&mut *shared).updates {
                if let Update::Tick { events, .. } = update {
                    self.lost += events.order.len() as u64;
                }
            }
        }
        self.time = Duration::ZERO;
        self.scales.weighed.clear();
        let weight = TREE_WEIGHT.max(outline.nodes.len() / 2);
        self.unsent.push(Update::Tree(outline.clone()), weight);
    }

    fn push_sync(&mut self, tree: &Tree) {
        let (states, blackboard) = (tree.states(), Vec::from_iter(tree.blackboard_as_events()));
        let total = 1 + states.len() / 16 + self.scales.total(&blackboard);
        let sync = Update::Sync {
            time: self.time,
            lost: take(&mut self.lost),
            states,
            blackboard,
        };
        self.unsent.push(sync, total);
        self.owes_sync = false;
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
        self.time = tree.starting_time();
        self.push_sync(tree);
        if let Some(restart) = tree.restart() {
            let time = self.time;
            self.unsent.push(Update::Restored { time, restart }, 1);
        }
        self.send();
    }

    fn ticked(&mut self, moment: &Moment) {
        let Moment { time, events, .. } = *moment;
        let inputs = if self.keeps_inputs {
            moment.inputs
        } else {
            &[]
        };
        self.time = time;
        if self.waiting >= CAPACITY {
            self.try_send();
        }
        let has_room = self.waiting + self.unsent.weight < CAPACITY;
        if !has_room || self.lost > 0 {
            self.lost += events.len().max(inputs.len().min(1)) as u64;
        } else if !events.is_empty() || !inputs.is_empty() {
            let events = moment.shared_events();
            match self.shared.try_lock() {
                Ok(mut shared) if self.unsent.updates.is_empty() => {
                    shared.push_tick(time, events, inputs, &mut self.scales);
                    self.waiting = shared.weight;
                }
                _ => (self.unsent).push_tick(time, events, inputs, &mut self.scales),
            }
        }
        self.lost += moment.lost;
        // A run's final state is sent even if there is no room, since no later tick could.
        if (self.lost > 0 || self.owes_sync) && (has_room || events.iter().any(ends_the_run)) {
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

    fn goal_ended(&mut self, time: Duration, event: &Event) {
        let events = EventPool::default().pack(std::slice::from_ref(event));
        self.unsent.push_tick(time, events, &[], &mut self.scales);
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
    /// How often a reader should call [`Self::take`]. Waking costs more than a tick's events do.
    #[cfg(any(feature = "groot2", feature = "viewer"))]
    pub const PERIOD: Duration = Duration::from_millis(100);

    /// What has happened since the last call, or `None` once the tap is gone and all is read.
    pub fn take(&mut self) -> Option<Vec<Update>> {
        let is_open = Arc::strong_count(&self.shared) > 1;
        swap(&mut *lock(&self.shared), &mut self.spare);
        self.spare.weight = 0;
        let mut all_inputs = self.spare.inputs.drain(..);
        let mut updates = Vec::with_capacity(self.spare.updates.len());
        for (mut update, given) in self.spare.updates.drain(..) {
            if let Update::Tick { inputs, .. } = &mut update {
                inputs.extend(all_inputs.by_ref().take(given));
            }
            updates.push(update);
        }
        Some(updates).filter(|updates| is_open || !updates.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Project, Registry,
        record::Mirror,
        runtime::{FirstTick, Phase, RunLoop, VirtualClock},
    };

    /// A tree with over 1,000 events per tick, which counts its ticks in `n`.
    fn busy_tree() -> Tree {
        let xml = format!(
            r#"<root BTCPP_format="4"><BehaviorTree ID="Main"><ReactiveSequence>
            <Script code="n += 1"/>{}<Sleep msec="3600000"/>
            </ReactiveSequence></BehaviorTree></root>"#,
            "<AlwaysSuccess/>".repeat(500)
        );
        let project = Project::parse("tree.xml", &xml).unwrap();
        let mut tree = project.build(&Registry::new(), None).unwrap();
        tree.set("n", 0);
        tree
    }

    type Runner = RunLoop<VirtualClock, ()>;

    fn running() -> (Runner, Feed) {
        let ((tap, feed), mut runner) =
            (feed(), Runner::new(VirtualClock::new(Duration::ZERO), ()));
        runner.add_observer(Box::new(tap));
        runner.start(busy_tree(), FirstTick::AtOnce);
        (runner, feed)
    }

    fn tick(runner: &mut Runner, times: usize) {
        for _ in 0..times {
            runner.tick();
            assert_eq!(runner.phase(), Phase::Running);
        }
    }

    /// Applies what is waiting, and tells how many events were given and how many were lost.
    fn read(feed: &mut Feed, mirror: &mut Mirror) -> (usize, u64) {
        let (mut given, mut missed) = (0, 0);
        for update in feed.take().unwrap() {
            mirror.apply(&update);
            match update {
                Update::Tick { events, .. } => given += events.order.len(),
                Update::Sync { lost, .. } => missed += lost,
                _ => {}
            }
        }
        (given, missed)
    }

    fn count_in(mirror: &Mirror) -> Option<f64> {
        match mirror.entries().next()? {
            Event::Write { value, .. } => value.as_ref()?.as_f64(),
            _ => None,
        }
    }

    #[test]
    fn a_slow_reader_is_told_what_it_lost_and_catches_up() {
        let ((mut runner, mut feed), mut mirror) = (running(), Mirror::default());
        tick(&mut runner, 200);
        let (given, _) = read(&mut feed, &mut mirror);
        assert!((CAPACITY - 1000..CAPACITY + 1100).contains(&given));

        tick(&mut runner, 1);
        let (_, lost) = read(&mut feed, &mut mirror);
        assert_eq!(given as u64 + lost, 201 * 1003 + 2);
        assert_eq!(mirror.states, runner.tree().unwrap().states());
        assert_eq!(count_in(&mirror), Some(201.0));

        tick(&mut runner, 1);
        assert_eq!(read(&mut feed, &mut mirror), (1003, 0));
    }

    #[test]
    fn the_end_of_a_run_reaches_a_reader_that_is_behind() {
        let ((mut runner, mut feed), mut mirror) = (running(), Mirror::default());
        tick(&mut runner, 200);
        runner.halt();
        drop(runner);
        let updates = feed.take().unwrap();
        updates.iter().for_each(|update| mirror.apply(update));
        assert!(matches!(updates.last(), Some(Update::End { .. })));
        assert!(mirror.states.iter().all(|state| *state == State::Idle));
        assert_eq!(count_in(&mirror), Some(200.0));
        assert!(feed.take().is_none());
    }

    #[test]
    fn large_messages_wait_only_up_to_a_number_of_bytes() {
        let (mut runner, mut feed) = running();
        let frame = || Value::List([Value::Bytes(vec![0; 6 << 20].into())].into());
        for _ in 0..40 {
            runner.tree().unwrap().set("image", frame());
            tick(&mut runner, 1);
        }
        let is_frame =
            |event: &&Event| matches!(event, Event::Write { name, .. } if &**name == "image");
        let waiting = feed.take().unwrap().into_iter().map(|update| match update {
            Update::Tick { events, .. } => events.details.iter().filter(is_frame).count(),
            _ => 0,
        });
        assert_eq!(waiting.sum::<usize>(), 6);
    }

    #[test]
    fn one_message_larger_than_the_queue_does_not_block_it_for_good() {
        let ((mut runner, mut feed), mut mirror) = (running(), Mirror::default());
        let map = Value::Bytes(vec![0; 40 << 20].into());
        let mut lost = Vec::new();
        for _ in 0..3 {
            for _ in 0..2 {
                runner.tree().unwrap().set("map", map.clone());
                tick(&mut runner, 1);
            }
            lost.push(read(&mut feed, &mut mirror).1 > 0);
        }
        assert_eq!(lost, [false, true, false]);
    }

    #[test]
    fn runs_do_not_pile_up_for_an_absent_reader() {
        let ((mut tap, mut feed), tree) = (feed(), busy_tree());
        for _ in 0..3000 {
            tap.started(&tree);
            tap.ended(&Ending::Succeeded);
        }
        assert!(feed.take().unwrap().len() <= 4 * (2 * CAPACITY / TREE_WEIGHT + 1));
    }

    #[test]
    fn a_tick_does_not_wait_for_the_lock() {
        let ((mut runner, mut feed), mut mirror) = (running(), Mirror::default());
        let held = lock(&feed.shared);
        tick(&mut runner, 2);
        drop(held);
        tick(&mut runner, 1);
        assert_eq!(read(&mut feed, &mut mirror), (3 * 1003 + 2, 0));
    }

    #[test]
    fn a_steady_tick_allocates_nothing() {
        let (mut runner, mut feed) = running();
        for _ in 0..4 {
            tick(&mut runner, 4);
            feed.take();
        }
        assert_eq!(
            allocation_counter::measure(|| tick(&mut runner, 3)).count_total,
            0
        );
    }
}
