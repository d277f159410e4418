//! Trees with hundreds of actions, and publishers that the middleware keeps waiting.

use bt_executor::ros::MessageType;
use bt_executor::{Cx, Status};
use rclrs::QoSProfile;
use serde_json::json;

use super::*;
use crate::support::{Signal, wait_until};

#[test]
fn of_very_many_actions_the_later_ones_get_their_endpoints_with_their_first_goal() {
    let graph = Graph::new();
    let (mock, probe) = (
        Mock::stock(&graph, json!([{}, {"work": "never"}])),
        graph.probe(),
    );
    let health = Health::of(&probe);
    let unused = |n| work(1, "").replace(r#""work""#, &format!(r#""unused{n}""#));
    let unused: String = (0..200).map(unused).collect();
    let skipped = format!(r#"<Sequence _skipIf="true">{unused}</Sequence>"#);
    let executor = run(
        &graph,
        &sequence(&[&skipped, &until("go", IDLE), &work(1, ""), &work(2, "")]),
    );
    health.wait_for("every server but one to be missing", |it| {
        let missing = it["servers_missing"].as_str().unwrap();
        missing.split(", ").count() == 200 && !missing.contains("/work")
    });
    let goal_clients = || {
        probe.endpoints(NODE)["clients"]
            .to_string()
            .matches("send_goal")
            .count()
    };
    wait_until("the first clients", || goal_clients() == 64);

    set(&probe, "go", true);
    mock.wait_for("succeeded", 1);
    mock.wait_for("started", 2);
    wait_until("one more client", || goal_clients() == 65);
    executor.signal(Signal::Int);
    assert_eq!((executor.wait(), mock.active()), (130, vec![]));
}

/// A publisher that keeps all has room for 5,000 messages. Each further one waits for 0.1 s.
#[test]
fn a_publisher_whose_subscriber_has_frozen_holds_up_no_tick_and_its_queue_is_bounded() {
    be_custom_executor(|nodes, ros| {
        let string = MessageType::load("std_msgs/msg/String").unwrap();
        let qos = QoSProfile::topics_default().keep_all();
        let publisher = std::sync::Arc::new(ros.publisher("flood", string, qos).unwrap());
        let message = string.record([("data", "x".repeat(1000).as_str().into())]);
        nodes.action("Flood", move |_: &(), _: &mut Cx| {
            let refusal =
                std::iter::repeat_with(|| publisher.publish(&message)).find_map(Result::err);
            println!(
                "{} for {} subscriber",
                refusal.unwrap(),
                publisher.subscriber_count()
            );
            Ok(Status::Success)
        });
    });
    let graph = Graph::new();
    let (probe, listener) = (graph.probe(), graph.python("test/support/probe.py", &[]));
    let topic = json!({"topic": "/flood", "type_name": "std_msgs/msg/String", "qos": {}});
    listener.request("subscribe", topic);
    let executor = run_custom(&graph, &sequence(&[&until("go", IDLE), "<Flood/>"]));
    listener.request("wait_for_publisher", json!({"topic": "/flood"}));
    executor.wait_for_line("started");
    probe.wait_for_node(NODE);
    listener.signal(Signal::Stop);
    set(&probe, "go", true);
    executor.wait_for_line("/flood has 64 MiB waiting to be sent");
    assert_eq!(executor.wait(), 0);
}
