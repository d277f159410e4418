//! `RosWaitMessage`.

use serde_json::json;

use super::*;

const INT: &str = "std_msgs/msg/Int32";

fn wait(attributes: &str) -> String {
    format!(
        r#"<RosWaitMessage topic_name="press" type="{INT}" message.data="{{got}}" {attributes}/>"#
    )
}

fn expect(number: i32) -> String {
    format!(r#"<ScriptCondition code="got == {number}"/>"#)
}

fn presses(numbers: impl Iterator<Item = i32>) -> impl Iterator<Item = Value> {
    numbers.map(|number| json!({"data": number}))
}

/// Waits until the press with that number has reached the node.
fn heard(number: i32) -> String {
    until(&format!(
        r#"<Sequence><RosSubscribe topic_name="press" type="{INT}" qos.depth="1000" message.data="{{last}}"/>
           <ScriptCondition code="last == {number}"/></Sequence>"#
    ))
}

#[test]
fn a_thousand_presses_are_counted_as_a_thousand_in_their_order() {
    let graph = Graph::new();
    let body = format!(
        r#"<Sequence><Script code="count := 0"/><Repeat num_cycles="1000"><Sequence>
             {}<Script code="count += 1"/><ScriptCondition code="got == count"/>
             <Sleep msec="100" _skipIf="count != 1 &amp;&amp; count != 500"/>
           </Sequence></Repeat><Inverter><Timeout msec="300">{0}</Timeout></Inverter></Sequence>"#,
        wait(r#"queued="true""#)
    );
    let executor = graph.executor(&body, json!({}));
    let button = Talker::start(&graph, "/press", INT);
    executor.wait_for_line("started");
    button.burst(presses(1..=1000));
    assert_eq!(executor.wait(), 0);
    assert!(!executor.output().contains("overflowed"));
}

#[test]
fn equal_presses_each_count_for_a_named_leaf() {
    let graph = Graph::new();
    let leaves = "version: 1
leaves:
  Press:
    wait_message: std_msgs/msg/Bool
    name: press
    queued: true
    memory: {count: 0}
    outputs: {total: int}
    on_message: count += 1; total := count
    success_if: message.data
";
    let body = r#"<Sequence><Repeat num_cycles="50"><Press total="{got}"/></Repeat>"#;
    let body = format!("{body}{}</Sequence>", expect(50));
    let parameters = json!({"leaf_files": [graph.file("leaves.yaml", leaves)], "tick_rate": 0.01});
    let executor = graph.executor(&body, parameters);
    let button = Talker::start(&graph, "/press", "std_msgs/msg/Bool");
    executor.wait_for_line("started");
    button.burst(vec![json!({"data": true}); 50]);
    assert_eq!(executor.wait(), 0);
}

#[test]
fn without_queued_only_a_message_that_comes_during_the_run_counts() {
    let graph = Graph::new();
    let leaf = wait(r#"qos.depth="1000""#);
    let body = format!(
        "<Sequence>{}<Parallel>{leaf}{}</Parallel>{}</Sequence>",
        heard(1),
        report("waiting"),
        expect(2)
    );
    let (executor, probe) = (graph.executor(&body, json!({})), graph.probe());
    let button = Talker::start(&graph, "/press", INT);
    button.burst(presses(1..=1));
    wait_for_report(&reports(&probe), "waiting");
    button.burst(presses(2..=3));
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_latched_message_counts_once() {
    let graph = Graph::new();
    let probe = graph.probe();
    latched(&probe, "/press", INT).publish(json!({"data": 7}));
    let body = format!(
        r#"<Sequence>{}<Script code="runs := 0"/><Inverter><Repeat num_cycles="2"><Sequence>
             <Timeout msec="300">{}</Timeout><Script code="runs += 1"/>
           </Sequence></Repeat></Inverter><ScriptCondition code="runs == 1 &amp;&amp; got == 7"/></Sequence>"#,
        until(&format!(
            r#"<RosSubscribe topic_name="press" type="{INT}" qos.durability="transient_local"/>"#
        )),
        wait(r#"qos.durability="transient_local""#)
    );
    assert_eq!(graph.executor(&body, json!({})).wait(), 0);
}

#[test]
fn a_queue_outlasts_a_halt_and_says_when_it_overflows() {
    let graph = Graph::new();
    let leaf = r#"<RosWaitMessage topic_name="press" type="std_msgs/msg/String" queued="true"
                    message.data="{text}"/>"#;
    let body = format!(
        r#"<Sequence><ForceSuccess><Timeout msec="1">{leaf}</Timeout></ForceSuccess>{}{FOR_EVER}</Sequence>"#,
        report("halted")
    );
    let (executor, probe) = (graph.executor(&body, json!({})), graph.probe());
    let button = Talker::start(&graph, "/press", "std_msgs/msg/String");
    wait_for_report(&reports(&probe), "halted");
    // One at a time, or the socket would drop most of them, and resending is slow.
    for _ in 0..600 {
        button.burst([json!({"data": "x".repeat(30_000)})]);
    }
    executor.wait_for_line("the queue of `/press` overflowed");
}
