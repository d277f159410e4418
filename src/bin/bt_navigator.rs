//! The ROS 2 node that stands in for Nav2's `bt_navigator`.

fn main() -> std::process::ExitCode {
    bt_executor::cli::check_node_arguments(
        "bt_navigator",
        "Stands in for Nav2's bt_navigator, and takes its parameters.",
        "--params-file FILE",
    );
    bt_executor::run_navigator(|_, _| Ok(()))
}
