//! Leaves share one client for each action, which outlives their trees.

use serde_json::json;

use super::*;
use crate::support::wait_until;

fn clients(probe: &Probe) -> usize {
    let endpoints = probe.endpoints(NODE);
    let subscriptions = endpoints["subscriptions"].as_array().unwrap().iter();
    (subscriptions.filter(|name| name.as_str().unwrap().ends_with("/_action/status"))).count()
}

#[test]
fn five_hundred_leaves_share_one_client_and_each_gets_its_own_result() {
    let graph = Graph::new();
    let (mock, probe) = (Mock::unruly(&graph, json!([])), graph.probe());
    mock.draw_from(json!([{"work": [0, 0.2]}]), 17);
    let branch = |order: usize| {
        let leaf = work(order, &format!(r#"result.sequence.0="{{got{order}}}""#));
        let spelling = [r#""work""#, r#""/work""#][order % 2];
        let leaf = leaf.replace(r#""work""#, spelling);
        sequence(&[&leaf, &check(&format!("got{order} == {order}"))])
    };
    let body = format!(
        "<Parallel>{}</Parallel>",
        (1..=500).map(branch).collect::<String>()
    );
    let executor = graph.executor(&body, patient(json!({"on_finish": "stay"})));
    executor.wait_for_line("ended with SUCCESS");
    probe.trigger("/bt_executor/reload").unwrap();
    probe.trigger("/bt_executor/start").unwrap();
    executor.wait_for_lines("ended with SUCCESS", 2);
    assert_eq!((clients(&probe), mock.count("succeeded")), (1, 1000));
}

#[test]
fn a_thousand_reloads_with_a_live_goal_leave_nothing_behind() {
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{"work": "never"}])),
        graph.probe(),
    );
    let executor = run(&graph, &work(1, ""));
    mock.wait_for("started", 1);
    let after_reloads = |count| {
        (0..count).for_each(|_| drop(probe.trigger("/bt_executor/reload").unwrap()));
        (executor.usage(), probe.endpoints(NODE))
    };
    let ((before, endpoints), (after, endpoints_after)) = (after_reloads(100), after_reloads(1000));
    assert!(
        after.resident_kb < before.resident_kb + 5000,
        "{before:?} {after:?}"
    );
    assert_eq!(
        (after.open_files, endpoints_after),
        (before.open_files, endpoints)
    );
    wait_until("the threads to be as before", || {
        executor.usage().threads <= before.threads
    });
    probe.trigger("/bt_executor/halt").unwrap();
    mock.wait_until_idle();
}

#[test]
fn clients_for_names_that_come_from_a_key_do_not_pile_up() {
    let graph = Graph::new();
    let probe = graph.probe();
    let leaf = work(1, r#"server_wait_timeout="0""#).replace(r#""work""#, r#""{name}""#);
    let body = format!(
        r#"<RetryUntilSuccessful num_attempts="80">
        <Sequence><Script code="name := name .. 'a'"/>{leaf}</Sequence></RetryUntilSuccessful>"#
    );
    let executor = graph.executor(&body, json!({"blackboard.name": "a", "on_finish": "stay"}));
    assert_fails(&executor, "no server");
    wait_until("the oldest clients to be closed", || {
        (60..=66).contains(&clients(&probe))
    });
}

#[test]
fn a_leaf_works_in_nested_subtrees_with_only_its_data_ports_remapped() {
    let graph = Graph::new();
    let _mock = Mock::stock(&graph, json!([]));
    let level = |depth| {
        format!(
            r#"<BehaviorTree ID="Level{depth}">
            <SubTree ID="Level{}" in="{{in}}" out="{{out}}"/></BehaviorTree>"#,
            depth + 1
        )
    };
    let file = format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><Sequence><SubTree ID="Level0" in="7" out="{{got}}"/>{}</Sequence>
        </BehaviorTree>{}<BehaviorTree ID="Level5">{}</BehaviorTree></root>"#,
        check("got == 7"),
        (0..5).map(level).collect::<String>(),
        work("{in}", r#"result.sequence.0="{out}""#)
    );
    assert_eq!(run(&graph, &file).wait(), 0);
}
