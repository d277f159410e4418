//! Action leaves and the goal tracker, against well-behaved and unruly rclpy servers.
//! The races are also run in every order, and with exact times, in `src/ros/action/goal/tests`.

mod basics;
mod blocked_ticks;
mod cpp_host;
mod doubled;
mod guardian;
mod halts;
mod hazards;
mod host_faults;
mod journal;
mod mock;
mod names;
mod outages;
mod partition;
mod pauses;
mod policy;
mod python_host;
mod resends;
mod resources;
mod restart;
mod results;
mod sharing;
mod shutdown;
mod soak;

use std::process::ExitCode;

use bt_executor::Registry;
use bt_executor::ros::Ros;
use serde_json::{Value, json};

use crate::support::{Graph, Probe, Process, project, wait_for};
use mock::Mock;

const FIBONACCI: &str = "test_msgs/action/Fibonacci";
const EXECUTE_TREE: &str = "btcpp_ros2_interfaces/action/ExecuteTree";
const NODE: &str = "/bt_executor";
const IDLE: &str = r#"<Sleep msec="3600000"/>"#;
/// Runs until `blackboard.go`, which has to start as false, is set.
const UNTIL_GO: &str =
    r#"<ReactiveFallback><ScriptCondition code="go"/><Sleep msec="3600000"/></ReactiveFallback>"#;

/// A leaf for the mock's action `/work`. The mock picks its plan by `order`.
fn work(order: impl std::fmt::Display, attributes: &str) -> String {
    format!(
        r#"<RosAction action_name="work" type="{FIBONACCI}" goal.order="{order}" {attributes}/>"#
    )
}

/// Runs `body` until [`set`] makes `key` true, and then halts it and succeeds.
fn until(key: &str, body: &str) -> String {
    format!(
        r#"<Sequence><Script code="{key} := false"/>
        <ReactiveFallback><ScriptCondition code="{key}"/>{body}</ReactiveFallback></Sequence>"#
    )
}

fn sequence(parts: &[&str]) -> String {
    format!("<Sequence>{}</Sequence>", parts.concat())
}

fn check(code: &str) -> String {
    let code = code.replace('&', "&amp;");
    format!(r#"<ScriptCondition code="{code}"/>"#)
}

#[track_caller]
fn set(probe: &Probe, key: &str, value: impl Into<Value>) {
    (probe.set_parameter(NODE, &format!("blackboard.{key}"), value.into())).unwrap();
}

/// `parameters`, with timeouts that a loaded machine does not reach for those left out.
fn patient(mut parameters: Value) -> Value {
    for name in ["server_wait_timeout", "goal_ack_timeout", "cancel_timeout"] {
        if parameters[name].is_null() {
            parameters[name] = 100.into();
        }
    }
    parameters
}

fn run(graph: &Graph, body: &str) -> Process {
    graph.executor(body, patient(json!({})))
}

/// Waits for the tree to end with FAILURE, for a reason that contains `words`.
#[track_caller]
fn assert_fails(executor: &Process, words: &str) {
    let line = executor.wait_for_line("ended with");
    assert!(line.contains("FAILURE") && line.contains(words), "{line}");
}

/// Follows the executor's entry on `/diagnostics`.
struct Health<'a>(crate::support::Topic<'a>);

impl<'a> Health<'a> {
    fn of(probe: &'a Probe) -> Self {
        Self(probe.subscribe("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray"))
    }

    /// The newest entry's level and values, once `wanted` accepts them.
    #[track_caller]
    fn wait_for(&self, what: &str, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        wait_for(what, || {
            let status = self.0.messages().pop()?["status"][0].take();
            let mut health = json!({"level": status["level"], "message": status["message"]});
            for pair in status["values"].as_array()? {
                health[pair["key"].as_str()?] = pair["value"].clone();
            }
            wanted(&health).then_some(health)
        })
    }

    #[track_caller]
    fn wait_until(&self, key: &str, value: &str) -> Value {
        self.wait_for(&format!("{key} = {value:?}"), |health| health[key] == value)
    }
}

fn stall_the_disk(graph: &Graph, command: &mut std::process::Command) {
    let library = graph.folder().join("stalled_disk.so");
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o"]);
    compiler.args([&library, &project("test/ros/goals/hazards/stalled_disk.c")]);
    assert!(compiler.status().unwrap().success());
    command.env("LD_PRELOAD", library);
}

const CUSTOM: &str = "BT_EXECUTOR_TEST_CUSTOM";

/// In the process that [`run_custom`] starts, this becomes the executor and never returns.
fn be_custom_executor(register: impl FnOnce(&mut Registry, &Ros)) {
    if std::env::var_os(CUSTOM).is_some() {
        let status = bt_executor::run(|nodes, ros| {
            register(nodes, ros);
            Ok(())
        });
        let number = (0..=u8::MAX).find(|&number| ExitCode::from(number) == status);
        std::process::exit(number.unwrap().into());
    }
}

/// Runs the calling test again, as an executor with nodes of its own.
fn run_custom(graph: &Graph, body: &str) -> Process {
    Process::spawn("custom executor", &mut custom_command(graph, body))
}

fn custom_command(graph: &Graph, body: &str) -> std::process::Command {
    let parameters = patient(json!({"tree_file": graph.tree_file(body)}));
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = graph.command(std::env::current_exe().unwrap());
    command
        .args(["--exact", &test, "--nocapture", "--"])
        .args(graph.node_command("", &parameters).get_args())
        .env(CUSTOM, "1");
    command
}
