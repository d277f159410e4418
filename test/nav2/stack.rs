//! `bt_navigator` with Nav2's stock parameter file, in the simulated stack of `stack/main.py`.

use std::cell::Cell;
use std::env;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Goal, Graph, Probe, Process, Signal, has_packages, shared, skip, wait_until};

pub const NAVIGATOR: &str = "/bt_navigator";
pub const TO_POSE: &str = "nav2_msgs/action/NavigateToPose";
pub const DEFAULT_TREE: &str = "navigate_to_pose_w_replanning_and_recovery";

pub const PLANNER: &str = "compute_path_to_pose";
pub const CONTROLLER: &str = "follow_path";

// What the servers report of the requests of the stock trees.
pub const CLEAR_LOCAL: &str = "clear local";
pub const CLEAR_GLOBAL: &str = "clear global";
pub const SPIN: &str = "spin 1.57";
pub const WAIT: &str = "wait 5";
pub const BACK_UP: &str = "backup 0.30 at 0.15";
pub const STOP: &str = "cancel follow_path";

/// `FollowPath`'s FAILED_TO_MAKE_PROGRESS and `ComputePathToPose`'s NO_VALID_PATH.
pub const NO_PROGRESS: u16 = 105;
pub const NO_PATH: u16 = 208;

pub type Place = (f64, f64);

pub fn plan((x, y): Place) -> String {
    format!("{PLANNER} ({x}, {y}) GridBased")
}

pub fn follow((x, y): Place) -> String {
    format!("{CONTROLLER} ({x}, {y}) FollowPath")
}

pub fn pose((x, y): Place) -> Value {
    json!({"header": {"frame_id": "map"}, "pose": {"position": {"x": x, "y": y}}})
}

pub fn is_kilted() -> bool {
    env::var("ROS_DISTRO").as_deref() == Ok("kilted")
}

/// Several poses, as the sourced distribution's actions take them.
pub fn goals(poses: Vec<Value>) -> Value {
    match is_kilted() {
        true => json!({"goals": poses}),
        false => poses.into(),
    }
}

/// The simulated stack, with no navigator yet.
///
/// Its clock barely moves while its robot is fast, so a tree's timers expire only when a test
/// [skips time](Self::skip_time), however loaded the machine is.
pub struct Stack {
    pub probe: Probe,
    process: Process,
    pub graph: Graph,
    data: PathBuf,
    has_sim_time: bool,
    requests_seen: Cell<usize>,
}

impl Stack {
    /// Says that the test is skipped if something is missing.
    pub fn new() -> Option<Self> {
        let stack = Self::start(true, &[])?;
        stack.set(json!({"time_scale": 0.05, "speed": 500.0}));
        Some(stack)
    }

    /// The same on the system's clock. `ros_arguments` can put it in a namespace.
    pub fn in_real_time(ros_arguments: &[&str]) -> Option<Self> {
        let stack = Self::start(false, ros_arguments)?;
        stack.set(json!({"speed": 25.0}));
        Some(stack)
    }

    fn start(has_sim_time: bool, ros_arguments: &[&str]) -> Option<Self> {
        let distribution = env::var("ROS_DISTRO").unwrap_or_default();
        if !["jazzy", "kilted"].contains(&&*distribution) {
            skip("the simulated stack is for Jazzy and Kilted");
            return None;
        }
        let data = shared(&format!("nav2/{distribution}"))?;
        has_packages(&["nav2_msgs", "tf2_msgs", "bond"]).then_some(())?;
        let graph = Graph::new();
        // Where the navigator looks for its default trees.
        let index = "nav2/share/ament_index/resource_index/packages/nav2_bt_navigator";
        graph.file(index, "");
        let share = graph.file("nav2/share/nav2_bt_navigator/package.xml", "");
        symlink(data.join("trees"), share.with_file_name("behavior_trees")).unwrap();
        let clock = if has_sim_time { "sim_time" } else { "" };
        let arguments = [&[clock, "--ros-args"], ros_arguments].concat();
        Some(Self {
            process: graph.python("test/nav2/stack/main.py", &arguments),
            probe: graph.probe(),
            graph,
            data,
            has_sim_time,
            requests_seen: Cell::new(0),
        })
    }

    pub fn parameter_file(&self) -> PathBuf {
        self.data.join("bt_navigator_params.yaml")
    }

    /// The path of one of Nav2's trees.
    pub fn tree(&self, name: &str) -> String {
        format!("{}/trees/{name}.xml", self.data.display())
    }

    /// The path of a new tree file.
    pub fn own_tree(&self, body: &str) -> String {
        self.graph.tree_file(body).display().to_string()
    }

    pub fn tree_names(&self) -> Vec<String> {
        let files = self.data.join("trees").read_dir().unwrap();
        let name = |file: PathBuf| file.file_stem().unwrap().to_str().unwrap().to_owned();
        files.map(|file| name(file.unwrap().path())).collect()
    }

    /// The prefix in which Nav2's trees are installed.
    pub fn prefix(&self) -> PathBuf {
        self.graph.folder().join("nav2")
    }

    /// Starts an unconfigured navigator. `parameters` override the stock file.
    pub fn start_navigator(&self, parameters: Value) -> Process {
        Process::spawn("bt_navigator", &mut self.navigator_command(parameters))
    }

    pub fn navigator_command(&self, mut parameters: Value) -> std::process::Command {
        parameters["use_sim_time"] = self.has_sim_time.into();
        let overrides = json!({"bt_navigator": {"ros__parameters": parameters}});
        let overrides = self.graph.file("overrides.yaml", overrides.to_string());
        let mut command = self.graph.node_command("bt_navigator", &json!({}));
        for file in [self.parameter_file(), overrides] {
            command.arg("--params-file").arg(file);
        }
        let sourced = env::var_os("AMENT_PREFIX_PATH").unwrap();
        let prefixes = [self.prefix()].into_iter();
        let prefixes = env::join_paths(prefixes.chain(env::split_paths(&sourced))).unwrap();
        command.env("AMENT_PREFIX_PATH", prefixes);
        command
    }

    /// Starts a navigator, and brings it up as the lifecycle manager does.
    pub fn navigator(&self, parameters: Value) -> Process {
        let navigator = self.start_navigator(parameters);
        self.bring_up();
        navigator
    }

    #[track_caller]
    pub fn bring_up(&self) {
        assert!(self.transition("configure") && self.transition("activate"));
        self.wait_until_heard();
    }

    /// Waits until the navigator has the robot's pose.
    #[track_caller]
    pub fn wait_until_heard(&self) {
        self.process.request("until_heard", json!({}));
    }

    #[track_caller]
    pub fn transition(&self, name: &str) -> bool {
        self.process.request("transition", json!({"name": name})) == true
    }

    #[track_caller]
    pub fn state(&self) -> Value {
        self.process.request("state", json!({}))
    }

    #[track_caller]
    pub fn break_bond(&self) {
        self.process.request("break_bond", json!({}));
    }

    /// What became of the bonds so far: `formed`, `broken` or `timed out`.
    pub fn bonds(&self) -> Vec<Value> {
        let events = self.events("bond");
        events.iter().map(|event| event["bond"].clone()).collect()
    }

    /// Sets attributes of the `Stack`, its `Robot` or its `Faults`.
    #[track_caller]
    pub fn set(&self, settings: Value) {
        self.process.request("set", settings);
    }

    /// Goals on these servers make no progress from now on, and all others do.
    #[track_caller]
    pub fn hold(&self, servers: &[&str]) {
        self.set(json!({"held": servers}));
    }

    #[track_caller]
    pub fn skip_time(&self, seconds: f64) {
        (self.process).request("skip_time", json!({"seconds": seconds}));
    }

    /// The robot's `position`, the servers that are `busy`, and the number of `heartbeats`.
    #[track_caller]
    pub fn report(&self) -> Value {
        self.process.request("report", json!({}))
    }

    #[track_caller]
    pub fn assert_stands_at(&self, (x, y): Place) {
        let report = self.report();
        assert_eq!(report["position"], json!([x, y]));
        assert_eq!(report["busy"], json!([]));
    }

    #[track_caller]
    pub fn go_to(&self, place: Place) -> Goal<'_> {
        self.go_with("", place)
    }

    /// Sends a goal with the path of a tree.
    #[track_caller]
    pub fn go_with(&self, tree: &str, place: Place) -> Goal<'_> {
        self.send(json!({"pose": pose(place), "behavior_tree": tree}))
    }

    #[track_caller]
    pub fn send(&self, goal: Value) -> Goal<'_> {
        self.probe.send_goal("navigate_to_pose", TO_POSE, goal)
    }

    #[track_caller]
    pub fn go_through(&self, places: &[Place]) -> Goal<'_> {
        let poses = goals(places.iter().copied().map(pose).collect());
        let action = "nav2_msgs/action/NavigateThroughPoses";
        (self.probe).send_goal("navigate_through_poses", action, json!({"poses": poses}))
    }

    /// Waits until the servers have received exactly these goals, calls and cancels next.
    #[track_caller]
    pub fn expect(&self, expected: &[&str]) {
        let mut requests = Vec::new();
        let seen = self.requests_seen.get();
        for (index, wanted) in expected.iter().enumerate() {
            requests.push(self.wait_for_request(seen + index, wanted));
            assert_eq!(requests, expected[..=index]);
        }
        self.requests_seen.set(seen + expected.len());
    }

    /// The next request, which is left for [`Self::expect`].
    #[track_caller]
    pub fn peek_request(&self) -> Value {
        self.wait_for_request(self.requests_seen.get(), "a request")
    }

    #[track_caller]
    fn wait_for_request(&self, mut earlier: usize, what: &str) -> Value {
        let mut event = self.process.wait_for_event(what, |event| {
            let is_request = event["request"].is_string();
            let is_next = is_request && earlier == 0;
            earlier = earlier.saturating_sub(is_request.into());
            is_next
        });
        event["request"].take()
    }

    /// The requests that no call has looked at yet.
    pub fn take_requests(&self) -> Vec<String> {
        let events = self.events("request");
        let unseen = &events[self.requests_seen.replace(events.len())..];
        let text = |event: &Value| event["request"].as_str().unwrap().to_owned();
        unseen.iter().map(text).collect()
    }

    #[track_caller]
    pub fn wait_until_busy(&self, server: &str) {
        let is_busy = || {
            self.report()["busy"]
                .as_array()
                .unwrap()
                .contains(&server.into())
        };
        wait_until(&format!("a goal on {server}"), is_busy);
    }

    #[track_caller]
    pub fn expect_no_more(&self) {
        assert_eq!(self.take_requests(), [""; 0]);
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    fn events(&self, key: &str) -> Vec<Value> {
        // Its answer comes after everything that the stack has printed.
        self.report();
        self.process.events(|event| !event[key].is_null())
    }
}
