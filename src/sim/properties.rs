//! What must hold for any tree, whatever happens to it.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use crate::{
    Cx, In, Project, Registry, State, StatefulAction, Status, Stop, Tick, Tree, ports,
    runtime::lock,
};

const CONDITIONS: &[&str] = &[
    r#"_skipIf="flag""#,
    r#"_while="flag""#,
    r#"_successIf="flag""#,
    r#"_failureIf="!flag""#,
    r#"_post="flag := !flag""#,
    r#"_onHalted="flag := !flag""#,
    r#"_onHalted="x := flag ? missing : 0""#,
];
const OTHER_LEAVES: &[&str] = &[
    "AlwaysSuccess",
    "AlwaysFailure",
    r#"Sleep msec="15""#,
    r#"ScriptCondition code="flag""#,
    r#"Script code="flag := !flag""#,
];
const DECORATORS: &[&str] = &[
    "Inverter",
    "ForceSuccess",
    "ForceFailure",
    "KeepRunningUntilFailure",
    "RunOnce",
    r#"Repeat num_cycles="2""#,
    r#"RetryUntilSuccessful num_attempts="3""#,
    r#"Timeout msec="25""#,
    r#"Delay delay_msec="10""#,
    r#"Precondition if="flag" else="SKIPPED""#,
    r#"Precondition if="flag" else="RUNNING""#,
    r#"LoopInt queue="1;2" if_empty="SKIPPED""#,
    r#"SkipUnlessUpdated entry="flag""#,
    r#"WaitValueUpdate entry="flag""#,
];
/// Each takes two or three children.
pub(crate) const CONTROLS: &[&str] = &[
    "Sequence",
    "Fallback",
    "AsyncFallback",
    "SequenceWithMemory",
    "ReactiveSequence",
    "ReactiveFallback",
    "Parallel",
    r#"Parallel success_count="1" failure_count="2""#,
    "ParallelAll",
    "IfThenElse",
    "WhileDoElse",
    "TryCatch",
    r#"TryCatch catch_on_halt="true""#,
];
const SWITCH: &str = r#"Switch2 variable="{flag}" case_1="1" case_2="0""#;

fn element(
    opening: impl Strategy<Value = String>,
    children: impl Strategy<Value = String>,
) -> impl Strategy<Value = String> {
    let condition = prop_oneof![3 => Just(""), 1 => select(CONDITIONS)];
    (opening, condition, children).prop_map(|(opening, condition, children)| {
        let tag = opening.split(' ').next().unwrap();
        format!("<{opening} {condition}>{children}</{tag}>")
    })
}

fn one_of(openings: &'static [&str]) -> impl Strategy<Value = String> {
    select(openings).prop_map(String::from)
}

fn node(other_leaves: &'static [&str]) -> impl Strategy<Value = String> {
    let letter = prop_oneof![24 => Just('R'), 10 => Just('S'), 6 => Just('F'), 1 => Just('!')];
    let work = vec(letter, 1..6)
        .prop_map(|letters| format!(r#"Work returns="{}""#, String::from_iter(letters)));
    let leaf = element(
        prop_oneof![3 => work, 1 => one_of(other_leaves)],
        Just(String::new()),
    );
    leaf.prop_recursive(5, 40, 3, |inner| {
        let several = |count| vec(inner.clone(), count).prop_map(|nodes| nodes.concat());
        prop_oneof![
            4 => element(one_of(DECORATORS), inner.clone()),
            6 => element(one_of(CONTROLS), several(2..4)),
            1 => element(one_of(&[SWITCH]), several(3..4)),
        ]
    })
}

fn document() -> impl Strategy<Value = String> {
    const CALL: &[&str] = &[
        r#"SubTree ID="Sub" _autoremap="true""#,
        OTHER_LEAVES[2],
        OTHER_LEAVES[3],
    ];
    (node(CALL), node(OTHER_LEAVES)).prop_map(|(main, sub)| {
        format!(
            r#"<root BTCPP_format="4" main_tree_to_execute="Main">
            <BehaviorTree ID="Main">{main}</BehaviorTree><BehaviorTree ID="Sub">{sub}</BehaviorTree></root>"#
        )
    })
}

#[derive(Clone, Copy, Debug)]
enum Order {
    Tick,
    SetFlag(bool),
    Halt,
    /// The next tick resumes.
    Pause,
}

fn orders(pauses: u32) -> impl Strategy<Value = Vec<Order>> {
    let order = prop_oneof![
        12 => Just(Order::Tick),
        3 => any::<bool>().prop_map(Order::SetFlag),
        2 => Just(Order::Halt),
        pauses => Just(Order::Pause),
    ];
    vec(order, 1..40)
}

#[derive(Default)]
struct Ledger {
    /// Runs that have started, and have neither ended nor been halted.
    open: usize,
    breaches: Vec<&'static str>,
}

ports! { struct Returns { returns: In<String> } }

struct Work {
    ledger: Arc<Mutex<Ledger>>,
    calls: usize,
    is_open: bool,
}

impl Work {
    fn set_open(&mut self, is_open: bool, breach: &'static str) {
        let mut ledger = lock(&self.ledger);
        if std::mem::replace(&mut self.is_open, is_open) == is_open {
            ledger.breaches.push(breach);
        } else if is_open {
            ledger.open += 1;
        } else {
            ledger.open -= 1;
        }
    }
}

impl StatefulAction for Work {
    type Ports = Returns;

    fn on_start(&mut self, ports: &Returns, cx: &mut Cx) -> Tick {
        self.set_open(true, "started while it was running");
        self.on_running(ports, cx)
    }

    fn on_running(&mut self, ports: &Returns, cx: &mut Cx) -> Tick {
        if !self.is_open {
            lock(&self.ledger).breaches.push("ticked without a start");
        }
        let letters = cx.get(ports.returns)?.into_bytes();
        self.calls += 1;
        match letters[self.calls % letters.len()] {
            b'R' => Ok(Status::Running),
            b'!' => Err(Stop::fault("on purpose")),
            letter => {
                self.set_open(false, "ended twice");
                Ok((letter == b'S').into())
            }
        }
    }

    fn on_halted(&mut self, _: &Returns, _: &mut Cx) {
        self.set_open(false, "halted after it had ended or been halted");
    }
}

fn build(xml: &str, ledger: &Arc<Mutex<Ledger>>) -> Tree {
    let (mut registry, ledger) = (Registry::new(), ledger.clone());
    registry.stateful("Work", move || Work {
        ledger: ledger.clone(),
        calls: 0,
        is_open: false,
    });
    let project = Project::parse("random.xml", xml).unwrap();
    let mut tree = project.build(&registry, None).unwrap();
    tree.set("flag", true);
    tree
}

fn obey(xml: &str, orders: &[Order]) -> Result<(), TestCaseError> {
    let ledger = Arc::default();
    let mut tree = build(xml, &ledger);
    for (step, &order) in (0..).zip(orders) {
        let before = tree.states();
        let is_over = match order {
            Order::Tick => {
                tree.tick(Duration::from_millis(10 * step)).ok() != Some(Status::Running)
            }
            Order::SetFlag(flag) => {
                tree.set("flag", flag);
                continue;
            }
            Order::Halt => {
                // A fault in an `_onHalted` must not stop the halt.
                let _ = tree.halt();
                prop_assert!(tree.states().iter().all(|&state| state == State::Idle));
                true
            }
            Order::Pause => {
                prop_assert!(tree.pause().is_ok());
                prop_assert_eq!(tree.states(), before, "a pause keeps the tree's place");
                prop_assert_eq!(lock(&ledger).open, 0, "work goes on in a pause");
                false
            }
        };
        let states = tree.states();
        let is_running = |node: crate::engine::NodeView| states[node.id.index()] == State::Running;
        for node in tree.outline().iter().filter(|node| is_running(*node)) {
            prop_assert!(!is_over, "{node} is RUNNING after step {step}");
            prop_assert!(node.parent().is_none_or(is_running), "{node} is abandoned");
        }
        prop_assert!(!is_over || lock(&ledger).open == 0, "work outlives the run");
    }
    drop(tree);
    let ledger = lock(&ledger);
    prop_assert_eq!(ledger.open, 0, "work outlives the tree");
    prop_assert!(ledger.breaches.is_empty(), "{:?}", ledger.breaches);
    Ok(())
}

proptest! {
    #![proptest_config(Config {
        cases: Config::default().cases.max(400),
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_run_ends_once_and_a_halt_leaves_nothing_running(xml in document(), orders in orders(0)) {
        obey(&xml, &orders)?;
    }

    #[test]
    fn the_same_holds_with_pauses(xml in document(), orders in orders(4)) {
        obey(&xml, &orders)?;
    }
}
