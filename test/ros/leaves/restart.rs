//! Services, guards and queues in a run that goes on after a restart.

use super::*;
use crate::support::{Signal, wait_until};

const TRIGGER: &str = "std_srvs/srv/Trigger";
const INT: &str = "std_msgs/msg/Int32";

fn start(graph: &Graph, body: &str) -> Process {
    let kept = graph.folder().join("kept");
    graph.executor(
        body,
        patient(json!({"state_dir": kept, "on_restart": "resume"})),
    )
}

fn stop(executor: Process) {
    executor.signal(Signal::Term);
    assert_eq!(executor.wait(), 130);
}

fn call(name: &str, attributes: &str) -> String {
    format!(r#"<RosService service_name="{name}" type="{TRIGGER}" {attributes}/>"#)
}

#[test]
fn a_call_in_doubt_fails_aloud_and_is_not_repeated() {
    let graph = Graph::new();
    let echo = Echo::start(&graph);
    echo.serve("service", "first", TRIGGER, json!({}));
    echo.serve("service", "second", TRIGGER, json!({"hold": true}));
    let body = format!(
        "<Sequence>{}{}</Sequence>",
        call("first", ""),
        call("second", "")
    );
    let executor = start(&graph, &body);
    echo.got(2);
    drop(executor);
    let executor = start(&graph, &body);
    assert_eq!(executor.wait(), 1);
    assert!(
        executor
            .output()
            .contains("may have been carried out, and is not sent again")
    );
    assert_eq!(echo.count(), 2);
}

#[test]
fn a_call_that_only_waited_for_its_server_is_made() {
    let graph = Graph::new();
    let executor = start(&graph, &call("late", ""));
    wait_until("a save", || graph.folder().join("kept/run.state").exists());
    drop(executor);
    let (executor, echo) = (start(&graph, &call("late", "")), Echo::start(&graph));
    executor.wait_for_line("goes on");
    echo.serve("service", "late", TRIGGER, json!({}));
    assert_eq!((executor.wait(), echo.count()), (0, 1));
}

#[test]
fn a_response_that_came_in_a_pause_is_kept() {
    let graph = Graph::new();
    let (echo, probe) = (Echo::start(&graph), graph.probe());
    echo.serve("service", "slow", TRIGGER, json!({"hold": true}));
    let executor = start(&graph, &call("slow", ""));
    echo.got(1);
    probe.trigger("/bt_executor/pause").unwrap();
    let saved = || std::fs::read(graph.folder().join("kept/run.state")).unwrap();
    let before = saved();
    echo.release(1, "succeed");
    wait_until("the response to be saved", || saved() != before);
    drop((executor, probe));
    let executor = start(&graph, &call("slow", ""));
    graph.probe().trigger("/bt_executor/resume").unwrap();
    assert_eq!((executor.wait(), echo.count()), (0, 1));
}

/// A guard that has heard nothing yet would halt the steps, which would then begin again.
#[test]
fn guards_hear_from_the_robot_before_the_first_tick_so_that_their_work_keeps_its_place() {
    let graph = Graph::new();
    let (echo, probe) = (Echo::start(&graph), graph.probe());
    echo.serve("service", "may", TRIGGER, json!({}));
    let level = probe.topic("/level", INT);
    level.publish_every(0.05, json!({"data": 1}));
    let level_guard =
        format!(r#"<RosSubscribe topic_name="level" type="{INT}" message.data="{{level}}"/>"#);
    let body = format!(
        r#"<Sequence>{}<ReactiveSequence>{}{level_guard}<Sequence>
             <Log message="the first step"/><WaitUntil><ScriptCondition code="level == 2"/></WaitUntil>
           </Sequence></ReactiveSequence></Sequence>"#,
        until(&level_guard),
        call("may", r#"period="0.1" max_age="100""#)
    );
    let executor = start(&graph, &body);
    executor.wait_for_line("the first step");
    stop(executor);
    drop((echo, probe));

    let executor = start(&graph, &body);
    executor.wait_for_line("goes on");
    let (echo, probe) = (Echo::start(&graph), graph.probe());
    echo.serve("service", "may", TRIGGER, json!({}));
    echo.got(1);
    (probe.topic("/level", INT)).publish_every(0.05, json!({"data": 2}));
    assert_eq!(executor.wait(), 0);
    assert!(!executor.output().contains("the first step"));
}

/// The `Sleep` takes a tick. A subscriber that had the last one would be waited for as a guard.
#[test]
fn queued_messages_are_kept_and_each_counts_once() {
    let graph = Graph::new();
    let body = format!(
        r#"<Sequence><Script code="count := 0"/><Repeat num_cycles="4"><Sequence>
             <RosWaitMessage topic_name="press" type="{INT}" queued="true" message.data="{{got}}"/>
             <Script code="count += 1"/><ScriptCondition code="got == count"/>
             <Sequence _skipIf="count != 1">{}<Sleep msec="1"/><Log message="three have come"/>{}</Sequence>
             <Log message="counted {{count}}"/>
           </Sequence></Repeat></Sequence>"#,
        until(&format!(
            r#"<Sequence><RosSubscribe topic_name="press" type="{INT}" qos.depth="1000" message.data="{{last}}"/>
               <ScriptCondition code="last == 3"/></Sequence>"#
        )),
        cue("go")
    );
    let executor = start(&graph, &body);
    let button = Talker::start(&graph, "/press", INT);
    executor.wait_for_line("started");
    button.burst((1..=3).map(|number| json!({"data": number})));
    executor.wait_for_line("three have come");
    stop(executor);

    let (executor, probe) = (start(&graph, &body), graph.probe());
    give_cue(&probe, "/go");
    executor.wait_for_line("counted 3");
    let button = probe.topic("/press", INT);
    button.publish_every(0.05, json!({"data": 4}));
    assert_eq!(executor.wait(), 0);
}
