//! Files that the first release (commit 9a15d97) read and wrote. They must open whole, for good.

use std::fs;

use serde_json::Value as Json;

use crate::folder::{Folder, Run};
use crate::support::project;

fn btx(arguments: &str) -> Run {
    let arguments: Vec<_> = arguments.split(' ').collect();
    let folder = Folder::new();
    let mut command = folder.command(&arguments);
    let run = Run::of(command.current_dir(project("test/released")));
    assert_eq!(run.code, 0, "{run:#?}");
    run
}

/// `now` says all that the release said, and may have further fields.
#[track_caller]
fn assert_covers(now: &Json, released: &Json, place: &str) {
    match (now, released) {
        (Json::Object(_), Json::Object(fields)) => {
            for (name, field) in fields {
                assert_covers(&now[name], field, &format!("{place}.{name}"));
            }
        }
        (Json::Array(now), Json::Array(items)) if now.len() == items.len() => {
            for (index, item) in items.iter().enumerate() {
                assert_covers(&now[index], item, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, released, "at {place}"),
    }
}

#[track_caller]
fn assert_as_released(arguments: &str, output: &str) {
    let released = fs::read(project("test/released/output").join(output)).unwrap();
    let released = serde_json::from_slice(&released).unwrap();
    assert_covers(&btx(arguments).json(), &released, output);
}

#[test]
fn a_released_tree_and_leaf_file_pass_the_check() {
    btx("check tree.xml --leaves leaves.yaml --assume-unknown");
}

#[test]
fn a_released_scenario_gives_the_same_trace() {
    let command = "sim tree.xml --leaves leaves.yaml --scenario scenario.yaml --format json";
    assert_as_released(command, "sim.json");
}

#[test]
fn a_released_recording_gives_the_same_timeline() {
    assert_as_released("log sim.btlog --all --format json", "sim-log.json");
    assert_as_released("log node.btlog.jsonl --all --format json", "node-log.json");
}

#[test]
fn a_released_recording_opens_without_its_second_file_and_as_a_page() {
    let read = |name: &str| fs::read(project("test/released").join(name)).unwrap();
    let folder = Folder::new()
        .file("alone.btlog", read("sim.btlog"))
        .file("run.btlog.jsonl", read("node.btlog.jsonl"));
    let alone = folder.btx(&["log", "alone.btlog", "--all", "--format", "json"]);
    let released = serde_json::from_slice(&read("output/alone-log.json")).unwrap();
    assert_covers(&alone.json(), &released, "alone-log.json");
    let run = folder.btx(&["log", "run.btlog.jsonl", "--html", "run.html"]);
    assert_eq!((run.code, &*run.stderr), (0, ""));
    let page = fs::read_to_string(folder.path("run.html")).unwrap();
    assert!(page.contains("distance_remaining"));
}
