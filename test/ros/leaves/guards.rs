//! A guard misses nothing, never acts on an old message, and says when it falls behind.

use std::{thread::sleep, time::Duration};

use serde_json::json;

use super::*;
use crate::support::{Signal, has_packages, wait_until};

const BOOL: &str = "std_msgs/msg/Bool";
const INT: &str = "std_msgs/msg/Int32";
const FIBONACCI: &str = "test_msgs/action/Fibonacci";
const WORK: &str = r#"<RosAction action_name="work" type="test_msgs/action/Fibonacci"/>"#;

/// Runs `WORK` whenever the guards let it.
fn guarded(guards: &str) -> String {
    format!(
        "<KeepRunningUntilFailure><ForceSuccess><ReactiveSequence>
           {guards}{WORK}
         </ReactiveSequence></ForceSuccess></KeepRunningUntilFailure>"
    )
}

fn stop_guard(attributes: &str) -> String {
    format!(
        r#"<RosSubscribe topic_name="stop" type="{BOOL}" message.data="{{stop}}" {attributes}/>
           <ScriptCondition code="!stop"/>"#
    )
}

fn worker(graph: &Graph) -> Option<Echo> {
    let echo = has_packages(&["test_msgs"]).then(|| Echo::start(graph))?;
    echo.serve("action", "work", FIBONACCI, json!({"hold": true}));
    Some(echo)
}

fn flags(values: &[bool]) -> Vec<Value> {
    values.iter().map(|it| json!({"data": it})).collect()
}

#[test]
fn every_pulse_on_a_guards_topic_stops_the_goal() {
    let graph = Graph::new();
    let Some(echo) = worker(&graph) else { return };
    let executor = graph.executor(&guarded(&stop_guard("")), patient(json!({})));
    let stop = Talker::start(&graph, "/stop", BOOL);
    stop.burst(flags(&[false]));
    for goal in 1..=20 {
        echo.got(goal);
        // In every other round, both messages are waiting before the executor takes either.
        if goal % 2 == 0 {
            executor.signal(Signal::Stop);
        }
        stop.burst(flags(&[false, true, false]));
        executor.signal(Signal::Cont);
        assert_eq!(echo.ended(goal), "canceled");
    }
}

#[test]
fn a_message_that_came_while_the_process_was_stopped_is_as_old_as_it_is() {
    let graph = Graph::new();
    let body = format!(
        r#"<Sequence>{}<KeepRunningUntilFailure><Sequence>
             <Fallback><Inverter>
               <RosSubscribe topic_name="level" type="{INT}" max_age="2" message.data="{{level}}" error="{{why}}"/>
             </Inverter><ScriptCondition code="level == 1"/></Fallback>
             <ForceSuccess><Sequence><ScriptCondition code="why != last"/><Script code="last := why"/>{}</Sequence></ForceSuccess>
           </Sequence></KeepRunningUntilFailure></Sequence>"#,
        r#"<Script code="last := ''"/>"#,
        report("{why}"),
    );
    let (executor, probe) = (graph.executor(&body, json!({})), graph.probe());
    let (level, reports) = (Talker::start(&graph, "/level", INT), reports(&probe));
    wait_for_report(&reports, "no message has come");
    executor.signal(Signal::Stop);
    level.burst([json!({"data": 2})]);
    sleep(Duration::from_secs(3));
    executor.signal(Signal::Cont);
    wait_for_report(&reports, "more than 2 s old");
    assert!(executor.is_running(), "the old message passed for new");
}

#[test]
fn a_guard_that_cannot_keep_up_takes_the_newest_message_and_says_so() {
    let graph = Graph::new();
    let body = format!(
        r#"<ReactiveFallback><Sequence>
             <RosSubscribe topic_name="level" type="{INT}" message.data="{{level}}"/>
             <ScriptCondition code="level == 90"/>
           </Sequence>{FOR_EVER}</ReactiveFallback>"#
    );
    // One message a tick would take longer than the test waits.
    let executor = graph.executor(&body, json!({"tick_rate": 0.5, "wake_on_events": false}));
    let level = Talker::start(&graph, "/level", INT);
    executor.wait_for_line("started");
    level.burst((1..=90).map(|level| json!({"data": level})));
    assert_eq!(executor.wait(), 0);
    executor.wait_for_line("a guard on `/level` fell behind, and missed");
}

#[test]
fn what_a_guards_topic_said_during_a_pause_is_not_played_back() {
    let graph = Graph::new();
    let body = format!(
        r#"<ReactiveFallback><Sequence>
             <RosSubscribe topic_name="level" type="{INT}" message.data="{{level}}"/>
             <Sequence _skipIf="level != 1">{}</Sequence>
             <ScriptCondition code="level > 1"/>
           </Sequence>{FOR_EVER}</ReactiveFallback>"#,
        report("heard")
    );
    let body = format!(r#"<Sequence>{body}<ScriptCondition code="level == 3"/></Sequence>"#);
    let (executor, probe) = (graph.executor(&body, json!({})), graph.probe());
    let level = Talker::start(&graph, "/level", INT);
    level.burst([json!({"data": 1})]);
    wait_for_report(&reports(&probe), "heard");
    probe.trigger("/bt_executor/pause").unwrap();
    level.burst([2, 3].map(|level| json!({"data": level})));
    // A paused executor shows nothing of what it has taken.
    sleep(Duration::from_secs(2));
    probe.trigger("/bt_executor/resume").unwrap();
    assert_eq!(executor.wait(), 0);
}

const BASIC: &str = "test_msgs/srv/BasicTypes";

fn service_guard(attributes: &str) -> String {
    format!(
        r#"<RosService service_name="may" type="{BASIC}" period="0.05" request.bool_value="{{@allowed}}"
                       response.bool_value="{{may}}" {attributes}/>
           <ScriptCondition code="may"/>"#
    )
}

#[test]
fn a_service_guard_lets_one_goal_run_while_it_asks_and_stops_it_on_a_no() {
    let graph = Graph::new();
    let Some(echo) = worker(&graph) else { return };
    let permits = Echo::start(&graph);
    permits.serve("service", "may", BASIC, json!({}));
    let body = format!(
        r#"<Sequence><Script code="allowed := true"/><ReactiveSequence>
             <ForceSuccess><RosSubscribe topic_name="allowed" type="{BOOL}" message.data="{{allowed}}"/></ForceSuccess>
             {}{WORK}
           </ReactiveSequence></Sequence>"#,
        service_guard(r#"max_age="100""#)
    );
    let executor = graph.executor(&body, patient(json!({"tick_rate": 0.01})));
    echo.got(1);
    permits.got(permits.count() + 10);
    let allowed = Talker::start(&graph, "/allowed", BOOL);
    allowed.burst(flags(&[false]));
    assert_eq!((executor.wait(), echo.count()), (1, 1));
    assert_eq!(echo.ended(1), "canceled");
}

#[test]
fn a_named_service_guard_fails_while_its_reply_is_too_old_and_then_recovers() {
    let graph = Graph::new();
    let Some(echo) = worker(&graph) else { return };
    let permits = Echo::start(&graph);
    permits.serve("service", "may", BASIC, json!({}));
    let leaves = format!(
        "version: 1
leaves:
  MayMove:
    service: {BASIC}
    name: may
    period: 0.05
    max_age: 3
    request: {{bool_value: true}}
    outputs: {{why: string}}
    on_failure: why := reason
    success_if: response.bool_value
"
    );
    let parameters = json!({"leaf_files": [graph.file("leaves.yaml", leaves)]});
    let guard = format!(
        r#"<Fallback><MayMove why="{{why}}"/><ForceFailure>{}</ForceFailure></Fallback>"#,
        report("{why}")
    );
    let (_executor, probe) = (
        graph.executor(&guarded(&guard), patient(parameters)),
        graph.probe(),
    );
    echo.got(1);
    permits.0.signal(Signal::Stop);
    assert_eq!(echo.ended(1), "canceled");
    wait_for_report(
        &reports(&probe),
        "the last reply of `may` is more than 3 s old",
    );
    let stopped = echo.count();
    permits.0.signal(Signal::Cont);
    wait_until("the next goal", || echo.count() > stopped);
}

#[test]
fn a_service_guard_asks_anew_after_a_pause_before_it_lets_a_goal_go() {
    let graph = Graph::new();
    let Some(echo) = worker(&graph) else { return };
    let permits = Echo::start(&graph);
    permits.serve("service", "may", BASIC, json!({"hold": true}));
    permits.release(1, "succeed");
    let guard = service_guard(r#"max_age="1000""#).replace("0.05", "500");
    let parameters = patient(json!({"blackboard.allowed": true}));
    let (_executor, probe) = (graph.executor(&guarded(&guard), parameters), graph.probe());
    echo.got(1);
    probe.trigger("/bt_executor/pause").unwrap();
    assert_eq!(echo.ended(1), "canceled");
    probe.trigger("/bt_executor/resume").unwrap();
    permits.got(2);
    assert_eq!(echo.count(), 1);
    permits.release(2, "succeed");
    echo.got(2);
}
