//! Blame over random trees, Nav2's controls included, against a rule that knows only transitions.

use std::time::Duration;

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{Distribution, Robot, register};
use crate::{
    Project, Registry, State, Status, Tree,
    extend::{Event, NodeId, NodeView},
    sim::properties::CONTROLS,
};

const LEAVES: &[&str] = &[
    "AlwaysSuccess",
    "AlwaysFailure",
    r#"Sleep msec="15""#,
    r#"ScriptCondition code="a""#,
    r#"ScriptCondition code="b""#,
];
const DECORATORS: &[&str] = &[
    "Inverter",
    "ForceSuccess",
    "ForceFailure",
    "KeepRunningUntilFailure",
    r#"RunOnce then_skip="false""#,
    r#"Repeat num_cycles="2""#,
    r#"RetryUntilSuccessful num_attempts="2""#,
    r#"Timeout msec="35""#,
    r#"Delay delay_msec="10""#,
    r#"Precondition if="a""#,
    r#"RateController hz="30""#,
    "SingleTrigger",
];
const NAV2_CONTROLS: &[&str] = &["PipelineSequence", "RoundRobin"];
const CONDITIONS: &[&str] = &[
    r#"_skipIf="b""#,
    r#"_while="a""#,
    r#"_successIf="b""#,
    r#"_failureIf="a""#,
];

fn element(
    openings: &'static [&str],
    children: impl Strategy<Value = String>,
) -> impl Strategy<Value = String> {
    let condition = prop_oneof![6 => Just(""), 1 => select(CONDITIONS)];
    (select(openings), condition, children).prop_map(|(opening, condition, children)| {
        let tag = opening.split(' ').next().unwrap();
        format!("<{opening} {condition}>{children}</{tag}>")
    })
}

fn body() -> impl Strategy<Value = String> {
    element(LEAVES, Just(String::new())).prop_recursive(5, 40, 3, |inner| {
        let several = |count| vec(inner.clone(), count).prop_map(|nodes| nodes.concat());
        prop_oneof![
            3 => element(DECORATORS, inner.clone()),
            6 => element(CONTROLS, several(2..4)),
            1 => element(NAV2_CONTROLS, several(2..4)),
            1 => element(&["RecoveryNode"], several(2..3)),
        ]
    })
}

thread_local! {
    static REGISTRY: Registry = {
        let mut registry = Registry::new();
        register(&mut registry, &Robot::offline(), Distribution::Jazzy).unwrap();
        registry
    };
}

fn build(body: &str) -> Tree {
    let xml =
        format!(r#"<root BTCPP_format="4"><BehaviorTree ID="T">{body}</BehaviorTree></root>"#);
    let project = Project::parse("random.xml", &xml).unwrap();
    REGISTRY.with(|registry| project.build(registry, None).unwrap())
}

/// What the transitions so far say of one node. Times are positions among all events.
#[derive(Clone, Default)]
struct Seen {
    started: usize,
    /// Its last result, unless it has started again.
    failed: Option<usize>,
    gave_reason: bool,
}

/// The blamed node did fail, and each node from there to the root failed with it inside.
fn check(blamed: NodeView, seen: &[Seen]) -> Result<(), TestCaseError> {
    let of = |node: NodeView| &seen[node.id.index()];
    let failed_within = |child, parent| of(child).failed > Some(of(parent).started);
    prop_assert!(of(blamed).failed.is_some(), "{blamed} did not fail");
    let hides_a_child = blamed.children().any(|child| failed_within(child, blamed));
    prop_assert!(
        of(blamed).gave_reason || !hides_a_child,
        "{blamed} only passed it on"
    );
    let mut child = blamed;
    while let Some(parent) = child.parent() {
        let is_catcher =
            parent.manifest().id == "TryCatch" && parent.children().last().unwrap().id == child.id;
        let passes_it_on = failed_within(child, parent)
            && of(parent).failed > of(child).failed
            && !of(parent).gave_reason
            && !is_catcher;
        prop_assert!(passes_it_on, "{parent} absorbed the failure of {blamed}");
        child = parent;
    }
    Ok(())
}

fn run(body: &str, flags: &[(bool, bool)]) -> Result<(), TestCaseError> {
    let (mut tree, mut twin) = (build(body), build(body));
    tree.observe(true);
    let mut seen = vec![Seen::default(); tree.outline().nodes.len()];
    let (mut events, mut count) = (Vec::new(), 0);
    for (step, &(a, b)) in (0..).zip(flags) {
        tree.set("a", a);
        tree.set("b", b);
        // The twin is not observed, and knows only what a saved run holds.
        twin.restore(&tree.save().unwrap()).unwrap();
        let [status, _] =
            [&mut tree, &mut twin].map(|it| it.tick(Duration::from_millis(10 * step)));
        tree.take_events(&mut events);
        let mut named = None;
        for event in &events {
            count += 1;
            let Event::Transition {
                node,
                to,
                reason,
                cause,
                ..
            } = event
            else {
                continue;
            };
            let known = &mut seen[node.index()];
            match to {
                State::Running => (known.started, known.failed) = (count, None),
                State::Success => known.failed = None,
                State::Failure => {
                    (known.failed, known.gave_reason) = (Some(count), reason.is_some())
                }
                State::Idle => {}
            }
            if (*node, *to) == (NodeId::ROOT, State::Failure) {
                named = Some(cause.unwrap_or(*node));
            }
        }
        if status.ok() == Some(Status::Failure) {
            let cause = tree.last_failure().unwrap();
            check(tree.outline().node(cause.node), &seen)?;
            prop_assert_eq!(named, Some(cause.node), "observers hear of another cause");
            prop_assert_eq!(twin.last_failure().unwrap().to_string(), cause.to_string());
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(Config {
        cases: Config::default().cases.max(1500),
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_blamed_node_failed_and_no_ancestor_absorbed_that(
        body in body(),
        flags in vec(any::<(bool, bool)>(), 16),
    ) {
        run(&body, &flags)?;
    }
}
