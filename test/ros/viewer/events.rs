//! `~/events`, and the same in the ROS log.

use serde_json::{Value, json};

use crate::support::{Graph, Process, wait_until};

const TOPIC: &str = "/bt_executor/events";

fn parsed(message: &Value) -> Value {
    serde_json::from_str(message["data"].as_str().unwrap()).unwrap()
}

#[test]
fn each_tick_that_changes_something_is_one_message_that_names_its_nodes() {
    let graph = Graph::new();
    let body = r#"<Sequence>
        <Script code="note := '&lt;b>&quot;&#x9b;'"/>
        <Sleep msec="300"/>
        <ScriptCondition name="all well" code="false"/>
      </Sequence>"#;
    let _executor = graph.executor(body, json!({"autostart": false}));
    let probe = graph.probe();
    let topic = probe.subscribe(TOPIC, "std_msgs/msg/String");
    topic.wait_for_publisher();
    // The publisher may learn of the subscriber later than the other way round.
    let mut runs = 0;
    wait_until("a run to be heard of", || {
        runs += u64::from(probe.trigger("/bt_executor/start").is_ok());
        let mut heard = topic.messages().into_iter().map(|message| parsed(&message));
        heard.any(|message| message["events"][0]["event"] == "start")
    });
    topic.wait_for("the end", |message| {
        let message = parsed(message);
        message["run"] == runs && message["events"][0]["event"] == "end"
    });

    let messages = topic.messages().into_iter().map(|message| parsed(&message));
    let messages = Vec::from_iter(messages.filter(|message| message["run"] == runs));
    let [start, sync, first, last, end] = &messages[..] else {
        panic!("{messages:#?}");
    };
    assert_eq!(
        (&start["version"], &start["tree"]),
        (&json!(1), &json!("Main"))
    );
    assert_eq!(end["sequence"], start["sequence"].as_u64().unwrap() + 4);
    assert_eq!(sync["events"][0]["lost"], 0);
    assert_eq!(first["events"][1]["value"], "<b>\"\u{9b}");
    let failure = &last["events"][1];
    assert_eq!([&failure["name"], &failure["to"]], ["all well", "FAILURE"]);
    assert_eq!(end["events"][0]["name"], "all well");
    assert_eq!(end["events"][0]["reason"], failure["reason"]);
    assert!(last["time"].as_f64().unwrap() >= 0.3);
}

#[test]
fn the_end_of_a_run_is_published_before_the_program_exits() {
    let graph = Graph::new();
    let body = r#"<RetryUntilSuccessful num_attempts="-1">
        <Sequence><Sleep msec="20"/><ScriptCondition code="done"/></Sequence>
      </RetryUntilSuccessful>"#;
    let executor = graph.executor(body, json!({"blackboard.done": false}));
    let probe = graph.probe();
    let topic = probe.subscribe(TOPIC, "std_msgs/msg/String");
    topic.wait_for("a tick", |_| true);
    executor.signal(crate::support::Signal::Int);
    assert_eq!(executor.wait(), 130);
    topic.wait_for("the end", |message| {
        parsed(message)["events"][0]["verdict"] == "HALTED"
    });
}

#[test]
fn the_log_has_a_line_for_each_transition_at_debug_level_only() {
    let graph = Graph::new();
    let body = r#"<ReactiveSequence>
        <ScriptCondition name="few" code="n &lt; 1" _post="n += 1"/><Sleep name="work" msec="9000"/>
      </ReactiveSequence>"#;
    let parameters = json!({"tree_file": graph.tree_file(body), "blackboard.n": 0});
    let transitions_at = |level: &str| {
        let mut command = graph.node_command("bt_executor", &parameters);
        command.args([
            "--ros-args",
            "--log-level",
            &format!("bt_executor:={level}"),
        ]);
        let executor = Process::spawn("bt_executor", &mut command);
        assert_eq!(executor.wait(), 1);
        let output = executor.output();
        Vec::from_iter(
            output
                .lines()
                .filter(|line| line.contains(" -> "))
                .map(String::from),
        )
    };
    assert_eq!(transitions_at("info"), [""; 0]);
    let lines = transitions_at("debug");
    assert_eq!(lines.len(), 9, "{lines:#?}");
    assert!(
        lines[4].ends_with("IDLE -> FAILURE: its script is false"),
        "{lines:#?}"
    );
    let halt = &lines[6];
    assert!(
        halt.contains(r#"RUNNING -> IDLE, halted by ScriptCondition "few""#),
        "{halt}"
    );
    assert!(
        halt.contains(r#"Sleep "work""#) && halt.contains("with n = "),
        "{halt}"
    );
}

#[test]
fn each_subscriber_that_joins_a_run_is_given_the_whole_state() {
    let graph = Graph::new();
    let body = r#"<Sequence><Script code="dock := 'north'"/><Log message="under way"/>
        <Sleep msec="9000000"/></Sequence>"#;
    let executor = graph.executor(body, json!({}));
    executor.wait_for_line("under way");
    let probes = [graph.probe(), graph.probe()];
    let mut topics = Vec::new();
    for probe in &probes {
        let topic = probe.subscribe(TOPIC, "std_msgs/msg/String");
        topic.wait_for("the state", |message| {
            let event = &parsed(message)["events"][0];
            event["event"] == "sync" && event["blackboard"][0]["value"] == "north"
        });
        topics.push(topic);
    }
}
