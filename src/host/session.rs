//! One tree's nodes in one host. Building a tree costs the host nothing: they are created there
//! when the tree is prepared, or else when the first of them is ticked.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    task::Waker,
    time::{Duration, Instant},
};

use super::{
    frame::{Header, kind, record},
    mirror::{Mirror, Mirroring, scopes_as_value},
    process::{Process, Reply},
    program::Program,
};
use crate::{
    engine::{Build, Cx, Key, Node, NodeId, State, Stop},
    runtime::lock,
    sort::distinct,
    value::{PortValue, Value},
};

pub struct Session {
    program: Arc<Program>,
    /// What the host makes each node from, by its number.
    plans: Mutex<foldhash::HashMap<u32, Value>>,
    link: Mutex<Option<Link>>,
}

/// The session's life in one process.
struct Link {
    program: Arc<Program>,
    process: Arc<Process>,
    tree: u32,
    mirror: Mirror,
    waker: Waker,
    /// How many calls are waiting for a child.
    depth: u32,
    /// The run is over, and only its halts are still to come.
    has_faulted: bool,
}

/// A request to one node.
pub struct Call<'a> {
    pub kind: u8,
    pub node: u32,
    pub was: State,
    pub port_keys: &'a [Key],
}

impl Session {
    /// The session that the tree in the making has with `program`.
    pub fn of(build: &mut Build, program: &Arc<Program>) -> Arc<Self> {
        let shared = &mut build.workshop.shared;
        let mut sessions = (shared.iter()).filter_map(|it| it.clone().downcast::<Self>().ok());
        let found = sessions.find(|session| Arc::ptr_eq(&session.program, program));
        found.unwrap_or_else(|| {
            let session = Arc::new(Self {
                program: program.clone(),
                plans: Mutex::default(),
                link: Mutex::default(),
            });
            shared.push(session.clone());
            session
        })
    }

    pub fn join(&self, node: u32, plan: Value) {
        lock(&self.plans).insert(node, plan);
    }

    pub fn leave(&self, node: u32) {
        lock(&self.plans).remove(&node);
    }

    /// Makes sure that a new run has its nodes in a sound process.
    pub fn prepare(&self, cx: &mut Cx) -> Result<(), Stop> {
        self.connect_unless(|link| link.process.is_fit_for_a_run(), cx)
    }

    /// Like [`Self::prepare`], but a host that dies during a run is not replaced behind its back.
    pub fn connect(&self, cx: &mut Cx) -> Result<(), Stop> {
        self.connect_unless(|link| !link.has_faulted, cx)
    }

    /// Whether the run has had a fault, and its host is gone.
    pub fn is_lost(&self) -> bool {
        (lock(&self.link).as_ref()).is_some_and(|link| link.has_faulted && link.process.has_ended())
    }

    fn connect_unless(&self, is_usable: fn(&Link) -> bool, cx: &mut Cx) -> Result<(), Stop> {
        let mut link = lock(&self.link);
        if !link.as_ref().is_some_and(is_usable) {
            // The old process goes first, since it may hold a device.
            *link = None;
            let process = || self.program.process().map_err(Stop::fault);
            let first = process()?;
            // A constructor may count on being the first, as one that declares a parameter does.
            let opened = match (first.is_used(), self.open(first, cx)) {
                (true, Err(_)) => self.open(process()?, cx),
                (_, opened) => opened,
            };
            *link = Some(opened?);
        }
        Ok(())
    }

    #[cold]
    fn open(&self, process: Arc<Process>, cx: &mut Cx) -> Result<Link, Stop> {
        static TREES: AtomicU32 = AtomicU32::new(0);
        process.mark_as_used();
        let mut link = Link {
            program: self.program.clone(),
            process: process.clone(),
            tree: TREES.fetch_add(1, Relaxed),
            mirror: Mirror::new(self.program.mirrors_all_keys),
            waker: Waker::noop().clone(),
            depth: 0,
            has_faulted: false,
        };
        let plans = lock(&self.plans);
        let nodes = distinct(plans.keys().copied().collect());
        let tree = record([
            ("scopes", scopes_as_value(cx.blackboard())),
            (
                "nodes",
                Value::List(nodes.iter().map(|node| plans[node].clone()).collect()),
            ),
        ]);
        let turn = process.take_turn();
        let reply = link.exchange(Header::of(kind::OPEN), Some(&tree), &[], cx);
        let reply = reply.map_err(Stop::fault)?;
        let culprit = Some(reply.header.node).filter(|node| plans.contains_key(node));
        let blame = |node: Option<u32>, why| Stop::fault(why).caused_by(node.map(NodeId));
        link.conclude(&reply).map_err(|why| blame(culprit, why))?;
        drop(turn);
        for node in nodes {
            let header = Header {
                node,
                ..Header::of(kind::CREATE)
            };
            let _turn = process.take_turn();
            let created = link.exchange(header, None, &[], cx);
            (created.and_then(|reply| link.conclude(&reply)))
                .map_err(|why| blame(Some(node), format!("it cannot be created: {why}")))?;
        }
        Ok(link)
    }

    /// Calls a node, and does for it what it asks of its children.
    pub fn call(&self, call: Call, children: &mut [Node], cx: &mut Cx) -> Result<Reply, Stop> {
        let (process, depth) = self.with_link(|link| Ok((link.process.clone(), link.depth)))?;
        let _turn = (depth == 0).then(|| process.take_turn());
        let _guard = KillOnPanic(&process);
        let mut header = Header {
            state: call.was as u8,
            node: call.node,
            ..Header::of(call.kind)
        };
        let mut detail = (call.kind == kind::TICK)
            .then(|| take_released(&process))
            .flatten();
        let (mut held, mut child_fault) = (Duration::ZERO, None);
        loop {
            let began = (!children.is_empty()).then(Instant::now);
            let detail = detail.take();
            let reply =
                self.with_link(|link| link.exchange(header, detail.as_ref(), call.port_keys, cx));
            held += began.map_or(Duration::ZERO, |began| began.elapsed());
            let (request, child) = match reply {
                Ok(Reply { header: asked, .. })
                    if matches!(asked.kind, kind::TICK_CHILD | kind::RESET_CHILD) =>
                {
                    (asked.kind, children.get_mut(asked.node as usize))
                }
                // What the node makes of its child's fault is no news.
                reply => {
                    child_fault.map_or(Ok(()), Err)?;
                    let reply = reply?;
                    let concluded = self.with_link(|link| link.conclude(&reply));
                    concluded.map_err(|fault| fault.with_trace(reply.trace()))?;
                    return Ok(reply);
                }
            };
            let child = self.with_link(|link| match child {
                // A node that ticks its child for ever answers every frame in time.
                _ if held > link.program.timeout() => Err(process.kill_as_late()),
                Some(child) => Ok(child),
                None => Err(process.kill_as_malformed()),
            })?;
            let outcome = match child_fault.take() {
                Some(fault) => Err(fault),
                None => self.nested(depth, || match request {
                    kind::TICK_CHILD => child.tick(cx).map(|status| status as u8),
                    _ => child.reset(cx).map(|()| 0),
                }),
            };
            header.state = child.state() as u8;
            match outcome {
                Ok(status) => (header.kind, header.status) = (kind::CHILD_DONE, status),
                Err(fault) => (header.kind, child_fault) = (kind::CHILD_FAULT, Some(fault)),
            }
        }
    }

    fn nested<T>(&self, depth: u32, work: impl FnOnce() -> T) -> T {
        let set_depth = |depth| lock(&self.link).as_mut().map(|link| link.depth = depth);
        set_depth(depth + 1);
        let outcome = work();
        set_depth(depth);
        outcome
    }

    /// An error is a fault, and ends the run.
    fn with_link<T>(&self, work: impl FnOnce(&mut Link) -> Result<T, String>) -> Result<T, Stop> {
        let mut link = lock(&self.link);
        let link = (link.as_mut()).ok_or_else(|| Stop::fault("its host has not started"))?;
        work(link).map_err(|why| {
            link.has_faulted = true;
            link.process.spoil();
            Stop::fault(why)
        })
    }
}

impl Link {
    fn exchange(
        &mut self,
        mut header: Header,
        detail: Option<&Value>,
        port_keys: &[Key],
        cx: &mut Cx,
    ) -> Result<Reply, String> {
        if !self.waker.will_wake(cx.waker()) {
            self.waker = cx.waker().clone();
            lock(&self.process.wakers).insert(self.tree, self.waker.clone());
        }
        header.tree = self.tree;
        header.time = cx.now().as_nanos() as u64;
        let mut changes = Mirroring {
            mirror: &mut self.mirror,
            port_keys,
            cx,
        };
        let timeout = self.program.timeout();
        self.process.exchange(header, detail, &mut changes, timeout)
    }

    /// Takes the last reply of a call.
    fn conclude(&self, reply: &Reply) -> Result<(), String> {
        match reply.header.kind {
            kind::DONE => Ok(()),
            kind::ERROR => {
                self.process.spoil();
                Err(reply.text().into())
            }
            _ => Err(self.process.kill_as_malformed()),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        lock(&self.process.wakers).remove(&self.tree);
        let header = Header {
            tree: self.tree,
            ..Header::of(kind::CLOSE)
        };
        let closed = self.process.ask(header, None, self.program.timeout());
        if closed.is_err() {
            self.process.spoil();
        }
    }
}

fn take_released(process: &Process) -> Option<Value> {
    let mut released = lock(&process.released);
    (!released.is_empty()).then(|| Value::List(released.drain(..).map(u64::into_value).collect()))
}

/// After a child's panic the host would wait for an answer that never comes.
struct KillOnPanic<'a>(&'a Process);

impl Drop for KillOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.kill("was killed after a node panicked");
        }
    }
}
