//! The runs recorded from BehaviorTree.CPP 4.10, with their stubs as real C++ nodes.

use std::{process::Command, time::Duration};

use bt_executor::{Project, Registry, Tree};

use super::*;
use crate::{corpus::same_entries, support::shared};

/// Those whose rules version 4.8, which the host is built with, has as 4.10 has them.
const PARENTS: [&str; 14] = [
    "Sequence",
    "SequenceWithMemory",
    "Fallback",
    "ReactiveSequence",
    "ReactiveFallback",
    "Parallel",
    "ParallelAll",
    "IfThenElse",
    "WhileDoElse",
    "Inverter",
    "ForceSuccess",
    "ForceFailure",
    "KeepRunningUntilFailure",
    "RunOnce",
];

#[test]
fn every_recorded_case_gives_the_same_trace_with_hosted_stubs() {
    replay_all(|case| case["xml"].as_str().map(Into::into), 1496);
}

#[test]
fn recorded_cases_give_the_same_trace_with_hosted_controls_and_decorators() {
    let hosted = |case: &Value| {
        let xml = case["xml"].as_str()?;
        let mut renamed = xml.to_owned();
        for id in PARENTS {
            for (open, end) in [("<", ">"), ("<", " "), ("<", "/"), ("</", ">")] {
                let hosted = format!("{open}Hosted{id}{end}");
                renamed = renamed.replace(&format!("{open}{id}{end}"), &hosted);
            }
        }
        (renamed != xml && case["expect"].is_array()).then_some(renamed)
    };
    replay_all(hosted, 1360);
}

fn replay_all(xml_of: impl Fn(&Value) -> Option<String>, count: usize) {
    let (Some(cpp), Some(path)) = (Cpp::get(), shared("btcpp/corpus.jsonl")) else {
        return;
    };
    // One host serves all cases, so this process must find it. Only a new one can get a PATH.
    if std::env::var_os("BT_HOST_IS_ON_PATH").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", std::thread::current().name().unwrap()]);
        again.env("PATH", cpp.search_path());
        let run = Run::of(again.env("BT_HOST_IS_ON_PATH", "1"));
        assert!(run.stdout.contains("1 passed"), "{}", run.stdout);
        return;
    }
    let mut registry = Registry::new();
    registry.add_hosted(&[&cpp.file("libnodes.so")]).unwrap();
    let (mut replayed, mut misses) = (0, Vec::new());
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let Some(xml) = xml_of(&case) else { continue };
        replayed += 1;
        let tree = Project::parse("case.xml", &xml).and_then(|it| it.build(&registry, None));
        let (trace, blackboard) = match tree {
            Ok(tree) => replay(tree, &case),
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

fn replay(mut tree: Tree, case: &Value) -> (Value, Value) {
    for (id, stub) in case["stubs"].as_object().unwrap() {
        let returns: Vec<String> = serde_json::from_value(stub["returns"].clone()).unwrap();
        tree.set(&format!("returns_{id}"), returns);
    }
    let mut trace = Vec::new();
    let mut turn = |work: fn(&mut Tree) -> Option<&'static str>| {
        tree.set("events", String::new());
        let status = work(&mut tree);
        let events = tree.get("events").unwrap().to_string();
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
