//! The parameters of `bt_navigator`. As in Nav2, a change counts from the next configure on.

use std::time::Duration;

use rclrs::{Node, ParameterValue};

use super::goal::NavigatorKind;
use crate::{
    nav2::{Distribution, Settings},
    ros::Timeouts,
    server::{
        Refusal,
        hosts::HostParameters,
        parameter::{
            Fixed, Live, declare, flag, number, number_within, port, seconds, string, strings,
            text, texts,
        },
    },
};

const STOCK_TREES: &str = "package://nav2_bt_navigator/behavior_trees";

/// The default tree plans once a second, so with this a dead server ends a goal within 3 s.
const GOAL_ACK_TIMEOUT: Duration = Duration::from_millis(1750);

/// The default for `error_code_name_prefixes`, by the distribution that added each.
const ERROR_PREFIXES: [(Distribution, &str); 2] = [
    (
        Distribution::Kilted,
        "assisted_teleop backup compute_path dock_robot drive_on_heading follow_path \
         nav_thru_poses nav_to_pose spin undock_robot wait",
    ),
    (Distribution::Lyrical, "follow_object"),
];

pub(super) struct Parameters {
    global_frame: Live<String>,
    robot_base_frame: Live<String>,
    odom_topic: Live<String>,
    goal_updater_topic: Live<String>,
    goals_updater_topic: Live<String>,
    goal_reached_tol: Live<f64>,
    filter_duration: Live<Duration>,
    pub transform_tolerance: Live<Duration>,
    pub bt_loop_duration: Live<Duration>,
    pub feedback_period: Live<Duration>,
    default_server_timeout: Live<Duration>,
    default_cancel_timeout: Live<Duration>,
    wait_for_service_timeout: Live<Duration>,
    goal_ack_timeout: Live<Duration>,
    cancel_timeout: Live<Duration>,
    server_wait_timeout: Live<Duration>,
    pub action_server_result_timeout: Live<Duration>,
    pub bond_heartbeat_period: Live<Option<Duration>>,
    pub always_reload_bt_xml: Live<bool>,
    pub bt_log_idle_transitions: Live<bool>,
    pub bt_search_directories: Live<Vec<String>>,
    pub autostart_node: Fixed<bool>,
    pub path_blackboard_id: Live<String>,
    pub waypoint_statuses_blackboard_id: Live<String>,
    error_code_names: Live<Vec<String>>,
    error_code_name_prefixes: Live<Vec<String>>,
    pub plugin_lib_names: Live<Vec<String>>,
    pub hosts: HostParameters,
    pub leaf_files: Live<Vec<String>>,
    pub tree_dirs: Live<Vec<String>>,
    pub servers: Vec<ServerParameters>,
    _navigators: Fixed<Vec<String>>,
}

/// Those of one entry in `navigators`.
pub(super) struct ServerParameters {
    pub kind: Fixed<NavigatorKind>,
    pub default_tree: Live<String>,
    pub goal_key: Live<String>,
    /// Lyrical's names for the keys, which are each server's own. If empty, the older ones count.
    pub own_goal_key: Live<String>,
    pub own_path_key: Live<String>,
    pub own_statuses_key: Live<String>,
    pub tracking_key: Live<String>,
    enable_groot_monitoring: Live<bool>,
    groot_server_port: Live<u16>,
}

impl Parameters {
    pub fn declare(node: &Node) -> Result<Self, Refusal> {
        let name = |name, default, about| declare(name, string(default), text, about).live(node);
        let list = |name, default: &[&str], about| {
            declare(name, strings(default), texts, about).live(node)
        };
        let time = |name, default: f64, about| declare(name, default, seconds, about).live(node);
        let millis =
            |name, default: i64, about| declare(name, default, milliseconds, about).live(node);
        let (usual, distribution) = (Settings::default(), Distribution::sourced());
        let prefixes = (ERROR_PREFIXES.iter()).filter(|(since, _)| *since <= distribution);
        let navigators = declare(
            "navigators",
            strings(&NavigatorKind::ALL.map(NavigatorKind::action_name)),
            texts,
            "The action servers to offer; NAME.plugin says what each is",
        )
        .fixed(node)?;
        let servers = navigators.value.iter();
        Ok(Self {
            global_frame: name("global_frame", &usual.global_frame, "The frame of goals")?,
            robot_base_frame: name(
                "robot_base_frame",
                &usual.robot_base_frame,
                "The robot's frame",
            )?,
            odom_topic: name("odom_topic", &usual.odom_topic, "Where speed is read from")?,
            goal_updater_topic: name(
                "goal_updater_topic",
                &usual.goal_updater_topic,
                "The topic of GoalUpdater",
            )?,
            goals_updater_topic: name(
                "goals_updater_topic",
                &usual.goals_updater_topic,
                "The topic on which GoalUpdater hears of several goals",
            )?,
            goal_reached_tol: declare(
                "goal_reached_tol",
                usual.goal_reached_tol,
                number,
                "Metres within which GoalReached succeeds",
            )
            .live(node)?,
            filter_duration: time(
                "filter_duration",
                usual.filter_duration.as_secs_f64(),
                "Seconds of odometry that the robot's speed is the mean of",
            )?,
            transform_tolerance: time(
                "transform_tolerance",
                usual.transform_tolerance,
                "Seconds for which a missing transform is waited for",
            )?,
            bt_loop_duration: declare(
                "bt_loop_duration",
                10,
                loop_duration,
                "Milliseconds between ticks",
            )
            .live(node)?,
            feedback_period: time(
                "feedback_period",
                0.1,
                "Seconds between feedback messages; with 0, one follows every tick",
            )?,
            default_server_timeout: millis(
                "default_server_timeout",
                20,
                "Milliseconds for a goal to be accepted, if that is over goal_ack_timeout",
            )?,
            default_cancel_timeout: millis(
                "default_cancel_timeout",
                20,
                "Milliseconds for a cancelled goal to end, if that is over cancel_timeout",
            )?,
            wait_for_service_timeout: millis(
                "wait_for_service_timeout",
                1000,
                "Milliseconds for a server to appear, if that is over server_wait_timeout",
            )?,
            goal_ack_timeout: time(
                "goal_ack_timeout",
                GOAL_ACK_TIMEOUT.as_secs_f64(),
                "The least seconds for a goal to be accepted",
            )?,
            cancel_timeout: time(
                "cancel_timeout",
                Timeouts::default().cancel.as_secs_f64(),
                "The least seconds for a cancelled goal to end",
            )?,
            server_wait_timeout: time(
                "server_wait_timeout",
                Timeouts::default().server_wait.as_secs_f64(),
                "The least seconds for an absent server to appear",
            )?,
            action_server_result_timeout: time(
                "action_server_result_timeout",
                900.0,
                "Seconds after a goal's end for which its result is kept",
            )?,
            bond_heartbeat_period: declare(
                "bond_heartbeat_period",
                0.1,
                heartbeat_period,
                "Seconds between heartbeats; 0 or less turns the bond off",
            )
            .live(node)?,
            always_reload_bt_xml: declare(
                "always_reload_bt_xml",
                false,
                flag,
                "Whether every goal reads its tree's files again",
            )
            .live(node)?,
            bt_log_idle_transitions: declare(
                "bt_log_idle_transitions",
                true,
                flag,
                "Whether behavior_tree_log has the changes to IDLE",
            )
            .live(node)?,
            bt_search_directories: list(
                "bt_search_directories",
                match distribution {
                    Distribution::Lyrical => &[STOCK_TREES],
                    _ => &[],
                },
                "Folders whose trees a goal or a SubTree can name by ID",
            )?,
            autostart_node: declare(
                "autostart_node",
                false,
                flag,
                "Whether to configure and activate with no lifecycle manager",
            )
            .fixed(node)?,
            path_blackboard_id: name(
                "path_blackboard_id",
                "path",
                "The key of the path that feedback is measured on",
            )?,
            error_code_names: list(
                "error_code_names",
                &["follow_path_error_code", "compute_path_error_code"],
                "The keys whose smallest code above 0 is a goal's error_code",
            )?,
            error_code_name_prefixes: list(
                "error_code_name_prefixes",
                &Vec::from_iter(prefixes.flat_map(|(_, names)| names.split(' '))),
                "Further such keys, each without its ending _error_code",
            )?,
            waypoint_statuses_blackboard_id: name(
                "waypoint_statuses_blackboard_id",
                "waypoint_statuses",
                "The key of what has become of each pose, from Kilted on",
            )?,
            plugin_lib_names: list(
                "plugin_lib_names",
                &[],
                "BehaviorTree.CPP plugins, by the names of their libraries; Nav2's own are built in",
            )?,
            hosts: HostParameters::declare(node)?,
            leaf_files: list("leaf_files", &[], "YAML files that define named leaves")?,
            tree_dirs: list("tree_dirs", &[], "Folders whose trees can be called by ID")?,
            servers: (servers.map(|name| ServerParameters::declare(node, name)))
                .collect::<Result<_, _>>()?,
            _navigators: navigators,
        })
    }

    /// The keys behind a result's `error_code`.
    pub fn error_keys(&self) -> Vec<String> {
        let prefixed = self.error_code_name_prefixes.get().into_iter();
        let prefixed = prefixed.map(|prefix| prefix + "_error_code");
        self.error_code_names
            .get()
            .into_iter()
            .chain(prefixed)
            .collect()
    }

    pub fn robot_settings(&self) -> Settings {
        Settings {
            global_frame: self.global_frame.get(),
            robot_base_frame: self.robot_base_frame.get(),
            odom_topic: self.odom_topic.get(),
            goal_updater_topic: self.goal_updater_topic.get(),
            goals_updater_topic: self.goals_updater_topic.get(),
            goal_reached_tol: self.goal_reached_tol.get(),
            filter_duration: self.filter_duration.get(),
            transform_tolerance: self.transform_tolerance.get().as_secs_f64(),
        }
    }

    /// Nav2 keeps these short because its tick waits for them, and healthy servers then miss them.
    /// Here nothing waits, so they can only lengthen the executor's own.
    pub fn timeouts(&self) -> Timeouts {
        let longer = |nav2s: &Live<Duration>, own: &Live<Duration>| nav2s.get().max(own.get());
        Timeouts {
            server_wait: longer(&self.wait_for_service_timeout, &self.server_wait_timeout),
            goal_ack: longer(&self.default_server_timeout, &self.goal_ack_timeout),
            cancel: longer(&self.default_cancel_timeout, &self.cancel_timeout),
        }
    }

    /// The times that Nav2 puts on the blackboard, by key.
    pub fn blackboard_times(&self) -> [(&'static str, Duration); 4] {
        let timeouts = self.timeouts();
        [
            ("server_timeout", timeouts.goal_ack),
            ("cancel_timeout", timeouts.cancel),
            ("wait_for_service_timeout", timeouts.server_wait),
            ("bt_loop_duration", self.bt_loop_duration.get()),
        ]
    }
}

impl ServerParameters {
    fn declare(node: &Node, name: &str) -> Result<Self, Refusal> {
        let namesake = NavigatorKind::ALL
            .into_iter()
            .find(|it| it.action_name() == name);
        let kind = declare(
            &format!("{name}.plugin"),
            string(namesake.map_or("", NavigatorKind::plugin)),
            plugin,
            "Which of Nav2's two navigators this is",
        )
        .fixed(node)?;
        let (tree_parameter, key_parameter, key, groot_port) = match kind.value {
            NavigatorKind::ToPose => (
                "default_nav_to_pose_bt_xml",
                "goal_blackboard_id",
                "goal",
                1667,
            ),
            NavigatorKind::ThroughPoses => (
                "default_nav_through_poses_bt_xml",
                "goals_blackboard_id",
                "goals",
                1669,
            ),
        };
        let action = kind.value.action_name();
        let stock_tree = format!("{STOCK_TREES}/{action}_w_replanning_and_recovery.xml");
        let own_key = |parameter: &str, default| {
            let about = "A key of this server's trees; if empty, the parameter without the prefix";
            declare(
                &format!("{action}.{parameter}"),
                string(default),
                text,
                about,
            )
            .live(node)
        };
        Ok(Self {
            own_goal_key: own_key(key_parameter, "")?,
            own_path_key: own_key("path_blackboard_id", "")?,
            own_statuses_key: own_key("waypoint_statuses_blackboard_id", "")?,
            tracking_key: own_key("tracking_feedback_blackboard_id", "tracking_feedback")?,
            default_tree: declare(
                tree_parameter,
                string(&stock_tree),
                text,
                "The tree of a goal that names none: a path or package://PKG/PATH",
            )
            .live(node)?,
            goal_key: declare(key_parameter, string(key), text, "The key of the goal")
                .live(node)?,
            enable_groot_monitoring: declare(
                &format!("{action}.enable_groot_monitoring"),
                false,
                flag,
                "Whether Groot2 can watch this server's trees",
            )
            .live(node)?,
            groot_server_port: declare(
                &format!("{action}.groot_server_port"),
                groot_port,
                port,
                "The port for Groot2, which also takes the next one",
            )
            .live(node)?,
            kind,
        })
    }

    /// 0 if monitoring is off.
    pub fn groot_port(&self) -> u16 {
        match self.enable_groot_monitoring.get() {
            true => self.groot_server_port.get(),
            false => 0,
        }
    }
}

/// Older parameter files have `/` for `::`.
fn plugin(value: &ParameterValue) -> Result<NavigatorKind, String> {
    let name = text(value).unwrap_or_default().replace('/', "::");
    let known = NavigatorKind::ALL
        .into_iter()
        .find(|kind| kind.plugin() == name);
    let choices = NavigatorKind::ALL.map(NavigatorKind::plugin).join(" or ");
    known.ok_or_else(|| format!("{choices} (no C++ plugin can be loaded)"))
}

fn milliseconds(value: &ParameterValue) -> Result<Duration, String> {
    let number = number_within(value, 0.0, 1e12, "milliseconds")?;
    Ok(Duration::from_secs_f64(number / 1e3))
}

fn loop_duration(value: &ParameterValue) -> Result<Duration, String> {
    number_within(value, 0.01, 1e6, "milliseconds").and_then(|_| milliseconds(value))
}

fn heartbeat_period(value: &ParameterValue) -> Result<Option<Duration>, String> {
    if number(value)? <= 0.0 {
        return Ok(None);
    }
    let period = number_within(value, 0.001, 1e6, "seconds")?;
    Ok(Some(Duration::from_secs_f64(period)))
}
