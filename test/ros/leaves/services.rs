//! `RosService`.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::support::{Signal, has_packages};

const BASIC: &str = "test_msgs/srv/BasicTypes";

fn call(attributes: &str) -> String {
    format!(r#"<RosService service_name="echo" type="{BASIC}" {attributes}/>"#)
}

fn serving(graph: &Graph, hold: bool) -> Option<Echo> {
    let echo = has_packages(&["test_msgs"]).then(|| Echo::start(graph))?;
    echo.serve("service", "echo", BASIC, json!({"hold": hold}));
    Some(echo)
}

#[test]
fn a_response_wakes_the_tree_and_lands_on_the_blackboard() {
    let graph = Graph::new();
    let Some(echo) = serving(&graph, false) else {
        return;
    };
    let body = format!(
        r#"<Sequence><Script code="n := 41; why := 'old'"/>{}
           <ScriptCondition code="m == 41 &amp;&amp; all.string_value == 'hi' &amp;&amp; why == ''"/></Sequence>"#,
        call(
            r#"request.int32_value="{n}" request.string_value="hi" response.int32_value="{m}" response="{all}" error="{why}""#
        )
    );
    // The timer would not tick again before the test gave up.
    assert_eq!(
        graph
            .executor(&body, patient(json!({"tick_rate": 0.01})))
            .wait(),
        0
    );
    assert_eq!(echo.count(), 1);
}

#[test]
fn an_absent_server_fails_only_the_leaf_that_is_ticked_and_is_named() {
    let graph = Graph::new();
    let leaf = |name| {
        format!(
            r#"<RosService service_name="{name}" type="std_srvs/srv/Trigger" server_wait_timeout="0.2"/>"#
        )
    };
    let body = format!("<Sequence>{}{}</Sequence>", leaf("nobody"), leaf("unused"));
    let executor = graph.executor(&body, patient(json!({})));
    assert_eq!(executor.wait(), 1);
    executor.wait_for_line("service `/nobody` did not appear within 0.2 s");
    assert!(!executor.output().contains("unused"));
}

#[test]
fn a_service_of_the_right_name_and_another_type_is_named_with_both_types() {
    let graph = Graph::new();
    let Some(_echo) = serving(&graph, false) else {
        return;
    };
    let leaf = call("").replace(BASIC, "std_srvs/srv/Trigger");
    let body = format!(r#"<RetryUntilSuccessful num_attempts="-1">{leaf}</RetryUntilSuccessful>"#);
    let executor = graph.executor(&body, json!({"server_wait_timeout": 0.2}));
    executor.wait_for_line(&format!("it is a {BASIC}, not a std_srvs/srv/Trigger"));
}

#[test]
fn a_late_server_is_used_and_a_halted_request_is_never_sent() {
    let graph = Graph::new();
    let body = format!(
        r#"<Sequence><ForceSuccess><Timeout msec="50">{}</Timeout></ForceSuccess>{}{}</Sequence>"#,
        call(r#"request.int8_value="1""#),
        report("halted"),
        call(r#"request.int8_value="2""#),
    );
    if !has_packages(&["test_msgs"]) {
        return;
    }
    let (executor, probe) = (graph.executor(&body, patient(json!({}))), graph.probe());
    wait_for_report(&reports(&probe), "halted");
    let echo = serving(&graph, false).unwrap();
    assert_eq!(executor.wait(), 0);
    assert_eq!((&echo.got(1)["int8_value"], echo.count()), (&json!(2), 1));
}

#[test]
fn an_unanswered_request_times_out_and_is_not_sent_twice() {
    let graph = Graph::new();
    let Some(echo) = serving(&graph, true) else {
        return;
    };
    let body = format!(
        "<Fallback>{}{}</Fallback>",
        call(r#"response_timeout="0.3" error="{why}""#),
        report("{why}")
    );
    let (_executor, probe) = (
        graph.executor(&body, patient(json!({"on_finish": "stay"}))),
        graph.probe(),
    );
    wait_for_report(
        &reports(&probe),
        "service `/echo` did not answer within 0.3 s",
    );
    echo.got(1);
    assert_eq!(echo.count(), 1);
}

#[test]
fn a_server_that_dies_is_reported_lost() {
    let graph = Graph::with_lease(Duration::from_secs(4));
    let Some(echo) = serving(&graph, true) else {
        return;
    };
    let executor = graph.executor(&call(""), patient(json!({})));
    echo.got(1);
    echo.0.signal(Signal::Kill);
    assert_eq!(executor.wait(), 1);
    executor.wait_for_line("server lost");
}

#[test]
fn a_response_that_has_arrived_is_not_counted_late_after_a_stall() {
    let graph = Graph::new();
    let Some(echo) = serving(&graph, true) else {
        return;
    };
    let executor = graph.executor(&call(r#"response_timeout="3""#), patient(json!({})));
    echo.got(1);
    executor.signal(Signal::Stop);
    echo.release(1, "succeed");
    echo.ended(1);
    // The stall has to outlast the timeout.
    std::thread::sleep(Duration::from_millis(3200));
    executor.signal(Signal::Cont);
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_late_response_does_not_reach_the_next_run() {
    let graph = Graph::new();
    let Some(echo) = serving(&graph, true) else {
        return;
    };
    let body = format!(
        r#"<Sequence><Script code="n := 0"/>
             <RetryUntilSuccessful num_attempts="2"><Sequence><Script code="n += 1"/>
               <Parallel success_count="1" failure_count="1">{}
                 <ForceFailure _skipIf="n == 2">{}</ForceFailure></Parallel>
             </Sequence></RetryUntilSuccessful>
             <ScriptCondition code="answer == 2"/></Sequence>"#,
        call(r#"request.int8_value="{n}" response.int8_value="{answer}""#),
        cue("again"),
    );
    let (executor, probe) = (graph.executor(&body, patient(json!({}))), graph.probe());
    echo.got(1);
    give_cue(&probe, "/again");
    echo.got(2);
    echo.release(1, "succeed");
    echo.ended(1);
    echo.release(2, "succeed");
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_pause_keeps_the_response_and_a_reload_outlives_it() {
    let graph = Graph::new();
    let Some(echo) = serving(&graph, true) else {
        return;
    };
    let body = format!("<Sequence>{}{}</Sequence>", call(""), report("answered"));
    let (executor, probe) = (
        graph.executor(&body, patient(json!({"on_finish": "stay"}))),
        graph.probe(),
    );
    let order = |name: &str| drop(probe.trigger(&format!("/bt_executor/{name}")).unwrap());
    echo.got(1);
    ["halt", "reload", "start"].into_iter().for_each(order);
    echo.got(2);
    order("pause");
    for number in [1, 2] {
        echo.release(number, "succeed");
        echo.ended(number);
    }
    order("resume");
    wait_for_report(&reports(&probe), "answered");
    assert!(executor.is_running() && echo.count() == 2);
}

#[test]
fn leaves_in_subtrees_share_a_client_and_each_gets_its_own_response() {
    let graph = Graph::new();
    let Some(echo) = serving(&graph, false) else {
        return;
    };
    let calls: String = (0..100)
        .map(|n| format!(r#"<SubTree ID="Call" n="{n}"/>"#))
        .collect();
    let file = format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
             <BehaviorTree ID="Main"><Parallel success_count="-1">{calls}</Parallel></BehaviorTree>
             <BehaviorTree ID="Call"><Sequence>{}<ScriptCondition code="m == n"/></Sequence></BehaviorTree>
           </root>"#,
        call(r#"request.int32_value="{n}" response.int32_value="{m}""#)
    );
    let (executor, probe) = (
        graph.executor(&file, patient(json!({"on_finish": "stay"}))),
        graph.probe(),
    );
    executor.wait_for_line("SUCCESS");
    probe.trigger("/bt_executor/reload").unwrap();
    assert_eq!(echo.0.request("client_count", json!({"name": "/echo"})), 1);
}

#[test]
fn a_key_that_does_not_fit_is_a_fault_and_nothing_is_sent() {
    let graph = Graph::new();
    let Some(echo) = serving(&graph, false) else {
        return;
    };
    let body = format!(
        r#"<Sequence><Script code="n := 128"/>{}</Sequence>"#,
        call(r#"request.int8_value="{n}""#)
    );
    let executor = graph.executor(&body, patient(json!({})));
    assert_eq!(executor.wait(), 3);
    executor.wait_for_line("port `request.int8_value`: expected a whole number from -128 to 127");
    assert_eq!(echo.count(), 0);
}

/// Cyclone DDS hands them to every client, and its RMW unpacks each before it sees whose it is.
#[test]
fn the_replies_to_other_clients_take_no_memory() {
    const REPLY_KB: usize = 50;
    const REPLIES: usize = 100;
    let graph = Graph::new();
    let Some(echo) = serving(&graph, false) else {
        return;
    };
    let probe = graph.probe();
    let reports = reports(&probe);
    let round = |name| format!("{}{}{}", cue(name), call(""), report(name));
    let (before, after) = (round("before"), round("after"));
    let body = format!("<Sequence>{before}{after}{FOR_EVER}</Sequence>");
    let executor = graph.executor(&body, patient(json!({})));
    // Its own reply comes after those to the others, which it has then seen.
    let memory_after = |name, replies| {
        for _ in 0..replies {
            let request = json!({"string_value": "x".repeat(REPLY_KB << 10)});
            probe.call("/echo", BASIC, request);
        }
        give_cue(&probe, name);
        wait_for_report(&reports, name);
        executor.usage().private_kb
    };
    let before = memory_after("before", 10);
    let growth = memory_after("after", REPLIES).saturating_sub(before);
    echo.got(12 + REPLIES);
    // The middleware's own buffers take up to 2 MB as they are first used.
    assert!(growth < REPLIES * REPLY_KB * 4 / 5, "{growth} kB");
}
