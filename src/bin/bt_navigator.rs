//! The ROS 2 node that stands in for Nav2's `bt_navigator`.

#[cfg(feature = "ros")]
fn main() -> std::process::ExitCode {
    bt_executor::cli::check_node_arguments(
        "bt_navigator",
        "Stands in for Nav2's bt_navigator, and takes its parameters.",
        "--params-file FILE",
    );
    bt_executor::run_navigator(|_, _| Ok(()))
}

#[cfg(not(feature = "ros"))]
fn main() -> std::process::ExitCode {
    eprintln!(
        "bt_navigator was built without the feature `ros`; source ROS 2 and build it with that"
    );
    2.into()
}
