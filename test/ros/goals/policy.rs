//! `btx policy`, against the endpoints that the nodes really make, and under SROS2 itself.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::*;
use crate::support::{Ros2, Signal, binary, has_packages, project, skip, wait_until};

/// It has a leaf of each kind, and each waits behind the goal.
fn tree() -> String {
    let work = work(1, r#"_uses="motion""#);
    format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><Sequence>
            <NodeName/>
            <RosWaitMessage topic_name="go" type="std_msgs/msg/Empty"/>
            <RosPublish topic_name="~/said" type="std_msgs/msg/Empty"/>
            {work}
            <SubTree ID="Part"/>
        </Sequence></BehaviorTree>
        <BehaviorTree ID="Part"><Sequence>
            <RosService service_name="ask" type="std_srvs/srv/Trigger"/>
            <RosSubscribe topic_name="/level" type="std_msgs/msg/Bool"/>
            <Halt/>
        </Sequence></BehaviorTree></root>"#
    )
}

const LEAVES: &str = "
version: 1
leaves:
  Halt: {cancel: test_msgs/action/Fibonacci, name: arm}
serve:
  part: {service: std_srvs/srv/Trigger, tree: Part}
";

/// The executor's arguments for [`tree`].
fn arguments(graph: &Graph, more: &str) -> Vec<OsString> {
    let parameters = patient(json!({
        "tree_file": graph.tree_file(&tree()),
        "leaf_files": [graph.file("leaves.yaml", LEAVES)],
        "python_files": [project("test/hosts/python/robot_leaves.py")],
    }));
    let mut command = graph.node_command("", &parameters);
    let words = command.args(more.split(' ')).get_args();
    words.map(Into::into).collect()
}

/// The policy, and what was said beside it.
fn policy(graph: &Graph, options: &[&str], arguments: &[OsString]) -> (String, String) {
    let mut btx = graph.command(binary("btx"));
    let output = btx
        .arg("policy")
        .args(options)
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(output.stdout), text(output.stderr))
}

/// A profile's rights as `publish /name`, with each action as its five parts.
fn rights(policy: &str, node: &str) -> BTreeSet<String> {
    let (_, profile) = policy.split_once(&format!(r#" node="{node}">"#)).unwrap();
    let (mut rights, mut right) = (BTreeSet::new(), "");
    for line in profile.split("</profile>").next().unwrap().lines() {
        if let Some((start, _)) = line.split_once(r#"="ALLOW""#) {
            right = start.rsplit(' ').next().unwrap();
        } else if let Some(name) = line.split(['>', '<']).nth(2).filter(|it| !it.is_empty()) {
            let parts = |service, topic| {
                let services = ["send_goal", "get_result", "cancel_goal"].map(|it| (service, it));
                let all = services
                    .into_iter()
                    .chain([(topic, "feedback"), (topic, "status")]);
                all.map(|(right, part)| format!("{right} {name}/_action/{part}"))
            };
            match right {
                "call" => rights.extend(parts("request", "subscribe")),
                "execute" => rights.extend(parts("reply", "publish")),
                _ => _ = rights.insert(format!("{right} {name}")),
            }
        }
    }
    rights
}

#[track_caller]
fn assert_has_exactly(probe: &Probe, node: &str, rights: &BTreeSet<String>) {
    let mut last = None;
    wait_until(
        &format!("{node} to have the endpoints of its profile"),
        || {
            let (endpoints, mut made) = (probe.endpoints(node), BTreeSet::new());
            for (right, list) in [
                ("publish", "publishers"),
                ("subscribe", "subscriptions"),
                ("reply", "services"),
                ("request", "clients"),
            ] {
                let names = endpoints[list].as_array().unwrap().iter();
                made.extend(names.map(|name| format!("{right} {}", name.as_str().unwrap())));
            }
            let difference = format!("{:?}", Vec::from_iter(made.symmetric_difference(rights)));
            if last.replace(difference.clone()).as_ref() != Some(&difference) {
                println!("not in both: {difference}");
            }
            made == *rights
        },
    );
}

#[test]
fn the_policy_has_exactly_the_endpoints_of_the_executor_its_guardian_and_its_host() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::new();
    let more = "-p use_sim_time:=true -e /cell -r __ns:=/r -r __node:=bt -r rosservice://ask:=/asked \
        -r work:=toil -r /r/arm/_action/cancel_goal:=/stop/_action/cancel_goal -r /rosout:=log";
    let arguments = arguments(&graph, more);
    let (policy, _) = policy(&graph, &[], &arguments);
    assert!(policy.contains(r#"<enclave path="/cell">"#), "{policy}");
    let executor = Process::spawn("bt", graph.command(binary("bt_executor")).args(arguments));
    let probe = graph.probe();
    assert_has_exactly(&probe, "/r/bt", &rights(&policy, "bt"));
    let mut host = rights(&policy, "bt_python_host");
    // Humble has no such service.
    host.retain(|it| env!("ROS_DISTRO") != "humble" || !it.contains("type_description"));
    assert_has_exactly(&probe, "/r/bt_python_host", &host);
    // It subscribes only after a kill.
    let mut guardian = rights(&policy, "_bt_guardian");
    assert!(guardian.remove("subscribe /r/toil/_action/status"));
    assert!(guardian.remove("subscribe /r/arm/_action/status"));
    let pid = wait_for("a guardian", || executor.guardian());
    assert_has_exactly(&probe, &format!("/r/_bt_guardian_{pid}"), &guardian);
}

#[test]
fn the_policy_has_exactly_the_endpoints_of_the_navigator() {
    if !has_packages(&["nav2_msgs", "tf2_msgs", "bond"]) {
        return;
    }
    let graph = Graph::new();
    let body = r#"<GoalUpdater input_goal="{goal}" output_goal="{new}"><Sequence>
        <IsPathValid path="{path}"/><IsStuck/><Spin/><ClearEntireCostmap service_name="clear"/>
    </Sequence></GoalUpdater>"#;
    let parameters = json!({
        "default_nav_to_pose_bt_xml": graph.tree_file(body),
        "default_nav_through_poses_bt_xml": graph.tree_file("<Wait/>"),
        "odom_topic": "wheels",
        "autostart_node": true,
        "use_sim_time": true,
    });
    let mut command = graph.node_command("bt_navigator", &parameters);
    let arguments = Vec::from_iter(command.get_args().map(Into::into));
    let (policy, _) = policy(&graph, &["--navigator"], &arguments);
    let _navigator = Process::spawn("bt_navigator", &mut command);
    assert_has_exactly(
        &graph.probe(),
        "/bt_navigator",
        &rights(&policy, "bt_navigator"),
    );
}

#[test]
fn a_name_from_a_key_gets_a_warning_and_can_be_allowed_by_hand() {
    let graph = Graph::new();
    let tree = graph.tree_file(r#"<RosPublish topic_name="{where}" type="std_msgs/msg/Empty"/>"#);
    let options = [
        tree.to_str().unwrap(),
        "--allow",
        "publish:/lamps/*",
        "--allow=call:arm",
    ];
    let (policy, warning) = policy(&graph, &options, &[]);
    assert!(
        warning.contains("tree0.xml:1:") && warning.contains("--allow publish:NAME"),
        "{warning}"
    );
    let rights = rights(&policy, "bt_executor");
    assert!(
        rights.contains("publish /lamps/*") && rights.contains("request /arm/_action/send_goal")
    );
}

/// The enclave `/`, which the test's other nodes are in.
const PEERS: &str = r#"<policy version="0.2.0"><enclaves><enclave path="/"><profiles>
    <profile ns="/" node="peers">
        <topics publish="ALLOW" subscribe="ALLOW"><topic>*</topic></topics>
        <services request="ALLOW" reply="ALLOW"><service>*</service></services>
    </profile></profiles></enclave></enclaves></policy>"#;

#[test]
fn under_sros2_the_policy_lets_the_tree_run_and_forbids_the_rest() {
    if std::env::var_os("BT_SROS2").is_none() {
        return skip("set BT_SROS2=1 where `ros2 security` exists and the middleware has security");
    }
    let mut graph = Graph::new();
    let (arguments, keystore) = (arguments(&graph, "-e /cell"), graph.folder().join("keys"));
    let ours = graph.file("policy.xml", policy(&graph, &[], &arguments).0);
    let paths = [keystore.clone(), ours, graph.file("peers.xml", PEERS)];
    let [keys, ours, peers] = paths.each_ref().map(|path| path.to_str().unwrap());
    let ros2 = Ros2::find(&graph).unwrap();
    let made = ros2.start(
        "security generate_artifacts",
        &["-k", keys, "-p", ours, peers],
    );
    assert_eq!(made.wait(), 0, "{}", made.output());
    graph.enforce(keystore);

    let mock = Mock::stock(&graph, json!([{"work": "never"}])).offering("other", false);
    let probe = graph.probe();
    let said = probe.subscribe("/bt_executor/said", "std_msgs/msg/Empty");
    let executor = Process::spawn("bt", graph.command(binary("bt_executor")).args(arguments));
    (probe.topic("/go", "std_msgs/msg/Empty")).publish_every(0.1, json!({}));
    said.wait_for("the tree's message", |_| true);
    mock.wait_for("started", 1);
    probe
        .set_parameter(NODE, "use_sim_time", json!(true))
        .unwrap();
    assert_eq!(
        probe.get_parameter("/bt_executor_python_host", "use_sim_time"),
        false
    );
    executor.signal(Signal::Kill);
    mock.wait_for("canceled", 1);
    executor.wait();

    let other = |name| work(1, "").replace(r#""work""#, name);
    let from_key = sequence(&[r#"<Script code="it := 'other'"/>"#, &other(r#""{it}""#)]);
    for (body, status) in [
        (other(r#""other""#), 2),
        (from_key, 3),
        // The tree may hear this topic, and no more.
        (
            r#"<RosPublish topic_name="go" type="std_msgs/msg/Empty"/>"#.into(),
            2,
        ),
    ] {
        let parameters = json!({"tree_file": graph.tree_file(&body)});
        let mut command = graph.node_command("bt_executor", &parameters);
        let executor = Process::spawn("bt", command.args(["-e", "/cell"]));
        assert_eq!(executor.wait(), status, "{}", executor.output());
        assert!(status == 3 || executor.output().contains("the enclave's policy"));
    }
    assert_eq!(mock.count("received"), 1);
}
