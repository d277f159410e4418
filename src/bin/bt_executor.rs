//! The ROS 2 node that runs behavior trees.

#[cfg(feature = "ros")]
fn main() -> std::process::ExitCode {
    bt_executor::cli::check_node_arguments(
        "bt_executor",
        "Runs behavior trees in a ROS 2 node. config/bt_executor.yaml lists its parameters.",
        "-p tree_file:=FILE [--params-file FILE]",
    );
    bt_executor::run(|_, _| Ok(()))
}

#[cfg(not(feature = "ros"))]
fn main() -> std::process::ExitCode {
    eprintln!(
        "bt_executor was built without the feature `ros`; source ROS 2 and build it with that"
    );
    2.into()
}
