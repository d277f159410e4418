//! The leaf behind threaded and `async` actions. Its tick only polls.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Condvar, Mutex},
    thread::JoinHandle,
    time::Duration,
};

use tokio::sync::watch;

use super::{Job, Outcome, background, job::Shared, lock, spawn_thread};
use crate::engine::{
    Cx, Deadline, Key, Kind, NodeType, Ports, Registry, StateVisitor, StatefulAction, Status, Stop,
    Tick, panic_message, stateful,
};

/// How long a halted task may take to clean up before it is aborted.
const GRACE: Duration = Duration::from_secs(1);
/// How long a node waits for its halted job to end before it fails instead of starting again.
const PATIENCE: Duration = Duration::from_secs(5);

impl Registry {
    /// Adds an action that runs on a thread of its own, and may block.
    ///
    /// A halt raises [`Job::is_halted`] and returns. The thread is joined before the node starts
    /// again, and when the tree is dropped.
    pub fn thread<P: Ports + Sync>(
        &mut self,
        id: &str,
        body: impl Fn(P, Job) -> Outcome + Send + Sync + 'static,
    ) -> &mut Self {
        let body = Arc::new(body);
        self.add_job(id, move |ports: P, job| {
            let body = body.clone();
            let work = move || {
                let outcome = catch_unwind(AssertUnwindSafe(|| body(ports, job.clone())));
                job.finish(
                    outcome.unwrap_or_else(|panic| Err(Stop::fault(panic_message(&*panic)))),
                );
            };
            Ok(Some(spawn_thread("bt-action", work)?))
        })
    }

    /// Adds an `async fn` action, which runs on tokio.
    ///
    /// A halt raises [`Job::is_halted`] and returns; a task that goes on for another second is
    /// aborted. It has ended before the node starts again, and when the tree is dropped.
    pub fn task<P: Ports + Sync, F>(
        &mut self,
        id: &str,
        body: impl Fn(P, Job) -> F + Send + Sync + 'static,
    ) -> &mut Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let body = Arc::new(body);
        self.add_job(id, move |ports: P, job| {
            let (body, own) = (body.clone(), job.clone());
            background()?.spawn(supervise(async move { body(ports, own).await }, job));
            Ok(None)
        })
    }

    fn add_job<P: Ports>(
        &mut self,
        id: &str,
        spawn: impl Fn(P, Job) -> Spawned + Send + Sync + 'static,
    ) -> &mut Self {
        let spawn: Spawn<P> = Arc::new(spawn);
        let node_type = NodeType::with_ports(id, Kind::Action, move |_: P, build| {
            let mut keys = Vec::new();
            let ports = P::bind(&mut |name| {
                let key = build.port(name);
                keys.push(key);
                key
            });
            Ok(stateful(
                JobLeaf {
                    spawn: spawn.clone(),
                    keys,
                    worker: None,
                    patience: None,
                    is_stateless: build.manifest.is_stateless,
                },
                ports,
            ))
        });
        self.add(node_type.asynchronous())
    }
}

async fn supervise(work: impl Future<Output = Outcome> + Send + 'static, job: Job) {
    let mut task = tokio::spawn(work);
    let overdue = async {
        job.until_halted().await;
        tokio::time::sleep(GRACE).await;
    };
    let ended = tokio::select! {
        ended = &mut task => ended,
        () = overdue => {
            task.abort();
            task.await
        }
    };
    job.finish(ended.unwrap_or_else(|error| {
        Err(error
            .try_into_panic()
            .map_or_else(Stop::from, |panic| Stop::fault(panic_message(&*panic))))
    }));
}

type Spawned = Result<Option<JoinHandle<()>>, Stop>;
type Spawn<P> = Arc<dyn Fn(P, Job) -> Spawned + Send + Sync>;

/// A job that has been started. Dropping it waits for its end.
struct Worker {
    job: Job,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    fn is_over(&self) -> bool {
        lock(&self.job.0.progress).is_over
    }

    fn has_left_its_thread(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let shared = &self.job.0;
        shared.halted.send_replace(true);
        drop(
            shared
                .has_ended
                .wait_while(lock(&shared.progress), |progress| !progress.is_over),
        );
        // A panic in the job has already been caught.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

struct JobLeaf<P> {
    spawn: Spawn<P>,
    keys: Vec<Key>,
    worker: Option<Worker>,
    /// Set while `worker` is still the job of an earlier run.
    patience: Option<Deadline>,
    is_stateless: bool,
}

impl<P: Ports> JobLeaf<P> {
    fn start_once_free(&mut self, ports: P, patience: Deadline, cx: &mut Cx) -> Tick {
        match &self.worker {
            Some(earlier) if !earlier.is_over() && patience.has_passed(cx) => {
                cx.fail(format_args!(
                    "its halted job has not ended after {} s",
                    PATIENCE.as_secs()
                ))
            }
            Some(earlier) if !earlier.is_over() => {
                patience.wake(cx);
                Ok(Status::Running)
            }
            Some(earlier) if !earlier.has_left_its_thread() => cx.yield_now(),
            _ => {
                (self.worker, self.patience) = (None, None);
                let input = |&key| {
                    let value = cx.value(key).cloned();
                    (
                        key,
                        value.ok_or_else(|| cx.blackboard().explain_missing(key)),
                    )
                };
                let job = Job(Arc::new(Shared {
                    inputs: self.keys.iter().map(input).collect(),
                    halted: watch::Sender::new(false),
                    waker: cx.waker().clone(),
                    progress: Mutex::default(),
                    has_ended: Condvar::new(),
                }));
                let thread = (self.spawn)(ports, job.clone())?;
                self.worker = Some(Worker { job, thread });
                Ok(Status::Running)
            }
        }
    }
}

impl<P: Ports> StatefulAction for JobLeaf<P> {
    type Ports = P;

    fn on_start(&mut self, ports: &P, cx: &mut Cx) -> Tick {
        self.patience = Some(Deadline::after(PATIENCE, cx));
        self.on_running(ports, cx)
    }

    fn on_running(&mut self, ports: &P, cx: &mut Cx) -> Tick {
        let (None, Some(worker)) = (self.patience, &self.worker) else {
            return self.start_once_free(*ports, self.patience.unwrap_or_default(), cx);
        };
        let mut progress = lock(&worker.job.0.progress);
        for (key, value, origin) in progress.writes.drain(..) {
            cx.write_as(key, value, origin);
        }
        progress
            .outcome
            .take()
            .map_or(Ok(Status::Running), |outcome| {
                outcome.map(|()| Status::Success)
            })
    }

    /// The job itself cannot be saved. Without one, the next tick starts another.
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        if !self.is_stateless {
            visitor.refuse();
        } else if let Some(worker) = self.worker.as_ref().filter(|_| visitor.is_restoring()) {
            worker.job.0.halted.send_replace(true);
            self.patience = Some(Deadline::default());
        }
    }

    fn on_halted(&mut self, _: &P, _: &mut Cx) {
        if let Some(worker) = &self.worker {
            worker.job.0.halted.send_replace(true);
        }
    }
}
