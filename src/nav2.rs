//! The nodes of Nav2. Those that only move data are in `config/nav2_leaves.yaml`; each of the
//! others has a file here. `distribution` has what differs from Jazzy.

#[cfg(test)]
mod blame_tests;
mod distribution;
#[cfg(test)]
mod distribution_tests;
mod geometry;
mod goals;
mod memory;
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "without ROS nothing is heard")
)]
mod robot;
#[cfg(test)]
mod saved_tests;
mod shape;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

mod action {
    pub mod append_goal_pose_to_goals;
    pub mod concatenate_paths;
    pub mod extract_route_nodes_as_goals;
    pub mod get_current_pose;
    pub mod get_next_few_goals;
    pub mod get_pose_from_path;
    pub mod remove_passed_goals;
    pub mod transform_pose;
    pub mod truncate_path;
    pub mod truncate_path_local;
}

mod condition {
    pub mod are_poses_near;
    pub mod distance_traveled;
    pub mod global_updated_goal;
    pub mod goal_reached;
    pub mod goal_updated;
    pub mod is_goal_nearby;
    pub mod is_path_valid;
    pub mod is_stopped;
    pub mod is_stuck;
    pub mod path_expiring_timer;
    pub mod time_expired;
    pub mod transform_available;
}

mod control {
    pub mod nonblocking_sequence;
    pub mod pause_resume_controller;
    pub mod persistent_sequence;
    pub mod pipeline_sequence;
    pub mod recovery_node;
    pub mod round_robin;
}

mod decorator {
    pub mod distance_controller;
    pub mod goal_updated_controller;
    pub mod goal_updater;
    pub mod path_longer_on_approach;
    pub mod rate_controller;
    pub mod single_trigger;
    pub mod speed_controller;
}

use std::{error::Error, sync::OnceLock};

use crate::{
    Diagnostics, Registry,
    extend::{Direction, NodeSet, NodeType, Port},
    ros::Ros,
};

pub(crate) use {
    geometry::{Path, PoseStamped},
    robot::{Feed, Robot, Settings, TfError, rights_needed_by},
};

pub(crate) use {
    distribution::Distribution,
    goals::{Goals, WaypointStatuses},
};

/// Nav2 runs a tree's nodes on ROS nodes that are named like the navigator with these added, and
/// its parameter files have sections for them.
pub(crate) const CLIENT_NODES: [&str; 2] = [
    "_navigate_through_poses_rclcpp_node",
    "_navigate_to_pose_rclcpp_node",
];

const NODES: [fn(&Robot) -> NodeType; 35] = [
    action::append_goal_pose_to_goals::node_type,
    action::concatenate_paths::node_type,
    action::extract_route_nodes_as_goals::node_type,
    action::get_current_pose::node_type,
    action::get_next_few_goals::node_type,
    action::get_pose_from_path::node_type,
    action::remove_passed_goals::node_type,
    action::truncate_path::node_type,
    action::truncate_path_local::node_type,
    condition::are_poses_near::node_type,
    condition::distance_traveled::node_type,
    condition::global_updated_goal::node_type,
    condition::goal_reached::node_type,
    condition::goal_updated::node_type,
    condition::is_goal_nearby::node_type,
    condition::is_path_valid::node_type,
    condition::is_stopped::action_type,
    condition::is_stopped::node_type,
    condition::is_stuck::node_type,
    condition::path_expiring_timer::node_type,
    condition::time_expired::node_type,
    condition::transform_available::node_type,
    control::nonblocking_sequence::node_type,
    control::pause_resume_controller::node_type,
    control::persistent_sequence::node_type,
    control::pipeline_sequence::node_type,
    control::recovery_node::node_type,
    control::round_robin::node_type,
    decorator::distance_controller::node_type,
    decorator::goal_updated_controller::node_type,
    decorator::goal_updater::node_type,
    decorator::path_longer_on_approach::node_type,
    decorator::rate_controller::node_type,
    decorator::single_trigger::node_type,
    decorator::speed_controller::node_type,
];

/// A distribution's nodes, for a robot with Nav2's usual frames and topics.
pub(crate) struct Nav2(pub Distribution);

impl NodeSet for Nav2 {
    fn register(
        &self,
        nodes: &mut Registry,
        ros: Option<&Ros>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(register(nodes, &usual_robot(ros), self.0)?)
    }

    fn shares_key(&self, key: &str) -> bool {
        const NAVIGATOR_KEYS: [&str; 7] = [
            "goal",
            "goals",
            "path",
            "number_recoveries",
            "initial_pose_received",
            "waypoint_statuses",
            "node",
        ];
        key.ends_with("_error_code") || key.ends_with("_error_msg") || NAVIGATOR_KEYS.contains(&key)
    }
}

/// `TransformPose`, which every tree can use.
pub(crate) struct Tf;

impl NodeSet for Tf {
    fn register(
        &self,
        nodes: &mut Registry,
        ros: Option<&Ros>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        nodes.add(action::transform_pose::node_type(&usual_robot(ros)));
        Ok(())
    }
}

/// Only a program that makes a node fills this in. `btx` has the same sets, and links no ROS library.
static CONNECT: OnceLock<fn(&Ros, Settings) -> Robot> = OnceLock::new();

#[cfg(feature = "ros")]
pub(crate) fn enable_connections() {
    CONNECT.get_or_init(|| Robot::connect);
}

fn usual_robot(ros: Option<&Ros>) -> Robot {
    match ros.zip(CONNECT.get()) {
        Some((ros, connect)) => connect(ros, Settings::default()),
        None => Robot::offline(),
    }
}

/// Adds all of that distribution's nodes.
pub(crate) fn register(
    registry: &mut Registry,
    robot: &Robot,
    distribution: Distribution,
) -> Result<(), Diagnostics> {
    let name = match distribution {
        Distribution::Jazzy => "nav2_leaves.yaml",
        changed => changed.name(),
    };
    registry.embedded_leaves(name, &distribution.leaves()?, robot.ros())?;
    let mut robot = robot.clone();
    robot.distribution = distribution;
    let set = distribution.set_name();
    for node_type in NODES
        .iter()
        .filter_map(|make| distribution.adapt(make(&robot)))
    {
        registry.add(node_type.replayed_from(&set));
    }
    Ok(())
}

/// A port that Nav2 declares for some nodes and never reads.
fn ignored_frame() -> Port {
    Port::new::<String>("global_frame", Direction::Input)
        .described("Has no effect: the goal's own frame is used.")
}
