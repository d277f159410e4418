//! Actions under rcl's rules for names, and our servers under its rules for cancels.

use super::*;
use crate::support::{Signal, has_packages, wait_until};

fn remapped(graph: &Graph, body: &str, rules: &[String]) -> Process {
    let parameters = patient(json!({"tree_file": graph.tree_file(body)}));
    let mut command = graph.node_command("bt_executor", &parameters);
    command.args(rules.iter().flat_map(|rule| ["-r", rule]));
    Process::spawn("bt_executor", &mut command)
}

#[test]
fn a_service_and_an_action_can_have_one_name() {
    let graph = Graph::new();
    let _mock = Mock::stock(&graph, json!([{}]));
    let service = r#"<RosService service_name="work" type="std_srvs/srv/Trigger"/>"#;
    // The service is the executor's own, which agrees to resume a tree that is not paused.
    let rules = ["~/resume:=/work".into()];
    let executor = remapped(&graph, &sequence(&[service, &work(1, "")]), &rules);
    assert_eq!(executor.wait(), 0, "{}", executor.output());
}

#[test]
fn an_action_follows_the_rules_for_topics_and_not_those_for_services() {
    let graph = Graph::new();
    let _mock = Mock::new(&graph)
        .with_plans(json!([{}]))
        .offering("moved", false);
    let rules = ["rosservice://work:=wrong", "rostopic://work:=moved"].map(String::from);
    assert_eq!(remapped(&graph, &work(1, ""), &rules).wait(), 0);
}

#[test]
fn the_guardian_follows_an_action_that_is_remapped_by_its_five_parts() {
    let graph = Graph::new();
    let mock = Mock::new(&graph).with_plans(json!([{"work": "never"}]));
    mock.offer("moved", FIBONACCI, false);
    let rules = [
        "send_goal",
        "get_result",
        "cancel_goal",
        "feedback",
        "status",
    ]
    .map(|part| format!("work/_action/{part}:=moved/_action/{part}"));
    let executor = remapped(&graph, &work(1, ""), &rules);
    mock.wait_for("started", 1);
    executor.signal(Signal::Kill);
    mock.wait_for("canceled", 1);
    executor.wait();
}

/// The code and the number of goals of each reply. The server's goal ends only after `release`.
fn cancel_replies(probe: &Probe, action: (&str, &str, Value), release: impl Fn()) -> Value {
    let (name, type_name, goal) = action;
    let cancel = |id: &str, seconds: i32| {
        let byte = |at: usize| u8::from_str_radix(&id[2 * at..][..2], 16).unwrap();
        let uuid = Vec::from_iter((0..16).map(byte));
        let info = json!({"goal_info": {"goal_id": {"uuid": uuid}, "stamp": {"sec": seconds}}});
        let service = format!("{name}/_action/cancel_goal");
        let reply = probe.call(&service, "action_msgs/srv/CancelGoal", info);
        json!([
            reply["return_code"],
            reply["goals_canceling"].as_array().unwrap().len()
        ])
    };
    let (any, unknown) = ("00".repeat(16), "07".repeat(16));
    let mut replies = json!({"all of none": cancel(&any, 0), "unknown": cancel(&unknown, 0)});
    let goal = probe.send_goal(name, type_name, goal);
    release();
    replies["unknown or old"] = cancel(&unknown, 1);
    replies["running"] = cancel(&goal.id, 0);
    replies["canceling"] = cancel(&goal.id, 0);
    replies["all of the canceling"] = cancel(&any, 0);
    release();
    goal.outcome();
    replies["ended"] = cancel(&goal.id, 0);
    replies
}

#[test]
fn our_action_servers_answer_cancels_as_rcl_action_does() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::new();
    let slow = |gate| json!({"work": "never", "stop": gate});
    let (mock, probe) = (
        Mock::stock(&graph, json!([slow("1"), slow("2")])),
        graph.probe(),
    );
    let _executor = graph.executor(&work(2, ""), patient(json!({"autostart": false})));
    let replies = |action, order: i32| {
        let has_started = std::cell::Cell::new(false);
        cancel_replies(&probe, action, || match has_started.replace(true) {
            false => wait_until("the goal", || mock.active() == [i64::from(order)]),
            true => mock.open(&order.to_string()),
        })
    };
    let theirs = replies(("/work", FIBONACCI, json!({"order": 1})), 1);
    assert_eq!(
        replies(("/bt_execution", EXECUTE_TREE, json!({})), 2),
        theirs
    );
    assert_eq!(theirs["unknown"], json!([2, 0]));
}
