//! A run that is saved and restored goes on as if it had not been, whatever nodes it has.

use std::hash::{BuildHasher, RandomState};

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::testing::*;
use crate::{
    Snapshot,
    engine::{Direction, Kind, Manifest, Need, Origin, Port},
    runtime::lock,
    value::Exact,
};

thread_local! {
    static RIG: Rig = Rig::new("<AlwaysSuccess/>");
}

/// Every built-in and Nav2 type, so that a new one takes part without being listed here.
fn manifests() -> Vec<Manifest> {
    RIG.with(|rig| {
        let types = rig
            .registry
            .types()
            .into_iter()
            .filter(|it| it.manifest.id.len() > 1);
        types.map(|it| Manifest::clone(&it.manifest)).collect()
    })
}

fn attribute(node: &Manifest, port: &Port) -> Option<String> {
    let text = match (&*port.name, &*port.type_name) {
        (_, "nav_msgs/msg/Path") if port.direction == Direction::Output => "{made_path}",
        (_, "nav_msgs/msg/Path") => "{path}",
        (_, "geometry_msgs/msg/PoseStamped[]") => "{goals}",
        (name, _) if port.direction == Direction::Output => {
            return Some(format!(r#"{name}="{{{}_{name}}}""#, node.id));
        }
        ("pose", _) => return None,
        (_, "geometry_msgs/msg/PoseStamped") => "{goal}",
        ("service_name" | "action_name" | "topic_name" | "server_name", _) => "name",
        ("code", _) if node.kind == Kind::Action => "flag := !flag; n := 1",
        ("code" | "if", _) => "flag",
        ("entry" | "key", _) => "n",
        ("output_key", _) => "{key_name}",
        ("variable" | "value_A", _) => "{flag}",
        ("queue", _) => "1;0;1",
        ("items", _) => "{goals}",
        ("msec" | "delay_msec", _) => "25",
        ("seconds" | "transform_tolerance", _) => "0.03",
        ("hz" | "min_rate" | "max_rate", _) => "30",
        ("num_cycles" | "num_attempts" | "max_robot_pose_search_dist", _) => "3",
        ("parent" | "frame", _) => "map",
        ("child", _) => "base_link",
        ("case_1" | "value" | "value_B", _) => "1",
        _ if port.default.is_some() || port.need == Need::Optional => return None,
        _ => "1",
    };
    Some(format!(r#"{}="{text}""#, port.name))
}

fn element(node: &Manifest, children: &[String]) -> String {
    let ports = node.ports.iter().filter_map(|port| attribute(node, port));
    let (fewest, most) = node.usable_children.clone().into_inner();
    let children = children.iter().cycle();
    let children: String = children.take(fewest.max(most.min(3))).cloned().collect();
    let (id, ports) = (&node.id, ports.collect::<Vec<_>>().join(" "));
    format!("<{id} {ports}>{children}</{id}>")
}

/// Whether it can do more than fault in a test without ROS.
fn runs_here(node: &Manifest) -> bool {
    let sends = node.is_external && node.is_asynchronous;
    !sends && node.kind != Kind::SubTree && node.origin != Origin::Format3
}

fn subtree(calls: &'static str) -> impl Strategy<Value = String> {
    let nodes = manifests().into_iter().filter(runs_here);
    let (leaves, parents): (Vec<_>, Vec<_>) = nodes.partition(|it| it.children == (0..=0));
    let leaf = prop_oneof![
        4 => select(leaves).prop_map(|leaf| element(&leaf, &[])),
        3 => vec(select(&["R", "R", "S", "S", "F", "K"][..]), 12)
            .prop_map(|gives| format!(r#"<a gives="{}"/>"#, gives.concat())),
        1 => Just(calls.to_owned()),
    ];
    leaf.prop_recursive(4, 24, 3, move |inner| {
        (select(parents.clone()), vec(inner, 1..4))
            .prop_map(|(parent, children)| element(&parent, &children))
    })
}

fn document() -> impl Strategy<Value = String> {
    let call = r#"<SubTree ID="Sub" n="7" _autoremap="true"/>"#;
    (vec(subtree(call), 3), subtree("<AlwaysSuccess/>"))
        .prop_map(|(main, sub)| {
            let main: String = main.iter().map(|it| format!("<Keep>{it}</Keep>")).collect();
            format!(
                r#"<BehaviorTree ID="Main"><ParallelAll>{main}</ParallelAll></BehaviorTree>
               <BehaviorTree ID="Sub">{sub}</BehaviorTree>"#
            )
        })
        .prop_filter("the loader may refuse it", |xml| {
            !xml.contains("<ReactiveSequence") || !xml.contains("<AsyncSequence")
        })
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Tick,
    Flag(bool),
    Goal(i32),
    Move(i32),
    Pause,
    Halt,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        16 => Just(Step::Tick),
        2 => any::<bool>().prop_map(Step::Flag),
        2 => (1..9).prop_map(Step::Goal),
        3 => (0..9).prop_map(Step::Move),
        1 => Just(Step::Pause),
        1 => Just(Step::Halt),
    ];
    vec(step, 8..30)
}

/// Takes the nth step, and tells all that can be seen of it.
fn take(rig: &mut Rig, nth: usize, step: Step) -> (String, Vec<(String, Exact)>) {
    rig.tree.observe(true);
    let outcome = match step {
        Step::Tick => {
            let now = std::time::Duration::from_millis(10 * nth as u64);
            format!("{:?}", rig.tree.tick(now))
        }
        Step::Pause => format!("{:?}", rig.tree.pause()),
        Step::Halt => format!("{:?}", rig.tree.halt()),
        Step::Flag(flag) => {
            let key_name = if flag { "made_up" } else { "n" };
            rig.set("flag", flag).set("key_name", key_name.to_owned());
            String::new()
        }
        Step::Goal(x) => {
            rig.set("goal", pose(x.into(), 0.0))
                .set("goals", poses([(0.0, 0.0), (x.into(), 0.0)]))
                .set("path", line(x % 3..=x));
            String::new()
        }
        Step::Move(x) => {
            rig.move_to(x.into(), 0.0);
            String::new()
        }
    };
    let mut events = Vec::new();
    rig.tree.take_events(&mut events);
    events.retain(|event| !matches!(event, crate::engine::Event::Write { .. }));
    let (deadline, blamed) = (rig.tree.next_deadline(), rig.tree.last_failure());
    let entries = rig.tree.entries();
    let entries = entries.filter_map(|(key, value)| Some((key.to_owned(), Exact(value?.clone()))));
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    (
        format!("{outcome} {deadline:?} {blamed:?} {events:?}"),
        entries,
    )
}

const FIRST_STEPS: [Step; 3] = [Step::Flag(true), Step::Goal(4), Step::Move(0)];

/// A new tree in the same world, restored from bytes.
fn restored(original: &mut Rig, xml: &str) -> Rig {
    let (mut rig, saved) = (original.with_tree(4, xml), original.tree.save().unwrap());
    let read = Snapshot::from_bytes(&saved.to_bytes().unwrap()).unwrap();
    rig.tree.restore(&read).unwrap();
    rig
}

proptest! {
    #![proptest_config(Config {
        cases: Config::default().cases.max(300),
        rng_seed: RngSeed::Fixed(10),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    })]

    #[test]
    fn a_restored_run_has_the_same_remaining_trace(
        xml in document(),
        steps in steps(),
        cut in any::<prop::sample::Index>(),
    ) {
        let steps = [&FIRST_STEPS[..], &steps].concat();
        let (before, after) = steps.split_at(cut.index(steps.len()));
        let mut original = RIG.with(|rig| rig.with_tree(4, &xml));
        *lock(&original.senses) = Default::default();
        for (nth, &step) in before.iter().enumerate() {
            take(&mut original, nth, step);
        }
        let mut copy = restored(&mut original, &xml);
        for (nth, &step) in (before.len()..).zip(after) {
            prop_assert_eq!(take(&mut copy, nth, step), take(&mut original, nth, step));
            let [a, b] = [&mut copy, &mut original].map(|rig| rig.tree.save().unwrap());
            let hasher = RandomState::new();
            prop_assert_eq!(hasher.hash_one(&a), hasher.hash_one(&b));
            prop_assert_eq!(a, b);
        }
    }
}

#[test]
fn every_built_in_and_nav2_node_can_be_saved() {
    for node in manifests().iter().filter(|it| it.kind != Kind::SubTree) {
        let body = element(node, &["<AlwaysSuccess/>".into()]);

        let format = if node.origin == Origin::Format3 { 3 } else { 4 };
        let mut rig = RIG.with(|rig| rig.with_tree(format, &body));
        let saved = rig.tree.save().unwrap();
        assert_eq!(rig.tree.restore(&saved), Ok(()), "{}", node.id);
    }
}
