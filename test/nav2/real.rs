//! Nav2's own servers and lifecycle manager around a navigator, where a Nav2 is sourced.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::stack::Place;
use crate::support::{Graph, PATIENCE, Process, binary, project, shared, skip, wait_until};

/// Behind the wall of `real/robot.py`.
pub const OUT_OF_REACH: Place = (-2.7, 0.0);

const PACKAGES: [&str; 7] = [
    "nav2_behaviors",
    "nav2_bt_navigator",
    "nav2_controller",
    "nav2_lifecycle_manager",
    "nav2_navfn_planner",
    "nav2_planner",
    "nav2_regulated_pure_pursuit_controller",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Navigator {
    Ours,
    Nav2s,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Ending {
    /// `succeeded`, `canceled` or `aborted`.
    pub status: String,
    pub error_code: u16,
    pub recoveries: u16,
}

/// An active Nav2, with the stock parameters for its navigator and the robot at the origin.
pub struct RealNav2 {
    pub navigator: Process,
    pub planner: Process,
    pub controller: Process,
    _behaviors: Process,
    _manager: Process,
    robot: Process,
    pub graph: Graph,
}

impl RealNav2 {
    /// Says that the test is skipped if there is no Nav2. The sandbox has none, so that goes for CI.
    pub fn start(navigator: Navigator) -> Option<Self> {
        Self::with_parameters(navigator, json!({}))
    }

    /// `parameters` override the navigator's stock ones.
    pub fn with_parameters(navigator: Navigator, parameters: Value) -> Option<Self> {
        let stock_parameters = Self::requirements()?;
        let graph = Graph::new();
        let overrides = json!({"bt_navigator": {"ros__parameters": parameters}});
        let mut files = vec![project("test/nav2/real/servers.yaml"), stock_parameters];
        if parameters != json!({}) {
            files.push(graph.file("overrides.yaml", overrides.to_string()));
        }
        let start = |program: PathBuf| {
            let mut command = graph.command(&program);
            command.arg("--ros-args");
            for file in &files {
                command.arg("--params-file").arg(file);
            }
            Process::spawn(&program.display().to_string(), &mut command)
        };
        let start_nav2s = |package: &str, program: &str| {
            start(
                prefix_of(package)
                    .unwrap()
                    .join("lib")
                    .join(package)
                    .join(program),
            )
        };
        let robot = graph.python("test/nav2/real/robot.py", &[]);
        robot.request("report", json!({}));
        let navigator = match navigator {
            Navigator::Ours => start(binary("bt_navigator")),
            Navigator::Nav2s => start_nav2s("nav2_bt_navigator", "bt_navigator"),
        };
        let planner = start_nav2s("nav2_planner", "planner_server");
        let controller = start_nav2s("nav2_controller", "controller_server");
        let _behaviors = start_nav2s("nav2_behaviors", "behavior_server");
        let _manager = start_nav2s("nav2_lifecycle_manager", "lifecycle_manager");
        // One wait for each step, since all together can take long on a busy machine.
        for step in [
            "Configuring behavior",
            "Activating planner",
            "Managed nodes are active",
        ] {
            _manager.wait_for_line(step);
        }
        Some(Self {
            navigator,
            planner,
            controller,
            _behaviors,
            _manager,
            robot,
            graph,
        })
    }

    /// Gives the navigator's stock parameter file.
    fn requirements() -> Option<PathBuf> {
        if env::var("ROS_DISTRO").as_deref() != Ok("jazzy") {
            skip("the real Nav2 is tried on Jazzy, which is not the sourced ROS 2");
            return None;
        }
        let is_built = |package: &str| prefix_of(package).is_some();
        if let Some(absent) = PACKAGES.into_iter().find(|package| !is_built(package)) {
            skip(&format!("no real Nav2 is sourced ({absent} is missing)"));
            return None;
        }
        shared("nav2/jazzy/bt_navigator_params.yaml")
    }

    /// The paths of those of Nav2's trees that drive to a goal and end there.
    pub fn stock_trees(&self) -> Vec<String> {
        let share = prefix_of("nav2_bt_navigator").unwrap().join("share");
        let files = share.join("nav2_bt_navigator/behavior_trees").read_dir();
        let mut trees: Vec<_> = (files.unwrap().map(|file| file.unwrap()))
            .filter(|file| file.file_name().to_string_lossy().starts_with("nav"))
            .map(|file| file.path().display().to_string())
            .collect();
        trees.sort();
        trees
    }

    /// Drives a metre ahead with one of [`Self::stock_trees`].
    #[track_caller]
    pub fn drive_with(&self, tree: &str) -> Ending {
        let (x, _) = self.position();
        match tree.contains("through_poses") {
            true => self.go_with(tree, &[(x + 0.5, 0.0), (x + 1.0, 0.0)]),
            false => self.go_with(tree, &[(x + 1.0, 0.0)]),
        }
        self.ending()
    }

    /// A tree that asks the planner for `count` paths, each as soon as it has the one before.
    pub fn planning_tree(&self, count: usize) -> String {
        let body = format!(
            r#"<Repeat num_cycles="{count}"><ForceSuccess>
            <ComputePathToPose goal="{{goal}}" path="{{path}}" planner_id="GridBased"/>
            </ForceSuccess></Repeat>"#
        );
        self.graph.tree_file(&body).display().to_string()
    }

    #[track_caller]
    pub fn go_to(&self, place: Place) {
        self.go_with("", &[place]);
    }

    /// Sends a goal with the path of a tree. Several places go to `navigate_through_poses`.
    #[track_caller]
    pub fn go_with(&self, tree: &str, places: &[Place]) {
        let goal = json!({"places": places, "tree": tree});
        assert_eq!(self.robot.request("go", goal), true, "it is accepted");
    }

    #[track_caller]
    pub fn cancel(&self) {
        self.robot.request("cancel", json!({}));
    }

    /// Waits for the newest goal's first `cmd_vel`, and gives the seconds that it took.
    /// `None` if the goal ended without one.
    #[track_caller]
    pub fn reaction(&self) -> Option<f64> {
        self.robot.request("reaction", json!({})).as_f64()
    }

    /// Waits for the end of the newest goal.
    #[track_caller]
    pub fn ending(&self) -> Ending {
        let limit = PATIENCE - Duration::from_secs(5);
        self.ending_within(limit).expect("the goal ends")
    }

    #[track_caller]
    pub fn ending_within(&self, limit: Duration) -> Option<Ending> {
        let limit = json!({"limit": limit.as_secs_f64()});
        serde_json::from_value(self.robot.request("ending", limit)).unwrap()
    }

    pub fn position(&self) -> Place {
        serde_json::from_value(self.robot.request("report", json!({}))["position"].take()).unwrap()
    }

    #[track_caller]
    pub fn wait_until_still(&self) {
        wait_until("the robot to stand", || {
            self.robot.request("report", json!({}))["is_moving"] == false
        });
    }

    /// In messages a second, from 60 up.
    pub fn set_tf_rate(&self, rate: u32) {
        self.robot.request("set_tf_rate", json!({"rate": rate}));
    }
}

fn prefix_of(package: &str) -> Option<PathBuf> {
    let marker = format!("share/ament_index/resource_index/packages/{package}");
    env::split_paths(&env::var_os("AMENT_PREFIX_PATH")?).find(|it| it.join(&marker).is_file())
}
