//! Ticks a small tree through `btx sim`, and gives what happened in a form that fits on a line.

use serde_json::{Map, Value, json};

use crate::folder::{Folder, Run};

/// What a tree did.
pub struct Replay {
    /// Each turn as the status's first letter and the events: `R A:start, H A:halted`.
    pub trace: String,
    pub blackboard: Value,
    pub run: Run,
}

/// `stubs` is like `A=RS C=F`: IDs with the first letters of what they return. An ID that starts
/// with `C` is a condition. In `turns`, `t` is a tick and `h` a halt.
#[track_caller]
pub fn replay(tree: &str, stubs: &str, turns: &str) -> Replay {
    let stub = |text: &str| {
        let (id, letters) = text.split_once('=').unwrap();
        let kind = if id.starts_with('C') {
            "condition"
        } else {
            "action"
        };
        let returns = letters.chars().map(|letter| match letter {
            'S' => "SUCCESS",
            'F' => "FAILURE",
            _ => "RUNNING",
        });
        (
            id.to_owned(),
            json!({"kind": kind, "returns": returns.collect::<Vec<_>>()}),
        )
    };
    let ticks_in = |turns: &str| turns.matches('t').count();
    let halts = turns
        .match_indices('h')
        .map(|(at, _)| ticks_in(&turns[..at]));
    let scenario = json!({
        "stubs": stubs.split_whitespace().map(stub).collect::<Map<_, _>>(),
        "ticks": ticks_in(turns),
        "halt_after": halts.collect::<Vec<_>>(),
    });
    let run = Folder::with_tree(tree)
        .file("s.json", scenario.to_string())
        .btx(&["sim", "tree.xml", "--scenario=s.json", "--format=json"]);
    let result = run.json();
    let turn = |turn: &Value| {
        let status = match turn["status"].as_str().unwrap() {
            "SKIPPED" => "K",
            other => &other[..1],
        };
        let events = turn["events"].as_array().unwrap().iter();
        events.fold(status.to_owned(), |line, event| {
            line + " " + event.as_str().unwrap()
        })
    };
    let turns = result["trace"].as_array().into_iter().flatten();
    Replay {
        trace: turns.map(turn).collect::<Vec<_>>().join(", "),
        blackboard: result["blackboard"].clone(),
        run,
    }
}

/// A file with a tree `Main` and a tree `Sub`. `format` is empty for none.
pub fn two_trees(format: &str, main: &str, sub: &str) -> String {
    let format = match format {
        "" => String::new(),
        number => format!(r#"BTCPP_format="{number}""#),
    };
    format!(
        r#"<root {format} main_tree_to_execute="Main">
        <BehaviorTree ID="Main">{main}</BehaviorTree><BehaviorTree ID="Sub">{sub}</BehaviorTree></root>"#
    )
}
