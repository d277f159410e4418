//! Each of Nav2's nodes that talks to ROS, in `bt_executor`, against rclpy.

macro_rules! stage {
    ($($argument:expr),+) => {
        match crate::nodes::Stage::new($($argument),+) {
            Some(stage) => stage,
            None => return,
        }
    };
}

mod actions;
mod path_checks;
mod services;
mod topics;

use std::{env, ffi::OsString, fs, os::unix::fs::symlink, path::Path};

use serde_json::{Value, json};

use crate::support::{Graph, Process, has_packages, wait_for};

const POSE: &str = "0;map;1;2;0;0;0;0;1";
const OTHER_POSE: &str = "0;map;3;4;0;0;0;0;1";

/// An executor, and the servers and publishers that it talks to.
struct Stage {
    executor: Process,
    servers: Process,
    _graph: Graph,
}

impl Stage {
    /// Runs `steps` as a Sequence. `offered` has each server's name and type.
    fn new(offered: &[(&str, &str)], steps: &str) -> Option<Self> {
        if !has_packages(&["nav2_msgs", "tf2_msgs"]) {
            return None;
        }
        let graph = Graph::new();
        let servers = graph.python("test/nav2/nodes/servers.py", &[]);
        for (name, type_name) in offered {
            let is_action = type_name.contains("/action/");
            let operation = if is_action {
                "offer_action"
            } else {
                "offer_service"
            };
            servers.request(operation, json!({"name": name, "type_name": type_name}));
        }
        let parameters = json!({"node_sets": ["nav2"], "server_wait_timeout": 60, "goal_ack_timeout": 60, "cancel_timeout": 60});
        let executor = graph.executor(&format!("<Sequence>{steps}</Sequence>"), parameters);
        Some(Self {
            executor,
            servers,
            _graph: graph,
        })
    }

    /// Polls until `attempt` gives a value, and shows the executor's output if it ends first.
    #[track_caller]
    fn wait_for<T>(&self, what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
        wait_for(what, || {
            let found = attempt();
            let is_hopeless = found.is_none() && !self.executor.is_running();
            assert!(!is_hopeless, "no {what}:\n{}", self.executor.output());
            found
        })
    }

    fn requests(&self, server: &str) -> Vec<Value> {
        let events = self.servers.events(|event| event["server"] == server);
        events
            .into_iter()
            .map(|event| event["request"].clone())
            .collect()
    }

    /// Waits for a server's request number `index`, and checks the fields that `expected` has.
    #[track_caller]
    fn expect(&self, server: &str, index: usize, expected: Value) -> &Self {
        let what = format!("request {index} to {server}");
        let request = self.wait_for(&what, || self.requests(server).into_iter().nth(index));
        assert!(
            includes(&request, &expected),
            "{what} is {request}, not {expected}"
        );
        self
    }

    fn cancels(&self) -> usize {
        self.servers
            .events(|event| event["cancel"].is_string())
            .len()
    }

    #[track_caller]
    fn end(&self, server: &str, how: &str, result: Value) -> &Self {
        self.servers
            .request("end", json!({"name": server, "how": how, "result": result}));
        self
    }

    #[track_caller]
    fn respond(&self, server: &str, response: Value) -> &Self {
        self.servers
            .request("respond", json!({"name": server, "response": response}));
        self
    }

    /// Publishes once for late joiners too, or with a `period` again and again.
    #[track_caller]
    fn publish(&self, topic: &str, type_name: &str, period: f64, message: Value) -> &Self {
        let qos = json!({"transient_local": period == 0.0, "depth": 1});
        let arguments = json!({"topic": topic, "type_name": type_name, "qos": qos, "message": message, "period": period});
        self.servers.request("publish", arguments);
        self
    }

    /// Waits until the tree is at its [`meeting`] number `index`, and lets it go on.
    #[track_caller]
    fn meet(&self, index: usize) -> &Self {
        self.expect(MEETING.0, index, json!({}))
            .respond(MEETING.0, json!({}))
    }

    #[track_caller]
    fn succeeds(&self) {
        assert_eq!(self.executor.wait(), 0, "{}", self.executor.output());
    }
}

const MEETING: (&str, &str) = ("meet", "std_srvs/srv/Empty");

/// A step at which the tree waits for [`Stage::meet`].
fn meeting() -> String {
    format!(
        r#"<RosService service_name="{}" type="{}"/>"#,
        MEETING.0, MEETING.1
    )
}

fn check(code: &str) -> String {
    format!(
        r#"<ScriptCondition code="{}"/>"#,
        quick_xml::escape::escape(code)
    )
}

/// Ticks `steps` until they all succeed.
fn until(steps: &str) -> String {
    format!(
        "<Inverter><KeepRunningUntilFailure><Inverter><Sequence>{steps}</Sequence></Inverter></KeepRunningUntilFailure></Inverter>"
    )
}

fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(fields)) => fields
            .iter()
            .all(|(name, field)| includes(&actual[name], field)),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual.iter().zip(expected).all(|(a, b)| includes(a, b))
        }
        (Value::Number(a), Value::Number(b)) => {
            (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-6
        }
        _ => actual == expected,
    }
}

fn pose(x: i32, y: i32) -> Value {
    json!({"header": {"frame_id": "map"}, "pose": {"position": {"x": x, "y": y}}})
}

fn path(x: i32, y: i32) -> Value {
    json!({"header": {"frame_id": "map"}, "poses": [pose(x, y)]})
}

/// A view of the installed prefixes, made of links in `folder`, whose index lacks `package`.
fn prefixes_without(package: &str, folder: &Path) -> OsString {
    const INDEX: &str = "share/ament_index/resource_index/rosidl_interfaces";
    let installed = env::var_os("AMENT_PREFIX_PATH").unwrap();
    let views = env::split_paths(&installed)
        .enumerate()
        .map(|(number, prefix)| {
            let view = folder.join(number.to_string());
            fs::create_dir_all(view.join(INDEX)).unwrap();
            symlink(prefix.join("lib"), view.join("lib")).unwrap();
            for entry in fs::read_dir(prefix.join(INDEX)).into_iter().flatten() {
                let name = entry.unwrap().file_name();
                for part in [INDEX, "share"].iter().filter(|_| name != package) {
                    symlink(prefix.join(part).join(&name), view.join(part).join(&name)).unwrap();
                }
            }
            view
        });
    env::join_paths(views).unwrap()
}

#[test]
fn without_nav2_msgs_only_the_leaves_that_need_it_are_refused() {
    let graph = Graph::new();
    let prefixes = prefixes_without("nav2_msgs", graph.folder());
    for (leaf, status) in [("GlobalUpdatedGoal", 0), ("Spin", 2), ("IsPathValid", 2)] {
        let file = graph.tree_file(&format!("<RoundRobin><{leaf}/></RoundRobin>"));
        let parameters = json!({"node_sets": ["nav2"], "tree_file": file});
        let mut command = graph.node_command("bt_executor", &parameters);
        command.env("AMENT_PREFIX_PATH", &prefixes);
        let executor = Process::spawn("bt_executor", &mut command);
        assert_eq!(executor.wait(), status, "{}", executor.output());
        if status != 0 {
            executor.wait_for_line("`nav2_msgs` is not installed");
            executor.wait_for_line(leaf);
        }
    }
}
