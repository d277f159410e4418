//! The `bt_executor` node as an operator meets it.

mod arguments;
mod distribution;
mod execute_tree;
mod exits;
mod parameters;
mod served;
mod services;
mod time;

use serde_json::{Value, json};

use crate::support::{Graph, Probe, Process, Topic, wait_for};

const NODE: &str = "/bt_executor";
/// Runs until the key `go` is true.
const UNTIL_GO: &str = r#"<ReactiveFallback>
    <ScriptCondition code="go"/><Sleep name="idle" msec="3600000"/>
</ReactiveFallback>"#;

fn start(graph: &Graph, parameters: Value) -> Process {
    Process::spawn(
        "bt_executor",
        &mut graph.node_command("bt_executor", &parameters),
    )
}

fn reports(probe: &Probe) -> Topic<'_> {
    let topic = probe.topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray");
    match topic.messages().is_empty() {
        true => topic.subscribe(),
        false => topic,
    }
}

/// Waits for an entry of `node` on `/diagnostics`, and gives its level, message and values.
fn health(probe: &Probe, node: &str, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    let topic = reports(probe);
    wait_for(what, || {
        let messages = topic.messages();
        let mut entries = messages.iter().map(|message| &message["status"][0]);
        let newest = entries.rfind(|entry| entry["name"] == node)?;
        let mut health = json!({"level": newest["level"], "message": newest["message"]});
        for pair in newest["values"].as_array().unwrap() {
            health[pair["key"].as_str().unwrap()] = pair["value"].clone();
        }
        wanted(&health).then_some(health)
    })
}

fn wait_for_state(probe: &Probe, state: &str) {
    health(probe, NODE, state, |health| health["state"] == state);
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
