//! The rules that every kind of action node keeps, through the public API alone.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicI64, Ordering::SeqCst},
    },
    task::{Wake, Waker},
    time::Duration,
};

use bt_executor::{
    Cx, Job, Out, Outcome, Project, Registry, StatefulAction, Status, Tick, Tree, Value, fail,
    ports,
};

use crate::support::{tree_xml, wait_for, wait_until};

ports! { struct WorkPorts { run: Out<i64> } }

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Stateful,
    Thread,
    Task,
}
const KINDS: [Kind; 3] = [Kind::Stateful, Kind::Thread, Kind::Task];
const BACKGROUND_KINDS: [Kind; 2] = [Kind::Thread, Kind::Task];

#[derive(Clone, Copy)]
enum Verdict {
    Succeed,
    Fail,
    Panic,
}

/// What the `Work` leaf does, and has done. It writes the number of its run when it ends.
#[derive(Default)]
struct Work {
    verdict: Mutex<Option<Verdict>>,
    /// While set, a background job pays no heed to a halt.
    is_stubborn: AtomicBool,
    starts: AtomicI64,
    halts: AtomicI64,
    alive: AtomicI64,
    wakes: AtomicI64,
}

impl Wake for Work {
    fn wake(self: Arc<Self>) {
        self.wakes.fetch_add(1, SeqCst);
    }
}

/// One run of the leaf.
struct Run(Arc<Work>, i64);

impl Run {
    fn begin(work: &Arc<Work>) -> Self {
        assert_eq!(work.alive.fetch_add(1, SeqCst), 0, "two runs overlap");
        Self(work.clone(), work.starts.fetch_add(1, SeqCst) + 1)
    }

    fn outcome(&self) -> Option<Outcome> {
        let verdict = self.0.verdict.lock().unwrap().take()?;
        Some(match verdict {
            Verdict::Succeed => Ok(()),
            Verdict::Fail => fail("the part is missing"),
            Verdict::Panic => panic!("a bug in the leaf"),
        })
    }

    /// Even a halted job writes its output, which must then go nowhere.
    fn step(&self, ports: WorkPorts, job: &Job) -> Option<Outcome> {
        let outcome = match job.is_halted() {
            true if self.0.is_stubborn.load(SeqCst) => return None,
            true => Ok(_ = self.0.halts.fetch_add(1, SeqCst)),
            false => self.outcome()?,
        };
        job.set(ports.run, self.1);
        Some(outcome)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.0.alive.fetch_sub(1, SeqCst);
    }
}

struct StatefulWork(Arc<Work>, Option<Run>);

impl StatefulAction for StatefulWork {
    type Ports = WorkPorts;

    fn on_start(&mut self, _: &WorkPorts, _: &mut Cx) -> Tick {
        self.1 = Some(Run::begin(&self.0));
        Ok(Status::Running)
    }

    fn on_running(&mut self, ports: &WorkPorts, cx: &mut Cx) -> Tick {
        let Some(outcome) = self.1.as_ref().unwrap().outcome() else {
            return Ok(Status::Running);
        };
        cx.set(ports.run, self.1.take().unwrap().1);
        outcome.map(|()| Status::Success)
    }

    fn on_halted(&mut self, _: &WorkPorts, _: &mut Cx) {
        self.0.halts.fetch_add(1, SeqCst);
        self.1 = None;
    }
}

const STEP: Duration = Duration::from_millis(1);

fn build(kind: Kind, body: &str) -> (Tree, Arc<Work>) {
    let work = Arc::new(Work::default());
    let (mut nodes, shared) = (Registry::new(), work.clone());
    match kind {
        Kind::Stateful => nodes.stateful("Work", move || StatefulWork(shared.clone(), None)),
        Kind::Thread => nodes.thread("Work", move |ports, job| {
            let run = Run::begin(&shared);
            wait_for("the test's verdict", || run.step(ports, &job))
        }),
        Kind::Task => nodes.task("Work", move |ports, job| {
            let run = Run::begin(&shared);
            async move {
                loop {
                    match run.step(ports, &job) {
                        Some(outcome) => return outcome,
                        None => tokio::time::sleep(STEP).await,
                    }
                }
            }
        }),
    };
    let project = Project::parse("tree.xml", &tree_xml(body)).unwrap();
    let mut tree = project.build(&nodes, None).unwrap();
    tree.set_waker(Waker::from(work.clone()));
    (tree, work)
}

const ALONE: &str = r#"<Work run="{run}"/>"#;

fn start(tree: &mut Tree, work: &Work) {
    let before = work.starts.load(SeqCst);
    wait_until("the leaf to start", || {
        assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Running);
        work.starts.load(SeqCst) > before
    });
}

fn finish(tree: &mut Tree, work: &Work, verdict: Verdict) -> Result<Status, String> {
    *work.verdict.lock().unwrap() = Some(verdict);
    wait_for("the tree to end", || match tree.tick(Duration::ZERO) {
        Ok(Status::Running) => None,
        ended => Some(ended.map_err(|cause| cause.to_string())),
    })
}

#[test]
fn a_halt_stops_and_releases_the_work_and_the_next_tick_starts_afresh() {
    for kind in KINDS {
        let (mut tree, work) = build(kind, ALONE);
        start(&mut tree, &work);
        tree.halt().unwrap();
        wait_until("the work to end", || work.alive.load(SeqCst) == 0);
        tree.halt().unwrap();
        assert_eq!(work.halts.load(SeqCst), 1, "{kind:?}");
        start(&mut tree, &work);
        assert_eq!(work.starts.load(SeqCst), 2, "{kind:?}");
    }
}

#[test]
fn no_halt_follows_success_or_failure() {
    for kind in KINDS {
        let (mut tree, work) = build(kind, ALONE);
        for (verdict, status) in [
            (Verdict::Succeed, Status::Success),
            (Verdict::Fail, Status::Failure),
        ] {
            start(&mut tree, &work);
            assert_eq!(finish(&mut tree, &work, verdict), Ok(status));
            tree.halt().unwrap();
        }
        assert_eq!(tree.last_failure().unwrap().reason(), "the part is missing");
        drop(tree);
        assert_eq!(work.halts.load(SeqCst), 0, "{kind:?}");
    }
}

#[test]
fn outputs_are_written_before_the_parent_sees_success() {
    let body = r#"<Sequence><Work run="{run}"/><ScriptCondition code="run == 1"/></Sequence>"#;
    for kind in KINDS {
        let (mut tree, work) = build(kind, body);
        start(&mut tree, &work);
        let ended = finish(&mut tree, &work, Verdict::Succeed);
        assert_eq!(ended, Ok(Status::Success), "{kind:?}");
    }
}

#[test]
fn outputs_never_come_from_an_earlier_run() {
    for kind in BACKGROUND_KINDS {
        let (mut tree, work) = build(kind, ALONE);
        start(&mut tree, &work);
        tree.halt().unwrap();
        start(&mut tree, &work);
        // This run ends, but is halted before any tick has seen that.
        *work.verdict.lock().unwrap() = Some(Verdict::Succeed);
        wait_until("the work to end", || work.alive.load(SeqCst) == 0);
        tree.halt().unwrap();
        start(&mut tree, &work);
        assert_eq!(tree.get("run"), None, "{kind:?}");
        finish(&mut tree, &work, Verdict::Succeed).unwrap();
        assert_eq!(tree.get("run"), Some(&Value::Int(3)), "{kind:?}");
    }
}

#[test]
fn a_last_child_s_success_reaches_the_root_in_that_tick() {
    let body = r#"<Sequence><AlwaysSuccess/>
        <Fallback><AlwaysFailure/><ForceSuccess><Work run="{run}"/></ForceSuccess></Fallback>
    </Sequence>"#;
    for kind in KINDS {
        let (mut tree, work) = build(kind, body);
        start(&mut tree, &work);
        *work.verdict.lock().unwrap() = Some(Verdict::Succeed);
        if kind != Kind::Stateful {
            // One wake-up for the output, and one for the end.
            wait_until("the wake-ups", || work.wakes.load(SeqCst) >= 2);
        }
        assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Success);
    }
}

#[test]
fn nothing_outlives_a_tree_that_is_dropped_while_running() {
    for kind in KINDS {
        let (mut tree, work) = build(kind, ALONE);
        start(&mut tree, &work);
        drop(tree);
        assert_eq!(work.alive.load(SeqCst), 0, "{kind:?}");
        assert_eq!(work.halts.load(SeqCst), 1, "{kind:?}");
    }
}

#[test]
fn a_halt_does_not_wait_for_a_thread_but_its_next_run_does() {
    let (mut tree, work) = build(Kind::Thread, ALONE);
    work.is_stubborn.store(true, SeqCst);
    start(&mut tree, &work);
    tree.halt().unwrap();
    for _ in 0..10 {
        assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Running);
    }
    assert_eq!((work.alive.load(SeqCst), work.starts.load(SeqCst)), (1, 1));
    work.is_stubborn.store(false, SeqCst);
    start(&mut tree, &work);
}

#[test]
fn a_thread_that_will_not_stop_fails_its_node_s_next_run() {
    let (mut tree, work) = build(Kind::Thread, ALONE);
    work.is_stubborn.store(true, SeqCst);
    start(&mut tree, &work);
    tree.halt().unwrap();
    tree.tick(Duration::ZERO).unwrap();
    assert_eq!(tree.tick(Duration::from_secs(5)).unwrap(), Status::Failure);
    assert!(
        tree.last_failure()
            .unwrap()
            .reason()
            .contains("has not ended")
    );
    work.is_stubborn.store(false, SeqCst);
}

#[test]
fn a_task_that_ignores_a_halt_is_aborted() {
    let (mut tree, work) = build(Kind::Task, ALONE);
    work.is_stubborn.store(true, SeqCst);
    start(&mut tree, &work);
    drop(tree);
    assert_eq!((work.alive.load(SeqCst), work.halts.load(SeqCst)), (0, 0));
}

#[test]
fn a_panic_is_a_fault_that_no_decorator_turns_into_success() {
    for kind in KINDS {
        let (mut tree, work) = build(kind, r#"<ForceSuccess><Work name="weld"/></ForceSuccess>"#);
        start(&mut tree, &work);
        let fault = finish(&mut tree, &work, Verdict::Panic).unwrap_err();
        assert!(
            fault.contains("weld") && fault.contains("a bug in the leaf"),
            "{fault}"
        );
    }
}

#[test]
fn a_synchronous_action_may_not_be_running() {
    let mut nodes = Registry::new();
    nodes.action("Work", |_: &WorkPorts, _| Ok(Status::Running));
    let project = Project::parse("tree.xml", &tree_xml(ALONE)).unwrap();
    let fault = project.build(&nodes, None).unwrap().tick(Duration::ZERO);
    assert!(fault.unwrap_err().reason().contains("RUNNING"));
}
