//! Replays the runs recorded from BehaviorTree.CPP 4.10, with their stubs in a host.

use std::{path::Path, time::Duration};

use bt_executor::{Project, Registry, Tree};
use serde_json::{Value, json};

use crate::corpus::same_entries;

/// How a host's stubs learn what to return, and tell what they did.
pub trait Stubs {
    fn script(&self, tree: &mut Tree, stubs: &Value);

    /// The words logged since the last call.
    fn take_events(&self, tree: &mut Tree) -> String;
}

/// Replays the cases that `xml_of` has a tree for, which must be `count`.
pub fn replay_all(
    path: &Path,
    registry: &Registry,
    stubs: &impl Stubs,
    xml_of: impl Fn(&Value) -> Option<String>,
    count: usize,
) {
    let (mut replayed, mut misses) = (0, Vec::new());
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let Some(xml) = xml_of(&case) else { continue };
        replayed += 1;
        let tree = Project::parse("case.xml", &xml).and_then(|it| it.build(registry, None));
        let (trace, blackboard) = match tree {
            Ok(tree) => replay(tree, &case, stubs),
            Err(_) => ("LOAD_ERROR".into(), Value::Null),
        };
        let is_same = |wanted| same_entries(&blackboard, wanted);
        if trace != case["expect"] || !case.get("blackboard").is_none_or(is_same) {
            misses.push(format!("{}: {trace} {blackboard}", case["name"]));
        }
    }
    let differing = misses.len();
    assert!(differing == 0, "{differing} differ:\n{}", misses.join("\n"));
    assert_eq!(replayed, count);
}

fn replay(mut tree: Tree, case: &Value, stubs: &impl Stubs) -> (Value, Value) {
    stubs.script(&mut tree, &case["stubs"]);
    let mut trace = Vec::new();
    let mut turn = |work: fn(&mut Tree) -> Option<&'static str>| {
        let status = work(&mut tree);
        let events = stubs.take_events(&mut tree);
        let events: Vec<_> = events.split_whitespace().collect();
        trace.push(json!({"status": status.unwrap_or("ERROR"), "events": events}));
        status
    };
    let halts = case["halt_after"].as_array().unwrap();
    (1..=case["ticks"].as_u64().unwrap()).try_for_each(|tick| {
        turn(|tree| Some(tree.tick_until_fault(Duration::ZERO).ok()?.name()))?;
        if halts.contains(&tick.into()) {
            turn(|tree| tree.halt_until_fault().ok().map(|()| "HALTED"))?;
        }
        Some(())
    });
    let entries = (tree.entries())
        .filter(|(key, _)| *key != "events" && !key.starts_with("returns_"))
        .filter_map(|(key, value)| Some((key, json!(value?))));
    (trace.into(), entries.collect())
}
