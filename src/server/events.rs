//! `~/events`: what each tick changed, as JSON that makes sense in a bag without the tree's file.

use std::{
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
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Refusal;
use crate::{
    engine::{Event, NodeId, Outline, Tree},
    record::{Feed, Line, Tap, Update, VERSION, feed},
    ros::{MessageType, Publisher, Ros},
    runtime::{Ending, Moment, Observer},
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
        let owes_end = Arc::new(AtomicBool::new(false));
        let teller = Teller {
            publisher: publisher.clone(),
            owes_end: owes_end.clone(),
            string,
            outline: None,
            names: Vec::new(),
            last_length: 0,
            runs: 0,
            messages: 0,
        };
        let ((tap, feed), (stop, stopped)) = (feed(), channel());
        let is_wanted = Arc::new(AtomicBool::new(false));
        let wanted = is_wanted.clone();
        let thread = thread::Builder::new()
            .name("bt-events".into())
            .spawn(move || teller.follow(feed, &wanted, &stopped))?;
        let (teller, alive) = (thread.thread().clone(), Arc::downgrade(&is_wanted));
        ros.watch_graph(move || alive.upgrade().map(|_| teller.unpark()).is_some());
        let observer = WhileWanted {
            tap,
            is_wanted,
            publisher,
            owes_end,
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

/// Spares the engine from making events while the topic has no subscriber.
struct WhileWanted {
    tap: Tap,
    is_wanted: Arc<AtomicBool>,
    publisher: Arc<Publisher>,
    /// Set while subscribers have yet to be told of a run's end.
    owes_end: Arc<AtomicBool>,
    teller: Thread,
}

impl Observer for WhileWanted {
    fn is_watching(&self) -> bool {
        self.is_wanted.load(Relaxed)
    }

    fn started(&mut self, tree: &Tree) {
        // Whoever started the run may have subscribed since the thread last looked.
        self.is_wanted.store(true, Relaxed);
        self.tap.started(tree);
        self.teller.unpark();
    }

    fn ticked(&mut self, moment: &Moment) {
        self.tap.ticked(moment);
    }

    fn paused(&mut self, is_paused: bool) {
        self.tap.paused(is_paused);
    }

    fn ended(&mut self, ending: &Ending) {
        self.tap.ended(ending);
        let is_heard = self.publisher.subscriber_count() > 0;
        self.owes_end.store(is_heard, SeqCst);
        self.teller.unpark();
    }

    fn goal_ended(&mut self, time: Duration, event: &Event) {
        self.tap.goal_ended(time, event);
    }

    fn is_behind(&self) -> bool {
        self.owes_end.load(SeqCst)
    }
}

struct Teller {
    publisher: Arc<Publisher>,
    owes_end: Arc<AtomicBool>,
    string: &'static MessageType,
    outline: Option<Arc<Outline>>,
    /// By node: its `name` and `type` as fields of an object, once they have been needed.
    names: Vec<Option<String>>,
    last_length: usize,
    runs: u64,
    messages: u64,
}

impl Teller {
    fn follow(mut self, mut feed: Feed, is_wanted: &AtomicBool, stop: &Receiver<()>) {
        let (mut is_heard, mut woken) = (false, Instant::now());
        loop {
            if is_heard {
                thread::park_timeout(Feed::PERIOD);
            } else if woken.elapsed() < MATCHING {
                thread::park_timeout(IDLE_PERIOD);
            } else {
                thread::park();
                woken = Instant::now();
            }
            let is_last = stop.try_recv() == Err(TryRecvError::Disconnected);
            is_heard = self.publisher.subscriber_count() > 0;
            is_wanted.store(is_heard, Relaxed);
            let has_end = self.owes_end.load(SeqCst);
            for update in feed.take().into_iter().flatten() {
                match &update {
                    Update::Tree(outline) => {
                        self.names = vec![None; outline.nodes.len()];
                        self.outline = Some(outline.clone());
                    }
                    Update::Start(_) => self.runs += 1,
                    _ => {}
                }
                if is_heard {
                    self.publish(&update);
                }
            }
            if has_end {
                self.owes_end.store(false, SeqCst);
            }
            if is_last {
                return;
            }
        }
    }

    fn publish(&mut self, update: &Update) {
        // Saves converting a whole tree.
        let (Some(outline), false) = (&self.outline, matches!(update, Update::Tree(_))) else {
            return;
        };
        let line = Line::from(update);
        self.messages += 1;
        let head = json!({
            "version": VERSION,
            "sequence": self.messages,
            "tree": outline.tree_id(),
            "run": self.runs,
            "time": line.time(),
        });
        let mut text = Vec::with_capacity(self.last_length);
        write_open(&mut text, &head);
        text.extend(b",\"events\":[");
        let mut separator = &b""[..];
        let mut end_event = |text: &mut Vec<u8>, node: Option<usize>| {
            if let Some(node) = node {
                text.extend(
                    self.names[node]
                        .get_or_insert_with(|| name_fields(outline, node))
                        .as_bytes(),
                );
            }
            text.push(b'}');
        };
        if let Line::Tick { events, .. } = &line {
            for event in events {
                text.extend(std::mem::replace(&mut separator, b","));
                write_open(&mut text, event);
                end_event(&mut text, event.node());
            }
        } else {
            let event = event_between_ticks(line);
            write_open(&mut text, &event);
            end_event(&mut text, event["node"].as_u64().map(|node| node as usize));
        }
        text.extend(b"]}");
        self.last_length = text.len();
        let text = str::from_utf8(&text).unwrap_or_default();
        let message = self.string.record([("data", text.into())]);
        // Subscribers see a message that could not be sent as a jump in `sequence`.
        let _ = self.publisher.publish(&message);
    }
}

/// Writes an object without its closing brace. Building it as a map first costs ten times as much.
fn write_open(text: &mut Vec<u8>, object: &impl Serialize) {
    // These have only text keys, and a vector takes any number of bytes.
    let _ = serde_json::to_writer(&mut *text, object);
    text.pop();
}

fn name_fields(outline: &Outline, node: usize) -> String {
    let node = outline.node(NodeId(node as u32));
    format!(
        ",\"name\":{},\"type\":{}",
        json!(node.name()),
        json!(node.manifest().id)
    )
}

fn event_between_ticks(line: Line) -> Json {
    match line {
        Line::Tree { .. } | Line::Tick { .. } => json!({}),
        Line::Start { unix_us } => json!({"event": "start", "unix_us": unix_us}),
        Line::Sync {
            lost,
            states,
            blackboard,
            ..
        } => json!({"event": "sync", "lost": lost, "states": states, "blackboard": blackboard}),
        Line::Pause { paused, .. } => json!({"event": "pause", "paused": paused}),
        Line::End {
            verdict,
            node,
            reason,
            ..
        } => json!({"event": "end", "verdict": verdict, "node": node, "reason": reason}),
    }
}
