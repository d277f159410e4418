//! The runs recorded from BehaviorTree.CPP 4.10, replayed through `btx sim`.

use std::{fs, thread};

use serde_json::{Value, json};

use crate::{folder::Folder, support::shared};

const CASES: usize = 1496;

#[test]
fn every_recorded_case_gives_the_same_result() {
    let Some(path) = shared("btcpp/corpus.jsonl") else {
        return;
    };
    let text = fs::read_to_string(path).unwrap();
    let parsed = text.lines().map(|line| serde_json::from_str(line).unwrap());
    let cases: Vec<Value> = parsed.collect();
    assert_eq!(cases.len(), CASES);
    let misses: Vec<_> = thread::scope(|scope| {
        let shares = cases.chunks(CASES.div_ceil(4));
        let workers: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().filter_map(difference).collect::<Vec<_>>()))
            .collect();
        let results = workers.into_iter().map(|worker| worker.join().unwrap());
        results.flatten().collect()
    });
    let count = misses.len();
    assert!(count == 0, "{count} cases differ:\n{}", misses.join("\n"));
}

fn difference(case: &Value) -> Option<String> {
    let scenario = json!({
        "stubs": case["stubs"],
        "ticks": case["ticks"],
        "halt_after": case["halt_after"],
    });
    let run = Folder::new()
        .file("tree.xml", case["xml"].as_str().unwrap())
        .file("case.json", scenario.to_string())
        .btx(&["sim", "tree.xml", "--scenario=case.json", "--format=json"]);
    let result = run.json();
    let is_same = match case["expect"].as_array() {
        None => run.code == 2 && !run.stderr.contains("case.json"),
        Some(trace) => {
            result["trace"] == case["expect"]
                && run.code == exit_status(trace)
                && case
                    .get("blackboard")
                    .is_none_or(|wanted| same_entries(&result["blackboard"], wanted))
        }
    };
    (!is_same).then(|| format!("{}: exit {}, {result}", case["name"], run.code))
}

fn exit_status(trace: &[Value]) -> i32 {
    let mut statuses = trace.iter().filter_map(|item| item["status"].as_str());
    match statuses.rfind(|status| *status != "HALTED") {
        Some("SUCCESS") => 0,
        Some("ERROR") => 3,
        _ => 1,
    }
}

/// Numbers and flags compare by their exact value.
pub fn same_entries(found: &Value, wanted: &Value) -> bool {
    let whole = |value: &Value| {
        let real = value
            .as_f64()
            .filter(|real| real.fract() == 0.0 && real.abs() < 1e30);
        let integer = value.as_i64().or(value.as_bool().map(i64::from));
        integer.map(i128::from).or(real.map(|real| real as i128))
    };
    let (found, wanted) = (found.as_object().unwrap(), wanted.as_object().unwrap());
    found.len() == wanted.len()
        && wanted.iter().all(|(key, wanted)| {
            found.get(key).is_some_and(|found| {
                found == wanted || whole(found).is_some_and(|found| Some(found) == whole(wanted))
            })
        })
}
