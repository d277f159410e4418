//! `~/events`: what each tick changed, as JSON that makes sense in a bag without the tree's file.

use std::{
    mem::replace,
    sync::{
        Arc,
        atomic::{
            AtomicBool,
            Ordering::{Relaxed, SeqCst},
        },
        mpsc::{Receiver, Sender, TryRecvError, channel},
    },
    thread::{self, JoinHandle, Thread},
    time::{Duration, Instant},
};

use rclrs::QoSProfile;
use serde_json::{Value as Json, json};

use super::Refusal;
use crate::{
    engine::{Event, NodeId, Outline, Tree},
    record::{Feed, Line, Tap, TickJson, Update, VERSION, feed, write_int, write_json, write_real},
    ros::{MessageType, Publisher, Ros},
    runtime::{Ending, Moment, Observer, spawn_thread},
};

/// How often to look for a first subscriber, and for how long after the graph has changed.
const IDLE_PERIOD: Duration = Duration::from_millis(100);
const MATCHING: Duration = Duration::from_secs(1);

/// Publishes from a thread of its own. Dropping it publishes what is left.
pub(super) struct EventTopic {
    stop: Option<(Sender<()>, JoinHandle<()>)>,
}

impl EventTopic {
    pub fn offer(ros: &Ros) -> Result<(Self, impl Observer + use<>), Refusal> {
        let string = MessageType::load("std_msgs/msg/String")?;
        let qos = QoSProfile::topics_default().keep_last(100);
        let publisher = Arc::new(ros.publisher("~/events", string, qos)?);
        let flags = Arc::new(Flags::default());
        let teller = Teller {
            publisher: publisher.clone(),
            flags: flags.clone(),
            string,
            tree: None,
            text: Vec::new(),
            runs: 0,
            messages: 0,
        };
        let ((tap, feed), (stop, stopped)) = (feed(), channel());
        let thread = spawn_thread("bt-events", move || teller.follow(feed, &stopped))?;
        let (teller, alive) = (thread.thread().clone(), Arc::downgrade(&flags));
        ros.watch_graph(move || alive.upgrade().map(|_| teller.unpark()).is_some());
        let observer = WhileWanted {
            tap,
            publisher,
            flags,
            teller: thread.thread().clone(),
        };
        let stop = Some((stop, thread));
        Ok((Self { stop }, observer))
    }
}

impl Drop for EventTopic {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.stop.take() {
            drop(stop);
            thread.thread().unpark();
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

/// What the tick thread and the publishing thread tell each other.
#[derive(Default)]
struct Flags {
    is_wanted: AtomicBool,
    /// Set while subscribers have yet to be told of a run's end.
    owes_end: AtomicBool,
    /// Set when a subscriber has missed the start of the run.
    has_newcomer: AtomicBool,
}

/// Spares the engine from making events while the topic has no subscriber.
struct WhileWanted {
    tap: Tap,
    publisher: Arc<Publisher>,
    flags: Arc<Flags>,
    teller: Thread,
}

impl Observer for WhileWanted {
    fn is_watching(&self) -> bool {
        self.flags.is_wanted.load(Relaxed)
    }

    fn started(&mut self, tree: &Tree) {
        // Whoever started the run may have subscribed since the thread last looked.
        self.flags.is_wanted.store(true, Relaxed);
        self.flags.has_newcomer.store(false, Relaxed);
        self.tap.started(tree);
        self.teller.unpark();
    }

    fn ticked(&mut self, moment: &Moment) {
        if self.flags.has_newcomer.swap(false, Relaxed) {
            self.tap.ask_for_sync();
        }
        self.tap.ticked(moment);
    }

    fn paused(&mut self, is_paused: bool) {
        self.tap.paused(is_paused);
    }

    fn ended(&mut self, ending: &Ending) {
        self.tap.ended(ending);
        let is_heard = self.publisher.subscriber_count() > 0;
        self.flags.owes_end.store(is_heard, SeqCst);
        self.teller.unpark();
    }

    fn goal_ended(&mut self, time: Duration, event: &Event) {
        self.tap.goal_ended(time, event);
    }

    fn is_behind(&self) -> bool {
        self.flags.owes_end.load(SeqCst)
    }
}

struct Teller {
    publisher: Arc<Publisher>,
    flags: Arc<Flags>,
    string: &'static MessageType,
    tree: Option<(Arc<Outline>, TickJson)>,
    /// The last message, kept for its room.
    text: Vec<u8>,
    runs: i64,
    messages: i64,
}

impl Teller {
    fn follow(mut self, mut feed: Feed, stop: &Receiver<()>) {
        let (mut subscribers, mut woken) = (0, Instant::now());
        loop {
            if subscribers > 0 {
                thread::park_timeout(Feed::PERIOD);
            } else if woken.elapsed() < MATCHING {
                thread::park_timeout(IDLE_PERIOD);
            } else {
                thread::park();
                woken = Instant::now();
            }
            let is_last = stop.try_recv() == Err(TryRecvError::Disconnected);
            let before = replace(&mut subscribers, self.publisher.subscriber_count());
            let (is_heard, run) = (subscribers > 0, self.runs);
            self.flags.is_wanted.store(is_heard, Relaxed);
            let has_end = self.flags.owes_end.load(SeqCst);
            for update in feed.take().into_iter().flatten() {
                match &update {
                    Update::Tree(outline) => {
                        self.tree = Some((outline.clone(), TickJson::new(outline, true)));
                    }
                    Update::Start(_) => self.runs += 1,
                    _ => {}
                }
                if is_heard {
                    self.publish(&update);
                }
            }
            if subscribers > before && self.runs == run {
                self.flags.has_newcomer.store(true, Relaxed);
            }
            if has_end {
                self.flags.owes_end.store(false, SeqCst);
            }
            if is_last {
                return;
            }
        }
    }

    fn publish(&mut self, update: &Update) {
        // Saves converting a whole tree.
        let (Some((outline, ticks)), false) = (&mut self.tree, matches!(update, Update::Tree(_)))
        else {
            return;
        };
        self.messages += 1;
        let text = &mut self.text;
        text.clear();
        text.extend_from_slice(b"{\"version\":");
        write_int(VERSION.into(), text);
        text.extend_from_slice(b",\"sequence\":");
        write_int(self.messages, text);
        text.extend_from_slice(b",\"tree\":");
        write_json(&outline.tree_id().into(), text);
        text.extend_from_slice(b",\"run\":");
        write_int(self.runs, text);
        text.extend_from_slice(b",\"time\":");
        if let Update::Tick { time, events, .. } = update {
            write_real(time.as_secs_f64(), text);
            text.push(b',');
            ticks.write(events, text);
        } else {
            let line = Line::from(update);
            write_real(line.time(), text);
            let mut event = event_between_ticks(line);
            if let Some(node) = event["node"].as_u64() {
                let node = outline.node(NodeId(node as u32));
                (event["name"], event["type"]) = (node.name().into(), node.type_id().into());
            }
            text.extend_from_slice(b",\"events\":");
            write_json(&vec![event].into(), text);
        }
        text.push(b'}');
        let text = str::from_utf8(text).unwrap_or_default();
        let message = self.string.record([("data", text.into())]);
        // Subscribers see a message that could not be sent as a jump in `sequence`.
        let _ = self.publisher.publish(&message);
    }
}

fn event_between_ticks(line: Line) -> Json {
    match line {
        Line::Tree { .. } | Line::Tick { .. } => json!({}),
        Line::Start { unix_us, .. } => json!({"event": "start", "unix_us": unix_us}),
        Line::Sync {
            lost,
            states,
            blackboard,
            ..
        } => json!({"event": "sync", "lost": lost, "states": states, "blackboard": blackboard}),
        Line::Restored { saved_unix_us, .. } => {
            json!({"event": "restored", "saved_unix_us": saved_unix_us})
        }
        Line::Pause { paused, .. } => json!({"event": "pause", "paused": paused}),
        Line::End {
            verdict,
            node,
            reason,
            ..
        } => json!({"event": "end", "verdict": verdict, "node": node, "reason": reason}),
    }
}
