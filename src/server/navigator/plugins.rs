//! The user's own code in the navigator: that of both nodes, and Nav2's `plugin_lib_names`.

use rclrs::Logger;

use super::parameters::Parameters;
use crate::{
    engine::Registry,
    host::{HostedNodes, Settings},
    ros::log::log_warn,
    source::Diagnostics,
    value::Value,
};

/// Older files list Nav2's own libraries too.
const BUILT_IN: [&str; 3] = ["nav2_", "opennav_dock", "opennav_undock"];

/// Gives the nodes that no leaf file may define too, or else adds them to `nodes`.
///
/// A file that Nav2 reads as well lists its libraries even where leaf files stand in for them. So
/// with such a list a leaf file wins, and only a tree that misses a node is refused.
pub(super) fn load(
    parameters: &Parameters,
    nodes: &mut Registry,
    logger: &Logger,
) -> Result<HostedNodes, Diagnostics> {
    let (code, settings) = (parameters.hosts.code(), settings(parameters));
    let mut names = parameters.plugin_lib_names.get();
    names.retain(|name| !BUILT_IN.iter().any(|prefix| name.starts_with(prefix)));
    if !names.is_empty() {
        let mut all = code.clone();
        (all.plugins).extend(names.iter().map(|name| format!("lib{name}.so")));
        match HostedNodes::load(&all, &settings) {
            Ok(hosted) => {
                hosted.register(nodes, |_| Ok(()))?;
                return Ok(HostedNodes::default());
            }
            Err(why) => {
                let names = names.join(", ");
                log_warn!(
                    logger,
                    "plugin_lib_names: the C++ plugins {names} cannot be loaded:\n{why}"
                );
            }
        }
    }
    HostedNodes::load(&code, &settings)
}

/// With the parameters that Nav2's nodes read from their ROS node without declaring them.
fn settings(parameters: &Parameters) -> Settings {
    let (robot, timeouts) = (parameters.robot_settings(), parameters.timeouts());
    let milliseconds = |time: std::time::Duration| Value::Int(time.as_millis() as i64);
    let declared = [
        ("global_frame", robot.global_frame.as_str().into()),
        ("robot_base_frame", robot.robot_base_frame.as_str().into()),
        ("odom_topic", robot.odom_topic.as_str().into()),
        (
            "transform_tolerance",
            Value::Real(robot.transform_tolerance),
        ),
        (
            "bt_loop_duration",
            milliseconds(parameters.bt_loop_duration.get()),
        ),
        ("default_server_timeout", milliseconds(timeouts.goal_ack)),
        ("default_cancel_timeout", milliseconds(timeouts.cancel)),
        (
            "wait_for_service_timeout",
            milliseconds(timeouts.server_wait),
        ),
    ];
    let declared = declared.map(|(name, value)| (name.into(), value));
    parameters.hosts.settings(declared.into())
}
