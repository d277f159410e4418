//! The library's service and action servers, against rclpy clients.

use std::sync::{Arc, Mutex};

use bt_executor::ros::{ActionServer, ActionType, GoalRequest, Ros, ServerGoal, ServiceType};
use bt_executor::{PortValue, Value};
use rclrs::{Context, CreateBasicExecutor, SpinOptions};
use serde_json::json;

use crate::support::{GoalStatus, Graph, Process, has_packages, wait_until};

const FIBONACCI: &str = "test_msgs/action/Fibonacci";
const PEER: &str = "BT_EXECUTOR_TEST_PEER";

/// Runs the calling test again in `graph`, where it makes a node with `serve` and spins for good.
/// A process can only be put in a graph through its environment.
pub fn peer<T>(graph: impl FnOnce() -> Graph, serve: impl FnOnce(&Ros) -> T) -> (Graph, Process) {
    if std::env::var_os(PEER).is_some() {
        let arguments = ["peer", "--ros-args", "-r", "count:=remapped"].map(String::from);
        let context = Context::new(arguments.clone(), Default::default()).unwrap();
        let mut executor = context.create_basic_executor();
        let ros = Ros::new(executor.create_node("peer").unwrap()).unwrap();
        ros.set_arguments(&arguments).unwrap();
        let _served = serve(&ros);
        std::thread::spawn(|| {
            std::io::stdin().lines().for_each(drop);
            std::process::exit(0);
        });
        panic!("{:?}", executor.spin(SpinOptions::default()));
    }
    let graph = graph();
    let mut command = graph.command(std::env::current_exe().unwrap());
    let test = std::thread::current().name().unwrap().to_owned();
    command
        .args(["--exact", &test, "--nocapture"])
        .env(PEER, "1");
    let process = Process::spawn("peer", &mut command);
    (graph, process)
}

/// Order 0 is rejected, 1 succeeds at once, 2 is dropped, and any other runs until it is cancelled.
fn counting_server(ros: &Ros, name: &str) -> ActionServer {
    let action = ActionType::load(FIBONACCI).unwrap();
    let sequence = |text: &str| action.result.record([("sequence", text.into())]);
    let running = Arc::new(Mutex::new(Vec::<ServerGoal>::new()));
    let (started, polled) = (running.clone(), running.clone());
    let on_goal =
        move |request: GoalRequest| match i32::from_value(request.goal().field("order").unwrap())
            .unwrap()
        {
            0 => drop(request),
            1 => request.accept().succeed(&sequence("0;1")),
            2 => drop(request.accept()),
            _ => started.lock().unwrap().push(request.accept()),
        };
    let on_cancel = move |id| {
        let mut running = running.lock().unwrap();
        let goal = running
            .extract_if(.., |goal| goal.id() == id)
            .next()
            .unwrap();
        assert!(goal.is_canceling());
        goal.canceled(&sequence("9"));
    };
    ros.poll_until(move || {
        let feedback = action.feedback.record([("sequence", "5".into())]);
        polled
            .lock()
            .unwrap()
            .iter()
            .for_each(|goal| goal.feedback(&feedback));
        false
    });
    ActionServer::new(ros, name, action, on_goal, on_cancel).unwrap()
}

#[test]
fn an_action_server_rejects_succeeds_aborts_and_cancels_under_its_remapped_name() {
    if !has_packages(&["test_msgs"]) {
        return;
    }
    let (graph, _peer) = peer(Graph::new, |ros| counting_server(ros, "count"));
    let probe = graph.probe();
    let send = |order: i32| probe.send_goal("/remapped", FIBONACCI, json!({"order": order}));
    assert!(!send(0).accepted);
    let outcome = send(1).outcome();
    assert_eq!(
        (outcome.status, outcome.result),
        (GoalStatus::Succeeded, json!({"sequence": [0, 1]}))
    );
    assert_eq!(send(2).outcome().status, GoalStatus::Aborted);
    let (cancelled, untouched) = (send(3), send(3));
    cancelled.wait_for_feedback("feedback", |feedback| feedback["sequence"] == json!([5]));
    assert!(cancelled.cancel());
    let outcome = cancelled.outcome();
    assert_eq!(
        (outcome.status, outcome.result),
        (GoalStatus::Canceled, json!({"sequence": [9]}))
    );
    assert!(!untouched.has_ended());
}

#[test]
fn a_dropped_action_server_aborts_its_goals_and_leaves_the_graph() {
    if !has_packages(&["test_msgs"]) {
        return;
    }
    let (graph, peer) = peer(Graph::new, |ros| {
        let mut server = Some(counting_server(ros, "doomed"));
        let trigger = ServiceType::load("std_srvs/srv/Trigger").unwrap();
        ros.service_server("drop", trigger, move |_, reply| {
            let dropped = Value::Bool(server.take().is_some());
            reply
                .send(&trigger.response.record([("success", dropped)]))
                .unwrap();
        })
    });
    let probe = graph.probe();
    let goal = probe.send_goal("/doomed", FIBONACCI, json!({"order": 3}));
    goal.wait_for_feedback("feedback", |_| true);
    probe.trigger("/drop").unwrap();
    assert_eq!(goal.outcome().status, GoalStatus::Aborted);
    wait_until("no endpoint", || {
        !probe.endpoints("/peer").to_string().contains("doomed")
    });
    assert!(peer.is_running());
}

#[test]
fn a_server_can_answer_from_the_callback_of_its_own_call() {
    let (graph, _peer) = peer(Graph::new, |ros| {
        let service = ServiceType::load("std_srvs/srv/SetBool").unwrap();
        let inner = ros.service_server("inner", service, |request, reply| {
            let negated = Value::Bool(request.field("data") == Some(&Value::Bool(false)));
            reply
                .send(&service.response.record([("success", negated)]))
                .unwrap();
        });
        let (client, mut calls) = (ros.service_client("inner", service).unwrap(), Vec::new());
        let outer = ros.service_server("outer", service, move |request, reply| {
            calls.push(client.call(&request, move |response| reply.send(&response).unwrap()));
        });
        (inner.unwrap(), outer.unwrap())
    });
    let probe = graph.probe();
    for data in [true, false] {
        let response = probe.call("/outer", "std_srvs/srv/SetBool", json!({"data": data}));
        assert_eq!(response["success"], !data);
    }
}
