//! The runs recorded from BehaviorTree.CPP 4.10, with their stubs as real C++ nodes.

use std::process::Command;

use bt_executor::{Registry, Tree};

use super::*;
use crate::{
    hosted_corpus::{self, Stubs},
    support::shared,
};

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
    hosted_corpus::replay_all(&path, &registry, &OnBlackboard, xml_of, count);
}

struct OnBlackboard;

impl Stubs for OnBlackboard {
    fn script(&self, tree: &mut Tree, stubs: &Value) {
        tree.set("events", String::new());
        for (id, stub) in stubs.as_object().unwrap() {
            let returns: Vec<String> = serde_json::from_value(stub["returns"].clone()).unwrap();
            tree.set(&format!("returns_{id}"), returns);
        }
    }

    fn take_events(&self, tree: &mut Tree) -> String {
        let events = tree.get("events").unwrap().to_string();
        tree.set("events", String::new());
        events
    }
}
