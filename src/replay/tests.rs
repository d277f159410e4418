//! Users' own nodes, which do anything at all, must replay with none of their code.

use std::{
    panic::resume_unwind,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::*;
use crate::{
    engine::{
        Behavior, Cx, Direction, Key, Kind, Node, NodeType, Port, State, StateVisitor, Status,
        Stop, Tick,
    },
    record::Transcript,
    runtime::{FirstTick, Phase, RunLoop, VirtualClock, lock},
};

#[derive(Clone)]
struct Dice(Arc<Mutex<u64>>);

impl Dice {
    fn below(&self, limit: usize) -> usize {
        let mut state = lock(&self.0);
        *state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (*state >> 33) as usize % limit
    }
}

struct Erratic {
    dice: Dice,
    out: Key,
}

impl Behavior for Erratic {
    fn visit_state(&mut self, _: &mut StateVisitor) {}

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        for _ in 0..self.dice.below(4) {
            let child = children.get_mut(self.dice.below(2));
            match (self.dice.below(8), child) {
                (0, _) => cx.write(self.out, Value::Int(self.dice.below(3) as i64)),
                (1, _) => (0..600).for_each(|_| _ = cx.may_cycle()),
                (2, Some(child)) => child.reset(cx)?,
                (3, Some(child)) => child.disregard_failure(),
                (_, Some(child)) => _ = child.tick(cx)?,
                _ => {}
            }
        }
        match self.dice.below(400) {
            0 => Err(Stop::fault("broken")),
            1 => resume_unwind(Box::new("lost")),
            2..20 => Err(Stop::failure("stopped")),
            20..40 => cx.fail("refused"),
            40..70 => Ok(Status::Failure),
            70..80 => Ok(Status::Skipped),
            80..200 => Ok(Status::Success),
            _ => Ok(Status::Running),
        }
    }

    fn halt(&mut self, children: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        match self.dice.below(4) {
            0 => self.tick(State::Running, children, cx).map(drop),
            _ => Ok(()),
        }
    }

    fn pause(&mut self, cx: &mut Cx) {
        cx.write(self.out, Value::Int(2));
    }
}

fn random_tree(dice: &Dice, depth: usize) -> String {
    const LEAVES: [&str; 6] = [
        r#"Leaf out="{x}""#,
        r#"Leaf out="{x}" _uses="arm""#,
        r#"Leaf _skipIf="x == 1" _onHalted="y := now()""#,
        r#"ScriptCondition code="x != 2""#,
        r#"Sleep msec="25""#,
        r#"WasEntryUpdated entry="x""#,
    ];
    const PARENTS: [(&str, &str, usize); 8] = [
        ("Mixer", r#"out="{x}""#, 2),
        ("Mixer", "", 1),
        ("Sequence", "", 2),
        ("ReactiveFallback", "", 2),
        ("ParallelAll", "", 2),
        ("Timeout", r#"msec="40""#, 1),
        ("RetryUntilSuccessful", r#"num_attempts="3""#, 1),
        ("ForEach", r#"items="{list}" item="{it}""#, 1),
    ];
    if depth == 0 || dice.below(6) == 0 {
        return format!("<{}/>", LEAVES[dice.below(LEAVES.len())]);
    }
    let (tag, ports, count) = PARENTS[dice.below(PARENTS.len())];
    let children: String = (0..count).map(|_| random_tree(dice, depth - 1)).collect();
    format!("<{tag} {ports}>{children}</{tag}>")
}

/// Records what `drive` does, and replays it by itself and with the same file.
fn replayed(
    body: &str,
    registry: &Registry,
    drive: &dyn Fn(&mut RunLoop<VirtualClock, ()>),
) -> (Option<Ending>, Report) {
    let folder = tempfile::tempdir().unwrap();
    let (file, path) = (
        folder.path().join("tree.xml"),
        folder.path().join("run.btlog"),
    );
    let xml = format!(r#"<root BTCPP_format="4"><BehaviorTree>{body}</BehaviorTree></root>"#);
    std::fs::write(&file, xml).unwrap();
    let mut tree = Project::read(&file).unwrap().build(registry, None).unwrap();
    tree.set("x", 0);
    tree.set("list", vec![1, 2]);
    let transcript = Arc::new(Mutex::new(Some(Transcript::new(path.clone()))));
    let mut run_loop = RunLoop::new(VirtualClock::new(Duration::ZERO), ());
    run_loop.add_observer(Box::new(transcript.clone()));
    run_loop.start(tree, FirstTick::AtOnce);
    drive(&mut run_loop);
    run_loop.halt();
    lock(&transcript)
        .take()
        .unwrap()
        .finish(None, None)
        .unwrap();

    let recording = Recording::open(&[path]).unwrap();
    let setup = setup_of(&recording).unwrap();
    let mut replay = Replay::new(recording, &setup, &Registry::new(), Some(&file)).unwrap();
    replay.run();
    let difference = replay.report.difference.as_ref().map(ToString::to_string);
    assert_eq!(difference, None, "{body}");
    (run_loop.ending().cloned(), replay.report)
}

#[test]
fn random_trees_of_erratic_nodes_end_as_they_did_and_for_the_same_cause() {
    let (mut transitions, mut faults) = (0, 0);
    for seed in 0..300 {
        let (dice, mut registry) = (Dice(Arc::new(Mutex::new(seed))), Registry::new());
        for (id, kind) in [("Leaf", Kind::Action), ("Mixer", Kind::Control)] {
            let (dice, ports) = (
                dice.clone(),
                vec![Port::new::<Value>("out", Direction::Output)],
            );
            registry.add(NodeType::with_port_list(id, kind, ports, move |build| {
                let (dice, out) = (dice.clone(), build.port("out"));
                Ok(Box::new(Erratic { dice, out }))
            }));
        }
        let body = format!(
            r#"<Repeat num_cycles="4">{}</Repeat>"#,
            random_tree(&dice, 4)
        );
        let (ending, report) = replayed(&body, &registry, &|run_loop| {
            for _ in 0..40 {
                run_loop.clock.now += Duration::from_micros(dice.below(20_000) as u64);
                let is_paused = run_loop.phase() == Phase::Paused;
                match (dice.below(12), run_loop.tree()) {
                    (0, Some(tree)) => tree.set("x", dice.below(3) as i64),
                    (1, _) => run_loop.set_paused(true),
                    _ if is_paused => run_loop.set_paused(false),
                    _ => run_loop.tick(),
                }
            }
        });
        assert!(report.lack.is_none(), "{body}: {:?}", report.lack);
        faults += u32::from(matches!(ending, Some(Ending::Faulted(_))));
        let [recorded, replayed] = [ending, report.ending].map(|it| it.unwrap().to_string());
        assert_eq!(recorded, replayed, "{body}");
        transitions += report.transitions;
    }
    assert!(
        transitions > 10_000 && faults > 3,
        "{transitions}, {faults}"
    );
}

#[test]
fn a_value_too_large_to_record_stops_a_replay_only_if_the_tree_reads_it() {
    let lack = |code: &str| {
        let body = format!(r#"<Sequence><Sleep msec="5"/><Script code="{code}"/></Sequence>"#);
        let (_, report) = replayed(&body, &Registry::new(), &|run_loop| {
            run_loop.tick();
            run_loop
                .tree()
                .unwrap()
                .set("map", Value::Bytes(vec![0; 17 << 20].into()));
            run_loop.clock.now = Duration::from_secs(1);
            run_loop.tick();
        });
        report.lack.map(|it| it.message().to_owned())
    };
    assert_eq!(lack("n := 1"), None);
    assert!(
        lack("n := len(map)")
            .unwrap()
            .contains("a value of `map` was too large")
    );
}

#[test]
fn a_long_stretch_of_ticks_that_change_nothing_is_replayed_tick_by_tick() {
    let (_, report) = replayed(r#"<Sleep msec="50000"/>"#, &Registry::new(), &|run_loop| {
        while run_loop.phase() == Phase::Running {
            run_loop.tick();
            run_loop.clock.now += Duration::from_millis(10);
        }
    });
    assert_eq!((report.ticks, report.transitions), (5001, 3));
}
