//! Whether the ROS that is sourced is the one whose structs rclrs was compiled with.

use super::rcl;

/// Call it before rclrs is first used.
pub(crate) fn check_distribution() -> Result<(), String> {
    let Some(built_for) = option_env!("ROS_DISTRO") else {
        return Ok(());
    };
    let (sourced, loaded) = (
        std::env::var("ROS_DISTRO").unwrap_or_default(),
        rcl::distribution()?,
    );
    let found = if sourced != built_for {
        format!("ROS_DISTRO is `{sourced}`")
    } else if loaded != built_for.replace("rolling", "lyrical") {
        format!("the librcl on LD_LIBRARY_PATH is that of {loaded}")
    } else {
        return Ok(());
    };
    Err(format!(
        "it was built for ROS 2 {built_for}, but {found}; source only {built_for} in a new shell, or build it again"
    ))
}
